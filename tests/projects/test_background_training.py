import threading

import numpy as np

from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.projects.active_learning import select_most_informative
from leafdx.projects.jobs import BackgroundJob
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress


def test_starts_during_run_coalesce():
    release, runs = threading.Event(), []
    job = BackgroundJob(lambda: runs.append(release.wait(30)))
    for _ in range(5):
        job.start()
    release.set()
    job.wait()
    assert runs == [True, True]


def test_job_error_persists_until_success():
    errors = [KeyError("bug"), LeafdxError("Add examples.")]

    def run_target():
        if errors:
            raise errors.pop()

    job, messages = BackgroundJob(run_target), []
    for _ in range(3):
        job.start()
        job.wait()
        messages.append(job.state.error)
    assert messages[0] == "Add examples." and "KeyError" in messages[1] and messages[2] == ""


def test_stop_cancels_at_next_progress_update():
    completed_steps = []

    def run_target():
        for step in track_progress(range(100), "Counting"):
            completed_steps.append(step)
            job.stop()

    job = BackgroundJob(run_target)
    job.start()
    job.wait()
    assert completed_steps == [0] and job.state.error == ""


def test_selection_prefers_uncertain_and_diverse_rows():
    def create_prediction(status, probability):
        return Prediction(Sample("", None), status, probabilities={"a": probability, "b": 1 - probability})

    pool = {
        "confident": (create_prediction("ok", 0.99), (0, -1)),
        "uncertain": (create_prediction("uncertain", 0.5), (1, 0)),
        "near-duplicate": (create_prediction("uncertain", 0.51), (1, 0.001)),
        "less uncertain": (create_prediction("uncertain", 0.7), (-1, 0)),
        "no leaf": (create_prediction("not_a_leaf", 0.5), (9, 9)),
    }
    predictions, embeddings = zip(*pool.values(), strict=True)
    order = select_most_informative(predictions, np.array(embeddings, dtype=float), np.zeros((1, 2)), 9)
    assert [list(pool)[row] for row in order] == [
        "uncertain",
        "less uncertain",
        "confident",
        "near-duplicate",
        "no leaf",
    ]
