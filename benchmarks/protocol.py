"""The few-shot protocol: examples from `train`, all of `test` as queries, weights that exclude the crop."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from leafdx.data.labels import is_healthy
from leafdx.data.predictions import Prediction
from leafdx.data.results import Status
from leafdx.data.samples import Sample
from leafdx.evaluation.episodes import sample_episodes
from leafdx.metrics import compute_balanced_accuracy
from leafdx.photos.backbone_extractor import PACKAGE_DATA_DIRECTORY
from leafdx.training.trainer import Trainer
from scripts.benchmark_data import FIELD_TASKS, LAB_TASKS, TASKS, get_weights_directory, load_crop_photos
from scripts.token_cache import CachedTokenExtractor

EPISODE_COUNT = 40


def get_labels(samples: Sequence[Sample]) -> np.ndarray:
    return np.array([sample.label for sample in samples])


def get_best_matches(predictions: Sequence[Prediction]) -> np.ndarray:
    return np.array([prediction.best_match for prediction in predictions])


def match_status(status: Status, predictions: Sequence[Prediction]) -> np.ndarray:
    """Return a boolean mask, shape (prediction_count,)."""
    return np.array([prediction.status == status for prediction in predictions])


def match_healthy_diagnosis(predictions: Sequence[Prediction]) -> np.ndarray:
    """Return a mask of the predictions that have the status `ok` and a healthy class."""
    return np.array([is_healthy(prediction.diagnosis or "") for prediction in predictions])


def _parse_camera_number(sample: Sample) -> int:
    return int(max(re.findall(r"\d+", Path(sample.name).stem.split("___")[-1]) or ["0"], key=len))


def split_by_camera_run(train: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Halve up to 60 photos a class by runs of camera numbers, which keep a leaf's photos together."""
    halves: tuple[list[Sample], list[Sample]] = ([], [])
    for label in np.unique(get_labels(train)):
        ordered = sorted((sample for sample in train if sample.label == label), key=_parse_camera_number)
        for index in np.unique(np.linspace(0, len(ordered) - 1, 60).astype(int)):
            halves[4 * index // len(ordered) % 2].append(ordered[index])
    return halves


@cache
def load_task_split(crop: str) -> tuple[list[Sample], list[Sample]]:
    """Return a task's examples and queries. With ``--dev``, for tuning, both come from `train`."""
    train = load_crop_photos(crop, "train")
    return split_by_camera_run(train) if "--dev" in sys.argv else (train, load_crop_photos(crop, "test"))


@lru_cache(maxsize=1)
def create_held_out_trainer(crop: str) -> Trainer:
    """Return a trainer of the default method, whose metric, leaf test and priors exclude ``crop``."""
    settings = {"views": 1} if "--one-view" in sys.argv else {}
    return Trainer("photos", settings=settings, extractor=CachedTokenExtractor(get_weights_directory(crop)))


def ensure_weights() -> None:
    """Train the held-out weights, unless they exist and have the shipped backbone configuration."""
    expected = (PACKAGE_DATA_DIRECTORY / "recipe.json").read_bytes()
    paths = [get_weights_directory(name) / "recipe.json" for name in [*TASKS, "plantvillage"]]
    if not all(path.exists() and path.read_bytes() == expected for path in paths):
        from scripts.train_embedding import train_embedding

        train_embedding(include_shipped=False)


def measure_each_task[K](measure_task: Callable[[str], dict[K, float]]) -> dict[K, dict[str, float]]:
    """Return each metric's value by task. ``--field`` or ``--lab`` restricts the tasks."""
    ensure_weights()
    tasks = FIELD_TASKS if "--field" in sys.argv else LAB_TASKS if "--lab" in sys.argv else TASKS
    metrics = dict(
        zip(tasks, Parallel(n_jobs=-1)(delayed(measure_task)(task) for task in tasks), strict=True)
    )
    return {key: {task: metrics[task][key] for task in tasks} for key in next(iter(metrics.values()))}


def score_episode(
    trainer: Trainer, examples: Sequence[Sample], queries: Sequence[Sample], pool: Sequence[Sample] = ()
) -> float:
    """Return the balanced accuracy on ``queries``, after training on ``examples`` and the unlabelled pool."""
    predictions = trainer.predict_samples(trainer.fit(examples, unlabelled=pool, calibrate=False), queries)
    return compute_balanced_accuracy(get_labels(queries), get_best_matches(predictions))


def iter_episodes(
    samples: Sequence[Sample], shot_count: int, count: int = EPISODE_COUNT
) -> Iterator[list[Sample]]:
    for rows in sample_episodes(get_labels(samples), shot_count, count):
        yield [samples[row] for row in rows]


def print_task_table(title: str, rows: Mapping[str, Mapping[str, float]]) -> None:
    """Print Markdown tables of percentages for the field and the lab tasks: their mean, then each task."""
    for setting, tasks in (("field", FIELD_TASKS), ("lab", LAB_TASKS)):
        if all(tasks.keys() <= row.keys() for row in rows.values()):
            print(f"\n| {title}, {setting} | mean | {' | '.join(tasks)} |\n|---|{'--:|' * (len(tasks) + 1)}")
            for name, row in rows.items():
                values = [row[task] for task in tasks]
                cells = (f"{100 * value:.1f}" for value in [float(np.nanmean(values)), *values])
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
