"""Reading of a spectra file of any format into validated samples."""

import logging
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pkgutil import resolve_name
from typing import BinaryIO

import numpy as np

from leafdx.data.samples import Quantity, Sample, Spectrum
from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import MIN_BANDS
from leafdx.spectra.readers.cells import mask_fill_values
from leafdx.spectra.readers.formats import HEADER_BYTE_COUNT, InstrumentFormat, detect_instrument_format
from leafdx.spectra.readers.scan import Scan
from leafdx.spectra.readers.table import read_table_scans

logger = logging.getLogger(__name__)
MAX_INSTRUMENT_BYTES = 100 << 20
MAX_INSTRUMENT_SPECTRA = 20_000
_LEADING_SCAN_COUNT = 200  # scans from which a file's scale and masked bands are inferred
_MIN_PERCENT, _MAX_PERCENT = 4, 150  # of the upper quartile; fractions and absorbances stay below
_MAX_LEVEL_RATIO = 4  # between scans of one file that are on the same scale
_MAX_LISTED_SCANS = 10


def read_spectra(name: str, stream: BinaryIO, quantity: Quantity | None = None) -> Iterator[Sample]:
    """Yield a file's spectra lazily. ``quantity`` applies to those that state none.

    An invalid spectrum is a sample with an error; an invalid file raises `UnreadableInputError`.
    """
    header = stream.read(HEADER_BYTE_COUNT)
    stream.seek(0)
    if not header:
        raise UnreadableInputError("The file is empty. Copy or export it again.")
    file_format = detect_instrument_format(name, header)
    if not file_format and name.lower().endswith(".dat") and b"\0" in header:
        raise UnreadableInputError("This is the vendor's own binary file. Use the CSV file saved with it.")
    scans = _read_instrument_file(file_format, stream) if file_format else read_table_scans(name, stream)
    leading_scans = list(islice(scans, _LEADING_SCAN_COUNT))
    if not leading_scans:
        raise UnreadableInputError("The file has wavelengths but no spectra. Export it again.")
    scans = _drop_masked_bands(name, leading_scans, chain(leading_scans, scans))
    if quantity != "absorbance":
        scans = _convert_percent(name, leading_scans, scans)
    for number, scan in enumerate(scans, 1):
        yield _create_sample(f"{name}#{number}" if len(leading_scans) > 1 else name, scan, quantity)


def _read_instrument_file(file_format: InstrumentFormat, stream: BinaryIO) -> Iterator[Scan]:
    content = stream.read(MAX_INSTRUMENT_BYTES + 1)
    if len(content) > MAX_INSTRUMENT_BYTES:
        raise UnreadableInputError(f"The file exceeds {MAX_INSTRUMENT_BYTES >> 20} MB. Export it in parts.")
    read_scans = resolve_name(f"{__package__}.{file_format.reader}")
    try:
        with np.errstate(all="ignore"):
            scans = list(islice(read_scans(content), MAX_INSTRUMENT_SPECTRA + 1))
    except (struct.error, ValueError, LookupError, ArithmeticError) as error:
        raise UnreadableInputError(
            f"This {file_format.name} file is damaged or truncated ({error}). Copy or export it again."
        ) from error
    if len(scans) > MAX_INSTRUMENT_SPECTRA:
        raise UnreadableInputError(
            f"The file has over {MAX_INSTRUMENT_SPECTRA:,} spectra. Export it in parts."
        )
    return (replace(scan, values=mask_fill_values(scan.values)) for scan in scans)


