"""The calibration prior, measured on crops that are excluded from the metric."""

from typing import Any

import numpy as np

from leafdx.evaluation.episodes import sample_episodes
from leafdx.inference.novelty_detection import compute_mean_nearest_distance, compute_reference_distances
from leafdx.methods.base import CalibrationPrior, OutOfFoldScores
from leafdx.methods.photos.ridge import RidgeEstimator
from leafdx.tasks.calibration import estimate_inverse_temperature
from leafdx.training.calibration import DENSITY_EXPONENT, NEIGHBOUR_COUNT
from scripts.embedding.layouts import DEFAULT_LAYOUT

_SHOT_COUNT = 5
# Fields of `CalibrationPrior`, chosen on halves of the `train` parts.
DECISION_SETTINGS: dict[str, Any] = {
    "exit_margin": 0.125,
    "symptom_width": DEFAULT_LAYOUT.symptom_count,
    "symptom_weight": 0.4,
    "novelty_score_weight": 0.55,
    "score_excess_range": [0.14, 0.38],
    "novelty_threshold": 1.7,
    "max_ok_novelty_score": 0.915,
    "confidence_threshold": 0.6,
    "confidence_error_slope": 6.5,
    "healthy_logit_offset": 1.0,
    "error_rate": 0.12,
}


def measure_prior(features: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Return the measured values of prior.json for one crop's features (n, view_count, feature_count)."""
    labels, folds, log_distances = np.unique(labels, return_inverse=True)[1], [], []
    for examples in sample_episodes(labels, _SHOT_COUNT, 10):
        queries, rows = np.setdiff1d(np.arange(len(labels)), examples), examples.repeat(features.shape[1])
        estimator = RidgeEstimator().fit(np.concatenate(features[examples]), labels[rows], rows)
        scores = estimator.build_predictor().predict_scores(features[queries, 0])[0]
        folds.append(OutOfFoldScores((examples, queries), scores))
        distances = compute_reference_distances(
            features[queries, 0],
            features[examples, 0],
            DECISION_SETTINGS["symptom_width"],
            DECISION_SETTINGS["symptom_weight"],
        )
        distances[labels[queries, None] != labels[examples]] = np.inf
        nearest = compute_mean_nearest_distance(distances, NEIGHBOUR_COUNT)
        log_distances.append(np.log(nearest))
    hyperprior = CalibrationPrior(inverse_temperature=10, inverse_temperature_log_std=0.3)
    return {
        "sharpness": estimate_inverse_temperature(labels, folds, hyperprior),
        "distance": float(np.exp(np.mean(log_distances)) * _SHOT_COUNT**DENSITY_EXPONENT),
        "spread": float(np.std(log_distances)),
    }


def aggregate_priors(priors: list[dict[str, float]]) -> dict[str, Any]:
    """Average over crops. The inverse temperature takes the lower quartile: overconfidence costs more."""
    values = {name: [prior[name] for prior in priors] for name in priors[0]}
    aggregates = {name: np.mean(row) for name, row in values.items()}
    aggregates["sharpness"] = np.quantile(values["sharpness"], 0.25)
    return {name: round(float(value), 3) for name, value in aggregates.items()} | DECISION_SETTINGS
