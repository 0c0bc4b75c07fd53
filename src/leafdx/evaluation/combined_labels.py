"""Scoring labels that name several diseases. Each combination is a class, and must match exactly."""

from collections.abc import Mapping, Sequence

import numpy as np

from leafdx.data.labels import has_combined_labels, split_labels
from leafdx.metrics import compute_mean

OTHER_COMBINATION = "(another combination)"  # the class of a best match that equals no sample's label


def add_combinations(classes: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Return ``classes`` and, if one names several diseases, the ``labels`` made of their diseases."""
    if not has_combined_labels(classes):
        return list(classes)
    parts = split_labels([*classes, *sorted(set(labels))])
    diseases = {name for label in classes for name in parts[label]}
    return [*(label for label in parts if diseases.issuperset(parts[label])), OTHER_COMBINATION]


def compute_label_probability(parts: Sequence[str], probabilities: Mapping[str, float]) -> float:
    """Return the lowest probability that one of ``parts`` is present, or that another disease is absent."""
    absent = (1 - probability for name, probability in probabilities.items() if name not in parts)
    return min([*(probabilities.get(name, 0.0) for name in parts), *absent])


def describe_combined_labels(
    classes: Sequence[str], labels: Sequence[str], best_matches: Sequence[str], statuses: np.ndarray
) -> list[str]:
    """Return the figures for each disease, and for the samples with several. ``labels`` are classes."""
    parts = split_labels(dict.fromkeys([*classes, *best_matches]))
    names = sorted({name for each in parts.values() for name in each})
    is_present, is_named = (
        np.array([[name in parts[label] for name in names] for label in each])
        for each in (labels, best_matches)
    )
    has_several, is_complete = is_present.sum(axis=1) > 1, (is_named >= is_present).all(axis=1)
    if not has_several.any():
        return []
    rates = (
        f"{name} {compute_mean(is_named[is_present[:, index], index]):.0%} "
        f"({compute_mean(is_named[~is_present[:, index], index]):.0%})"
        for index, name in enumerate(names)
        if is_present[has_several, index].any() and not is_present[:, index].all()
    )
    return [
        f"With several diseases, the best match named all for {is_complete[has_several].mean():.0%}, and "
        f"{(~is_complete & (statuses == 'ok'))[has_several].mean():.0%} were ok with one missing.",
        f"Named where present (and where absent): {', '.join(rates)}.",
    ]
