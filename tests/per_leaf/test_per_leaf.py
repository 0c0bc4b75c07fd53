"""`diagnose --per-leaf`."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas
import pytest
from PIL import ExifTags, Image

import leafdx
from leafdx.data.samples import Sample
from leafdx.inference import per_leaf
from leafdx.photos.leaf_crops import find_leaf_crops
from leafdx.photos.leaf_detector import LeafDetector, load_detector, read_shipped_detector
from leafdx.photos.sheets.picture import read_picture
from leafdx.photos.synthetic import draw_leaf
from leafdx.surveys.summary import SurveySummary
from tests.per_leaf.scene_factories import CONDITIONS, draw_leaf_sheet, list_expected_boxes
from tests.sheets.sheet_factories import BROWN, Sheet

pytestmark = pytest.mark.usefixtures("temporary_working_directory")
LEAF_COLUMNS = ["leaf", "x0", "y0", "x1", "y1"]
RELEASE_DIRECTORY = Path(__file__).parents[1] / "files" / "version-1"


def read_csv_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def encode_image(image, file_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def results(drawn_model, picture_directory):
    """Three rows of the field photo, one of the picture without a leaf, and three of the sheet."""
    return drawn_model.diagnose(picture_directory, per_leaf=True)


def test_sheet_rows_equal_those_of_measure(results, picture_directory):
    measured = leafdx.measure(picture_directory / "sheet.png")
    assert [(row.leaf, row.box) for row in results[4:]] == [
        (row.leaf, (row.x0, row.y0, row.x1, row.y1)) for row in measured
    ]
    assert [row.best_match for row in results[4:]] == CONDITIONS
    assert results[4].affected_percent == pytest.approx(measured[0].affected_percent, abs=0.06)


def test_field_photo_has_a_row_for_each_leaf_in_reading_order(results, picture_directory):
    assert read_picture((picture_directory / "field.png").read_bytes()).layout.is_cluttered
    assert [(row.leaf, row.best_match) for row in results[:3]] == list(enumerate(CONDITIONS, 1))
    np.testing.assert_allclose([row.box for row in results[:3]], list_expected_boxes(), atol=40)


def test_picture_without_a_leaf_has_one_row(results):
    row = results[3]
    assert (Path(row.input).name, row.status, row.leaf, row.box) == ("none.png", "not_a_leaf", None, None)
    assert "does not look like a leaf" in row.note
    assert results.to_dataframe()["leaf"].isna().tolist() == [False] * 3 + [True] + [False] * 3


def test_photo_without_a_detection_is_a_leaf_only_if_the_model_knows_it(
    drawn_model, drawn_examples, monkeypatch
):
    monkeypatch.setattr("leafdx.photos.leaf_crops._is_sheet", lambda picture: False)
    monkeypatch.setattr(LeafDetector, "detect_boxes", lambda *_: np.zeros((0, 4)))
    photos = [min((drawn_examples / "rust").iterdir()), draw_leaf_sheet(["rust"] * 3)]
    known, novel = drawn_model.diagnose(photos, per_leaf=True)
    assert (known.diagnosis, known.box) == ("rust", (0, 0, 256, 256))
    assert (novel.status, novel.box) == ("not_a_leaf", None)


def test_close_up_has_the_answer_of_the_whole_photo(drawn_model):
    photo = draw_leaf("rust", 3)
    (leaf,), (whole,) = drawn_model.diagnose(photo, per_leaf=True), drawn_model.diagnose(photo)
    assert (leaf.leaf, leaf.status, leaf.probabilities) == (1, whole.status, whole.probabilities)


def test_boxes_are_in_pixels_of_the_upright_original(drawn_model, picture_directory):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = (
        Image.open(picture_directory / "field.png").resize((1920, 1680)).transpose(Image.Transpose.ROTATE_90)
    )
    rows = drawn_model.diagnose(encode_image(photo, "JPEG", exif=exif), per_leaf=True)
    np.testing.assert_allclose([row.box for row in rows], 3 * list_expected_boxes(), atol=120)


def test_crop_of_a_sheet_hides_the_neighbouring_leaf():
    sheet = Sheet().add_ellipse(200, 250).add_ellipse(372, 250).add_disc(302, 250, 8).add_disc(700, 500, 1)
    content, detector = encode_image(sheet.render_image()), load_detector(read_shipped_detector())
    crops = [
        np.asarray(Image.open(io.BytesIO(crop.content))) for crop in find_leaf_crops(content, detector, None)
    ]
    assert crops[0].shape[1] > 160 + 2 * 22  # the window reaches the centre of the neighbour's lesion
    assert [bool((np.abs(crop - np.array(BROWN)).max(axis=2) < 15).any()) for crop in crops] == [False, True]


def test_tables_have_integer_boxes_and_keep_an_input_column_named_leaf(
    cli, photo_model_path, picture_directory, results
):
    Path("broken.jpg").write_bytes(b"x")
    Path("list.csv").write_text(f"path,leaf\n{picture_directory / 'sheet.png'},A\nbroken.jpg,B\n")
    for suffix in ("csv", "jsonl", "xlsx"):
        cli("diagnose", "list.csv", "-m", photo_model_path, "--per-leaf", "-o", f"out.{suffix}", status=1)
    expected = [[row.leaf, *row.box, "A"] for row in results[4:]] + [[None] * 5 + ["B"]]
    header, *rows = openpyxl.load_workbook("out.xlsx").active.values
    assert list(header[8:]) == [*LEAF_COLUMNS, "input_leaf"]
    assert [list(row[8:]) for row in rows] == expected
    records = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [list(record.values())[8:] for record in records] == expected
    assert [list(row.values())[8:] for row in read_csv_rows("out.csv")] == [
        ["" if cell is None else str(cell) for cell in row] for row in expected
    ]


def test_each_leaf_has_the_position_of_its_photo(drawn_model):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (12.0, 30.0, 0.0), 3: "E", 4: (47.0, 15.0, 0.0)}
    content = encode_image(draw_leaf_sheet(), exif=exif)
    leafdx.diagnose(content, drawn_model, per_leaf=True, location=True, output="out.geojson")
    features = json.loads(Path("out.geojson").read_text())["features"]
    assert [(each["properties"]["leaf"], each["geometry"]["coordinates"]) for each in features] == [
        (number, [47.25, -12.5]) for number in (1, 2, 3)
    ]


def test_per_plant_pools_the_leaves_of_a_group_or_of_an_ungrouped_photo(drawn_model):
    sheet = draw_leaf_sheet(["rust", "rust"])
    samples = [Sample("a", sheet, group="tree"), Sample("b", sheet), Sample("c", sheet, group="tree")]
    plants = leafdx.diagnose([*samples, Sample("d", sheet)], drawn_model, per_leaf=True, per_plant=True)
    assert [(row.input, row.best_match, row.outputs) for row in plants] == [
        (name, "rust", {}) for name in ("tree", "b", "d")
    ]
    assert [row.note.partition("From ")[2][0] for row in plants] == ["4", "2", "2"]


def test_interrupted_run_resumes_after_the_last_whole_photo(drawn_model, picture_directory, monkeypatch):
    inputs, names = [picture_directory / "sheet.png", picture_directory / "none.png"], []
    read_leaf_crops = per_leaf.read_leaf_crops

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    def record_name(pipeline, sample):
        names.append(Path(sample.name).name)
        return read_leaf_crops(pipeline, sample)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("leafdx.api.diagnosis.write_results", interrupt)
        leafdx.diagnose(inputs[0], drawn_model, per_leaf=True, output="out.csv")
    Path("other.csv.partial").write_bytes(Path("out.csv.partial").read_bytes())
    monkeypatch.setattr(per_leaf, "read_leaf_crops", record_name)
    leafdx.diagnose(inputs, drawn_model, per_leaf=True, output="out.csv")
    assert names == ["none.png"]
    assert [row["leaf"] for row in read_csv_rows("out.csv")] == ["1", "2", "3", ""]
    assert leafdx.diagnose(inputs[0], drawn_model, output="other.csv").counts.total() == 1


def test_cluster_gives_the_local_rows(drawn_model, picture_directory, results):
    distributed = pytest.importorskip("distributed")
    from tests.surveys.test_dask_backend import CLUSTER_OPTIONS

    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **CLUSTER_OPTIONS) as cluster:
        rows = leafdx.diagnose(
            picture_directory, drawn_model, per_leaf=True, scheduler=cluster.scheduler_address
        )
    assert rows == results


def test_report_and_explanation_show_each_leaf(drawn_model, picture_directory, results):
    inputs = [picture_directory / "none.png", picture_directory / "sheet.png"]
    leafdx.diagnose(inputs, drawn_model, per_leaf=True, output="out.html", explain="pictures")
    page = Path("out.html").read_text(encoding="utf-8")
    assert all(f"sheet.png, leaf {number}" in page for number in (1, 2, 3))
    assert page.count("data:image/jpeg") == 1 + 3
    pictures = [np.asarray(Image.open(path)) for path in sorted(Path("pictures").iterdir())]
    colours = (255, 112, 224), (102, 200, 255), (255, 230, 64)
    masks = [np.any([(picture == colour).all(axis=2) for colour in colours], axis=0) for picture in pictures]
    assert not masks[0].any()
    columns, boxes = np.flatnonzero(masks[1].any(axis=0)), np.array([row.box for row in results[4:]])
    zoom = (pictures[1].shape[1] - 32) / 640
    assert columns[[0, -1]] - 16 == pytest.approx(
        zoom * np.array([boxes[:, 0].min(), boxes[:, 2].max()]), abs=3
    )


def test_leaves_of_one_photo_are_one_cluster_of_the_report(results):
    summary = SurveySummary()
    for result in results[4:]:
        summary.add_result(leafdx.Result(result.input, "ok", "rust", outputs=result.outputs))
    assert summary.count_plants({"rust"}) == {(3, 3): 1}


@pytest.mark.parametrize("name", ["photos-auto", "photos-siamese"])
def test_models_of_format_1_diagnose_each_leaf(name, picture_directory, results):
    rows = leafdx.diagnose(picture_directory, RELEASE_DIRECTORY / f"{name}.leafdx", per_leaf=True)
    assert [row.box for row in rows[:4]] == [row.box for row in results[:4]]
    assert [row.best_match is None for row in rows] == [False] * 3 + [True] + [False] * 3


def test_spectra_are_refused(cli, spectra_table, spectra_model_path):
    process = cli(
        "diagnose", spectra_table, "-m", spectra_model_path, "--per-leaf", "-o", "out.csv", status=2
    )
    assert "the model is for spectra" in process.stderr
    assert not list(Path().iterdir())


def test_summarise_clusters_the_leaves_of_one_photo(drawn_model):
    sheets = [draw_leaf_sheet([condition] * 3) for condition in ("rust", "healthy")]
    samples = [Sample(f"sheet{index}", sheet, columns={"site": "A"}) for index, sheet in enumerate(sheets)]
    leafdx.diagnose(samples, drawn_model, per_leaf=True, output="leaves.csv")
    table = pandas.read_csv("leaves.csv").assign(status="ok", diagnosis=["rust"] * 3 + ["healthy"] * 3)
    table.to_csv("clustered.csv", index=False)
    table.drop(columns=LEAF_COLUMNS).to_csv("independent.csv", index=False)
    (clustered,), (independent,) = (
        leafdx.summarise(f"{name}.csv", "site") for name in ("clustered", "independent")
    )
    assert clustered["incidence_percent"] == independent["incidence_percent"] == 50
    assert clustered["incidence_percent_low"] < independent["incidence_percent_low"]
