"""The NIR paper's back-propagation network: one sigmoid hidden layer, linear outputs, squared error."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.operators import Affine, OperatorChain
from leafdx.methods.base import Count, Method
from leafdx.methods.spectra.base import ONE_HOT_REGRESSION_PRIOR, PretreatedEstimator
from leafdx.spectra.extractor import SpectrumExtractor

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


@dataclass(eq=False)
class MlpEstimator(PretreatedEstimator):
    """Regresses one-hot labels on standardized bands, by at most ``steps`` iterations of L-BFGS."""

    hidden: Count = 24
    steps: Count = 200

    prior = ONE_HOT_REGRESSION_PRIOR

    def fit_classifier(self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> OperatorChain:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        scaling = Affine.fit_standardization(rows)
        network = MLPRegressor(
            hidden_layer_sizes=(self.hidden,),
            activation="logistic",
            solver="lbfgs",
            alpha=1.0,
            max_iter=self.steps,
            random_state=self.seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(scaling(rows), np.eye(labels.max() + 1)[labels])
        hidden_layer, output_layer = map(Affine, network.coefs_, network.intercepts_, strict=False)
        return scaling, hidden_layer, _Sigmoid(), output_layer


class _Sigmoid:
    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(rows / 2)) / 2

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        return graph.add_node("Sigmoid", rows)


METHOD = Method(SpectrumExtractor, MlpEstimator)
