"""Tables of spectra, one per row, one per column or in long format. SCiO's export is one of these."""

import logging
import re
from collections.abc import Iterator
from operator import itemgetter
from typing import BinaryIO

import numpy as np

from leafdx.spectra.readers.cells import ScanBuilder, parse_cell_values
from leafdx.spectra.readers.column_layout import find_axis_column, read_column_scans
from leafdx.spectra.readers.headings import (
    AXIS_HEADING_PATTERN,
    BandColumns,
    find_band_columns,
    validate_unique_bands,
)
from leafdx.spectra.readers.long_format import find_long_layout, read_long_format
from leafdx.spectra.readers.measurements import select_columns
from leafdx.spectra.readers.scan import NoSpectraError, Scan
from leafdx.tables.column_roles import is_summary_row, make_unique_column_names
from leafdx.tables.number_parsing import is_number, parse_number
from leafdx.tables.readers import NumericBlock, Sheet, get_cell, get_row_width, read_sheets, unescape_cell

logger = logging.getLogger(__name__)


def _read_row_scans(sheet: Sheet, header_index: int, bands: BandColumns, caption: str) -> Iterator[Scan]:
    """Yield one spectrum for each row below ``header_index``."""
    header, *body_rows = sheet.leading_cells[header_index:]
    # R writes row names with no heading over them, which shifts every cell by one.
    shift = int(
        bool(body_rows) and all(len(row) == get_row_width(row) == len(header) + 1 for row in body_rows)
    )
    bands.warn_mistyped_headings(
        header, lambda c: parse_cell_values([get_cell(row, c + shift) for row in body_rows])
    )
    header = [""] * shift + header[: get_row_width(header)]
    indexes = [column + shift for column in bands.indexes]
    other_indexes = sorted(set(range(len(header))) - set(indexes))
    nonempty = [c for c in other_indexes if any(get_cell(row, c).strip() for row in (header, *body_rows))]
    names = make_unique_column_names(header, nonempty)
    corner = header[0] if AXIS_HEADING_PATTERN.search(header[0]) else ""
    builder = ScanBuilder(bands.axis, names.values(), f"{caption} {corner} {bands.affix}")
    width, get_band_cells = len(header), itemgetter(*indexes)
    missing_values = np.full(len(indexes), np.nan)
    is_contiguous = not shift and indexes == list(range(indexes[0], indexes[-1] + 1))
    band_columns = range(indexes[0], indexes[-1] + 1) if is_contiguous else range(0)
    block_names = [(name, other_indexes.index(column)) for column, name in names.items()]
    for item in sheet.iter_body_blocks(header_index, band_columns):
        if isinstance(item, NumericBlock):
            records = [
                {name: unescape_cell(row[index]) for name, index in block_names} for row in item.other_cells
            ]
            for index, scan in enumerate(builder.build_scans(item.values, records)):
                if is_summary_row(scan.columns.values()):
                    _warn_skipped_row(item.first_row_number + index, item.other_cells[index])
                else:
                    yield scan
            continue
        row_number, cells = item
        columns = {name: unescape_cell(get_cell(cells, c)) for c, name in names.items()}
        is_remark = not is_number(get_cell(cells, indexes[1])) and _is_remark(cells, len(names))
        if is_remark or (len(body_rows) > 1 and is_summary_row(columns.values())):
            _warn_skipped_row(row_number, cells)
            continue
        if len(cells) <= indexes[-1]:
            error = f"Row {row_number} ends before the last wavelength. Export the table again."
        elif len(cells) > width and is_number(cells[width]):
            error = (
                f"Row {row_number} has {get_row_width(cells) - width} more cells than the header. "
                "Look for a stray comma, or save the table as XLSX."
            )
        else:
            yield builder.build_scan(parse_cell_values(get_band_cells(cells)), columns)
            continue
        yield Scan(bands.axis.wavelengths, missing_values, columns=columns, error=error)


def _warn_skipped_row(row_number: int, cells: list[str]) -> None:
    logger.warning("Row %d is no scan; left out: %s", row_number, " ".join(cells).strip()[:40])


def _is_remark(cells: list[str], metadata_count: int) -> bool:
    """Whether a row is a footnote or units, and not a sample whose values are missing."""
    nonempty_cells = [cell.strip() for cell in cells if cell.strip()]
    if len(set(nonempty_cells)) != 1 or is_number(nonempty_cells[0]):
        return False
    return metadata_count != 1 or " " in nonempty_cells[0] or len(nonempty_cells) > 1


def read_table_scans(file_name: str, stream: BinaryIO) -> Iterator[Scan]:
    """Yield the spectra of the first sheet that holds any."""
    first_sheet_name = None
    for sheet in read_sheets(stream, file_name):
        scans = _read_sheet(sheet)
        if scans is not None and first_sheet_name is not None:
            logger.warning(
                f"Only the sheet {first_sheet_name!r} is read. Save {sheet.name!r} as a separate file."
            )
        elif scans is not None:
            first_sheet_name = sheet.name
            yield from scans
    if first_sheet_name is None:
        raise NoSpectraError(
            "No wavelengths were found. Head each band's column with its wavelength, such as 908.1 or "
            "908.1 nm and not a band number, or put the wavelengths down the first column."
        )


def _read_sheet(sheet: Sheet) -> Iterator[Scan] | None:
    if layout := find_long_layout(sheet):
        return read_long_format(sheet, layout)
    axis_start = find_axis_column(sheet)
    caption = ""
    for header_index, cells in enumerate(sheet.leading_cells[: axis_start[0] if axis_start else None]):
        bands = find_band_columns(cells, caption)
        if bands and axis_start and _is_sample_number_header(sheet, bands, *axis_start):
            break
        if bands or not axis_start:
            validate_unique_bands(cells)
        if bands:
            return _read_row_scans(sheet, header_index, bands, f"{sheet.name} {caption}")
        caption += " ".join(cells) + " "
    return iter(select_columns(read_column_scans(sheet, *axis_start))) if axis_start else None


def _is_sample_number_header(sheet: Sheet, header: BandColumns, start: int, column: int) -> bool:
    """Whether a header holds samples' numbers, where both it and a column could be the wavelengths."""
    if column in header.indexes:  # the column holds one band's values, however evenly they rise
        return False
    cells = [get_cell(row, column).strip() for row in sheet.leading_cells]
    if corner := " ".join(cells[:start][-8:]).strip():
        names_both_axes = re.search(r"(?i)(sample|id|scan)s? ?[/\\]", corner)  # as in Sample/Wavelength
        return bool(AXIS_HEADING_PATTERN.search(corner)) and not names_both_axes
    is_consecutive = (np.diff(header.axis.wavelengths) == 1).all()
    has_fractions = any(parse_number(cell) % 1 > 0 for cell in cells[start:])
    return bool(is_consecutive and (has_fractions or len(header.indexes) < min(len(cells) - start, 100)))
