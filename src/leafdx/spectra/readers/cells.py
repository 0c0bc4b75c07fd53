"""Conversion of a table's cells to a scan."""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

import numpy as np
from pydantic_core import from_json

from leafdx.spectra.readers.axis import WavelengthAxis
from leafdx.spectra.readers.measurements import apply_stated_scale
from leafdx.spectra.readers.scan import Scan, parse_quantity
from leafdx.tables.column_roles import get_column_role
from leafdx.tables.number_parsing import parse_number

_NEGATIVE = (-1, -9, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -32767, -32768)
_POSITIVE = (999, 999.9, 999.99, 9999, 9999.9, 32767, 65535, 99999, 999999, 2**31 - 1)
_SENTINELS = np.array([*_NEGATIVE, -99999, -999999, -(2**31), *_POSITIVE])
_MAX_MAGNITUDE = 1e19  # covers 1e20 (CMIP), -1.23e34 (USGS), 9.97e36 (netCDF) and the float32 limits
_DECIMAL_COMMA = re.compile(r",(?!\d{3}\b)|\b0,")
_THREE_DIGIT_CELL = re.compile(r"(?:^|\t) *\d{3}(?:\.\d+)? *(?:\t|$)")


def mask_fill_values(values: np.ndarray) -> np.ndarray:
    """Return ``values`` with NaN for each sentinel that lies far outside the range of the other values."""
    if _is_plain(values):
        return values
    is_huge = np.abs(values) > _MAX_MAGNITUDE
    is_sentinel = np.isin(values, _SENTINELS)
    measured = values[np.isfinite(values) & ~is_sentinel & ~is_huge]
    if len(measured):  # 9999 is a valid detector count, and -1 a valid standardised value
        is_sentinel &= np.where(values < 0, values < 10 * measured.min(), values > 5 * measured.max())
    return np.where(is_sentinel | is_huge, np.nan, values)


def _is_plain(values: np.ndarray) -> bool:
    """Whether every value is finite, and none can be a sentinel."""
    return bool(values.min() > -1 and values.max() < 999)


def parse_cell_values(cells: Sequence[str]) -> np.ndarray:
    """Return one spectrum's values, shape (cell_count,), with NaN for each non-numeric cell."""
    joined = ",".join(cells)
    if joined.count(",") >= len(cells):
        joined = "\t".join(cells)
        # Among counts in the hundreds, the comma of 1,234 is a thousands separator.
        if not _DECIMAL_COMMA.search(joined) and _THREE_DIGIT_CELL.search(joined):
            return np.array([parse_number(cell.replace(",", "")) for cell in cells])
        joined = joined.replace(",", ".").replace("\t", ",")
    if "u" not in joined and "l" not in joined:  # not true, false or null
        try:  # a JSON parser reads plain numbers three times as fast as `float` does
            return np.frombuffer(struct.pack(f"{len(cells)}d", *from_json(f"[{joined}]")))
        except ValueError, struct.error:
            pass
    return np.array([parse_number(cell) for cell in cells])


class ScanBuilder:
    """Builds the scans of one table. A ``quantity`` column overrides the quantity in ``caption``."""

    def __init__(self, axis: WavelengthAxis, headings: Iterable[str], caption: str) -> None:
        self._axis, self._caption = axis, caption
        keys = {heading.casefold(): heading for heading in headings}
        synonyms = (heading for heading in keys.values() if get_column_role(heading) == "instrument")
        self._quantity_column = keys.get("quantity", "")
        self._instrument_column = keys.get("instrument") or next(synonyms, "")

    def build_scans(self, values: np.ndarray, records: Iterable[dict[str, str]]) -> Iterator[Scan]:
        """Yield `build_scan` of each row of ``values``, whose range is tested once."""
        return map(self.build_scan, values, records, repeat(_is_plain(values)))

    def build_scan(self, values: np.ndarray, columns: dict[str, str], is_plain: bool = False) -> Scan:
        quantity_cell = columns.get(self._quantity_column, "")
        scan = Scan(
            self._axis.wavelengths,
            self._axis.sort_values(values if is_plain else mask_fill_values(values)),
            parse_quantity(quantity_cell or self._caption),
            columns.get(self._instrument_column, ""),
            is_scaled=quantity_cell == "not stated",
            columns=columns,
            is_finite=is_plain,
        )
        return apply_stated_scale(scan, quantity_cell or self._caption)
