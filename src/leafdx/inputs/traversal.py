"""Sorted traversal of directories, without system files."""

import heapq
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from leafdx.inputs.file_types import has_data_suffix

logger = logging.getLogger(__name__)
_SYSTEM_NAMES = frozenset(
    {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", "$recycle.bin", "lost+found"}
    | {"system volume information"}
)
_OUTPUT_SUFFIXES = (".partial", ".leafdx")  # checkpoints and models
MAX_DEPTH = 64  # directory levels below an input directory
_PAGE_SIZE = 100_000  # names in memory at once


def is_system_file(name: str) -> bool:
    """Whether a file or directory called ``name`` belongs to the system, and not to the user's data."""
    return name.startswith((".", "~$")) or name.endswith(_OUTPUT_SUFFIXES) or name.lower() in _SYSTEM_NAMES


def walk_directory(
    directory: Path, excluded_directory: Path | None = None, ancestors: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Yield each file below ``directory`` by name, and each directory that is unlistable or too deep.

    Symbolic links are followed unless they lead to one of the resolved ``ancestors``.
    """
    real_path = directory.resolve()
    if real_path in ancestors:
        return
    if excluded_directory and real_path == excluded_directory.resolve():
        logger.info("%s is an output, so nothing in it is read.", format_path(directory))
        return
    if len(ancestors) > MAX_DEPTH:
        yield directory
        return
    try:
        for name in _iter_sorted_names(directory):
            path = directory / name
            if is_system_file(name):
                if has_data_suffix(name) and not name.startswith(("._", "~$", ".leafdx-")):
                    yield path  # a hidden data file, which the reader reports
            elif path.is_dir():
                yield from walk_directory(path, excluded_directory, (*ancestors, real_path))
            else:
                yield path
    except OSError:
        yield directory


def list_subdirectories(directory: Path) -> list[Path]:
    """Return the immediate subdirectories of ``directory``, without system directories."""
    try:
        with os.scandir(directory) as entries:
            return sorted(directory / e.name for e in entries if e.is_dir() and not is_system_file(e.name))
    except OSError:
        return []  # `walk_directory` reports it


def format_path(path: Path | str) -> str:
    """Return ``path`` as valid Unicode, with undecodable bytes escaped."""
    return str(path).encode("utf-8", "backslashreplace").decode("utf-8")


def _iter_sorted_names(directory: Path) -> Iterator[str]:
    """List ``directory`` once for each page of names, so that memory use is bounded."""
    last_name = ""
    while True:
        with os.scandir(directory) as entries:
            page = heapq.nsmallest(_PAGE_SIZE, (entry.name for entry in entries if entry.name > last_name))
        yield from page
        if len(page) < _PAGE_SIZE:
            return
        last_name = page[-1]
