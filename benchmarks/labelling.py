"""Active learning, in the web app's order, against labelling at random.

Each episode starts from two examples a class, labels more from a pool, and retrains after every third.
The pool is balanced ("Even"), or each class is half as frequent as the previous one ("Skewed").
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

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
from leafdx.projects.active_learning import rank_unlabelled_samples

_INITIAL_SHOT_COUNT = 2
_BATCH_SIZE = 3
_EPISODE_COUNT = 10
_MAX_CLASS_SIZE, _MIN_CLASS_SIZE = 28, 4  # in a pool
_BUDGETS = (2, 4)  # additional labels for each class

type Pool = dict[int, Sample]


def sample_pools(candidates: list[Sample], rng: np.random.Generator) -> dict[str, Pool]:
    """Return both pools, shuffled."""
    labels = get_labels(candidates)
    classes = [rng.permutation(np.flatnonzero(labels == name)) for name in rng.permutation(np.unique(labels))]
    pool_rows = {
        "Even": [rows[:_MAX_CLASS_SIZE] for rows in classes],
        "Skewed": [
            rows[: max(_MAX_CLASS_SIZE >> rank, _MIN_CLASS_SIZE)] for rank, rows in enumerate(classes)
        ],
    }
    return {
        name: {int(row): candidates[row] for row in rng.permutation(np.concatenate(rows))}
        for name, rows in pool_rows.items()
    }


def iter_labelled_sets(
    initial: list[Sample], pool: Pool, select_keys: Callable[[list[Sample], Pool, int], Iterable[int]]
) -> Iterator[tuple[int, list[Sample]]]:
    """Yield each budget with its examples. ``select_keys`` returns the keys of ``pool`` to label next."""
    examples, pool = list(initial), dict(pool)
    for budget in _BUDGETS:
        while remaining := len(initial) // _INITIAL_SHOT_COUNT * (_INITIAL_SHOT_COUNT + budget) - len(
            examples
        ):
            examples += [pool.pop(key) for key in select_keys(examples, pool, min(remaining, _BATCH_SIZE))]
        yield budget, examples


def measure_task(crop: str) -> dict[str, float]:
    (train, test), trainer = load_task_split(crop), create_held_out_trainer(crop)
    strategies = {
        "at random": lambda examples, pool, count: list(pool)[:count],
        "in order": lambda examples, pool, count: rank_unlabelled_samples(
            trainer, trainer.fit(examples), pool, count
        ),
    }
    scores, rng = defaultdict(list), np.random.default_rng(0)
    for initial in iter_episodes(train, _INITIAL_SHOT_COUNT, _EPISODE_COUNT):
        for name, pool in sample_pools([sample for sample in train if sample not in initial], rng).items():
            for strategy, select_keys in strategies.items():
                for budget, examples in iter_labelled_sets(initial, pool, select_keys):
                    score = score_episode(trainer, examples, test)
                    scores[f"{name}, {budget} more a class, {strategy}"].append(score)
    return {name: float(np.mean(scores[name])) for name in sorted(scores)}


if __name__ == "__main__":
    print_task_table("Balanced accuracy", measure_each_task(measure_task))
