"""Splits that no group spans."""

import warnings
from collections.abc import Iterable

import numpy as np

Split = tuple[np.ndarray, np.ndarray]


def encode_groups(groups: Iterable[str | None]) -> np.ndarray:
    """Return group indices, shape (n,), in sorted order of name. Each None gets a distinct index."""
    names = list(groups)
    indices = {name: index for index, name in enumerate(sorted({name for name in names if name is not None}))}
    return np.array(
        [len(indices) + row if name is None else indices[name] for row, name in enumerate(names)], np.int64
    )


def create_grouped_folds(
    labels: np.ndarray, groups: np.ndarray, fold_count: int = 5, seed: int = 0
) -> list[Split]:
    """Return shuffled, stratified (train, test) row indices; fewer folds, or none, if groups are few."""
    from sklearn.model_selection import StratifiedGroupKFold

    fold_count = min(fold_count, max(len(np.unique(groups[labels == label])) for label in np.unique(labels)))
    if fold_count < 2:
        return []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = StratifiedGroupKFold(fold_count, shuffle=True, random_state=seed).split(
            labels, labels, groups
        )
        return [(train, test) for train, test in splits if len(train) and len(test)]


def sample_per_class(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the row indices of ``count`` random samples of each class, or all of a smaller class."""
    return np.concatenate(
        [rng.permutation(np.flatnonzero(labels == label))[:count] for label in np.unique(labels)]
    )
