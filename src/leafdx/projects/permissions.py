"""Owner-only permissions for project files, which include original photos with their GPS data."""

import logging
import stat
from pathlib import Path

from leafdx.runtime.atomic_files import write_atomically

PRIVATE_FILE_MODE, PRIVATE_DIRECTORY_MODE = 0o600, 0o700
_GROUP_AND_OTHER_BITS = stat.S_IRWXG | stat.S_IRWXO
logger = logging.getLogger(__name__)


def write_private_file(path: Path, content: bytes) -> None:
    """Atomically write ``content`` to ``path``, restricting the file and its parent directory first."""
    if path.is_symlink():  # a project may be untrusted, and `write_atomically` writes to a symlink's target
        path.unlink()
    with write_atomically(path) as temporary:
        temporary.touch(PRIVATE_FILE_MODE)
        _restrict_path(temporary)
        _restrict_path(path.parent)
        temporary.write_bytes(content)


def restrict_permissions(directory: Path) -> None:
    """Remove group and other permissions from ``directory`` and its contents, without following symlinks."""
    if not _restrict_path(directory.resolve()):
        logger.warning(
            "Cannot change the permissions of %s. Other users may be able to read its files.", directory
        )
        return
    for parent, directory_names, file_names in directory.walk():
        for name in (*directory_names, *file_names):
            _restrict_path(parent / name)


def _restrict_path(path: Path) -> bool:
    """Return False if chmod fails, as it does on read-only and FAT filesystems or for another owner."""
    try:
        mode = path.lstat().st_mode
        if mode & _GROUP_AND_OTHER_BITS and not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) & ~_GROUP_AND_OTHER_BITS)
    except OSError:
        return False
    return True
