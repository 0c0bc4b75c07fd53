"""Lesions by colour, at the original's resolution, relative to the leaf's own healthy tissue."""

import numpy as np
from PIL import Image
from scipy import ndimage

from leafdx.photos.sheets.background import find_green_pixels
from leafdx.photos.sheets.morphology import EIGHT_CONNECTED, dilate_mask, erode_mask, find_bounding_window
from leafdx.photos.sheets.outlines import Box, iter_strips

# The score is a weighted sum of log levels, so shading cancels. It rises as green turns yellow or brown.
_LOG_LEVELS = np.log1p(np.arange(256) / 12)
_CHANNEL_WEIGHTS = np.array([1, -1, -0.1])
_LOG_GAIN = 80  # 8-bit levels for each unit of `_LOG_LEVELS`
_LOG_TABLE = np.rint(_LOG_GAIN * _LOG_LEVELS).astype(int).tolist() * 3
_DEFAULT_HEALTHY_COLOUR = (92, 100, 50)  # for a leaf with no green tissue
_WHITE_LEVEL = 185  # of the blue channel, which foliage absorbs
_MAX_SAMPLE_COUNT = 4000
_MIN_LESION_AREA = 4  # pixels
_LESION_SCORE = 64  # the threshold; healthy tissue scores 0


def find_lesions(
    photo: Image.Image,
    box: Box,
    tissue: np.ndarray,
    tissue_colours: np.ndarray,
    rim_width: int,
    is_white: np.ndarray | None,
) -> tuple[np.ndarray, int]:
    """Return the mask and the count of the lesions in ``tissue``, which covers ``box``."""
    scores = _compute_lesion_scores(photo, box, tissue_colours)
    if is_white is not None:
        scores |= is_white * np.uint8(2 * _LESION_SCORE)
    candidates = _exclude_outline(scores >= _LESION_SCORE, tissue, rim_width)
    return filter_lesions(candidates, scores >= int(1.2 * _LESION_SCORE), int(np.count_nonzero(tissue)))


def find_specks(
    photo: Image.Image,
    box: Box,
    tissue: np.ndarray,
    tissue_colours: np.ndarray,
    rim_width: int,
    max_area: float,
) -> np.ndarray:
    """Return the lesions of at most ``max_area`` pixels whose colour no shadow or highlight explains."""
    if max_area <= _MIN_LESION_AREA:
        return np.zeros_like(tissue)
    scores = _compute_lesion_scores(photo, box, tissue_colours)
    candidates = (scores >= 2 * _LESION_SCORE) & erode_mask(tissue, rim_width)
    is_seed = scores >= int(2.4 * _LESION_SCORE)
    return filter_lesions(candidates, is_seed, int(np.count_nonzero(tissue)), max_area=max_area)[0]


def _estimate_healthy_levels(tissue_colours: np.ndarray) -> np.ndarray:
    """Return the log levels (3,) of the greenest of a leaf's pixels, ``tissue_colours`` (3, n)."""
    colours = tissue_colours[:, :: 1 + tissue_colours.shape[1] // _MAX_SAMPLE_COUNT]
    green_colours = colours[:, find_green_pixels(colours)]
    if green_colours.size <= 0.03 * colours.size:
        return _LOG_LEVELS[list(_DEFAULT_HEALTHY_COLOUR)]
    levels = _LOG_LEVELS[green_colours.astype(int)]
    redness = levels[0] - levels[1]
    return np.median(levels[:, redness <= np.quantile(redness, 0.6)], axis=1)


def _compute_lesion_scores(photo: Image.Image, box: Box, tissue_colours: np.ndarray) -> np.ndarray:
    """Return uint8 scores for ``box``. See `_LESION_SCORE`."""
    healthy_levels = _estimate_healthy_levels(tissue_colours)
    threshold = 0.09 + 0.6 * max(healthy_levels[1] - healthy_levels[0], 0.08)  # a greener leaf varies more
    weights = _CHANNEL_WEIGHTS * _LESION_SCORE / threshold
    matrix = (*(weights / _LOG_GAIN).tolist(), -float(weights @ healthy_levels))
    scores = np.empty((box[3] - box[1], box[2] - box[0]), np.uint8)
    for rows, strip in iter_strips(photo, box):
        scores[rows] = np.asarray(strip.point(_LOG_TABLE).convert("L", matrix))
    return scores


def find_white_pixels(pixels: np.ndarray) -> np.ndarray:
    """Return mildew and bleached tissue. In a photo, as opposed to a scan, these may be highlights."""
    return pixels[..., 2] > _WHITE_LEVEL


def _exclude_outline(candidates: np.ndarray, tissue: np.ndarray, rim_width: int) -> np.ndarray:
    """Drop the ``candidates`` on the rim, which mixes with the background, unless a lesion adjoins them."""
    return dilate_mask(candidates & erode_mask(tissue, rim_width), rim_width) & candidates & tissue


def filter_lesions(
    candidates: np.ndarray, is_seed: np.ndarray, leaf_area: int, min_area: float = 0, max_area: float = np.inf
) -> tuple[np.ndarray, int]:
    """Return the mask and count of the components that are larger than noise and contain a seed."""
    if not candidates.any():
        return candidates, 0
    # Runs of rows without a candidate are collapsed, since labelling costs as much for an empty pixel.
    window = find_bounding_window(candidates)
    cropped = candidates[window]
    is_kept_row = dilate_mask(cropped.any(1)[:, None], 1)[:, 0]
    compact = cropped[is_kept_row]
    labels, count = ndimage.label(compact, EIGHT_CONNECTED)
    labels = labels[compact]
    areas = np.bincount(labels, minlength=count + 1)
    is_lesion = (areas >= max(min_area, _MIN_LESION_AREA, 2e-6 * leaf_area)) & (areas <= max_area)
    is_lesion &= np.bincount(labels[is_seed[candidates]], minlength=count + 1) > 0
    lesions = np.zeros_like(candidates)
    lesions[candidates] = is_lesion[labels]
    return lesions, int(np.count_nonzero(is_lesion))
