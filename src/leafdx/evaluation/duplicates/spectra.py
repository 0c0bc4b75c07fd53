"""Detection of spectra that differ only by rounding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from leafdx.data.samples import Sample, Spectrum

_MAX_NORM_FRACTION = 1e-3  # the distance between duplicates, relative to the median norm
_MAX_SPACING_FRACTION = 0.2  # the same distance, relative to the median distance between neighbours
_PROBE_COUNT = 50
_SKETCH_WIDTH = 12


def find_near_duplicate_spectra(samples: Sequence[Sample]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of spectra on one grid that differ far less than replicate scans do."""
    spectra_by_grid = defaultdict[bytes, dict[int, np.ndarray]](dict)
    for row, sample in enumerate(samples):
        if isinstance(spectrum := sample.source, Spectrum) and np.isfinite(spectrum.values).all():
            spectra_by_grid[spectrum.wavelengths.round(1).tobytes()][row] = spectrum.values
    for values_by_row in spectra_by_grid.values():
        if len(rows := list(values_by_row)) > 3:
            for first, second in _find_close_pairs(np.stack(list(values_by_row.values()))):
                yield rows[first], rows[second]


def _find_close_pairs(values: np.ndarray) -> Iterator[tuple[int, int]]:
    probes = values[:: 1 + len(values) // _PROBE_COUNT]
    # The two nearest neighbours may be the probe itself and its duplicate, so the third gives the spacing.
    spacing = np.median(np.partition(cdist(probes, values), 2, axis=1)[:, 2])
    median_norm = np.median(np.linalg.norm(probes, axis=1))
    radius = min(_MAX_SPACING_FRACTION * spacing, _MAX_NORM_FRACTION * median_norm)
    # Scaled segment sums are an orthogonal projection: it never increases a distance, and suits a k-d tree.
    segments = np.array_split(values, min(_SKETCH_WIDTH, values.shape[1]), axis=1)
    sketch = np.column_stack([segment.sum(axis=1) / np.sqrt(segment.shape[1]) for segment in segments])
    for first, second in KDTree(sketch).query_pairs(radius):
        if np.linalg.norm(values[first] - values[second]) <= radius:
            yield first, second
