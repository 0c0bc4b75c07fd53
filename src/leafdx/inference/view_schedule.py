"""The early exit over a region's views, shared by diagnosis, calibration and the exported graph."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple


class ViewStep(NamedTuple):
    max_margin: float  # the view is used if the margin of the mean score so far is below this
    fraction: float  # the view's weight in the new mean score


def compute_view_steps(view_weights: Sequence[float], exit_margin: float) -> list[ViewStep]:
    """Return a step for each view after the first.

    Views are added until the margin of the weighted sum of their scores reaches ``exit_margin``.
    """
    totals = pairwise(accumulate(view_weights))
    return [ViewStep(exit_margin / previous, 1 - previous / total) for previous, total in totals]
