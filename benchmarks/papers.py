"""Accuracy of the two photo papers' methods on PlantVillage: fit on `train`, predict all of `test`.

    python -m benchmarks.papers [RUN ...] [--seeds 0 1 2]

Each fit runs on one core. "90" is 90 photos drawn at random, with the classes in proportion.
"""

import argparse
import time
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config

from benchmarks.protocol import get_best_matches, get_labels
from leafdx.cli.console import print_table
from leafdx.data.labels import is_healthy
from leafdx.data.samples import Sample
from leafdx.experiments.photo_study import sample_stratified
from leafdx.metrics import compute_accuracy
from leafdx.runtime.concurrency import get_cpu_count
from leafdx.training.trainer import Trainer
from scripts.benchmark_data import load_crop_photos, load_photos

# Each run's method, task, number of photos (None is all) and settings.
RUNS: dict[str, tuple[str, str, int | None, dict[str, Any]]] = {
    "siamese-apple": ("siamese", "apple", None, {}),
    "siamese-potato": ("siamese", "potato", None, {}),
    "siamese-apple-90": ("siamese", "apple", 90, {}),
    "siamese-potato-90": ("siamese", "potato", 90, {}),
    "lstm": ("lstm", "diseased", None, {}),
    "lstm-gradient-only": ("lstm", "diseased", None, {"optimizer": "adam"}),
    "lstm-random-start": ("lstm", "diseased", None, {"start": "random"}),
    "lstm-untrained": ("lstm", "diseased", None, {"start": "random", "optimizer": "none"}),
}


def load_task_photos(task: str, part: str) -> list[Sample]:
    """Return one crop's photos, or all 28 classes as healthy against diseased."""
    if task != "diseased":
        return load_crop_photos(task, part)
    samples = load_photos("plantvillage", "*", part)
    return [replace(each, label="healthy" if is_healthy(str(each.label)) else "diseased") for each in samples]


def measure_run(run: str, seed: int) -> tuple[float, float, float]:
    """Return the accuracy, the majority class's fraction, and the CPU seconds of extraction and fitting."""
    method, task, count, settings = RUNS[run]
    train, test = load_task_photos(task, "train"), load_task_photos(task, "test")
    rows = sample_stratified(np.arange(len(train)), get_labels(train), count or len(train), seed)
    trainer, start = Trainer("photos", method, seed=seed, settings=settings), time.process_time()
    model = trainer.fit([train[row] for row in rows], calibrate=False)
    seconds, true_labels = time.process_time() - start, get_labels(test)
    accuracy = compute_accuracy(true_labels, get_best_matches(trainer.predict_samples(model, test)))
    return accuracy, np.unique(true_labels, return_counts=True)[1].max() / len(test), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=list(RUNS), metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    with parallel_config("loky", inner_max_num_threads=1):
        jobs = (delayed(measure_run)(run, seed) for run in arguments.runs for seed in arguments.seeds)
        metrics = np.reshape(Parallel(get_cpu_count())(jobs), (len(arguments.runs), -1, 3))
    rows = []
    for run, (accuracies, majority, seconds) in zip(arguments.runs, metrics.transpose(0, 2, 1), strict=True):
        each = ", ".join(f"{accuracy:.2%}" for accuracy in accuracies)
        rows.append([run, f"{accuracies.mean():.2%}", each, f"{majority[0]:.2%}", f"{seconds.mean():.0f}"])
    print_table(["run", "accuracy", "by seed", "majority class", "processor seconds a fit"], rows)


if __name__ == "__main__":
    main()
