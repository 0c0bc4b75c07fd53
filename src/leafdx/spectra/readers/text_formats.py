"""Instrument text files that consist of settings followed by columns of numbers."""

import io
import re
from collections.abc import Iterator

import numpy as np

from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import parse_axis_unit
from leafdx.spectra.readers.cells import parse_cell_values
from leafdx.spectra.readers.scan import NON_WAVELENGTH_AXIS_MESSAGE, Scan, create_scan, parse_quantity
from leafdx.tables.number_parsing import is_number, parse_number
from leafdx.tables.readers import get_row_width, read_sheets

_MAX_OCEAN_COLUMNS = 5  # Jaz puts the dark, reference and sample signals before the processed one
_SVC_ERROR_NOTE = (
    "The file's error field is not zero, which can mean detector saturation. "
    "Check the spectrum for clipped bands."
)


def read_sed(content: bytes) -> Iterator[Scan]:
    """Spectral Evolution: the reflectance column, or else the target divided by the white reference."""
    settings, lines = split_settings_and_data(content, r"Data:")
    columns = dict(zip(lines[0].lower().split("\t"), parse_numeric_columns(lines[1:]), strict=True))
    wavelengths = next(values for name, values in columns.items() if not name.startswith("chan"))
    if len(wavelengths) < int(settings.get("channels", 0)):
        raise ValueError(f"{len(wavelengths)} of {settings['channels']} channels")
    reflectance_names = [n for prefix in ("reflect", "tgt./ref.") for n in columns if n.startswith(prefix)]
    references = {name: re.sub(r"target|tgt\.", "ref.", name) for name in columns}
    targets = [name for name, reference in references.items() if name != reference and reference in columns]
    if reflectance_names:
        values = columns[reflectance_names[0]] / (100 if "%" in reflectance_names[0] else 1)
    elif targets:
        values = columns[targets[0]] / columns[references[targets[0]]]
    else:
        raise UnreadableInputError(
            "The file has neither reflectance nor a white reference. Scan again in reflectance mode."
        )
    instrument = settings.get("instrument", "").split("[")[0]
    yield create_scan(wavelengths, "nm", values, "reflectance", instrument, is_scaled=True)


def read_sig(content: bytes) -> Iterator[Scan]:
    """Spectra Vista (SVC): wavelength, reference, target, and reflectance in percent."""
    settings, lines = split_settings_and_data(content, r"data *=")
    columns = parse_numeric_columns(lines)
    if len(columns) != 4:
        raise UnreadableInputError("The file lacks SVC's four columns. Export the scan's reflectance as CSV.")
    wavelengths, values = columns[0], columns[3] / 100
    instrument = "SVC " + settings.get("instrument", "")
    # The error field has one code for the reference scan and one for the target.
    notes = (_SVC_ERROR_NOTE,) if re.search("[1-9]", settings.get("error", "")) else ()
    yield create_scan(wavelengths, "nm", values, "reflectance", instrument, is_scaled=True, notes=notes)


def read_dlp(content: bytes) -> Iterator[Scan]:
    """Texas Instruments DLP handhelds (InnoSpectra, NIRscan Nano): the reflectance or absorbance column."""
    sheet = next(read_sheets(io.BytesIO(content)))
    rows = [[cell.strip() for cell in row] for row in sheet.leading_cells]
    header_index = next((i for i, row in enumerate(rows) if row[0].lower().startswith("wavelength")), None)
    if header_index is None:
        raise ValueError("its data is missing")
    header = rows[header_index]
    settings = {row[0].rstrip(":"): row[1] for row in rows[:header_index] if len(row) > 1}
    column = next((i for i, name in enumerate(header) if parse_quantity(name) != "not stated"), None)
    if column is None:
        raise UnreadableInputError(
            "The file holds only the raw signal. Use the scan's reflectance (_r) or absorbance (_a) file."
        )
    rows = [cells for _, cells in sheet.iter_rows(header_index + 1) if is_number(cells[0])]
    if any(get_row_width(cells) > get_row_width(header) for cells in rows):
        raise UnreadableInputError(
            "The file has commas both between its numbers and inside them. "
            "Set the computer's decimal mark to a point, and save the scan again."
        )
    point_count = settings.get("Digital Resolution") or settings.get("Number of Measurement points", "")
    if len(rows) < parse_number(point_count):
        raise ValueError(f"{len(rows)} of {point_count} wavelengths")
    wavelengths, values = (np.array([parse_number(cells[c]) for cells in rows]) for c in (0, column))
    instrument = f"{settings.get('Model Name', 'NIRscan Nano')} {settings.get('Serial Number', '')}"
    yield create_scan(wavelengths, "nm", values, parse_quantity(header[column]), instrument, is_scaled=True)


