import tracemalloc

import numpy as np
import scipy.optimize  # noqa: F401  Imported here so that tracemalloc does not count it.

from leafdx.methods.spectra import ensemble
from leafdx.methods.spectra.stacking import StackingEstimator
from leafdx.methods.spectra.weighting import fit_member_scales, fit_stacking_weights


def generate_scores(member_count, row_count, class_count):
    rng, labels = np.random.default_rng(0), np.arange(row_count) % class_count
    scores = rng.standard_normal((member_count, row_count, class_count), dtype=np.float32)
    scores[:, np.arange(row_count), labels] += np.linspace(0, 1, member_count)[:, None]
    return scores, labels


def test_masks_match_subsets():
    scores, labels = generate_scores(6, 90, 3)
    scores, row_mask, included = scores.astype(np.float64), np.arange(90) % 4 > 0, np.arange(6) != 4
    subset, subset_labels = scores[included][:, row_mask], labels[row_mask]
    all_rows = np.ones(len(subset_labels), dtype=bool)
    scales = fit_member_scales(scores, labels, row_mask)
    np.testing.assert_allclose(scales[included], fit_member_scales(subset, subset_labels, all_rows))
    weights = fit_stacking_weights(scores, scales * included, labels, row_mask)
    np.testing.assert_allclose(
        weights[included], fit_stacking_weights(subset, scales[included], subset_labels, all_rows)
    )
    assert weights[4] == 0


def test_weighting_does_not_copy_scores():
    scores, labels = generate_scores(156, 600, 100)
    row_mask = np.arange(600) >= 100
    tracemalloc.start()
    try:
        fit_stacking_weights(scores, fit_member_scales(scores, labels, row_mask), labels, row_mask)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < scores.nbytes / 2


def test_float32_storage_matches_float64(arrays, monkeypatch):
    expected = StackingEstimator().fit(*arrays).build_predictor().predict_scores(arrays[0])[0]
    monkeypatch.setattr(ensemble, "_MAX_FLOAT64_SCORE_COUNT", 0)
    scores = StackingEstimator().fit(*arrays).build_predictor().predict_scores(arrays[0])[0]
    np.testing.assert_allclose(scores, expected, atol=0.01)
