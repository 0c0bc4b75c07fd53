"""ASD's binary files: a header of 484 bytes, the spectrum, and from version 2 the white reference."""

import struct
from collections.abc import Iterator

import numpy as np

from leafdx.data.samples import Quantity
from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.scan import Scan, create_scan

_HEADER_SIZE = 484
_DTYPES = {0: "<f4", 1: "<i4", 2: "<f8"}
_REFLECTANCE, _TRANSMITTANCE, _ABSORBANCE = 1, 6, 8
_QUANTITIES: dict[int, Quantity] = {_TRANSMITTANCE: "not stated", _ABSORBANCE: "absorbance"}
_FLAGS_OFFSET = 422
_SATURATION_BITS = {0x01: "VNIR", 0x02: "SWIR1", 0x04: "SWIR2"}
_COOLER_ALARM_BITS = 0x18


def read_scans(content: bytes) -> Iterator[Scan]:
    """From version 2, a file holds raw counts whatever its data type, and a white reference."""
    if content[:2].lower() != b"as":
        raise ValueError("the signature is missing")
    data_type, first_wavelength, step, number_format, band_count = struct.unpack_from(
        "<B4x2fB4xH", content, 186
    )
    (serial,) = struct.unpack_from("<H", content, 400)
    stored = np.frombuffer(content, _DTYPES[number_format], band_count, _HEADER_SIZE)
    values, has_reference = stored, data_type in (_REFLECTANCE, _TRANSMITTANCE, _ABSORBANCE)
    if content[2:3].isdigit():
        start = _HEADER_SIZE + stored.nbytes
        has_reference, description_size = struct.unpack_from("<H16xH", content, start)
        values = stored / np.frombuffer(content, stored.dtype, band_count, start + 20 + description_size)
        if data_type == _ABSORBANCE:
            values = -np.log10(values)
    if not has_reference:
        raise UnreadableInputError(
            "The scan has counts or radiance but no white reference, so it gives no reflectance. "
            "Take a white reference and scan again."
        )
    wavelengths = np.round(first_wavelength + step * np.arange(band_count), 3)
    quantity = _QUANTITIES.get(data_type, "reflectance")
    notes = tuple(_describe_flags(content[_FLAGS_OFFSET]))
    yield create_scan(wavelengths, "nm", values, quantity, f"ASD {serial}", is_scaled=True, notes=notes)


def _describe_flags(flags: int) -> Iterator[str]:
    if detectors := [name for bit, name in _SATURATION_BITS.items() if flags & bit]:
        yield (
            f"The instrument flagged detector saturation ({', '.join(detectors)}). "
            "Optimise it, take a new white reference, and scan again."
        )
    if flags & _COOLER_ALARM_BITS:
        yield "The instrument flagged a detector cooler (TEC) alarm, so the SWIR bands may be wrong."
