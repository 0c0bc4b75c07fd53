"""Correction of the colour rule's lesions by a model's taught ``scan_graph``."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from leafdx.photos.sheets.network_cue import resample_margins
from leafdx.photos.sheets.picture import LeafMasks

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

GRID_MULTIPLE = 16  # of the height and width of a refiner's input
_MAX_PIXEL_COUNT = 1_200_000  # of one leaf's box. The graph needs about 250 bytes for each pixel
_MARGIN_RANGES = (8, 4)  # of the leaf and lesion margins that represent the colour rule's masks


@dataclass(frozen=True)
class ScanRegion:
    """A refiner's inputs for one leaf, reduced by ``factor`` and padded to `GRID_MULTIPLE`."""

    factor: int
    pixels: np.ndarray  # uint8 (height, width, 3)
    margins: np.ndarray  # float32 (2, height, width), positive for leaf and for lesion

    def reduce_mask(self, mask: np.ndarray) -> np.ndarray:
        """Return the fraction of each of this region's pixels that the full-size ``mask`` covers."""
        return _reduce_mask(mask, self.factor)


def prepare_scan_region(photo: Image.Image, leaf: LeafMasks) -> ScanRegion:
    assert leaf.lesions is not None
    factor = math.ceil(math.sqrt(leaf.tissue.size / _MAX_PIXEL_COUNT))
    margins = [
        margin_range * (_reduce_mask(mask, factor) - 0.5)
        for margin_range, mask in zip(_MARGIN_RANGES, (leaf.tissue, leaf.lesions), strict=True)
    ]
    return ScanRegion(factor, _pad_to_grid(np.asarray(photo.reduce(factor, leaf.box))), np.stack(margins))


def predict_taught_lesions(photo: Image.Image, leaf: LeafMasks, graph: bytes) -> np.ndarray:
    """Return the pixels of ``leaf.box`` that ``graph`` classifies as lesion."""
    region, (height, width) = prepare_scan_region(photo, leaf), leaf.tissue.shape
    inputs = {"pixels": region.pixels[None], "margins": region.margins[None]}
    lesion_margins = _create_cached_session(graph).run(None, inputs)[0][0, 1]
    extent = 0, 0, width / region.factor, height / region.factor
    return resample_margins(lesion_margins, (width, height), extent)


def _reduce_mask(mask: np.ndarray, factor: int) -> np.ndarray:
    levels = Image.fromarray(mask * np.uint8(255)).reduce(factor)
    return _pad_to_grid(np.asarray(levels)) / np.float32(255)


def _pad_to_grid(values: np.ndarray) -> np.ndarray:
    padding = [(0, -length % GRID_MULTIPLE) for length in values.shape[:2]]
    return np.pad(values, padding + [(0, 0)] * (values.ndim - 2), "edge")


@lru_cache(4)
def _create_cached_session(graph: bytes) -> InferenceSession:
    from leafdx.graphs.execution import create_session

    return create_session(graph)
