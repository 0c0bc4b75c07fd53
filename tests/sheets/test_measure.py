import json
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import leafdx
from leafdx.photos.sheets.measurement import measure_sample
from tests.inputs.file_factories import read_csv_rows
from tests.sheets.sheet_factories import GREEN, LEAF_AREA, WHITE, create_two_leaf_sheet

pytestmark = pytest.mark.usefixtures("temporary_working_directory")
HEADER = (
    "input,leaf,status,x0,y0,x1,y1,leaf_area_px,leaf_area_cm2,hole_area_cm2,lesion_area_cm2,"
    "affected_percent,lesion_count,grade,note"
)


@pytest.fixture(scope="module")
def image():
    return create_two_leaf_sheet().render_image()


@pytest.fixture
def sheet_directory(image):
    Path("sheets").mkdir()
    for name in "abc":
        image.save(f"sheets/{name}.jpg", dpi=(254, 254), quality=95)
    return "sheets"


def create_exif(**values):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in values.items()})
    return exif


@pytest.mark.parametrize(
    ("name", "dpi", "tags"),
    [
        ("a.png", (254, 254), {}),
        ("a.tif", (127, 508), {}),
        ("a.bmp", (254, 254), {}),
        ("a.jpg", (254, 254), {"Make": "Canon", "Model": "CanoScan LiDE 400"}),
    ],
)
def test_scanner_resolution_is_the_scale(image, name, dpi, tags):
    image.save(name, dpi=dpi, **({"exif": create_exif(**tags)} if tags else {}))
    row = leafdx.measure(name)[0]
    assert row.leaf_area_cm2 == pytest.approx(row.leaf_area_px / 1e4, rel=1e-3)
    assert leafdx.measure(name, dpi=127)[0].leaf_area_cm2 == pytest.approx(4 * row.leaf_area_cm2, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("a.png", {}, "stores no resolution"),
        ("a.tif", {}, "stores no resolution"),
        ("a.png", {"dpi": (96, 96)}, "96 dpi is a placeholder"),
        ("a.jpg", {"dpi": (72, 72)}, "72 dpi is a placeholder"),
        ("a.jpg", {"dpi": (300, 300), "exif": create_exif(Make="NIKON", Model="D750")}, "camera"),
        ("a.jpg", {"dpi": (350, 350), "exif": create_exif(FNumber=2.8)}, "camera"),
    ],
)
def test_without_scale_cm2_columns_are_empty(image, name, options, reason):
    image.save(name, **options)
    row = leafdx.measure(name)[1]
    assert (row.leaf_area_cm2, row.hole_area_cm2, row.lesion_area_cm2, row.lesion_count) == (
        None,
        None,
        None,
        1,
    )
    assert reason in row.note


@pytest.mark.parametrize("angle", [0, 20])
@pytest.mark.parametrize(
    ("background", "colour"),
    [(WHITE, (10, 10, 10)), (WHITE, (200, 30, 30)), (WHITE, GREEN), ((30, 90, 200), WHITE)],
)
def test_reference_square_is_the_scale(background, colour, angle):
    sheet = create_two_leaf_sheet(background).add_rectangle(450, 450, 100, 100, colour).render_image()
    rows = leafdx.measure(
        sheet.rotate(angle, Image.Resampling.BICUBIC, fillcolor=background), reference_cm2=4
    )
    assert [row.leaf_area_cm2 for row in rows] == pytest.approx([4 * LEAF_AREA / 1e4] * 2, rel=0.02)


def test_missing_or_ambiguous_reference_gives_no_scale(image):
    sheet = (
        create_two_leaf_sheet()
        .add_rectangle(100, 500, 100, 100, "black")
        .add_rectangle(400, 500, 60, 60, "red")
    )
    for picture, reason in ((image, "no reference square"), (sheet.render_image(), "2 unequal squares")):
        row = leafdx.measure(picture, reference_cm2=4)[0]
        assert row.leaf_area_cm2 is None
        assert reason in row.note


def test_coordinates_are_those_of_the_upright_picture(image):
    image.transpose(Image.Transpose.ROTATE_90).save("a.png", exif=create_exif(Orientation=6))
    image.save("b.png")
    assert [(row.x0, row.y1) for row in leafdx.measure("a.png")] == [
        (row.x0, row.y1) for row in leafdx.measure("b.png")
    ]


