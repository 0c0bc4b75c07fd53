import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from leafdx.methods.spectra.ensemble import build_savitzky_golay_operator
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.pretreatments import (
    MultiplicativeScatterCorrection,
    Resample,
    SavitzkyGolay,
    ScanAverage,
    StandardNormalVariate,
    WavelengthRange,
)

NM = np.linspace(900, 1700, 81)
ROWS = np.random.default_rng(0).normal(size=(7, 81)).cumsum(axis=1) + 30 * np.sin(NM / 90)


@pytest.mark.parametrize(
    "transformer_class",
    [
        MultiplicativeScatterCorrection,
        Resample,
        SavitzkyGolay,
        ScanAverage,
        StandardNormalVariate,
        WavelengthRange,
    ],
)
def test_transformer_passes_estimator_checks(transformer_class):
    checks = estimator_checks.check_estimator(transformer_class(), on_skip=None)
    assert sum(check["status"] == "passed" for check in checks) > 30
    estimator_checks.check_transformer_get_feature_names_out_pandas(
        transformer_class.__name__, transformer_class()
    )
    estimator_checks.check_get_feature_names_out_error(transformer_class.__name__, transformer_class())


FRAME = pd.DataFrame(ROWS, index=list("abcdefg"), columns=[f"nm{band:g}" for band in NM])


@pytest.mark.parametrize(
    ("transformer", "expected_columns"),
    [
        (StandardNormalVariate(), FRAME.columns),
        (MultiplicativeScatterCorrection(), FRAME.columns),
        (ScanAverage(), FRAME.columns),
        (SavitzkyGolay(), FRAME.columns),
        (SavitzkyGolay(deriv=1, wavelengths=NM[::-1]), FRAME.columns[::-1]),
        (Resample(NM, [905, 1234.5, 1700]), ["905", "1234.5", "1700"]),
        (WavelengthRange(NM, 910, 930), ["nm910", "nm920", "nm930"]),
    ],
)
def test_pandas_output_preserves_index_and_names_bands(transformer, expected_columns):
    expected = pd.DataFrame(transformer.fit_transform(ROWS), FRAME.index, expected_columns)
    pipeline = make_pipeline(transformer).set_output(transform="pandas")
    pd.testing.assert_frame_equal(pipeline.fit_transform(FRAME), expected)
    pd.testing.assert_frame_equal(pipeline.transform(FRAME), expected)


def test_global_pandas_output_affects_only_public_transformers():
    with config_context(transform_output="pandas"):
        averaged = ScanAverage().fit_transform(FRAME, leaves=[0] * 7)
        assert type(build_savitzky_golay_operator(NM, 5, 1).matrix) is np.ndarray
    pd.testing.assert_series_equal(averaged.loc["c"], FRAME.mean(), check_names=False)


@pytest.mark.parametrize("deriv", [0, 1, 2])
def test_savitzky_golay_matches_scipy(deriv):
    actual = SavitzkyGolay(9, 3, deriv, NM).fit_transform(ROWS)
    np.testing.assert_allclose(actual, savgol_filter(ROWS, 9, 3, deriv, delta=10), atol=1e-12)


def test_transformers_match_chemotools():
    pytest.importorskip("chemotools")
    from chemotools import derivative, scatter, smooth

    pairs = [
        (StandardNormalVariate(), scatter.StandardNormalVariate()),
        (MultiplicativeScatterCorrection(), scatter.MultiplicativeScatterCorrection()),
        (SavitzkyGolay(9, 2, mode="nearest"), smooth.SavitzkyGolayFilter(9, 2)),
        (SavitzkyGolay(9, 2, 1, mode="nearest"), derivative.SavitzkyGolay(9, 2, 1)),
    ]
    for transformer, reference in pairs:
        expected = reference.fit(ROWS[:4]).transform(ROWS[4:].copy())
        np.testing.assert_allclose(transformer.fit(ROWS[:4]).transform(ROWS[4:]), expected, atol=1e-8)


@pytest.mark.parametrize("axis", [NM[::-1], 1e7 / np.linspace(1e7 / 1700, 1e7 / 900, 200)])
def test_derivative_is_correct_on_descending_or_nonuniform_grid(axis):
    derivative_filter = SavitzkyGolay(5, 2, 1, axis).fit([np.sin(axis / 200)])
    actual = derivative_filter.transform([np.sin(axis / 200)])[0]
    np.testing.assert_allclose(actual, np.cos(derivative_filter.wavelengths_ / 200) / 200, atol=5e-5)


def test_scatter_correction_uses_training_mean():
    correction = MultiplicativeScatterCorrection().fit(ROWS)
    np.testing.assert_allclose(correction.transform([3 * ROWS.mean(axis=0) + 5])[0], ROWS.mean(axis=0))


def test_resampling_interpolates_and_never_extrapolates():
    target = np.array([905.0, 1234.5, 1700.0])
    actual = Resample(NM[::-1], target).fit_transform(ROWS[:, ::-1])
    np.testing.assert_allclose(actual, [np.interp(target, NM, row) for row in ROWS])
    with pytest.raises(LeafdxError, match=r"900-1700 nm.*850-1000 nm"):
        Resample(NM, [850, 900, 1000]).fit(ROWS)


def test_wavelength_range_is_inclusive():
    np.testing.assert_array_equal(WavelengthRange(NM, 910, 930).fit_transform(ROWS), ROWS[:, 1:4])
    with pytest.raises(LeafdxError, match="900-1700 nm"):
        WavelengthRange(NM, 400, 700).fit(ROWS)


def test_scans_are_averaged_by_leaf():
    actual = ScanAverage().fit_transform([[1, 2], [10, 20], [3, 6]], leaves=["a", "b", "a"])
    np.testing.assert_array_equal(actual, [[2, 4], [10, 20], [2, 4]])


@pytest.mark.parametrize(
    "transformer", [SavitzkyGolay(4), SavitzkyGolay(5, 1, 2), Resample(NM[:-1]), Resample(NM * 0)]
)
def test_invalid_parameters_raise(transformer):
    with pytest.raises(LeafdxError):
        transformer.fit(ROWS)
