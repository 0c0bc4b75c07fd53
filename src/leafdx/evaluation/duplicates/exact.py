"""Content hashes, and samples with identical content."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from leafdx.data.samples import Sample, Spectrum

_MAX_WARNING_COUNT = 10
logger = logging.getLogger(__name__)


def compute_content_hash(source: Path | bytes | Spectrum) -> str:
    """Return the hexadecimal SHA-256 of a sample's source. Project databases store it: do not change it."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(source, Spectrum):
        source = source.wavelengths.astype("<f8").tobytes() + source.values.astype("<f8").tobytes()
    return hashlib.sha256(source).hexdigest()


def find_exact_duplicates(samples: Sequence[Sample]) -> list[list[int]]:
    """Return the indices of each cluster of identical samples. Only files of equal size are read."""
    sizes = [_get_content_size(sample) for sample in samples]
    size_counts, rows_by_hash = Counter(sizes), defaultdict(list)
    for row, (sample, size) in enumerate(zip(samples, sizes, strict=True)):
        if sample.source and size and size_counts[size] > 1:
            with suppress(OSError):
                rows_by_hash[compute_content_hash(sample.source)].append(row)
    return [rows for rows in rows_by_hash.values() if len(rows) > 1]


def warn_label_conflicts(samples: Sequence[Sample], cluster_indices: Sequence[int]) -> None:
    """Log a warning for each cluster of identical samples that has several labels."""
    clusters = defaultdict[int, dict[str | None, str]](dict)
    for sample, index in zip(samples, cluster_indices, strict=True):
        clusters[index][sample.label] = sample.name
    conflicts = [names_by_label for names_by_label in clusters.values() if len(names_by_label) > 1]
    for names_by_label in conflicts[:_MAX_WARNING_COUNT]:
        listing = " and ".join(f"{name} ({label})" for label, name in names_by_label.items())
        logger.warning("%s are the same but have different labels. Keep only the correct one.", listing)
    if (omitted_count := len(conflicts) - _MAX_WARNING_COUNT) > 0:
        logger.warning("%d more have conflicting labels. `leafdx check` lists them all.", omitted_count)


def _get_content_size(sample: Sample) -> int:
    source = sample.source
    if isinstance(source, Path):
        try:
            return source.stat().st_size
        except OSError:
            return 0
    return len(source.values if isinstance(source, Spectrum) else source or b"")
