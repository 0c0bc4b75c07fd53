"""Ranking of unlabelled samples by uncertainty and diversity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafdx.data.predictions import Prediction
from leafdx.data.results import Status
from leafdx.data.samples import Sample
from leafdx.inference.novelty_detection import compute_distances, compute_squared_norms
from leafdx.training.trained_model import TrainedModel
from leafdx.training.trainer import Trainer

_MIN_UNCERTAINTY = 0.05  # so that distance still orders the confident predictions
_REASON_TEMPLATES = {
    "ok": "The model has an answer for this one, so it has less to learn here.",
    "uncertain": "The model cannot tell which it is: {}.",
    "unknown": "It is unlike every example so far. It may be a new class.",
    "not_a_leaf": "The model sees no leaf here. If there is none, delete it.",
}


class RankingReason(NamedTuple):
    """Why an item is worth labelling. ``candidates`` are alphabetical, so that they do not bias the label."""

    status: Status
    candidates: list[str]

    @property
    def text(self) -> str:
        return _REASON_TEMPLATES[self.status].format(", ".join(self.candidates)) if self.candidates else ""


def rank_unlabelled_samples(
    trainer: Trainer, model: TrainedModel, pool: dict[int, Sample], count: int
) -> dict[int, RankingReason]:
    """Return up to ``count`` keys of ``pool``, the most informative first, each with its reason."""
    sample_to_key = {sample: key for key, sample in pool.items()}
    predictions = [p for p in trainer.predict_samples(model, list(pool.values())) if p.status != "error"]
    if not predictions:
        return {}
    embeddings = trainer.compute_embeddings(model, [prediction.sample for prediction in predictions])
    rows = select_most_informative(predictions, embeddings, model.pipeline.novelty_detector.references, count)
    return {
        sample_to_key[each.sample]: RankingReason(each.status, sorted(_find_top_two_classes(each)))
        for each in map(predictions.__getitem__, rows)
    }


def select_most_informative(
    predictions: Sequence[Prediction], embeddings: np.ndarray, references: np.ndarray, count: int
) -> list[int]:
    """Return up to ``count`` rows of ``embeddings`` (n, width), by greedy selection.

    A row's score is its uncertainty times its distance to the nearest row of ``references`` (m, width).
    Each selected row becomes a reference, which lowers the scores of its near-duplicates.
    """
    uncertainties = np.array([_compute_uncertainty(prediction) for prediction in predictions])
    embeddings = embeddings.astype(np.float64)  # converted once, outside the loop
    squared_norms = compute_squared_norms(embeddings)
    distances = compute_distances(embeddings, references).min(axis=1)
    rows: list[int] = []
    for _ in range(min(count, len(predictions))):
        scores = uncertainties * distances
        scores[rows] = -1
        rows.append(int(scores.argmax()))
        distances = distances.clip(max=compute_distances(embeddings[rows[-1:]], embeddings, squared_norms)[0])
    return rows


def _find_top_two_classes(prediction: Prediction) -> list[str]:
    return sorted(prediction.probabilities, key=prediction.probabilities.__getitem__, reverse=True)[:2]


def _compute_uncertainty(prediction: Prediction) -> float:
    if prediction.status in ("unknown", "not_a_leaf"):
        return 1.0 if prediction.status == "unknown" else 0.0
    if not prediction.probabilities:  # a model of traits
        return 1.0
    first, second = (prediction.probabilities[name] for name in _find_top_two_classes(prediction))
    return max(1 - (first - second), _MIN_UNCERTAINTY)