def _drop_masked_bands(name: str, leading_scans: list[Scan], scans: Iterator[Scan]) -> Iterator[Scan]:
    """Drop the bands that are empty in all of an instrument's ``leading_scans``.

    Users blank out noisy bands, and a table of several instruments may have the columns of all their grids.
    """
    grid = leading_scans[0].wavelengths
    if len(leading_scans) < 3 or any(scan.wavelengths is not grid for scan in leading_scans):
        return scans
    masks: dict[str, np.ndarray] = {}
    for scan in leading_scans:
        masks[scan.instrument] = masks.get(scan.instrument, False) | np.isfinite(scan.values)
    has_value = np.logical_or.reduce(list(masks.values()))
    if all(mask.all() for mask in masks.values()) or ("" in masks and has_value.mean() < 0.5):
        return scans
    if "" in masks or all(mask.sum() > 0.9 * has_value.sum() for mask in masks.values()):
        masks = dict.fromkeys(masks, has_value)  # a few empty cells are a fault, and not another grid
    if len(masked := grid[~has_value]):
        logger.warning(
            f"{name} has no values at {len(masked)} wavelengths from {masked[0]:g} nm on; left out."
        )
    grids = {instrument: grid[mask] for instrument, mask in masks.items()}

    def drop_bands(scan: Scan) -> Scan:
        if scan.instrument not in masks:  # an instrument that first occurs after the leading scans
            is_finite = np.isfinite(scan.values)
            masks[scan.instrument] = has_value if (is_finite >= has_value).all() else is_finite
            grids[scan.instrument] = grid[masks[scan.instrument]]
        if (mask := masks[scan.instrument]).sum() < MIN_BANDS:
            return scan
        return replace(scan, wavelengths=grids[scan.instrument], values=scan.values[mask])

    return (drop_bands(scan) if scan.wavelengths is grid else scan for scan in scans)


def _convert_percent(name: str, leading_scans: list[Scan], scans: Iterable[Scan]) -> Iterator[Scan]:
    """Yield ``scans`` as fractions. The median level of ``leading_scans`` gives the file's scale.

    A scan whose level differs from that median by a factor near 100 is on the other scale.
    """
    levels = sorted(level for level in map(_measure_level, leading_scans) if level is not None)
    median_level = levels[len(levels) // 2] if levels else 0.0
    is_percent = _MIN_PERCENT < median_level < _MAX_PERCENT
    other_level = median_level / 100 if is_percent else median_level * 100
    low, high = other_level / _MAX_LEVEL_RATIO, other_level * _MAX_LEVEL_RATIO
    low, high = (low, min(high, 1.5)) if is_percent else (max(low, _MIN_PERCENT), min(high, _MAX_PERCENT))
    outlier_numbers = []
    for number, scan in enumerate(scans, 1):
        if (level := _measure_level(scan, median_level)) is not None:
            if is_outlier := low < level < high:
                outlier_numbers.append(number)
            if is_percent or is_outlier:
                values = scan.values if is_percent and is_outlier else scan.values / 100
                scan = replace(scan, values=values, quantity="reflectance" if is_percent else scan.quantity)
        yield scan
    if outlier_numbers:
        logger.warning(
            "%s mixes percent and fractions. Spectra read as %s, unlike the others: %d (#%s).",
            *(name, "fractions" if is_percent else "percent", len(outlier_numbers)),
            ", #".join(map(str, outlier_numbers[:_MAX_LISTED_SCANS])),
        )


def _measure_level(scan: Scan, expected_level: float = 0.0) -> float | None:
    """Return the upper quartile of a scan that may be in percent, or None if it cannot be.

    If three evenly spaced values average near ``expected_level``, that is returned without sorting.
    """
    if scan.is_scaled or scan.quantity == "absorbance":
        return None
    probes = scan.values[len(scan.values) // 6 :: len(scan.values) // 3 + 1].tolist()
    if expected_level / 4 < sum(probes) / 3 < 2 * expected_level:
        return expected_level
    values = scan.values[:: max(1, len(scan.values) // 64)]
    values = np.sort(values[np.isfinite(values)])
    return float(values[len(values) * 3 // 4]) if len(values) else None


def _create_sample(name: str, scan: Scan, default_quantity: Quantity | None) -> Sample:
    error = scan.error
    if not error and not scan.is_finite and not np.isfinite(scan.values).all():
        missing = scan.wavelengths[~np.isfinite(scan.values)]
        others = f", nor at {len(missing) - 1} more wavelengths" if len(missing) > 1 else ""
        error = f"There is no number at {missing[0]:g} nm{others}. Fill it in, or scan the leaf again."
    quantity = default_quantity if default_quantity and scan.quantity == "not stated" else scan.quantity
    spectrum = Spectrum(scan.wavelengths, scan.values, quantity, scan.instrument, scan.notes)
    return Sample(name, None if error else spectrum, columns=scan.columns, error=error)
