"""Measuring sheets through the HTTP API."""

import csv
import io

import numpy as np
import pytest
from PIL import Image

import leafdx
from leafdx.photos.sheets.synthetic import write_synthetic_sheet
from leafdx.photos.taught_masks.mask_decoding import MaskConvention, decode_mask
from leafdx.projects.sheets import store
from tests.web.api_client import ProjectClient, assert_success, build_multipart_files


@pytest.fixture(scope="module")
def sheet_path(tmp_path_factory):
    return write_synthetic_sheet(tmp_path_factory.mktemp("sheets") / "叶 sheet.jpg", dpi=60)


@pytest.fixture
def project(client):
    return ProjectClient(client)


def post_sheets(project, files, **fields):
    return project.client.post(f"{project.url}/sheets", files=build_multipart_files(files), data=fields)


def add_sheet(project, path, **fields):
    (sheet,) = assert_success(post_sheets(project, [path], **fields))
    return sheet


def post_change(project, sheet, action, **body):
    url = f"{project.url}/sheets/{sheet['id']}/{action}"
    return project.client.post(url, json={"version": sheet["version"], **body})


def paint_centre(project, sheet, leaf_index, label="lesion", radius=10):
    row = sheet["rows"][leaf_index]
    centre = (row["x0"] + row["x1"]) / 2, (row["y0"] + row["y1"]) / 2
    return post_change(
        project, sheet, "corrections", strokes=[{"label": label, "radius": radius, "points": [centre]}]
    )


def download_content(project, path, **query):
    return project.client.get(project.url + path, params=query).raise_for_status().content


@pytest.mark.parametrize("settings", [{}, {"dpi": 100, "grades": [0.1, 2]}, {"reference_cm2": 9}])
def test_download_equals_the_table_of_measure(project, sheet_path, tmp_path, monkeypatch, settings):
    monkeypatch.chdir(sheet_path.parent)
    leafdx.measure(sheet_path.name, output=tmp_path / "expected.csv", **settings)
    assert len(add_sheet(project, sheet_path, **settings)["rows"]) == 6
    content = download_content(project, "/sheets.csv")
    assert content.startswith(b"\xef\xbb\xbf")
    assert content.decode("utf-8-sig") == (tmp_path / "expected.csv").read_bytes().decode("utf-8-sig")


def test_every_file_has_one_entry_after_a_restart(start_app, sheet_path):
    project, blank = ProjectClient(start_app()), io.BytesIO()
    Image.new("RGB", (200, 200), "white").save(blank, "PNG")
    files = {"a.jpg": b"cut off", "notes.txt": b"text", "blank.png": blank.getvalue()}
    assert_success(post_sheets(project, files))
    assert_success(post_sheets(project, files | {"a.jpg": sheet_path.read_bytes()}))
    sheets = ProjectClient(start_app(), project_id=project.id).get_json("/sheets")["sheets"]
    assert sorted(
        (each["name"], each["status"], each["leaf_count"], each["has_scale"]) for each in sheets
    ) == [
        ("a.jpg", "ok", 6, True),
        ("blank.png", "not_a_leaf", 0, False),
        ("notes.txt", "error", 0, False),
    ]


def test_correction_changes_one_leaf_and_survives_a_new_scale(project, sheet_path):
    sheet = add_sheet(project, sheet_path)
    corrected = assert_success(paint_centre(project, sheet, 0))
    first = corrected["rows"][0]
    assert (sheet["rows"][0]["lesion_count"], first["lesion_count"]) == (0, 1)
    assert first["lesion_area_cm2"] == pytest.approx(np.pi * (10 * 2.54 / 60) ** 2, rel=0.03)
    assert corrected["rows"][1:] == sheet["rows"][1:]
    rescaled = add_sheet(project, sheet_path, dpi=120)
    assert rescaled["rows"][0]["affected_percent"] == first["affected_percent"]
    assert rescaled["rows"][0]["leaf_area_cm2"] == pytest.approx(first["leaf_area_cm2"] / 4, abs=1e-3)
    rows = list(csv.DictReader(download_content(project, "/sheets.csv").decode("utf-8-sig").splitlines()))
    assert (len(rows), float(rows[0]["affected_percent"])) == (6, first["affected_percent"])
    restored = assert_success(
        post_change(project, rescaled, "measurement", settings={}, discard_corrections=True)
    )
    assert (restored["rows"], restored["is_corrected"]) == (sheet["rows"], False)


