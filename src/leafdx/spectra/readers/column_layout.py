"""Tables with the wavelengths down one column, and a spectrum in each other column."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import MAX_BANDS, MIN_BANDS
from leafdx.spectra.readers.cells import ScanBuilder, parse_cell_values
from leafdx.spectra.readers.headings import AXIS_HEADING_PATTERN, find_band_columns
from leafdx.spectra.readers.measurements import is_signal_column
from leafdx.spectra.readers.scan import NoSpectraError, Scan, parse_quantity
from leafdx.tables import column_roles
from leafdx.tables.number_parsing import is_number, parse_number
from leafdx.tables.readers import Sheet, get_cell, get_row_width, unescape_cell

logger = logging.getLogger(__name__)
MAX_TABLE_VALUES = 50_000_000
_METADATA_HEADINGS = (*column_roles.LABEL_COLUMNS, *column_roles.GROUP_COLUMNS, "quantity", "instrument")


def find_axis_column(sheet: Sheet) -> tuple[int, int] | None:
    """Return the row and column index of the first wavelength: under an axis heading, or at the left."""
    rows = sheet.leading_cells
    headed = [
        c for row in rows[:10] for c, cell in enumerate(row) if AXIS_HEADING_PATTERN.match(cell.strip())
    ]
    for axis_column in dict.fromkeys([*headed[:1], 0, 1, 2]):
        if bands := find_band_columns([get_cell(row, axis_column) for row in rows]):
            band_rows = [rows[index] for index in bands.indexes[: 2 * MIN_BANDS]]
            cells = [
                cell for row in band_rows for c, cell in enumerate(row) if c != axis_column and cell.strip()
            ]
            if cells and sum(map(is_number, cells)) >= 0.5 * len(cells):
                return bands.indexes[0], axis_column
    return None


def read_column_scans(sheet: Sheet, start_row: int, axis_column: int) -> Iterator[Scan]:
    """Yield the spectra beside the wavelengths that start at ``start_row`` of ``axis_column``."""
    width = max(map(get_row_width, sheet.leading_cells[max(start_row - 1, 0) :]))
    header_rows = [_move_axis_first(row, axis_column, width) for row in sheet.leading_cells[:start_row]]
    headings, value_rows, metadata_rows = _read_body(sheet, start_row, axis_column, width)
    if header_rows:  # the last may be the first band, mistyped
        headings.insert(0, header_rows[-1][0])
        value_rows.insert(0, parse_cell_values(header_rows[-1][1:]))
    bands = find_band_columns(headings, " ".join(row[0] for row in header_rows))
    if bands is None:
        raise NoSpectraError("The wavelengths are not in order. Check their column.")
    bands.warn_mistyped_headings(headings, value_rows.__getitem__)
    metadata_rows = [*filter(_is_metadata_row, header_rows), *metadata_rows]
    titles = " ".join(" ".join(row) for row in header_rows if row not in metadata_rows)
    names = ["name" if not r[0].strip() or AXIS_HEADING_PATTERN.search(r[0]) else r[0] for r in metadata_rows]
    names = list(column_roles.make_unique_column_names(names, range(len(names))).values())
    caption = f"{sheet.name} {titles} {bands.affix}"
    builder, row_indexes = ScanBuilder(bands.axis, names, caption), np.array(bands.indexes)
    positions = np.array([parse_number(heading) for heading in headings])
    for index, column_values in enumerate(np.array(value_rows).T.copy(), 1):
        columns = {name: unescape_cell(row[index]) for name, row in zip(names, metadata_rows, strict=True)}
        name, values = columns.get("name", ""), column_values[row_indexes]
        is_axis_like = index % 2 == 0 and _resembles_axis(column_values, positions)
        is_row_numbers = (np.diff(values) == 1).all()
        # A noise-free dark or reference signal can be a ramp too, so its heading takes precedence.
        if (is_axis_like or is_row_numbers) and is_signal_column(columns):
            is_axis_like = is_row_numbers = False
        is_axis = is_axis_like or AXIS_HEADING_PATTERN.match(name)
        # A further axis applies to the columns on its right.
        is_further_axis = is_axis and index > max(axis_column, 1)
        if is_further_axis and not np.array_equal(column_values, positions, equal_nan=True):
            bands = find_band_columns(list(map(str, column_values.tolist())), f"{name} {titles}")
            if bands is None:
                raise UnreadableInputError(f"The wavelengths in column {index + 1} are not in order.")
            builder, row_indexes = ScanBuilder(bands.axis, names, caption), np.array(bands.indexes)
            positions = column_values
        if is_axis or is_row_numbers:
            continue
        if np.isnan(values).all() or (index > 1 and column_roles.is_summary_row([name])):
            if any(columns.values()):
                logger.warning("The column %r holds no scan, and is left out.", " ".join(columns.values()))
            continue
        scan = builder.build_scan(values, columns)
        is_unstated = scan.quantity == "not stated" and not scan.is_scaled
        yield replace(scan, quantity=parse_quantity(name)) if is_unstated else scan


def _resembles_axis(values: np.ndarray, positions: np.ndarray) -> bool:
    """Whether ``values`` are strictly monotonic and span about the same range as the axis ``positions``."""
    values, positions = values[np.isfinite(values)], positions[np.isfinite(positions)]
    if len(values) < MIN_BANDS or not len(positions) or values.min() < 150:
        return False
    steps = np.diff(values)
    is_near = positions.min() / 2 < values.min() < positions.max() and values.max() < 2 * positions.max()
    return bool(is_near and np.allclose(steps, np.median(steps), rtol=0.5, atol=0) and steps.all())


def _read_body(
    sheet: Sheet, start_row: int, axis_column: int, width: int
) -> tuple[list[str], list[np.ndarray], list[list[str]]]:
    """Return each band row's heading and values, and separately the metadata rows, such as ``label``."""
    headings, value_rows, metadata_rows = [], [], []
    for row_count, (_, row) in enumerate(sheet.iter_rows(start_row), 1):
        if row_count > MAX_BANDS or row_count * width > MAX_TABLE_VALUES:
            raise UnreadableInputError(
                f"A table with one spectrum per column may hold {MAX_BANDS:,} wavelengths and "
                f"{MAX_TABLE_VALUES // 10**6} million values. Split it, or save it with one spectrum per row."
            )
        row = _move_axis_first(row, axis_column, width)
        if _is_metadata_heading(row[0]):
            metadata_rows.append(row)
        else:
            headings.append(row[0])
            value_rows.append(parse_cell_values(row[1:]))
    return headings, value_rows, metadata_rows


def _move_axis_first(row: list[str], axis_column: int, width: int) -> list[str]:
    row = row[:width] + [""] * (width - len(row))
    return [row.pop(axis_column), *row]


def _is_metadata_heading(heading: str) -> bool:
    return heading.strip().casefold() in _METADATA_HEADINGS or bool(column_roles.get_column_role(heading))


def _is_metadata_row(row: list[str]) -> bool:
    """Whether a row above the values describes each spectrum, as opposed to being a title."""
    cell_count = sum(bool(cell.strip()) for cell in row[1:])
    return cell_count > 0 and (_is_metadata_heading(row[0]) or 2 * cell_count >= len(row) - 1)
