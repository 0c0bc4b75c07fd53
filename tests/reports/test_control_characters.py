"""Control characters in user text are escaped, and break no output format."""

import openpyxl
from openpyxl.utils.escape import unescape

from leafdx.cli.result_table import ResultTable
from leafdx.data.results import Result
from leafdx.reports.charts import plot_bars
from leafdx.reports.html import Section, Table, write_page
from leafdx.tables.writers import write_results

NAME = "\x1b[31mrust\x00\x9b\u202e"
ESCAPED_NAME = r"\u001b[31mrust\u0000\u009b\u202e"


def test_terminal_columns_are_aligned_after_escaping():
    lines = []
    with ResultTable(lines.append) as table:
        table.add(Result(NAME, "ok", "scab"))
        table.add(Result("tab\there.jpg", "ok", "scab"))
    assert lines[2].startswith(ESCAPED_NAME) and lines[3].startswith("tab here.jpg")
    assert lines[0].index("diagnosis") == lines[2].index("scab") == lines[3].index("scab")


def test_html_text_and_charts_show_escape_sequences(tmp_path):
    blocks = [Table(["class"], [[NAME]]), plot_bars([NAME], {"": [1]}, "Count")]
    write_page(tmp_path / "x.html", "Report", [Section("Classes", blocks)])
    page = (tmp_path / "x.html").read_text("utf-8")
    assert page.count(ESCAPED_NAME) == 2
    assert not set(page) & set("\x1b\x00\x9b\u202e")


def test_xlsx_cells_round_trip(tmp_path):
    write_results([Result("leaf.jpg", "ok", NAME, columns={NAME: "1"})], tmp_path / "results.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "results.xlsx").active.values
    assert unescape(row[2]) == unescape(header[-1]) == NAME
