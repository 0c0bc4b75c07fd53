"""The result columns and the formatting of numeric traits."""

import math
from collections.abc import Mapping, Sequence
from itertools import batched
from statistics import fmean

INTERVAL_COVERAGE = 0.9
_MEAN_DIGIT_COUNT = 6
_PREFIX = "predicted_"
_COLUMN_SUFFIXES = ("", "_low", "_high")


def list_trait_columns(names: list[str]) -> list[str]:
    """Return the result columns of the traits ``names``: each one's value and the ends of its interval."""
    return [f"{_PREFIX}{name}{suffix}" for name in names for suffix in _COLUMN_SUFFIXES]


def get_decimal_count(scale: float) -> int:
    """Return the decimals that give four significant digits of ``scale``, which is positive."""
    return max(0, 3 - math.floor(math.log10(scale)))


def format_trait_value(value: float | None, digit_count: int = 4) -> str:
    """Return ``value`` with ``digit_count`` significant digits and no exponent; a dash if undefined."""
    if value is None or not math.isfinite(value):
        return "-"
    text = f"{value:.{max(0, get_decimal_count(abs(value) or 1) + digit_count - 4)}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def format_outputs(outputs: Mapping[str, float | None]) -> list[str]:
    """Return the cells of a result's ``outputs``, which are rounded already."""
    return ["" if value is None else format_trait_value(value, 12) for value in outputs.values()]


def describe_trait_outputs(outputs: Mapping[str, float | None]) -> list[str]:
    """Return text such as ``nitrogen 4.51 (3.4 to 5.62)`` for each trait of ``outputs`` that has a value."""
    cells = [
        pair for pair in zip(outputs, format_outputs(outputs), strict=True) if pair[0].startswith(_PREFIX)
    ]
    return [
        f"{column.removeprefix(_PREFIX)} {value} ({low} to {high})"
        for (column, value), (_, low), (_, high) in batched(cells, len(_COLUMN_SUFFIXES), strict=True)
        if value
    ]


def average_outputs(outputs: Sequence[Mapping[str, float | None]]) -> dict[str, float | None]:
    """Return the mean of each column of several predictions, without the empty cells.

    The errors of one plant's scans are correlated, so the interval is averaged too, and does not narrow.
    """
    columns = {name: [cell for each in outputs if (cell := each[name]) is not None] for name in outputs[0]}
    return {
        name: float(f"{fmean(cells):.{_MEAN_DIGIT_COUNT}g}") if cells else None
        for name, cells in columns.items()
    }
