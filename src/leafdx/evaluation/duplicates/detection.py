"""Clusters of exact and near duplicates, and groups that keep each cluster in one split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from leafdx.data.samples import Kind, Sample
from leafdx.data.splits import encode_groups
from leafdx.evaluation.duplicates.bursts import find_burst_pairs
from leafdx.evaluation.duplicates.exact import compute_content_hash, find_exact_duplicates
from leafdx.evaluation.duplicates.photos import find_near_duplicate_photos
from leafdx.evaluation.duplicates.spectra import find_near_duplicate_spectra


@dataclass(frozen=True)
class Duplicates:
    """For each sample, the lowest index in its cluster. Both arrays have shape (sample_count,)."""

    exact: np.ndarray
    near: np.ndarray  # includes the exact duplicates

    def list_clusters(self) -> list[list[int]]:
        """Return the sample indices of each cluster of two or more near duplicates."""
        clusters = defaultdict(list)
        for row, original_row in enumerate(self.near.tolist()):
            clusters[original_row].append(row)
        return [rows for rows in clusters.values() if len(rows) > 1]

    def merge_groups(self, samples: Sequence[Sample]) -> np.ndarray:
        """Return group indices (sample_count,), in which groups that share a duplicate are merged."""
        groups = encode_groups(sample.group for sample in samples)
        return _label_components(int(groups.max()) + 1, zip(groups, groups[self.near], strict=True))[groups]


def find_duplicates(kind: Kind, samples: Sequence[Sample], use_cache: bool = True) -> Duplicates:
    """Cluster the samples by content, ignoring names and labels."""
    edges = [(rows[0], row) for rows in find_exact_duplicates(samples) for row in rows[1:]]
    exact = _label_components(len(samples), edges)
    unique_rows = np.unique(exact)
    unique = [samples[row] for row in unique_rows]
    pairs = (
        find_near_duplicate_photos(unique, use_cache)
        if kind == "photos"
        else find_near_duplicate_spectra(unique)
    )
    edges += [(unique_rows[first], unique_rows[second]) for first, second in pairs]
    return Duplicates(exact, _label_components(len(samples), edges))


def assign_split_groups(
    kind: Kind, samples: Sequence[Sample], use_cache: bool = True, duplicates: Duplicates | None = None
) -> list[Sample]:
    """Return ``samples`` with a ``split_group`` that joins named groups, duplicates and bursts of photos.

    Its name is its members' lowest sort key, so folds depend on no file order, directory or encoding.
    """
    if not samples:
        return []
    groups = (duplicates or find_duplicates(kind, samples, use_cache)).merge_groups(samples)
    if kind == "photos":
        edges = [(groups[first], groups[second]) for first, second in find_burst_pairs(samples)]
        groups = _label_components(int(groups.max()) + 1, edges)[groups]
    names: dict[int, str] = {}
    for key, group in zip(_create_sort_keys(samples), groups.tolist(), strict=True):
        names[group] = min(names.get(group, key), key)
    pairs = zip(samples, groups.tolist(), strict=True)
    return [replace(sample, split_group=names[group]) for sample, group in pairs]


def _create_sort_keys(samples: Sequence[Sample]) -> list[str]:
    """Return each sample's group, or else its label and file name, with a content hash if those repeat."""
    keys = [sample.group or f"{sample.label}/{PurePath(sample.name).name}" for sample in samples]
    counts = Counter(keys)
    for row, sample in enumerate(samples):
        if not sample.group and counts[keys[row]] > 1 and sample.source is not None:
            with suppress(OSError):
                keys[row] += f"/{compute_content_hash(sample.source)[:16]}"
    return keys


def _label_components(node_count: int, edges: Iterable[tuple[int, int]]) -> np.ndarray:
    """Return the lowest node of each node's connected component, shape (node_count,)."""
    endpoints = np.array(list(edges), dtype=np.int64).reshape(-1, 2).T
    adjacency = coo_array((np.ones(endpoints.shape[1]), tuple(endpoints)), shape=(node_count, node_count))
    components = connected_components(adjacency, directed=False)[1]
    return np.unique(components, return_index=True)[1][components]
