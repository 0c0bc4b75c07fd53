"""The training examples that a model retains."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from leafdx.data.splits import encode_groups

AUGMENTATION_CLASS_SIZE_LIMIT = 10  # a class of this size gains too little to justify augmentation
_ROW_FIELDS = ("names", "labels", "groups", "digests", "affected_percents")


@dataclass(eq=False)
class TrainingSet:
    """The fields up to ``view_features`` have one entry for each example."""

    names: list[str]
    labels: list[str]  # "" for an example that has only traits
    groups: list[str | None]
    digests: list[str]  # of the features, to recognise an example that is added again
    affected_percents: list[float | None]
    features: np.ndarray | None = None  # retained if the estimator is refitted to learn more
    thumbnails: list[bytes] | None = None  # JPEG; empty for an example without one
    view_features: np.ndarray | None = None  # shape (example_count, view_count - 1, feature_count)
    augmented_features: np.ndarray | None = None
    augmented_digests: list[str] = field(default_factory=list)  # the source example of each augmented row
    unlabelled_features: np.ndarray | None = None
    split_groups: list[str] | None = None  # one for each example; see `Sample.split_group`
    targets: dict[str, list[float | None]] = field(default_factory=dict)  # by trait, then example

    def __len__(self) -> int:
        return len(self.names)

    def encode_groups(self) -> np.ndarray:
        """Return group indices, shape (example_count,). Ungrouped copies of an example share one."""
        if self.split_groups is not None:
            return encode_groups(self.split_groups)
        pairs = zip(self.groups, self.digests, strict=True)
        return encode_groups(digest if group is None else group for group, digest in pairs)

    def stack_targets(self) -> np.ndarray:
        """Return the traits' values, shape (example_count, trait_count), with NaN for a blank."""
        return np.array(list(self.targets.values()), np.float64).reshape(-1, len(self)).T

    def list_labelled_rows(self) -> list[int]:
        return [row for row, label in enumerate(self.labels) if label]

    def find_rows_to_augment(self, size_limit: int = AUGMENTATION_CLASS_SIZE_LIMIT) -> list[int]:
        """Return the rows of the classes with fewer than ``size_limit`` examples."""
        counts = Counter(self.labels)
        return [row for row, label in enumerate(self.labels) if label and counts[label] < size_limit]

    def select_augmented_features(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the augmented features (m, feature_count) of small classes, and their source rows (m,)."""
        assert self.augmented_features is not None
        digest_to_row = {self.digests[row]: row for row in self.find_rows_to_augment()}
        source_rows = np.array([digest_to_row.get(digest, -1) for digest in self.augmented_digests])
        return self.augmented_features[source_rows >= 0], source_rows[source_rows >= 0]

    def select_rows(self, rows: list[int]) -> Self:
        columns: dict[str, Any] = {name: [getattr(self, name)[row] for row in rows] for name in _ROW_FIELDS}
        subset = replace(self, **columns)
        subset.features = None if self.features is None else self.features[rows]
        subset.view_features = None if self.view_features is None else self.view_features[rows]
        subset.targets = {name: [values[row] for row in rows] for name, values in self.targets.items()}
        subset.split_groups = self.split_groups and [self.split_groups[row] for row in rows]
        subset.thumbnails = None if self.thumbnails is None else [self.thumbnails[row] for row in rows]
        if self.augmented_features is not None:
            indices = np.flatnonzero(np.isin(self.augmented_digests, subset.digests))
            subset.augmented_features = self.augmented_features[indices] if len(indices) else None
            subset.augmented_digests = [self.augmented_digests[index] for index in indices]
        return subset

    def concatenate(self, other: Self) -> Self:
        """Append ``other``, retaining features and thumbnails only if this set has them."""
        names = (*_ROW_FIELDS, "augmented_digests")
        combined = replace(self, **{name: getattr(self, name) + getattr(other, name) for name in names})
        if self.features is not None and other.features is not None:
            combined.features = np.concatenate([self.features, other.features])
        if self.view_features is not None and other.view_features is not None:
            combined.view_features = np.concatenate([self.view_features, other.view_features])
        combined.split_groups = self._concatenate_split_groups(other)
        combined.targets = {
            name: [value for part in (self, other) for value in part.targets.get(name, [None] * len(part))]
            for name in self.targets | other.targets
        }
        if self.thumbnails is not None:
            combined.thumbnails = self.thumbnails + (other.thumbnails or [b""] * len(other))
        if arrays := [
            part.augmented_features for part in (self, other) if part.augmented_features is not None
        ]:
            combined.augmented_features = np.concatenate(arrays)
        return combined

    def _concatenate_split_groups(self, other: Self) -> list[str] | None:
        """Merge the split groups of both sets that share a named group."""
        if self.split_groups is None or other.split_groups is None:
            return None
        names, groups = self.split_groups + other.split_groups, self.groups + other.groups
        first_rows: dict[str, int] = {}
        for row, group in enumerate(groups):
            if group is not None and names[first_row := first_rows.setdefault(group, row)] != names[row]:
                retained, merged = sorted((names[first_row], names[row]))
                names = [retained if name == merged else name for name in names]
        return names

    def anonymize(self) -> TrainingSet:
        """Return only the labels and lesion areas, on which the decision rule depends."""
        count = len(self)
        return TrainingSet([""] * count, self.labels, [None] * count, [""] * count, self.affected_percents)
