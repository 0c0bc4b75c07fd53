import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sklearn_metrics

from leafdx import metrics
from leafdx.training.intervals import compute_episode_mean, compute_grouped_interval


def compute_wilson_interval(success_count, trial_count):
    return tuple(stats.binomtest(success_count, trial_count).proportion_ci(method="wilson"))


@given(st.integers(0, 1000), st.integers(2, 5))
def test_metrics_match_scikit_learn(seed, class_count):
    rng = np.random.default_rng(seed)
    true_labels, predicted_labels = (
        np.r_[np.arange(class_count), rng.integers(class_count, size=40)] for _ in range(2)
    )
    scores = rng.integers(6, size=len(true_labels))  # with many ties
    counts = metrics.compute_confusion_matrix(true_labels, predicted_labels, class_count)
    np.testing.assert_array_equal(counts, sklearn_metrics.confusion_matrix(true_labels, predicted_labels))
    is_true, is_predicted = true_labels == 1, predicted_labels == 1
    expected = {
        "accuracy": sklearn_metrics.accuracy_score(is_true, is_predicted),
        "sensitivity": sklearn_metrics.recall_score(is_true, is_predicted),
        "specificity": sklearn_metrics.recall_score(~is_true, ~is_predicted),
        "precision": sklearn_metrics.precision_score(is_true, is_predicted),
        "f1": sklearn_metrics.f1_score(is_true, is_predicted),
        "mcc": sklearn_metrics.matthews_corrcoef(is_true, is_predicted),
        "npv": sklearn_metrics.precision_score(~is_true, ~is_predicted),
        "fpr": is_predicted[~is_true].mean(),
        "fnr": (~is_predicted)[is_true].mean(),
    }
    assert {name: row[1] for name, row in metrics.compute_class_metrics(counts).items()} == pytest.approx(
        expected
    )
    assert metrics.compute_roc_auc(is_true, scores) == pytest.approx(
        sklearn_metrics.roc_auc_score(is_true, scores)
    )
    assert metrics.compute_balanced_accuracy(true_labels, predicted_labels) == pytest.approx(
        sklearn_metrics.balanced_accuracy_score(true_labels, predicted_labels)
    )


@pytest.mark.filterwarnings("error")
def test_undefined_metrics_are_nan():
    assert np.isnan(metrics.compute_class_metrics(np.array([[3, 0], [0, 0]]))["sensitivity"][1])
    assert np.isnan(
        [
            metrics.compute_roc_auc([True, True], [1, 2]),
            metrics.compute_accuracy([], []),
            metrics.compute_balanced_accuracy([], []),
            metrics.compute_calibration_error([], []),
            *compute_episode_mean([1])[1],
        ]
    ).all()


@pytest.mark.parametrize("correct_count", [0, 7, 20])
def test_intervals_match_scipy(correct_count):
    interval = compute_grouped_interval(np.arange(20) < correct_count, np.arange(20))
    assert interval == pytest.approx(compute_wilson_interval(correct_count, 20), abs=1e-6)
    rates = [0.5, 0.55, 0.5 + correct_count / 200]
    mean, interval = compute_episode_mean([*rates, np.nan])
    assert mean == pytest.approx(np.mean(rates))
    assert interval == pytest.approx(tuple(stats.ttest_1samp(rates, 0).confidence_interval()))


def test_calibration_error_ignores_tie_order():
    assert metrics.compute_calibration_error(
        [0.6, 0.7, 0.98, 1.0], [0, 1, 1, 1], bin_count=2
    ) == pytest.approx(0.08)
    assert metrics.compute_calibration_error([0.5] * 100, [0] * 50 + [1] * 50) == 0


def test_interval_counts_replicates_once():
    is_correct = np.arange(20) < 15
    expected = pytest.approx(compute_wilson_interval(15, 20))
    assert compute_grouped_interval(is_correct, np.arange(20)) == expected
    assert compute_grouped_interval(is_correct.repeat(10), np.arange(20).repeat(10)) == expected


