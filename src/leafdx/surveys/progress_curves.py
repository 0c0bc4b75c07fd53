"""The area under disease progress curves (AUDPC), and the ranking of groups."""

from collections.abc import Mapping, Sequence

import numpy as np

type Curve = Mapping[float, float]  # percent by day, in ascending order of days


def compute_cumulative_audpc(curve: Curve) -> dict[float, float]:
    """Return the trapezoidal area up to each day, in percent-days. It is 0 on the first.

    >>> compute_cumulative_audpc({0: 0, 10: 4, 30: 8})
    {0: 0.0, 10: 20.0, 30: 140.0}
    """
    days, values = np.array(list(curve), float), np.array(list(curve.values()), float)
    areas = np.cumsum(np.diff(days) * (values[1:] + values[:-1]) / 2)
    return dict(zip(curve, [0.0, *areas.tolist()], strict=False))


def compute_mean_levels[K](curves: Mapping[K, Curve]) -> tuple[dict[K, float], float | None]:
    """Return the AUDPC per day of each curve with two or more points, and the days that it covers.

    Curves are compared over the period that all of them cover, since a group that missed the last
    assessment would otherwise seem resistant. Without such a period each uses its own, and None is returned.
    """
    curves = {key: curve for key, curve in curves.items() if len(curve) > 1}
    if not curves:
        return {}, None
    start, end = max(map(min, curves.values())), min(map(max, curves.values()))
    levels = {}
    for key, curve in curves.items():
        first, last = (start, end) if start < end else (min(curve), max(curve))
        days = [first, *(day for day in curve if first < day < last), last]
        values = np.interp(days, list(curve), list(curve.values()))
        levels[key] = float(np.trapezoid(values, days)) / (last - first)
    return levels, end - start if start < end else None


def rank_scores(scores: Sequence[float]) -> list[int]:
    """Return 1 for the lowest score. Ties share the best of their ranks."""
    rounded = np.round(scores, 9)
    return (np.searchsorted(np.sort(rounded), rounded) + 1).tolist()
