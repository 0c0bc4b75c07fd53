"""Locked, atomic file replacement: a failure or a kill leaves the previous file intact."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from leafdx.runtime.errors import LeafdxError

PathLike = str | os.PathLike[str]
logger = logging.getLogger(__name__)


@contextmanager
def translate_write_errors(path: PathLike) -> Iterator[None]:
    """Convert an `OSError` raised in the block to a `LeafdxError` that names ``path``."""
    try:
        yield
    except OSError as error:
        raise LeafdxError(
            f"Cannot write {path}: {error.strerror or error}. Close it if another program has it open, "
            "free disk space, or choose another path."
        ) from error


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path whose content replaces ``path`` if the block succeeds.

    An existing file keeps its mode, its owner, and its symbolic and hard links.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".leafdx-{secrets.token_hex(6)}{target.suffix}")
    with translate_write_errors(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield temporary
            with temporary.open("r+b") as stream:
                os.fsync(stream.fileno())
            _replace_content(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def lock_path(path: PathLike, *, wait: bool) -> Iterator[None]:
    """Hold the writer lock of ``path``. If another writer holds it, ``wait`` for it or raise.

    The lock file is a sibling of the resolved path, so it applies to every user, host and symbolic link.
    """
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(path))
    lock = FileLock(target.with_name(f".leafdx-{target.name[-50:]}.lock"))
    with ExitStack() as stack:
        with translate_write_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(lock.acquire(timeout=0))
            except Timeout as error:
                if not wait:
                    raise LeafdxError(
                        f"Another run is writing {path}. Wait for it, or choose another path."
                    ) from error
                logger.info("Waiting for another run that is writing %s.", path)
                stack.enter_context(lock.acquire())
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release
                Path(lock.lock_file).unlink()


def _replace_content(source: Path, target: Path) -> None:
    if target.exists():
        status = target.stat()
        if status.st_nlink > 1:
            _overwrite_in_place(source, target)
            return
        with suppress(OSError, AttributeError):  # needs privileges, and is absent on Windows
            os.chown(source, -1, status.st_gid)
            os.chown(source, status.st_uid, -1)
        shutil.copymode(target, source)
    source.replace(target)


def _overwrite_in_place(source: Path, target: Path) -> None:
    """A rename would detach ``target`` from its hard links. A kill leaves a copy of the previous content."""
    previous = source.with_name(f"{source.stem}-previous{source.suffix}")
    try:
        shutil.copy(target, previous)
    except OSError:
        previous.unlink(missing_ok=True)
        raise
    try:
        shutil.copyfile(source, target)
    except BaseException:
        source.unlink()  # frees the disk space that the rollback needs
        shutil.copyfile(previous, target)
        previous.unlink()
        raise
    previous.unlink()
