"""Operations on boolean masks."""

import numpy as np
from scipy import ndimage

type Window = tuple[slice, slice]
EIGHT_CONNECTED = np.ones((3, 3), bool)


def dilate_mask(mask: np.ndarray, radius: int) -> np.ndarray:
    """Dilate by a square. Shifted slices are about 30 times as fast as `ndimage.binary_dilation`."""
    result = mask.copy()
    for _ in range(radius):
        for view in (result, result.T):
            source = view.copy(order="K")
            view[1:] |= source[:-1]
            view[:-1] |= source[1:]
    return result


def erode_mask(mask: np.ndarray, radius: int) -> np.ndarray:
    """Erode by a square. Pixels beyond the array count as set."""
    return ~dilate_mask(~mask, radius)


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """As `ndimage.binary_fill_holes`, in one labelling pass instead of iterated dilations."""
    labels, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return labels[1:-1, 1:-1] != labels[0, 0]


def upsample_mask(mask: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """Repeat each pixel ``factor`` times along both axes, and crop to ``shape``."""
    return mask.repeat(factor, 1)[:, : shape[1]].repeat(factor, 0)[: shape[0]]


def expand_window(window: Window, margin: int, shape: tuple[int, ...]) -> Window:
    rows, columns = window
    return (
        slice(max(rows.start - margin, 0), min(rows.stop + margin, shape[0])),
        slice(max(columns.start - margin, 0), min(columns.stop + margin, shape[1])),
    )


def find_bounding_window(mask: np.ndarray) -> Window:
    """Return the smallest window that contains a non-empty ``mask``."""
    rows, columns = np.flatnonzero(mask.any(1)).tolist(), np.flatnonzero(mask.any(0)).tolist()
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def get_border(mask: np.ndarray) -> np.ndarray:
    """Return the values of the first and last rows and columns."""
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
