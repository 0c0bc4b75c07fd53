"""Fitting the novelty detector to held-out distances, with shrinkage toward the method's prior."""

from collections.abc import Sequence

import numpy as np

from leafdx.data.splits import sample_per_class
from leafdx.inference.novelty_detection import (
    NoveltyDetector,
    compute_distances,
    compute_mean_nearest_distance,
    compute_reference_distances,
)
from leafdx.methods.base import CalibrationPrior, OutOfFoldScores

NEIGHBOUR_COUNT = 3
DENSITY_EXPONENT = 0.025  # nearest-neighbour distance is proportional to the class size to minus this power
MAX_REFERENCE_COUNT = 1800
_PRIOR_WEIGHT = 3  # pseudo-count of the prior mean; that of the prior variance is four times larger


def fit_novelty_detector(
    embeddings: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[OutOfFoldScores],
    prior: CalibrationPrior,
    is_healthy: list[bool],
) -> NoveltyDetector:
    """Select references and estimate each class's radius.

    Parameters
    ----------
    embeddings : ndarray of shape (n, embedding_width)
    labels, groups : ndarray of shape (n,)
    folds : sequence of OutOfFoldScores
        Their embeddings, if any, give the held-out distances.
    prior : CalibrationPrior
    is_healthy : list of bool, one for each class
    """
    rows, class_count = np.arange(len(labels)), len(is_healthy)
    if len(rows) > MAX_REFERENCE_COUNT:
        rows = np.sort(
            sample_per_class(labels, -(-MAX_REFERENCE_COUNT // class_count), np.random.default_rng(0))
        )
    references = embeddings[rows]
    distances = compute_reference_distances(references, references, prior.symptom_width, prior.symptom_weight)
    same_class = labels[rows, None] == labels[rows]
    if any(fold.embeddings is not None for fold in folds):
        nearest = _compute_out_of_fold_distances(embeddings, labels, rows, folds)[rows]
    else:
        is_candidate = same_class & (groups[rows, None] != groups[rows])
        nearest = compute_mean_nearest_distance(np.where(is_candidate, distances, np.inf), NEIGHBOUR_COUNT)
    if prior.neighbour_distance:
        expected = prior.neighbour_distance * (len(rows) / class_count) ** -DENSITY_EXPONENT
    else:
        expected = max(float(np.median(np.where(same_class, np.inf, distances).min(axis=1))), 1e-12)
    is_distinct = nearest > 1e-4 * expected  # a duplicate carries no information about the variance
    weight, top_scores = prior.novelty_score_weight, np.zeros(len(labels))
    if weight and prior.score_excess_range is None:
        top_scores[:] = np.nan
        for fold in folds:
            top_scores[fold.split[1]] = fold.scores.max(axis=1)
        is_distinct &= np.isfinite(top_scores[rows])
    log_distances = np.log(nearest[is_distinct]) - weight * top_scores[rows][is_distinct]
    radii = _estimate_radii(log_distances, labels[rows][is_distinct], np.log(expected), prior, is_healthy)
    limit = _estimate_max_typical_score(np.exp(log_distances) / radii[labels[rows][is_distinct]], prior)
    if prior.score_excess_range is not None:
        radii *= np.exp(-weight * _compute_expected_score(labels, *prior.score_excess_range))
    return NoveltyDetector(
        references,
        labels[rows],
        rows,
        NEIGHBOUR_COUNT,
        radii,
        weight,
        limit,
        prior.symptom_width,
        prior.symptom_weight,
    )


def _compute_expected_score(labels: np.ndarray, single_example_excess: float, excess: float) -> float:
    """Return the best class's score for a typical input, if the classes' scores sum to 1.

    The out-of-fold scores would raise the bar where classes are easy, and lower it where they are confused.
    """
    class_sizes = np.bincount(labels)
    return (
        1 / len(class_sizes) + excess + (single_example_excess - excess) * float(np.mean(class_sizes**-0.5))
    )


def _estimate_max_typical_score(held_out_scores: np.ndarray, prior: CalibrationPrior) -> float:
    """Return the conformal limit that ``prior.atypical_fraction`` of taught inputs exceed, or the prior's."""
    index = int(np.ceil((len(held_out_scores) + 1) * (1 - prior.atypical_fraction))) - 1
    return round(min(float(np.append(np.sort(held_out_scores), 1)[index]), prior.max_ok_novelty_score), 4)


def _compute_out_of_fold_distances(
    embeddings: np.ndarray, labels: np.ndarray, rows: np.ndarray, folds: Sequence[OutOfFoldScores]
) -> np.ndarray:
    """Return held-out distances in each fold's embedding, rescaled to the final embedding; shape (n,)."""
    nearest = np.full(len(labels), np.nan)
    for fold in folds:
        train, test = (np.intersect1d(indices, rows) for indices in fold.split)
        if fold.embeddings is not None and len(train):
            scales = [
                np.sqrt(each[train].var(axis=0).sum()) + 1e-30 for each in (embeddings, fold.embeddings)
            ]
            distances = (
                compute_distances(fold.embeddings[test], fold.embeddings[train]) * scales[0] / scales[1]
            )
            distances[labels[test, None] != labels[train]] = np.inf
            nearest[test] = compute_mean_nearest_distance(distances, NEIGHBOUR_COUNT)
    return nearest


def _estimate_radii(
    log_distances: np.ndarray,
    labels: np.ndarray,
    prior_mean: float,
    prior: CalibrationPrior,
    is_healthy: list[bool],
) -> np.ndarray:
    """Return one radius for all classes, or less for a healthy one, whose false positives cost most."""
    mean = _compute_shrunk_mean(log_distances, prior_mean, _PRIOR_WEIGHT if prior.neighbour_distance else 0.5)
    squared_deviations = np.square(log_distances - mean)
    std = np.sqrt(_compute_shrunk_mean(squared_deviations, prior.distance_log_std**2, 4 * _PRIOR_WEIGHT))
    log_radii = np.full(len(is_healthy), mean + prior.novelty_threshold * std)
    for label in np.flatnonzero(is_healthy):
        class_mean = _compute_shrunk_mean(log_distances[labels == label], mean, _PRIOR_WEIGHT)
        log_radii[label] = min(log_radii[label], class_mean + (prior.novelty_threshold + 0.5) * std)
    return np.exp(log_radii)


def _compute_shrunk_mean(values: np.ndarray, prior_mean: float, pseudo_count: float) -> float:
    return float((values.sum() + pseudo_count * prior_mean) / (len(values) + pseudo_count))
