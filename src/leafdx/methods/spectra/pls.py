"""Partial least squares discriminant analysis, the standard baseline of chemometrics."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leafdx.graphs.operators import Affine, OperatorChain, apply_chain
from leafdx.methods.base import Count, Method
from leafdx.methods.spectra.base import ONE_HOT_REGRESSION_PRIOR, PretreatedEstimator
from leafdx.methods.spectra.discriminants import create_inner_folds, get_test_indices
from leafdx.metrics import compute_balanced_accuracy
from leafdx.spectra.extractor import SpectrumExtractor


@dataclass(eq=False)
class PlsDaEstimator(PretreatedEstimator):
    """Regresses one-hot labels on standardized bands. Grouped cross-validation selects ``components_``."""

    most_components: Count = 30

    stored_keys: ClassVar[Mapping[str, str]] = {"components_": "components_"}
    prior = ONE_HOT_REGRESSION_PRIOR

    def fit_classifier(self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> OperatorChain:
        targets = np.eye(labels.max() + 1)[labels]
        chains, component_count = fit_pls_path(rows, targets, self.most_components), targets.shape[1]
        if folds := create_inner_folds(labels, groups, self.seed):
            predictions = []  # by fold, then by component count
            for train, test in folds:
                fold_chains = fit_pls_path(rows[train], targets[train], self.most_components)
                predictions.append([apply_chain(chain, rows[test]).argmax(axis=1) for chain in fold_chains])
            test_labels = labels[get_test_indices(folds)]
            pooled = map(np.concatenate, zip(*predictions, strict=False))
            component_count = int(np.argmax([compute_balanced_accuracy(test_labels, p) for p in pooled])) + 1
        self.components_ = min(component_count, len(chains))
        return chains[self.components_ - 1]


def fit_pls_path(rows: np.ndarray, targets: np.ndarray, max_component_count: int) -> list[OperatorChain]:
    """Return the regressions of ``targets`` (n, k) with 1, 2, ... components, all from one fit."""
    from sklearn.cross_decomposition import PLSRegression

    scaling = Affine.fit_standardization(rows)
    scaled = scaling(rows)
    rank = min(max_component_count, int(np.linalg.matrix_rank(scaled, tol=1e-4)), len(rows) - 1)
    if rank == 0 or abs(scaled.T @ targets).max() < 1e-4:  # no band is correlated with a target
        return [(Affine(np.zeros((rows.shape[1], targets.shape[1]))),)]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the residual may reach zero early
        pls = PLSRegression(rank, scale=False).fit(scaled, targets)
    return [
        (scaling, Affine(pls.x_rotations_[:, :count] @ pls.y_loadings_[:, :count].T, targets.mean(axis=0)))
        for count in range(1, rank + 1)
    ]


METHOD = Method(SpectrumExtractor, PlsDaEstimator)
