"""Class models in the manner of SIMCA, which expose an untaught condition of the same crop."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.operators import (
    Affine,
    OperatorChain,
    RowNormalization,
    add_chain_to_graph,
    apply_chain,
)
from leafdx.methods.spectra.discriminants import WithinClassScatter
from leafdx.methods.spectra.ensemble import build_logarithm_chain, build_savitzky_golay_operator

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_DERIVATIVE_WINDOW = 9
_MAX_RANK = 64
_DIRECTION_RANK = 24
_MAX_CLASS_RANK = 16
_MAX_CLASS_AXIS_COUNT = 512  # over all classes; bounds the inference time
_DISTANCE_SHRINKAGE = 0.01  # fractions of the mean within-class variance
_DIRECTION_SHRINKAGE = 3.0
_POOLED_VARIANCE = 0.25  # added to each class's own covariance, in units of the pooled one
_PRIOR_ROW_COUNT = 10  # pseudo-count of the pooled spread in a class's own
_BASE_EMBEDDING_WEIGHT = 0.3  # beside the directions; enough to expose other materials
_MIN_SQUARED_DISTANCE = np.float64(0.01)
_ROW_COUNT_RANGE = (20, 80)  # over which the class models' weight rises from 0 to 1


def compute_class_model_weight(row_count: int) -> float:
    """Return the weight of `ClassModels` in the novelty score. Few scans cannot estimate a covariance."""
    return float(np.interp(row_count, _ROW_COUNT_RANGE, (0, 1)))


@dataclass(eq=False)
class ClassModels:
    """Adds a scan's direction from the mean scan to its embedding, and its class distance to its scores.

    Both are measured on the first derivative, whitened by the pooled within-class scatter. An untaught
    condition that lies between the classes is near all of them, but points toward none. Each class has its
    own covariance and spread, so that a variable class does not hide what differs from a uniform one.

    The log distance from the best match's class is subtracted from every score of the row. That changes no
    probability, and `NoveltyDetector.score_weight` makes the distance a factor of the novelty score.
    """

    chain: OperatorChain  # from the working grid to whitened components, shape (n, rank)
    direction_weights: np.ndarray  # shape (rank, direction_rank)
    class_axes: (
        Affine  # to the projections that each class's covariance explains, (n, class_count * class_rank)
    )
    class_terms: Affine  # to each class's squared distance without the row's squared norm, (n, class_count)
    inverse_variances: np.ndarray  # of each class's distances, shape (class_count,)
    weight: float  # from `compute_class_model_weight`

    @classmethod
    def fit(cls, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray, weight: float) -> ClassModels:
        """Fit to ``rows`` (n, band_count) on a uniform grid, with class indices from 0."""
        grid = np.arange(float(rows.shape[1]))
        chain = (*build_logarithm_chain(rows), build_savitzky_golay_operator(grid, _DERIVATIVE_WINDOW, 1))
        derivatives = apply_chain(chain, rows)
        scaling = Affine.fit_standardization(derivatives)
        scaled = scaling(derivatives)
        rank = max(1, min(_MAX_RANK, len(rows) // 3, len(grid)))
        components = np.linalg.eigh(scaled.T @ scaled)[1][:, -rank:]
        scores = scaled @ components
        means, scatter = WithinClassScatter(scores, labels, groups).compute_statistics(np.arange(len(rows)))
        variances, axes = np.linalg.eigh(scatter)
        mean_variance = variances.sum() / len(grid) + 1 / len(rows) ** 2
        stds = np.sqrt(variances.clip(0) + _DISTANCE_SHRINKAGE * mean_variance)
        whitened, means = scores @ axes / stds, means @ axes / stds
        rescaling = stds / np.sqrt(variances.clip(0) + _DIRECTION_SHRINKAGE * mean_variance)
        rescaled = whitened * rescaling
        direction_axes = np.linalg.eigh(rescaled.T @ rescaled)[1][:, -_DIRECTION_RANK:]
        class_rank = max(1, min(_MAX_CLASS_RANK, _MAX_CLASS_AXIS_COUNT // len(means), rank))
        class_axes, log_distances = zip(
            *(
                _fit_class_axes(whitened[labels == label] - mean, class_rank)
                for label, mean in enumerate(means)
            ),
            strict=True,
        )
        pooled = np.concatenate(log_distances).mean()
        log_variances = [
            (each.sum() + _PRIOR_ROW_COUNT * pooled) / (len(each) + _PRIOR_ROW_COUNT)
            for each in log_distances
        ]
        offsets = [-mean @ each for mean, each in zip(means, class_axes, strict=True)]
        return cls(
            (*chain, scaling, Affine(components @ axes / stds)),
            rescaling[:, None] * direction_axes,
            Affine(np.hstack(class_axes), np.concatenate(offsets)),
            Affine(-2 * means.T, np.square(means).sum(axis=1)),
            np.exp(-np.array(log_variances)),
            weight,
        )

    @property
    def added_width(self) -> int:
        return int(self.direction_weights.shape[1])

    @property
    def _base_weight(self) -> np.float64:
        return np.float64(1 - self.weight * (1 - _BASE_EMBEDDING_WEIGHT))

    def extend_embeddings(self, rows: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        """Return the rescaled ``embeddings`` of ``rows``, followed by `added_width` columns of directions."""
        directions = RowNormalization(centre=False)(apply_chain(self.chain, rows) @ self.direction_weights)
        return np.hstack([self._base_weight * embeddings, self.weight * directions])

    def offset_scores(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return ``scores`` (n, class_count) minus each row's weighted log distance from its best match."""
        whitened = apply_chain(self.chain, rows)
        projections = self.class_axes(whitened).reshape(*scores.shape, -1)
        squares = np.square(whitened).sum(axis=1, keepdims=True) + self.class_terms(whitened)
        squares = (squares - np.square(projections).sum(axis=2)) * self.inverse_variances
        best = np.take_along_axis(squares, scores.argmax(axis=1, keepdims=True), axis=1)
        return scores - self.weight / 2 * np.log(np.maximum(best, _MIN_SQUARED_DISTANCE))

    def add_to_graph(self, graph: GraphBuilder, rows: str, scores: str, embeddings: str) -> tuple[str, str]:
        """Add the nodes of `offset_scores` and `extend_embeddings`; return their value names."""
        node, whitened = graph.add_node, add_chain_to_graph(self.chain, graph, rows)
        shape = [
            0,
            len(self.inverse_variances),
            self.class_axes.matrix.shape[1] // len(self.inverse_variances),
        ]
        projections = node("Reshape", self.class_axes.add_to_graph(graph, whitened), shape)
        explained = node("ReduceSum", node("Mul", projections, projections), [2], keepdims=0)
        norms = node("ReduceSum", node("Mul", whitened, whitened), [1])
        squares = node("Add", norms, self.class_terms.add_to_graph(graph, whitened))
        squares = node("Mul", node("Sub", squares, explained), self.inverse_variances)
        best = node("GatherElements", squares, node("ArgMax", scores, axis=1, keepdims=1), axis=1)
        offsets = node(
            "Mul", node("Log", node("Max", best, _MIN_SQUARED_DISTANCE)), np.float64(self.weight / 2)
        )
        directions = node("MatMul", whitened, self.direction_weights)
        directions = RowNormalization(centre=False).add_to_graph(graph, directions)
        parts = node("Mul", embeddings, self._base_weight), node("Mul", directions, np.float64(self.weight))
        return node("Sub", scores, offsets), node("Concat", *parts, axis=1)


def _fit_class_axes(residuals: np.ndarray, class_rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a class's scaled principal axes (rank, class_rank), and its rows' log squared distances (n,).

    By Woodbury's identity, a squared Mahalanobis distance is the Euclidean one minus the squared projections
    on these axes. The rows' own distances are approximately leave-one-out.
    """
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    variances, axes = variances[-class_rank:].clip(0), axes[:, -class_rank:]
    axes = axes * np.sqrt(variances / (variances + _POOLED_VARIANCE))
    squares = np.square(residuals).sum(axis=1) - np.square(residuals @ axes).sum(axis=1)
    leverages = np.minimum(squares / (_POOLED_VARIANCE * len(residuals)), 0.9)
    return axes, np.log(squares.clip(0) / (1 - leverages) + 0.1)
