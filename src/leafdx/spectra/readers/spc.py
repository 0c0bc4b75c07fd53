"""Galactic (Thermo) SPC files, with the new or the old header."""

import math
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leafdx.data.samples import Quantity
from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import MAX_BANDS, AxisUnit
from leafdx.spectra.readers.scan import (
    NON_WAVELENGTH_AXIS_MESSAGE,
    Scan,
    convert_to_fraction,
    create_scan,
)

_INT16_FLAG, _MULTIFILE_FLAG, _SUBFILE_AXES_FLAG, _EXPLICIT_AXIS_FLAG = 0x01, 0x04, 0x40, 0x80
_FLOAT_EXPONENT = -128  # the exponent that marks values as floating point
_UNITS: dict[int, AxisUnit | None] = {0: None, 1: "1/cm", 2: "um", 3: "nm"}
_QUANTITIES: dict[int, Quantity] = {2: "absorbance", 10: "absorbance", 129: "reflectance"}
_KUBELKA_MUNK, _TRANSMITTANCE = 3, 128
_NEW_HEADER_SIZE, _OLD_HEADER_SIZE = 512, 224
_BYTE_ORDERS = {b"K": "<", b"L": ">"}  # by the version byte of the new header


class _Header(NamedTuple):
    size: int
    order: str
    instrument: str
    spectrum_count: int
    flags: int
    exponent: int
    point_count: int
    first: float
    last: float
    x_type: int
    y_type: int


def read_scans(content: bytes) -> Iterator[Scan]:
    header = _parse_header(content)
    if header.x_type not in _UNITS:
        raise UnreadableInputError(NON_WAVELENGTH_AXIS_MESSAGE)
    offset, order = header.size, header.order
    has_subfile_axes = header.flags & _SUBFILE_AXES_FLAG
    if header.flags & _EXPLICIT_AXIS_FLAG and not has_subfile_axes:
        positions = np.frombuffer(content, f"{order}f4", header.point_count, offset)
        offset += positions.nbytes
    else:
        point_count = 0 if has_subfile_axes else min(header.point_count, MAX_BANDS + 1)
        positions = np.linspace(header.first, header.last, point_count)
    unit, quantity = _UNITS[header.x_type], _QUANTITIES.get(header.y_type, "not stated")
    is_scaled = header.y_type in (_KUBELKA_MUNK, _TRANSMITTANCE)
    for _ in range(header.spectrum_count):
        exponent, point_count = struct.unpack_from(f"{order}xb14xI", content, offset)
        offset += 32
        if has_subfile_axes:
            positions = np.frombuffer(content, f"{order}f4", point_count, offset)
            offset += positions.nbytes
        if header.exponent == _FLOAT_EXPONENT or not header.flags & _MULTIFILE_FLAG:
            exponent = header.exponent
        values, size = _decode_values(memoryview(content)[offset:], len(positions), exponent, header)
        offset += size
        if header.y_type == _TRANSMITTANCE:
            values = convert_to_fraction(values)
        yield create_scan(positions, unit, values, quantity, header.instrument, is_scaled=is_scaled)


def _parse_header(content: bytes) -> _Header:
    if order := _BYTE_ORDERS.get(content[1:2]):
        fields = struct.unpack_from(f"{order}BxxbI2dI2B", content)
        flags, exponent, point_count, first, last, count, *types = fields
        size, instrument = _NEW_HEADER_SIZE, content[45:54].split(b"\0")[0].decode("latin-1")
    elif content[1:2] == b"M":
        flags, exponent, point_count, first, last, *types = struct.unpack_from("<Bxh3f2B", content)
        size, order, instrument, point_count = _OLD_HEADER_SIZE, "<", "", int(point_count)
        count = math.ceil((len(content) - size) / (32 + point_count * (2 if flags & _INT16_FLAG else 4)))
    else:
        raise UnreadableInputError("This is not a Galactic SPC file. Export the scan as JCAMP-DX or as CSV.")
    count = count if flags & _MULTIFILE_FLAG else 1
    return _Header(size, order, instrument, count, flags, exponent, point_count, first, last, *types)


def _decode_values(data: memoryview, count: int, exponent: int, header: _Header) -> tuple[np.ndarray, int]:
    """Return the ``count`` values at the start of ``data``, and their size in bytes."""
    if exponent == _FLOAT_EXPONENT:
        return np.frombuffer(data, f"{header.order}f4", count), 4 * count
    if header.flags & _INT16_FLAG:
        return np.frombuffer(data, f"{header.order}i2", count) * 2.0 ** (exponent - 16), 2 * count
    integers = np.frombuffer(data, f"{header.order}i4", count)
    if header.size == _OLD_HEADER_SIZE:  # the old format puts each value's high word first
        integers = integers.view("<u2").reshape(-1, 2)[:, ::-1].copy().view("<i4").ravel()
    return integers * 2.0 ** (exponent - 32), 4 * count
