"""Several diseases on one leaf: each disease has its own probability, and a best match may name several."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.labels import has_combined_labels, split_labels
from leafdx.data.predictions import Prediction
from leafdx.methods.base import OutOfFoldScores
from leafdx.tasks.calibration import compute_softmax
from leafdx.tasks.classification import ClassificationTask
from leafdx.tasks.label_sets import LabelSets

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

# The classes' own thresholds would count the confusion of `rust` with `rust+scab` a second time.
_OK_CONFIDENCE = 0.8
_FALSE_SECOND_DISEASE_RATE = 0.02  # among the out-of-fold examples of one disease
_NAMING_THRESHOLD_RANGE = (0.501, 0.9)  # above 0.5, so that a healthy class is never named with a disease


@dataclass(frozen=True, eq=False)
class MultilabelTask(ClassificationTask):
    """A softmax over sets of diseases; a disease's probability is the sum over the sets that hold it.

    ``classes`` are the examples' labels, as the estimator learned them, with each combination as one class.
    """

    class_counts: list[int] = field(default_factory=list)
    set_parameters: list[float] = field(default_factory=list)  # see `LabelSets.build_affine_map`
    naming_threshold: float = _NAMING_THRESHOLD_RANGE[0]  # a less likely second disease is an alternative

    @cached_property
    def _label_sets(self) -> LabelSets:
        return LabelSets(self.classes, self.healthy_classes, self.class_counts)

    @cached_property
    def _affine_map(self) -> tuple[np.ndarray, np.ndarray]:
        return self._label_sets.build_affine_map(self.set_parameters)

    @property
    def output_names(self) -> list[str]:
        return self._label_sets.names

    @property
    def output_thresholds(self) -> list[float]:
        return [_OK_CONFIDENCE] * len(self.output_names)

    def find_class_index(self, best_match: str) -> int:
        """A set that no example shows is explained by the class that differs from it least."""
        is_named = np.isin(self.output_names, [best_match, *best_match.split("+")])
        return int((self._label_sets.membership[: len(self.classes)] != is_named).sum(axis=1).argmin())

    def calibrate_scores(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, (weights, biases) = self._mask_excluded_classes(scores), self._affine_map
        is_excluded = np.isinf(scores)
        logits = np.where(is_excluded, 0, scores) @ weights + biases
        logits[is_excluded @ self._label_sets.overlaps > 0] = -np.inf
        return compute_softmax(logits) @ self._label_sets.membership, scores.argmax(axis=1)

    def _add_probabilities(self, graph: GraphBuilder, scores: str) -> str:
        node, (weights, biases) = graph.add_node, (each.astype(np.float32) for each in self._affine_map)
        is_excluded = node("IsInf", scores)
        logits = node("Gemm", node("Where", is_excluded, 0.0, scores), weights, biases)
        excluded_counts = node("MatMul", graph.add_cast(is_excluded, np.float32), self._label_sets.overlaps)
        logits = node("Where", node("Greater", excluded_counts, 0.0), -np.inf, logits)
        return node("MatMul", node("Softmax", logits), self._label_sets.membership)

    def _count_labels(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The confidence is the lowest probability that a named disease is present or another is absent."""
        is_named = outputs >= np.minimum(outputs.max(axis=1, keepdims=True), self.naming_threshold)
        counts = np.maximum((outputs >= self.naming_threshold).sum(axis=1), 1)
        return counts, np.where(is_named, outputs, 1 - outputs).min(axis=1).round(4)

    def _add_label_counts(self, graph: GraphBuilder, outputs: str) -> tuple[str, str]:
        node, minimum = graph.add_node, self.naming_threshold
        is_named = node("GreaterOrEqual", outputs, node("Min", node("ReduceMax", outputs, [1]), minimum))
        is_likely = graph.add_cast(node("GreaterOrEqual", outputs, minimum), np.int64)
        agreements = node("Where", is_named, outputs, node("Sub", 1.0, outputs))
        counts = node("Max", node("ReduceSum", is_likely, [1], keepdims=0), 1)
        return counts, node("ReduceMin", agreements, [1], keepdims=0)

    def _format_candidates(self, prediction: Prediction) -> list[str]:
        """An alternative that cannot exclude the best match is written as their combination."""
        probabilities, labels = prediction.probabilities, prediction.labels
        lowest = min(probabilities[name] for name in labels)
        candidates = [prediction.best_match or ""]
        if len(labels) > 1:
            candidates.append(self._join_names([name for name in labels if probabilities[name] > lowest]))
        for name in prediction.alternatives:
            overlap = lowest + probabilities[name] - 1  # a lower bound of their joint probability
            candidates.append(
                self._join_names([*labels, name]) if overlap > probabilities[name] / 2 else name
            )
        return list(filter(None, candidates))

    def _join_names(self, names: Sequence[str]) -> str:
        return "+".join(sorted(names, key=self.output_names.index))


def allow_several_diseases(
    task: ClassificationTask, labels: np.ndarray, folds: Sequence[OutOfFoldScores]
) -> ClassificationTask:
    """Return the calibrated ``task`` as a `MultilabelTask`, or unchanged if no class names several diseases.

    ``labels`` (n,) are the class indices of the rows that ``folds`` index.
    """
    if not has_combined_labels(task.classes):
        return task
    counts = np.bincount(labels).tolist()
    scores = np.concatenate([np.zeros((0, len(task.classes))), *(fold.scores for fold in folds)])
    true_labels = labels[[row for fold in folds for row in fold.split[1]]]
    parameters = LabelSets(task.classes, task.healthy_classes, counts).estimate_parameters(
        scores, true_labels, task.inverse_temperature
    )
    values = {each.name: getattr(task, each.name) for each in fields(ClassificationTask)}
    multilabel = MultilabelTask(**values, class_counts=counts, set_parameters=parameters)
    is_single = np.array([len(parts) == 1 for parts in split_labels(task.classes).values()])[true_labels]
    if not is_single.any():
        return multilabel
    second_probabilities = np.sort(multilabel.calibrate_scores(scores[is_single])[0], axis=1)[:, -2]
    threshold = np.quantile(second_probabilities, 1 - _FALSE_SECOND_DISEASE_RATE, method="higher")
    return replace(multilabel, naming_threshold=float(np.clip(threshold, *_NAMING_THRESHOLD_RANGE)))
