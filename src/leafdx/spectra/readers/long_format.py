"""Long-format tables: one row for each value, with its wavelength and its sample's descriptive columns."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leafdx.data.labels import get_label_key
from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import MIN_BANDS
from leafdx.spectra.readers.cells import ScanBuilder, parse_cell_values
from leafdx.spectra.readers.headings import AXIS_HEADING_PATTERN, find_band_columns, parse_positions
from leafdx.spectra.readers.scan import Scan
from leafdx.tables.column_roles import get_column_role, is_summary_row, make_unique_column_names
from leafdx.tables.number_parsing import is_number, parse_number
from leafdx.tables.readers import Sheet, get_row_width, unescape_cell

logger = logging.getLogger(__name__)
MAX_ROWS = 5_000_000
_MELTED_AXIS = re.compile(r"(?i)variable|bande?a?|x")
_VALUE_HEADING = re.compile(
    r"(?i)^(val(ue|or|eur|ore)s?|(mess)?wert|y)$|r[eé]fle[cktx]|absorb|transmi|intens"
)
_ROW_INDEX = re.compile(r"(?i)|unnamed.*|index|\.\.\.1")


@dataclass(frozen=True)
class LongLayout:
    """The indexes of a long-format table's header row and columns."""

    header_index: int
    axis_column: int
    value_column: int
    key_columns: list[int]  # together they identify a spectrum


def find_long_layout(sheet: Sheet) -> LongLayout | None:
    """Return the layout of ``sheet`` if it has a wavelength column, one value column and key columns."""
    for index, cells in enumerate(sheet.leading_cells[:10]):
        header = [cell.strip() for cell in cells[: get_row_width(cells)]]
        axes = [
            c for c, h in enumerate(header) if AXIS_HEADING_PATTERN.search(h) or _MELTED_AXIS.fullmatch(h)
        ]
        if len(axes) != 1 or len(header) < 3:
            continue
        rows = [_pad_row(row, len(header)) for row in sheet.leading_cells[index + 1 :] if row != cells]
        if len(rows) >= MIN_BANDS and not find_band_columns(header):
            columns = list(zip(*rows, strict=True))
            if layout := _classify_columns(index, header, columns, axes[0]):
                return layout
    return None


def _classify_columns(
    header_index: int, header: list[str], columns: list[tuple[str, ...]], axis_column: int
) -> LongLayout | None:
    axis = columns[axis_column]
    if sum(bool(re.search(r"\d", cell)) for cell in axis) < 0.9 * len(axis):
        return None
    others = [c for c in range(len(header)) if c != axis_column and any(columns[c])]
    change_rates = {c: np.mean([a != b for a, b in pairwise(column)]) for c, column in enumerate(columns)}
    numeric = [c for c in others if 2 * sum(map(is_number, columns[c])) > len(axis)]
    if change_rates[axis_column] > 0.5:  # sorted by sample, so descriptive columns rarely change
        keys = [c for c in others if change_rates[c] < 1 / 3]
        values = [c for c in numeric if c not in keys and not _is_row_index(header[c], columns[c])]
        if len(set(axis)) > 0.7 * len(axis):  # no wavelength repeats yet, so each column may be a spectrum
            identifiers = [c for c in keys if c not in numeric or _is_numeric_id(header[c], columns[c])]
            if not identifiers:
                return None
            if len(values) > 1:
                has_role = any(get_column_role(header[c]) for c in identifiers)
                values = [c for c in values if has_role and _VALUE_HEADING.search(header[c])]
    else:
        keys = [c for c in others if not _is_row_index(header[c], columns[c])]
        values = [c for c in numeric if c in keys and not get_column_role(header[c])]
        keys = [c for c in keys if not _VALUE_HEADING.search(header[c])]
    fractional = [c for c in values if any(parse_number(cell) % 1 > 0 for cell in columns[c])]
    candidates = [c for c in values if _VALUE_HEADING.search(header[c])] or fractional or values
    if len(candidates) > 1 and keys:
        raise UnreadableInputError(
            f"The table has several value columns: {', '.join(header[c] for c in candidates[:5])}. "
            "Keep one, or name one 'value'."
        )
    keys = [c for c in keys if c not in candidates]
    return LongLayout(header_index, axis_column, candidates[0], keys) if candidates and keys else None


