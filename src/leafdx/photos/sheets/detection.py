"""Detection of the leaves and reference squares on a plain background, at a reduced resolution."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage

from leafdx.photos.reading_order import sort_in_reading_order
from leafdx.photos.sheets.background import (
    Background,
    compute_norms,
    convert_to_planes,
    estimate_background,
    find_green_pixels,
    find_warm_pixels,
)
from leafdx.photos.sheets.morphology import (
    Window,
    dilate_mask,
    erode_mask,
    expand_window,
    fill_holes,
    find_bounding_window,
)
from leafdx.photos.sheets.shapes import Shape, count_notches, describe_shape, split_at_necks

MAX_PLAIN_NOISE = 12  # of `Background.noise`: paper is below it, cloth and soil are above
_MAX_WORKING_PIXEL_COUNT = 600_000
_MIN_AREA_FRACTION = 0.0004  # of the sheet: 0.25 cm² of an A4 page. Smaller objects are dust
_MIN_RELATIVE_AREA = 0.01  # of the largest leaf
_WINDOW_MARGIN = 4
_MAX_GLINT_AREA = 16  # pixels. In a photo, a highlight this small has as sharp an edge as a hole
_MIN_HOLE_STEP = 60  # in 8-bit levels, from a hole to a pale lesion around it


@dataclass(frozen=True)
class Component:
    """A connected object, in the coordinates of `SheetLayout.planes`."""

    window: Window
    mask: np.ndarray  # covers `window`, holes included
    shape: Shape
    green_fraction: float
    warm_fraction: float
    edge_contacts: tuple[int, ...]  # pixels on the sheet's top, bottom, left and right edge
    is_separated: bool = False  # from a leaf that it touches
    may_overlap: bool = False

    @property
    def is_green(self) -> bool:
        return self.green_fraction > 0.15


@dataclass(frozen=True)
class SheetLayout:
    factor: int  # the original's pixels for each pixel of `planes`, along one axis
    planes: np.ndarray  # float32 (3, height, width)
    background: Background
    leaves: list[Component]  # in reading order
    squares: list[Component]  # the candidates for a reference square
    clutter_fraction: float  # of the sheet: foreground that is neither a leaf nor a rectangle

    @property
    def dominant_leaf(self) -> Component | None:
        """The leaf that has over 90% of the leaves' area, if there is one."""
        total_area = sum(leaf.shape.area for leaf in self.leaves)
        return next((leaf for leaf in self.leaves if leaf.shape.area > 0.9 * total_area), None)

    @property
    def is_cluttered(self) -> bool:
        """Whether there is no plain background, as in a field photo."""
        perimeter = 2 * sum(self.planes.shape[1:])
        contact = max((sum(leaf.edge_contacts) for leaf in self.leaves), default=0) / perimeter
        if self.background.noise < MAX_PLAIN_NOISE:
            return contact > 0.6 or self.clutter_fraction > 0.3
        shapes = [leaf.shape for leaf in self.leaves]
        is_soil = len(shapes) > 1 and find_warm_pixels(self.background.colours[:, ::8, ::8].mean((1, 2)))
        min_solidity = 0.88 if is_soil else 0.72
        is_ragged = sum(shape.area * (shape.solidity - min_solidity) for shape in shapes) < 0
        is_overgrown = find_green_pixels(self.background.colours[:, ::8, ::8]).mean() > 0.3
        return bool(contact > 0.2 or self.clutter_fraction > 0.12 or is_ragged or is_overgrown)


def detect_leaves(photo: Image.Image, has_reference: bool = False) -> SheetLayout:
    """Find the leaves of an RGB ``photo``. With ``has_reference``, a single square is never a leaf."""
    factor = int(np.ceil(np.sqrt(photo.width * photo.height / _MAX_WORKING_PIXEL_COUNT)))
    image = photo.reduce(factor)
    planes = convert_to_planes(image)
    background = estimate_background(image, planes)
    components = list(_iter_components(planes, background.foreground))
    leaves = [each for each in components if _is_leaf(each, background.is_greyscale)]
    squares = [each for each in components if each.shape.is_square and not any(each.edge_contacts)]
    leaf_squares = [each for each in leaves if each.shape.is_square and not any(each.edge_contacts)]
    if len(squares) > len(leaf_squares):
        squares = [each for each in squares if not _is_leaf(each, background.is_greyscale)]
    elif len(squares) == 1:  # a reference may be green, or cut from a leaf; several squares are leaf segments
        has_blades = any(not (each.shape.is_rectangle or each.shape.is_disc) for each in leaves)
        if has_reference or has_blades:
            leaves = [each for each in leaves if each is not squares[0]]
    min_area = _MIN_RELATIVE_AREA * max((each.shape.area for each in leaves), default=0)
    leaves = [each for each in leaves if each.shape.area >= min_area * (0.3 if each.is_green else 3)]
    is_clutter = background.foreground.copy()
    for each in (*leaves, *(each for each in components if each.shape.is_rectangle)):
        is_clutter[each.window] &= ~each.mask
    leaves = sort_in_reading_order(
        [part for leaf in leaves for part in _separate_leaves(leaf)], _find_bounding_box
    )
    return SheetLayout(factor, planes, background, leaves, squares, float(is_clutter.mean()))


