"""The window around a leaf that is diagnosed, framed as a photo of a single leaf would be."""

import numpy as np
from PIL import Image

type Box = tuple[int, int, int, int]  # x0, y0, x1, y1
MARGIN_DIVISOR = 10  # the margin on every side is the box's longer side divided by this
_MIN_CROP_SIZE = 448  # larger crops are reduced by an integer factor, but not below this


def scale_boxes(fractions: np.ndarray, photo_size: tuple[int, int]) -> list[Box]:
    """Convert boxes (n, 4) from fractions of the sides to pixels, rounding outwards."""
    scaled = fractions * np.tile(photo_size, 2)
    corners = np.hstack([np.floor(scaled[:, :2]), np.ceil(scaled[:, 2:])]).astype(int)
    return [(x0, y0, x1, y1) for x0, y0, x1, y1 in corners.tolist()]


def compute_window(box: Box, photo_size: tuple[int, int], max_margin: int | None = None) -> Box:
    (x0, y0, x1, y1), (width, height) = box, photo_size
    margin = 1 + max(x1 - x0, y1 - y0) // MARGIN_DIVISOR
    margin = margin if max_margin is None else min(margin, max_margin)
    return max(x0 - margin, 0), max(y0 - margin, 0), min(x1 + margin, width), min(y1 + margin, height)


def crop_window(photo: Image.Image, window: Box) -> Image.Image:
    x0, y0, x1, y1 = window
    return photo.reduce(max(1, min(x1 - x0, y1 - y0) // _MIN_CROP_SIZE), window)
