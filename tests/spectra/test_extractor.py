from dataclasses import replace

import numpy as np
import pytest

from leafdx.data.issues import Issue, IssueCode
from leafdx.data.samples import Sample, Spectrum, warn_excluded_inputs
from leafdx.inference.result_formatting import format_issues
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.extractor import SpectrumExtractor
from leafdx.spectra.grids import format_wavelength_range
from leafdx.spectra.simulated import WAVELENGTHS as NM
from leafdx.spectra.simulated import simulated_samples
from leafdx.training.sample_collection import partition_valid_samples

LEAF = simulated_samples(1, 1, seed=9)[0].source.values
NOISE = np.random.default_rng(0).normal(size=len(NM))


def fit_extractor(scans, scale=1, **changes):
    changed = (replace(s.source, values=scale * s.source.values, **changes) for s in scans)
    return SpectrumExtractor().fit([replace(s, source=scan) for s, scan in zip(scans, changed, strict=True)])


def extract_scan(extractor, values, quantity="reflectance", nm=NM, instrument=""):
    return next(extractor.extract_features([Sample("scan", Spectrum(nm, values, quantity, instrument))]))


def get_features(extracted):
    assert extracted.is_trainable
    return extracted.regions[0].features


def get_note(extracted):
    return format_issues(extracted.all_issues)


@pytest.fixture(scope="module")
def extractor(scans):
    return fit_extractor(scans, instrument="MicroNIR 1")


def test_wider_finer_grid_is_interpolated(extractor):
    nm = np.arange(350.0, 2501)
    values = np.interp(nm, NM, LEAF, left=np.nan, right=np.nan)
    values[nm == 908], values[nm == 1677] = LEAF[0], LEAF[-1]
    extracted = extract_scan(extractor, values, nm=nm)
    np.testing.assert_allclose(get_features(extracted), LEAF, atol=1e-3)


def test_rounded_wavelengths_are_accepted(extractor):
    np.testing.assert_allclose(get_features(extract_scan(extractor, LEAF, nm=NM.round())), LEAF, atol=3e-3)


def test_short_grid_error_names_both_ranges(extractor):
    extracted = extract_scan(extractor, LEAF[1:], nm=NM[1:])
    assert not extracted.regions
    assert "914.3-1676.2 nm" in get_note(extracted) and "908.1-1676.2 nm" in get_note(extracted)


def test_wide_gap_is_rejected(extractor):
    band_mask = (NM < 1350) | (NM > 1500)
    assert "no bands within 1347.9-1502.8 nm" in get_note(
        extract_scan(extractor, LEAF[band_mask], nm=NM[band_mask])
    )


@pytest.mark.parametrize("training_quantity", ["reflectance", "not stated"])
@pytest.mark.parametrize(
    ("values", "quantity"),
    [(100 * LEAF, "not stated"), (-np.log10(LEAF), "absorbance"), (LEAF, "reflectance")],
)
def test_percent_and_absorbance_are_converted(scans, training_quantity, values, quantity):
    extracted = extract_scan(fit_extractor(scans, quantity=training_quantity), values, quantity)
    np.testing.assert_allclose(get_features(extracted), LEAF, rtol=1e-5)


def test_fraction_is_converted_to_percent(scans):
    extracted = extract_scan(fit_extractor(scans, 100, quantity="not stated"), LEAF)
    np.testing.assert_allclose(get_features(extracted), 100 * LEAF, rtol=1e-5)


def test_unstated_absorbance_reports_quantity_mismatch(extractor):
    extracted = extract_scan(extractor, -np.log10(LEAF), "not stated")
    assert not extracted.is_trainable
    assert extracted.all_issues == [Issue(IssueCode.QUANTITY_MISMATCH, ("reflectance",))]


@pytest.mark.parametrize(
    ("values", "quantity", "expected_code"),
    [
        (0.99 + 0.004 * NOISE, "reflectance", IssueCode.WHITE_REFERENCE),
        (99 + 0.4 * NOISE, "not stated", IssueCode.WHITE_REFERENCE),
        (0.002 * NOISE, "absorbance", IssueCode.WHITE_REFERENCE),
        (0.4 + 0 * NOISE, "reflectance", IssueCode.FLAT_SCAN),
        (0 * NOISE, "reflectance", IssueCode.FLAT_SCAN),
        (np.minimum(2.1 * LEAF, 1), "reflectance", IssueCode.SATURATED_SCAN),
    ],
)
def test_invalid_scan_reports_issue(extractor, values, quantity, expected_code):
    extracted = extract_scan(extractor, values, quantity)
    assert not extracted.is_trainable and [issue.code for issue in extracted.all_issues] == [expected_code]
    assert np.isfinite(extracted.regions[0].features).all()


