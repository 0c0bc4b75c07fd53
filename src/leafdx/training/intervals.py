"""95% confidence intervals that allow for correlation within a plant or site."""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from leafdx.metrics import compute_mean

type Interval = tuple[float, float]

_UPPER_QUANTILE = 0.975
_CAP_COUNT = 4096  # grid points in the search for the best cap


def compute_grouped_interval(
    is_correct: np.ndarray, groups: np.ndarray, labels: np.ndarray | None = None
) -> Interval:
    """Return the interval of the accuracy or, with ``labels``, of the balanced accuracy. Shapes are (n,).

    Groups are the independent trials, and unequal weights reduce their count (Kish's effective sample size).
    If each group is entirely correct or entirely wrong, as singleton groups are, this is Wilson's interval.
    Both bounds are monotone in ``is_correct``.
    """
    if not len(is_correct):
        return math.nan, math.nan
    strata = np.zeros(len(groups)) if labels is None else labels
    _, class_indices, class_sizes = np.unique(strata, return_inverse=True, return_counts=True)
    group_indices = np.unique(groups, return_inverse=True)[1]
    sample_weights = 1 / (class_sizes[class_indices] * len(class_sizes))
    weights = np.bincount(group_indices, sample_weights)
    rates = np.bincount(group_indices, is_correct * sample_weights) / weights
    return _compute_lower_bound(rates, weights), 1 - _compute_lower_bound(1 - rates, weights)


def _compute_lower_bound(rates: np.ndarray, weights: np.ndarray) -> float:
    """Return the lower score bound of the mean of the groups' ``rates``, under ``weights`` that sum to 1.

    The null hypothesis mixes the observed groups with unobserved ones whose rate is 0: agreement among a few
    groups does not rule out a group that fails entirely. That gives Wilson's bound on a rescaled rate.
    """
    order = np.argsort(rates)
    rates, weights = rates[order], weights[order]
    positive_rates = rates[rates > 1e-12]
    if not len(positive_rates):
        return 0.0
    # One outlying group can add more variance than mean. Maximising over caps keeps the bound monotone.
    caps = np.concatenate([positive_rates, np.geomspace(positive_rates[0], positive_rates[-1], _CAP_COUNT)])
    below_count = np.searchsorted(rates, caps)
    below_weight, below_sum, below_squares = (
        np.append(0, np.cumsum(weights * rates**power))[below_count] for power in range(3)
    )
    mean = below_sum + (1 - below_weight) * caps
    scale = (below_squares + (1 - below_weight) * caps**2) / mean
    # The smaller root of (mean - bound)^2 = shrinkage * bound * (scale - bound).
    shrinkage = NormalDist().inv_cdf(_UPPER_QUANTILE) ** 2 * (weights @ weights)
    root = np.sqrt(shrinkage * mean * (scale - mean).clip(0) + (shrinkage * scale / 2) ** 2)
    return float(np.max(mean + shrinkage * scale / 2 - root) / (1 + shrinkage))


def compute_episode_mean(rates: Iterable[float]) -> tuple[float, Interval]:
    """Return the mean of the ``rates`` that are not NaN, and its Student's t interval, clipped to [0, 1]."""
    values = np.array([rate for rate in rates if not math.isnan(rate)])
    mean, count = compute_mean(values), len(values)
    if count < 2:
        return mean, (math.nan, math.nan)
    from scipy.special import stdtrit

    margin = float(stdtrit(count - 1, _UPPER_QUANTILE) * values.std(ddof=1) / math.sqrt(count))
    return mean, (max(mean - margin, 0.0), min(mean + margin, 1.0))
