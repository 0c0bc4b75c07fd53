"""The Measure tab and its mask editor."""

import csv

import pytest
from playwright.sync_api import expect

import leafdx
from leafdx.photos.sheets.synthetic import write_synthetic_sheet
from tests.web.api_client import assert_success, build_multipart_files


@pytest.fixture(scope="module")
def sheet_path(tmp_path_factory):
    return write_synthetic_sheet(tmp_path_factory.mktemp("sheets") / "sheet.jpg", dpi=60)


def open_measured_sheet(session, sheet_path):
    """Return the API client of a project with one sheet, whose card is open."""
    project = session.create_api_project()
    assert_success(project.client.post(f"{project.url}/sheets", files=build_multipart_files([sheet_path])))
    session.open_path(f"#/projects/{project.id}/measure")
    session.page.locator(".sheet-card summary").click()
    return project


def open_editor(session, leaf):
    """Return the centre of the editor's stage, which is that of the leaf."""
    session.click_button(f"Correct leaf {leaf}")
    box = session.page.locator(".editor-stage").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def get_editor_scale(session):
    return session.page.locator(".editor-content").evaluate("e => new DOMMatrix(e.style.transform).a")


def get_first_row(project):
    return project.get_json("/sheets/1")["rows"][0]


def test_measure_correct_with_mouse_learn_and_download(session, sheet_path, tmp_path):
    page, project = session.page, session.create_api_project()
    session.open_path(f"#/projects/{project.id}/measure")
    page.get_by_label("Scale").select_option("reference")
    page.get_by_label("Area of the square").fill("16")
    (tmp_path / "broken.jpg").write_bytes(b"cut off")
    session.choose_files("Choose photos", [sheet_path, tmp_path / "broken.jpg"])
    session.expect_text("2 files · 6 leaves · 1 file without a measurement")
    page.reload()
    expect(page.get_by_label("Area of the square")).to_have_value("16")
    page.get_by_text("sheet.jpg").click()
    expect(page.locator(".leaf-number")).to_have_text(list("123456"))

    x, y = open_editor(session, 1)
    page.mouse.click(x - 60, y)
    page.keyboard.press("Control+z")
    session.click_button("Zoom in")
    radius, length = 12 / get_editor_scale(session), 50 / get_editor_scale(session)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y + 30, steps=5)  # a level stroke would be rounded to whole rows
    page.mouse.up()
    session.submit_dialog("Save")
    session.expect_text("Corrected")
    error_row, row, *_ = csv.DictReader(session.download_file("CSV").read_text("utf-8-sig").splitlines())
    assert (error_row["input"], error_row["status"]) == ("broken.jpg", "error")
    expected_percent = 100 * (2 * radius * length + 3.14 * radius**2) / int(row["leaf_area_px"])
    assert (row["lesion_count"], float(row["affected_percent"])) == (
        "1",
        pytest.approx(expected_percent, rel=0.1),
    )
    assert float(row["leaf_area_cm2"]) == pytest.approx(
        4 * leafdx.measure(sheet_path)[0].leaf_area_cm2, rel=0.05
    )
    expect(page.locator("tbody td").nth(1)).to_have_text(f"{float(row['affected_percent']):.2f}")

    session.click_button("Learn from 1 corrected sheet")
    assert leafdx.info(session.download_file("Download the mask model"))["masks"]["mask_count"] == 1

    page.get_by_label("Scale").select_option("stored")
    session.click_button("Measure all with the scale above")
    session.expect_text("Scale: 60 dpi.")
    session.click_button("Delete all")
    assert_success(
        project.client.post(f"{project.url}/sheets", files=build_multipart_files({"late.jpg": b""}))
    )
    session.submit_dialog("Delete")
    session.expect_text("1 file · 0 leaves")


@pytest.mark.parametrize("session", ["phone"], indirect=True)
def test_one_finger_paints_and_two_fingers_zoom(session, sheet_path):
    project = open_measured_sheet(session, sheet_path)
    session.expect_text("Scroll the table sideways")
    x, y = open_editor(session, 1)
    cdp_session, initial_scale = session.page.context.new_cdp_session(session.page), get_editor_scale(session)

    def send_gesture(start_offsets, end_offsets):
        for kind, offsets in (("touchStart", start_offsets), ("touchMove", end_offsets), ("touchEnd", [])):
            points = [{"x": x + offset, "y": y, "id": index} for index, offset in enumerate(offsets)]
            cdp_session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    send_gesture([-30, 30], [-60, 60])
    expect(session.page.get_by_role("button", name="Undo")).to_be_disabled()
    assert get_editor_scale(session) == pytest.approx(2 * initial_scale, rel=0.01)
    session.page.get_by_role("radio", name="Background").check()
    send_gesture([0], [30])
    session.submit_dialog("Save")
    row = get_first_row(project)
    assert row["hole_area_cm2"] > 0.1 and row["lesion_count"] == 0


def test_conflicting_correction_keeps_both_peoples_strokes(session, sheet_path):
    project = open_measured_sheet(session, sheet_path)
    x, y = open_editor(session, 1)
    session.page.mouse.click(x - 40, y)
    other = session.add_person()
    other.page.locator(".sheet-card summary").click()
    x, y = open_editor(other, 1)
    other.page.mouse.click(x + 40, y)
    other.submit_dialog("Save")
    session.click_button("Save")
    expect(session.page.get_by_role("alert")).to_contain_text("now shown over their mask")
    assert get_first_row(project)["lesion_count"] == 1
    session.page.keyboard.press("Escape")
    session.click_button("Cancel")  # the question whether to discard the strokes
    session.submit_dialog("Save")
    assert get_first_row(project)["lesion_count"] == 2
