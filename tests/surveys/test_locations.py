"""`diagnose --location`, and GeoJSON output."""

import io
import json
from pathlib import Path

import pytest
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

import leafdx
from leafdx.data.samples import Sample
from leafdx.photos.geotags import read_geotag
from leafdx.photos.synthetic import draw_leaf

GPS_TAGS = {1: "S", 2: (12.0, 30.0, 36.0), 3: "W", 4: (47.0, 15.0, 18.0)}
LATITUDE, LONGITUDE = -12.51, -47.255


def encode_photo(gps_tags, taken_at="2025:06:30 09:15:00", file_format="JPEG"):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.GPSInfo] = gps_tags
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: taken_at,
        ExifTags.Base.OffsetTimeOriginal: "-03:00",
    }
    draw_leaf("rust", 7, 128).save(buffer, file_format, exif=exif.tobytes())
    return buffer.getvalue()


@pytest.fixture
def photo_directory(temporary_working_directory):
    Path("photos/tree").mkdir(parents=True)
    Path("photos/tree/a.jpg").write_bytes(encode_photo({}, ""))
    Path("photos/tree/b.jpg").write_bytes(encode_photo(GPS_TAGS))
    return "photos"


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_geotag_is_read_from_each_format(file_format):
    position, taken_at = read_geotag(Sample("photo", encode_photo(GPS_TAGS, file_format=file_format)))
    assert (position, taken_at) == (pytest.approx((LATITUDE, LONGITUDE)), "2025-06-30T09:15:00-03:00")


@pytest.mark.parametrize(
    "tags",
    [
        {2: (0.0, 0.0, 0.0), 4: (0.0, 0.0, 0.0)},
        {2: (95.0, 0.0, 0.0)},
        {2: (IFDRational(0, 0),) * 3},
        {1: ""},
        {9: "V"},
    ],
)
def test_invalid_geotag_is_missing(tags):
    assert read_geotag(Sample("photo", encode_photo(GPS_TAGS | tags, "0000:00:00 00:00:00"))) == (None, "")
    assert read_geotag(Sample("photo", b"not a photo")) == (None, "")


def test_geojson_has_every_result(cli, photo_directory, photo_model_path):
    arguments = ["diagnose", photo_directory, "-m", photo_model_path, "-o", "map.geojson"]
    assert "Add --location" in cli(*arguments, status=2).stderr
    for _ in range(2):
        assert "1 of 2 inputs have no GPS position" in cli(*arguments, "--location").stderr
    missing, located = json.loads(Path("map.geojson").read_bytes())["features"]
    assert missing["geometry"] is None
    assert located["geometry"] == {"type": "Point", "coordinates": [LONGITUDE, LATITUDE]}
    assert located["properties"]["best_match"] == "rust"
    assert [row["taken_at"] for row in leafdx.summarise("map.geojson", time="taken_at")] == [
        "2025-06-30",
        None,
    ]


@pytest.mark.parametrize("suffix", ["csv", "html"])
def test_position_is_written_only_with_location(suffix, photo_directory, drawn_model):
    for location in (True, False):
        leafdx.diagnose(photo_directory, drawn_model, output=f"results.{suffix}", location=location)
        text = Path(f"results.{suffix}").read_text("utf-8")
        assert ("-47.255" in text, "09:15" in text) == (location, location)
        assert ("scale-bar" in text) == (location and suffix == "html")


def test_plant_has_position_of_first_located_photo(photo_directory, drawn_model):
    results = leafdx.diagnose(photo_directory, drawn_model, location=True, per_plant=True)
    assert results.to_dataframe()[["latitude", "longitude"]].to_numpy().tolist() == [[LATITUDE, LONGITUDE]]
    assert leafdx.summarise(results)[0]["sample_count"] == 1


def test_table_coordinates_take_precedence(photo_directory, drawn_model):
    Path("table.csv").write_text("photo,latitude,longitude\nphotos/tree/b.jpg,1.5,2.5\nphotos/tree/b.jpg,,\n")
    frame = leafdx.diagnose("table.csv", drawn_model, location=True).to_dataframe()
    assert frame["latitude"].tolist() == [1.5, LATITUDE]
