"""Base classes of the papers' photo estimators."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from leafdx.methods.base import CalibrationPrior, Count, GraphEstimator, OutOfFoldScores
from leafdx.methods.networks import reduce_fold_budget, require_torch
from leafdx.methods.photos.signatures import add_signature_nodes

if TYPE_CHECKING:
    from torch import nn

    from leafdx.graphs.builder import GraphBuilder


@dataclass(eq=False)
class SignatureEstimator(GraphEstimator):
    """A classifier of pixels or of handcrafted features, whose embedding is their signature."""

    supports_refit = False
    prior = CalibrationPrior(neighbour_distance=1.0, distance_log_std=0.17, novelty_threshold=1.5)

    def predict_out_of_fold(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> list[OutOfFoldScores]:
        """A signature is independent of the labels, so every example can calibrate the novelty threshold."""
        folds = super().predict_out_of_fold(features, labels, groups)
        return [replace(fold, embeddings=None) for fold in folds]

    def store_graph(self, feature_count: int, add_scores: Callable[[GraphBuilder, str], str]) -> Self:
        """Set ``graph_``. ``add_scores`` adds the nodes that map the features to the scores."""
        from leafdx.graphs.builder import GraphBuilder

        graph = GraphBuilder()
        rows = graph.add_input("features", np.float32, ["n", feature_count])
        graph.add_output("scores", add_scores(graph, rows), np.float32, ["n", None])
        graph.add_output(
            "embedding", add_signature_nodes(graph, rows, feature_count), np.float32, ["n", None]
        )
        self.graph_ = graph.serialize()
        return self


@dataclass(eq=False)
class NetworkEstimator(SignatureEstimator):
    """A PyTorch classifier. Its training time depends on ``steps``, not on the number of examples."""

    steps: Count = 1000

    method_name: ClassVar[str]
    required_module: ClassVar[str] = "torch"
    prediction_batch_size = 1

    @abstractmethod
    def fit_network(self, features: np.ndarray, labels: np.ndarray) -> nn.Module:
        """Return a trained network from rows to ``(scores, embeddings)``. PyTorch is already seeded."""

    def validate_settings(self) -> None:
        require_torch(self.method_name, self.required_module)

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        from leafdx.methods.networks.training import export_network, use_torch_seed

        with use_torch_seed(self.seed):
            traced = export_network(self.fit_network(features, labels), features)
        return self.store_graph(
            features.shape[1], lambda graph, rows: graph.inline_graph(traced, features=rows)["scores"]
        )

    def create_fold_estimator(self) -> Self:
        return replace(self, steps=reduce_fold_budget(self.steps))
