"""A project's SQLite file: its format version and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from leafdx.projects.errors import NotFoundError
from leafdx.runtime.errors import LeafdxError

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"lfdx")


def read_script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def insert_row(db: sqlite3.Connection, statement: str, *parameters: object) -> int:
    """Return the new row's ID. ``RETURNING`` requires SQLite 3.35, which some servers lack."""
    return db.execute(statement, parameters).lastrowid or 0


class Database:
    """Connects for each transaction, so that an idle project can be copied or deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()  # also guards the project's other files

    def create_schema(self) -> None:
        self.path.touch()
        with self.open_transaction() as db:
            db.executescript(f"BEGIN; {read_script('schema.sql')} COMMIT;")

    def read_format_version(self) -> int:
        """Raise unless the file is a project of this release or an earlier one."""
        if self.fetch_value("PRAGMA application_id") != _APPLICATION_ID:
            raise LeafdxError(f"{self.path} is not a leafdx project. Restore it from a backup.")
        if (version := self.fetch_value("PRAGMA user_version")) > FORMAT_VERSION:
            raise LeafdxError(
                f"This project was saved by a newer leafdx (project format {version}; this release reads "
                f"up to {FORMAT_VERSION}). Update leafdx to open it. Nothing in it has been changed."
            )
        return version

    def execute(self, statement: str, *parameters: object) -> list[sqlite3.Row]:
        """Run ``statement`` in its own transaction, and return its rows."""
        with self.open_transaction() as db:
            return db.execute(statement, parameters).fetchall()

    def fetch_row(self, entity: str, statement: str, *parameters: object) -> sqlite3.Row:
        """Return the first row, or raise a `NotFoundError` that names ``entity``."""
        if rows := self.execute(statement, *parameters):
            return rows[0]
        raise NotFoundError(entity)

    def fetch_value(self, statement: str, *parameters: object) -> Any:
        return self.execute(statement, *parameters)[0][0]

    @contextmanager
    def open_transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection that commits if the block succeeds, and otherwise rolls back."""
        with self.lock:
            if not self.path.exists():
                raise NotFoundError("project")
            try:
                with closing(sqlite3.connect(self.path)) as db, db:
                    db.row_factory = sqlite3.Row
                    db.execute("PRAGMA foreign_keys = ON")
                    db.execute("PRAGMA secure_delete = ON")
                    yield db
            except sqlite3.DatabaseError as error:
                raise LeafdxError(
                    f"Cannot use {self.path}: {error}. Check that the disk has room and can be written "
                    "to; if the file is damaged, restore the project's folder from a backup."
                ) from error
