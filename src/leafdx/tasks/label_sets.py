"""The sets of diseases that a model can answer, and the map from its classes' scores to theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from leafdx.data.labels import get_label_key, parse_crop_name, split_labels
from leafdx.tasks.calibration import compute_softmax

_MAX_UNSEEN_PAIR_COUNT = 5000
_MAX_ROW_COUNT = 1000  # of the out-of-fold rows, and of their mixtures, that fit the parameters
_MIXTURE_FRACTION = 0.1  # the assumed frequency of all unseen pairs, relative to the examples
_PRIOR_STDS = np.array([0.5, 0.5, 0.5, 2.0, 2.0, 1.0])
_NEWTON_STEP_COUNT = 25


@dataclass(frozen=True, eq=False)
class LabelSets:
    """The estimator's ``classes``, such as ``rust`` and ``rust+scab``, then the sets that none shows."""

    classes: Sequence[str]
    healthy_classes: Sequence[str]
    class_counts: Sequence[int]

    @cached_property
    def _class_parts(self) -> list[frozenset[str]]:
        return [frozenset(parts) for parts in split_labels(self.classes).values()]

    @cached_property
    def names(self) -> list[str]:
        """Each disease and each healthy class."""
        return sorted(frozenset().union(*self._class_parts), key=get_label_key)

    @cached_property
    def membership(self) -> np.ndarray:
        """Whether each set holds each of `names`, as float32 of shape (set_count, name_count)."""
        diseases = [name for name in self.names if name not in self.healthy_classes]
        pairs = [pair for pair in combinations(diseases, 2) if len(set(map(parse_crop_name, pair))) == 1]
        unseen = [*zip(diseases), *(pairs if len(pairs) <= _MAX_UNSEEN_PAIR_COUNT else ())]
        sets = self._class_parts + [each for each in map(frozenset, unseen) if each not in self._class_parts]
        return np.array([[name in each for name in self.names] for each in sets], np.float32)

    @cached_property
    def overlaps(self) -> np.ndarray:
        """The number of names that a class and a set share, shape (class_count, set_count)."""
        return self.membership[: len(self.classes)] @ self.membership.T

    def build_affine_map(self, parameters: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights (class_count, set_count) and biases (set_count,) from scores to set logits."""
        weights, biases = self._terms
        return weights @ np.array(parameters), biases @ np.array(parameters)

    def estimate_parameters(
        self, scores: np.ndarray, labels: np.ndarray, inverse_temperature: float
    ) -> list[float]:
        """Return the maximum a posteriori argument of `build_affine_map`.

        ``scores`` (n, class_count) are out-of-fold, and ``labels`` (n,) are class indices.
        """
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(labels))[:_MAX_ROW_COUNT]
        scores, labels = scores[rows], labels[rows]
        mixed_scores, mixed_labels = self._mix_rows(scores, labels, rng)
        mixed_weight = _MIXTURE_FRACTION * len(labels) / max(len(mixed_labels), 1)
        row_weights = np.repeat([1, mixed_weight], [len(labels), len(mixed_labels)])
        scores, labels = np.concatenate([scores, mixed_scores]), np.concatenate([labels, mixed_labels])
        scales = np.array([inverse_temperature] * 3 + [1, 1, 1])
        weights, biases = self._terms
        terms = (np.tensordot(scores, weights, 1) + biases) * scales  # (n, set_count, parameter_count)
        prior_mean, prior_precision = np.array([1.0, 0, 1, 0, -1, 0]), np.diag(_PRIOR_STDS**-2)
        parameters = prior_mean.copy()
        for _ in range(_NEWTON_STEP_COUNT):
            probabilities = compute_softmax(terms @ parameters)
            deviations = terms - probabilities[:, None] @ terms
            gradient = row_weights @ deviations[np.arange(len(labels)), labels]
            gradient -= prior_precision @ (parameters - prior_mean)
            weighted = deviations * (row_weights[:, None] * probabilities)[:, :, None]
            hessian = np.tensordot(weighted, deviations, ((0, 1), (0, 1))) + prior_precision
            step = np.linalg.solve(hessian, gradient)
            parameters += step / max(1, 2 * np.abs(step / _PRIOR_STDS).max())
        return (parameters * scales).tolist()

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights (class_count, set_count, 6) and biases (set_count, 6) of the terms of a set's logit.

        The terms are: its own class's score; the scores of all classes that share a disease with it; without
        an own class, the mean score of its diseases; its number of further diseases; whether it is unseen;
        and its log number of examples, which the estimator's balanced classes ignore.
        """
        class_count, sizes = len(self.classes), self.membership.sum(axis=1)
        is_unseen = np.arange(len(sizes)) >= class_count
        class_membership = self.membership[:class_count]
        # A disease is represented by its own class or, if it has none, by the classes that include it.
        is_single = class_membership * (sizes[:class_count, None] == 1)
        representatives = np.where(is_single.any(axis=0), is_single, class_membership)
        means = representatives / representatives.sum(axis=0) @ self.membership.T / sizes
        weights = np.zeros((class_count, len(sizes), len(_PRIOR_STDS)))
        weights[..., :3] = np.dstack([np.eye(class_count, len(sizes)), self.overlaps, means * is_unseen])
        biases = np.zeros(weights.shape[1:])
        biases[:, 3], biases[:, 4] = sizes - 1, is_unseen
        biases[:class_count, 5] = np.log(self.class_counts) - np.log(self.class_counts).mean()
        return weights - weights.mean(axis=0), biases  # a constant added to all scores changes nothing

    def _mix_rows(
        self, scores: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Simulate unseen pairs by averaging the scores of two examples; return scores and set indices."""
        set_indices = {row.tobytes(): index for index, row in enumerate(self.membership)}
        pairs = rng.integers(max(len(labels), 1), size=(_MAX_ROW_COUNT if len(labels) else 0, 2))
        sums = self.membership[labels[pairs]].sum(axis=1)
        mixed_labels = np.array([set_indices.get(row.tobytes(), -1) for row in sums], np.int64)
        is_unseen = mixed_labels >= len(self.classes)
        return scores[pairs[is_unseen]].mean(axis=1), mixed_labels[is_unseen]
