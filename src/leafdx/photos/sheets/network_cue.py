"""The mask network's output for a photo of one leaf, where shadows and highlights mislead colour."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy import ndimage

from leafdx.photos.decoding import decode_photo
from leafdx.photos.segmentation import SegmentationMasks
from leafdx.photos.sheets.morphology import fill_holes
from leafdx.photos.sheets.outlines import Box, get_original_box
from leafdx.photos.sheets.picture import Picture

if TYPE_CHECKING:
    from leafdx.photos.backbone_extractor import BackboneExtractor

_MIN_SPAN = 0.4  # of the picture's width or height. The network sees a smaller leaf enlarged


@dataclass(frozen=True)
class NetworkCue:
    """The network's masks, on a square grid that covers ``box``."""

    box: Box
    masks: SegmentationMasks
    is_leaf: bool

    def sample_mask(self, margins: np.ndarray, box: Box, size: tuple[int, int] | None = None) -> np.ndarray:
        """Return where ``margins`` is positive within ``box`` of the photo, resampled to ``size``."""
        (left, top, right, bottom), (height, width) = self.box, margins.shape
        x_scale, y_scale = width / (right - left), height / (bottom - top)
        extent = np.subtract(box, (left, top, left, top)) * (x_scale, y_scale, x_scale, y_scale)
        x0, y0, x1, y1 = extent.clip(0, (width, height, width, height)).tolist()
        return resample_margins(margins, size or (box[2] - box[0], box[3] - box[1]), (x0, y0, x1, y1))

    def sample_outline(self) -> np.ndarray:
        """Return the largest leaf region, without holes, at the original's resolution."""
        labels, _ = ndimage.label(self.masks.leaf)
        region = fill_holes(labels == np.bincount(labels.ravel())[1:].argmax() + 1)
        magnitudes = np.abs(self.masks.leaf_margins) + 0.05
        return self.sample_mask(np.where(region, magnitudes, -magnitudes), self.box)


def resample_margins(
    margins: np.ndarray, size: tuple[int, int], extent: tuple[float, float, float, float]
) -> np.ndarray:
    """Return where the part ``extent`` of ``margins``, interpolated to ``size``, is positive."""
    levels = Image.fromarray((127.5 + 16 * margins).clip(0, 255).round().astype(np.uint8))
    return np.asarray(levels.resize(size, Image.Resampling.BILINEAR, extent)) > 127


def select_view(picture: Picture, min_size: int) -> tuple[Box, Image.Image]:
    """Return the box that the network sees, and its pixels: those that `diagnose` sees, or a small leaf's."""
    photo, layout = picture.photo, picture.layout
    if layout.dominant_leaf and not layout.is_cluttered:
        x0, y0, x1, y1 = get_original_box(photo, layout, layout.dominant_leaf)
        if max((x1 - x0) / photo.width, (y1 - y0) / photo.height) < _MIN_SPAN:
            margin = max(x1 - x0, y1 - y0) // 6
            x0, y0 = max(x0 - margin, 0), max(y0 - margin, 0)
            x1, y1 = min(x1 + margin, photo.width), min(y1 + margin, photo.height)
            factor = max(1, min(x1 - x0, y1 - y0) // min_size)
            return (x0, y0, x1, y1), photo.reduce(factor, (x0, y0, x1, y1))
    is_reduced = min(photo.size) >= 2 * min_size
    return picture.frame, decode_photo(picture.content, min_size) if is_reduced else photo


def compute_network_cue(picture: Picture, extractor: BackboneExtractor | None) -> NetworkCue:
    extractor = extractor or load_builtin_extractor()
    box, view = select_view(picture, extractor.decode_size)
    output = extractor.encode_photo(view)
    return NetworkCue(box, output.masks, output.is_leaf)


@cache
def load_builtin_extractor() -> BackboneExtractor:
    from leafdx.photos.backbone_extractor import BackboneExtractor  # a scan never loads ONNX Runtime

    return BackboneExtractor()
