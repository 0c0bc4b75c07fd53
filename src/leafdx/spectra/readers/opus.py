"""Bruker OPUS files, through ``brukeropus``. Of their several blocks, the processed spectrum is read."""

import struct
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from leafdx.data.samples import Quantity
from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import AxisUnit
from leafdx.spectra.readers.scan import Scan, create_scan

with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # an invalid escape in its docstring
    from brukeropus import read_opus

_BLOCK_QUANTITIES: dict[str, Quantity] = {
    "r": "reflectance",
    "a": "absorbance",
    "logr": "absorbance",
    "t": "not stated",
}
_UNITS: dict[str, AxisUnit] = {"WN": "1/cm", "MI": "um", "NM": "nm"}
_COMPACT_SUFFIX = "_c"
_MAX_BLOCK_COUNT = 1000


def read_scans(content: bytes) -> Iterator[Scan]:
    _validate_block_directory(content)
    with tempfile.TemporaryDirectory() as directory:  # the library reads only from a path
        path = Path(directory, "scan.0")
        path.write_bytes(content)
        try:
            file = read_opus(str(path))
            keys = (key + suffix for key in _BLOCK_QUANTITIES for suffix in ("", _COMPACT_SUFFIX))
            key = next((key for key in keys if key in file.all_data_keys), None)
            if key is None:
                raise UnreadableInputError(
                    "The file has no reflectance, absorbance or transmittance block. Save one from OPUS."
                )
            block = getattr(file, key)
            unit = _UNITS[block.params.dxu]
        except (AttributeError, TypeError) as error:
            raise ValueError("a block lacks its description") from error
    quantity = _BLOCK_QUANTITIES[key.removesuffix(_COMPACT_SUFFIX)]
    instrument = f"Bruker {file.ins or ''} {file.srn or ''}"
    for values in np.atleast_2d(block.y):
        yield create_scan(block.x, unit, values, quantity, instrument)


def _validate_block_directory(content: bytes) -> None:
    """Raise for truncated blocks, which the library skips, and overlapping ones, which it copies."""
    start, entry_count = struct.unpack_from("<2I", content, 12)
    entries = np.frombuffer(content, "<u4", 3 * entry_count, start).reshape(-1, 3).astype(np.int64)
    block_types, word_counts, starts = entries[entries[:, 2] > 0].T
    ends = starts + 4 * word_counts
    if len(starts) > _MAX_BLOCK_COUNT or (ends > len(content)).any() or word_counts.sum() > len(content):
        raise ValueError("its blocks exceed the file size")
    for block_type, start, end in zip(block_types.tolist(), starts.tolist(), ends.tolist(), strict=True):
        if _has_nonadvancing_length(block_type, content[start:end]):
            raise ValueError("a record has no length")


def _has_nonadvancing_length(block_type: int, block: bytes) -> bool:
    """Whether a length in a block would make the library loop forever."""
    parameter_type, extension = block_type >> 4 & 63, block_type >> 19 & 7
    if parameter_type or extension == 1:
        offset = 0
        while offset + 8 <= len(block) and (key := block[offset : offset + 3]) != b"END" and key.isascii():
            (word_count,) = struct.unpack_from("<h", block, offset + 6)
            if word_count < 0:
                return True
            offset += 8 + 2 * word_count
    elif extension == 2 and block_type >> 10 & 127:  # a series of spectra
        data_size, info_size = struct.unpack_from("<2i", block, 12)
        return bool(data_size <= 0 or info_size < 0)
    return False
