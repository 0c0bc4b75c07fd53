"""Detection of invalid scans: white references, flat lines and saturated detectors."""

import numpy as np

from leafdx.data.issues import IssueCode
from leafdx.data.samples import Quantity

_WHITE_LEVELS = {"reflectance": (1.0, 100.0), "absorbance": (0.0,), "not stated": (1.0, 100.0, 0.0)}


def find_scan_faults(values: np.ndarray, quantity: Quantity, leaf_mean: float, leaf_std: float) -> np.ndarray:
    """Return an `IssueCode` or "" for each row. ``leaf_mean`` and ``leaf_std`` describe a typical scan."""
    codes = np.full(len(values), "", dtype=object)
    means, stds = values.mean(axis=1), values.std(axis=1)
    codes[_detect_clipping(values, values.max(axis=1))] = IssueCode.SATURATED_SCAN
    if quantity == "absorbance":
        codes[_detect_clipping(values, values.min(axis=1))] = IssueCode.SATURATED_SCAN
    is_flat = stds <= 0.05 * leaf_std * np.minimum(1, abs(means) / max(abs(leaf_mean), 1e-12)) + 1e-12
    codes[is_flat] = IssueCode.FLAT_SCAN
    for level, tolerance, max_std, code in list_white_levels(quantity, leaf_mean):
        codes[(abs(means - level) < tolerance) & (stds < max_std)] = code
    return codes


def list_white_levels(quantity: Quantity, leaf_mean: float) -> list[tuple[float, float, float, IssueCode]]:
    """Return each white reference's mean, the tolerance of that, its largest deviation, and its code."""
    levels = []
    for level in _WHITE_LEVELS[quantity]:
        tolerance = 0.1 * level if level else 0.03
        if abs(leaf_mean - level) > 1.5 * tolerance:  # else the data are derivatives, or scaled to this level
            is_ambiguous = level == 0 and quantity == "not stated"  # zero may also be a dark reflectance
            code = IssueCode.FLAT_SCAN if is_ambiguous else IssueCode.WHITE_REFERENCE
            levels.append((level, tolerance, 0.02 * max(level, 1), code))
    return levels


def _detect_clipping(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return whether each row repeats its limit more often than coarse rounding would explain."""
    is_repeat = values[:, 1:] == values[:, :-1]
    counts = (is_repeat & (values[:, 1:] == limits[:, None])).sum(axis=1)
    return (counts >= max(4, 0.03 * values.shape[1])) & (counts > 0.75 * is_repeat.sum(axis=1))
