"""The registry of instrument formats. A signature takes precedence over a suffix."""

import re
from pathlib import PurePath
from typing import NamedTuple

HEADER_BYTE_COUNT = 4096  # bytes that a signature may match


class InstrumentFormat(NamedTuple):
    reader: str  # "module:function", imported on first use; it takes bytes and yields scans
    name: str
    signature: bytes | None  # a regular expression
    suffixes: tuple[str, ...] = ()


INSTRUMENT_FORMATS = (
    InstrumentFormat("asd:read_scans", "ASD", rb"(?s)\A(ASD|as[d2-9]).{0,190}\0", (".asd",)),
    InstrumentFormat("opus:read_scans", "Bruker OPUS", rb"\A\n\n\xfe\xfe"),
    InstrumentFormat("spc:read_scans", "SPC", None, (".spc",)),
    InstrumentFormat(
        "jcamp:read_scans", "JCAMP-DX", rb"(?im)^\s?##? ?JCAMP[-_ ]?DX ?=", (".dx", ".jdx", ".jcm", ".jcamp")
    ),
    InstrumentFormat("text_formats:read_sed", "Spectral Evolution", rb"(?s)\nChannels:.*\nData:", (".sed",)),
    InstrumentFormat("text_formats:read_sig", "SVC", rb"Spectra Vista SIG Data", (".sig",)),
    InstrumentFormat(
        "text_formats:read_dlp", "InnoSpectra or NIRscan", rb'(?m)^"?(Scan Config Name|Host Date-Time):'
    ),
    InstrumentFormat("text_formats:read_ocean", "Ocean Optics", rb">>>>>Begin [\w ]*Data<<<<<"),
)


def detect_instrument_format(name: str, header: bytes) -> InstrumentFormat | None:
    """Return the instrument format of a file that starts with ``header``."""
    suffix = PurePath(name).suffix.lower()
    by_signature = (f for f in INSTRUMENT_FORMATS if f.signature and re.search(f.signature, header))
    return next(by_signature, None) or next((f for f in INSTRUMENT_FORMATS if suffix in f.suffixes), None)
