"""Axes, scales and layouts of spectra tables."""

import numpy as np
import pytest

from leafdx.inputs.discovery import read_samples_from_bytes
from tests.inputs.file_factories import REFLECTANCE, WAVELENGTHS, format_rows, read_samples, write_file


def write_wide_table(headings, rows):
    return write_file("t.tsv", format_rows([["label", *headings], *(["a", *row] for row in rows)], "\t"))


@pytest.mark.parametrize("separator", [",", ".", " "])
@pytest.mark.parametrize(
    ("start", "stop", "unit"), [(10_000, 6000, ""), (4000, 9000, " cm-1"), (4000, 500, "")]
)
def test_wavenumbers_accept_thousands_separators(start, stop, unit, separator):
    wavenumbers = np.linspace(start, stop, 21)
    headings = [f"{number:,.0f}{unit}".replace(",", separator) for number in wavenumbers]
    (sample,) = read_samples(write_wide_table(headings, [np.resize(REFLECTANCE, 21)]))
    np.testing.assert_allclose(sample.source.wavelengths, np.sort(1e7 / wavenumbers))


@pytest.mark.parametrize("heading", ["{:.3f}", "{:.3f} µm"])
@pytest.mark.parametrize("start", [680, 1400])
def test_narrow_micrometre_axis_is_converted(heading, start):
    wavelengths = start + 4 * np.arange(16)
    (sample,) = read_samples(
        write_wide_table([heading.format(nm / 1000) for nm in wavelengths], [REFLECTANCE])
    )
    np.testing.assert_allclose([sample.source.wavelengths, sample.source.values], [wavelengths, REFLECTANCE])


@pytest.mark.parametrize("suffix", [".1", "_1", "...18", ""])
@pytest.mark.parametrize("heading", ["{:.0f}", "{:.2f}", "X{:.0f}", "{:.0f} nm"])
def test_duplicate_blocks_are_rejected(heading, suffix):
    headings = [heading.format(nm) for nm in WAVELENGTHS]
    (sample,) = read_samples(
        write_wide_table(
            [*headings, *(name + suffix for name in headings)], [[*REFLECTANCE, *REFLECTANCE / 2]]
        )
    )
    assert f"{headings[0] + suffix!r} repeats" in sample.error


def test_renamed_duplicate_is_distinguished_from_fine_axis():
    assert (
        "'900.1'"
        in read_samples(write_wide_table([900, 900.1, *range(910, 1050, 10)], [REFLECTANCE]))[0].error
    )
    wavelengths = 900 + np.arange(32) / 10
    (sample,) = read_samples(
        write_wide_table([f"{nm:g}" for nm in wavelengths], [np.resize(REFLECTANCE, 32)])
    )
    np.testing.assert_allclose(sample.source.wavelengths, wavelengths)


@pytest.mark.parametrize("scales", [[100, 1, 100], [1, 100, 1], [1, 100], [100] * 250 + [1]], ids=range(4))
def test_mixed_scales_are_converted_per_row(scales, caplog):
    samples = read_samples(write_wide_table(WAVELENGTHS, [REFLECTANCE * scale for scale in scales]))
    np.testing.assert_allclose([sample.source.values for sample in samples], [REFLECTANCE] * len(scales))
    assert "mixes percent and fractions" in caplog.text


def test_low_percent_scan_is_not_read_as_fraction():
    samples = read_samples(
        write_wide_table(WAVELENGTHS, [REFLECTANCE * 100, REFLECTANCE * 100, REFLECTANCE * 4])
    )
    np.testing.assert_allclose(samples[2].source.values, REFLECTANCE * 0.04)


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("sentinel", [-9999, -999, -99.9, -1, -32768, 65535, 9999, -1.23e34, 9.97e36])
def test_fill_value_is_reported_as_missing(sentinel, scale):
    values = np.array([REFLECTANCE] * 3) * scale
    values[1, 2] = sentinel
    first, second, third = read_samples(write_wide_table(WAVELENGTHS, values))
    assert "no number at 925 nm" in second.error
    np.testing.assert_allclose([first.source.values, third.source.values], [REFLECTANCE, REFLECTANCE])


