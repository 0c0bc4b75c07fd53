"""The NIR paper's system: Savitzky-Golay with a first derivative, normalization, and a 1-D CNN."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.execution import create_session
from leafdx.graphs.operators import Affine, OperatorChain, RowNormalization
from leafdx.methods.base import Count, Method, PositiveFloat
from leafdx.methods.networks import require_torch
from leafdx.methods.spectra.base import PretreatedEstimator
from leafdx.spectra.extractor import SpectrumExtractor

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


@dataclass(eq=False)
class SpectrumCnnEstimator(PretreatedEstimator):
    """Normalizes each scan and then each band. Training needs PyTorch, and inference does not."""

    steps: Count = 1000  # of 32 scans each
    l2: PositiveFloat = 1e-4

    supports_refit = False

    def validate_settings(self) -> None:
        require_torch("cnn")

    def fit_classifier(self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> OperatorChain:
        from leafdx.methods.networks.spectrum_cnn import fit_spectrum_cnn

        unit_norm = RowNormalization(centre=False)
        scaling = Affine.fit_standardization(unit_norm(rows))
        network = fit_spectrum_cnn(scaling(unit_norm(rows)), labels, self.steps, self.l2, self.seed)
        return unit_norm, scaling, _NetworkOperator(network)


@dataclass(eq=False)
class _NetworkOperator:
    graph: bytes

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return create_session(self.graph).run(["scores"], {"features": rows.astype(np.float32)})[0]

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        return graph.inline_graph(self.graph, features=graph.add_cast(rows, np.float32))["scores"]


METHOD = Method(SpectrumExtractor, SpectrumCnnEstimator)
