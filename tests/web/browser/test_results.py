"""The lists of results, on the home page and in a project."""

import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

import leafdx


def open_home_page(session, model):
    session.model = model
    session.restart_server()
    session.open_path()


def test_crop_change_recomputes_results(session, test_photos):
    page, photo = session.page, test_photos["rust"][0]
    open_home_page(session, leafdx.load())
    session.expect_text(session.model.about["description"])
    page.get_by_label("Which crop is it?").select_option("Tomato")
    session.choose_files("Choose photos", photo)
    expect(page.locator(".evidence-photo")).to_be_visible()
    expect(page.locator(".candidate > summary")).to_contain_text(["Tomato: "] * 3)
    expect(page.locator(".candidate").first).to_contain_text("How to confirm it.")
    expect(page.locator(".result-card")).not_to_contain_text("leafdx train")

    page.get_by_label("Which crop is it?").select_option("Potato")
    expect(page.locator(".candidate").first).to_contain_text("Potato: ")
    page.reload()
    expect(page.get_by_label("Which crop is it?")).to_have_value("Potato")
    assert "Tomato:" not in page.locator("main").text_content()
    (row,), (expected,) = session.download_result_rows(), session.model.diagnose(photo, crop="Potato")
    assert (row["crop"], row["status"], row["best_match"]) == ("Potato", expected.status, expected.best_match)

    page.get_by_label("Which crop is it?").select_option(label="Another crop")
    session.expect_text("The model does not know this crop")
    (row,) = session.download_result_rows()
    assert (row["crop"], row["status"], row["best_match"]) == ("(other)", "unknown", "")


def test_every_file_has_row_across_failure_stop_and_reload(session, photo_directory, photo_model, tmp_path):
    page, directory, held_routes = session.page, tmp_path / "田", []
    for name in ("healthy", "rust", "blight"):
        shutil.copytree(photo_directory / name, directory / name)
    (directory / "notes.txt").write_text("wet day")
    session.open_path()
    page.route("**/api/diagnose", lambda route: route.abort())
    session.choose_files("Choose a folder", directory)
    session.expect_text("12 files have not been diagnosed")
    session.expect_text("13 results")

    page.route("**/api/diagnose", lambda route: held_routes.append(route))
    page.route("**/api/diagnose", lambda route: route.continue_(), times=1)
    session.click_button("Try again")
    session.expect_text("Diagnosing: 9 of 13")
    page.get_by_role("link", name="Projects").click()
    page.get_by_role("link", name="Diagnose").click()
    session.expect_text("Diagnosing: 9 of 13")
    page.reload()
    session.expect_text("Diagnosing: 9 of 13")
    session.click_button("Stop")
    session.expect_text("4 files have not been diagnosed")
    expect(page.locator(".result-card")).to_have_count(13)

    page.unroute("**/api/diagnose")
    session.click_button("Try again")
    expected = photo_model.diagnose(photo_directory / "rust")
    rust_count = sum(result.diagnosis == "rust" for result in expected)
    session.click_button(f"rust · {rust_count}")
    expect(page.locator(".result-card .status[data-mark=diseased]")).to_have_count(rust_count)
    expect(page.locator(".result-card")).to_have_count(rust_count)
    expect(page.locator(".outcome [data-mark=healthy]")).to_contain_text("healthy")
    rows = session.download_result_rows()
    assert len(rows) == 13 and (rows[0]["input"], rows[0]["note"]) == ("田/notes.txt", "It is not a photo.")
    session.click_button("Each plant")
    session.expect_text("田/rust")
    assert [row["best_match"] for row in session.download_result_rows()] == ["blight", "healthy", "rust"]


def test_refused_photo_names_no_class_and_evidence_can_be_retried(session, photo_model, tmp_path):
    page = session.page
    Image.new("RGB", (256, 256), "skyblue").save(tmp_path / "sky.png")
    session.open_path()
    page.route("**/api/explain", lambda route: route.abort(), times=1)
    session.choose_files("Choose photos", tmp_path / "sky.png")
    session.click_button("Try again")
    expect(page.locator(".evidence-photo")).to_be_visible()
    expect(page.locator(".result-card")).to_have_attribute("data-status", re.compile("unknown|not_a_leaf"))
    assert not [name for name in photo_model.classes if name in page.locator(".result-card").inner_html()]


