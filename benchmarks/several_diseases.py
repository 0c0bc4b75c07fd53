"""Coffee leaves with two diseases, from ten examples a label. ``--dev`` uses only the `train` part."""

import csv
import sys

import numpy as np

from benchmarks.protocol import (
    EPISODE_COUNT,
    create_held_out_trainer,
    ensure_weights,
    get_best_matches,
    get_labels,
    iter_episodes,
    match_status,
)
from leafdx.data.samples import Sample
from leafdx.metrics import compute_balanced_accuracy
from scripts.benchmark_data import get_data_directory

SHOT_COUNT = 10


def load_graded_photos(part: str) -> list[Sample]:
    directory = get_data_directory()
    with (directory / "grades" / "coffee.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if f"/{part}/" in row["path"]]
    return [Sample(row["path"], directory / row["path"], row["stresses"]) for row in rows]


def measure_episode(examples: list[Sample], queries: list[Sample]) -> dict[str, float]:
    trainer, labels = create_held_out_trainer("coffee"), get_labels(queries)
    is_single = np.char.find(labels, "+") < 0
    baseline = trainer.fit([each for each in examples if "+" not in (each.label or "")])
    baseline_predictions = trainer.predict_samples(baseline, queries)
    predictions = trainer.predict_samples(trainer.fit(examples), queries)
    best_matches, is_ok = get_best_matches(predictions), match_status("ok", predictions)
    is_listed = np.array(
        [
            set(label.split("+")) <= {*each.labels, *each.alternatives}
            for label, each in zip(labels, predictions, strict=True)
        ]
    )
    has_one_name = np.char.find(best_matches, "+") < 0
    return {
        "two diseases: best match names both": (best_matches == labels)[~is_single].mean(),
        "two diseases: both among best match and alternatives": is_listed[~is_single].mean(),
        "two diseases: ok with one": (is_ok & has_one_name)[~is_single].mean(),
        "two diseases: ok, to a model of single labels": match_status("ok", baseline_predictions)[
            ~is_single
        ].mean(),
        "one disease: balanced accuracy": compute_balanced_accuracy(
            labels[is_single], best_matches[is_single]
        ),
        "one disease: balanced accuracy, from single labels": compute_balanced_accuracy(
            labels[is_single], get_best_matches(baseline_predictions)[is_single]
        ),
        "one disease: ok": is_ok[is_single].mean(),
        "right among all ok": (best_matches == labels)[is_ok].mean(),
    }


def main() -> None:
    ensure_weights()
    train, is_dev = load_graded_photos("train"), "--dev" in sys.argv
    test = [] if is_dev else load_graded_photos("test")
    episodes = [
        measure_episode(examples, test or [each for each in train if each not in examples])
        for examples in iter_episodes(train, SHOT_COUNT, 8 if is_dev else EPISODE_COUNT)
    ]
    print("\n| Coffee, ten examples a label | % |\n|---|--:|")
    for name in episodes[0]:
        print(f"| {name} | {100 * np.nanmean([episode[name] for episode in episodes]):.1f} |")


if __name__ == "__main__":
    main()
