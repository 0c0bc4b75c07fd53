"""A decoded picture with its detected leaves, and the masks that are measured in it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from leafdx.photos.decoding import MAX_PIXELS, decode_photo
from leafdx.photos.sheets.detection import MAX_PLAIN_NOISE, Component, SheetLayout, detect_leaves
from leafdx.photos.sheets.outlines import Box
from leafdx.photos.sheets.scale import Scale, read_stored_scale

BACKGROUND, HEALTHY, LESION = range(3)  # the values of a label array
_MAX_SCAN_LIGHT_RANGE = 3  # in 8-bit levels, across the background


@dataclass(frozen=True)
class Picture:
    content: bytes  # of the file
    photo: Image.Image  # upright, at full resolution
    layout: SheetLayout
    scale: Scale  # from the resolution
    is_scan: bool  # it has a resolution or a uniformly lit background, and hence no highlights

    @property
    def frame(self) -> Box:
        return 0, 0, *self.photo.size


@dataclass(frozen=True)
class LeafMasks:
    """Boolean masks that cover ``box`` of the original."""

    box: Box
    tissue: np.ndarray  # includes lesions, excludes holes
    holes: np.ndarray | None = None  # None if the background is not plain
    lesions: np.ndarray | None = None  # None for a greyscale picture
    lesion_count: int | None = None
    component: Component | None = None  # None if the background is not plain
    is_recognized: bool = True  # False if the network sees no leaf in an object that is not green throughout
    network_fraction: float | None = None  # the affected fraction, if the mask network measured it
    fills_frame: bool = False

    @property
    def window(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    def compute_affected_fraction(self) -> float | None:
        if self.lesions is None or self.network_fraction is not None:
            return self.network_fraction
        return int(np.count_nonzero(self.lesions)) / int(np.count_nonzero(self.tissue))


def read_picture(content: bytes, dpi: float | None = None, has_reference: bool = False) -> Picture:
    """Decode the file ``content`` and detect its leaves. ``dpi`` overrides the stored resolution."""
    photo = decode_photo(content, MAX_PIXELS)
    layout = detect_leaves(photo, has_reference)
    scale, background = Scale.from_dpi(dpi) if dpi else read_stored_scale(content), layout.background
    darkest, brightest = np.quantile(background.colours[1, ::8, ::8], [0.05, 0.95]).tolist()
    is_uniform = brightest - darkest < _MAX_SCAN_LIGHT_RANGE and background.noise < MAX_PLAIN_NOISE
    return Picture(content, photo, layout, scale, bool(scale.pixel_area_cm2 is not None or is_uniform))


def paint_labels(picture: Picture, leaves: list[LeafMasks]) -> np.ndarray:
    """Return the label array of ``leaves``, uint8 with the picture's height and width."""
    labels = np.zeros(picture.photo.size[::-1], np.uint8)
    for leaf in leaves:
        labels[leaf.window][leaf.tissue] = HEALTHY
        if leaf.lesions is not None:
            labels[leaf.window][leaf.lesions] = LESION
    return labels
