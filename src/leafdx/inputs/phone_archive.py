"""The ZIP archive of photos and results that the phone app exports."""

import io
import json
import logging
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from leafdx.data.labels import normalize_label
from leafdx.data.positions import LOCATION_COLUMNS
from leafdx.data.samples import Sample
from leafdx.runtime.errors import LeafdxError, UnreadableInputError

logger = logging.getLogger(__name__)
MAX_ARCHIVE_BYTES = 1 << 30  # of the extracted members; the app starts a new archive at 250 MB
MAX_PHOTO_COUNT = 10_000
_MAX_MANIFEST_BYTES = 50 << 20
_MANIFEST_NAME = "leafdx-phone.json"
_FORMAT_VERSION = 1
_NAME_OFFSET = 30  # of the first member's name in a ZIP file
_PASSTHROUGH_COLUMNS = ("field", *LOCATION_COLUMNS)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def is_phone_archive(header: bytes) -> bool:
    """Whether a file that starts with ``header`` is such an archive. Its first member is the manifest."""
    return header.startswith(b"PK\x03\x04") and header.startswith(_MANIFEST_NAME.encode(), _NAME_OFFSET)


def read_phone_archive(name: str, source: Path | bytes) -> Iterator[Sample]:
    """Yield each photo's sample, or raise `UnreadableInputError` for an archive that is invalid or too large.

    The column ``label`` holds the class that the user confirmed or chose. A model's answer is never a label.
    Nothing is extracted to disk.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            for row in _read_rows(archive):
                yield _create_sample(archive, name, row)
    except (*_ZIP_ERRORS, LookupError, TypeError) as error:
        raise UnreadableInputError(
            f"The phone app's archive is damaged or incomplete ({error}). Export it, or copy it, again."
        ) from error


def select_labelled_photos(samples: Sequence[Sample], archive_name: str) -> list[Sample]:
    """Return the samples to learn from. Most photos of a survey have no label, so they are only counted."""
    labelled = [sample for sample in samples if sample.label]
    if not labelled:
        raise LeafdxError(
            f"No photo in {archive_name} has a label, and a model's own answers are not taught. "
            "In the phone app, press Confirm or Change on the photos to learn from, and export again."
        )
    if count := len(samples) - len(labelled):
        logger.info("Photos that were not confirmed or labelled in the app, which are skipped: %d.", count)
    return labelled


def _read_rows(archive: zipfile.ZipFile) -> list[dict[str, Any]]:
    """`zipfile` returns no more than a member's stated size, so these checks precede any decompression."""
    if archive.getinfo(_MANIFEST_NAME).file_size > _MAX_MANIFEST_BYTES:
        raise UnreadableInputError(f"The archive's {_MANIFEST_NAME} exceeds {_MAX_MANIFEST_BYTES >> 20} MB.")
    manifest = json.loads(archive.read(_MANIFEST_NAME))
    if manifest["format"] != _FORMAT_VERSION:
        raise UnreadableInputError(
            f"The archive has format {manifest['format']!r:.20}; expected {_FORMAT_VERSION}. Update leafdx."
        )
    rows: list[dict[str, Any]] = manifest["rows"]
    if not rows:
        raise UnreadableInputError("The archive holds no photos. Export it again.")
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if len(rows) > MAX_PHOTO_COUNT or sum(sizes.get(row["photo"], 0) for row in rows) > MAX_ARCHIVE_BYTES:
        raise UnreadableInputError(
            f"The archive exceeds {MAX_PHOTO_COUNT:,} photos or {MAX_ARCHIVE_BYTES >> 30} GB. "
            "Export one field at a time."
        )
    return rows


def _create_sample(archive: zipfile.ZipFile, archive_name: str, row: dict[str, Any]) -> Sample:
    def get_text(key: str) -> str:
        return "" if row[key] is None else str(row[key]).encode(errors="replace").decode()

    name, label = f"{archive_name}/{get_text('photo')}", normalize_label(get_text("your_label"))
    columns = {"label": label} | {key: get_text(key) for key in _PASSTHROUGH_COLUMNS}
    try:
        return Sample(name, archive.read(row["photo"]), label or None, columns=columns)
    except (*_ZIP_ERRORS, KeyError):
        return Sample(name, None, columns=columns, error="The photo is damaged or missing in the archive.")
