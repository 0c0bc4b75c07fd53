"""Streaming XLSX output within Excel's limits."""

import io
import logging
import traceback
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from leafdx.runtime.errors import LeafdxError
from leafdx.tables.formatting import format_cell

logger = logging.getLogger(__name__)
_MAX_ROWS, _MAX_COLUMNS = 1_048_575, 16_384  # of a sheet, under its header
_TRUNCATED_STATUS = -2  # what XlsxWriter returns for text that is longer than a cell


def write_workbook(header: Sequence[str], rows: Iterable[Iterable[Any]], path: Path) -> None:
    """Write ``rows``, continuing on further sheets so that a long run never fails at its end."""
    if len(header) > _MAX_COLUMNS:
        raise LeafdxError(f"An XLSX sheet holds only {_MAX_COLUMNS:,} columns. Write a .csv file.")
    remaining, buffer = iter(rows), io.BytesIO()
    # When XlsxWriter fails, it leaves its temporary files behind, and its archive open.
    with TemporaryDirectory(ignore_cleanup_errors=True) as temp_directory:
        try:
            options = {"constant_memory": True, "use_zip64": True, "tmpdir": temp_directory}
            with Workbook(buffer, options) as book:
                _add_sheet(book, header, islice(remaining, _MAX_ROWS))
                for first_row in remaining:
                    logger.warning(
                        "The sheet is full; rows continue in sheet %d.", len(book.worksheets()) + 1
                    )
                    _add_sheet(book, header, chain([first_row], islice(remaining, _MAX_ROWS - 1)))
        except FileCreateError as error:
            (cause,) = error.args
            traceback.clear_frames(cause.__traceback__)  # closes the archive now, to avoid an error at exit
            raise cause from None
    path.write_bytes(buffer.getbuffer())


def _add_sheet(book: Workbook, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(header):
        sheet.set_column(column, column, 45 if name in ("input", "note") else max(14, len(name) + 4))
        sheet.write_string(0, column, name, bold)
    row_index = 0
    for row_index, row in enumerate(rows, 1):
        for column, cell in enumerate(row):
            if isinstance(cell, int | float):
                sheet.write_number(row_index, column, cell)
            elif cell and sheet.write_string(row_index, column, format_cell(cell)) == _TRUNCATED_STATUS:
                logger.warning(
                    f"The {header[column]} of row {row_index + 1} is too long for Excel, and was truncated. "
                    "A .csv file keeps it whole."
                )
    sheet.autofilter(0, 0, row_index, len(header) - 1)
