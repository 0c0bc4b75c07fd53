"""Base classes of the spectra estimators: the working grid, the pretreatment and the novelty embedding."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, Self, get_args

import numpy as np
from annotated_types import Ge

from leafdx.data.features import FeatureExtractor
from leafdx.graphs.operators import (
    Affine,
    Operator,
    OperatorChain,
    RowNormalization,
    ScatterCorrection,
    add_chain_to_graph,
    apply_chain,
)
from leafdx.methods.base import CalibrationPrior, Count, GraphEstimator
from leafdx.methods.spectra.class_models import ClassModels
from leafdx.methods.spectra.discriminants import create_inner_folds, fit_discriminants, get_test_indices
from leafdx.methods.spectra.ensemble import build_savitzky_golay_operator
from leafdx.methods.spectra.novelty_embedding import NoveltyEmbedding
from leafdx.methods.spectra.weighting import fit_inverse_temperatures
from leafdx.runtime.blas_threads import limit_blas_threads
from leafdx.spectra.extractor import SpectrumExtractor
from leafdx.spectra.grids import fit_working_grid

Pretreatment = Literal["SNV", "MSC", "SG", "SG + D1"]
PRETREATMENTS: tuple[Pretreatment, ...] = get_args(Pretreatment)
ONE_HOT_REGRESSION_PRIOR = CalibrationPrior(inverse_temperature=4.0)  # for scores near 0 and 1
_FILTER_CANDIDATES = ((11, 2), (5, 2), (7, 3), (17, 2), (17, 3), (25, 2))  # the first is the fallback
_FILTER_SHRINKAGES = (1e-3, 0.1)


@dataclass(eq=False)
class SpectrumEstimator(GraphEstimator):
    """A classifier of rows (n, band_count). Without ``wavelengths``, the bands are evenly spaced."""

    wavelengths: np.ndarray | None = field(default=None, repr=False)

    @abstractmethod
    def fit_chain(
        self, rows: np.ndarray, grid: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> OperatorChain:
        """Return the operators that map ``rows`` (n, len(grid)), on the uniform ``grid``, to scores."""

    def fit_class_models(
        self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> ClassModels | None:
        """Return the class models that refine the novelty score, if any. It runs after `fit_chain`."""
        return None

    def configure_from_extractor(self, extractor: FeatureExtractor) -> Self:
        assert isinstance(extractor, SpectrumExtractor)
        self.wavelengths = extractor.wavelengths
        return self

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        from leafdx.graphs.builder import GraphBuilder

        rows, band_count = np.asarray(features, dtype=np.float64), features.shape[1]
        wavelengths = np.arange(float(band_count)) if self.wavelengths is None else self.wavelengths
        with limit_blas_threads():
            resampling, grid = fit_working_grid(rows, wavelengths)
            rows = apply_chain(resampling, rows)
            chain, embedding = self.fit_chain(rows, grid, labels, groups), NoveltyEmbedding.fit(rows, labels)
            graph = GraphBuilder()
            inputs = graph.add_cast(graph.add_input("features", np.float32, ["n", band_count]), np.float64)
            spectra = add_chain_to_graph(resampling, graph, inputs)
            outputs = add_chain_to_graph(chain, graph, spectra), embedding.add_to_graph(graph, spectra)
            widths = [int(labels.max()) + 1, embedding.width]
            if class_models := self.fit_class_models(rows, labels, groups):
                outputs = class_models.add_to_graph(graph, spectra, *outputs)
                widths[1] += class_models.added_width
            for name, value, width in zip(("scores", "embedding"), outputs, widths, strict=True):
                graph.add_output(name, graph.add_cast(value, np.float32), np.float32, ["n", width])
        self.graph_ = graph.serialize()
        return self


@dataclass(eq=False)
class PretreatedEstimator(SpectrumEstimator):
    """One pretreatment followed by a classifier: the NIR paper's methods, and PLS-DA.

    After "Identification of Disease Type of Tobacco Leaves Based on Near Infrared Spectroscopy and
    Convolutional Neural Network" (2024). It gives no Savitzky-Golay window or order, so grouped
    cross-validation of a linear discriminant on the training data selects them, as ``filter_``.
    """

    pretreatment: Pretreatment = "SG + D1"
    window: Annotated[int, Ge(3)] | None = None  # in bands of the working grid; None selects it and the order
    polyorder: Count = 2

    stored_keys: ClassVar[Mapping[str, str]] = {"filter_": "filter_"}

    @abstractmethod
    def fit_classifier(self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> OperatorChain:
        """Return the operators that map pretreated ``rows`` (n, band_count) to scores."""

    def fit_chain(
        self, rows: np.ndarray, grid: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> OperatorChain:
        pretreatment = self.fit_pretreatment(rows, grid, labels, groups)
        return (pretreatment, *self.fit_classifier(pretreatment(rows), labels, groups))

    def fit_pretreatment(
        self, rows: np.ndarray, grid: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> Operator:
        if self.pretreatment == "SNV":
            return RowNormalization()
        if self.pretreatment == "MSC":
            return ScatterCorrection(rows.mean(axis=0))
        candidates = _FILTER_CANDIDATES if self.window is None else ((self.window, self.polyorder),)
        deriv, best_index = int(self.pretreatment != "SG"), 0
        filters = [build_savitzky_golay_operator(grid, window, deriv, order) for window, order in candidates]
        if len(filters) > 1 and (folds := create_inner_folds(labels, groups, self.seed)):
            scores = []
            for filtered in (operator(rows) for operator in filters):
                scaled = Affine.fit_standardization(filtered)(filtered)
                scores.append(fit_discriminants(scaled, labels, groups, folds, _FILTER_SHRINKAGES)[1])
            _, losses = fit_inverse_temperatures(np.concatenate(scores), labels[get_test_indices(folds)])
            best_index = int(losses.argmin()) // len(_FILTER_SHRINKAGES)
        self.filter_ = list(candidates[best_index])
        return filters[best_index]
