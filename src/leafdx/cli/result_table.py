"""Diagnosis results and data-check findings, formatted for the terminal."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from rich.cells import cell_len

from leafdx.cli.console import print_lines
from leafdx.data.results import (
    RESULT_COLUMNS,
    Result,
    build_result_header,
    build_result_row,
    list_fixed_columns,
    list_passthrough_columns,
)
from leafdx.data.traits import describe_trait_outputs, format_outputs
from leafdx.data_checks.findings import ADVICE_BY_FINDING, CheckResult
from leafdx.runtime.atomic_files import PathLike
from leafdx.tables.formatting import format_cell, replace_control_characters

BUFFERED_ROW_COUNT = 40  # the rows that determine the column widths
MAX_FINDINGS_PER_KIND = 10
_SEPARATOR = "  "
_COMPACT_HEADER = ["input", "status", "diagnosis", "confidence", "affected"]
_NOTE_INDEX = RESULT_COLUMNS.index("note")


class ResultTable:
    """Streams every column or, if the terminal is too narrow, a compact row with its note below it."""

    def __init__(self, write_line: Callable[[str], object] = print_lines) -> None:
        self._write_line, self._terminal_width = write_line, get_terminal_width()
        self._buffer: list[Result] = []
        self._columns: list[str] = []
        self._widths: list[int] = []
        self._is_compact = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._buffer:
            self._flush_buffer()

    def add(self, result: Result) -> None:
        if self._widths:
            self._write_result(result)
            return
        self._buffer.append(result)
        if len(self._buffer) == BUFFERED_ROW_COUNT:
            self._flush_buffer()

    def _flush_buffer(self) -> None:
        """Select the layout from the buffered results, and write them below the header."""
        self._columns = list_passthrough_columns(self._buffer)
        header = _move_note_to_end(build_result_header(self._columns, list_fixed_columns(self._buffer)))
        self._measure_widths(header)
        if self._terminal_width and sum(self._widths) + len(_SEPARATOR) * len(header) > self._terminal_width:
            self._is_compact, header = True, _COMPACT_HEADER
            self._measure_widths(header)
        self._write_cells(header)
        self._write_cells(["-" * width for width in [*self._widths[:-1], len(header[-1])]])
        while self._buffer:
            self._write_result(self._buffer.pop(0))

    def _measure_widths(self, header: list[str]) -> None:
        columns = zip(header, *map(self._format_cells, self._buffer), strict=True)
        self._widths = [max(map(cell_len, map(replace_control_characters, cells))) for cells in columns]
        self._widths[header.index("status")] = len("not_a_leaf")

    def _format_cells(self, result: Result) -> list[str]:
        cells = list(map(format_cell, build_result_row(result, self._columns)))
        area = "" if result.affected_percent is None else f"{result.affected_percent:.1f}"
        if self._is_compact:
            name = cells[0] if result.leaf is None else f"{cells[0]}, leaf {result.leaf}"
            return [name, *cells[1:3], format_cell(result.confidence), area and f"{area}%"]
        cells[len(RESULT_COLUMNS) : len(RESULT_COLUMNS) + len(result.outputs)] = format_outputs(
            result.outputs
        )
        cells[RESULT_COLUMNS.index("affected_percent")] = area
        return _move_note_to_end(cells)

    def _write_result(self, result: Result) -> None:
        self._write_cells(self._format_cells(result))
        if self._is_compact and self._terminal_width:
            prefix = (
                f"Nearest: {result.best_match}. " if result.status == "unknown" and result.best_match else ""
            )
            traits = "".join(f"{text}. " for text in describe_trait_outputs(result.outputs))
            note = replace_control_characters(traits + prefix + result.note)
            for line in textwrap.wrap(note, max(self._terminal_width - 5, 16)):
                self._write_line(f"    {line}")

    def _write_cells(self, cells: Sequence[str]) -> None:
        pairs = zip(map(replace_control_characters, cells), self._widths, strict=True)
        self._write_line(
            _SEPARATOR.join(cell + " " * (width - cell_len(cell)) for cell, width in pairs).rstrip()
        )


def get_terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def _move_note_to_end(cells: list[str]) -> list[str]:
    return [*cells[:_NOTE_INDEX], *cells[_NOTE_INDEX + 1 :], cells[_NOTE_INDEX]]


def format_findings(result: CheckResult, output: PathLike | None) -> Iterator[str]:
    """Yield lines with the first findings of each kind. ``output`` is the file that lists them all."""
    yield result.describe()
    hint = f"See {output}." if output else "Add -o check.html to see them."
    for kind, findings in result.group_by_kind().items():
        yield f"\n{kind.capitalize()} ({len(findings)}). {ADVICE_BY_FINDING[kind]}"
        yield from (replace_control_characters(f"  {each}") for each in findings[:MAX_FINDINGS_PER_KIND])
        if len(findings) > MAX_FINDINGS_PER_KIND:
            yield f"  ... and {len(findings) - MAX_FINDINGS_PER_KIND} more. {hint}"
