"""Projects saved in format 2. Do not regenerate them: every later release must open these exact files."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from leafdx.projects import classes, items, results, sample_store, traits, upload_history
from leafdx.projects.sheets import store

FORMAT_2_DIRECTORY = Path(__file__).parent / "format-2"


@pytest.fixture
def projects_directory(tmp_path):
    return shutil.copytree(FORMAT_2_DIRECTORY, tmp_path / "projects")


def test_new_project_schema_matches_format_2(repository):
    def read_schema(project):
        with closing(sqlite3.connect(project.database.path)) as db:
            statements = db.execute("SELECT sql FROM sqlite_master ORDER BY name").fetchall()
            return db.execute("PRAGMA user_version").fetchone(), statements

    new_project = repository.create_project("New", "photos").project
    assert read_schema(new_project) == read_schema(repository.get_project("photos"))


def test_photo_project_opens_and_trains(repository):
    trainer = repository.open_project("photos")
    project = trainer.project
    assert classes.list_classes(project) == [
        (1, "T0", "", "", True, 2),
        (3, "rust", "", "", False, 3),
        (4, "tizón", "Large dead patches", "Remove the leaf.", False, 2),
    ]
    unreadable, merged, deleted, corrected = results.list_results(project)
    assert (unreadable.item_id, unreadable.issues[0].code) == (None, "unreadable")
    assert merged.matched_classes == ((3, "rust", False),) and "roya" not in merged.result.note
    assert deleted.matched_classes == ((None, "spot", True),)
    assert (corrected.label, corrected.is_reviewed, corrected.result.best_match) == (
        "rust+tizón",
        True,
        "tizón",
    )
    assert [upload.added_count for upload in upload_history.list_uploads(project, 9)] == [2, 6]
    (sheet,) = store.list_sheets(project)
    assert sheet.measurement.rows[0].affected_percent == 2.35
    assert len(store.load_leaves(project, sheet.id)) == 6
    model = trainer.wait_for_latest_model().model
    assert model.summary.counts == {"T0": 2, "rust": 2, "rust+tizón": 1, "tizón": 1}
    assert model.healthy_classes == ["T0"]


def test_trait_project_opens_and_trains(repository):
    trainer = repository.open_project("traits")
    project = trainer.project
    assert (project.task, traits.list_traits(project)) == ("traits", [(1, "nitrogen", 7)])
    assert items.get_item(project, 7).annotation.values == {1: 5.63}
    (saved,) = results.list_results(project)
    sample = sample_store.load_sample(project, saved.item_id)
    (prediction,) = trainer.wait_for_latest_model().model.pipeline.predict_samples([sample])
    measured = pytest.approx(float(sample.columns["nitrogen"]), abs=0.2)
    assert [saved.result.outputs["predicted_nitrogen"], prediction.outputs["predicted_nitrogen"]] == [
        measured
    ] * 2
