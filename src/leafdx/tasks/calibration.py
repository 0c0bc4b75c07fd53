"""Estimating a classification task's temperature and thresholds from out-of-fold scores."""

from collections.abc import Sequence

import numpy as np

from leafdx.methods.base import CalibrationPrior, OutOfFoldScores

_OVERALL_PSEUDO_COUNT = 15  # of the prior in the overall error rate
_CLASS_PSEUDO_COUNT = 5  # of the overall error rate in a class's


def estimate_inverse_temperature(
    labels: np.ndarray, folds: Sequence[OutOfFoldScores], prior: CalibrationPrior
) -> float:
    """Return the maximum a posteriori factor from scores to logits, given class indices of shape (n,)."""
    if not folds:
        return prior.inverse_temperature
    scores = np.concatenate([fold.scores for fold in folds])
    true_labels = np.concatenate([labels[fold.split[1]] for fold in folds])
    z_scores, rows = np.linspace(-5, 5, 101), np.arange(len(scores))
    candidates = prior.inverse_temperature * np.exp(z_scores * prior.inverse_temperature_log_std)
    log_likelihoods = [
        np.log(compute_softmax(factor * scores)[rows, true_labels] + 1e-4).sum() for factor in candidates
    ]
    return float(candidates[np.argmax(log_likelihoods - z_scores**2 / 2)])


def estimate_confidence_thresholds(
    labels: np.ndarray, folds: Sequence[OutOfFoldScores], prior: CalibrationPrior, is_healthy: Sequence[bool]
) -> list[float]:
    """Return each class's minimum confidence for `ok`, given class indices of shape (n,).

    The logit of ``prior.confidence_threshold`` rises by ``prior.confidence_error_slope`` times the error rate
    of the out-of-fold inputs predicted as the class. For a healthy class, whose false positives cost most,
    it also rises by ``prior.healthy_logit_offset``.
    """
    counts, error_counts = np.zeros((2, len(is_healthy)))
    for fold in folds:
        predicted_labels = fold.scores.argmax(axis=1)
        np.add.at(counts, predicted_labels, 1)
        np.add.at(error_counts, predicted_labels, predicted_labels != labels[fold.split[1]])
    prior_error_count = _OVERALL_PSEUDO_COUNT * prior.error_rate
    overall_rate = (error_counts.sum() + prior_error_count) / (counts.sum() + _OVERALL_PSEUDO_COUNT)
    error_rates = (error_counts + _CLASS_PSEUDO_COUNT * overall_rate) / (counts + _CLASS_PSEUDO_COUNT)
    offsets = prior.confidence_error_slope * error_rates
    offsets += prior.healthy_logit_offset * np.array(is_healthy)
    odds_against = (1 / prior.confidence_threshold - 1) * np.exp(-offsets)
    return np.round(1 / (1 + odds_against), 4).tolist()


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax over the last axis, in float64."""
    exponentials = np.exp(np.asarray(logits, np.float64) - logits.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)
