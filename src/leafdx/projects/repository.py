"""The projects directory, which has one subdirectory for each project."""

import secrets
import shutil
import threading
from pathlib import Path

import filelock
import platformdirs

from leafdx.data.samples import Kind
from leafdx.projects.background_training import BackgroundTrainer
from leafdx.projects.database import Database
from leafdx.projects.errors import NotFoundError
from leafdx.projects.permissions import PRIVATE_DIRECTORY_MODE
from leafdx.projects.project import DATABASE_FILENAME, Project, ProjectTask, validate_name
from leafdx.runtime.errors import LeafdxError

_TEMPORARY_PREFIX = ".leafdx-"  # of partially written and partially deleted paths


class ProjectRepository:
    """The projects in one directory, which a file lock reserves for this process."""

    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or platformdirs.user_data_path("leafdx", appauthor=False) / "projects"
        self._projects: dict[str, Project] = {}
        self._trainers: dict[str, BackgroundTrainer] = {}
        self._lock = threading.RLock()
        self._file_lock = filelock.FileLock(self.directory / ".lock", timeout=0, thread_local=False)
        try:
            self.directory.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
            self._file_lock.acquire()
        except filelock.Timeout as error:
            raise LeafdxError(
                f"Another `leafdx serve` has locked --projects={self.directory}. Use or stop that server, "
                "or pass another directory."
            ) from error
        except OSError as error:
            raise LeafdxError(f"Cannot write to --projects={self.directory}: {error.strerror}.") from error
        for temporary in self.directory.glob(f"{_TEMPORARY_PREFIX}*.project"):
            shutil.rmtree(temporary, ignore_errors=True)

    def close(self) -> None:
        with self._lock:
            while self._trainers:
                self._trainers.popitem()[1].stop_jobs()
        self._file_lock.release()

    def list_project_ids(self) -> list[str]:
        names = (path.parent.name for path in self.directory.glob(f"*/{DATABASE_FILENAME}"))
        return [name for name in names if not name.startswith(".")]

    def create_project(self, name: str, kind: Kind, task: ProjectTask = "classes") -> BackgroundTrainer:
        name, project_id = validate_name(name, "project"), secrets.token_hex(6)
        temporary = self._generate_temporary_path()
        temporary.mkdir(PRIVATE_DIRECTORY_MODE)
        database = Database(temporary / DATABASE_FILENAME)
        database.create_schema()
        database.execute("INSERT INTO project (name, kind, task) VALUES (?, ?, ?)", name, kind, task)
        temporary.rename(self.directory / project_id)
        return self.open_project(project_id)

    def get_project(self, project_id: str) -> Project:
        """Return a project without loading its model. The first call deletes orphaned temporary files."""
        with self._lock:
            if project_id not in self._projects:
                directory = self._find_directory(project_id)
                self._projects[project_id] = Project(directory)
                for temporary in directory.rglob(f"{_TEMPORARY_PREFIX}*"):
                    temporary.unlink()
            return self._projects[project_id]

    def open_project(self, project_id: str) -> BackgroundTrainer:
        """Return a project's trainer, which starts training if the saved model is stale."""
        with self._lock:
            if project_id not in self._trainers:
                self._trainers[project_id] = BackgroundTrainer(self.get_project(project_id))
            return self._trainers[project_id]

    def delete_project(self, project_id: str) -> None:
        temporary = self._generate_temporary_path()
        with self._lock, self.get_project(project_id).database.lock:
            self._find_directory(project_id).rename(temporary)
            del self._projects[project_id]
            if trainer := self._trainers.pop(project_id, None):
                trainer.stop_jobs()
        shutil.rmtree(temporary, ignore_errors=True)

    def _find_directory(self, project_id: str) -> Path:
        """``project_id`` is untrusted, so it must equal the name of an existing project directory."""
        if project_id not in self.list_project_ids():
            raise NotFoundError("project")
        return self.directory / project_id

    def _generate_temporary_path(self) -> Path:
        return self.directory / f"{_TEMPORARY_PREFIX}{secrets.token_hex(6)}.project"
