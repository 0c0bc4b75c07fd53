"""Balanced accuracy on the field and lab tasks, beside the peers, in the same episodes."""

import sys
from collections import defaultdict

import numpy as np

from benchmarks import peers
from benchmarks.protocol import (
    create_held_out_trainer,
    get_labels,
    iter_episodes,
    load_task_split,
    measure_each_task,
    print_task_table,
    score_episode,
)
from leafdx.metrics import compute_balanced_accuracy
from scripts.benchmark_data import FIELD_TASKS, LAB_TASKS, ROOT

SHOT_COUNTS = (1, 5, 10)
PEERS = {
    "DINOv2 + logistic regression": peers.predict_with_logistic_regression,
    "DINOv2 + SVM": peers.predict_with_svm,
    "SimpleShot": peers.predict_with_simpleshot,
}
_RESNET_EPISODE_COUNT = 2  # each is a fine-tuning


def measure_task(crop: str) -> dict[tuple[str, int], float]:
    (train, test), scores = load_task_split(crop), defaultdict(list)
    trainer, true_labels = create_held_out_trainer(crop), get_labels(test)
    for shot_count in SHOT_COUNTS:
        for examples in iter_episodes(train, shot_count):
            scores["leafdx", shot_count].append(score_episode(trainer, examples, test))
    if "--no-peers" not in sys.argv:
        tokens = dict(zip(train, peers.load_or_compute("dinov2", peers.embed_photos, train), strict=True))
        queries = peers.load_or_compute("dinov2", peers.embed_photos, test)
        for shot_count in SHOT_COUNTS:
            for examples in iter_episodes(train, shot_count):
                features = np.stack([tokens[sample] for sample in examples])
                for name, predict in PEERS.items():
                    predicted_labels = predict(features, get_labels(examples), queries)
                    scores[name, shot_count].append(compute_balanced_accuracy(true_labels, predicted_labels))
    if "--resnet" in sys.argv:
        from benchmarks.resnet import predict_with_fine_tuned_resnet

        for examples in iter_episodes(train, 5, _RESNET_EPISODE_COUNT):
            predicted_labels = predict_with_fine_tuned_resnet(examples, test)
            scores["ResNet-18, fine-tuned", 5].append(
                compute_balanced_accuracy(true_labels, predicted_labels)
            )
    return {key: float(np.mean(values)) for key, values in scores.items()}


def draw_chart(scores: dict[tuple[str, int], dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.6), layout="constrained")
    colours = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#555555")
    panels = zip(figure.subplots(1, 2, sharey=True), ("Field", "Lab"), (FIELD_TASKS, LAB_TASKS), strict=True)
    for axes, setting, tasks in panels:
        for name, colour, marker in zip(
            dict.fromkeys(name for name, _ in scores), colours, "os^vD", strict=False
        ):
            shot_counts = [count for count in SHOT_COUNTS if (name, count) in scores]
            errors = [
                100 - 100 * np.mean([scores[name, count][task] for task in tasks]) for count in shot_counts
            ]
            axes.plot(shot_counts, errors, marker=marker, color=colour, label=name)
        axes.set(title=f"{setting} tasks", xlabel="Examples a class", xticks=SHOT_COUNTS)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set(ylabel="Balanced error, %", ylim=(0, None))
    figure.axes[0].legend(frameon=False)
    figure.savefig(ROOT / "docs" / "images" / "accuracy.png", dpi=110)


def main() -> None:
    scores = measure_each_task(measure_task)
    for shot_count in SHOT_COUNTS:
        rows = {name: row for (name, count), row in scores.items() if count == shot_count}
        print_task_table(f"{shot_count} a class", rows)
    if "--chart" in sys.argv:
        draw_chart(scores)


if __name__ == "__main__":
    main()
