"""`leafdx convert`."""

import numpy as np
import pytest

from leafdx.api.conversion import convert
from tests.inputs.file_factories import (
    INSTRUMENT_FILES,
    REFLECTANCE,
    WAVELENGTHS,
    build_dlp,
    build_table_rows,
    format_rows,
    read_samples,
    write_file,
)

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


def assert_equal_spectra(inputs, output):
    for original, converted in zip(read_samples(inputs), read_samples(output), strict=True):
        assert (converted.source.quantity, converted.source.instrument) == (
            original.source.quantity,
            original.source.instrument,
        )
        assert original.columns.items() <= converted.columns.items()
        np.testing.assert_allclose(converted.source.wavelengths, original.source.wavelengths, rtol=1e-14)
        np.testing.assert_allclose(converted.source.values, original.source.values, rtol=1e-14)


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.xlsx"])
def test_converted_table_round_trips(output, cli):
    inputs = [write_file(name, content) for name, content in INSTRUMENT_FILES.items()]
    inputs += [
        write_file("abs.csv", build_dlp("Absorbance")),
        build_table_rows(label=["=cmd()", "锈病"], plant=["007", "-x"]),
    ]
    assert f"{len(inputs) + 1} spectra of 16 bands" in cli("convert", *inputs, "-o", output).stderr
    assert_equal_spectra(inputs, output)


def test_real_instrument_files_round_trip(real_data):
    readable_paths = [
        path for path in (real_data / "instruments").glob("*/*") if not read_samples(path)[0].error
    ]
    assert len(readable_paths) == 33
    for path in readable_paths:
        convert(path, "out.csv")
        assert_equal_spectra(path, "out.csv")


def test_other_grids_are_interpolated_or_excluded(cli):
    finer = np.arange(850, 1200, 5.0)
    overlapping, disjoint = (
        write_file(name, format_rows(zip(x, finer / 2000, strict=True)))
        for name, x in [("n.txt", finer), ("f.txt", finer + 900)]
    )
    stderr = cli(
        "convert", build_table_rows(label="ab"), overlapping, disjoint, "-o", "out.csv", status=1
    ).stderr
    assert "f.txt was left out" in stderr
    assert "1 were cut or interpolated" in stderr
    samples = read_samples("out.csv")
    np.testing.assert_allclose(
        [samples[0].source.values, samples[2].source.values], [REFLECTANCE, WAVELENGTHS / 2000]
    )


def test_excluded_spectra_of_one_file_share_a_warning(cli):
    disjoint = write_file("far.csv", format_rows([WAVELENGTHS + 900, REFLECTANCE, REFLECTANCE, REFLECTANCE]))
    stderr = cli("convert", build_table_rows(label="aabb"), disjoint, "-o", "out.csv", status=1).stderr
    assert "far.csv#1, #2, #3 were left out" in stderr


def test_convert_rejects_input_as_output(cli):
    original = build_table_rows(label="ab").read_bytes()
    for inputs in ("table.csv", "."):
        assert "also an input" in cli("convert", inputs, "-o", "table.csv", status=2).stderr
    assert build_table_rows(label="ab").read_bytes() == original
    assert "photo" in cli("convert", write_file("a.jpg"), "-o", "out.csv", status=2).stderr
