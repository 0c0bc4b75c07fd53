"""Validation and locking of every command's output path."""

import csv
import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from leafdx.runtime.atomic_files import PathLike, lock_path
from leafdx.runtime.errors import LeafdxError, UnreadableInputError

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".xlsx")
_NON_MODEL_SUFFIXES = (*_TABLE_SUFFIXES, ".xls", ".ods", ".txt", ".json", ".html", ".onnx", ".tflite")
_SIGNATURE_SIZE = 1 << 16


@dataclass(frozen=True)
class OutputKind:
    """What a command writes, and the signature by which an earlier output of that command is recognised."""

    description: str
    suffixes: tuple[str, ...] = ()  # empty: any suffix that does not denote another format
    columns: tuple[str, ...] = ()  # that its tables have, the first of them in the first position
    json_keys: tuple[str, ...] = ()
    html_title: str = ""
    has_leading_columns: bool = False  # whether the user's columns may precede `columns`


MODEL_OUTPUT = OutputKind("a leafdx model")
EXPORT_OUTPUT = OutputKind("an exported model", (".onnx", ".leafdx"))
DIAGNOSIS_OUTPUT = OutputKind(
    "a result of `leafdx diagnose`",
    (*_TABLE_SUFFIXES, ".html", ".geojson"),
    ("input", "status", "diagnosis", "best_match", "confidence"),
    html_title="Diagnosis report",
)
SUMMARY_OUTPUT = OutputKind(
    "a result of `leafdx summarise`",
    (*_TABLE_SUFFIXES, ".html"),
    ("sample_count", "plant_count", "unanswered_percent", "incidence_percent", "possible_percent_low"),
    html_title="Survey summary",
    has_leading_columns=True,
)
EVALUATION_OUTPUT = OutputKind(
    "a result of `leafdx evaluate`",
    (".html", ".json", *_TABLE_SUFFIXES),
    ("method", "shots", "episodes", "tested"),
    ("results", "protocol", "seed"),
    "Evaluation report",
)
DATA_CHECK_OUTPUT = OutputKind(
    "a result of `leafdx check`",
    (".html", ".json", *_TABLE_SUFFIXES),
    ("finding", "input", "suggested_label", "related_input"),
    ("kind", "classes", "findings"),
    "Data check",
)
CONVERSION_OUTPUT = OutputKind(
    "a result of `leafdx convert`", (".csv", ".tsv", ".xlsx"), ("source", "quantity", "instrument")
)


@contextmanager
def reserve_output(output: PathLike | None, kind: OutputKind, inputs: Iterable[object] = ()) -> Iterator[str]:
    """Validate ``output`` before any work is done, and hold its writer lock within the block.

    Yields the lower-case suffix, or "" if ``output`` is None. Items of ``inputs`` that are not paths are
    ignored. A model's writer waits for the lock; any other writer raises if the lock is held.
    """
    if output is None:
        yield ""
        return
    path = Path(output)
    suffix = path.suffix.lower()
    _validate_location(path)
    source_paths = [Path(item) for item in inputs if isinstance(item, str | os.PathLike)]
    if path.exists() and any(_is_input(path, source, kind) for source in source_paths):
        raise LeafdxError(f"The output {path} is also an input. Choose another path.")
    if suffix not in kind.suffixes if kind.suffixes else suffix in _NON_MODEL_SUFFIXES:
        expected = ", ".join(kind.suffixes or [".leafdx"])
        raise LeafdxError(f"Cannot write {path}: the suffix of {kind.description} must be one of {expected}.")
    with lock_path(path, wait=kind is MODEL_OUTPUT or suffix == ".leafdx"):
        if path.exists() and path.stat().st_size and not _has_signature(path, kind):
            raise LeafdxError(
                f"{path} exists and is not {kind.description}, so it is not replaced. "
                "Choose another path, or delete the file first."
            )
        yield suffix


def validate_output_directory(directory: Path, option: str, inputs: Iterable[object] = ()) -> None:
    """Raise unless ``directory``, given as ``option``, is writable or creatable and is none of ``inputs``."""
    sources = (Path(item).resolve() for item in inputs if isinstance(item, str | os.PathLike))
    if directory.is_file() or directory.resolve() in sources:
        raise LeafdxError(
            f"{option} {directory} is a file or an input directory; expected a separate output directory."
        )
    _validate_parent(directory / "file", directory)


def _validate_location(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise LeafdxError(f"Cannot write {path}: it is a directory or a device; expected a file path.")
    if path.exists() and not os.access(path, os.W_OK):
        raise LeafdxError(f"Cannot write {path}: the file is read-only. Choose another path.")
    _validate_parent(Path(os.path.realpath(path)), path)


def _validate_parent(path: Path, displayed_path: Path) -> None:
    parent = next(parent for parent in path.absolute().parents if parent.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise LeafdxError(f"Cannot write {displayed_path}: {parent} is read-only or is not a directory.")


def _is_input(path: Path, source: Path, kind: OutputKind) -> bool:
    if source.is_dir():  # of all outputs, only a converted table would be read from an input directory
        return kind is CONVERSION_OUTPUT and path.resolve().is_relative_to(source.resolve())
    return source.exists() and path.samefile(source)


def _has_signature(path: Path, kind: OutputKind) -> bool:
    """Whether the existing file at ``path`` is an output of this ``kind``."""
    suffix = path.suffix.lower()
    with path.open("rb") as stream:
        prefix = stream.read(_SIGNATURE_SIZE)
    try:
        if kind is MODEL_OUTPUT or suffix == ".leafdx":
            return _is_model_archive(path, prefix)
        if suffix == ".onnx":
            return _is_exported_graph(path)
        if suffix == ".html":
            return f"<title>{kind.html_title}</title>".encode() in prefix and b">leafdx<" in prefix
        if suffix == ".json":
            return set(kind.json_keys) <= set(json.loads(path.read_bytes()))
        header = _read_header(path, prefix)
    except ValueError, TypeError, LookupError, UnreadableInputError:
        return False
    is_first = kind.has_leading_columns or header[:1] == [kind.columns[0]]
    return is_first and set(kind.columns) <= set(header)


def _is_model_archive(path: Path, prefix: bytes) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {"manifest.json", "sha256"} <= set(archive.namelist())
    except zipfile.BadZipFile:  # a truncated model still begins with its first member's name
        return prefix.startswith(b"PK\x03\x04") and prefix[30:].startswith((b"step/", b"classifier/"))


def _is_exported_graph(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return onnx.load_from_string(path.read_bytes()).graph.name == "leafdx"
    except DecodeError:
        return False


def _read_header(path: Path, prefix: bytes) -> list[str]:
    if path.suffix.lower() == ".xlsx":
        from leafdx.tables.readers import read_sheets

        with path.open("rb") as stream:
            rows = (cells for sheet in islice(read_sheets(stream), 1) for _, cells in sheet.leading_rows)
            return next(rows, [])
    if path.suffix.lower() == ".geojson":
        return list(json.loads(prefix.splitlines()[1].removesuffix(b","))["properties"])
    first_line = prefix.splitlines()[0]
    if path.suffix.lower() == ".jsonl":
        return list(json.loads(first_line))
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    return next(csv.reader([first_line.decode("utf-8-sig", "replace").rstrip()], delimiter=delimiter), [])
