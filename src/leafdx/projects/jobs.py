"""A restartable background job whose progress can be polled."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import NamedTuple

from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import use_progress_listener

logger = logging.getLogger(__name__)


class JobState(NamedTuple):
    is_running: bool = False
    description: str = ""
    completed_count: int = 0
    total_count: int | None = None
    error: str = ""  # of the last run


class BackgroundJob:
    """Runs ``target`` on a thread. Calls of `start` during a run coalesce into one further run."""

    def __init__(self, target: Callable[[], None]) -> None:
        self.state = JobState()
        self._target = target
        self._executor = ThreadPoolExecutor(1)
        self._condition = threading.Condition()
        self._is_pending = self._is_stopped = False

    def start(self) -> None:
        with self._condition:
            self._is_pending = self.state.is_running
            if not self.state.is_running and not self._is_stopped:
                self._submit_run()

    def stop(self) -> None:
        """Cancel the run at its next progress update, and ignore later calls of `start`."""
        with self._condition:
            self._is_stopped = True
        self._executor.shutdown(wait=False)

    def wait(self) -> None:
        with self._condition:
            self._condition.wait_for(lambda: not self.state.is_running)

    def _submit_run(self) -> None:
        self._is_pending, self.state = False, JobState(is_running=True)
        self._executor.submit(self._run_target).add_done_callback(self._finish_run)

    def _run_target(self) -> None:
        with use_progress_listener(self._update_progress):
            self._target()

    def _update_progress(self, description: str, count: int, total: int | None, is_finished: bool) -> None:
        if self._is_stopped and not is_finished:
            raise CancelledError
        self.state = JobState(is_running=True) if is_finished else JobState(True, description, count, total)

    def _finish_run(self, future: Future[None]) -> None:
        error = None if self._is_stopped else future.exception()
        message = str(error or "")
        if error and not isinstance(error, LeafdxError | OSError):
            logger.error("Background job failed: %r", error)
            message = f"Something went wrong inside leafdx ({error!r}). Please report it."
        with self._condition:
            if self._is_pending and not self._is_stopped:
                self._submit_run()
            else:
                self.state = JobState(error=message)
                self._condition.notify_all()
