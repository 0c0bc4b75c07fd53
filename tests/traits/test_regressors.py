"""The numerical parts of the trait methods, against reference implementations."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge

from leafdx.methods.regression.bayesian_ridge import BayesianRidge, list_group_blocks
from leafdx.methods.regression.kernels import MaternKernel
from leafdx.methods.regression.pls import PlsRegressor, fit_component_path
from leafdx.methods.regression.spectra import EnsembleRegressor


def create_problem(count, width, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, width))
    return rows, rows @ rng.normal(size=width) + rng.normal(0, 2, count) + 10


@pytest.mark.parametrize("width", [3, 60])
def test_grouped_residuals_equal_refits(width):
    rows, targets = create_problem(30, width)
    groups = np.random.default_rng(1).permutation(np.repeat(range(7), [1, 1, 2, 3, 3, 8, 12]))
    residuals = BayesianRidge(rows).compute_residuals(targets, 2.5, list_group_blocks(groups))
    for is_test in groups == np.arange(7)[:, None]:
        expected = targets[is_test] - Ridge(2.5).fit(rows[~is_test], targets[~is_test]).predict(rows[is_test])
        np.testing.assert_allclose(residuals[is_test], expected, atol=1e-8)


def test_penalty_is_noise_variance_over_coefficient_variance():
    rows, targets = create_problem(300, 100)
    ridge = BayesianRidge(rows)
    penalty = ridge.select_penalty(targets)
    assert 2 < penalty < 8
    np.testing.assert_allclose(
        ridge.solve(targets, penalty).matrix[:, 0], Ridge(penalty).fit(rows, targets).coef_
    )


def test_whitened_kernel_reproduces_matern_covariance():
    rows = create_problem(20, 4)[0]
    kernel = MaternKernel(rows, rate=0.3)
    features = kernel.fit_whitening(kernel(rows))(kernel(rows))
    np.testing.assert_allclose(features @ features.T, Matern(np.sqrt(3) / 0.3, nu=1.5)(rows), atol=1e-6)


def test_pls_path_equals_sklearn():
    rows, targets = create_problem(40, 25)
    path = fit_component_path(rows, targets, 12)(rows)
    for count in (1, 5, 12):
        expected = PLSRegression(count, scale=False).fit(rows, targets).predict(rows)
        np.testing.assert_allclose(path[:, count - 1], expected, atol=1e-8)


@pytest.mark.parametrize("regressor_class", [EnsembleRegressor, PlsRegressor])
def test_selection_does_not_flatter_out_of_fold_error(regressor_class):
    """Replicates share a value that is pure noise, so no method can beat the mean."""
    ratios = []
    for rng in map(np.random.default_rng, range(6)):
        groups = np.repeat(range(25), 2)
        rows = rng.normal(5, 1, (25, 24))[groups] + rng.normal(0, 0.01, (50, 24))
        targets = rng.normal(size=(25, 1))[groups]
        (fold,) = regressor_class().fit(rows, targets, groups).predict_out_of_fold(rows, targets, groups)
        ratios.append(np.sqrt(np.square(fold.scores - targets).mean()) / targets.std())
    assert 1 < np.mean(ratios) < 1.4


def test_ensemble_learns_a_curve_from_more_rows_than_landmarks():
    rng = np.random.default_rng(0)
    amounts = rng.uniform(-1, 1, (700, 2))
    rows = 3 + amounts @ np.sin(np.outer([1, 2], np.linspace(0, 3, 20))) + rng.normal(0, 1e-3, (700, 20))
    targets = np.sin(3 * amounts[:, :1]) * amounts[:, 1:]
    predictor = EnsembleRegressor().fit(rows[:500], targets[:500], np.arange(500)).build_predictor()
    assert np.std(predictor.predict_scores(rows[500:])[0] - targets[500:]) < 0.1 * targets.std()
