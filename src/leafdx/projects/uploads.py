"""Parsing of uploads, and their addition to a project. No path derived from a filename is ever opened."""

import logging
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from leafdx.data.samples import Kind, Problem, Sample, Spectrum
from leafdx.inputs.discovery import read_samples_from_bytes
from leafdx.inputs.file_types import is_redundant_export
from leafdx.inputs.phone_archive import is_phone_archive, read_phone_archive
from leafdx.inputs.traversal import is_system_file
from leafdx.projects import classes, items, sample_store, traits
from leafdx.projects.errors import MESSAGE_TEMPLATES
from leafdx.projects.previews import render_preview
from leafdx.projects.project import Project, validate_name
from leafdx.runtime.errors import LeafdxError, UnreadableInputError
from leafdx.spectra.readers.formats import HEADER_BYTE_COUNT

_CONFLICT_TEMPLATES = {
    "classes": 'It is the same as {}, an example of "{}". If that is wrong, change its class.',
    "traits": "It is the same as {}, which has other values. If those are wrong, change them.",
}
_captured_warnings: ContextVar[list[str] | None] = ContextVar("captured_warnings", default=None)


class _WarningCaptureHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (warnings := _captured_warnings.get()) is not None:
            warnings.append(record.getMessage())


_CAPTURE_HANDLER = _WarningCaptureHandler(logging.WARNING)


@contextmanager
def capture_warnings() -> Iterator[list[str]]:
    """Yield a list that receives the warnings that this thread logs within the block."""
    logging.getLogger("leafdx").addHandler(_CAPTURE_HANDLER)  # idempotent
    warnings: list[str] = []
    with _captured_warnings.set(warnings):
        yield warnings


class Upload(NamedTuple):
    name: str  # relative to the parent of the dropped directory
    stream: BinaryIO
    label: str | None = None
    plant: str | None = None

    def read_bytes(self, size: int = -1) -> bytes:
        self.stream.seek(0)
        return self.stream.read(size)


class ParsedUpload(NamedTuple):
    upload_index: int
    name: str
    content: bytes
    samples: list[Sample]  # an invalid sample has an `error`
    warnings: list[str]


@dataclass
class UploadSummary:
    outcome_counts: Counter[str] = field(default_factory=Counter)  # by `StoredSample.outcome`
    unlabelled_count: int = 0
    candidate_label_columns: list[str] = field(default_factory=list)  # of tables without labels
    exclusions: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def parse_uploads(uploads: Sequence[Upload], kind: Kind, **options: Any) -> Iterator[ParsedUpload]:
    """Parse ``uploads`` lazily. System files are skipped; any other file without samples has a warning.

    ``options`` are passed to `read_samples_from_bytes`.
    """
    options = {"expected_kind": kind, **options}
    by_path = {Path(upload.name): upload for upload in uploads}
    for index, upload in enumerate(uploads):
        *parents, filename = upload.name.split("/")
        if parents and is_system_file(filename):
            continue
        if is_redundant_export(
            Path(upload.name), by_path.__contains__, lambda path: by_path[path].read_bytes(HEADER_BYTE_COUNT)
        ):
            yield ParsedUpload(index, upload.name, b"", [], [MESSAGE_TEMPLATES["redundant_export"]])
            continue
        content = upload.read_bytes()
        if kind == "photos" and is_phone_archive(content):
            yield from _parse_phone_archive(index, upload.name, content)
            continue
        label, plant = upload.label or None, upload.plant or None  # a form encodes None as ""
        with capture_warnings() as warnings:
            samples = read_samples_from_bytes(
                upload.name, content, is_explicit=not parents, default_label=label, **options
            )
        if warnings and not samples:
            samples, warnings = [Sample(upload.name, None, error=" ".join(warnings))], []
        elif not samples:
            warnings = [MESSAGE_TEMPLATES[f"no_{kind}"]]
        sources = [sample.source for sample in samples if sample.source is not None]
        if any(isinstance(source, Spectrum) != (kind == "spectra") for source in sources):
            actual_kind = "spectra" if kind == "photos" else "a photo"
            error = f"This file holds {actual_kind}, and this model is for {kind}. Make a new project for it."
            samples = [Sample(upload.name, None, error=error)]
        if label or plant:
            samples = [replace(s, label=s.label or label, group=s.group or plant) for s in samples]
        yield ParsedUpload(index, upload.name, content, samples, warnings)


