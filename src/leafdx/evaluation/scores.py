"""Test predictions as arrays, their scores, and the return type of `evaluate`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import accuracy_score, confusion_matrix

from leafdx import metrics
from leafdx.data.labels import select_learned_labels
from leafdx.data.predictions import Prediction
from leafdx.data.results import create_dataframe
from leafdx.data.samples import Kind, Problem, Sample
from leafdx.evaluation.combined_labels import OTHER_COMBINATION, compute_label_probability
from leafdx.evaluation.protocols import EvaluationProtocol
from leafdx.evaluation.trait_scores import TRAIT_SCORE_KEYS, TraitScore
from leafdx.tables.json_values import convert_to_json_value
from leafdx.training.intervals import Interval, compute_episode_mean, compute_grouped_interval

if TYPE_CHECKING:
    from pandas import DataFrame

# The published keys of a result, in output order. Each of `SCORE_KEYS` is also an attribute of `Score`.
SCORE_KEYS = (
    *("method", "shots", "accuracy", "balanced_accuracy", "accuracy_interval", "balanced_accuracy_interval"),
    *("episodes", "tested", "auc", "calibration_error", "statuses", "ok_accuracy", "untaught", "untaught_ok"),
    *("per_class", "confusion", "per_group"),
)
CLASS_METRIC_KEYS = ("accuracy", "sensitivity", "specificity", "precision", "f1", "mcc", "npv", "fpr", "fnr")
STATUS_KEYS = ("ok", "uncertain", "unknown", "not_a_leaf")
TABLE_COLUMNS = (  # one column for each class and each group follows these
    *("method", "shots", "accuracy", "accuracy_low", "accuracy_high", "balanced_accuracy"),
    *("balanced_accuracy_low", "balanced_accuracy_high", "episodes", "tested", "auc", "calibration_error"),
    *(*STATUS_KEYS, "ok_accuracy", "untaught", "untaught_ok"),
)


class PredictionArrays(NamedTuple):
    """Parallel arrays of shape (n,), one entry a prediction. Labels index the evaluation's classes."""

    rows: np.ndarray  # indices into the protocol's samples
    true_labels: np.ndarray  # -1 if the model was not trained on the sample's class
    predicted_labels: np.ndarray
    statuses: np.ndarray
    probabilities: np.ndarray  # shape (n, class_count)
    best_matches: np.ndarray

    @classmethod
    def from_predictions(
        cls, predictions: Sequence[Prediction], rows: np.ndarray, labels: np.ndarray, classes: Sequence[str]
    ) -> Self:
        """Convert the predictions for ``rows``, without errors. ``labels`` names each sample's class."""
        rows = rows[[prediction.status != "error" for prediction in predictions]]
        valid = [prediction for prediction in predictions if prediction.status != "error"]
        learned = select_learned_labels(classes, valid[0].probabilities) if valid else {}
        class_to_index = {name: index for index, name in enumerate(classes) if name in learned}
        names_to_index = {learned[name]: index for name, index in class_to_index.items()}
        predicted_labels = [names_to_index.get(prediction.labels, len(classes) - 1) for prediction in valid]
        probabilities = [[prediction.probabilities.get(name, 0) for name in classes] for prediction in valid]
        if classes[-1] == OTHER_COMBINATION:
            for row, prediction, label in zip(probabilities, valid, predicted_labels, strict=True):
                for names, index in names_to_index.items():
                    row[index] = compute_label_probability(names, prediction.probabilities)
                row[label] = prediction.confidence or 0
        return cls(
            rows,
            np.array([class_to_index.get(label, -1) for label in labels[rows].tolist()], np.int64),
            np.array(predicted_labels, np.int64),
            np.array([prediction.status for prediction in valid], str),
            np.array(probabilities, np.float32).reshape(len(valid), len(classes)),
            np.array([prediction.best_match for prediction in valid], str),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select_entries(self, selector: np.ndarray) -> Self:
        return type(self)(*(array[selector] for array in self))

    def select_trained_classes(self) -> Self:
        return self.select_entries(self.true_labels >= 0)

    @property
    def is_correct(self) -> np.ndarray:
        return self.true_labels == self.predicted_labels

    @property
    def confidences(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.rows)), self.predicted_labels]


