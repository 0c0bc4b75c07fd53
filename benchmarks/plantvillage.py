"""PlantVillage's 28 classes as one task, by the protocols of published few-shot work.

The attention, metric and priors are those learned without any of PlantVillage.
"""

import numpy as np

from benchmarks.protocol import (
    create_held_out_trainer,
    ensure_weights,
    get_labels,
    iter_episodes,
    score_episode,
)
from scripts.benchmark_data import load_photos


def main() -> None:
    ensure_weights()
    trainer, rng = create_held_out_trainer("plantvillage"), np.random.default_rng(0)
    train, test = (load_photos("plantvillage", "*", part) for part in ("train", "test"))
    scores = [score_episode(trainer, examples, test) for examples in iter_episodes(train, 16, 10)]
    print(f"28-way, 16 a class: {100 * np.mean(scores):.1f}")
    for shot_count in (1, 5):
        scores = []
        for episode in iter_episodes(train, shot_count, 300):
            classes = set(rng.choice(np.unique(get_labels(train)), 5, replace=False))
            examples, queries = ([each for each in part if each.label in classes] for part in (episode, test))
            scores.append(score_episode(trainer, examples, queries))
        print(f"5-way, {shot_count} a class: {100 * np.mean(scores):.1f}")


if __name__ == "__main__":
    main()
