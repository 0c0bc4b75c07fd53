"""A complete method in one file: the nearest class centroid."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leafdx.methods.base import Estimator, Method
from leafdx.methods.predictors import LinearPredictor
from leafdx.spectra.extractor import SpectrumExtractor


@dataclass(eq=False)
class CentroidEstimator(Estimator):
    scale: float = 1.0

    stored_keys: ClassVar = {"centroids": "centroids_"}

    def fit(self, features, labels, groups):
        self.centroids_ = np.stack([features[labels == label].mean(axis=0) for label in np.unique(labels)])
        return self

    def build_predictor(self):
        intercepts = -np.square(self.centroids_).sum(axis=1) / 2
        return LinearPredictor(self.scale * self.centroids_.T, self.scale * intercepts)


METHOD = Method(SpectrumExtractor, CentroidEstimator)
