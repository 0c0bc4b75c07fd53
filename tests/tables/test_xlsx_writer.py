import gc
import tempfile

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from leafdx.runtime.errors import LeafdxError
from leafdx.tables.writers import write_rows


@pytest.mark.parametrize(("count", "sheets"), [(0, [[]]), (2, [[0, 1]]), (5, [[0, 1], [2, 3], [4]])])
def test_excess_rows_continue_on_next_sheet(tmp_path, monkeypatch, count, sheets):
    monkeypatch.setattr("leafdx.tables.xlsx_writer._MAX_ROWS", 2)
    write_rows(["n"], [[n] for n in range(count)], tmp_path / "x.xlsx")
    written = [[cell for (cell,) in sheet.values] for sheet in openpyxl.load_workbook(tmp_path / "x.xlsx")]
    assert written == [["n", *rows] for rows in sheets]


def test_special_text_is_preserved_and_truncation_is_reported(tmp_path, caplog):
    texts = ["a\x00\x1bb", " 叶锈 é ", "007", "https://example.org"]
    write_rows(["note"], [[text] for text in [*texts, "x" * 40_000]], tmp_path / "x.xlsx")
    _, *cells = openpyxl.load_workbook(tmp_path / "x.xlsx").active.values
    assert [unescape(cell) for (cell,) in cells] == [*texts, "x" * 32_767]
    assert "note of row 6 is too long" in caplog.text


@pytest.mark.filterwarnings("error")
def test_full_disk_leaves_no_temporary_files(tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("zipfile.ZipFile.write", raise_disk_full)
    with pytest.raises(LeafdxError, match="No space left"):
        write_rows(["n"], [[1]], tmp_path / "x.xlsx")
    gc.collect()
    assert not list(tmp_path.iterdir())
