"""The app's core modules against their counterparts in Python."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import ExifTags, Image

import leafdx
from leafdx.data.results import RESULT_COLUMNS, PhotoEvidence
from leafdx.data.samples import Sample
from leafdx.photos.decoding import decode_photo
from leafdx.photos.geotags import read_geotag
from leafdx.photos.synthetic import draw_leaf
from leafdx.reports.explanation import render_overlay
from leafdx.tables.readers import unescape_cell
from tests.phone.javascript import create_record, requires_node, run_javascript

pytestmark = requires_node


def test_incidence_equals_summarise_of_the_exported_table(tmp_path):
    rng = np.random.default_rng(0)
    statuses, names = ["ok", "ok", "uncertain", "unknown", "error"], ["healthy", "rust", "scab", "rust+scab"]
    records = [
        create_record(
            index,
            rng.choice(statuses),
            rng.choice(names),
            correction=rng.choice([None] * 8 + names),
            area=rng.choice([None, 0.0, 12.5, 40.0]),
            field=rng.choice(["North", "north", "水田"]),
        )
        for index in range(120)
    ]
    records += [create_record(120, "unknown", "healthy", field="unanswered")]
    text, summaries = run_javascript(
        """(records) => [formatCsv(records), Object.fromEntries(groupByName(records, ({ field }) => field)
            .map(([name, group]) => [name, summariseRecords(group)]))]""",
        records,
    )
    (tmp_path / "results.csv").write_bytes(text.encode())
    rows = leafdx.summarise(tmp_path / "results.csv", by="field")
    assert len(rows) == len(summaries) == 3
    columns = {
        "incidence": "incidence_percent",
        "low": "possible_percent_low",
        "high": "possible_percent_high",
    }
    for row in rows:
        summary = summaries[row["field"]]
        assert summary["photoCount"] == row["sample_count"]
        for key, column in (columns | {"severity": "mean_severity_percent"}).items():
            assert (summary[key] and 100 * summary[key]) == pytest.approx(row[column], abs=1e-3)
        for disease in summary["diseases"]:
            assert 100 * disease["incidence"] == pytest.approx(
                row[f"incidence_{disease['name']}_percent"], abs=1e-3
            )
    assert (summaries["unanswered"]["incidence"], summaries["unanswered"]["healthyCount"]) == (None, 0)


def test_tables_keep_text_as_text():
    fields = ["水田 №3", "=HYPERLINK(1)", "+1+1", "@a", "-2-3", 'a "b", c\nd', "-7"]
    records = [create_record(index, field=field) for index, field in enumerate([*fields, "a;=1+1"])]
    records[0]["position"] = {"latitude": -1.5, "longitude": 36.75}
    text, geojson = run_javascript("(records) => [formatCsv(records), formatGeoJson(records)]", records)
    assert text.startswith("\ufeff" + ",".join(RESULT_COLUMNS))
    rows = list(csv.DictReader(io.StringIO(text[1:], newline="")))
    assert [unescape_cell(row["field"]) for row in rows[:-1]] == fields
    assert [row["field"][0] for row in rows[1:5]] == ["'"] * 4
    assert (rows[0]["latitude"], rows[-2]["field"], rows[-1]["field"]) == ("-1.5", "-7", "a;'=1+1")
    features = json.loads(geojson)["features"]
    assert [feature["properties"]["field"] for feature in features[:-1]] == fields
    assert [each["geometry"] for each in features[:2]] == [
        {"type": "Point", "coordinates": [36.75, -1.5]},
        None,
    ]


@pytest.mark.parametrize("byte_order", "<>")
def test_geotag_equals_python_and_can_be_erased(byte_order):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif.endian, exif[ExifTags.Base.Orientation] = byte_order, 6
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (1.0, 17.0, 31.5), 3: "W", 4: (36.0, 49.0, 0.0)}
    exif[ExifTags.IFD.Exif] = {0x9003: "2026:05:01 10:20:30", 0x9011: "+03:00"}
    draw_leaf("rust", 0).resize((60, 40)).save(
        buffer, "JPEG", exif=exif, xmp=b'<x exif:GPSLatitude="1,17S"/>'
    )
    content = buffer.getvalue()
    size, geotag, erased, truncated_geotags = run_javascript(
        """(bytes) => {
            const truncated = Array.from({ length: 400 }, (_, end) => readGeotag(bytes.slice(0, end)));
            return [readJpegSize(bytes), readGeotag(bytes), (erasePosition(bytes), bytes), truncated];
        }""",
        content,
    )
    position, taken_at = read_geotag(Sample("a.jpg", content))
    assert size == {"width": 60, "height": 40}
    assert (tuple(geotag["position"].values()), geotag["takenAt"]) == (pytest.approx(position), taken_at)
    assert read_geotag(Sample("a.jpg", erased)) == (None, taken_at) and b"GPSLatitude" not in erased
    assert decode_photo(erased, 32).tobytes() == decode_photo(content, 32).tobytes()
    assert truncated_geotags[50] == {"position": None, "takenAt": None}


@pytest.mark.parametrize("size", [(20, 9), (41, 43), (83, 200)])
def test_reduction_equals_pillow(size):
    photo = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)
    )
    photo.save(buffer := io.BytesIO(), "PNG")
    pixels = {"data": photo.convert("RGBA").tobytes(), "width": size[0], "height": size[1]}
    reduced = run_javascript("(pixels) => reducePixels(pixels, getReductionFactor(pixels, 10))", pixels)
    expected = np.asarray(decode_photo(buffer.getvalue(), 10), int)
    differences = np.frombuffer(reduced, np.uint8).reshape(expected.shape) - expected
    assert not differences[:-1, :-1].any() and abs(differences).max() <= 1  # Pillow truncates at the edges


def test_overlay_equals_python():
    photo, rng = draw_leaf("rust", 0).resize((500, 360)), np.random.default_rng(0)
    attribution, lesion = rng.normal(size=(12, 12)), np.hypot(*np.indices((64, 64)) - 25) < 14
    overlay = run_javascript(
        "(pixels, values, mask) => (drawOverlay(pixels, Float32Array.from(values), mask), pixels.data)",
        {"data": photo.convert("RGBA").tobytes(), "width": 500, "height": 360},
        attribution.ravel().tolist(),
        lesion.tobytes(),
    )
    expected = render_overlay(PhotoEvidence(photo, attribution.clip(0) / attribution.max(), None, lesion, ()))
    differences = np.frombuffer(overlay, np.uint8).reshape(360, 500, 4)[..., :3] - np.asarray(expected, int)
    assert abs(differences).max() <= 1


def test_large_surveys_are_split_into_archives():
    records = [{"size": size} for size in [100e6, 100e6, 100e6] + [1] * 5000]
    assert run_javascript("(records) => splitIntoParts(records).map(({ length }) => length)", records) == [
        2,
        5000,
        1,
    ]
