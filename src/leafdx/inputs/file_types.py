"""Detection of a file's type from its name and its first bytes, and of redundant exports."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Literal

from leafdx.inputs.phone_archive import is_phone_archive
from leafdx.spectra.readers.formats import HEADER_BYTE_COUNT, detect_instrument_format
from leafdx.tables.readers import TABLE_SUFFIXES

FileType = Literal["photo", "instrument", "table", "text", "phone_archive", "other"]

_RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2")
_PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".heic", ".heif", ".hif", ".webp"),
    *(".tif", ".tiff", ".bmp", ".avif", ".gif", ".jxl", ".jp2", ".psd", ".ppm", ".tga"),
    *_RAW_SUFFIXES,
)
_TEXT_SUFFIXES = (".txt", ".dat", ".dpt", ".prn", ".asc", ".tab", ".xy")
_BACKUP_SUFFIXES = ("~", ".bak", ".old", ".orig", ".tmp", ".part")
_MARKUP_START = re.compile(r'\s*([<{]|\[\s*[\[{"\d]|ENVI\b)')  # XML, JSON, or an ENVI header
_NUMBER = r'"?[-+]?\d[\d.]*+(?:[eE][-+]?\d+)?"?'
_NUMERIC_ROW = re.compile(rf"(?m)^[ \t]*+{_NUMBER}(?:[ \t,;|]++{_NUMBER})++[ \t,;|]*+$")
_WIDE_ROW = re.compile(rf"(?:[ \t,;|]{_NUMBER}){{16}}")
_PHOTO_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0\0\0\0"
    rb"|....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])",
    re.DOTALL,
)


def has_photo_suffix(name: str) -> bool:
    return name.rstrip().lower().endswith(_PHOTO_SUFFIXES)


def is_camera_raw(name: str) -> bool:
    return name.lower().endswith(_RAW_SUFFIXES)


def detect_file_type(name: str, header: bytes) -> FileType:
    """Return the type of a file that starts with ``header``. "text" may be a spectrum or prose."""
    if has_photo_suffix(name) or _PHOTO_SIGNATURE.match(header):
        return "photo"
    if is_phone_archive(header):
        return "phone_archive"
    if detect_instrument_format(name, header[:HEADER_BYTE_COUNT]):
        return "instrument"
    suffix = PurePath(name).suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return "table"
    is_backup = name.lower().endswith(_BACKUP_SUFFIXES)
    return "text" if suffix in _TEXT_SUFFIXES or (not is_backup and is_numeric_text(header)) else "other"


def is_numeric_text(header: bytes) -> bool:
    """Whether a file that starts with ``header`` is delimited text with columns or a long row of numbers."""
    is_utf16 = header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = header[:HEADER_BYTE_COUNT].decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
    if "\0" in text or _MARKUP_START.match(text):
        return False
    return len(_NUMERIC_ROW.findall(text.replace("\r", "\n"))) >= 4 or _WIDE_ROW.search(text) is not None


def has_data_suffix(name: str) -> bool:
    """Whether ``name`` has the suffix of a photo, a table or an instrument format."""
    is_table = PurePath(name).suffix.lower() in TABLE_SUFFIXES
    return has_photo_suffix(name) or is_table or detect_instrument_format(name, b"") is not None


def read_file_header(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(HEADER_BYTE_COUNT)


# DLP handhelds save one scan under these endings. The first that exists is read.
_DLP_ENDINGS = ("_r.csv", ".csv", "_a.csv", "_i.csv", "_s.csv", ".jdx", "_r.jdx", "_a.jdx", "_i.jdx", ".dat")
_DLP_NAME = re.compile(r"(.*?)((?:_[rais])?\.(?:csv|jdx)|\.dat)")
_TIMESTAMP = re.compile(r"_\d{8}_\d{6}$")
_EXPORT_NAME = re.compile(r"(?i)(.+\.(?:asd|sed|sig|spc|\d+))\.(?:txt|csv|dpt|dx|jdx)")


def is_redundant_export(
    path: Path, is_input: Callable[[Path], bool], read_header: Callable[[Path], bytes] = read_file_header
) -> bool:
    """Whether another input holds the same scan in a preferred format."""
    name = path.name
    if export := _EXPORT_NAME.fullmatch(name):
        return is_input(path.with_name(export[1]))
    if name.lower().endswith(".sig"):  # SVC's software adds a copy with the detectors matched
        return is_input(path.with_stem(f"{path.stem}_moc"))
    if parts := _DLP_NAME.fullmatch(name):
        stem, ending = parts.groups()
        rank = _DLP_ENDINGS.index(ending) if ending in _DLP_ENDINGS else None
        preferred_paths = list(filter(is_input, (path.with_name(stem + end) for end in _DLP_ENDINGS[:rank])))
        if _TIMESTAMP.search(stem):
            return bool(preferred_paths)
        # Renamed files: leaf_a.csv may be a scan of its own, so the headers decide.
        scan_times = {_read_scan_time(other, read_header) for other in preferred_paths} - {None}
        is_csv = ending.endswith(".csv")
        return bool(scan_times) and (not is_csv or _read_scan_time(path, read_header) in scan_times)
    return False


def _read_scan_time(path: Path, read_header: Callable[[Path], bytes]) -> bytes | None:
    try:
        match = re.search(rb"Date-Time:[,;\t]([^,;\t\r\n]+)", read_header(path))
    except OSError:
        return None
    return match[1] if match else None
