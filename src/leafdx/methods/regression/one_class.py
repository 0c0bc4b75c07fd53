"""The estimators of a model without classes. They supply only the embedding for novelty detection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from leafdx.graphs.operators import Affine, OperatorChain
from leafdx.methods.base import CalibrationPrior, Estimator, OutOfFoldScores
from leafdx.methods.predictors import LinearPredictor, Predictor
from leafdx.methods.regression.base import create_test_masks
from leafdx.methods.spectra.base import SpectrumEstimator
from leafdx.methods.spectra.novelty_embedding import NoveltyEmbedding
from leafdx.runtime.blas_threads import limit_blas_threads

_FOLD_COUNT = 3


@dataclass(eq=False)
class OneClassSpectrumEstimator(SpectrumEstimator):
    def fit_chain(
        self, rows: np.ndarray, grid: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> OperatorChain:
        self._rows = rows
        return (Affine(np.zeros((rows.shape[1], 1))),)

    def predict_out_of_fold(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> list[OutOfFoldScores]:
        folds = []
        with limit_blas_threads():
            for is_test in create_test_masks(groups, _FOLD_COUNT, self.seed):
                train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
                embeddings = NoveltyEmbedding.fit(self._rows[train], labels[train])(self._rows)
                folds.append(OutOfFoldScores((train, test), np.zeros((len(test), 1)), embeddings))
        return folds


@dataclass(eq=False)
class OneClassPhotoEstimator(Estimator):
    """The embedding is the features."""

    stored_keys: ClassVar[Mapping[str, str]] = {"feature_count": "feature_count_"}
    prior = CalibrationPrior(distance_log_std=0.15)

    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        self.feature_count_ = features.shape[1]
        return self

    def build_predictor(self) -> Predictor:
        return LinearPredictor(np.zeros((self.feature_count_, 1), np.float32), np.zeros(1, np.float32))

    def predict_out_of_fold(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> list[OutOfFoldScores]:
        return []
