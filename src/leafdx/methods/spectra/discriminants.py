"""Shrinkage discriminant analysis, and the inner cross-validation of the spectra methods."""

from collections.abc import Sequence

import numpy as np

from leafdx.data.splits import Split, create_grouped_folds
from leafdx.graphs.operators import EPSILON, Affine

_MIN_FLOAT32_SHRINKAGE = 1e-3  # bounds the condition number by the width over this


def create_inner_folds(labels: np.ndarray, groups: np.ndarray, seed: int, fold_count: int = 5) -> list[Split]:
    """Return grouped folds whose training parts hold every class. A class's only group is never tested."""
    folds = []
    for train, test in create_grouped_folds(labels, groups, fold_count, seed):
        is_required = np.isin(groups[test], groups[test][~np.isin(labels[test], labels[train])])
        if not is_required.all():
            folds.append((np.union1d(train, test[is_required]), test[~is_required]))
    return folds


def get_test_indices(folds: Sequence[Split]) -> np.ndarray:
    return np.concatenate([test for _, test in folds])


def fit_discriminants(
    rows: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[Split],
    shrinkages: Sequence[float],
) -> tuple[list[Affine], np.ndarray]:
    """Fit one linear discriminant, with equal priors, for each shrinkage.

    A shrinkage is a fraction of the mean within-class variance. Also return the out-of-fold scores, shape
    (shrinkage_count, test_count, class_count), in the order of `get_test_indices`.
    """
    scatter = WithinClassScatter(rows, labels, groups)
    scores = [np.zeros((len(shrinkages), 0, labels.max() + 1))]
    for train, test in folds:
        statistics = scatter.compute_statistics(train)
        discriminants = _solve_discriminants(*statistics, len(train), shrinkages, allow_float32=True)
        test_rows = rows[test]
        scores.append(np.array([discriminant(test_rows) for discriminant in discriminants]))
    statistics = scatter.compute_statistics(np.arange(len(rows)))
    return _solve_discriminants(*statistics, len(rows), shrinkages), np.concatenate(scores, axis=1)


class WithinClassScatter:
    """The class means and the within-class scatter of subsets of whole groups.

    The effect of a plant or a day will differ in new data, so the scatter of the groups' mean residuals is
    added to that of the rows. A subset's Gram matrices are downdated from those of all rows, which costs a
    fraction of computing them for each fold.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> None:
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._means = compute_class_means(rows, labels)
        self._indicators = np.eye(len(self._means))[labels]
        self._residuals = rows - self._means[labels]
        self._group_residuals = compute_class_means(self._residuals, self._groups)
        self._group_indicators = compute_class_means(self._indicators, self._groups)
        self._gram = self._residuals.T @ self._residuals
        self._group_gram = self._group_residuals.T @ self._group_residuals

    def compute_statistics(self, subset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means (class_count, width) and the scatter (width, width) of the rows ``subset``."""
        is_excluded = np.ones(len(self._groups), dtype=bool)
        is_excluded[subset] = False
        is_included_group = np.bincount(self._groups, ~is_excluded) > 0
        excluded_rows, class_sizes = self._residuals[is_excluded], ~is_excluded @ self._indicators
        # The residuals of a class sum to zero, so those of the excluded rows give the shift of its mean.
        shifts = -(self._indicators[is_excluded].T @ excluded_rows) / class_sizes[:, None]
        removed = np.vstack([excluded_rows, np.sqrt(class_sizes)[:, None] * shifts])
        excluded_groups = self._group_residuals[~is_included_group]
        fractions = self._group_indicators * is_included_group[:, None]
        cross_terms = fractions.T @ self._group_residuals - (fractions.T @ fractions) @ shifts / 2
        row_weight, group_weight = 1 / len(subset), 1 / is_included_group.sum()
        left = np.vstack([removed, excluded_groups, cross_terms, shifts])
        right = np.vstack([removed, excluded_groups, shifts, cross_terms])
        right[: len(removed)] *= row_weight
        right[len(removed) :] *= group_weight
        scatter = row_weight * self._gram
        scatter += group_weight * self._group_gram
        scatter -= left.T @ right
        return self._means + shifts, scatter


def _solve_discriminants(
    means: np.ndarray,
    scatter: np.ndarray,
    row_count: int,
    shrinkages: Sequence[float],
    *,
    allow_float32: bool = False,
) -> list[Affine]:
    from scipy.linalg.lapack import dposv, sposv

    # With one example for each class the scatter is zero, and this becomes a nearest-mean classifier.
    variance = max(np.trace(scatter), 0) / len(scatter) + means.var(axis=0).mean() / row_count**2 + EPSILON
    means, centre = means - means.mean(axis=0), means.mean(axis=0)
    scatter, discriminants = scatter / variance, []
    for shrinkage in shrinkages:
        is_float32 = allow_float32 and shrinkage >= _MIN_FLOAT32_SHRINKAGE
        matrix = scatter.astype(np.float32 if is_float32 else np.float64)
        matrix.flat[:: len(matrix) + 1] += shrinkage
        _, solution, status = (sposv if is_float32 else dposv)(
            matrix.T, means.T, lower=True, overwrite_a=True
        )
        # The factorization fails if the subset's rows are identical, so that its scatter is rounding error.
        weights = np.zeros(solution.shape) if status else solution.astype(np.float64) / variance
        offset = -centre @ weights - (means * weights.T).sum(axis=1) / 2
        discriminants.append(Affine(weights, offset - offset.mean()))
    return discriminants


def compute_class_means(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean rows, shape (class_count, width). Each label from 0 to the maximum must occur."""
    from scipy.sparse import csr_array

    return csr_array((1 / np.bincount(labels)[labels], (labels, np.arange(len(labels))))) @ rows
