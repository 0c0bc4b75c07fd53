"""Ridge regression whose penalty maximizes the marginal likelihood, with exact grouped residuals."""

import numpy as np

from leafdx.graphs.operators import EPSILON, Affine

_RELATIVE_PENALTIES = 10.0 ** np.arange(-7, 3.1, 0.25)  # times the mean squared norm of a centred row
_MIN_RELATIVE_EIGENVALUE = 1e-12  # of the largest; smaller ones are rounding errors


class BayesianRidge:
    """Decomposes ``features`` (n, width) once, for any targets and penalties. The intercept is free."""

    def __init__(self, features: np.ndarray) -> None:
        self._means = features.mean(axis=0)
        self._rows = rows = features - self._means
        is_dual = len(rows) <= rows.shape[1]
        eigenvalues, vectors = np.linalg.eigh(rows @ rows.T if is_dual else rows.T @ rows)
        is_retained = eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1] + EPSILON
        self._eigenvalues, vectors = eigenvalues[is_retained], vectors[:, is_retained]
        self._basis = vectors if is_dual else rows @ (vectors / np.sqrt(self._eigenvalues))  # orthonormal
        self._penalties = _RELATIVE_PENALTIES * (self._eigenvalues.sum() / len(rows) + EPSILON)

    def select_penalty(self, targets: np.ndarray) -> float:
        """Return the penalty with the highest restricted likelihood of ``targets`` (n,)."""
        centred = targets - targets.mean()
        squares = np.square(centred @ self._basis)
        shrinkages = 1 / (1 + self._eigenvalues / self._penalties[:, None])
        variances = shrinkages @ squares + max(centred @ centred - squares.sum(), 0) + EPSILON
        log_likelihoods = np.log(shrinkages).sum(axis=1) - (len(targets) - 1) * np.log(variances)
        return float(self._penalties[log_likelihoods.argmax()])

    def solve(self, targets: np.ndarray, penalty: float) -> Affine:
        """Return the map from features to one column of predictions of ``targets`` (n,)."""
        projections = (targets - targets.mean()) @ self._basis
        coefficients = self._basis @ (projections / (self._eigenvalues + penalty)) @ self._rows
        return Affine(coefficients[:, None], targets.mean() - self._means @ coefficients)

    def compute_determinations(self, penalty: float) -> np.ndarray:
        """Return the fraction (width,) of each coefficient's prior variance that the data remove."""
        loadings = self._rows.T @ self._basis
        return np.square(loadings) @ (1 / (self._eigenvalues + penalty))

    def compute_residuals(self, targets: np.ndarray, penalty: float, blocks: list[np.ndarray]) -> np.ndarray:
        """Return each row's residual (n,) under the fit without its group. See `list_group_blocks`."""
        weighted = self._basis * np.sqrt(self._eigenvalues / (self._eigenvalues + penalty))
        # The hat matrix is `factor @ factor.T`.
        factor = np.column_stack([weighted, np.full(len(targets), len(targets) ** -0.5)])
        centred = targets - targets.mean()
        residuals = centred - factor @ (centred @ factor)
        for rows in blocks:
            block, errors = factor[rows], residuals[rows, None]
            if rows.shape[1] <= factor.shape[1]:
                errors = np.linalg.solve(np.eye(rows.shape[1]) - block @ block.mT, errors)
            else:  # Woodbury's identity bounds the system by the rank
                system = np.eye(factor.shape[1]) - block.mT @ block
                errors += block @ np.linalg.solve(system, block.mT @ errors)
            residuals[rows] = errors[..., 0]
        return residuals


def list_group_blocks(groups: np.ndarray) -> list[np.ndarray]:
    """Return, for each group size, the row indices of those groups, shape (group_count, size)."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)[groups]
    return [order[sizes[order] == size].reshape(-1, size) for size in np.unique(sizes)]
