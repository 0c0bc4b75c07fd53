"""Behaviour that the writers of every table format share."""

import json

import openpyxl
import pytest

from leafdx.data.results import Result
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.writers import write_results, write_rows
from tests.inputs.file_factories import read_csv_rows, write_file

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


def test_writers_store_formula_prefixes_as_text():
    result = Result(
        "=cmd()", "uncertain", None, "@a", 0.5, ("+b", "c"), columns={"status": "-1.5", "x": "<b>"}
    )
    for name in ("r.csv", "r.jsonl", "r.xlsx"):
        write_results([result], name)
    row = read_csv_rows("r.csv")[0]
    assert [row[name] for name in ("input", "best_match", "alternatives")] == ["'=cmd()", "'@a", "'+b; c"]
    assert (row["status"], row["input_status"], row["diagnosis"]) == ("uncertain", "-1.5", "")
    with open("r.jsonl", encoding="utf-8") as stream:  # noqa: PTH123
        assert json.load(stream)["alternatives"] == ["+b", "c"]
    sheet = openpyxl.load_workbook("r.xlsx").active
    assert [(sheet[cell].value, sheet[cell].data_type) for cell in ("A2", "E2")] == [
        ("=cmd()", "s"),
        (0.5, "n"),
    ]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.xlsx"])
def test_failed_write_preserves_previous_file(name, tmp_path):
    def iter_failing_rows():
        yield [1]
        raise OSError(28, "No space left on device")

    path = write_file(name, "previous")
    with pytest.raises(LeafdxError, match="No space left"):
        write_rows(["a"], iter_failing_rows(), path)
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("previous", 1)
