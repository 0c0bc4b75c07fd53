"""A persistent cache of computed values. A lost or corrupt entry is recomputed."""

import logging
import os
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

MAX_CACHE_BYTES = 1 << 30
# No fsync: after a power failure, a corrupt entry fails its checksum and a corrupt database is deleted.
_SCHEMA = "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS entries (key TEXT UNIQUE, value BLOB)"
_USED_BYTES = (
    "SELECT (page_count - freelist_count) * page_size "
    "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_EVICT_OLDEST = "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries)"
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
logger = logging.getLogger(__name__)


def get_cache_directory() -> Path:
    return Path(os.environ.get("LEAFDX_CACHE") or platformdirs.user_cache_dir("leafdx", appauthor=False))


def append_checksum(content: bytes, key: str = "") -> bytes:
    """Append a checksum of ``key`` and ``content``, so that corruption on disk is detected."""
    return content + _compute_checksum(content, key)


def verify_checksum(stored: bytes, key: str = "") -> bytes | None:
    """Return the content given to `append_checksum`, or None if it is corrupt or has another ``key``."""
    content = stored[:-4]
    return content if content and _compute_checksum(content, key) == stored[-4:] else None


def _compute_checksum(content: bytes, key: str) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)


class FeatureCache:
    """Bytes by key in SQLite, shared by threads and processes. Any database error disables the instance.

    Above ``size_limit`` bytes, the oldest entries are evicted. An altered key or value is a cache miss.
    """

    def __init__(self, name: str = "embeddings", size_limit: int = MAX_CACHE_BYTES) -> None:
        self._path = get_cache_directory() / name / "entries.sqlite"
        self._size_limit = size_limit
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        with self._handle_errors():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._path, timeout=10, check_same_thread=False)
            weakref.finalize(self, self._connection.close)
            self._connection.executescript(_SCHEMA)

    def get(self, key: str) -> bytes | None:
        with self._handle_errors():
            if self._connection is not None:
                query = "SELECT CAST(value AS BLOB) FROM entries WHERE key = ?"
                for (stored,) in self._connection.execute(query, (key,)).fetchall():
                    return verify_checksum(stored or b"", key)
        return None

    def put(self, key: str, content: bytes) -> None:
        with self._handle_errors():
            if (connection := self._connection) is None:
                return
            with connection:
                connection.execute("REPLACE INTO entries VALUES (?, ?)", (key, append_checksum(content, key)))
                while connection.execute(_USED_BYTES).fetchall()[0][0] > self._size_limit:
                    if not connection.execute(_EVICT_OLDEST).rowcount:
                        break

    @contextmanager
    def _handle_errors(self) -> Iterator[None]:
        """Hold the lock. On an error, log it, close the connection, and delete a corrupt database."""
        with self._lock:
            try:
                yield
            except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
                logger.warning("Continuing without the cache in %s (%s).", self._path.parent, error)
                if self._connection is not None:
                    self._connection.close()
                    self._connection = None
                # UnicodeDecodeError: SQLite's message quotes a corrupt schema.
                error_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if error_code in _CORRUPTION_CODES or isinstance(error, UnicodeDecodeError):
                    with suppress(OSError):
                        self._path.unlink()
