"""The main workflows, from start to finish."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import leafdx
from tests.projects.conftest import FORMAT_1_DIRECTORY
from tests.web.browser.session import parametrize_viewports


@parametrize_viewports
def test_home_page_diagnoses_photo(session, test_photos, photo_model):
    session.open_path()
    photo = test_photos["blight"][0]
    if session.page.viewport_size["width"] < 500:
        expect(session.page.locator("input[capture=environment]")).to_have_count(1)
        session.choose_files("Take a photo", photo)
    else:
        session.drop_files("h1", [photo])
    (expected,) = photo_model.diagnose(photo)
    expect(session.page.locator(".result-card")).to_have_attribute("data-status", expected.status)
    assert expected.status in ("ok", "uncertain")
    session.expect_text("Most similar examples")
    if expected.affected_percent is not None:
        session.expect_text(f"{expected.affected_percent:g}%")
    session.click_button("Evidence")
    overlay = session.page.locator(".evidence-photo").get_attribute("src")
    session.click_button("Photo")
    assert session.page.locator(".evidence-photo").get_attribute("src") != overlay
    session.choose_files(
        "Choose photos", {"name": "<img src=x>.jpg", "mimeType": "image/jpeg", "buffer": b"no photo"}
    )
    session.expect_text("<img src=x>.jpg")
    session.expect_text("Save it as JPEG")
    first, second = session.download_result_rows()
    assert (first["best_match"], float(first["confidence"]), second["status"]) == (
        "blight",
        expected.confidence,
        "error",
    )


@parametrize_viewports
def test_photo_project_workflow(session, photo_directory, test_photos):
    page, markup_label = session.page, "<b>Blight</b>"
    session.create_project("Beans")
    for name in ("healthy", "rust"):
        page.get_by_role("textbox", name="Name of a new class").fill(name)
        session.click_button("Add class")
        session.choose_files(f"Add photos to {name}", sorted((photo_directory / name).iterdir()))
    session.expect_text("It has 8 photos")
    session.click_button("Edit the name, notes and advice of rust")
    page.get_by_role("textbox", name="Advice").fill("Burn <i>fallen</i> leaves")
    session.click_button("Save")
    session.expect_text("Advice: Burn")

    session.select_tab("Diagnose")
    session.choose_files("Choose photos", min((photo_directory / "rust").iterdir()))
    session.expect_text("Burn <i>fallen</i> leaves")
    expect(page.locator(".result-card .status")).to_have_text("Your example")
    session.choose_files("Choose photos", test_photos["blight"][0])
    session.expect_text("2 results")
    page.get_by_role("button", name=re.compile("Name it|No, correct it")).click()
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    page.get_by_role("radio", name="A new class…").check()
    page.get_by_label("Name of the new class").fill(markup_label)
    session.click_button("Teach it")
    session.expect_text("Ready: knows 3 classes")

    session.restart_server()
    session.expect_text("Corrected")
    session.expect_text(markup_label)
    session.choose_files("Choose photos", test_photos["blight"][1])
    session.expect_text("3 results")
    rows = session.download_result_rows()
    assert [row["your_label"] for row in rows] == ["rust", markup_label, ""] and rows[2][
        "best_match"
    ] == markup_label
    session.expect_text("It holds no photos and no file or plant names")
    session.expect_text("a small picture of every example")
    assert any(leafdx.load(session.download_file("Download with examples")).training_set.names)
    model = session.download_file("Download the model")
    assert model.name == "Beans.leafdx" and not any(leafdx.load(model).training_set.names)
    assert leafdx.load(model).diagnose(test_photos["blight"][1])[0].confidence == float(rows[2]["confidence"])


@parametrize_viewports
def test_spectra_project_workflow(session, spectra_table, test_spectra_table, tmp_path):
    page, table = session.page, tmp_path / "campo.csv"
    table.write_text(spectra_table.read_text("utf-8").replace("label", "estado", 1), "utf-8")
    session.create_project("Tobacco", "Spectra")
    session.choose_files("Choose files", table)
    expect(page.get_by_role("combobox", name="Column")).to_have_value("")
    page.get_by_role("combobox", name="Column").select_option("estado")
    session.click_button("Use this column")
    session.expect_text("It has 30 spectra")
    session.expect_text("class averages and processed copies of some scans")

    session.select_tab("Diagnose")
    session.choose_files("Choose files", test_spectra_table)
    page.locator(".result-card[open] .chart").wait_for()
    page.locator(".result-card summary").last.click()
    session.expect_text("Deciding wavelengths")
    page.get_by_role("button", name=re.compile("Name it|No, correct it")).first.click()
    page.get_by_role("radio", name="powdery mildew").check()
    session.click_button("Teach it")
    session.expect_text("It has 31 spectra")

    session.restart_server()
    session.expect_text("The model has learned more since 2 answers")
    session.click_button("Diagnose again")
    expect(page.get_by_role("button", name="Diagnose again")).to_be_hidden()
    assert [row["your_label"] for row in session.download_result_rows()] == ["", "", "powdery mildew"]
    assert leafdx.load(session.download_file("Download the model")).summary.counts["powdery mildew"] == 11


def test_directory_upload_and_keyboard_labelling(session, photo_directory, test_photos):
    page = session.page
    session.create_project("Folder")
    session.drop_files(".dropzone", [photo_directory])
    session.expect_text("It has 16 photos")
    expect(page.get_by_role("heading", level=3)).to_have_text(list(test_photos))
    session.drop_files("[aria-label=rust]", test_photos["rust"][1:])
    session.expect_text("5 photos")
    session.select_tab("To label")
    session.drop_files(".dropzone", [paths[0] for paths in test_photos.values()])
    card = page.get_by_role("region", name="Next to label")
    item_name = card.get_by_role("img").get_attribute("alt")
    expect(card.get_by_role("button", name="blight", exact=True)).to_be_enabled()
    page.keyboard.press("2")
    session.expect_text(f"{item_name} is now an example of healthy")
    expect(card.get_by_role("img")).not_to_have_attribute("alt", item_name)
    session.click_button("Undo")
    expect(card.get_by_role("img")).to_have_attribute("alt", item_name)
    session.expect_text("4 photos to label")

    session.click_button("Make an evaluation report")
    with page.expect_popup(timeout=120_000) as popup:
        page.get_by_role("link", name="Open the report").click(timeout=120_000)
    expect(popup.value.locator("svg").first).to_be_visible()


def test_ambiguous_layout_dialog_and_invalid_file_list(session, photo_directory, tmp_path):
    for name in ("rust", "healthy"):
        shutil.copytree(photo_directory / name, tmp_path / "survey" / "bean" / name)
    (tmp_path / "survey" / "bean" / "rust" / "cut.jpg").write_bytes(b"")
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / "survey" / "bean" / "rust" / f".{name}").write_bytes(b"")
    session.create_project("Survey")
    session.choose_files("Choose a folder", tmp_path / "survey")
    session.page.get_by_role("radio", name="That gives the classes healthy, rust").check()
    session.click_button("Add")
    session.expect_text("It has 8 photos")
    session.expect_text("survey/bean/rust/cut.jpg: The file is empty")
    session.expect_text("survey/bean/rust/.a.jpg and 1 more: It is hidden")


def test_project_directory_name_is_url_encoded(session):
    shutil.copytree(FORMAT_1_DIRECTORY / "spectra", session.projects_directory / "Feijão #2, 50% copy")
    session.open_path("#/projects")
    session.page.locator("a.project-link").click()
    session.select_tab("Teach")
    session.page.reload()
    session.expect_text("Ready: knows 2 classes")


def test_keyboard_navigation_and_delete_confirmation(session, test_photos):
    page = session.page

    def activate_with_keyboard(name):
        target = page.get_by_role("button", name=name, exact=True).last
        expect(target).to_be_visible()
        for _ in range(30):
            if target.evaluate("(element) => element === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {name}")

    session.open_path("#/projects")
    activate_with_keyboard("New project")
    page.keyboard.type("Keys\n")
    session.expect_text("Name two classes or more")
    with page.expect_file_chooser() as chooser:
        activate_with_keyboard("Choose photos")
    chooser.value.set_files(test_photos["rust"][0])
    page.get_by_label("Name of the new class").fill("rust")
    page.keyboard.press("Enter")
    activate_with_keyboard(test_photos["rust"][0].name)
    activate_with_keyboard("Delete")
    expect(page.get_by_role("dialog")).to_contain_text("cannot be undone")
    activate_with_keyboard("Delete")
    session.expect_text("No examples yet")
    activate_with_keyboard("Delete project")
    page.keyboard.press("Enter")  # the focus starts on Cancel
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert len(list(session.projects_directory.glob("*/project.sqlite"))) == 1
    activate_with_keyboard("Delete project")
    activate_with_keyboard("Delete project")
    session.expect_text("No projects yet")
    assert not list(session.projects_directory.glob("*/project.sqlite"))


def test_api_page_sends_request(session, test_photos):
    session.open_path("docs")
    operation = session.page.locator(
        ".operation",
        has=session.page.get_by_text("/api/diagnose", exact=True).and_(session.page.locator("summary code")),
    )
    operation.locator("summary").click()
    operation.get_by_label("files").first.set_input_files(test_photos["rust"][0])
    operation.get_by_role("button", name="Send").click()
    session.expect_text('"best_match": "rust"')
