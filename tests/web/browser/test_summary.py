"""The Summary tab."""

import csv

import pytest
from playwright.sync_api import expect

from leafdx.photos.sheets.synthetic import write_synthetic_sheet
from tests.web.test_summaries import TABLE


@pytest.mark.parametrize("session", ["phone"], indirect=True)
def test_summary_of_an_uploaded_table(session, tmp_path):
    page = session.page
    session.open_path(f"#/projects/{session.create_api_project().id}/summary")
    session.expect_text("There are no results yet")
    page.get_by_label("Data").select_option("tables")
    (tmp_path / "trial.csv").write_bytes(TABLE)
    session.choose_files("Choose tables", [tmp_path / "trial.csv"])
    session.expect_text("No class is known to be healthy")
    page.get_by_role("checkbox", name="T0").check()
    page.get_by_role("checkbox", name="genotype").check()
    page.get_by_label("Date or day of assessment").select_option("date")
    session.expect_text("Choose the order of day and month")
    page.get_by_label("Order of dates").select_option("dmy")
    expect(page.locator(".ranking li")).to_have_text(["叶5%", "B30%"])
    expect(page.locator(".key-figures dd").nth(1)).to_have_text("66.7%")
    charts = page.locator(".summary-charts img")
    assert charts.evaluate_all("images => Promise.all(images.map(image => image.decode()))") == [None] * 4
    session.expect_text("3 of 4 samples have a position")
    rows = csv.DictReader(session.download_file("CSV").read_text("utf-8-sig").splitlines())
    assert [(row["genotype"], row["audpc"]) for row in rows][1::2] == [("B", "900.0"), ("叶", "150.0")]


def test_summary_follows_the_projects_measurements(session, tmp_path):
    session.open_path(f"#/projects/{session.create_api_project().id}/summary")
    session.page.get_by_label("Data").select_option("measurements")
    session.expect_text("There are no measurements yet")
    session.select_tab("Measure")
    session.choose_files("Choose photos", [write_synthetic_sheet(tmp_path / "sheet.jpg", dpi=60)])
    session.expect_text("1 file · 6 leaves")
    session.select_tab("Summary")
    expect(session.page.locator(".key-figures dd").first).to_have_text("6")
