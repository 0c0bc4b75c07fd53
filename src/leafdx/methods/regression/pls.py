"""Partial least squares regression, the standard baseline of chemometrics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leafdx.graphs.operators import EPSILON, Affine, ChainSum, OperatorChain, RowNormalization, apply_chain
from leafdx.methods.base import Count
from leafdx.methods.regression.base import RegressionFit, SpectrumRegressor, create_test_masks
from leafdx.methods.spectra.ensemble import build_savitzky_golay_operator

_FOLD_COUNT = 5


@dataclass(eq=False)
class PlsRegressor(SpectrumRegressor):
    """Grouped cross-validation selects each trait's pretreatment and component count, as ``members_``."""

    most_components: Count = 20

    stored_keys: ClassVar[Mapping[str, str]] = {"members_": "members_"}

    def fit_grid_chain(
        self, rows: np.ndarray, grid: np.ndarray, targets: np.ndarray, groups: np.ndarray
    ) -> RegressionFit:
        snv = RowNormalization()
        first, second = (build_savitzky_golay_operator(grid, 11, deriv) for deriv in (1, 2))
        pretreatments: dict[str, OperatorChain] = {
            "none": (),
            "SNV": (snv,),
            "D1(11)": (first,),
            "SNV + D1(11)": (snv, first),
            "D2(11)": (second,),
        }
        tables = np.array([apply_chain(chain, rows) for chain in pretreatments.values()])
        chains, out_of_fold, self.members_ = [], np.full(targets.shape, np.nan), []
        for index, column in enumerate(targets.T):
            present = np.flatnonzero(~np.isnan(column))
            for is_test in create_test_masks(groups[present], _FOLD_COUNT, self.seed):
                train, test = present[~is_test], present[is_test]
                choice, _, operator = self._fit_best(tables[:, train], column[train], groups[train])
                out_of_fold[test, index] = operator(tables[choice, test])[:, 0]
            choice, count, operator = self._fit_best(tables[:, present], column[present], groups[present])
            name, chain = list(pretreatments.items())[choice]
            chains.append((*chain, operator, Affine(np.eye(targets.shape[1])[[index]])))
            self.members_.append({f"{name}: PLS, {count} components": 1.0})
        return (ChainSum(chains),), out_of_fold

    def _fit_best(
        self, tables: np.ndarray, targets: np.ndarray, groups: np.ndarray
    ) -> tuple[int, int, Affine]:
        """Return the index in ``tables`` (k, n, width), the component count and the fit of least error."""
        max_count = min(self.most_components, *tables.shape[1:])
        errors = np.zeros((len(tables), max_count))
        masks = create_test_masks(
            groups if np.ptp(groups) else np.arange(len(groups)), _FOLD_COUNT, self.seed
        )
        for is_test in masks if len(masks) > 1 else ():
            for table_errors, rows in zip(errors, tables, strict=True):
                path = fit_component_path(rows[~is_test], targets[~is_test], max_count)
                residuals: np.ndarray = path(rows[is_test]) - targets[is_test, None]
                table_errors += (residuals**2).sum(axis=0)
        choice, column = divmod(int(errors.argmin()), max_count)
        path = fit_component_path(tables[choice], targets, column + 1)
        return choice, column + 1, path.fuse_operator(Affine(np.eye(column + 1)[:, -1:]))


def fit_component_path(rows: np.ndarray, targets: np.ndarray, max_count: int) -> Affine:
    """Return the operator whose column ``i`` predicts ``targets`` (n,) with ``i + 1`` components.

    It deflates only the covariance, which for one target equals NIPALS at a fraction of its cost.
    """
    means = rows.mean(axis=0)
    centred = rows - means
    covariance, total = (targets - targets.mean()) @ centred, np.einsum("ij,ij", centred, centred)
    rotations, loadings, steps = np.zeros((3, max_count, rows.shape[1]))
    for index in range(max_count):
        rotation = covariance - loadings @ covariance @ rotations
        scores = centred @ rotation
        if (variance := scores @ scores) <= 1e-18 * total * (rotation @ rotation) + EPSILON:
            break  # the rank or the residual is exhausted
        slope = rotation @ covariance / variance
        rotations[index], loadings[index], steps[index] = (
            rotation,
            scores @ centred / variance,
            slope * rotation,
        )
        covariance -= slope * variance * loadings[index]
    coefficients = steps.cumsum(axis=0).T
    return Affine(coefficients, targets.mean() - means @ coefficients)
