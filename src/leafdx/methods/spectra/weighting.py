"""Calibration and weighting of ensemble members from ``scores`` (member_count, row_count, class_count)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_UNIFORMITY_PENALTY = 50.0  # on the weights' squared deviation from their mean, against the summed log loss
_PRIOR_ROW_COUNT = 30  # at this row count, a fitted inverse temperature has the same weight as its prior
_MIN_EXPONENT = -60.0  # avoids subnormal float32 values, whose arithmetic is slow
_BLOCK_SIZE = 2**18  # scores per block in `fit_member_scales`


def fit_member_scales(scores: np.ndarray, labels: np.ndarray, row_mask: np.ndarray) -> np.ndarray:
    """Return the factors (member_count,) that make the members comparable as logits.

    Only the rows in ``row_mask`` count. Members are processed in blocks, to bound temporary arrays.
    """
    labels = labels[row_mask]
    data_weight = len(labels) / (len(labels) + _PRIOR_ROW_COUNT)
    block_length, scales = max(1, _BLOCK_SIZE // scores[0].size), []
    for start in range(0, len(scores), block_length):
        block = scores[start : start + block_length, row_mask].astype(np.float64, copy=False)
        fitted, prior = fit_inverse_temperatures(block, labels)[0], _compute_inverse_stds(block)
        scales.append(data_weight * fitted + (1 - data_weight) * prior)
    return np.concatenate(scales)


def sum_scores(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the members' weighted sum (row_count, class_count) as float64, without copying ``scores``."""
    return np.tensordot(weights.astype(scores.dtype), scores, 1).astype(np.float64, copy=False)


def fit_stacking_weights(
    scores: np.ndarray, scales: np.ndarray, labels: np.ndarray, row_mask: np.ndarray
) -> np.ndarray:
    """Return the convex weights (member_count,) that minimise the class-balanced log loss.

    A member's logits are its ``scores`` times its scale, and a scale of 0 excludes it. Only the rows in
    ``row_mask`` count. Both selections are applied as zero weights, so ``scores`` is never copied.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    targets, row_weights = _encode_targets(labels[row_mask], scores.shape[2])
    flat_scores, penalty = scores.reshape(len(scores), -1), _UNIFORMITY_PENALTY / len(targets)
    is_included, residuals = scales > 0, np.zeros_like(scores[0])

    def expand_weights(weights: np.ndarray) -> np.ndarray:
        expanded = np.zeros(len(scores))
        expanded[is_included] = weights
        return expanded

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(sum_scores(scores, scales * expand_weights(weights))[row_mask], axis=1)
        residuals[row_mask] = (np.exp(logs) - targets) * row_weights[:, None]
        deviations = weights - weights.mean()
        loss = -(logs * targets).sum(axis=1) @ row_weights + penalty * deviations @ deviations
        return loss, (flat_scores @ residuals.ravel() * scales)[is_included] + 2 * penalty * deviations

    uniform = np.full(is_included.sum(), 1 / is_included.sum())
    bounds = [(0, None)] * len(uniform)
    weights = minimize(compute_loss_and_gradient, uniform, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    # The weights vanish if no member is better than chance.
    return expand_weights(weights / weights.sum() if weights.sum() > 1e-6 else uniform)


def fit_inverse_temperatures(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each member's optimal inverse temperature and its log loss, both of shape (member_count,)."""
    targets, weights = _encode_targets(labels, scores.shape[2])
    initial_scales = _compute_inverse_stds(scores)
    # Sums over classes are faster in this layout. A positive factor keeps each row's maximum at zero.
    gaps = np.ascontiguousarray(scores.transpose(0, 2, 1)) * initial_scales[:, None, None]
    gaps = (gaps - gaps.max(axis=1, keepdims=True)).astype(np.float32)
    target_means, factors = np.einsum("mcn,nc->mn", gaps, targets), np.ones(len(scores))
    terms = np.empty_like(gaps)

    def compute_partition_sums() -> np.ndarray:
        np.multiply(gaps, factors.astype(np.float32)[:, None, None], out=terms)
        np.maximum(terms, _MIN_EXPONENT, out=terms)
        return np.exp(terms, out=terms).sum(axis=1)

    for _ in range(8):  # Newton's method, in steps of at most a factor of three
        totals = compute_partition_sums()
        means = np.multiply(terms, gaps, out=terms).sum(axis=1) / totals
        curvature = (np.einsum("mcn,mcn->mn", terms, gaps) / totals - means**2) @ weights
        step = (means - target_means) @ weights / (curvature.clip(0) + 1e-30)
        factors = np.clip(factors - step, factors / 3, factors * 3)
    losses = (np.log(compute_partition_sums()) - factors[:, None] * target_means) @ weights
    return factors * initial_scales, losses


@dataclass(eq=False)
class HeavyTailedLink:
    """Maps scores (n, class_count) to the logits ``-exponent * log(1 + (max score - score) / scale)``.

    A discriminant is overconfident on outliers. With linear logits, a few such errors would lower the
    calibrated confidence of every prediction.
    """

    scale: float
    exponent: float

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray) -> HeavyTailedLink:
        """Calibrate on out-of-fold ``scores``."""
        scale = _compute_median_margin(scores) / 2
        return cls(scale, max(0.1, fit_inverse_temperatures(cls(scale, 1)(scores)[None], labels)[0][0]))

    @classmethod
    def from_training_scores(cls, scores: np.ndarray) -> HeavyTailedLink:
        """Without out-of-fold scores, limit the odds of even the training examples to 3 to 1."""
        scale = _compute_median_margin(scores) / 2
        max_log_gap = np.log1p(np.ptp(scores, axis=1).max() / scale + 1)
        return cls(scale, np.log(3 * (scores.shape[1] - 1)) / max_log_gap)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return -self.exponent * np.log1p((rows.max(axis=1, keepdims=True) - rows) / self.scale)

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node = graph.add_node
        gaps = node("Div", node("Sub", node("ReduceMax", rows, [1]), rows), np.float64(self.scale))
        return node("Mul", node("Log", node("Add", gaps, np.float64(1))), np.float64(-self.exponent))


def _compute_median_margin(scores: np.ndarray) -> float:
    return float(np.median(np.diff(np.sort(scores)[:, -2:]))) + 1e-12


def _compute_inverse_stds(scores: np.ndarray) -> np.ndarray:
    return 1 / (np.sqrt(scores.var(axis=2).mean(axis=1)) + 1e-12)


def _encode_targets(labels: np.ndarray, class_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return one-hot targets with smoothing that falls with the row count, and class-balanced row weights."""
    smoothing, weights = 1 / (len(labels) + 2), 1 / np.bincount(labels)[labels]
    return np.eye(class_count)[labels] * (1 - smoothing) + smoothing / class_count, weights / weights.sum()
