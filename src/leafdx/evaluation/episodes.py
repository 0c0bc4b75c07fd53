"""Seeded few-shot episodes. They depend on the labels and the seed, never on the method."""

import numpy as np

from leafdx.data.splits import Split, sample_per_class


def sample_episodes(labels: np.ndarray, shots: int, episodes: int = 40, seed: int = 0) -> list[np.ndarray]:
    """Return each episode's support rows: up to ``shots`` a class, a superset of those for fewer shots."""
    return [
        sample_per_class(labels, shots, np.random.default_rng([seed, index])) for index in range(episodes)
    ]


def sample_grouped_episodes(
    labels: np.ndarray, groups: np.ndarray, shots: int, episodes: int = 40, seed: int = 0
) -> list[Split]:
    """Return each episode's support and query rows. The queries are all groups without a support row."""
    splits = []
    for index in range(episodes):
        rng = np.random.default_rng([seed, index])
        pool = np.flatnonzero(~_reserve_query_groups(labels, groups, rng))
        support_rows = pool[sample_per_class(labels[pool], shots, rng)]
        splits.append((support_rows, np.flatnonzero(~np.isin(groups, groups[support_rows]))))
    return splits


def _reserve_query_groups(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a mask (n,) of one group of each class, where that leaves every class a training row."""
    classes, class_indices = np.unique(labels, return_inverse=True)
    is_reserved = np.zeros(len(labels), dtype=bool)
    for class_index in rng.permutation(len(classes)):
        if is_reserved[class_indices == class_index].any():
            continue
        for group in rng.permutation(np.unique(groups[class_indices == class_index])):
            candidate_mask = is_reserved | (groups == group)
            if np.bincount(class_indices[~candidate_mask], minlength=len(classes)).all():
                is_reserved = candidate_mask
                break
    return is_reserved
