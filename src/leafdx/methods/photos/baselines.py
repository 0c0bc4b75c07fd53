"""The baselines of the Siamese paper and of the LSTM paper."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from annotated_types import Interval

from leafdx.graphs.operators import add_chain_to_graph
from leafdx.methods.base import Count, Method
from leafdx.methods.photos.base import NetworkEstimator, SignatureEstimator
from leafdx.methods.svm import fit_rbf_svm
from leafdx.photos.handcrafted import HandcraftedExtractor, compute_feature_scales
from leafdx.photos.preprocessing import EqualizedPixelExtractor, FilteredPixelExtractor

if TYPE_CHECKING:
    from torch import nn

    from leafdx.graphs.builder import GraphBuilder

ComponentCount = Annotated[int, Interval(ge=1, le=1000)]


@dataclass(eq=False)
class RandomForestEstimator(SignatureEstimator):
    trees: Annotated[int, Interval(ge=1, le=10_000)] = 100

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        from leafdx.graphs.tree_ensemble import add_forest_node

        forest = RandomForestClassifier(self.trees, random_state=self.seed, n_jobs=-1).fit(features, labels)

        def add_scores(graph: GraphBuilder, rows: str) -> str:
            return graph.add_node("Log", graph.add_node("Add", add_forest_node(graph, rows, forest), 0.01))

        return self.store_graph(features.shape[1], add_scores)


@dataclass(eq=False)
class PcaSvmEstimator(SignatureEstimator):
    """An SVM on principal components, which keeps the model small."""

    components: ComponentCount = 128

    def compute_scales(self, features: np.ndarray) -> np.ndarray:
        """Return the factor of each feature, shape (feature_count,)."""
        return np.full(features.shape[1], 1 / 255, np.float32)

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        from sklearn.utils.extmath import randomized_svd

        means, scales = features.mean(axis=0).astype(np.float32), self.compute_scales(features)
        centred = (features - means) * scales
        axes = randomized_svd(centred, min(self.components, *centred.shape), random_state=self.seed)[2].T
        projected = (centred @ axes).astype(np.float64)
        svm = fit_rbf_svm(projected, labels, C=10, gamma=1 / (float(projected.var(axis=0).sum()) + 1e-12))

        def add_scores(graph: GraphBuilder, rows: str) -> str:
            components = graph.add_node("MatMul", graph.add_node("Sub", rows, means), axes * scales[:, None])
            scores = add_chain_to_graph(svm, graph, graph.add_cast(components, np.float64))
            return graph.add_cast(scores, np.float32)

        return self.store_graph(features.shape[1], add_scores)


@dataclass(eq=False)
class LgpSvmEstimator(PcaSvmEstimator):
    components: ComponentCount = 256

    def compute_scales(self, features: np.ndarray) -> np.ndarray:
        return compute_feature_scales(features)


@dataclass(eq=False)
class CnnEstimator(NetworkEstimator):
    """A randomly initialized convolutional network on 64 x 64 pixels; ``method_name`` selects its layers."""

    steps: Count = 1500

    method_name = "cnn"
    required_module = "torchvision"
    training_batch_size: ClassVar[int] = 16
    learning_rate: ClassVar[float] = 3e-3

    def fit_network(self, features: np.ndarray, labels: np.ndarray) -> nn.Module:
        from leafdx.methods.networks.convolutional import build_convolutional_network
        from leafdx.methods.networks.layers import augment_pixels
        from leafdx.methods.networks.training import TrainingSchedule, train_network

        network = build_convolutional_network(self.method_name, int(labels.max()) + 1)
        schedule = TrainingSchedule(self.steps, self.training_batch_size, self.learning_rate, balanced=True)
        return train_network(network, features, labels, schedule, augment_batch=augment_pixels)


@dataclass(eq=False)
class ResNetEstimator(CnnEstimator):
    steps: Count = 200
    method_name, learning_rate = "resnet", 1e-3


@dataclass(eq=False)
class AlexNetEstimator(CnnEstimator):
    steps: Count = 500
    method_name, learning_rate = "alexnet", 3e-4


@dataclass(eq=False)
class VggEstimator(CnnEstimator):
    steps: Count = 150
    method_name, learning_rate, training_batch_size = "vgg", 3e-4, 8


class DbnEstimator(NetworkEstimator):
    """A deep belief network. Pretraining each of its two layers, and fine-tuning, takes ``steps`` steps."""

    method_name = "dbn"

    def fit_network(self, features: np.ndarray, labels: np.ndarray) -> nn.Module:
        from leafdx.methods.networks.deep_belief import pretrain_deep_belief_network
        from leafdx.methods.networks.training import train_on_features

        network = pretrain_deep_belief_network(features, int(labels.max()) + 1, self.steps)
        return train_on_features(network, features, labels, self.steps)


class GruEstimator(NetworkEstimator):
    method_name = "gru"

    def fit_network(self, features: np.ndarray, labels: np.ndarray) -> nn.Module:
        from leafdx.methods.networks.recurrent import RecurrentNetwork
        from leafdx.methods.networks.training import train_on_features

        network = RecurrentNetwork("gru", features, int(labels.max()) + 1)
        return train_on_features(network, features, labels, self.steps)


FOREST_METHOD = Method(FilteredPixelExtractor, RandomForestEstimator)
SVM_METHOD = Method(FilteredPixelExtractor, PcaSvmEstimator)
RESNET_METHOD = Method(FilteredPixelExtractor, ResNetEstimator)
ALEXNET_METHOD = Method(FilteredPixelExtractor, AlexNetEstimator)
VGG_METHOD = Method(FilteredPixelExtractor, VggEstimator)
CNN_METHOD = Method(EqualizedPixelExtractor, CnnEstimator)
LGP_SVM_METHOD = Method(HandcraftedExtractor, LgpSvmEstimator)
DBN_METHOD = Method(HandcraftedExtractor, DbnEstimator)
GRU_METHOD = Method(HandcraftedExtractor, GruEstimator)
