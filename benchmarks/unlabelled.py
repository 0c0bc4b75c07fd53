"""The gain from `--unlabelled` at 5 examples a class. Every pool comes from `train`."""

from collections import defaultdict

import numpy as np

from benchmarks.protocol import (
    create_held_out_trainer,
    get_labels,
    iter_episodes,
    load_task_split,
    measure_each_task,
    print_task_table,
    score_episode,
)
from leafdx.data.samples import Sample
from scripts.benchmark_data import TASKS

_POOL_SIZE = 300


def sample_pools(crop: str, examples: list[Sample], rng: np.random.Generator) -> dict[str, list[Sample]]:
    def sample_subset(samples: list[Sample], count: int) -> list[Sample]:
        return [samples[row] for row in rng.permutation(len(samples))[:count]]

    candidates = [sample for sample in load_task_split(crop)[0] if sample not in examples]
    majority_label = rng.choice(np.unique(get_labels(candidates)))
    majority = sample_subset(
        [each for each in candidates if each.label == majority_label], _POOL_SIZE * 4 // 5
    )
    minority = [sample for sample in candidates if sample.label != majority_label]
    uniform = sample_subset(candidates, _POOL_SIZE)
    other_crops = [sample for name in TASKS if name != crop for sample in load_task_split(name)[0][::10]]
    return {
        "No pool": [],
        "A pool": uniform,
        "80% one class": majority + sample_subset(minority, len(majority) // 4),
        "20% other crops": uniform + sample_subset(other_crops, len(uniform) // 4),
    }


def measure_task(crop: str) -> dict[str, float]:
    trainer, (train, test) = create_held_out_trainer(crop), load_task_split(crop)
    scores, rng = defaultdict(list), np.random.default_rng(0)
    for examples in iter_episodes(train, 5):
        for name, pool in sample_pools(crop, examples, rng).items():
            scores[name].append(score_episode(trainer, examples, test, pool))
    return {name: float(np.mean(values)) for name, values in scores.items()}


if __name__ == "__main__":
    print_task_table("5 a class", measure_each_task(measure_task))
