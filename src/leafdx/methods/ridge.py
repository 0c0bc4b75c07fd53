"""Weighted ridge regression, with exact leave-one-group-out scores."""

import numpy as np


class RidgeSolver:
    """Factorizes ``features`` (n, feature_count) once; each set of targets then costs one matrix product.

    The penalty is ``strength`` times the rows' weighted mean squared distance from their mean.
    """

    def __init__(self, features: np.ndarray, weights: np.ndarray, strength: float) -> None:
        rows: np.ndarray = features.astype(np.float64 if len(features) < 2000 else np.float32)
        self._normalized_weights = (weights / weights.sum()).astype(rows.dtype)
        self._feature_means = self._normalized_weights @ rows
        rows -= self._feature_means
        penalty = strength * max(float(self._normalized_weights @ np.einsum("ij,ij->i", rows, rows)), 1e-12)
        # `_pseudoinverse` maps targets to coefficients. The smaller of the dual and primal systems is solved.
        if len(rows) <= rows.shape[1]:
            gram = rows @ rows.T
            gram[np.diag_indices_from(gram)] += penalty / weights
            self._pseudoinverse = _solve_positive_definite(gram, rows).T
        else:
            weighted = rows.T * weights.astype(rows.dtype)
            scatter = weighted @ rows
            scatter[np.diag_indices_from(scatter)] += penalty
            self._pseudoinverse = _solve_positive_definite(scatter, weighted)
        self._rows = rows

    def solve(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients (feature_count, k) and intercepts (k,) for ``targets`` (n, k)."""
        target_means = self._normalized_weights @ targets
        coefficients = self._pseudoinverse @ (targets - target_means).astype(self._pseudoinverse.dtype)
        return coefficients, target_means - self._feature_means @ coefficients

    def predict_leave_one_group_out(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return each row's scores, shape (n, k), from the fit without its group."""
        coefficients, _ = self.solve(targets)
        residuals = targets - self._normalized_weights @ targets - self._rows @ coefficients
        leverage = np.einsum("ij,ji->i", self._rows, self._pseudoinverse) + self._normalized_weights
        scores = targets - residuals / (1 - leverage).clip(1e-9)[:, None]
        unique_groups, sizes = np.unique(groups, return_counts=True)
        for rows in (np.flatnonzero(groups == group) for group in unique_groups[sizes > 1]):
            hat = self._rows[rows] @ self._pseudoinverse[:, rows] + self._normalized_weights[rows]
            scores[rows] = targets[rows] - np.linalg.lstsq(np.eye(len(rows)) - hat, residuals[rows])[0]
        return scores


def _solve_positive_definite(matrix: np.ndarray, right_side: np.ndarray) -> np.ndarray:
    """SciPy is slow to import, so only large systems use it: it keeps them in float32."""
    if matrix.dtype == np.float64:
        return np.linalg.inv(matrix) @ right_side
    from scipy.linalg import cho_factor, cho_solve

    return cho_solve(cho_factor(matrix, overwrite_a=True), right_side, check_finite=False)


def compute_balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Return row weights (n,) that average 1 and give each class the same total."""
    counts = np.bincount(labels)
    return len(labels) / (len(counts) * counts[labels])
