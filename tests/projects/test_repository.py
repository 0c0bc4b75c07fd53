import errno
import io
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from leafdx.data.results import Result
from leafdx.projects import classes, diagnosis, items, results, sample_store
from leafdx.projects.repository import ProjectRepository
from leafdx.projects.uploads import Upload, add_uploads, parse_uploads
from leafdx.runtime.errors import LeafdxError
from leafdx.web.routes.projects import list_projects


def execute_sql(path, statement):
    with closing(sqlite3.connect(path / "project.sqlite")) as db, db:
        db.execute(statement)


def test_format_1_photo_project_opens_and_trains(repository):
    trainer = repository.open_project("photos")
    project = trainer.project
    assert (project.name, project.kind) == ("Feijão 豆", "photos")
    assert [(c.name, c.example_count, c.notes, c.advice) for c in classes.list_classes(project)] == [
        ("healthy", 2, "", ""),
        ("blight", 2, "Large dead patches", "Remove the leaf.\nLook again in a week."),
        ("rust", 0, "", ""),
    ]
    assert sample_store.load_sample(project, 4).group == "blight/plant 2"
    error_result, saved_result = results.list_results(project)
    assert (error_result.item_id, error_result.result.status, saved_result.item_id) == (None, "error", 5)
    note, probabilities = "It may be blight or healthy.", {"blight": 0.7, "healthy": 0.3}
    assert saved_result.result == Result(
        "new.jpg", "uncertain", None, "blight", 0.7, ("healthy",), 12.5, note, probabilities, 0.5
    )
    (prediction,) = trainer.wait_for_latest_model().model.pipeline.predict_samples(
        [sample_store.load_sample(project, 5)]
    )
    assert prediction.best_match == "blight"
    items.relabel_item(project, 5, "Blight")
    with trainer.modify_project():
        pass
    assert trainer.wait_for_latest_model().model.summary.counts == {"blight": 3, "healthy": 2}


def test_format_1_spectra_project_opens_without_originals(repository, projects_directory):
    shutil.rmtree(projects_directory / "spectra" / "originals")
    trainer = repository.open_project("spectra")
    sample = sample_store.load_sample(trainer.project, 1)
    assert (sample.name, sample.label, sample.group) == ("scans.csv#1", "healthy", "simulated-0-001")
    assert sample.source.wavelengths[[0, -1]].tolist() == [908.1, 1676.2]
    assert (sample.source.values[[0, -1]].tolist(), sample.source.quantity) == (
        [0.51989, 0.41547],
        "reflectance",
    )
    assert trainer.wait_for_latest_model().model.classes == ["brown spot", "healthy"]


def test_newer_format_is_rejected_without_changes(repository, projects_directory):
    execute_sql(projects_directory / "photos", "PRAGMA user_version = 3")
    before = (projects_directory / "photos" / "project.sqlite").read_bytes()
    for action in (repository.open_project, repository.delete_project):
        with pytest.raises(LeafdxError, match=r"newer leafdx .*Update leafdx"):
            action("photos")
    assert {listing.id: "newer" in listing.problem for listing in list_projects(repository)} == {
        "photos": True,
        "spectra": False,
    }
    assert (projects_directory / "photos" / "project.sqlite").read_bytes() == before


@pytest.mark.parametrize("byte_count", [0, 50, 5000])
def test_corrupt_project_is_listed_with_error(repository, projects_directory, byte_count):
    os.truncate(projects_directory / "photos" / "project.sqlite", byte_count)
    problems = {listing.id: listing.problem for listing in list_projects(repository)}
    assert "backup" in problems["photos"] and problems["spectra"] == ""


def test_invalid_digest_cannot_escape_project(repository, projects_directory):
    execute_sql(
        projects_directory / "photos",
        "UPDATE items SET original = '../../spectra/project.sqlite' WHERE id = 5",
    )
    with pytest.raises(LeafdxError, match="damaged"):
        items.delete_items(repository.get_project("photos"), [5])
    assert (projects_directory / "spectra" / "project.sqlite").exists()


KILL_SCRIPT = """
import os, sys
from pathlib import Path
from leafdx.data.samples import Sample
from leafdx.projects import sample_store
from leafdx.projects.project import Project

project = Project(Path(sys.argv[1]))
if sys.argv[2] == "file":
    os.fsync = lambda _: os._exit(9)
else:
    sample_store.items.find_unreferenced_files = lambda *_: os._exit(9)
sample_store.store_samples(project, b"late", [Sample("late.jpg", b"late", "new class")], "key")
"""


@pytest.mark.parametrize("stage", ["file", "rows"])
def test_kill_during_store_rolls_back(projects_directory, stage):
    assert (
        subprocess.run([sys.executable, "-c", KILL_SCRIPT, projects_directory / "photos", stage]).returncode
        == 9
    )
    assert list((projects_directory / "photos").rglob(".leafdx-*" if stage == "file" else "*-journal"))
    with closing(ProjectRepository(projects_directory)) as repository:
        project = repository.get_project("photos")
        assert (len(classes.list_classes(project)), items.count_items(project), project.revision) == (
            3,
            (4, 1, 1),
            4,
        )
    assert not list(projects_directory.rglob(".leafdx-*"))


def test_full_disk_is_reported_and_retry_succeeds(repository, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    trainer = repository.open_project("photos")
    trainer.training_job.wait()
    uploads = [
        Upload(
            "more.jpg",
            io.BytesIO(sample_store.load_sample(trainer.project, 1).source.read_bytes() + b" "),
            "rust",
        )
    ]
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        with pytest.raises(LeafdxError, match="No space left"):
            diagnosis.diagnose_and_save(trainer, parse_uploads(uploads, "photos"), "key")
    assert results.summarize_results(trainer.project) == (2, 2)
    assert add_uploads(trainer.project, parse_uploads(uploads, "photos"), "key").outcome_counts == {
        "added": 1
    }
