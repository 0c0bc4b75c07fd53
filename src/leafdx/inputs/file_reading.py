"""Reading of one file, on disk or uploaded, with aggregated warnings."""

import io
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePath

from leafdx.data.samples import Kind, Quantity, Sample, Spectrum
from leafdx.inputs import file_types, photo_tables
from leafdx.inputs.phone_archive import read_phone_archive
from leafdx.inputs.traversal import MAX_DEPTH, is_system_file
from leafdx.runtime.errors import UnreadableInputError

logger = logging.getLogger(__name__)
SampleWithKind = tuple[Kind | None, Sample]  # the kind is None if an unreadable file does not show it
REDUNDANT_EXPORT_WARNING = "left out. Another file holds the same scan, and is read instead."
_UNSUPPORTED_FORMAT = "Not a photo or a spectrum in a supported format."
_MAX_LISTED_NAMES = 30  # per message and suffix; a larger group is reported as a count
_MAX_SUFFIXES = 12  # per message; further suffixes share one group
_MAX_MESSAGES = 50  # buffered before they are logged


class FileWarnings:
    """Buffers per-file warnings in bounded memory, and logs one line per distinct message."""

    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._names: defaultdict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, name: str, message: str) -> None:
        """Record that ``message`` applies to the file or spectrum ``name``."""
        if message not in self._counts and len(self._counts) >= _MAX_MESSAGES:
            self.flush()
        counts = self._counts[message]
        suffix = PurePath(name).suffix.lower().partition("#")[0]
        if suffix not in counts and len(counts) >= _MAX_SUFFIXES:
            suffix = ""
        counts[suffix] += 1
        if counts[suffix] <= _MAX_LISTED_NAMES:
            self._names[message, suffix].append(name)

    def flush(self) -> None:
        """Log the buffered warnings and clear the buffer."""
        for message, counts in self._counts.items():
            parts = []
            for suffix, count in counts.items():
                names = self._names[message, suffix]
                if count > len(names):
                    names = [f"{count:,} {suffix or 'other'} files such as {names[0]}"]
                parts += names
            logger.warning("%s: %s", ", ".join(parts), message)
        self._counts.clear()
        self._names.clear()


class _SkippedFileError(Exception):
    """A file in a directory holds no sample. This is a warning, and does not affect the exit status."""

    def __init__(self, reason: str = _UNSUPPORTED_FORMAT, *, is_unexpected: bool = False) -> None:
        super().__init__(reason)
        self.is_unexpected = is_unexpected


@dataclass
class SampleReader:
    """Reads files. The caller flushes ``warnings``, which holds skipped files and the readers' notes."""

    expected_kind: Kind | None = None
    quantity: Quantity | None = None  # of spectra that state none
    reports_all_skipped: bool = True  # if False, only tables that were expected to hold spectra
    warnings: FileWarnings = field(default_factory=FileWarnings)

    def read_file(self, name: str, source: Path | bytes, *, is_explicit: bool) -> Iterator[SampleWithKind]:
        """Yield a file's samples, ending with an error sample if it cannot be read to its end.

        A file that the user passed (``is_explicit``) yields at least one; one in a directory may be skipped.
        """
        try:
            for kind, sample in self._read_samples(name, source, is_explicit):
                for note in sample.source.notes if isinstance(sample.source, Spectrum) else ():
                    self.warnings.add(sample.name, note)
                yield kind, sample
        except _SkippedFileError as error:
            if self.reports_all_skipped or error.is_unexpected:
                self.warnings.add(name, f"left out. {error}")

    def _read_samples(self, name: str, source: Path | bytes, is_explicit: bool) -> Iterator[SampleWithKind]:
        if isinstance(source, Path) and is_system_file(source.name) and not is_explicit:
            raise _SkippedFileError("The file is hidden. Rename it to use it.")
        file_type = None
        try:
            file_type = _detect_source_type(name, source)
            if file_type == "photo" and file_types.is_camera_raw(name):
                reason = "This is a camera's RAW file. Export it as JPEG or TIFF."
                yield "photos", Sample(name, None, error=reason)
            elif file_type == "photo":
                yield "photos", Sample(name, source)
            elif file_type == "phone_archive":
                yield from (("photos", sample) for sample in read_phone_archive(name, source))
            elif file_type != "other":
                yield from self._read_data_file(name, source, file_type, is_explicit)
            elif is_explicit:
                raise UnreadableInputError(
                    "This is not a photo, an instrument's file or a table. Pass one of those, or a directory."
                )
            else:
                raise _SkippedFileError
        except (UnreadableInputError, OSError) as error:
            if not is_explicit and file_type in ("table", "text") and self.expected_kind == "photos":
                raise _SkippedFileError from error
            reason = str(error)
            if isinstance(error, OSError):
                reason = f"The file cannot be read: {error.strerror}."
            elif not is_explicit and file_type == "text" and _is_prose(source):
                raise _SkippedFileError from error
            yield "spectra" if file_type == "instrument" else None, Sample(name, None, error=reason)

    def _read_data_file(
        self, name: str, source: Path | bytes, file_type: file_types.FileType, is_explicit: bool
    ) -> Iterator[SampleWithKind]:
        """Yield the spectra in a file, or the photos that it lists. An upload never lists local files."""
        from leafdx.spectra.readers.dispatch import read_spectra
        from leafdx.spectra.readers.scan import NoSpectraError

        table_path = source if is_explicit and isinstance(source, Path) else None
        try:
            with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
                kind: Kind = "spectra"
                samples = read_spectra(name, stream, self.quantity)
                if table_path and file_type != "instrument" and self.expected_kind == "photos":
                    leading = list(islice(samples, photo_tables.LEADING_SAMPLE_COUNT))
                    samples = chain(leading, samples)
                    if column := photo_tables.find_photo_column(table_path, leading):
                        kind, samples = "photos", photo_tables.read_photo_column(table_path, samples, column)
                yield from ((kind, sample) for sample in samples)
        except NoSpectraError as error:
            if table_path:
                yield from (("photos", s) for s in photo_tables.read_photo_table(table_path, str(error)))
            elif is_explicit:
                raise
            elif file_type != "table":
                raise _SkippedFileError from error
            elif self.expected_kind == "spectra":
                raise _SkippedFileError(str(error), is_unexpected=True) from error
            else:
                raise _SkippedFileError("To use a table that lists photos, pass it as the input.") from error


def _is_prose(source: Path | bytes) -> bool:
    header = source if isinstance(source, bytes) else file_types.read_file_header(source)
    return b"\0" not in header and not file_types.is_numeric_text(header)


def _detect_source_type(name: str, source: Path | bytes) -> file_types.FileType:
    if isinstance(source, bytes):
        return file_types.detect_file_type(name, source)
    if source.is_file():  # a file with a photo suffix is not opened, so that listing a survey is fast
        header = b"" if file_types.has_photo_suffix(name) else file_types.read_file_header(source)
        return file_types.detect_file_type(name, header)
    if source.is_dir():  # `walk_directory` yields a directory only if it is unlistable or too deep
        try:
            os.scandir(source).close()
        except OSError as error:
            raise UnreadableInputError("The directory cannot be opened. Check its permissions.") from error
        raise UnreadableInputError(
            f"The directory exceeds the depth limit of {MAX_DEPTH}. Move its files up."
        )
    if os.path.lexists(source):
        raise UnreadableInputError("This is a broken link or a device; expected a regular file.")
    raise UnreadableInputError("There is no such file or directory. Check the spelling.")