def _parse_phone_archive(index: int, name: str, content: bytes) -> Iterator[ParsedUpload]:
    """Yield each photo as a file of its own, with the label that its user gave it, if any."""
    try:
        for sample in read_phone_archive(name, content):
            photo = sample.source if isinstance(sample.source, bytes) else b""
            yield ParsedUpload(index, sample.name, photo, [sample], [])
    except UnreadableInputError as error:
        yield ParsedUpload(index, name, b"", [Sample(name, None, error=str(error))], [])


def label_uploads(
    project: Project, uploads: Sequence[Upload], class_ids: Sequence[Sequence[int]]
) -> tuple[list[Upload], dict[str, Sequence[int]]]:
    """Give each upload that has ``class_ids`` their current label. Also return the IDs of each such label."""
    labelled, known_labels = list(uploads), dict[str, Sequence[int]]()
    with project.database.open_transaction() as db:
        names = classes.load_class_names(db)
        for index, requested_ids in enumerate(class_ids[: len(uploads)]):
            resolved_ids = classes.resolve_class_ids(db, requested_ids)
            if label := classes.join_class_names(names[class_id] for class_id in resolved_ids):
                labelled[index], known_labels[label] = uploads[index]._replace(label=label), resolved_ids
    return labelled, known_labels


def add_uploads(
    project: Project,
    uploads: Iterable[ParsedUpload],
    upload_key: str,
    ignore_labels: bool = False,
    known_labels: Mapping[str, Sequence[int]] | None = None,
) -> UploadSummary:
    """Store every valid sample. This is idempotent, so an interrupted upload can be repeated."""
    summary = UploadSummary()
    for upload in uploads:
        summary.warnings += [Problem(upload.name, warning) for warning in upload.warnings]
        samples = [
            _validate_sample(each, known_labels or ())
            for each in _annotate_samples(project, upload, ignore_labels)
        ]
        summary.exclusions += [Problem(s.name, s.error) for s in samples if s.source is None]
        samples = [sample for sample in samples if sample.source is not None]
        stored_samples = sample_store.store_samples(
            project, upload.content, samples, upload_key, known_labels
        )
        for sample, item_id, outcome in stored_samples:
            summary.outcome_counts[outcome] += 1
            summary.unlabelled_count += not sample.label and not sample.targets
            if outcome == "conflict":
                _, name, label, _ = items.get_item(project, item_id)
                summary.exclusions.append(
                    Problem(sample.name, _CONFLICT_TEMPLATES[project.task].format(name, label))
                )
        if len(samples) > 1 and not any(sample.label or sample.targets for sample in samples):
            headings = (
                traits.list_numeric_columns(samples) if project.task == "traits" else samples[0].columns
            )
            summary.candidate_label_columns = list(
                dict.fromkeys([*summary.candidate_label_columns, *headings])
            )
    return summary


def _annotate_samples(project: Project, upload: ParsedUpload, ignore_labels: bool) -> list[Sample]:
    """Return the samples with what the project learns: their labels, or the values of its traits."""
    if project.task == "classes" and not ignore_labels:
        return upload.samples
    samples = [replace(sample, label=None) for sample in upload.samples]
    names = [] if ignore_labels else [record.name for record in traits.list_traits(project)]
    try:
        return traits.read_trait_columns(samples, names)
    except LeafdxError as error:
        return [Sample(upload.name, None, error=str(error))]


def _validate_sample(sample: Sample, known_labels: Container[str]) -> Sample:
    """Return ``sample``, or an error sample if its photo does not decode or its label is invalid."""
    try:
        if isinstance(sample.source, bytes):
            render_preview(sample)
        if sample.label is not None and sample.label not in known_labels:
            validate_name(sample.label, "class")
    except LeafdxError as error:
        return Sample(sample.name, None, error=str(error))
    return sample
