"""Resuming an interrupted `diagnose` run."""

import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from leafdx import LeafdxError, diagnose, load, train
from leafdx.inputs.discovery import iter_samples
from leafdx.runtime.atomic_files import lock_path
from leafdx.surveys.checkpoint import open_checkpoint
from leafdx.surveys.runner import predict_locally
from tests.inputs.file_factories import read_csv_rows, write_file

pytestmark = pytest.mark.usefixtures("temporary_working_directory")


class RecordingBackend:
    """Records the sample name of each computed prediction, and interrupts after ``limit`` predictions."""

    def __init__(self):
        self.names, self.limit = [], None

    def __call__(self, pipeline, samples):
        for prediction in predict_locally(pipeline, samples):
            if len(self.names) == self.limit:
                raise KeyboardInterrupt
            self.names.append(prediction.sample.name)
            yield prediction

    def run_interrupted(self, inputs, model):
        self.names, self.limit = [], 5
        with pytest.raises(KeyboardInterrupt):
            diagnose(inputs, model, output="r.csv")
        self.names, self.limit = [], None


@pytest.fixture
def backend(monkeypatch):
    monkeypatch.setattr("leafdx.surveys.runner.predict_locally", backend := RecordingBackend())
    return backend


@pytest.fixture
def multi_region_model(register_method, spectra_table):
    register_method("segments")
    train(spectra_table, "segments", output="segments.leafdx")
    return load("segments.leafdx")


def test_run_interrupted_between_regions_resumes_at_that_sample(multi_region_model, spectra_table, backend):
    inputs = ["missing.csv", spectra_table]
    diagnose(inputs, multi_region_model, output="uninterrupted.csv")
    names = [row["input"] for row in read_csv_rows("uninterrupted.csv")]
    assert names == ["missing.csv", *(f"{spectra_table}#{row}" for row in range(1, 61) for _ in range(3))]
    backend.run_interrupted(inputs, multi_region_model)  # the error, 3 regions, and 1 region of 3
    diagnose(inputs, multi_region_model, output="r.csv")
    assert backend.names == names[4:]
    assert Path("r.csv").read_bytes() == Path("uninterrupted.csv").read_bytes()


def test_checkpoint_round_trips_every_field_of_a_region(multi_region_model, spectra_table):
    samples = list(iter_samples(["missing.csv", spectra_table], kind="spectra"))[:3]
    expected = list(multi_region_model.pipeline.predict_samples(samples))
    assert [(each.region_index, each.region_count) for each in expected] == [
        (0, 1),
        *[(0, 3), (1, 3), (2, 3)] * 2,
    ]
    assert [each.bounding_box for each in expected[:4]] == [
        None,
        (0, 0, 40, 1),
        (40, 0, 80, 1),
        (80, 0, 120, 1),
    ]
    with pytest.raises(KeyboardInterrupt), open_checkpoint(Path("r.csv"), {}) as checkpoint:
        list(checkpoint.predict_samples(multi_region_model.pipeline.predict_samples, samples))
        raise KeyboardInterrupt
    with open_checkpoint(Path("r.csv"), {}) as checkpoint:
        assert list(checkpoint.predict_samples(lambda remaining: iter(()), samples)) == expected
        for stored, original in zip(checkpoint.read_predictions(), expected, strict=True):
            assert (stored.sample.name, stored.sample.group) == (original.sample.name, original.sample.group)
            assert replace(stored, sample=original.sample) == original


@pytest.mark.parametrize("truncated_byte_count", [0, 1, 20])
def test_interrupted_run_resumes_after_last_complete_record(
    survey_directory, photo_model_path, backend, truncated_byte_count
):
    diagnose(survey_directory, photo_model_path, output="uninterrupted.csv")
    backend.run_interrupted(survey_directory, photo_model_path)
    assert not Path("r.csv").exists()
    content = Path("r.csv.partial").read_bytes()
    write_file("r.csv.partial", content[: len(content) - truncated_byte_count])
    counts = diagnose(survey_directory, photo_model_path, output="r.csv").counts
    assert backend.names == [
        row["input"] for row in read_csv_rows("uninterrupted.csv")[4 if truncated_byte_count else 5 :]
    ]
    assert Path("r.csv").read_bytes() == Path("uninterrupted.csv").read_bytes()
    assert counts.total() == len(read_csv_rows("r.csv"))
    assert not Path("r.csv.partial").exists()


def test_modified_photo_invalidates_records(survey_directory, photo_model_path, backend):
    photos = sorted(survey_directory.rglob("*.*"))
    backend.run_interrupted(survey_directory, photo_model_path)
    shutil.copy(photos[-1], photos[2])
    diagnose(survey_directory, photo_model_path, output="r.csv")
    assert backend.names == list(map(str, photos[2:]))


def test_modified_spectrum_or_other_model_invalidates_records(spectra_table, spectra_model_path, backend):
    copy = write_file("scans.csv", spectra_table.read_bytes())
    backend.run_interrupted(copy, spectra_model_path)
    lines = copy.read_text().splitlines()
    write_file(copy, "\n".join([*lines[:3], lines[3] + "1", *lines[4:]]))
    diagnose(copy, spectra_model_path, output="r.csv")
    assert len(backend.names) == 58
    other = train(spectra_table, "plsda", seed=1)
    backend.run_interrupted(copy, spectra_model_path)
    diagnose(copy, other, output="r.csv")
    assert len(backend.names) == len(read_csv_rows("r.csv")) == 60


def test_failed_command_preserves_checkpoint(spectra_table, spectra_model_path, photo_model_path, backend):
    backend.run_interrupted(spectra_table, spectra_model_path)
    with pytest.raises(LeafdxError):
        diagnose(spectra_table, photo_model_path, output="r.csv")
    diagnose(spectra_table, load(spectra_model_path), output="r.csv")
    assert len(backend.names) == 55


def test_concurrent_run_on_same_output_is_rejected(spectra_table, spectra_model_path):
    with lock_path("r.csv", wait=False), pytest.raises(LeafdxError, match="Another run"):
        diagnose(spectra_table, spectra_model_path, output="r.csv")


@pytest.mark.parametrize("name", ["r.csv", "r.xlsx", "r.html"])
@pytest.mark.parametrize(
    ("failing_function", "error"),
    [
        ("os.fsync", OSError(28, "No space left")),
        ("pathlib.Path.replace", PermissionError(13, "Held by Excel")),
    ],
)
def test_write_failure_preserves_output_and_checkpoint(
    spectra_table, spectra_model_path, backend, monkeypatch, name, failing_function, error
):
    previous_path = Path(name)
    diagnose(spectra_table, spectra_model_path, output=name, per_plant=True)
    previous_content = previous_path.read_bytes()
    backend.names.clear()
    with monkeypatch.context() as patch, pytest.raises(LeafdxError, match="Cannot write"):
        patch.setattr(failing_function, Mock(side_effect=error))
        diagnose(spectra_table, spectra_model_path, output=name)
    assert previous_path.read_bytes() == previous_content
    assert diagnose(spectra_table, spectra_model_path, output=name).counts.total() == len(backend.names) == 60
    assert list(Path().iterdir()) == [previous_path]
