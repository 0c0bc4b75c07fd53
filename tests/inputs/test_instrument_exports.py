"""Reference signals, status flags and nonstandard syntax in instrument exports."""

import numpy as np
import pytest

from tests.inputs.file_factories import (
    REFLECTANCE,
    WAVELENGTHS,
    build_asd,
    build_jcamp,
    build_ocean,
    build_sig,
    format_rows,
    read_samples,
    write_file,
)

DARK = np.random.default_rng(0).normal(950, 20, len(WAVELENGTHS))
WHITE = np.linspace(20_000, 30_000, len(WAVELENGTHS))
SIGNAL = DARK + REFLECTANCE * (WHITE - DARK)


def read_spectrum(name, content):
    (sample,) = read_samples(write_file(name, content))
    assert sample.error == ""
    return sample.source


def read_error(name, content):
    (sample,) = read_samples(write_file(name, content))
    assert sample.source is None
    return sample.error


def build_jcamp_block(
    values=REFLECTANCE, title="leaf", unit="REFLECTANCE", point_count=16, pair="{}, {}\n", columns=0
):
    """A JCAMP-DX block of pairs, or of lines with `columns` values each."""
    if columns:
        rows = ([WAVELENGTHS[i], *values[i : i + columns]] for i in range(0, len(values), columns))
        data = "XYDATA=(X++(Y..Y))\n" + format_rows(rows, " ")
    else:
        data = "XYPOINTS=(XY..XY)\n" + "".join(
            map(pair.format, WAVELENGTHS[: len(values)], values, strict=True)
        )
    return (
        f"##TITLE={title}\n##JCAMP-DX=5\n##XUNITS=NANOMETERS\n##YUNITS={unit}\n##FIRSTX={WAVELENGTHS[0]}\n"
        f"##LASTX={WAVELENGTHS[-1]}\n##NPOINTS={point_count}\n##{data}##END=\n"
    )


def convert_to_decimal_commas(content):
    return content.replace(".", ",").replace(",,", "..")


@pytest.mark.parametrize("reference_unit", ["COUNTS", "REFLECTANCE"])
def test_jcamp_reference_blocks_are_dropped(reference_unit):
    references = [(DARK, "DARK SPECTRUM"), (WHITE, "Reference spectrum")]
    blocks = [build_jcamp_block(values, title, reference_unit) for values, title in references]
    spectrum = read_spectrum("scan.jdx", "".join(blocks) + build_jcamp_block(REFLECTANCE * 100))
    np.testing.assert_allclose(spectrum.values, REFLECTANCE)


@pytest.mark.parametrize(
    "header",
    [
        [["Wave", "Sample", "Dark", "Reference", "Reflectance"], ["[nm]", *["[counts]"] * 3, "[%]"]],
        [["Wellenlänge", "Probe", "Dunkel", "Referenz", "Reflexion"]],
        [["nm", "Hoja 3", "Oscuro", "Blanco", "Reflectancia (%)"]],
        [["nm", "Vzorek (counts)", "Tma (counts)", "Bílá (counts)", "Odrazivost (%)"]],
        [["Wavelength", "Échantillon", "Noir", "Référence"]],
    ],
)
def test_reference_columns_give_one_reflectance_spectrum(header):
    rows = np.array([WAVELENGTHS, SIGNAL, DARK, WHITE, REFLECTANCE * 100])[: len(header[0])].T
    spectrum = read_spectrum("scan.txt", format_rows([*header, *rows], ";"))
    np.testing.assert_allclose(spectrum.values, REFLECTANCE)
    assert spectrum.quantity == "reflectance"


@pytest.mark.parametrize("step", [1, 2.5])
@pytest.mark.parametrize("heading", ["Dark", "Dunkel"])
def test_noise_free_dark_column_is_not_an_axis(heading, step):
    dark = 950 + step * np.arange(len(WAVELENGTHS))
    rows = np.array([WAVELENGTHS, dark + REFLECTANCE * (WHITE - dark), dark, WHITE]).T
    spectrum = read_spectrum("scan.txt", format_rows([["nm", "Sample", heading, "Reference"], *rows], ";"))
    np.testing.assert_allclose([spectrum.wavelengths, spectrum.values], [WAVELENGTHS, REFLECTANCE])


@pytest.mark.parametrize("names", [["Dark", "Light", "Pale"], ["dark leaf", "white rust", "Reflectance"]])
def test_sample_names_that_resemble_references_are_kept(names):
    rows = np.array([WAVELENGTHS, REFLECTANCE, REFLECTANCE + 0.01, REFLECTANCE + 0.02]).T
    assert [
        s.columns["name"] for s in read_samples(write_file("scans.csv", format_rows([["nm", *names], *rows])))
    ] == names


