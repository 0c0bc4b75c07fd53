"""Progress reporting, to the listener that the CLI or the web app has registered."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager
from contextvars import ContextVar

type ProgressListener = Callable[[str, int, int | None, bool], None]  # description, count, total, is_finished

_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


def use_progress_listener(listener: ProgressListener | None) -> AbstractContextManager[object]:
    """Send this thread's progress to ``listener`` within the ``with`` block; None disables reporting."""
    return _listener.set(listener)


def track_progress[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield ``items``, and report the completed count after each."""
    if (listener := _listener.get()) is None:
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    completed_count = 0
    try:
        listener(description, completed_count, total, False)
        for item in items:
            yield item
            completed_count += 1
            listener(description, completed_count, total, False)
    finally:
        listener(description, completed_count, total, True)
