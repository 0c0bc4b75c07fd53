"""A project's directory: its database, its original files and its derived files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leafdx.data.labels import normalize_label
from leafdx.data.samples import Kind
from leafdx.evaluation.duplicates.exact import compute_content_hash
from leafdx.projects.database import Database
from leafdx.projects.errors import NotFoundError, ProjectError, require_expected_value
from leafdx.projects.migration import migrate_format_1
from leafdx.projects.permissions import restrict_permissions, write_private_file
from leafdx.runtime.errors import LeafdxError

ProjectTask = Literal["classes", "traits"]
DATABASE_FILENAME = "project.sqlite"
MAX_NAME_LENGTH = 120


def validate_name(name: str, entity: str) -> str:
    """Return the normalized ``name``. ``entity`` is "project", "class" or "trait"."""
    if not 0 < (length := len(name := normalize_label(name))) <= MAX_NAME_LENGTH:
        raise ProjectError("name_length", entity=entity, limit=MAX_NAME_LENGTH, length=length)
    return name


@dataclass(frozen=True)
class OriginalFileStore:
    """Content-addressed storage of uploaded files and of their previews."""

    directory: Path
    preview_directory: Path

    def get_path(self, digest: str) -> Path:
        # A copied project is untrusted, so a value from its database must not become an arbitrary path.
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise LeafdxError(f"The project's list of files is damaged at {digest!r}. Restore a backup.")
        return self.directory / digest

    def get_preview_path(self, digest: str) -> Path:
        return self.preview_directory / f"{self.get_path(digest).name}.jpg"

    def store_file(self, content: bytes) -> str:
        """Write ``content`` unless it is already stored, and return its SHA-256 digest."""
        digest = compute_content_hash(content)
        if not self.get_path(digest).exists():
            write_private_file(self.get_path(digest), content)
        return digest

    def delete_file(self, digest: str) -> None:
        self.get_path(digest).unlink(missing_ok=True)
        self.get_preview_path(digest).unlink(missing_ok=True)


class Project:
    """A stored project. Every file in ``derived_path`` can be regenerated."""

    def __init__(self, directory: Path) -> None:
        self.id = directory.name
        self.database = Database(directory / DATABASE_FILENAME)
        if self.database.read_format_version() == 1:
            migrate_format_1(self.database.path)
        restrict_permissions(directory)
        self.derived_path = directory / "derived"
        self.originals = OriginalFileStore(directory / "originals", self.derived_path / "previews")
        self.kind: Kind = self.database.fetch_value("SELECT kind FROM project")
        self.task: ProjectTask = self.database.fetch_value("SELECT task FROM project")
        self.created_at: str = self.database.fetch_value("SELECT created FROM project")

    @property
    def name(self) -> str:
        return self.database.fetch_value("SELECT name FROM project")

    @property
    def revision(self) -> int:
        """A counter that increases whenever the examples or their classes change."""
        return self.database.fetch_value("SELECT revision FROM project")

    def set_name(self, name: str, expected_name: str | None = None) -> None:
        name = validate_name(name, "project")
        with self.database.lock:
            require_expected_value("name", self.name, expected_name, name)
            self.database.execute("UPDATE project SET name = ?", name)

    def require_task(self, task: ProjectTask) -> None:
        if self.task != task:
            raise ProjectError("wrong_task", task=self.task)

    def get_model_path(self, revision: int) -> Path:
        return self.derived_path / f"model-{revision}.leafdx"

    def get_report_path(self, revision: int) -> Path:
        return self.derived_path / f"report-{revision}.html"

    def delete_derived_files(self, current_revision: int) -> None:
        """Delete the models and reports of every revision except ``current_revision``."""
        paths = {*self.derived_path.glob("model-*.leafdx"), *self.derived_path.glob("report-*.html")}
        for path in paths - {self.get_model_path(current_revision), self.get_report_path(current_revision)}:
            path.unlink(missing_ok=True)

    def save_derived_file(self, path: Path, content: bytes) -> None:
        """Write a derived file, unless the project was deleted while ``content`` was computed."""
        with self.database.lock:
            if not self.database.path.exists():
                raise NotFoundError("project")
            write_private_file(path, content)
