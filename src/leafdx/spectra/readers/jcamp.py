"""JCAMP-DX: one block or several, as a list of points or in any of the compressed forms."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import MAX_BANDS, parse_axis_unit
from leafdx.spectra.readers.measurements import apply_stated_scale, select_spectra
from leafdx.spectra.readers.scan import NON_WAVELENGTH_AXIS_MESSAGE, Scan, create_scan, parse_quantity
from leafdx.spectra.readers.text_formats import decode_instrument_lines
from leafdx.tables.number_parsing import parse_number

MAX_VALUES = 20_000_000  # a repeat count can expand a few bytes into many values
_MAX_POSITION_ERROR = 0.4  # in band spacings, between a line's X value and its computed position
_NUMERIC_RECORDS = ("FIRSTX", "LASTX", "DELTAX", "FIRSTY", "XFACTOR", "YFACTOR")
_DECIMAL = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_TOKEN = re.compile(rf"{_DECIMAL}(?:[Ee][-+]\d+)?|[@A-Za-s%]\d*\.?\d*|\?")
_NUMBER = re.compile(rf"{_DECIMAL}(?:[Ee][-+]?\d+)?|nan")
# A letter stands for a sign and a first digit: of a value, of a difference, or of a repeat count.
_VALUES = dict(zip("ihgfedcba@ABCDEFGHI", map(str, range(-9, 10)), strict=True))
_DIFFERENCES = dict(zip("rqponmlkj%JKLMNOPQR", map(str, range(-9, 10)), strict=True))
_REPEATS = dict(zip("STUVWXYZs", map(str, range(1, 10)), strict=True))


def read_scans(content: bytes) -> Iterator[Scan]:
    value_count = 0
    scans, headings = [], []
    for block in _iter_blocks(content):
        scan = _parse_block(block)
        value_count += len(scan.values)
        if value_count > MAX_VALUES:
            raise UnreadableInputError(f"The file has over {MAX_VALUES:,} values. Export it in parts.")
        scans.append(scan)
        headings.append((block.get("TITLE", ""), block.get("YUNITS", "")))
    if not value_count:
        raise UnreadableInputError("The file has no XYDATA or XYPOINTS block. Export the spectrum itself.")
    yield from select_spectra(scans, headings)


def _iter_blocks(content: bytes) -> Iterator[dict[str, str]]:
    """Yield the labelled records of each block that has data."""
    records: dict[str, list[str]] = {}
    record_lines: list[str] = []
    for line in decode_instrument_lines(content):
        line = line.split("$$")[0].strip()
        if not line.startswith("##"):
            record_lines.append(line)
            continue
        label, _, text = line[2:].partition("=")
        label = re.sub(r"[-_/ ]", "", label).upper()
        if label == "END":
            if {"XYDATA", "XYPOINTS"} & records.keys():
                yield {name: "\n".join(lines).strip() for name, lines in records.items()}
            records = {}
        record_lines = records[label] = [text]
    if {"XYDATA", "XYPOINTS"} & records.keys():
        raise ValueError("a block has no end")


def _parse_block(block: dict[str, str]) -> Scan:
    unit = parse_axis_unit(block.get("XUNITS", ""))
    if unit is None or "RAMAN" in block.get("DATATYPE", "").upper():
        raise UnreadableInputError(NON_WAVELENGTH_AXIS_MESSAGE)
    form, _, data = (block.get("XYDATA") or block["XYPOINTS"]).partition("\n")
    is_pairs = "++" not in form
    if _has_decimal_commas(block, data, is_pairs=is_pairs):
        data = _replace_decimal_commas(data)
    positions, values, spans_axis = (_parse_pairs if is_pairs else _parse_lines)(block, data)
    notes = []
    if "NPOINTS" in block and len(values) != parse_number(block["NPOINTS"]):
        if not spans_axis:
            raise ValueError(f"{len(values)} values, but NPOINTS is {block['NPOINTS']}")
        notes.append(
            f"NPOINTS is {block['NPOINTS']}, but the file has {len(values)} values. "
            "They span FIRSTX to LASTX, so all are read."
        )
    y_units = block.get("YUNITS", "").upper()
    scan = create_scan(
        positions,
        unit,
        values * parse_number(block.get("YFACTOR", "1")),
        parse_quantity(y_units),
        block.get("SPECTROMETERDATASYSTEM", ""),
        is_scaled=y_units == "KUBELKA-MUNK",
        title=block.get("TITLE", ""),
    )
    missing = np.isnan(scan.values)
    if 0 < missing.mean() < 0.5:
        others = f" and {missing.sum() - 1} more wavelengths" if missing.sum() > 1 else ""
        notes.append(
            f"The value is missing at {scan.wavelengths[missing][0]:g} nm{others}. The rest is read."
        )
        scan = replace(scan, wavelengths=scan.wavelengths[~missing], values=scan.values[~missing])
    return apply_stated_scale(replace(scan, notes=tuple(notes)), y_units)


def _has_decimal_commas(block: dict[str, str], data: str, *, is_pairs: bool) -> bool:
    """Whether a comma between digits in ``data`` is a decimal mark. In the standard it is a separator."""
    if "." in data or not re.search(r"\d,\d", data):
        return False
    if is_pairs:  # split at every comma, decimal numbers give no monotonic axis
        numbers = _parse_numbers(data)
        return bool(len(numbers) % 2 or abs(np.sign(np.diff(numbers[::2])).mean()) < 0.8)
    has_other_separator = re.search(r"\d,?[ \t;]+[-+]?\d", data)
    return bool(has_other_separator) or any("," in block.get(label, "") for label in _NUMERIC_RECORDS)


def _replace_decimal_commas(data: str) -> str:
    if any(run.count(",") % 2 == 0 for run in re.findall(r"\d+(?:,\d+)+", data)):
        raise ValueError("its commas are both separators and decimal marks")
    return re.sub(r"(\d+),(\d+)", r"\1.\2", data)


def _parse_numbers(data: str) -> np.ndarray:
    """Return the numbers in ``data``, with NaN for each ``?``."""
    return np.array(_NUMBER.findall(data.replace("?", " nan ")), dtype=float)


def _parse_pairs(block: dict[str, str], data: str) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the positions and values of ``(XY..XY)`` data, and whether they run from FIRSTX to LASTX."""
    positions, values = _parse_numbers(data).reshape(-1, 2).T
    positions = positions * parse_number(block.get("XFACTOR", "1"))
    ends = [parse_number(block.get(label, "")) for label in ("FIRSTX", "LASTX")]
    return positions, values, _match_positions(positions[[0, -1]], np.array(ends), positions)


