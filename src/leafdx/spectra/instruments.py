"""Selects the wavelength grid of a training set that may hold scans from several instruments."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from leafdx.data.samples import Sample, Spectrum, get_file_name
from leafdx.spectra.grids import get_coverage, select_common_grid

_MIN_OVERLAP = 0.9  # fraction of each other's bands that two units of one instrument model cover
_MAX_STEP_RATIO = 1.25  # between their median band spacings
_MIN_WEIGHT_RATIO = 0.25  # a second instrument's weight over the first's, for it to narrow the grid


@dataclass
class _GridCluster:
    """The scans whose grids have about the same range and band spacing."""

    grids: list[np.ndarray] = field(default_factory=list)  # one per scan
    scan_counts: Counter[tuple[str, str | None]] = field(default_factory=Counter)  # by file and label

    @property
    def labels(self) -> set[str | None]:
        return {label for _, label in self.scan_counts}

    @property
    def weight(self) -> float:
        """Sublinear in a file's scan count: 30 single-scan files outweigh one file of 99 scans."""
        return sum(map(math.sqrt, self.scan_counts.values()))


def select_training_grid(samples: Sequence[Sample]) -> np.ndarray:
    """Return the grid of the instrument that measured the most classes, with ties broken by weight.

    Another instrument narrows it to their shared range only if it measured all of those classes too.
    Otherwise the instrument would be confounded with a class, and cost every class its bands.
    A cropped copy of the grid is from the same instrument, and narrows it whatever its classes.
    """
    primary, *others = sorted(_cluster_grids(samples), key=lambda c: (-len(c.labels), -c.weight))
    grid = select_common_grid(primary.grids)
    for other in others:
        is_cropped = np.isin(other.grids[0], primary.grids[0]).all()
        is_comparable = is_cropped or other.labels >= primary.labels
        if is_comparable and other.weight >= _MIN_WEIGHT_RATIO * primary.weight:
            covered = get_coverage(select_common_grid(other.grids), grid)
            if covered.mean() >= 0.1 and covered.sum() >= 3:
                grid = grid[covered]
    return grid


def _cluster_grids(samples: Sequence[Sample]) -> list[_GridCluster]:
    clusters: list[_GridCluster] = []
    cluster_by_grid: dict[bytes, _GridCluster] = {}
    for sample in samples:
        assert isinstance(sample.source, Spectrum)
        grid = sample.source.wavelengths
        if (cluster := cluster_by_grid.get(key := grid.tobytes())) is None:
            cluster = next((c for c in clusters if _are_similar(c.grids[0], grid)), None)
            if cluster is None:
                clusters.append(cluster := _GridCluster())
            cluster_by_grid[key] = cluster
        cluster.grids.append(grid)
        cluster.scan_counts[get_file_name(sample.name), sample.label] += 1
    return clusters


def _are_similar(first: np.ndarray, second: np.ndarray) -> bool:
    fine_step, coarse_step = sorted(float(np.median(np.diff(grid))) for grid in (first, second))
    overlap = min(get_coverage(first, second).mean(), get_coverage(second, first).mean())
    return bool(overlap >= _MIN_OVERLAP and coarse_step <= _MAX_STEP_RATIO * fine_step)
