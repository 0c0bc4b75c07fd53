"""The embedding in which all spectra methods measure novelty."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.operators import EPSILON, Affine, RowNormalization
from leafdx.methods.spectra.discriminants import compute_class_means

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_MAX_COMPONENT_COUNT = 16
_ZONE_COUNT = 6
_AUXILIARY_WEIGHT = 2.0  # of the residuals and the moments, which have fewer dimensions than the components


@dataclass(eq=False)
class NoveltyEmbedding:
    """Concatenates a scan's principal component scores, its residual norms, and its moments.

    The components are those of the standard normal variate (SNV), whitened by their within-class scatter.
    The residual norms, one for each wavelength zone, expose other materials and noise.
    """

    snv_mean: np.ndarray  # shape (band_count,)
    components: np.ndarray  # shape (band_count, rank)
    whitening: np.ndarray  # shape (rank, rank)
    zone_weights: np.ndarray  # shape (band_count, zone_count); sums the squared residuals
    moment_scaling: Affine  # of the mean and the log standard deviation

    @classmethod
    def fit(cls, rows: np.ndarray, labels: np.ndarray) -> NoveltyEmbedding:
        row_count, band_count = rows.shape
        centred = RowNormalization()(rows)
        snv_mean = centred.mean(axis=0)
        centred -= snv_mean
        rank = max(1, min(_MAX_COMPONENT_COUNT, (row_count - 1) // 3, band_count // 3))
        if row_count < band_count:  # the smaller matrix has the same eigenvalues
            directions = centred.T @ np.linalg.eigh(centred @ centred.T)[1][:, : -rank - 1 : -1]
            components = np.linalg.qr(directions)[0]
        else:
            components = np.linalg.eigh(centred.T @ centred)[1][:, -rank:]
        scores = centred @ components
        residual_variance = np.square(centred - scores @ components.T).sum(axis=1).mean()
        # With few scans, the components overfit and the training residual is an underestimate.
        residual_variance += np.square(centred).sum(axis=1).mean() / row_count**2 + 1e-8 * band_count
        labels = np.unique(labels, return_inverse=True)[1]
        means = compute_class_means(scores, labels)
        within = scores - means[labels]
        scatter = (within.T @ within + 2 * scores.T @ scores / row_count) / (row_count - len(means) + 2)
        variances, axes = np.linalg.eigh(scatter + residual_variance * np.eye(rank))
        zone_masks = np.arange(band_count)[:, None] * _ZONE_COUNT // band_count == np.arange(_ZONE_COUNT)
        zone_weights = zone_masks * _AUXILIARY_WEIGHT**2 / residual_variance
        moments = _compute_moments(rows)
        floors = 0.1 * np.array([abs(moments[:, 0].mean()) + rows.std(axis=1).mean(), 1])
        stds = moments.std(axis=0) + floors + EPSILON
        scaling = Affine(np.diag(_AUXILIARY_WEIGHT / stds), -moments.mean(axis=0) * _AUXILIARY_WEIGHT / stds)
        return cls(snv_mean, components, axes / np.sqrt(variances), zone_weights, scaling)

    @property
    def width(self) -> int:
        return len(self.whitening) + _ZONE_COUNT + 2

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        centred = RowNormalization()(rows) - self.snv_mean
        scores = centred @ self.components
        norms = np.sqrt(np.square(centred - scores @ self.components.T) @ self.zone_weights)
        return np.hstack([scores @ self.whitening, norms, self.moment_scaling(_compute_moments(rows))])

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node = graph.add_node
        means = node("ReduceMean", rows, [1])
        deviations = node("Sub", rows, means)
        stds = node(
            "Sqrt", node("Add", node("ReduceMean", node("Mul", deviations, deviations), [1]), EPSILON)
        )
        centred = node("Sub", node("Mul", deviations, node("Reciprocal", stds)), self.snv_mean)
        scores = node("MatMul", centred, self.components)
        residuals = node("Sub", centred, node("MatMul", scores, self.components.T))
        norms = node("Sqrt", node("MatMul", node("Mul", residuals, residuals), self.zone_weights))
        moments = self.moment_scaling.add_to_graph(graph, node("Concat", means, node("Log", stds), axis=1))
        return node("Concat", node("MatMul", scores, self.whitening), norms, moments, axis=1)


def _compute_moments(rows: np.ndarray) -> np.ndarray:
    """Return each row's mean and log standard deviation, shape (n, 2)."""
    return np.column_stack([rows.mean(axis=1), np.log(rows.var(axis=1) + EPSILON) / 2])
