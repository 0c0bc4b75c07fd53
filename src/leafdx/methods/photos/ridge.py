"""The default photo method: a ridge classifier on attention-pooled DINOv2 tokens.

It applies the Siamese paper's idea, attention and a learned comparison of few examples, to a pretrained
backbone. The metric was learned on other crops. A photo whose first view is ambiguous gets further views.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from leafdx.data.features import FeatureExtractor
from leafdx.methods.base import CalibrationPrior, Count, Estimator, Method, OutOfFoldScores, PositiveFloat
from leafdx.methods.predictors import LinearPredictor, Predictor
from leafdx.methods.ridge import RidgeSolver, compute_balanced_weights
from leafdx.photos.backbone_extractor import BackboneExtractor

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

PROJECTION_ROW_THRESHOLD = 600
_PROJECTION_BLOCK_COUNT = 6
_SINGLE_EXAMPLE_BIAS = 0.45  # added to a class's score, divided by the square root of its example count


@dataclass(frozen=True, eq=False, kw_only=True)
class RidgePredictor(LinearPredictor):
    """The embedding is the first ``symptom_width`` features, then a projection of the next ``signs.size``."""

    signs: np.ndarray  # shape (block_count, projection_width); one block of ones projects nothing away
    symptom_width: int

    def predict_scores(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, _ = super().predict_scores(features)
        start, end = self.symptom_width, self.symptom_width + self.signs.size
        if len(self.signs) == 1:
            return scores, features[:, :end]
        blocks = features[:, start:end].astype(np.float64).reshape(-1, *self.signs.shape)
        projections = np.einsum("nbd,bd->nd", blocks, self.signs)
        return scores, np.hstack([features[:, :start], projections]).astype(np.float16)

    def add_to_graph(self, graph: GraphBuilder, features: str) -> tuple[str, str]:
        node, (scores, _) = graph.add_node, super().add_to_graph(graph, features)
        start, end = self.symptom_width, self.symptom_width + self.signs.size
        blocks = node("Reshape", node("Slice", features, [start], [end], [1]), [-1, *self.signs.shape])
        projections = node("ReduceSum", node("Mul", blocks, self.signs.astype(np.float32)), [1], keepdims=0)
        return scores, node("Concat", node("Slice", features, [0], [start], [1]), projections, axis=1)


@dataclass(eq=False)
class RidgeEstimator(Estimator):
    """Class-balanced ridge regression on one-hot labels.

    The embedding is the features without the deep columns. Above `PROJECTION_ROW_THRESHOLD` rows, a sparse
    random projection makes the stored references six times smaller, and preserves distances to about 2%.
    """

    strength: PositiveFloat = 0.3  # see `RidgeSolver`
    views: Count = 3  # the most views of a photo; larger values act as 3

    stored_keys: ClassVar[Mapping[str, str]] = {
        key: key for key in ("coef_", "intercept_", "signs_", "symptom_width_")
    }
    symptom_width_ = 0  # format 1 models lack the key
    _embedding_columns = (0, 0)  # the ends of the symptom and of the shallow columns; an end of 0 means all
    # The extractor overrides the other fields with the values that were measured for its weights.
    prior = CalibrationPrior(
        inverse_temperature_log_std=0.3, novelty_threshold=1.0, confidence_threshold=0.75
    )

    def configure_extractor(self, extractor: FeatureExtractor) -> FeatureExtractor:
        assert isinstance(extractor, BackboneExtractor)
        return extractor.limit_views(self.views)

    def configure_from_extractor(self, extractor: FeatureExtractor) -> Self:
        assert isinstance(extractor, BackboneExtractor)
        self._embedding_columns = (
            extractor.prior_values.get("symptom_width", 0),
            extractor.shallow_feature_count,
        )
        return self

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        targets = np.eye(labels.max() + 1)[labels]
        return self.fit_targets(features, targets, compute_balanced_weights(labels), groups)

    def fit_targets(
        self, features: np.ndarray, targets: np.ndarray, weights: np.ndarray, groups: np.ndarray
    ) -> Self:
        """As `fit`, for any ``targets`` (n, class_count) and row ``weights`` (n,) with mean 1."""
        solver = RidgeSolver(features, weights, self.strength)
        self.coef_, self.intercept_ = (array.astype(np.float32) for array in solver.solve(targets))
        self._out_of_fold_scores = solver.predict_leave_one_group_out(targets, groups)
        self.symptom_width_, end = self._embedding_columns
        width = (end or features.shape[1]) - self.symptom_width_
        self.signs_ = np.ones((1, width), np.int8)
        if len(features) > PROJECTION_ROW_THRESHOLD:
            signs = np.random.default_rng(self.seed).choice(np.array([-1, 1], np.int8), width)
            self.signs_ = signs.reshape(_PROJECTION_BLOCK_COUNT, -1)
        return self

    def correct_class_imbalance(self, class_counts: np.ndarray) -> Self:
        """Few examples span less of their class, so its new photos score low even under balanced weights."""
        biases = _SINGLE_EXAMPLE_BIAS / np.sqrt(class_counts)
        biases -= biases.mean()
        self.intercept_ += biases
        self._out_of_fold_scores += biases
        return self

    def build_predictor(self) -> Predictor:
        return RidgePredictor(
            self.coef_, self.intercept_, signs=self.signs_, symptom_width=self.symptom_width_
        )

    def predict_out_of_fold(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> list[OutOfFoldScores]:
        testable = [label for label in np.unique(labels) if len(np.unique(groups[labels == label])) > 1]
        rows = np.flatnonzero(np.isin(labels, testable))
        return [OutOfFoldScores((rows, rows), self._out_of_fold_scores[rows])] if len(rows) else []


METHOD = Method(BackboneExtractor, RidgeEstimator)
