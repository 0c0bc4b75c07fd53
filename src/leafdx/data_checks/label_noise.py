"""Estimation of label noise from out-of-fold scores."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from leafdx.data.splits import sample_per_class
from leafdx.methods.base import Estimator
from leafdx.tasks.calibration import compute_softmax

LABEL_NOISE_THRESHOLD = 0.25  # the posterior above which a label is reported: a false alarm costs little
_PRIOR_NOISE_RATE = 0.05
_MAX_TRAINING_ROW_COUNT = 2500  # the cost is cubic, and further rows add little recall
_MIN_GROUP_COUNT = 3  # in a class; with fewer, the remaining groups cannot represent it


def estimate_label_noise(
    estimator: Estimator, features: Sequence[np.ndarray], labels: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probability (n,) that each label is wrong, and the likeliest other class (n,).

    Each group is scored out of fold, twice: the second pass does not train on the suspects of the first.
    """
    noise_probabilities, suggested_labels = np.zeros(len(labels)), labels.copy()
    classes = np.flatnonzero(_count_class_groups(labels, groups) >= _MIN_GROUP_COUNT)
    if len(classes) < 2:
        return noise_probabilities, suggested_labels
    rows = np.flatnonzero(np.isin(labels, classes))
    features = [features[row] for row in rows.tolist()]
    labels, groups = np.searchsorted(classes, labels[rows]), groups[rows]
    pool = np.arange(len(rows))
    for _ in range(2):
        rng = np.random.default_rng(estimator.seed)
        train_rows = pool[sample_per_class(labels[pool], _compute_class_size_limit(labels[pool]), rng)]
        scores = _predict_held_out_scores(estimator, features, labels, groups, train_rows)
        noise_probabilities[rows] = _compute_noise_posterior(scores, labels)
        scores[np.arange(len(rows)), labels] = -np.inf
        suggested_labels[rows] = classes[scores.argmax(axis=1)]
        pool = np.flatnonzero(noise_probabilities[rows] <= LABEL_NOISE_THRESHOLD)
        testable_class_count = (_count_class_groups(labels[pool], groups[pool]) >= 2).sum()
        if len(pool) == len(rows) or testable_class_count < len(classes):
            break
    return noise_probabilities, suggested_labels


def _count_class_groups(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique([labels, groups], axis=1)[0])


def _compute_class_size_limit(labels: np.ndarray) -> int:
    """Return the largest class size, at least 10, that keeps the total within the training limit."""
    sizes = np.bincount(labels)
    limits = range(sizes.max(), 10, -1)
    return next((limit for limit in limits if sizes.clip(max=limit).sum() <= _MAX_TRAINING_ROW_COUNT), 10)


def _predict_held_out_scores(
    estimator: Estimator,
    features: Sequence[np.ndarray],
    labels: np.ndarray,
    groups: np.ndarray,
    train: np.ndarray,
) -> np.ndarray:
    """Return scores (n, class_count). A row of ``train`` that no fold holds out scores zero."""
    arrays = np.array([features[row] for row in train], np.float32), labels[train], groups[train]
    scores = np.zeros((len(labels), labels.max() + 1))
    for fold in estimator.fit(*arrays).predict_out_of_fold(*arrays):
        scores[train[fold.split[1]]] = fold.scores
    predictor = estimator.build_predictor()
    for rows in batched(np.setdiff1d(np.arange(len(labels)), train), 1024):
        batch = np.array([features[row] for row in rows], np.float32)
        scores[list(rows)] = predictor.predict_scores(batch)[0]
    return scores


def _compute_noise_posterior(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Apply Bayes' rule under uniform label flips, at the maximum-likelihood softmax temperature.

    Overlapping classes give a high temperature, and hence few suspects.
    """
    scaled_scores = scores / max(float(scores.std(axis=1).mean()), 1e-12)
    fits = []
    for inverse_temperature in np.geomspace(0.05, 8, 40):
        probabilities = compute_softmax(inverse_temperature * scaled_scores)[np.arange(len(labels)), labels]
        flip_likelihoods = _PRIOR_NOISE_RATE * (1 - probabilities) / (scores.shape[1] - 1)
        likelihoods = (1 - _PRIOR_NOISE_RATE) * probabilities + flip_likelihoods
        fits.append((np.log(likelihoods).sum(), flip_likelihoods / likelihoods))
    return max(fits, key=lambda fit: fit[0])[1]