@dataclass(frozen=True)
class Score:
    """Metrics over the test samples of trained classes: fractions, or NaN where the denominator is zero.

    With ``shots``, metrics are means over the episodes, and counts are sums.
    """

    method: str
    shots: int | None  # examples a class; None for all the data
    accuracy: float  # of the best match, whatever the status
    balanced_accuracy: float
    accuracy_interval: Interval
    balanced_accuracy_interval: Interval
    episodes: int | None
    tested: int
    auc: float  # the macro average of the one-vs-rest AUCs
    calibration_error: float
    statuses: dict[str, float]  # the fraction with each status
    ok_accuracy: float  # the accuracy among predictions with status `ok`
    untaught: int  # the number of predictions for samples of classes absent from training
    untaught_ok: float  # the fraction of those with status `ok`
    per_class: dict[str, dict[str, Any]]
    confusion: list[list[int]]
    per_group: dict[str, dict[str, float]]
    predictions: PredictionArrays = field(repr=False, compare=False)


def compute_score(
    method: str, shots: int | None, splits: Sequence[PredictionArrays], protocol: EvaluationProtocol
) -> Score:
    """Score folds pooled, with intervals over groups, or episodes separately, with intervals over them."""
    predictions = PredictionArrays.concatenate(splits)
    pooled, is_untrained = predictions.select_trained_classes(), predictions.true_labels < 0
    episodes = [split.select_trained_classes() for split in splits] if shots else [pooled]
    episodes = [episode for episode in episodes if len(episode.rows)]
    label_pairs = [(episode.true_labels, episode.predicted_labels) for episode in episodes]
    confusions = [confusion_matrix(*pair, labels=range(len(protocol.classes))) for pair in label_pairs]
    accuracy, accuracy_interval = compute_episode_mean(accuracy_score(*pair) for pair in label_pairs)
    balanced_accuracy, balanced_interval = compute_episode_mean(
        metrics.compute_balanced_accuracy(*pair) for pair in label_pairs
    )
    if (groups := None if shots else protocol.groups[pooled.rows]) is not None:
        accuracy_interval = compute_grouped_interval(pooled.is_correct, groups)
        balanced_interval = compute_grouped_interval(pooled.is_correct, groups, pooled.true_labels)
    per_class = _score_classes(episodes, confusions, protocol.classes, groups)
    errors = [metrics.compute_calibration_error(each.confidences, each.is_correct) for each in episodes]
    return Score(
        method=method,
        shots=shots,
        accuracy=accuracy,
        balanced_accuracy=balanced_accuracy,
        accuracy_interval=accuracy_interval,
        balanced_accuracy_interval=balanced_interval,
        episodes=len(episodes) if shots else None,
        tested=len(pooled.rows),
        auc=compute_episode_mean(values["auc"] for values in per_class.values())[0],
        calibration_error=float(np.mean(errors)),
        statuses={status: metrics.compute_mean(pooled.statuses == status) for status in STATUS_KEYS},
        ok_accuracy=metrics.compute_mean(pooled.is_correct[pooled.statuses == "ok"]),
        untaught=int(is_untrained.sum()),
        untaught_ok=metrics.compute_mean(predictions.statuses[is_untrained] == "ok"),
        per_class=per_class,
        confusion=np.sum(confusions, axis=0).tolist(),
        per_group=_score_groups(pooled, protocol.select_samples(pooled.rows)) if protocol.group_by else {},
        predictions=predictions,
    )


def _score_classes(
    episodes: list[PredictionArrays],
    confusions: list[np.ndarray],
    classes: list[str],
    groups: np.ndarray | None,
) -> dict[str, dict[str, Any]]:
    """Intervals are over the ``groups`` (n,) of a single episode or, if that is None, over the episodes."""
    tables = list(map(metrics.compute_class_metrics, confusions))
    per_class: dict[str, dict[str, Any]] = {}
    for index, name in enumerate(classes):
        means = {
            key: compute_episode_mean(table[key][index] for table in tables) for key in CLASS_METRIC_KEYS
        }
        aucs = (
            metrics.compute_roc_auc(each.true_labels == index, each.probabilities[:, index])
            for each in episodes
        )
        per_class[name] = {
            "tested": sum(int(confusion[index].sum()) for confusion in confusions),
            **{key: mean for key, (mean, _) in means.items()},
            "auc": compute_episode_mean(aucs)[0],
        }
        is_true, is_predicted = episodes[0].true_labels == index, episodes[0].predicted_labels == index
        for key, mask in {"sensitivity": is_true, "specificity": ~is_true, "precision": is_predicted}.items():
            is_correct = (is_true == is_predicted)[mask]
            interval = means[key][1] if groups is None else compute_grouped_interval(is_correct, groups[mask])
            per_class[name][f"{key}_interval"] = interval
    return per_class


