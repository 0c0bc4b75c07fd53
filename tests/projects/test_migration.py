"""Migration from project format 1."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from leafdx.projects import classes, results, upload_history
from leafdx.projects.migration import BACKUP_FILENAME
from leafdx.projects.repository import ProjectRepository
from leafdx.runtime.errors import LeafdxError
from tests.projects.conftest import FORMAT_1_DIRECTORY

# Each query gives the same rows in format 1 and, with `class_id` as a view's column, in format 2.
PRESERVED_QUERIES = (
    "SELECT name, kind, created, revision FROM project",
    "SELECT id, name, notes, advice FROM classes",
    "SELECT id, fingerprint, original, name, {class_id}, plant, columns, added FROM items",
    "SELECT * FROM axes",
    "SELECT * FROM spectra",
    "SELECT id, item_id, revision, made, answer FROM results",
)
KILL_SCRIPT = """
import os, signal, sqlite3, sys
from pathlib import Path
from leafdx.projects.project import Project

directory, stage = Path(sys.argv[1]), sys.argv[2]
connect, replace = sqlite3.connect, Path.replace

def kill_if(condition):
    if condition:
        os.kill(os.getpid(), signal.SIGKILL)

def connect_with_trace(path):
    db = connect(path)
    db.set_trace_callback(lambda statement: kill_if(stage in statement))
    return db

def replace_with_trace(source, target):
    kill_if(stage == f"before {target.name}")
    replace(source, target)
    kill_if(stage == f"after {target.name}")

sqlite3.connect, Path.replace = connect_with_trace, replace_with_trace
Project(directory)
"""


def execute_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def read_preserved_rows(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        is_migrated = db.execute("PRAGMA user_version").fetchone() == (2,)
        class_id = "(SELECT class_id FROM item_labels WHERE item_id = id)" if is_migrated else "class_id"
        return is_migrated, [db.execute(q.format(class_id=class_id)).fetchall() for q in PRESERVED_QUERIES]


def assert_migrated_whole(directory):
    original = FORMAT_1_DIRECTORY / directory.name / "project.sqlite"
    assert read_preserved_rows(directory / "project.sqlite") == (True, read_preserved_rows(original)[1])
    assert (directory / BACKUP_FILENAME).read_bytes() == original.read_bytes()
    assert {path.name for path in directory.iterdir()} == {"originals", "project.sqlite", BACKUP_FILENAME}


@pytest.mark.parametrize("kind", ["photos", "spectra"])
def test_migration_preserves_every_row_and_writes_backup(repository, projects_directory, kind):
    project = repository.get_project(kind)
    assert_migrated_whole(projects_directory / kind)
    uploads = [(each.name, each.added_count) for each in upload_history.list_uploads(project, 9)]
    assert uploads == ([("scans.csv", 4)] if kind == "spectra" else [])


@pytest.mark.skipif(sys.platform == "win32", reason="SIGKILL")
@pytest.mark.parametrize(
    "stage",
    [
        f"before {BACKUP_FILENAME}",
        f"after {BACKUP_FILENAME}",
        "CREATE TABLE results",
        "INSERT INTO results",
        "before project.sqlite",
        "after project.sqlite",
    ],
)
def test_migration_survives_kill(projects_directory, stage):
    process = subprocess.run([sys.executable, "-c", KILL_SCRIPT, projects_directory / "photos", stage])
    assert process.returncode == -signal.SIGKILL
    with closing(ProjectRepository(projects_directory)) as repository:
        repository.get_project("photos")
    assert_migrated_whole(projects_directory / "photos")


def test_failed_migration_leaves_project_unchanged(repository, projects_directory):
    path = projects_directory / "photos" / "project.sqlite"
    execute_sql(path, "UPDATE results SET answer = '{'")
    content = path.read_bytes()
    with pytest.raises(LeafdxError, match="backup"):
        repository.get_project("photos")
    assert path.read_bytes() == content and not list(path.parent.glob(".leafdx-*"))


def test_migration_marks_deleted_classes_and_reuses_no_id(repository, projects_directory):
    script = "DELETE FROM classes WHERE id > 1; UPDATE items SET class_id = 1"
    execute_sql(projects_directory / "photos" / "project.sqlite", script)
    project = repository.get_project("photos")
    saved = results.get_result(project, 1)
    assert saved.matched_classes == ((None, "blight", True),) and saved.is_reviewed
    assert classes.add_class(project, "blight").id > 3
    assert results.get_result(project, 1).result.best_match == "blight (deleted)"