def test_stale_version_is_a_conflict(project, sheet_path):
    sheet = add_sheet(project, sheet_path)
    corrected = assert_success(paint_centre(project, sheet, 0))
    responses = [
        paint_centre(project, sheet, 1, "background"),
        post_change(project, sheet, "measurement", discard_corrections=True),
        project.client.delete(f"{project.url}/sheets/{sheet['id']}", params={"version": sheet["version"]}),
    ]
    assert [(each.status_code, each.json()["code"]) for each in responses] == [(409, "sheet_conflict")] * 3
    assert project.get_json(f"/sheets/{sheet['id']}") == corrected


def test_images_and_mask_match_the_rows(project, sheet_path):
    sheet = assert_success(paint_centre(project, add_sheet(project, sheet_path), 0))
    path, first = f"/sheets/{sheet['id']}", sheet["rows"][0]
    labels = decode_mask(download_content(project, f"{path}/mask"), MaskConvention())
    assert np.count_nonzero(labels) == sum(row["leaf_area_px"] for row in sheet["rows"])
    box = [first[name] for name in ("x0", "y0", "x1", "y1")]
    picture, overlay = (
        Image.open(io.BytesIO(download_content(project, f"{path}/images/{layer}", box=box)))
        for layer in ("picture", "overlay")
    )
    assert np.array_equal(overlay, labels[box[1] : box[3], box[0] : box[2]])
    assert np.abs(np.asarray(picture, int) - Image.open(sheet_path).crop(box)).mean() < 4


def test_learned_masks_follow_the_corrections(project, sheet_path, tmp_path):
    sheet = add_sheet(project, sheet_path)
    assert project.client.post(f"{project.url}/mask-model").json()["code"] == "no_corrected_sheet"
    sheet = assert_success(post_change(project, sheet, "corrections", strokes=[]))
    learned = assert_success(project.client.post(f"{project.url}/mask-model"))["learned_masks"]
    (tmp_path / "masks.leafdx").write_bytes(download_content(project, "/mask-model"))
    assert leafdx.info(tmp_path / "masks.leafdx")["masks"] == learned["summary"] and not learned["is_stale"]
    (other,) = assert_success(post_sheets(project, {"other.jpg": sheet_path.read_bytes()}))
    expected = leafdx.measure(sheet_path, tmp_path / "masks.leafdx")
    assert [row["affected_percent"] for row in other["rows"]] == [row.affected_percent for row in expected]
    assert_success(paint_centre(project, sheet, 0))
    listing = project.get_json("/sheets")
    assert listing["learned_masks"]["is_stale"]
    assert [each["model_digest"] for each in listing["sheets"]] == [learned["digest"], None]
    assert_success(project.client.delete(f"{project.url}/mask-model"))
    assert project.client.get(f"{project.url}/mask-model").status_code == 409


def test_file_is_private_and_is_deleted_with_its_last_sheet(project, sheet_path, tmp_path):
    sheets = assert_success(post_sheets(project, dict.fromkeys(["a.jpg", "b.jpg"], sheet_path.read_bytes())))
    (path,) = (tmp_path / "projects" / project.id / "sheets").iterdir()
    for sheet in sheets:
        assert path.stat().st_mode & 0o077 == 0
        assert_success(project.client.delete(f"{project.url}/sheets/{sheet['id']}", params={"version": 0}))
    assert not path.exists()


def test_limits_are_refused_with_their_cause(project, sheet_path, monkeypatch):
    sheet = add_sheet(project, sheet_path)
    monkeypatch.setattr(store, "MAX_SHEET_COUNT", 1)
    stroke = {"label": "leaf", "radius": 1, "points": [[1, 1]] * 20_001}
    responses = {
        "up to 1 sheets": post_sheets(project, {"b.jpg": b""}),
        "the limit is 20000": post_change(project, sheet, "corrections", strokes=[stroke]),
        "the limit is 3,000": post_change(
            project, sheet, "corrections", strokes=[stroke | {"radius": 1000, "points": [[1, 1]] * 800}]
        ),
        "within 496 x 702 pixels": post_change(
            project, sheet, "corrections", strokes=[], box=[0, 0, 9, 9999]
        ),
        "Give only one": post_change(project, sheet, "measurement", settings={"dpi": 1, "reference_cm2": 1}),
    }
    for cause, response in responses.items():
        assert response.status_code == 422 and cause in response.json()["detail"]