@pytest.mark.parametrize(
    "values", [[9999, *np.round(REFLECTANCE[1:] * 20_000)], [-1, *np.round(REFLECTANCE[1:] * 5 - 2, 3)]]
)
def test_sentinel_within_scan_range_is_kept(values):
    np.testing.assert_allclose(read_samples(write_wide_table(WAVELENGTHS, [values]))[0].source.values, values)


@pytest.mark.parametrize("sort_by_wavelength", [False, True])
@pytest.mark.parametrize("band_count", [16, 150])
@pytest.mark.parametrize(
    "header",
    [
        ["sample", "label", "wavelength", "value"],
        ["Messung", "label", "Wellenlänge (nm)", "Reflexion"],
        ["id", "label", "variable", "R"],
    ],
)
def test_long_format_yields_one_spectrum_per_key(header, band_count, sort_by_wavelength):
    wavelengths = 900 + 5 * np.arange(band_count)
    expected = np.round([0.3 + n / 10 + 0.1 * np.sin(wavelengths / 40) for n in range(3)], 4)
    rows = [
        [n + 1, label, nm, value]
        for n, label in enumerate("aab")
        for nm, value in zip(wavelengths, expected[n], strict=True)
    ]
    if sort_by_wavelength:
        rows.sort(key=lambda row: row[2])
    samples = read_samples(write_file("t.csv", format_rows([header, *rows])))
    assert [(s.columns[header[0]], s.label) for s in samples] == [("1", "a"), ("2", "a"), ("3", "b")]
    np.testing.assert_allclose([sample.source.values for sample in samples], expected)
    np.testing.assert_allclose(samples[2].source.wavelengths, wavelengths)


def test_long_format_replicates_stay_separate():
    rows = [
        ["p", nm, value + offset]
        for offset in (0, 0.1)
        for nm, value in zip(WAVELENGTHS, REFLECTANCE, strict=True)
    ]
    samples = read_samples(write_file("t.csv", format_rows([["plant", "nm", "value"], *rows])))
    np.testing.assert_allclose([sample.source.values for sample in samples], [REFLECTANCE, REFLECTANCE + 0.1])


@pytest.mark.parametrize(
    ("encoding", "expected"), [("cp1250", "Windows-1252"), ("utf-16", "UTF-16"), ("utf-8", "")]
)
@pytest.mark.parametrize("is_upload", [False, True])
def test_encoding_warning_names_file_and_encoding(encoding, expected, is_upload, caplog):
    rows = [["label", *WAVELENGTHS], ["mączniak", *REFLECTANCE], ["rdza", *REFLECTANCE]]
    content = format_rows(rows).encode(encoding)
    samples = (
        read_samples_from_bytes("t.csv", content) if is_upload else read_samples(write_file("t.csv", content))
    )
    assert samples[1].label == "rdza"
    prefix = f"t.csv is not UTF-8, and is read as {expected}"
    assert [message.startswith(prefix) for message in caplog.messages] == [True] * bool(expected)


def test_long_format_tolerates_units_totals_and_spelling_variants():
    rows = [
        [name, f"{nm:,.0f}", value]
        for name in "ab"
        for nm, value in zip(WAVELENGTHS + 50, REFLECTANCE, strict=True)
    ]
    rows[3][0] = "A "
    samples = read_samples(
        write_file(
            "t.tsv",
            format_rows([["leaf", "Wavelength", "R"], ["", "nm", "-"], *rows, ["Total", "", 9]], "\t"),
        )
    )
    np.testing.assert_allclose([sample.source.values for sample in samples], [REFLECTANCE, REFLECTANCE])


def test_constant_spectrum_is_not_a_long_format_key():
    rows = [[nm, 0.5, value] for nm, value in zip(WAVELENGTHS, REFLECTANCE, strict=True)]
    samples = read_samples(write_file("t.csv", format_rows([["Wavelength", "a", "b"], *rows])))
    np.testing.assert_allclose(
        [sample.source.values for sample in samples], [[0.5] * len(WAVELENGTHS), REFLECTANCE]
    )


def test_linear_values_under_band_heading_are_not_an_axis():
    expected = np.round([REFLECTANCE + n / 100 for n in range(12)], 4)
    samples = read_samples(write_wide_table([f"{nm} nm" for nm in WAVELENGTHS], expected))
    np.testing.assert_allclose([sample.source.values for sample in samples], expected)