def test_balanced_interval_coverage_with_nested_groups():
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(6)
    draws = (rng.random(240) < rng.beta(1.6, 0.4, 40)[groups] for _ in range(300))
    intervals = np.array([compute_grouped_interval(is_correct, groups, groups % 2) for is_correct in draws])
    assert 0.92 <= ((intervals[:, 0] <= 0.8) & (intervals[:, 1] >= 0.8)).mean() <= 0.99


@pytest.mark.parametrize(("site_count", "wilson_width"), [(3, 0.707), (10, 0.453)])
def test_balanced_interval_coverage_with_crossed_groups(site_count, wilson_width):
    rng, groups = np.random.default_rng(0), np.arange(site_count).repeat(100)
    draws = (rng.random(len(groups)) < rng.beta(8, 2, site_count)[groups] for _ in range(300))
    intervals = np.array(
        [compute_grouped_interval(is_correct, groups, np.arange(len(groups)) % 4) for is_correct in draws]
    )
    assert ((intervals[:, 0] <= 0.8) & (intervals[:, 1] >= 0.8)).mean() >= 0.95
    # The width is below Wilson's for a rate of 0.8 with each site as a single trial.
    assert np.diff(intervals).mean() < 0.9 * wilson_width


@pytest.mark.parametrize("accuracy", [0.6, 0.85, 0.95])
@pytest.mark.parametrize("correlation", [0.05, 0.5, 0.95])
def test_interval_coverage_across_correlations(accuracy, correlation):
    rng = np.random.default_rng(0)
    groups, concentration = np.arange(12).repeat(rng.integers(6, 30, 12)), 1 / correlation - 1
    rates = rng.beta(accuracy * concentration, (1 - accuracy) * concentration, (200, 12))
    low, high = np.array(
        [
            compute_grouped_interval(rng.random(len(groups)) < group_rates[groups], groups)
            for group_rates in rates
        ]
    ).T
    assert ((low <= accuracy) & (accuracy <= high)).mean() >= 0.93


@pytest.mark.parametrize("order", ["random", "by group", "one group, then evenly"])
@pytest.mark.parametrize("sizes", [[18] * 12, [40] * 3, [1, 1, 2, 5, 9, 60], [30]])
def test_interval_bounds_are_monotone(sizes, order):
    groups = np.arange(len(sizes)).repeat(sizes)
    index_in_group = np.concatenate([np.arange(size) for size in sizes])
    priority = {
        "random": np.random.default_rng(0).random(len(groups)),
        "by group": groups,
        "one group, then evenly": np.where((groups == 0) & (index_in_group > 0), 0.5, index_in_group),
    }[order]
    ranks, labels = np.argsort(np.argsort(priority, kind="stable")), np.arange(len(groups)) % 7 // 5
    bounds = np.array(
        [compute_grouped_interval(ranks < count, groups, labels) for count in range(len(groups) + 1)]
    )
    assert np.diff(bounds, axis=0).min() > -1e-7
    assert (bounds[0, 0], bounds[-1, 1]) == (0, 1)


def test_perfect_accuracy_interval_uses_group_count():
    groups = np.arange(12).repeat(18)
    perfect = compute_grouped_interval(np.ones(216, dtype=bool), groups)
    assert perfect == pytest.approx(compute_wilson_interval(12, 12))
    assert 0.74 < compute_grouped_interval(np.arange(216) % 108 > 0, groups)[0] < perfect[0]


def test_photo_diagnosis_does_not_import_scikit_learn(photo_directory, drawn_model, tmp_path):
    drawn_model.save(tmp_path / "m.leafdx")
    script = (
        "import sys, leafdx; _, data, path = sys.argv; "
        "leafdx.diagnose(data, model=leafdx.load(path), output=path + '.html'); "
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", script, photo_directory / "test", tmp_path / "m.leafdx"], check=True
    )
