"""Corrupted files yield samples or error messages, never another exception or a NaN."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leafdx.inputs.discovery import read_samples_from_bytes
from leafdx.tables.number_parsing import parse_number
from tests.inputs.file_factories import (
    INSTRUMENT_FILES,
    REFLECTANCE,
    WAVELENGTHS,
    XLS_PATH,
    build_ods,
    format_rows,
)

ROWS = [["label", *WAVELENGTHS], ["a", *REFLECTANCE], ["b", *REFLECTANCE]]
SEEDS = INSTRUMENT_FILES | {
    "wide.csv": format_rows(ROWS).encode(),
    "tall.csv": format_rows(zip(*ROWS, strict=True)).encode(),
    "book.ods": build_ods(ROWS),
    "book.xls": XLS_PATH.read_bytes(),
}
FRAGMENTS = st.binary(max_size=4) | st.sampled_from(
    [b"\xff" * 4, b"\0" * 4, b'"', b"\n", b",", b"1e999", b"s99"]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), FRAGMENTS, st.booleans()), min_size=1, max_size=4)


@pytest.mark.parametrize("name", SEEDS)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=EDITS)
def test_corrupted_files_yield_samples_or_errors(name, edits):
    content = bytearray(SEEDS[name])
    for position, fragment, is_insertion in edits:
        offset = int(position * len(content))
        content[offset : offset if is_insertion else offset + len(fragment)] = fragment
    samples = read_samples_from_bytes(name, bytes(content))
    assert samples
    for sample in samples:
        if not sample.error and not isinstance(sample.source, bytes):  # an edit may write a photo signature
            assert np.isfinite(sample.source.values).all()
            assert (np.diff(sample.source.wavelengths) > 0).all()


@given(st.floats(-1e9, 1e9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_parse_number_accepts_locale_separators(number, separators):
    text = f"{number:,.4f}".translate(str.maketrans(",.", separators))
    assert parse_number(text) == pytest.approx(number, abs=1e-4)
