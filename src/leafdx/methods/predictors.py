"""The immutable products of fitted estimators. They import no training library."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.execution import create_session
from leafdx.runtime.concurrency import map_in_threads, multiply_matrices

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

    from leafdx.graphs.builder import GraphBuilder


class Predictor(ABC):
    """Maps features to scores and to an embedding."""

    @abstractmethod
    def predict_scores(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Score rows of features.

        Parameters
        ----------
        features : ndarray of shape (n, feature_count)

        Returns
        -------
        scores : ndarray of shape (n, output_count)
            Uncalibrated logits.
        embeddings : ndarray of shape (n, embedding_width)
            Novelty detection measures Euclidean distances between these.
        """

    @abstractmethod
    def add_to_graph(self, graph: GraphBuilder, features: str) -> tuple[str, str]:
        """Add the nodes that compute `predict_scores` in float32; return its two value names."""

    def get_linear_weights(self) -> np.ndarray | None:
        """Return the weights (feature_count, output_count) if the scores are linear in the features."""
        return None


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    """The embedding is the features."""

    coefficients: np.ndarray  # float32, shape (feature_count, output_count)
    intercepts: np.ndarray  # float32, shape (output_count,)

    @cached_property
    def _float64_coefficients(self) -> np.ndarray:
        """Double precision makes a row's rounded scores independent of the batch size."""
        return np.asfortranarray(self.coefficients, np.float64)

    def predict_scores(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = multiply_matrices(features.astype(np.float64), self._float64_coefficients)
        return scores + self.intercepts, features

    def add_to_graph(self, graph: GraphBuilder, features: str) -> tuple[str, str]:
        scores = graph.add_node("Add", graph.add_node("MatMul", features, self.coefficients), self.intercepts)
        return scores, features

    def get_linear_weights(self) -> np.ndarray:
        return self.coefficients


@dataclass(frozen=True, eq=False)
class GraphPredictor(Predictor):
    """``graph`` maps float32 ``features`` to float32 ``scores`` and ``embedding``, for any row count."""

    graph: bytes
    batch_size: int = 256  # with 1, rows run in parallel, memory is constant, and no row affects another

    @cached_property
    def _session(self) -> InferenceSession:
        return create_session(self.graph)

    def predict_scores(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        session = self._session

        def run_batch(rows: np.ndarray) -> list[np.ndarray]:
            return session.run(["scores", "embedding"], {"features": rows.astype(np.float32)})

        batches = np.split(features, range(self.batch_size, len(features), self.batch_size))
        is_parallel = self.batch_size == 1 and len(batches) > 1
        outputs = map_in_threads(run_batch, batches) if is_parallel else map(run_batch, batches)
        scores, embeddings = zip(*outputs, strict=True)
        return np.concatenate(scores), np.concatenate(embeddings)

    def add_to_graph(self, graph: GraphBuilder, features: str) -> tuple[str, str]:
        outputs = graph.inline_graph(self.graph, features=features)
        return outputs["scores"], outputs["embedding"]
