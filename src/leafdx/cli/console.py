"""The terminal: results on standard output; progress, warnings and errors on standard error."""

import io
import logging
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import typer

from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import use_progress_listener
from leafdx.tables.formatting import escape_control_characters

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


def run_app(app: Callable[[], object]) -> None:
    """Run ``app``; convert expected errors to a message and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    logger = logging.getLogger("leafdx")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with use_progress_listener(_ProgressBars() if sys.stderr.isatty() else None):
            app()
    except (LeafdxError, OSError) as error:
        print_message(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        print_message("Error: There is not enough memory. Close other programs, or use fewer examples.")
        sys.exit(2)


def print_message(message: str) -> None:
    """Print a diagnostic to standard error."""
    print(escape_control_characters(message), file=sys.stderr)


def print_lines(*lines: object) -> None:
    """Print results to standard output, one argument a line."""
    print(escape_control_characters("\n".join(map(str, lines))))


def quote_path(path: object) -> str:
    """Return ``path`` quoted for any common shell, if it contains a space."""
    return f'"{path}"' if " " in str(path) else str(path)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose cells are neither parsed as markup nor truncated."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(escape_control_characters(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(escape_control_characters(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def exit_if_inputs_failed(failed_count: int, succeeded_count: int = 1) -> None:
    """Exit with status 1 if some inputs could not be read, or 2 if none could."""
    if failed_count:
        raise typer.Exit(1 if succeeded_count else 2)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


class _ProgressBars:
    """Progress bars that appear after a task has run for half a second."""

    def __init__(self) -> None:
        self._progress: Progress | None = None
        self._start_times: dict[str, float] = {}
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, description: str, completed: int, total: int | None, is_finished: bool) -> None:
        if is_finished:
            self._remove_bar(description)
        elif time.monotonic() - self._start_times.setdefault(description, time.monotonic()) > 0.5:
            self._update_bar(description, completed, total)

    def _update_bar(self, description: str, completed: int, total: int | None) -> None:
        from rich import progress
        from rich.console import Console

        if self._progress is None:
            self._progress = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._progress.start()
        if description not in self._tasks:
            self._tasks[description] = self._progress.add_task(description, total=total)
        self._progress.update(self._tasks[description], completed=completed)

    def _remove_bar(self, description: str) -> None:
        self._start_times.pop(description, None)
        if self._progress is not None and description in self._tasks:
            self._progress.remove_task(self._tasks.pop(description))
            if not self._tasks:
                self._progress.stop()
                self._progress = None