def _is_numeric_id(heading: str, cells: tuple[str, ...]) -> bool:
    """Whether a constant numeric column identifies a sample, as opposed to holding a flat reference scan."""
    is_reference = re.search(r"(?i)dark|ref|white|back|blank", heading)
    return not is_reference and all(cell.isdecimal() for cell in cells)


def _is_row_index(heading: str, cells: tuple[str, ...]) -> bool:
    return bool(_ROW_INDEX.fullmatch(heading)) and all(cell.isdecimal() for cell in cells)


def _pad_row(cells: list[str], width: int) -> list[str]:
    return [unescape_cell(cell) for cell in cells[:width]] + [""] * (width - len(cells))


def read_long_format(sheet: Sheet, layout: LongLayout) -> Iterator[Scan]:
    """Yield one scan for each distinct key, in order of first appearance."""
    header = sheet.leading_cells[layout.header_index]
    names = list(make_unique_column_names(header, layout.key_columns).values())
    titles = " ".join(" ".join(cells) for cells in sheet.leading_cells[: layout.header_index])
    caption = f"{sheet.name} {titles} {header[layout.value_column]}"
    axes: dict[tuple[str, ...], tuple[list[int], ScanBuilder]] = {}
    for key, replicates in _group_rows(sheet, layout).items():
        columns = dict(zip(names, key, strict=True))
        if is_summary_row(key):
            logger.warning("The rows of %r are a summary, and are left out.", "".join(key))
            continue
        for cells in replicates:
            headings = _sort_headings(cells)
            if headings not in axes and (bands := find_band_columns(headings, header[layout.axis_column])):
                axes[headings] = bands.indexes, ScanBuilder(bands.axis, names, caption)
                bands.warn_mistyped_headings(headings, lambda _: np.array([np.nan]))
            if headings in axes:
                indexes, builder = axes[headings]
                yield builder.build_scan(
                    parse_cell_values([cells[headings[i]] for i in indexes]), dict(columns)
                )
            else:
                error = (
                    f"The rows of {' '.join(key)!r} (row count: {len(cells)}) do not form a spectrum. "
                    f"Check their cells in {', '.join([*names, header[layout.axis_column].strip()])}."
                )
                yield Scan(np.ones(1), np.full(1, np.nan), columns=columns, error=error)


def _sort_headings(cells: Iterable[str]) -> tuple[str, ...]:
    """Sort the wavelength cells if all are numbers; otherwise keep the file's order."""
    headings = tuple(cells)
    if not all(map(is_number, headings)):
        return headings
    positions = parse_positions(dict(enumerate(headings)), "nm")
    return tuple(headings[index] for index in sorted(positions, key=positions.__getitem__))


def _group_rows(sheet: Sheet, layout: LongLayout) -> dict[tuple[str, ...], list[dict[str, str]]]:
    """Map each key to its value cells by wavelength cell. A repeated wavelength starts another replicate."""
    width = len(sheet.leading_cells[layout.header_index])
    groups: dict[tuple[str, ...], list[dict[str, str]]] = {}
    spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
    first_spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
    for row_count, (row_number, row) in enumerate(sheet.iter_body_rows(layout.header_index), 1):
        if row_count > MAX_ROWS:
            raise UnreadableInputError(f"A long-format table may have {MAX_ROWS:,} rows. Split it.")
        cells = _pad_row(row, width)
        wavelength, value = cells[layout.axis_column], cells[layout.value_column]
        key = tuple(cells[c] for c in layout.key_columns)
        has_wavelength = any(map(str.isdecimal, wavelength))
        if not has_wavelength and (not is_number(value) or is_summary_row([*key, wavelength])):
            logger.warning("Row %d holds no measurement; left out: %s", row_number, " ".join(cells)[:40])
            continue
        if key not in spellings:  # `Rust` and `rust ` identify one spectrum
            spellings[key] = first_spellings.setdefault(tuple(map(get_label_key, key)), key)
        replicates = groups.setdefault(spellings[key], [])
        replicate = next((existing for existing in replicates if wavelength not in existing), None)
        if replicate is None:
            replicates.append(replicate := {})
        replicate[wavelength] = value
    return groups
