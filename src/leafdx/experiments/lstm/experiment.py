"""The LSTM paper's experiments on any labelled photos: optimizers, training percentages and baselines."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from leafdx.data.labels import is_healthy
from leafdx.data.samples import Dataset
from leafdx.experiments.lstm import published_results as paper
from leafdx.experiments.lstm.report import write_report
from leafdx.experiments.photo_study import PhotoStudy, StudyArrays, sample_stratified
from leafdx.experiments.runner import Trial, TrialResult
from leafdx.methods.photos.lstm import LstmEstimator
from leafdx.metrics import compute_confusion_matrix

# Overrides of the default settings, for each initialization of the LSTM and for each baseline.
QUICK_SETTINGS: dict[str, dict[str, int]] = {
    "gradient": {"steps": 500, "population": 12, "evaluations": 96},
    "random": {"evaluations": 1800},
    "cnn": {"steps": 1000},
    "dbn": {"steps": 500},
    "gru": {"steps": 500},
}
_QUICK_PHOTO_LIMIT = 4000


def reproduce_lstm(dataset: Dataset, output_directory: Path, *, seed: int = 0, full: bool = False) -> Path:
    """Write Figures 3 to 7 and Tables II and III, and return the report's path."""
    study = PhotoStudy(dataset, "lstm", seed, None if full else _QUICK_PHOTO_LIMIT)
    splits = {percent: _create_split(study, percent) for percent in paper.TRAINING_PERCENTAGES}
    sizes = [len(split["train"]) for split in splits.values()]
    if len(set(sizes)) < len(sizes):
        study.add_note(
            "There are too few plants or photos for distinct training percentages: the training sets hold "
            f"{', '.join(map(str, sizes))} photos. Give ten or more of a class."
        )
    label_maps, overrides = _create_label_maps(study.classes), {} if full else QUICK_SETTINGS
    if paper.BINARY_TASK not in label_maps:
        study.add_note(
            f"{paper.BINARY_TASK} is omitted: it needs a class named healthy, and one that is not."
        )
    if not full:
        budgets = (f"{name} ({', '.join(f'{v} {k}' for k, v in s.items())})" for name, s in overrides.items())
        study.record_reductions(f"smaller budgets for the LSTM and the baselines: {', '.join(budgets)}")
    study.extract_features(paper.BASELINE_METHODS)
    runs: list[tuple[int, str, dict[str, Any]]]
    runs = [(paper.TABLE_PERCENTAGE, method, overrides.get(method, {})) for method in paper.BASELINE_METHODS]
    runs += [
        (percent, "lstm", {"start": start, "optimizer": optimizer, **overrides.get(start, {})})
        for start in paper.INITIALIZATIONS
        for optimizer in (*paper.COMPARED_OPTIMIZERS, "none")
        for percent in paper.TRAINING_PERCENTAGES
    ]
    trials: list[Trial] = [
        {"task": task, "label_map": label_map, "percent": percent, **splits[percent]}
        | {"method": method, "settings": {"seed": seed, **settings}}
        for percent, method, settings in runs
        for task, label_map in label_maps.items()
    ]
    return write_report(study, study.run_trials(_run_trial, trials, output_directory), output_directory)


def _create_label_maps(classes: list[str]) -> dict[str, list[int]]:
    """Return, for each task, the label that each class has in it."""
    is_diseased = [int(not is_healthy(name)) for name in classes]
    maps = {paper.BINARY_TASK: is_diseased} if len(set(is_diseased)) == 2 else {}
    return maps if maps and len(classes) == 2 else maps | {paper.MULTICLASS_TASK: list(range(len(classes)))}


def _create_split(study: PhotoStudy, training_percent: int) -> dict[str, list[int]]:
    if study.predefined_split:
        pool, test = study.predefined_split
        train = sample_stratified(pool, study.labels, round(len(pool) * training_percent / 100), study.seed)
    else:
        train, test = study.create_split(fold_count=10, test_fold_count=10 - training_percent // 10)
    return {"train": train.tolist(), "test": test.tolist()}


def _run_trial(arrays: StudyArrays, method: str, settings: Mapping[str, Any], **trial: Any) -> TrialResult:
    labels, test = np.array(trial["label_map"])[arrays.labels], trial["test"]
    estimator = arrays.fit_estimator(method, settings, trial["train"], labels)
    predicted_labels = estimator.predict(arrays.get_features(method, test))
    result = {"confusion": compute_confusion_matrix(labels[test], predicted_labels, labels.max() + 1)}
    if isinstance(estimator, LstmEstimator) and estimator.optimizer != "none":
        result |= {"history": estimator.history_, "evaluations": estimator.evaluations_}
    return result