def read_ocean(content: bytes) -> Iterator[Scan]:
    """Ocean Optics (SpectraSuite, OceanView, Jaz): the last column, or each row of a time series."""
    settings, lines = split_settings_and_data(content, r">>>>>Begin")
    if b"Begin Processed" in content and b">>>>>End" not in content:
        _validate_pixel_count(settings, lines)
    mode = settings.get("xaxis mode", "wavelengths").lower()
    unit = parse_axis_unit(mode)
    if unit is None and not mode.startswith("wavelength"):
        raise UnreadableInputError(NON_WAVELENGTH_AXIS_MESSAGE)
    if len(lines[0].split()) > _MAX_OCEAN_COLUMNS:
        positions, spectra = _parse_time_series(lines)
    else:
        columns = parse_numeric_columns(lines)
        positions, spectra = columns[0], [columns[-1]]
    instrument = settings.get("spectrometer") or settings.get("spectrometers", "")
    for values in spectra:
        yield create_scan(positions, unit, values, "not stated", f"Ocean Optics {instrument}")


def _validate_pixel_count(settings: dict[str, str], lines: list[str]) -> None:
    """Raise unless a file without a footer has a complete row for each pixel that its header declares."""
    pixel_count = next((v for k, v in settings.items() if re.search("p[ií]xel", k) and v.isdigit()), "")
    if not pixel_count:
        raise ValueError("it has neither an end marker nor a pixel count")
    if len(lines) < int(pixel_count):
        raise ValueError(f"{len(lines)} of {pixel_count} pixels")
    *other_precisions, last_precision = (len(re.split("[.,]", line.split()[-1] + ".")[1]) for line in lines)
    if len(set(other_precisions)) == 1 and last_precision < other_precisions[0]:
        raise ValueError("its last value is truncated")


def _parse_time_series(lines: list[str]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Parse a row of wavelengths, followed by rows that start with their time."""
    header, *rows = (line.split() for line in lines if not line.startswith(">>>>>"))
    if any(not len(header) < len(row) == len(rows[0]) for row in rows):
        raise ValueError("a row of its data is incomplete")
    return parse_cell_values(header), [parse_cell_values(row[-len(header) :]) for row in rows]


def decode_instrument_lines(content: bytes) -> list[str]:
    """Return the non-blank lines. Only ASCII is significant, so comments may be in any code page."""
    return [line.strip() for line in content.decode("utf-8-sig", "replace").splitlines() if line.strip()]


def split_settings_and_data(content: bytes, marker: str) -> tuple[dict[str, str], list[str]]:
    """Return the ``key: value`` settings above the line that matches ``marker``, and the lines below it."""
    lines = decode_instrument_lines(content)
    end = next((index for index, line in enumerate(lines) if re.match(marker, line)), None)
    if end is None:
        raise ValueError("its data is missing")
    pairs = (re.split("[:=]", line, maxsplit=1) for line in lines[:end])
    return {pair[0].strip().lower(): pair[-1].strip() for pair in pairs}, lines[end + 1 :]


def parse_numeric_columns(lines: list[str]) -> np.ndarray:
    """Parse the lines that start with a number into an array of shape (column_count, row_count)."""
    rows = [[parse_number(cell) for cell in cells] for cells in map(str.split, lines) if is_number(cells[0])]
    if not rows or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError("a row of its data is incomplete")
    return np.array(rows).T
