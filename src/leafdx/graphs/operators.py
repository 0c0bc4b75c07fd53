"""Fitted operators on rows (n, width), and chains of them, that run identically in NumPy and in ONNX.

The graph nodes compute in float64, so that a row's output does not depend on its batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

EPSILON = np.float64(1e-30)


class Operator(Protocol):
    def __call__(self, rows: np.ndarray) -> np.ndarray: ...

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str: ...


OperatorChain = tuple[Operator, ...]


@dataclass(eq=False)
class Affine:
    """``rows @ matrix + offset``."""

    matrix: np.ndarray
    offset: np.ndarray | float = 0.0

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.matrix + self.offset

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        product = graph.add_node("MatMul", rows, self.matrix.astype(np.float64))
        offset = np.asarray(self.offset, np.float64)
        return graph.add_node("Add", product, offset) if offset.any() else product

    def fuse_operator(self, other: Affine) -> Affine:
        """Return the single operator that applies this one and then ``other``."""
        return Affine(self.matrix @ other.matrix, other(np.broadcast_to(self.offset, len(other.matrix))))

    @classmethod
    def fit_standardization(cls, rows: np.ndarray) -> Affine:
        """Give each column zero mean and unit variance, without amplifying a nearly constant one."""
        stds = rows.std(axis=0)
        stds = np.maximum(stds, 1e-3 * stds.mean() + 1e-9 * abs(rows).max() + EPSILON)
        return cls(np.diag(1 / stds), -rows.mean(axis=0) / stds)


@dataclass(eq=False)
class Logarithm:
    """``log(max(rows, floor))``."""

    floor: float

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(rows, self.floor))

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        return graph.add_node("Log", graph.add_node("Max", rows, np.float64(self.floor)))


@dataclass(eq=False)
class RowNormalization:
    """Scales each row to a root mean square of 1. With ``centre``, this is the standard normal variate."""

    centre: bool = True

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if self.centre:
            rows = rows - rows.mean(axis=1, keepdims=True)
        return rows / np.sqrt(np.square(rows).mean(axis=1, keepdims=True) + EPSILON)

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node = graph.add_node
        if self.centre:
            rows = node("Sub", rows, node("ReduceMean", rows, [1]))
        mean_square = node("Add", node("ReduceMean", node("Mul", rows, rows), [1]), EPSILON)
        return node("Mul", rows, node("Reciprocal", node("Sqrt", mean_square)))


@dataclass(eq=False)
class ScatterCorrection:
    """Removes the offset and the gain of each row's least-squares fit to ``reference``."""

    reference: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        gain = rows @ self._compute_gain_weights() + EPSILON
        return (rows - rows.mean(axis=1, keepdims=True)) / gain + self.reference.mean()

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node = graph.add_node
        gain = node("Add", node("MatMul", rows, self._compute_gain_weights()), EPSILON)
        centred = node("Sub", rows, node("ReduceMean", rows, [1]))
        return node("Add", node("Div", centred, gain), self.reference.mean())

    def _compute_gain_weights(self) -> np.ndarray:
        centred = self.reference - self.reference.mean()
        return centred[:, None] / (centred @ centred + EPSILON)


@dataclass(eq=False)
class RbfKernel:
    """``exp(-gamma * distance ** 2)`` between each row and each of the ``landmarks`` (m, width)."""

    landmarks: np.ndarray
    gamma: float

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        row_terms = self.gamma * np.square(rows).sum(axis=1, keepdims=True)
        return np.exp(self._build_landmark_terms()(rows) - row_terms)

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node = graph.add_node
        row_terms = node("Mul", node("ReduceSum", node("Mul", rows, rows), [1]), np.float64(self.gamma))
        return node("Exp", node("Sub", self._build_landmark_terms().add_to_graph(graph, rows), row_terms))

    def _build_landmark_terms(self) -> Affine:
        return Affine(2 * self.gamma * self.landmarks.T, -self.gamma * np.square(self.landmarks).sum(axis=1))


@dataclass(eq=False)
class ChainSum:
    """The sum of several chains' outputs. In a graph, a prefix that chains share is computed once."""

    chains: Sequence[OperatorChain]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.sum([apply_chain(chain, rows) for chain in self.chains], axis=0)

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        prefix_outputs: dict[OperatorChain, str] = {(): rows}
        chains = list(map(_fuse_affine_operators, self.chains))
        for chain in chains:
            for index, operator in enumerate(chain):
                if (prefix := chain[: index + 1]) not in prefix_outputs:
                    prefix_outputs[prefix] = operator.add_to_graph(graph, prefix_outputs[chain[:index]])
        return graph.add_node("Sum", *(prefix_outputs[chain] for chain in chains))


def apply_chain(chain: OperatorChain, rows: np.ndarray) -> np.ndarray:
    for operator in chain:
        rows = operator(rows)
    return rows


def add_chain_to_graph(chain: OperatorChain, graph: GraphBuilder, rows: str) -> str:
    """Add the nodes that compute `apply_chain`."""
    for operator in _fuse_affine_operators(chain):
        rows = operator.add_to_graph(graph, rows)
    return rows


def _fuse_affine_operators(chain: OperatorChain) -> OperatorChain:
    fused: list[Operator] = []
    for operator in chain:
        if fused and isinstance(last := fused[-1], Affine) and isinstance(operator, Affine):
            fused[-1] = last.fuse_operator(operator)
        else:
            fused.append(operator)
    return tuple(fused)
