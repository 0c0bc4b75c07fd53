"""A project's model across a restart, an upgrade, a kill and a full disk."""

import errno
import io
import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import leafdx
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.projects import background_training, items, previews, sample_store
from leafdx.projects.repository import ProjectRepository
from leafdx.projects.uploads import Upload, add_uploads, parse_uploads
from leafdx.training.trainer import Trainer

RELEASED_MODEL = Path(__file__).parents[1] / "files" / "version-1" / "photos-auto.leafdx"


@contextmanager
def open_idle_project(projects_directory, project_id="photos"):
    """Open a project in a new repository, and wait for its training job."""
    with closing(ProjectRepository(projects_directory)) as repository:
        trainer = repository.open_project(project_id)
        trainer.training_job.wait()
        yield trainer


def get_model(trainer):
    return leafdx.Model.from_trained(trainer.wait_for_latest_model().model)


def reverse_default_features(monkeypatch):
    """Simulate a later release, whose new extractors return features of the same length in reverse order."""

    class ReversedExtractor(BackboneExtractor):
        def extract_region(self, *arguments):
            region = super().extract_region(*arguments)
            return replace(region, features=region.features[::-1])

        def extract_augmented_features(self, *arguments):
            return [features[::-1] for features in super().extract_augmented_features(*arguments)]

    def create_trainer(*arguments, extractor=None, **options):
        return Trainer(*arguments, extractor=extractor or ReversedExtractor(), **options)

    monkeypatch.setattr(background_training, "Trainer", create_trainer)


def test_new_default_extractor_is_not_mixed_with_saved_model(projects_directory, drawn_unseen, monkeypatch):
    photos = sorted(drawn_unseen.glob("*/*"))
    with open_idle_project(projects_directory) as trainer, trainer.modify_project() as project:
        uploads = [Upload(path.name, io.BytesIO(path.read_bytes())) for path in photos]
        add_uploads(project, parse_uploads(uploads, "photos"), "key", ignore_labels=True)
    with open_idle_project(projects_directory) as trainer:
        old_model, queue = get_model(trainer), list(trainer.ranking.items())
        expected_results = old_model.diagnose(photos)

    reverse_default_features(monkeypatch)
    with open_idle_project(projects_directory) as trainer:
        assert get_model(trainer).diagnose(photos) == expected_results
        assert list(trainer.ranking.items()) == queue and len(queue) == len(photos) + 1
        with trainer.modify_project() as project:
            items.relabel_item(project, 5, "blight")
        new_model = get_model(trainer)
        assert np.array_equal(new_model.training_set.features[:4], old_model.training_set.features[:, ::-1])
        assert new_model.diagnose(sample_store.load_sample(project, 1))[0].best_match == "healthy"


def test_released_model_remains_in_use(projects_directory):
    (projects_directory / "photos" / "derived").mkdir()
    shutil.copy(RELEASED_MODEL, projects_directory / "photos" / "derived" / "model-4.leafdx")
    with open_idle_project(projects_directory) as trainer:
        photo = sample_store.load_sample(trainer.project, 5)
        assert get_model(trainer).diagnose(photo) == leafdx.load(RELEASED_MODEL).diagnose(photo)
        assert trainer.training_job.state.error == "" and list(trainer.ranking) == [5]


def test_saved_model_is_reused_and_corrupt_model_is_retrained(projects_directory):
    with open_idle_project(projects_directory, "spectra") as trainer:
        classes = trainer.get_ready_model().model.classes
    (model_path,) = (projects_directory / "spectra" / "derived").iterdir()
    modified_time = model_path.stat().st_mtime_ns
    with closing(ProjectRepository(projects_directory)) as repository:
        trainer = repository.open_project("spectra")
        initial_model = trainer.get_ready_model()
        trainer.training_job.wait()
        assert trainer.get_ready_model() is initial_model
    assert (initial_model.model.classes, model_path.stat().st_mtime_ns) == (classes, modified_time)
    os.truncate(model_path, 100)
    with open_idle_project(projects_directory, "spectra"):
        assert leafdx.load(model_path).classes == classes


def test_exclusions_survive_restart(projects_directory, repository):
    missing_sample = sample_store.load_sample(repository.get_project("photos"), 1)
    missing_sample.source.unlink()
    repository.close()
    for _ in range(2):
        with open_idle_project(projects_directory) as trainer:
            assert [problem.input for problem in trainer.get_ready_model().exclusions] == [
                missing_sample.name
            ]


KILL_SCRIPT = """
import os, sys
from pathlib import Path
from leafdx.training.trainer import Trainer
from leafdx.projects import items
from leafdx.projects.repository import ProjectRepository

trainer = ProjectRepository(Path(sys.argv[1])).open_project("photos")
trainer.training_job.wait()
if sys.argv[2] == "fitting":
    Trainer.fit = lambda *_, **__: os._exit(9)
else:
    os.fsync = lambda _: os._exit(9)
with trainer.modify_project() as project:
    items.relabel_item(project, 5, "blight")
trainer.training_job.wait()
"""


@pytest.mark.parametrize("stage", ["fitting", "saving"])
def test_kill_during_training_preserves_labels(projects_directory, stage):
    assert subprocess.run([sys.executable, "-c", KILL_SCRIPT, projects_directory, stage]).returncode == 9
    with open_idle_project(projects_directory) as trainer:
        assert trainer.get_ready_model().model.summary.counts == {"blight": 3, "healthy": 2}
    assert [path.name for path in (projects_directory / "photos" / "derived").iterdir()] == ["model-5.leafdx"]


def test_full_disk_keeps_model_and_previews_available(repository, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    repository.get_project("photos")  # migrates it
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        trainer = repository.open_project("photos")
        trainer.training_job.wait()
        assert "No space left" in trainer.training_job.state.error
        assert trainer.get_ready_model().model.classes == ["blight", "healthy"] and list(trainer.ranking) == [
            5
        ]
        assert (
            previews.get_item_preview(trainer.project, 1, previews.SMALL_PREVIEW_SIZE).content[:2]
            == b"\xff\xd8"
        )
    trainer.training_job.start()
    trainer.training_job.wait()
    assert trainer.training_job.state.error == "" and trainer.project.get_model_path(4).exists()
