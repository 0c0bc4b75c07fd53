"""Reports on paper and on screen, in Chromium."""

import math
import re

import pypdfium2
import pytest

from leafdx.reports.charts import plot_bars
from leafdx.reports.html import Section, Table, write_page
from scripts.browser import CHROMIUM_PATH, launch_chromium

pytestmark = pytest.mark.skipif(CHROMIUM_PATH is None, reason="Chromium is not on PATH")
NOTE = "It may be rust or scab. Scan the leaf again, or teach more examples of these. " * 2


@pytest.fixture(scope="module")
def page():
    with launch_chromium() as browser:
        yield browser.new_page()


def build_table(column_count, row_count=3):
    header = ["input", "note", *(f"Heading{index}" for index in range(column_count))]
    rows = [
        [f"site/{'x' * 60}.csv#{row}", NOTE, *(f"R{row}C{index}W" for index in range(column_count))]
        for row in range(row_count)
    ]
    return Table(header, rows)


def open_report(page, path, blocks):
    write_page(path, "Report", [Section("Results", blocks)])
    page.goto(path.as_uri())


def print_characters(page):
    """Return the text of the page printed on A4, and its smallest font size in points."""
    text, sizes, matrix = "", [], pypdfium2.raw.FS_MATRIX()
    for pdf_page in pypdfium2.PdfDocument(page.pdf(format="A4")):
        text_page = pdf_page.get_textpage()
        text += text_page.get_text_bounded()
        for index in range(text_page.count_chars()):
            if not text_page.get_text_range(index, 1).isspace():
                pypdfium2.raw.FPDFText_GetMatrix(text_page, index, matrix)
                scale = math.hypot(matrix.a, matrix.b)
                sizes.append(scale * pypdfium2.raw.FPDFText_GetFontSize(text_page, index))
    return text, min(sizes)


@pytest.mark.parametrize("column_count", [2, 5, 6, 7, 40])
def test_printed_table_has_every_cell_at_8_points(page, tmp_path, column_count):
    table = build_table(column_count)
    open_report(page, tmp_path / "report.html", [table])
    text, min_font_size = print_characters(page)
    assert min_font_size >= 8
    assert set(re.findall(r"Heading\d+", text)) == set(table.header[2:])
    assert re.findall(r"R\dC\d+W", text) == [cell for row in table.rows for cell in row[2:]]


def test_printed_charts_have_text_of_8_points(page, tmp_path):
    series = {f"Tomato: disease with a long name {index}": [0.1] * 12 for index in range(10)}
    wide = plot_bars([f"genotype {index}" for index in range(12)], series, "Share", stacked=True)
    narrow = plot_bars(["a", "b", "c", "d"], {"": [1, 2, 3, 4]}, "Count")
    open_report(page, tmp_path / "report.html", [wide, narrow, narrow, narrow])
    assert print_characters(page)[1] >= 8


@pytest.mark.parametrize("width", [390, 1280])
def test_wide_table_scrolls_with_a_hint(page, tmp_path, width):
    page.set_viewport_size({"width": width, "height": 800})
    open_report(page, tmp_path / "report.html", [build_table(30, 200), Table(["a"], [[1]])])
    wide, narrow = page.locator(".scroll").all()
    wide.locator(".scroll-hint").wait_for()
    assert narrow.locator(".scroll-hint").is_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert wide.bounding_box()["height"] < 800
    wide.evaluate("element => element.scrollBy(1e5, 0)")
    box = wide.locator("th").last.bounding_box()
    assert 0 <= box["x"] < box["x"] + box["width"] <= width
