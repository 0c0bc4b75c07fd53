"""The feature maps of the ensemble's members. Each works in NumPy and in ONNX."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from leafdx.graphs.operators import EPSILON, Affine

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_JITTER = 1e-9  # makes the kernel matrix of repeated landmarks positive definite


@dataclass(eq=False)
class ColumnScaling:
    """``(rows[:, columns] - means) * factors``."""

    columns: slice
    means: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, columns: slice, *, standardize: bool) -> Self:
        """Centre the columns, and scale the mean squared norm of a row to 1."""
        selected = rows[:, columns]
        stds = selected.std(axis=0)
        floor = 1e-3 * stds.mean() + 1e-7 * abs(selected).max() + EPSILON
        factors = 1 / np.maximum(stds if standardize else np.full_like(stds, stds.mean()), floor)
        return cls(columns, selected.mean(axis=0), factors / max(np.linalg.norm(stds * factors), 1))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows[:, self.columns] - self.means) * self.factors

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        selected = graph.add_node("Slice", rows, [self.columns.start], [self.columns.stop], [1])
        return graph.add_node("Mul", graph.add_node("Sub", selected, self.means), self.factors)

    def fuse_operator(self, other: Affine, width: int) -> Affine:
        """Return the operator that applies this one to rows (n, width), and then ``other``."""
        matrix = np.zeros((width, other.matrix.shape[1]))
        matrix[self.columns] = self.factors[:, None] * other.matrix
        return Affine(matrix, other(-self.means * self.factors))


@dataclass(eq=False)
class MaternKernel:
    """``(1 + r) * exp(-r)`` (Matérn 3/2), where ``r`` is ``rate`` times the distance to each landmark."""

    landmarks: np.ndarray  # shape (landmark_count, width)
    rate: float

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        squares = self._build_landmark_terms()(rows)
        squares += self.rate**2 * np.einsum("ij,ij->i", rows, rows)[:, None]
        distances = np.sqrt(squares.clip(0, out=squares), out=squares)
        return (1 + distances) * np.exp(-distances)

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node = graph.add_node
        row_terms = node("Mul", node("ReduceSumSquare", rows, [1]), np.float64(self.rate**2))
        squares = node("Add", self._build_landmark_terms().add_to_graph(graph, rows), row_terms)
        distances = node("Sqrt", node("Abs", squares))
        return node("Mul", node("Add", distances, np.float64(1)), node("Exp", node("Neg", distances)))

    def fit_whitening(self, landmark_values: np.ndarray) -> Affine:
        """Return Nyström's map from kernel values to features whose inner products approximate the kernel.

        ``landmark_values`` (landmark_count, landmark_count) is this operator's output for its landmarks.
        """
        from scipy.linalg.lapack import dtrtri

        factor = np.linalg.cholesky(landmark_values + _JITTER * np.eye(len(self.landmarks)))
        return Affine(dtrtri(factor, lower=1)[0].T)

    def _build_landmark_terms(self) -> Affine:
        squared_norms = np.einsum("ij,ij->i", self.landmarks, self.landmarks)
        return Affine(-2 * self.rate**2 * self.landmarks.T, self.rate**2 * squared_norms)
