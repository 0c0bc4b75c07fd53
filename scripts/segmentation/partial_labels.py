"""Model-labelled masks of real photos: only the pixels on which the probe and colour agree."""

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from leafdx.photos.sheets.background import convert_to_planes, find_green_pixels
from leafdx.photos.sheets.morphology import dilate_mask, erode_mask
from scripts.segmentation.scenes import UNLABELLED, UNSPECIFIED_LEAF

_TILE_SIZE = 21


def label_confident_pixels(photo: Image.Image, parts: np.ndarray, is_healthy: bool) -> np.ndarray:
    """Return a mask of a lab ``photo``, whose probe output is ``parts`` (3, grid_size, grid_size)."""
    background, _, lesion = (
        np.asarray(Image.fromarray(plane).resize(photo.size, Image.Resampling.BILINEAR))
        for plane in np.exp(parts)
    )
    planes = convert_to_planes(photo.filter(ImageFilter.BoxBlur(1)))
    is_green, is_leaf = find_green_pixels(planes), background < 0.2
    is_background = erode_mask((background > 0.6) & ~is_green, 2)
    if is_healthy:
        return np.select([is_background, is_leaf | is_green], [0, 1], UNLABELLED).astype(np.uint8)
    redness = np.log((planes[0] + 12) / (planes[1] + 12))
    baseline = min(float(np.quantile(redness[is_leaf], 0.3)), -0.05) if is_leaf.any() else -0.05
    is_lesion = is_leaf & (redness > max(baseline + 0.1, -0.03) + 0.06 * (lesion < 0.15))
    is_lesion &= (planes.max(0) < 200) & (planes[0] > planes[2] + 4) & (lesion > 0.03)
    is_sound = is_leaf & is_green & (redness < baseline + 0.05) & (lesion < 0.3) & ~dilate_mask(is_lesion, 5)
    conditions = [is_background, is_lesion, is_sound, is_leaf]
    return np.select(conditions, [0, 2, 1, UNSPECIFIED_LEAF], UNLABELLED).astype(np.uint8)


def find_necrotic_tile(photo: Image.Image, mask: np.ndarray) -> np.ndarray | None:
    """Return the largest square of pixels within a lesion, if it is large enough to serve as a texture."""
    distances = ndimage.distance_transform_cdt(np.pad(mask == 2, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(distances.argmax(), distances.shape)
    radius = int(distances.max()) - 2
    if 2 * radius + 1 < _TILE_SIZE:
        return None
    return np.asarray(photo, np.float32)[y - radius : y + radius + 1, x - radius : x + radius + 1]
