"""Cross-validated accuracy of a model, and advice on improving it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from leafdx.data.traits import format_trait_value
from leafdx.methods.base import OutOfFoldScores
from leafdx.metrics import compute_accuracy, compute_balanced_accuracy, compute_confusion_matrix
from leafdx.training.advice import format_advice
from leafdx.training.intervals import compute_grouped_interval

RECOMMENDED_CLASS_SIZE = 5
MIN_ACCEPTABLE_RECALL = 0.8
RECOMMENDED_VALUE_COUNT = 50  # of a trait
MIN_USEFUL_R2 = 0.5


@dataclass(eq=False)
class TrainingSummary:
    """The accuracies are None if no example could be held out."""

    counts: dict[str, int]
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    confusions: list[tuple[str, str, int]] = field(default_factory=list)  # true class, predicted class, count
    advice: list[str] = field(default_factory=list)
    class_statistics: np.ndarray = field(default_factory=lambda: np.zeros(0))  # see `FeatureExtractor`
    accuracy_interval: list[float] | None = None  # 95%, over independent groups
    balanced_accuracy_interval: list[float] | None = None
    traits: dict[str, dict[str, Any]] = field(default_factory=dict)  # out-of-fold figures, by trait


def format_accuracy(accuracy: float, balanced_accuracy: float, interval: Sequence[float] | None) -> str:
    sentence = f"Cross-validated accuracy: {accuracy:.1%} ({balanced_accuracy:.1%} balanced)."
    return sentence + (" 95% interval: {:.1%} to {:.1%}.".format(*interval) if interval else "")


def summarize_training(
    classes: list[str], labels: np.ndarray, folds: Sequence[OutOfFoldScores] | None
) -> TrainingSummary:
    """Summarize the out-of-fold scores of class indices (n,). None means no validation."""
    predicted_labels = np.full(len(labels), -1)
    for fold in folds or []:
        predicted_labels[fold.split[1]] = fold.scores.argmax(axis=1)
    return summarize_predictions(classes, labels, None if folds is None else predicted_labels)


def summarize_predictions(
    classes: list[str], labels: np.ndarray, predictions: np.ndarray | None, groups: np.ndarray | None = None
) -> TrainingSummary:
    """Summarize held-out class indices (n,), which are -1 for untested rows. ``groups`` adds intervals.

    ``classes`` may end with combinations of diseases that were predicted but have no example.
    """
    summary = TrainingSummary(dict(zip(classes, np.bincount(labels).tolist(), strict=False)))
    rows = np.flatnonzero([] if predictions is None else predictions >= 0)
    true_labels, predicted_labels = labels[rows], rows if predictions is None else predictions[rows]
    if len(rows) and groups is not None:
        is_correct = true_labels == predicted_labels
        summary.accuracy_interval = list(compute_grouped_interval(is_correct, groups[rows]))
        summary.balanced_accuracy_interval = list(
            compute_grouped_interval(is_correct, groups[rows], true_labels)
        )
    if len(rows):
        summary.accuracy = compute_accuracy(true_labels, predicted_labels)
        summary.balanced_accuracy = compute_balanced_accuracy(true_labels, predicted_labels)
    matrix = compute_confusion_matrix(true_labels, predicted_labels, len(classes))
    test_counts, correct_counts = matrix.sum(axis=1), matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    pairs = sorted(np.argwhere(matrix).tolist(), key=lambda pair: -matrix[pair[0], pair[1]])
    summary.confusions = [
        (classes[row], classes[column], int(matrix[row, column])) for row, column in pairs[:5]
    ]
    for (name, count), tested, correct in zip(
        summary.counts.items(), test_counts, correct_counts, strict=False
    ):
        if count < RECOMMENDED_CLASS_SIZE:
            summary.advice.append(
                format_advice("few_examples", name=name, count=count, recommended=RECOMMENDED_CLASS_SIZE)
            )
        elif predictions is not None and not tested:
            summary.advice.append(format_advice("untested_class", name=name))
        elif correct < MIN_ACCEPTABLE_RECALL * tested:
            summary.advice.append(format_advice("low_recall", name=name, correct=correct, tested=tested))
    return summary


def list_trait_advice(traits: dict[str, dict[str, Any]]) -> list[str]:
    """Return advice for the ``traits`` of a `TrainingSummary`."""
    advice = []
    for name, figures in traits.items():
        if (count := figures["examples"]) < RECOMMENDED_VALUE_COUNT:
            advice.append(
                format_advice("few_values", name=name, count=count, recommended=RECOMMENDED_VALUE_COUNT)
            )
        elif figures["r2"] < MIN_USEFUL_R2:
            advice.append(format_advice("low_r2", name=name, r2=f"{figures['r2']:.2f}"))
    return advice


def build_trait_table(traits: dict[str, dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """Return the header and the formatted rows of the ``traits`` of a `TrainingSummary`."""
    return ["trait", "examples", "range", "out-of-fold RMSE", "R²", "90% interval"], [
        [
            name,
            str(figures["examples"]),
            f"{format_trait_value(figures['minimum'])} to {format_trait_value(figures['maximum'])}",
            format_trait_value(figures["rmse"], 3),
            f"{figures['r2']:.2f}",
            f"± {format_trait_value(figures['interval_half_width'], 3)}",
        ]
        for name, figures in traits.items()
    ]
