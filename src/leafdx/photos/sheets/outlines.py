"""Refinement of a detected outline to the original's resolution."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from leafdx.photos.sheets.background import compute_norms
from leafdx.photos.sheets.detection import Component, SheetLayout
from leafdx.photos.sheets.morphology import dilate_mask, erode_mask, upsample_mask

type Box = tuple[int, int, int, int]
_STRIP_HEIGHT = 256  # rows converted at a time, to avoid full-size copies


def get_original_box(photo: Image.Image, layout: SheetLayout, component: Component) -> Box:
    """Return the component's window as (x0, y0, x1, y1) in the pixels of ``photo``."""
    (rows, columns), factor = component.window, layout.factor
    right, bottom = min(columns.stop * factor, photo.width), min(rows.stop * factor, photo.height)
    return columns.start * factor, rows.start * factor, right, bottom


def iter_strips(photo: Image.Image, box: Box) -> Iterator[tuple[slice, Image.Image]]:
    """Yield the horizontal strips of ``box``, each with its rows relative to ``box``."""
    left, top, right, bottom = box
    for start in range(top, bottom, _STRIP_HEIGHT):
        stop = min(start + _STRIP_HEIGHT, bottom)
        yield slice(start - top, stop - top), photo.crop((left, start, right, stop))


def read_pixels(photo: Image.Image, box: Box) -> np.ndarray:
    """Return ``box`` as uint8 (height, width, 4), in Pillow's padded layout, which needs no repacking."""
    pixels = np.empty((box[3] - box[1], box[2] - box[0], 4), np.uint8)
    for rows, strip in iter_strips(photo, box):
        pixels[rows] = np.frombuffer(strip.tobytes("raw", "RGBX"), np.uint8).reshape(strip.height, -1, 4)
    return pixels


def refine_outline(
    layout: SheetLayout, component: Component, mask: np.ndarray, pixels: np.ndarray
) -> np.ndarray:
    """Return ``mask`` at the resolution of ``pixels``, uint8 (height, width, 4), the component's window.

    A pixel near the outline is inside if its colour is over halfway from the local outer to the inner colour.
    """
    factor, planes = layout.factor, layout.planes[:, *component.window]
    interior, reach = erode_mask(mask, 2 if factor == 1 else 1), dilate_mask(mask, 1)
    if component.is_separated:  # the neighbouring leaf is neither inside nor background
        neighbour = dilate_mask(layout.background.foreground[component.window] & ~reach, 2)
        interior, reach = interior | (mask & neighbour), reach & (mask | ~neighbour)
    rows, columns = np.nonzero(reach & ~interior)
    offsets = np.mgrid[-3:4:3, -3:4:3].reshape(2, -1, 1)
    sample_rows = (rows + offsets[0]).clip(0, mask.shape[0] - 1)
    sample_columns = (columns + offsets[1]).clip(0, mask.shape[1] - 1)
    indices = sample_rows * mask.shape[1] + sample_columns
    samples = planes.reshape(3, -1).take(indices, axis=1)

    def average_samples(weights: np.ndarray, default: np.ndarray) -> np.ndarray:
        selected = weights.take(indices).astype(np.float32)
        return ((samples * selected).sum(1) + 1e-3 * default) / (selected.sum(0) + 1e-3)

    is_outside = ~reach & ~layout.background.foreground[component.window]
    unshaded = layout.background.colours[:, *component.window][:, rows, columns]
    outer = average_samples(is_outside, unshaded)
    inner = average_samples(interior, np.median(planes[:, mask][:, ::7], axis=1)[:, None])
    steps: np.ndarray = np.indices((factor, factor)).reshape(2, -1, 1)
    height, width = pixels.shape[:2]
    fine_rows: np.ndarray = np.minimum(rows * factor + steps[0], height - 1)
    fine_indices: np.ndarray = fine_rows * width + np.minimum(columns * factor + steps[1], width - 1)
    colours: np.ndarray = pixels.view(np.uint32).take(fine_indices)[..., None].view(np.uint8)
    colours = np.moveaxis(colours[..., :3], 2, 0).astype(np.float32, order="C")
    # Both colours count as background, since a shadow or a scanner border may end at the leaf.
    distances = np.minimum(
        compute_norms(colours - outer[:, None]), compute_norms(colours - unshaded[:, None])
    )
    result = np.ascontiguousarray(upsample_mask(interior, factor, pixels.shape))
    result.put(fine_indices, distances > compute_norms(inner - outer) / 2)
    return result