def find_holes(layout: SheetLayout, component: Component, is_scan: bool) -> np.ndarray:
    """Return the enclosed regions that show the background, as opposed to grey lesions and highlights."""
    enclosed = component.mask & ~layout.background.foreground[component.window]
    if not enclosed.any():
        return enclosed
    labels, count = ndimage.label(enclosed)
    colours = layout.background.colours[:, *component.window][:, enclosed]
    distances = compute_norms(layout.planes[:, *component.window][:, enclosed] - colours)
    matches = distances < 12 + 0.13 * compute_norms(colours)
    match_counts, areas = (np.bincount(labels[enclosed], each, count + 1) for each in (matches, None))
    is_hole = (match_counts > 0.3 * areas) & (is_scan | (areas > _MAX_GLINT_AREA))
    if is_hole.any():
        is_hole &= _find_sharp_edges(layout, component, labels)
    return is_hole[labels]


def _find_sharp_edges(layout: SheetLayout, component: Component, labels: np.ndarray) -> np.ndarray:
    """For each label, whether the contrast with the background jumps at its edge. Glare fades out."""
    window, is_enclosed = component.window, labels > 0
    contrasts = compute_norms(layout.planes[:, *window] - layout.background.colours[:, *window])
    nearest_labels = ndimage.maximum_filter(labels, 7)

    def average_by_label(values: np.ndarray, band: np.ndarray) -> np.ndarray:
        sums, areas = (
            np.bincount(nearest_labels[band], each, labels.max() + 1) for each in (values[band], None)
        )
        return sums / areas.clip(1)

    outer, inner = component.mask & ~dilate_mask(is_enclosed, 1), is_enclosed & ~erode_mask(is_enclosed, 3)
    steps = average_by_label(contrasts, outer) - average_by_label(contrasts, inner)
    is_in_lesion = average_by_label(find_warm_pixels(layout.planes[:, *window]), outer) > 0.5
    leaf_contrast = np.median(contrasts[component.mask & ~is_enclosed][::5])
    return (steps > 0.45 * leaf_contrast) | (is_in_lesion & (steps > _MIN_HOLE_STEP))


def _iter_components(planes: np.ndarray, foreground: np.ndarray) -> Iterator[Component]:
    labels, _ = ndimage.label(foreground)
    min_area = max(_MIN_AREA_FRACTION * labels.size, 30)
    areas, windows = np.bincount(labels.ravel()), ndimage.find_objects(labels)
    is_claimed = np.zeros(labels.shape, bool)
    for label in sorted(np.flatnonzero(areas[1:] >= min_area) + 1, key=lambda label: -areas[label]):
        window = expand_window(windows[label - 1], _WINDOW_MARGIN, labels.shape)
        mask = labels[window] == label
        if is_claimed[window][mask].any():  # an island within a pale lesion or a hole
            continue
        filled = fill_holes(mask)
        is_outline = areas[label] < 0.3 * np.count_nonzero(filled)  # a dish's rim, a frame or a label's edge
        core = erode_mask(mask, 1)
        if np.count_nonzero(core) < 0.25 * areas[label]:  # writing or a hair, unless it is green
            core = mask
            if find_green_pixels(planes[:, *window][:, mask]).mean() < 0.6:
                continue
        pixels = planes[:, *window][:, core]
        green_fraction, warm_fraction = find_green_pixels(pixels).mean(), find_warm_pixels(pixels).mean()
        is_fluorescent = (pixels[:2].min(0) > 205) & (pixels[2] < 140)
        if is_fluorescent.mean() > 0.4:  # a yellow label is brighter than any leaf
            green_fraction = warm_fraction = 0.0
        if is_outline and green_fraction < 0.5:
            continue
        if green_fraction + warm_fraction > 0.3:
            is_claimed[window] |= filled
        edges = (labels[0], labels[-1], labels[:, 0], labels[:, -1])
        contacts = tuple(int(np.count_nonzero(edge == label)) for edge in edges)
        yield Component(window, filled, describe_shape(filled), green_fraction, warm_fraction, contacts)


def _is_leaf(component: Component, is_greyscale: bool) -> bool:
    """A green object is a leaf. Any other needs the colour of a dead leaf, and no manufactured shape."""
    shape, (top, bottom, left, right) = component.shape, component.edge_contacts
    if component.green_fraction > 0.6:
        return True
    if not (is_greyscale or component.is_green or component.warm_fraction > 0.5):
        return False
    if (
        sum(component.edge_contacts) > 0.6 * shape.length and min(top, bottom) + min(left, right) == 0
    ):  # it lies along the edge
        return False
    if (top and bottom) or (left and right):  # a strip across the sheet, unless it is the sheet's margin
        return not ((top or bottom) and (left or right))
    if shape.is_rectangle or (shape.is_disc and not is_greyscale):
        return component.green_fraction > 0.03 and shape.is_square  # a necrotic leaf segment
    return shape.solidity > 0.45


def _separate_leaves(component: Component) -> list[Component]:
    if count_notches(component.mask, component.shape) < 2:
        return [component]
    parts = split_at_necks(component.mask)
    if len(parts) == 1:
        return [replace(component, may_overlap=True)]
    return [replace(component, mask=part, shape=describe_shape(part), is_separated=True) for part in parts]


def _find_bounding_box(leaf: Component) -> tuple[int, int, int, int]:
    (rows, columns), (top, left) = find_bounding_window(leaf.mask), (each.start for each in leaf.window)
    return left + columns.start, top + rows.start, left + columns.stop, top + rows.stop