@pytest.mark.parametrize(
    ("heading", "written", "expected"),
    [
        ("Transmittance (%)", REFLECTANCE * 100, REFLECTANCE),
        ("Transmission [%]", REFLECTANCE * 3, REFLECTANCE * 0.03),
        ("Transmitancia", REFLECTANCE, REFLECTANCE),
        ("%T", REFLECTANCE * 100, REFLECTANCE),
        ("Intensity (counts)", REFLECTANCE * 200, REFLECTANCE * 200),
        ("Intensität", REFLECTANCE * 200, REFLECTANCE * 200),
    ],
)
@pytest.mark.parametrize("is_transposed", [True, False])
def test_transmittance_and_counts_are_not_reflectance(heading, written, expected, is_transposed):
    rows = (
        [["nm", heading], *zip(WAVELENGTHS, written, strict=True)]
        if is_transposed
        else [[heading], WAVELENGTHS, written]
    )
    spectrum = read_spectrum("scan.csv", format_rows(rows))
    np.testing.assert_allclose(spectrum.values, expected)
    assert spectrum.quantity == "not stated"


def test_saturation_flags_give_a_warning_for_the_flagged_files_only(caplog):
    flagged = bytearray(build_asd())
    flagged[422] = 0x05
    write_file("data/flagged.asd", bytes(flagged))
    write_file("data/valid.asd", build_asd())
    for name, codes in (("flagged", "0, 2"), ("valid", "0, 0")):
        write_file(f"data/{name}.sig", build_sig().replace("data=", f"error= {codes}\ndata="))
    samples = read_samples("data")
    assert ["saturation" in "".join(s.source.notes) for s in samples] == [True, True, False, False]
    np.testing.assert_allclose([s.source.values for s in samples], [REFLECTANCE] * 4)
    assert all(part in caplog.text for part in ("flagged.asd", "flagged.sig", "VNIR, SWIR2"))
    assert "valid" not in caplog.text


@pytest.mark.parametrize(
    "layout",
    [{"pair": "{}, {}\n"}, {"pair": "{};{}\n"}, {"pair": "{},{}\n"}, {"pair": "{} {}\n"}, {"columns": 4}],
)
def test_jcamp_decimal_commas_are_parsed(layout):
    spectrum = read_spectrum("scan.jdx", convert_to_decimal_commas(build_jcamp_block(**layout)))
    np.testing.assert_allclose([spectrum.wavelengths, spectrum.values], [WAVELENGTHS, REFLECTANCE])


def test_jcamp_commas_between_integers_are_separators():
    integers = [str(round(value * 10_000)) for value in REFLECTANCE]
    np.testing.assert_allclose(
        read_spectrum("a.jdx", build_jcamp(",".join(["900", *integers]))).values, REFLECTANCE
    )
    pairs = " ".join(f"{900 + 10 * index},{value}" for index, value in enumerate(integers))
    content = build_jcamp(pairs).replace("XYDATA=(X++(Y..Y))", "XYPOINTS=(XY..XY)")
    np.testing.assert_allclose(read_spectrum("b.jdx", content).values, REFLECTANCE)


@pytest.mark.parametrize("columns", [0, 4])
def test_jcamp_missing_value_drops_the_band(columns, caplog):
    spectrum = read_spectrum(
        "scan.jdx", build_jcamp_block([*REFLECTANCE[:6], "?", *REFLECTANCE[7:]], columns=columns)
    )
    np.testing.assert_allclose(
        [spectrum.wavelengths, spectrum.values], np.delete([WAVELENGTHS, REFLECTANCE], 6, axis=1)
    )
    assert "975 nm" in caplog.text


@pytest.mark.parametrize("columns", [0, 4])
@pytest.mark.parametrize("point_count", [15, 17])
def test_jcamp_wrong_point_count_is_a_warning_if_the_axis_is_complete(columns, point_count, caplog):
    spectrum = read_spectrum("scan.jdx", build_jcamp_block(point_count=point_count, columns=columns))
    np.testing.assert_allclose([spectrum.wavelengths, spectrum.values], [WAVELENGTHS, REFLECTANCE])
    assert f"NPOINTS is {point_count}" in caplog.text


@pytest.mark.parametrize("columns", [0, 4, 16])
def test_jcamp_truncated_data_is_an_error(columns):
    assert "15 values" in read_error("scan.jdx", build_jcamp_block(REFLECTANCE[:-1], columns=columns))


def test_ocean_file_without_footer_must_have_its_pixel_count():
    content = "Number of Pixels in Processed Spectrum: 16\n" + build_ocean().partition(">>>>>End")[0]
    np.testing.assert_allclose(read_spectrum("complete.txt", content).values, REFLECTANCE)
    assert "15 of 16" in read_error("truncated.txt", "\n".join(content.splitlines()[:-1]))
