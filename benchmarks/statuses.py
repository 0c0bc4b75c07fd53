"""Reliability of `ok`, `unknown` and the confidence, on the field and lab tasks."""

import sys
from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks.protocol import (
    create_held_out_trainer,
    get_best_matches,
    get_labels,
    iter_episodes,
    load_task_split,
    match_healthy_diagnosis,
    match_status,
    measure_each_task,
    print_task_table,
)
from leafdx.data.labels import is_healthy
from leafdx.data.samples import Sample
from leafdx.metrics import compute_calibration_error, compute_roc_auc
from scripts.benchmark_data import (
    FIELD_TASKS,
    LAB_TASKS,
    load_leaf_scans,
    load_outdoor_scenes,
    load_soybean_photos,
)

type Metrics = defaultdict[str, list[float]]
_AUROC_EPISODE_COUNT = 10  # each diagnoses every query once for each disease


def measure_known_classes(crop: str, metrics: Metrics) -> None:
    trainer, (train, test) = create_held_out_trainer(crop), load_task_split(crop)
    for shot_count in (10, 5, 1):
        models = map(trainer.fit, iter_episodes(train, shot_count))
        runs = [trainer.predict_samples(model, test) for model in models]
        is_correct = np.array([get_best_matches(run) for run in runs]) == get_labels(test)
        is_ok = np.array([match_status("ok", run) for run in runs])
        prefix = f"{shot_count} a class"
        metrics[f"{prefix}: `ok`"].append(is_ok.mean())
        metrics[f"{prefix}: right when `ok`"].append(is_correct[is_ok].mean() if is_ok.any() else np.nan)
        metrics[f"{prefix}: `not_a_leaf`"].append(np.mean([match_status("not_a_leaf", run) for run in runs]))
        for run, hits in zip(runs, is_correct, strict=True):
            confidences = [prediction.confidence or 0 for prediction in run]
            metrics[f"{prefix}: calibration error"].append(compute_calibration_error(confidences, hits))


def measure_novel_inputs(crop: str, metrics: Metrics, scenes: list[Sample]) -> None:
    trainer = create_held_out_trainer(crop)
    other_crops = {
        setting: [sample for name in tasks if name != crop for sample in load_task_split(name)[1][::step]]
        for setting, tasks, step in (("field", FIELD_TASKS, 5), ("lab", LAB_TASKS, 15))
    }
    for model in map(trainer.fit, iter_episodes(load_task_split(crop)[0], 10)):
        for setting, samples in other_crops.items():
            predictions = trainer.predict_samples(model, samples)
            metrics[f"Other {setting} crops: `ok`"].append(match_status("ok", predictions).mean())
        for name, samples in (
            ("Soybean rust close-ups", load_soybean_photos()),
            ("Leaf scans", load_leaf_scans()),
        ):
            predictions = trainer.predict_samples(model, samples)
            metrics[f"{name}: `not_a_leaf`"].append(match_status("not_a_leaf", predictions).mean())
        if scenes:
            predictions = trainer.predict_samples(model, scenes)
            metrics["Not a leaf: `ok`"].append(match_status("ok", predictions).mean())
            metrics["Not a leaf: `not_a_leaf`"].append(match_status("not_a_leaf", predictions).mean())


def measure_held_out_diseases(crop: str, metrics: Metrics) -> None:
    trainer, (train, test) = create_held_out_trainer(crop), load_task_split(crop)
    diseases = [label for label in np.unique(get_labels(train)) if not is_healthy(label)]
    for (index, examples), disease in product(enumerate(iter_episodes(train, 10)), diseases):
        model = trainer.fit([sample for sample in examples if sample.label != disease])
        predictions = trainer.predict_samples(model, [sample for sample in test if sample.label == disease])
        metrics["Untaught disease: `ok`"].append(match_status("ok", predictions).mean())
        metrics["Untaught disease: `ok` and healthy"].append(match_healthy_diagnosis(predictions).mean())
        if index < _AUROC_EPISODE_COUNT:
            novelty_scores = [each.novelty_score or 0 for each in trainer.predict_samples(model, test)]
            auroc = compute_roc_auc(get_labels(test) == disease, novelty_scores)
            metrics["Untaught disease: AUROC"].append(auroc)


def measure_minority_classes(crop: str, metrics: Metrics) -> None:
    """Reduce each class in turn to 3 examples and to 1, while the others have 10."""
    trainer, (train, test) = create_held_out_trainer(crop), load_task_split(crop)
    for examples, label, size in product(iter_episodes(train, 10, 10), np.unique(get_labels(train)), (3, 1)):
        dropped = [sample for sample in examples if sample.label == label][size:]
        model = trainer.fit([sample for sample in examples if sample not in dropped])
        predictions = trainer.predict_samples(model, [sample for sample in test if sample.label == label])
        is_correct, prefix = get_best_matches(predictions) == label, f"A class of {size} among classes of 10"
        metrics[f"{prefix}: best match right"].append(is_correct.mean())
        metrics[f"{prefix}: `ok` and wrong"].append((match_status("ok", predictions) & ~is_correct).mean())


def measure_task(crop: str) -> dict[str, float]:
    metrics: Metrics = defaultdict(list)
    measure_known_classes(crop, metrics)
    measure_novel_inputs(crop, metrics, [] if "--dev" in sys.argv else load_outdoor_scenes())
    measure_held_out_diseases(crop, metrics)
    measure_minority_classes(crop, metrics)
    return {name: float(np.mean(values)) for name, values in metrics.items()}


if __name__ == "__main__":
    print_task_table("Percent", measure_each_task(measure_task))