def _score_groups(predictions: PredictionArrays, samples: list[Sample]) -> dict[str, dict[str, float]]:
    names = np.array([sample.group or "" for sample in samples])
    subsets = {str(name): predictions.select_entries(names == name) for name in np.unique(names)}
    return {
        name: {
            "tested": len(subset.rows),
            "accuracy": accuracy_score(subset.true_labels, subset.predicted_labels),
            "balanced_accuracy": metrics.compute_balanced_accuracy(
                subset.true_labels, subset.predicted_labels
            ),
        }
        for name, subset in subsets.items()
    }


@dataclass(repr=False)
class Evaluation:
    """``results`` holds one `Score` for each method and number of shots, and ``traits`` a `TraitScore`."""

    kind: Kind
    protocol: str
    description: str
    seed: int
    classes: list[str]
    results: list[Score]
    notes: list[str]  # caveats on the metrics
    problems: list[Problem]  # excluded inputs
    samples: list[Sample]  # indexed by `PredictionArrays.rows`
    traits: list[TraitScore] = field(default_factory=list)  # one for each method and trait
    # Only for the HTML report:
    trait_samples: list[Sample] = field(default_factory=list)  # indexed by `TraitArrays.rows`
    learning_curve: list[Score] = field(default_factory=list)
    labelled_embeddings: tuple[np.ndarray, list[str]] | None = None  # shape (n, embedding_width), and classes

    @property
    def is_cross_validated(self) -> bool:
        return self.protocol in ("cross-validation", "groups left out")

    def __repr__(self) -> str:
        items = (
            f"{score.method}, shots={score.shots}: {score.balanced_accuracy:.3f}" for score in self.results
        )
        parts = [f"balanced accuracy of {'; '.join(items)}"] * bool(self.results)
        parts += [f"RMSE of {score.trait} by {score.method}: {score.rmse:.4g}" for score in self.traits]
        return f"<Evaluation, {', '.join(parts)}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the content of the JSON output, with None for NaN."""
        records = [{key: getattr(score, key) for key in SCORE_KEYS} for score in self.results]
        trait_records = [{key: getattr(score, key) for key in TRAIT_SCORE_KEYS} for score in self.traits]
        return {
            "results": convert_to_json_value(records),
            "traits": convert_to_json_value(trait_records),
            "kind": self.kind,
            "protocol": self.protocol,
            "seed": self.seed,
            "classes": self.classes,
            "notes": self.notes,
            "unreadable": [{"input": problem.input, "reason": problem.reason} for problem in self.problems],
        }

    def to_table(self) -> tuple[list[str], list[list[Any]]]:
        """Return the header and rows of the table outputs: one unrounded row for each score."""
        records = []
        for score in self.results:
            values: dict[str, Any] = {key: getattr(score, key) for key in SCORE_KEYS} | score.statuses
            for key in ("accuracy", "balanced_accuracy"):
                values[f"{key}_low"], values[f"{key}_high"] = values[f"{key}_interval"]
            records.append(
                {column: values[column] for column in TABLE_COLUMNS}
                | {f"sensitivity: {name}": entry["sensitivity"] for name, entry in score.per_class.items()}
                | {f"accuracy: {name}": entry["accuracy"] for name, entry in score.per_group.items()}
            )
        records += [record for trait_score in self.traits for record in trait_score.list_records()]
        header = list(dict.fromkeys(column for record in records for column in record))
        return header, [[record.get(column) for column in header] for record in records]

    def to_dataframe(self) -> DataFrame:
        """Return one row for each score, with the columns of the CSV output. It requires pandas."""
        return create_dataframe(*self.to_table())