def test_coarse_rounding_is_not_saturation(extractor):
    assert extract_scan(extractor, LEAF.round(2)).all_issues == []


def test_derivative_spectra_are_not_flat(scans):
    derivatives = [replace(s, source=Spectrum(NM, np.gradient(s.source.values, NM))) for s in scans]
    assert all(
        extracted.is_trainable
        for extracted in SpectrumExtractor().fit(derivatives).extract_features(derivatives)
    )


def test_invalid_samples_report_errors_in_order(extractor, scans):
    incomplete = Sample("holed", Spectrum(NM, np.where(np.arange(125) == 1, np.nan, LEAF), "reflectance"))
    samples = [
        scans[0],
        incomplete,
        Sample("a.jpg", b"\xff\xd8"),
        Sample("b.csv", None, error="Empty."),
        scans[1],
    ]
    extracted = list(extractor.extract_features(samples))
    assert [len(item.regions) for item in extracted] == [1, 0, 0, 0, 1]
    assert extracted[1].all_issues == [Issue(IssueCode.MISSING_VALUE, (914.3,))]
    assert "photo" in get_note(extracted[2]) and get_note(extracted[3]) == "Empty."
    np.testing.assert_allclose(get_features(extracted[4]), scans[1].source.values)
    with pytest.raises(LeafdxError, match="no spectrum to learn from"):
        SpectrumExtractor().fit(samples[2:4])


def test_other_instrument_reports_issue(extractor):
    assert extract_scan(extractor, LEAF, instrument="MicroNIR 1").all_issues == []
    extracted = extract_scan(extractor, LEAF, instrument="NIR-S-G1")
    assert extracted.is_trainable
    assert extracted.all_issues == [Issue(IssueCode.OTHER_INSTRUMENT, ("NIR-S-G1", "MicroNIR 1"))]


def test_grid_is_shared_range_excluding_outlier(scans):
    def crop_scan(sample, bands):
        return replace(sample, source=Spectrum(NM[bands], sample.source.values[bands], "reflectance"))

    samples = [*scans[:40], *(crop_scan(s, np.s_[20:]) for s in scans[40:]), crop_scan(scans[0], np.s_[:60])]
    extractor = SpectrumExtractor().fit(samples)
    np.testing.assert_array_equal(extractor.wavelengths, NM[20:])
    assert [len(item.regions) for item in extractor.extract_features(samples)] == [1] * len(scans) + [0]


def create_foreign_scans(grid, labels, count=99):
    spectrum = Spectrum(grid, 0.3 + 0.1 * np.sin(grid / 90), "absorbance", "Other")
    return [Sample(f"other.dx#{n + 1}", spectrum, labels[n % len(labels)]) for n in range(count)]


@pytest.mark.parametrize("limits", [(400, 880), (1200, 1500), (930, 1660)])
def test_other_instrument_file_is_excluded(scans, limits, caplog):
    primary = [replace(scan, name=f"own.csv#{n + 1}") for n, scan in enumerate(scans[::3])]
    foreign = create_foreign_scans(np.linspace(*limits, 300), [primary[0].label])
    actual, expected = SpectrumExtractor().fit([*foreign, *primary]), SpectrumExtractor().fit(primary)
    assert (actual.get_metadata(), actual.median_mean) == (expected.get_metadata(), expected.median_mean)
    warn_excluded_inputs(partition_valid_samples(actual.extract_features(foreign))[1])
    (message,) = caplog.messages
    assert message.startswith("other.dx#1 to #99 were left out")
    assert f"{limits[0]}-{limits[1]} nm" in message and format_wavelength_range(NM) in message


def test_grid_selection_prefers_many_files(scans):
    primary = [replace(scan, name=f"{n}.txt", label="ab"[n % 2]) for n, scan in enumerate(scans[:30])]
    extractor = SpectrumExtractor().fit([*create_foreign_scans(np.linspace(400, 880, 50), "ab"), *primary])
    np.testing.assert_array_equal(extractor.wavelengths, NM)


def test_instruments_with_all_classes_share_grid(scans):
    primary = [replace(scan, name=f"{n}.txt", label="ab"[n % 2]) for n, scan in enumerate(scans[:30])]
    extractor = SpectrumExtractor().fit([*create_foreign_scans(np.linspace(1200, 2000, 50), "ab"), *primary])
    np.testing.assert_array_equal(extractor.wavelengths, NM[NM > 1199])


def test_reader_notes_become_issues(extractor):
    (extracted,) = extractor.extract_features(
        [Sample("scan", Spectrum(NM, LEAF, "reflectance", notes=("Saturated.",)))]
    )
    assert extracted.is_trainable and extracted.all_issues == [
        Issue(IssueCode.READER_WARNING, ("Saturated.",))
    ]