def _parse_lines(block: dict[str, str], data: str) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the positions and values of ``(X++(Y..Y))`` data, and whether its X values confirm them."""
    values, line_starts = _decompress_lines(data.split("\n"))
    positions = np.linspace(parse_number(block["FIRSTX"]), parse_number(block["LASTX"]), len(values))
    stated_positions = np.array(list(line_starts.values())) * parse_number(block.get("XFACTOR", "1"))
    # Only a line in the second half of the data is displaced enough to show one lost value.
    is_verifiable = 2 * max(line_starts, default=0) >= len(values) > 0
    spans_axis = is_verifiable and _match_positions(stated_positions, positions[list(line_starts)], positions)
    return positions, np.array(values), spans_axis


def _match_positions(actual: np.ndarray, expected: np.ndarray, axis: np.ndarray) -> bool:
    spacing = np.ptp(axis) / max(len(axis) - 1, 1)
    return bool((abs(actual - expected) <= _MAX_POSITION_ERROR * spacing).all())


def _decompress_lines(lines: list[str]) -> tuple[list[float], dict[int, float]]:
    """Return the values of ``(X++(Y..Y))`` lines, and each line's X value by the index of its first value."""
    values: list[float] = []
    line_starts: dict[int, float] = {}
    lines = [line for line in lines if line]
    is_compressed = any(re.search(r"[@%A-DF-Za-df-s]|(?<![\d.])[Ee]", line) for line in lines)
    difference = None
    for line_number, line in enumerate(lines, 1):
        position, *tokens = (_TOKEN if is_compressed or "?" in line else _NUMBER).findall(line) or [""]
        # After a difference, the next line starts with the same value again, as a check.
        check_index = len(values) if difference is not None and tokens else None
        if tokens:
            line_starts[len(values) - (check_index is not None)] = parse_number(position)
        for token in tokens:
            if token[0] in _REPEATS:
                count = min(int(_REPEATS[token[0]] + token[1:]), MAX_BANDS + 1)
                values += [values[-1] + step * (difference or 0) for step in range(1, count)]
            elif token[0] in _DIFFERENCES:
                difference = float(_DIFFERENCES[token[0]] + token[1:])
                values.append(values[-1] + difference)
            else:
                difference = None
                values.append(parse_number(_VALUES.get(token[0], token[0]) + token[1:]))
            if len(values) > MAX_BANDS:
                raise ValueError(f"more than {MAX_BANDS:,} values")
        if check_index is not None:
            is_final_check = line_number == len(lines) and len(tokens) == 1  # some programs write 0 there
            if abs(values.pop(check_index) - values[check_index - 1]) > 1 and not is_final_check:
                raise ValueError(f"line {line_number} of its data fails its check")
    return values, line_starts
