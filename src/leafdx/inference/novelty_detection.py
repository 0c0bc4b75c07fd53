"""Nearest-neighbour novelty detection in any method's embedding."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from leafdx.runtime.concurrency import multiply_matrices

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """The novelty score is the mean distance to a class's nearest references, divided by its radius.

    The distance is multiplied by ``exp(-score_weight * class_score)``: an untaught disease may lie near the
    examples of its crop, but it scores low for every class. The first ``symptom_width`` columns of an
    embedding span the directions in which other crops' diseases differ; see `compute_reference_distances`.
    """

    references: np.ndarray  # embeddings of training examples, shape (reference_count, embedding_width)
    reference_labels: np.ndarray  # shape (reference_count,)
    reference_rows: np.ndarray  # their rows in the training set, shape (reference_count,)
    neighbour_count: int
    radii: np.ndarray  # shape (class_count,)
    score_weight: float = 0.0
    max_typical_score: float = 1.0  # from `CalibrationPrior.atypical_fraction`; the task stores it
    symptom_width: int = 0
    symptom_weight: float = 0.0

    @cached_property
    def _class_references(self) -> list[tuple[np.ndarray, np.ndarray]]:
        labels = range(len(self.radii))
        subsets = (self.references[self.reference_labels == label].astype(np.float64) for label in labels)
        return [(subset, compute_squared_norms(subset)) for subset in subsets]

    def compute_scores(
        self, embeddings: np.ndarray, labels: np.ndarray, class_scores: np.ndarray
    ) -> np.ndarray:
        """Score rows against the classes ``labels`` (n,). Above 1 is novel.

        ``embeddings`` (n, embedding_width) and ``class_scores`` (n, class_count) come from the predictor.
        """
        scores = np.empty(len(embeddings))
        for label in np.unique(labels):
            rows, (references, squared_norms) = embeddings[labels == label], self._class_references[label]
            distances = compute_reference_distances(
                rows, references, self.symptom_width, self.symptom_weight, squared_norms
            )
            mean_distances = compute_mean_nearest_distance(distances, self.neighbour_count)
            scores[labels == label] = mean_distances / self.radii[label]
        if self.score_weight:
            scores *= np.exp(-self.score_weight * class_scores[np.arange(len(labels)), labels])
        return scores

    def add_references(self, embeddings: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> Self:
        """Return a copy with more references. A new class gets the largest radius."""
        new_class_count = max(0, labels.max() + 1 - len(self.radii))
        return replace(
            self,
            references=np.concatenate([self.references, embeddings]),
            reference_labels=np.concatenate([self.reference_labels, labels]),
            reference_rows=np.concatenate([self.reference_rows, rows]),
            radii=np.append(self.radii, np.full(new_class_count, self.radii.max())),
        )

    def add_to_graph(self, graph: GraphBuilder, embeddings: str, labels: str, class_scores: str) -> str:
        """Add the nodes that compute `compute_scores`, for ``labels`` of shape (n, 1)."""
        node, distances = graph.add_node, _add_distances(graph, embeddings, self.references)
        if width := self.symptom_width:
            symptoms = node("Slice", embeddings, [0], [width], [1])
            symptom_distances = _add_distances(graph, symptoms, self.references[:, :width])
            factors = node("Pow", symptom_distances, self.symptom_weight)
            distances = node("Mul", node("Pow", distances, 1 - self.symptom_weight), factors)
        distances = node("Where", node("Equal", labels, self.reference_labels), distances, np.inf)
        count = min(self.neighbour_count, len(self.references))
        nearest, _ = graph.add_multi_output_node("TopK", 2, distances, [count], largest=0)
        total = node("ReduceSum", node("Where", node("IsInf", nearest), 0.0, nearest), [1])
        if self.score_weight:
            exponents = node("Mul", node("GatherElements", class_scores, labels, axis=1), -self.score_weight)
            total = node("Mul", total, node("Exp", exponents))
        divisors = self.radii * np.bincount(self.reference_labels).clip(max=self.neighbour_count)
        return node("Squeeze", node("Div", total, node("Gather", divisors.astype(np.float32), labels)), [1])


def _add_distances(graph: GraphBuilder, embeddings: str, references: np.ndarray) -> str:
    """Add the nodes of `compute_distances`; the result is float32."""
    node, rows = graph.add_node, graph.add_cast(embeddings, np.float64)
    columns = graph.add_cast(graph.add_constant(references.T), np.float64)
    squares = node("Mul", node("MatMul", rows, columns), np.float64(-2))
    squares = node("Add", squares, compute_squared_norms(references.astype(np.float64)))
    squares = node("Add", squares, node("ReduceSum", node("Mul", rows, rows), [1]))
    return node("Sqrt", node("Relu", graph.add_cast(squares, np.float32)))


def compute_reference_distances(
    rows: np.ndarray,
    references: np.ndarray,
    symptom_width: int,
    symptom_weight: float,
    squared_norms: np.ndarray | None = None,
) -> np.ndarray:
    """Return distances (n, m): the weighted geometric mean of those in all and in the symptom columns.

    The first tells another crop, and the second another disease of the same crop.
    """
    distances = compute_distances(rows, references, squared_norms)
    if not symptom_width:
        return distances
    symptom_distances = compute_distances(rows[:, :symptom_width], references[:, :symptom_width])
    return distances ** (1 - symptom_weight) * symptom_distances**symptom_weight


def compute_distances(
    rows: np.ndarray, references: np.ndarray, squared_norms: np.ndarray | None = None
) -> np.ndarray:
    """Return Euclidean distances (n, m). ``squared_norms`` (m,) are those of ``references``, if known."""
    rows, references = np.asarray(rows, np.float64), np.asarray(references, np.float64)
    squares = multiply_matrices(-2 * rows, references.T)
    squares += compute_squared_norms(references) if squared_norms is None else squared_norms
    squares += compute_squared_norms(rows)[:, None]
    return np.sqrt(squares.clip(0, out=squares), out=squares)


def compute_mean_nearest_distance(distances: np.ndarray, count: int) -> np.ndarray:
    """Return the mean of each row's ``count`` smallest finite values, or NaN if it has none; shape (n,)."""
    nearest = np.partition(distances, count, axis=1)[:, :count] if distances.shape[1] > count else distances
    finite = np.isfinite(nearest)
    return np.where(finite, nearest, 0).sum(axis=1) / np.where(finite.any(axis=1), finite.sum(axis=1), np.nan)


def compute_squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
