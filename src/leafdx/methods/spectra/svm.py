"""The NIR paper's support vector machine: an RBF kernel, C = 10 and gamma = 0.01, on standardized bands."""

from dataclasses import dataclass

import numpy as np

from leafdx.graphs.operators import Affine, OperatorChain
from leafdx.methods.base import Method, PositiveFloat
from leafdx.methods.spectra.base import PretreatedEstimator
from leafdx.methods.svm import fit_rbf_svm
from leafdx.spectra.extractor import SpectrumExtractor


@dataclass(eq=False)
class SvmEstimator(PretreatedEstimator):
    C: PositiveFloat = 10.0
    gamma: PositiveFloat = 0.01

    def fit_classifier(self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> OperatorChain:
        scaling = Affine.fit_standardization(rows)
        return scaling, *fit_rbf_svm(scaling(rows), labels, self.C, self.gamma)


METHOD = Method(SpectrumExtractor, SvmEstimator)