def test_api_page_replaces_answer_with_error(session):
    session.open_path("docs")
    operation = session.page.locator(".operation").first
    operation.locator("summary").click()
    session.click_button("Send")
    session.expect_text("Answer: 200")
    session.page.route("**/api/model", lambda route: route.abort(), times=1)
    session.click_button("Send")
    session.expect_text("leafdx does not answer")
    expect(operation).not_to_contain_text("Answer: 200")
    session.click_button("Try again")
    session.expect_text("Answer: 200")


@pytest.fixture
def mistyped_table(test_spectra_table, tmp_path):
    header, rows = test_spectra_table.read_text("utf-8").split("\n", 1)
    headings = header.split(",")
    headings[-20] = headings[-20].replace(".", ".O", 1)
    (tmp_path / "mistyped.csv").write_text(f"{','.join(headings)}\n{rows}", "utf-8")
    return tmp_path / "mistyped.csv", headings[-20]


def test_home_page_shows_reader_warning(session, spectra_model, mistyped_table):
    open_home_page(session, spectra_model)
    session.choose_files("Choose files", mistyped_table[0])
    expect(session.page.locator(".notice.warning")).to_contain_text(mistyped_table[1])


def test_project_shows_warning_plants_confirmation_and_deleted_class(
    session, spectra_table, test_spectra_table, mistyped_table
):
    page, project = session.page, session.create_api_project("spectra")
    project.add_files([spectra_table])
    project.wait_until_trained()
    session.open_path(f"#/projects/{project.id}/diagnose")
    session.choose_files("Choose files", mistyped_table[0])
    expect(page.locator(".notice.warning")).to_contain_text(mistyped_table[1])
    session.click_button("Clear results")
    session.submit_dialog("Clear results")
    session.choose_files("Choose files", test_spectra_table)
    page.locator(".result-card[open] .chart").wait_for()
    healthy_card = page.locator(".result-card").last
    healthy_card.locator("summary").click()
    healthy_card.get_by_role("button", name="Yes").click()
    status = healthy_card.locator(".status")
    expect(status).to_have_text("Confirmed")
    session.click_button("Withdraw")
    expect(status).to_contain_text("sure")
    session.click_button("Each plant")
    session.expect_text("3 plants")
    session.click_button("Each scan")

    session.select_tab("To label")
    expect(page.locator(".label-card .chart")).to_contain_text("by wavelength (nm)")
    expect(page.locator(".label-card .chart .band")).to_have_count(3)
    project.client.delete(project.get_class_url("healthy"))
    session.select_tab("Diagnose")
    expect(healthy_card).to_contain_text("This class has been deleted")


def test_trait_project_workflow(session, trait_table, test_spectra_table):
    page = session.page
    session.create_project("Nitrogen", "Spectra", "Traits")
    session.choose_files("Choose files", trait_table)
    expect(page.get_by_role("dialog").locator(".choice")).to_have_text(["nitrogen", "water"])
    page.get_by_role("checkbox", name="nitrogen").check()
    session.submit_dialog("Learn these")
    session.expect_text("typical error (RMSE) of nitrogen")
    session.select_tab("Diagnose")
    session.choose_files("Choose files", test_spectra_table)
    session.expect_text("90% interval")
    session.click_button("Enter values")
    page.get_by_role("textbox", name="nitrogen").fill("2,5")
    session.submit_dialog("Teach it")
    session.expect_text("It has 31 spectra")
    rows, expected = session.download_result_rows(), leafdx.train(trait_table, target="nitrogen")
    assert [row["your_nitrogen"] for row in rows] == ["", "", "2.5"]
    assert [float(row["predicted_nitrogen"]) for row in rows] == [
        result.outputs["predicted_nitrogen"] for result in expected.diagnose(test_spectra_table)
    ]

    session.select_tab("To label")
    page.get_by_role("textbox", name="nitrogen").fill("3")
    session.click_button("Save")
    session.expect_text("1 spectrum to label")
