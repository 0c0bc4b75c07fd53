"""Leaf and lesion masks, and the fraction of the leaf that lesions cover."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MIN_LEAF_FRACTION = 0.03
MAX_AMBIGUOUS_RATIO = 0.35  # pixels with an absolute leaf margin below 1, relative to leaf pixels


@dataclass(frozen=True)
class SegmentationMasks:
    """Per-pixel logits of background, healthy tissue and lesion, shape (3, size, size)."""

    logits: np.ndarray

    @cached_property
    def leaf_margins(self) -> np.ndarray:
        return np.maximum(self.logits[1], self.logits[2]) - self.logits[0]

    @property
    def lesion_margins(self) -> np.ndarray:
        return self.logits[2] - self.logits[1]

    @cached_property
    def leaf(self) -> np.ndarray:
        """Boolean, shape (size, size). It includes the lesions."""
        return self.leaf_margins > 0

    @property
    def lesion(self) -> np.ndarray:
        return self.leaf & (self.logits[2] > self.logits[1])

    @property
    def has_outline(self) -> bool:
        leaf_area = int(np.count_nonzero(self.leaf))
        ambiguous_area = int(np.count_nonzero(np.abs(self.leaf_margins) < 1))
        is_large = leaf_area >= MIN_LEAF_FRACTION * self.leaf.size
        return is_large and ambiguous_area <= MAX_AMBIGUOUS_RATIO * leaf_area

    def compute_affected_fraction(self) -> float:
        return int(np.count_nonzero(self.lesion)) / max(int(np.count_nonzero(self.leaf)), 1)

    def compute_affected_percent(self) -> float | None:
        """Return the lesion area in percent of the leaf, or None if the leaf has no clear outline."""
        return round(100 * self.compute_affected_fraction(), 1) if self.has_outline else None
