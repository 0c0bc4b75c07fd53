"""Reading of XLSX, XLS and ODS workbooks."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError, iterparse

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from leafdx.runtime.errors import UnreadableInputError

MergedRange = tuple[tuple[int, int], tuple[int, int]]  # the row and column of the first cell, and of the last

# Self-closing cells are empty, and only carry a style.
_CELL_COLUMN = re.compile(rb"""r\s*=\s*["']([A-Za-z]{1,20})\d+["'][^>]{0,200}(?<!/)>""")
_CELL_ROW = re.compile(rb"""r\s*=\s*["'][A-Za-z]*(\d+)["'][^>]{0,200}(?<!/)>""")
_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
MAX_UNPACKED_BYTES = 500 << 20
MAX_CELLS = 20_000_000
_SIZE_LIMIT_MESSAGE = (
    f"The workbook is larger than {MAX_CELLS // 10**6} million cells a sheet, or "
    f"{MAX_UNPACKED_BYTES >> 20} MB unpacked. Save the table as CSV."
)
_PARSE_ERRORS = (
    *(CalamineError, ParseError, zipfile.BadZipFile, zlib.error),
    *(EOFError, LookupError, OverflowError, RuntimeError, ValueError),
)


def read_workbook(stream: BinaryIO) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Yield the name and rows of each sheet that is not hidden."""
    try:
        ods_merges = _inspect_archive(stream) if zipfile.is_zipfile(stream) else None
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
        for metadata in workbook.sheets_metadata:
            if metadata.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=ods_merges is None)
                merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges.get(metadata.name, [])
                yield metadata.name, _read_rows(sheet, merges)
    except _PARSE_ERRORS as error:
        raise UnreadableInputError(
            f"The workbook cannot be opened ({error}). Save it again as XLSX or CSV, without a password."
        ) from error


def _read_rows(sheet: CalamineSheet, merges: list[MergedRange]) -> Iterator[list[str]]:
    """Yield the rows. A cell merged over several rows, or over several spectra's columns, fills each."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in merges:
        if top < len(rows) and left < len(rows[top]) and (left == right or (top == bottom and left > 0)):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    return ([_format_cell(cell) for cell in row] for row in rows)


def _inspect_archive(stream: BinaryIO) -> dict[str, list[MergedRange]] | None:
    """Raise if the workbook exceeds the size limits. Return the merged ranges of an ODS, or None.

    A sheet is loaded as a dense array, so a single distant cell can exhaust memory.
    """
    with zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UnreadableInputError(_SIZE_LIMIT_MESSAGE)
        if "xl/workbook.xml" in archive.namelist():
            cells, merges = _count_xlsx_cells(archive), None
        elif "content.xml" in archive.namelist():
            cells, merges = _read_ods_shape(archive)
        else:
            raise UnreadableInputError("This is not an XLSX or ODS workbook. Save the table as XLSX or CSV.")
    if cells > MAX_CELLS:
        raise UnreadableInputError(_SIZE_LIMIT_MESSAGE)
    return merges


def _count_xlsx_cells(archive: zipfile.ZipFile) -> int:
    """Count the cells that the largest sheet spans, from A1 to its last value."""
    max_cell_count = 0
    for member in archive.infolist():
        if "worksheets/" in member.filename:
            xml = archive.read(member)
            columns = max(map(_parse_column_letters, set(_CELL_COLUMN.findall(xml))), default=1)
            max_cell_count = max(
                max_cell_count, columns * max(map(int, set(_CELL_ROW.findall(xml))), default=1)
            )
    return max_cell_count


def _read_ods_shape(archive: zipfile.ZipFile) -> tuple[int, dict[str, list[MergedRange]]]:
    """Return the cell count of all sheets, and the merged ranges of each, which calamine does not give."""
    merges: dict[str, list[MergedRange]] = {}
    sheet_merges: list[MergedRange] = []
    cell_count = row = column = height = width = 0
    has_values = False
    with archive.open("content.xml") as content:
        for _, element in iterparse(content):
            tag = element.tag.removeprefix(_TABLE_NAMESPACE)
            if tag in ("table-cell", "covered-table-cell"):
                row_span = _get_count_attribute(element, "rows-spanned")
                column_span = _get_count_attribute(element, "columns-spanned")
                if row_span * column_span > 1:
                    sheet_merges.append(((row, column), (row + row_span - 1, column + column_span - 1)))
                column += _get_count_attribute(element, "columns-repeated")
                if len(element) or _VALUE_TYPE in element.attrib:
                    has_values, width = True, max(width, column)
            elif tag == "table-row":
                row += _get_count_attribute(element, "rows-repeated")
                height, column, has_values = row if has_values else height, 0, False
                element.clear()
            elif tag == "table":
                merges[element.get(f"{_TABLE_NAMESPACE}name", "")], sheet_merges = sheet_merges, []
                cell_count += height * width
                row = height = width = 0
    return cell_count, merges


def _get_count_attribute(element: Element, name: str) -> int:
    return max(int(element.get(f"{_TABLE_NAMESPACE}number-{name}", 1)), 1)


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * 26**index for index, letter in enumerate(reversed(letters.upper())))


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)
