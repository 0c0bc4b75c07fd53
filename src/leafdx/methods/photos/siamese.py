"""A Siamese network with attention, which classifies a photo by its nearest support sample.

After "Research on Identification of Crop Leaf Pests and Diseases Based on Few-Shot Learning" (2023). The
support set is every training example, whereas the paper draws one for each class from the test set.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from leafdx.graphs.execution import create_session
from leafdx.methods.base import Count, Method
from leafdx.methods.networks import EMBEDDING_WIDTH, reduce_fold_budget, require_torch
from leafdx.methods.photos.base import SignatureEstimator
from leafdx.methods.photos.signatures import PIXEL_FEATURE_COUNT, add_signature_nodes
from leafdx.photos.preprocessing import FilteredPixelExtractor
from leafdx.runtime.concurrency import map_in_threads

if TYPE_CHECKING:
    from torch import nn

_EMBEDDING_DISTANCE_PER_LOGIT = 0.25


@dataclass(eq=False)
class SiameseEstimator(SignatureEstimator):
    """A class's score is ``offset_ - slope_ * d``, for the L1 distance d to its nearest support vector.

    The embedding is the subnetwork's scaled feature vector, followed by the signature.
    """

    steps: Count = 2000

    stored_keys: ClassVar[Mapping[str, str]] = {
        key: key for key in ("slope_", "offset_", "support_", "support_labels_")
    }
    prediction_batch_size = 1

    def validate_settings(self) -> None:
        require_torch("siamese")

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        from leafdx.graphs.builder import GraphBuilder
        from leafdx.methods.networks.siamese import DihedralAverage, fit_siamese_network
        from leafdx.methods.networks.training import export_network

        network = fit_siamese_network(features, labels, self.steps, self.seed)
        self._subnetwork = network.fuse_subnetwork()
        self.slope_, self.offset_ = network.log_slope.exp().item(), network.offset.item()
        traced = export_network(DihedralAverage(self._subnetwork), features, ["embedding"])
        graph = GraphBuilder()
        node, rows = graph.add_node, graph.add_input("features", np.float32, ["n", PIXEL_FEATURE_COUNT])
        vectors = node("Mul", graph.inline_graph(traced, features=rows)["embedding"], self._vector_scale)
        embeddings = node("Concat", vectors, add_signature_nodes(graph, rows, PIXEL_FEATURE_COUNT), axis=1)
        graph.add_output("embedding", embeddings, np.float32, ["n", None])
        self.graph_ = graph.serialize()
        return self._set_support(self._compute_vectors(features), labels)

    def partial_fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        vectors = np.concatenate([self.support_, self._compute_vectors(features)])
        return self._set_support(vectors, np.concatenate([self.support_labels_, labels]))

    def create_fold_estimator(self) -> Self:
        return replace(self, steps=reduce_fold_budget(self.steps))

    def get_subnetwork(self) -> nn.Sequential:
        """Return the PyTorch layers from `fit`. A model file does not store them."""
        return self._subnetwork

    @property
    def _vector_scale(self) -> float:
        return _EMBEDDING_DISTANCE_PER_LOGIT * self.slope_

    def _compute_vectors(self, features: np.ndarray) -> np.ndarray:
        """Return the subnetwork's feature vectors, shape (n, EMBEDDING_WIDTH), one row at a time."""
        session, batches = create_session(self.graph_), features[:, None]
        outputs = map_in_threads(
            lambda rows: session.run(["embedding"], {"features": rows.astype(np.float32)})[0], batches
        )
        return np.concatenate(list(outputs))[:, :EMBEDDING_WIDTH] / self._vector_scale

    def _set_support(self, vectors: np.ndarray, labels: np.ndarray) -> Self:
        """Replace the graph's scores by those against ``vectors``, retaining its embedding nodes."""
        import onnx

        from leafdx.graphs.builder import GraphBuilder

        self.support_: np.ndarray = vectors
        self.support_labels_: np.ndarray = labels
        extractor = onnx.utils.Extractor(onnx.load_from_string(self.graph_))
        embedder = extractor.extract_model(["features"], ["embedding"]).SerializeToString()
        graph = GraphBuilder()
        node, rows = graph.add_node, graph.add_input("features", np.float32, ["n", PIXEL_FEATURE_COUNT])
        embeddings = graph.inline_graph(embedder, features=rows)["embedding"]
        queries = node("Div", node("Slice", embeddings, [0], [EMBEDDING_WIDTH], [1]), self._vector_scale)
        queries, min_distances = node("Unsqueeze", queries, [1]), []
        for label in range(labels.max() + 1):
            distances = node("ReduceL1", node("Sub", queries, vectors[labels == label]), [2], keepdims=0)
            min_distances.append(node("ReduceMin", distances, [1]))
        scores = node("Sub", self.offset_, node("Mul", node("Concat", *min_distances, axis=1), self.slope_))
        graph.add_output("scores", scores, np.float32, ["n", len(min_distances)])
        graph.add_output("embedding", embeddings, np.float32, ["n", None])
        self.graph_ = graph.serialize()
        return self


METHOD = Method(FilteredPixelExtractor, SiameseEstimator)
