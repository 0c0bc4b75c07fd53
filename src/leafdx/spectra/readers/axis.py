"""Conversion of a file's axis, in any unit and order, to ascending nanometres."""

import re
from itertools import pairwise
from typing import Literal

import numpy as np

from leafdx.runtime.errors import UnreadableInputError

AxisUnit = Literal["nm", "um", "1/cm"]
MIN_BANDS = 4
MAX_BANDS = 200_000
_MAX_DETECTOR_COUNT = 4  # an axis in more ascending runs than this is treated as unsorted
_UNIT_PATTERNS: dict[AxisUnit, str] = {
    "1/cm": r"1 ?/ ?cm|cm ?\^?[-−⁻.] ?[1¹]|wave ?_?numbers?|wn",
    "um": r"[uµμ]m|microns?|microm[eè]t\w+",
    "nm": r"nm|nanom[eè]t\w+",
}


def parse_axis_unit(text: str) -> AxisUnit | None:
    """Return the axis unit that ``text`` names."""
    for unit, pattern in _UNIT_PATTERNS.items():
        if re.search(f"(?i)(?<![a-z])({pattern})(?![a-z])", text):
            return unit
    return None


def infer_axis_unit(positions: np.ndarray) -> AxisUnit:
    """Infer the unit of an axis that names none.

    The near infrared ends before 3000 nm and starts past 3500 1/cm. Beyond it, steps are even in 1/cm.
    """
    if positions.max() < 30:
        return "um"
    if positions.max() <= 3000:
        return "nm"
    if positions.min() > 3500 or _measure_step_variation(positions) <= _measure_step_variation(1 / positions):
        return "1/cm"
    return "nm"


def _measure_step_variation(positions: np.ndarray) -> float:
    steps = np.diff(np.unique(positions))
    deviations = steps / float(np.median(steps)) - 1
    return float(abs(deviations).mean())


class WavelengthAxis:
    """Sorts values by ascending nm. Overlapping detectors are blended linearly."""

    def __init__(self, positions: np.ndarray, unit: AxisUnit | None = None) -> None:
        positions = np.asarray(positions, dtype=np.float64)
        if not MIN_BANDS <= len(np.unique(positions)) <= MAX_BANDS:
            raise UnreadableInputError(
                f"A spectrum needs {MIN_BANDS} to {MAX_BANDS:,} wavelengths. Export the whole scan again."
            )
        if not ((positions > 1e-3) & (positions < 1e7)).all():
            raise UnreadableInputError("The axis is not one of wavelengths. Export the scan in nm or 1/cm.")
        unit = unit or infer_axis_unit(positions)
        nm: np.ndarray = 1e7 / positions if unit == "1/cm" else positions * (1000 if unit == "um" else 1)
        nm = nm.round(11)
        self.wavelengths, first_indexes = np.unique(nm, return_index=True)
        steps = np.diff(nm)
        order = np.arange(len(nm))[:: 1 if np.median(steps) > 0 else -1]
        is_reversal = np.diff(nm[order]) <= 0
        runs = np.split(order, is_reversal.nonzero()[0] + 1)
        ranges = sorted((nm[run[0]], nm[run[-1]]) for run in runs)
        has_overlap = any(low <= high for (_, high), (low, _) in pairwise(ranges))
        self._runs = [(run, nm[run]) for run in runs if has_overlap and len(runs) <= _MAX_DETECTOR_COUNT]
        self._order = None if np.array_equal(nm, self.wavelengths) else first_indexes

    def sort_values(self, values: np.ndarray) -> np.ndarray:
        """Map ``values``, shape (position_count,), onto ``wavelengths``."""
        values = np.asarray(values, dtype=np.float64)
        if not self._runs:
            return values if self._order is None else values[self._order]
        grid = self.wavelengths
        edge_distances = np.array([(grid - nm[0]).clip(max=nm[-1] - grid) for _, nm in self._runs])
        weights = np.where(edge_distances >= 0, edge_distances + 1e-9, 0)
        curves = np.array([np.interp(grid, nm, values[run]) for run, nm in self._runs])
        return (weights / weights.sum(axis=0) * curves).sum(axis=0)