def test_grade_counts_the_thresholds_reached(image):
    percent = leafdx.measure(image)[1].affected_percent
    for grades, expected in (("1,5,10,15", 1), ([1, 2, percent], 3), ([percent + 0.01], 0)):
        assert [row.grade for row in leafdx.measure(image, grades=grades)] == [0, expected]


@pytest.mark.parametrize(
    "arguments",
    [
        "--dpi 0",
        "--dpi nan",
        "--reference-cm2 -1",
        "--dpi 300 --reference-cm2 4",
        "--grades 5,1",
        "--grades a",
        "--grades 0,200",
    ],
)
def test_invalid_options_are_named(cli, sheet_directory, arguments):
    assert arguments.split()[0] in cli("measure", sheet_directory, *arguments.split(), status=2).stderr


def test_table_has_fixed_columns_then_passthrough_columns(cli, sheet_directory):
    Path("sheets/c.jpg").write_bytes(b"")
    Path("trial.csv").write_text("path,genotype,grade\nsheets/a.jpg,=G1,x\nsheets/c.jpg,G2,y\n")
    cli("measure", "trial.csv", "-o", "out.csv", status=1)
    assert Path("out.csv").read_text().splitlines()[0] == f"{HEADER},genotype,input_grade"
    cells = [(row["leaf"], row["status"], row["genotype"]) for row in read_csv_rows("out.csv")]
    assert cells == [("1", "ok", "'=G1"), ("2", "ok", "'=G1"), ("", "error", "G2")]
    cli("measure", "trial.csv", "-o", "out.jsonl", status=1)
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    frame = leafdx.measure("trial.csv").to_dataframe()
    assert list(frame) == list(rows[0])
    assert frame["leaf_area_px"][:2].tolist() == [row["leaf_area_px"] for row in rows[:2]]


def test_terminal_shows_each_leaf(cli, sheet_directory):
    output = cli("measure", "sheets/a.jpg").stdout
    expected = [[str(row.leaf), str(row.leaf_area_px)] for row in leafdx.measure("sheets/a.jpg")]
    assert [line.split()[:2] for line in output.splitlines()[2:]] == expected


def test_existing_files_are_preserved(sheet_directory):
    Path("notes.csv").write_text("my,notes\n")
    with pytest.raises(leafdx.LeafdxError, match="not replaced"):
        leafdx.measure(sheet_directory, output="notes.csv")
    leafdx.measure(sheet_directory, output="out.csv")
    with pytest.raises(leafdx.LeafdxError, match="unchanged"):
        leafdx.measure(b"not a picture", output="out.csv")
    assert len(read_csv_rows("out.csv")) == 6


@pytest.mark.parametrize(("dpi", "expected_names"), [(None, ["c.jpg"]), (100, ["a.jpg", "b.jpg", "c.jpg"])])
def test_interrupted_run_resumes_with_the_same_settings(sheet_directory, monkeypatch, dpi, expected_names):
    leafdx.measure(sheet_directory, output="expected.csv", dpi=dpi)
    names, failing_names = [], ["c.jpg"]

    def measure_or_interrupt(settings, observer, sample):
        if sample.source.name in failing_names:
            raise KeyboardInterrupt
        names.append(sample.source.name)
        return measure_sample(settings, observer, sample)

    monkeypatch.setattr("leafdx.surveys.sheet_runner.measure_sample", measure_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        leafdx.measure(sheet_directory, output="out.csv")
    names.clear()
    failing_names.clear()
    assert leafdx.measure(sheet_directory, output="out.csv", dpi=dpi).counts == {"ok": 6}
    assert sorted(names) == expected_names
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()


def test_explanation_outlines_the_lesion(image):
    leafdx.measure(image, explain="pictures")
    (path,) = Path("pictures").iterdir()
    rows, columns = np.nonzero((np.asarray(Image.open(path)) == (255, 0, 255)).all(2))
    assert (np.ptp(rows), np.ptp(columns)) == pytest.approx((42, 42), abs=3)
    assert columns.mean() == pytest.approx(500 + 15, abs=4)  # the image has a margin


def test_cluster_gives_the_same_rows(sheet_directory):
    distributed = pytest.importorskip("distributed")
    from tests.surveys.test_dask_backend import CLUSTER_OPTIONS

    inputs = [sheet_directory, "typo.jpg"]
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **CLUSTER_OPTIONS) as cluster:
        rows = leafdx.measure(inputs, scheduler=cluster.scheduler_address, explain="pictures")
    assert rows == leafdx.measure(inputs)
    assert len(list(Path("pictures").iterdir())) == 3
