"""The base classes of the trait estimators."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from leafdx.data.features import FeatureExtractor
from leafdx.graphs.operators import OperatorChain, add_chain_to_graph, apply_chain
from leafdx.methods.base import GraphEstimator, OutOfFoldScores
from leafdx.runtime.blas_threads import limit_blas_threads
from leafdx.spectra.extractor import SpectrumExtractor
from leafdx.spectra.grids import fit_working_grid

type RegressionFit = tuple[OperatorChain, np.ndarray]  # from rows to targets; out-of-fold targets (n, k)


@dataclass(eq=False)
class Regressor(GraphEstimator):
    """An estimator of standardized targets (n, trait_count), in which NaN marks a blank cell.

    Each trait must have values in two or more groups. A photo's last feature is its `affected_percent`.
    """

    @abstractmethod
    def fit_chain(self, rows: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> RegressionFit:
        """Return the fitted operators, and each target's prediction by a fit without its group."""

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        from leafdx.graphs.builder import GraphBuilder

        with limit_blas_threads():
            chain, self._out_of_fold_scores = self.fit_chain(features.astype(np.float64), labels, groups)
            graph = GraphBuilder()
            inputs = graph.add_input("features", np.float32, ["n", features.shape[1]])
            scores = add_chain_to_graph(chain, graph, graph.add_cast(inputs, np.float64))
        for name in ("scores", "embedding"):
            graph.add_output(name, graph.add_cast(scores, np.float32), np.float32, ["n", labels.shape[1]])
        self.graph_ = graph.serialize()
        return self

    def predict_out_of_fold(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> list[OutOfFoldScores]:
        rows = np.arange(len(labels))
        return [OutOfFoldScores((rows, rows), self._out_of_fold_scores)]


@dataclass(eq=False)
class SpectrumRegressor(Regressor):
    """A regressor of rows (n, band_count). Without ``wavelengths``, the bands are evenly spaced."""

    wavelengths: np.ndarray | None = field(default=None, repr=False)

    @abstractmethod
    def fit_grid_chain(
        self, rows: np.ndarray, grid: np.ndarray, targets: np.ndarray, groups: np.ndarray
    ) -> RegressionFit:
        """As `fit_chain`, for ``rows`` (n, len(grid)) on the uniform ``grid``."""

    def configure_from_extractor(self, extractor: FeatureExtractor) -> Self:
        assert isinstance(extractor, SpectrumExtractor)
        self.wavelengths = extractor.wavelengths
        return self

    def fit_chain(self, rows: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> RegressionFit:
        wavelengths = np.arange(float(rows.shape[1])) if self.wavelengths is None else self.wavelengths
        resampling, grid = fit_working_grid(rows, wavelengths)
        chain, out_of_fold = self.fit_grid_chain(apply_chain(resampling, rows), grid, targets, groups)
        return (*resampling, *chain), out_of_fold


def create_test_masks(groups: np.ndarray, fold_count: int, seed: int) -> list[np.ndarray]:
    """Return the test mask (n,) of each shuffled grouped fold; fewer folds if groups are few."""
    unique_groups, indices = np.unique(groups, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(unique_groups))[indices] % fold_count
    return [folds == fold for fold in range(min(fold_count, len(unique_groups)))]
