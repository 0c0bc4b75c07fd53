"""Rows that NumPy parses in blocks give the same samples and warnings as rows parsed one at a time."""

import io

import numpy as np
import pytest

from leafdx.spectra.readers.dispatch import read_spectra
from leafdx.tables import readers

HEADER = ["plant", *map(str, range(900, 1020, 10)), "note"]
IRREGULAR_LINES = {
    "none": lambda line: line,
    "blank line": lambda line: f"\n{line}",
    "repeated header": lambda line: f"{','.join(HEADER)}\n{line}",
    "quoted line break": lambda line: f'{line.rpartition(",")[0]},"first\nsecond, third"',
    "short row": lambda line: line[:30],
    "extra cell": lambda line: line.replace(",", ",0.5,", 1).replace("fine", "1"),
    "empty cell": lambda line: line.replace(line.split(",")[3], ""),
    "not a number": lambda line: line.replace(line.split(",")[3], "nan"),
    "sentinel": lambda line: line.replace(line.split(",")[3], "-9999"),
    "summary": lambda line: f"Mean,{line.partition(',')[2].removesuffix('fine')}",
    "footnote": lambda line: f"Scanned in May\n{line}",
}


def read_table(text, caplog):
    caplog.clear()
    samples = [
        (each.name, each.columns, each.error, each.source and each.source.values.tolist())
        for each in read_spectra("scans.csv", io.BytesIO(text.encode()))
    ]
    return samples, [message.partition("left out")[0] for message in caplog.messages]


@pytest.mark.parametrize("name", IRREGULAR_LINES)
def test_blocks_match_rows(name, monkeypatch, caplog):
    values = np.random.default_rng(0).uniform(0.1, 0.9, (200, 12)).round(6).tolist()
    lines = [",".join([f"p{index}", *map(str, row), "fine"]) for index, row in enumerate(values)]
    for index in (138, 165):  # the last line of a block, and one within a block
        lines[index] = IRREGULAR_LINES[name](lines[index])
    text = "\n".join([",".join(HEADER), *lines])
    monkeypatch.setattr(readers, "_BLOCK_CELL_COUNT", 10 * len(HEADER))
    items = next(readers.read_sheets(io.BytesIO(text.encode()))).iter_body_blocks(0, range(1, 13))
    assert sum(isinstance(item, readers.NumericBlock) for item in items) >= 6
    actual = read_table(text, caplog)
    monkeypatch.setattr(readers._TextSheet, "iter_body_blocks", readers.Sheet.iter_body_blocks)
    assert actual == read_table(text, caplog)
    assert actual[0][-1] == (f"scans.csv#{len(actual[0])}", {"plant": "p199", "note": "fine"}, "", values[-1])
