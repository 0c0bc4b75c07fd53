"""The support vector machine that the methods for photos and for spectra share."""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.operators import Affine, OperatorChain, RbfKernel

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


def fit_rbf_svm(rows: np.ndarray, labels: np.ndarray, C: float, gamma: float) -> OperatorChain:
    """Fit a one-versus-one SVM. A class's score is its minimum margin over the other classes."""
    from sklearn.svm import SVC

    svm = SVC(C=C, gamma=gamma).fit(rows, labels)
    class_count, support_labels = len(svm.classes_), labels[svm.support_]
    sign = -1 if class_count == 2 else 1  # scikit-learn's binary margin is positive for the second class
    offsets = np.zeros((class_count, class_count))
    weights = np.zeros((len(support_labels), *offsets.shape))
    for index, (a, b) in enumerate(combinations(range(class_count), 2)):
        duals = np.select([support_labels == a, support_labels == b], svm.dual_coef_[[b - 1, a]])
        weights[:, a, b], offsets[a, b] = sign * duals, sign * svm.intercept_[index]
    is_pair = ~np.eye(class_count, dtype=bool)
    margins = Affine((weights - weights.transpose(0, 2, 1))[:, is_pair], (offsets - offsets.T)[is_pair])
    return RbfKernel(svm.support_vectors_, gamma), margins, _MinimumMargin(class_count)


@dataclass(eq=False)
class _MinimumMargin:
    class_count: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(len(rows), self.class_count, -1).min(axis=2)

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        by_class = graph.add_node("Reshape", rows, [-1, self.class_count, self.class_count - 1])
        return graph.add_node("ReduceMin", by_class, [2], keepdims=0)
