"""Applies brush strokes to a sheet's leaves at full resolution. An untouched leaf is unchanged."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from leafdx.photos.reading_order import sort_in_reading_order
from leafdx.photos.sheets.lesions import filter_lesions
from leafdx.photos.sheets.morphology import (
    EIGHT_CONNECTED,
    Window,
    dilate_mask,
    fill_holes,
    find_bounding_window,
)
from leafdx.photos.sheets.outlines import Box
from leafdx.photos.sheets.picture import BACKGROUND, LESION, LeafMasks
from leafdx.projects.errors import ProjectError
from leafdx.projects.sheets.leaves import SheetLeaf, compose_labels, crop_leaf, get_window
from leafdx.runtime.errors import LeafdxError

CORRECTED_NOTE = "The mask was corrected with the brush."
MAX_REGION_COUNT = 1000  # of connected tissue, after one correction
MAX_PAINTED_MEGAPIXELS = 3000  # in the bounding boxes of one correction's line segments
_UNPAINTED = 255
_MIN_RADIUS = 0.71  # half a pixel's diagonal, so that a dot always covers a pixel
_MIN_PIECE_FRACTION = 0.05  # of a leaf's area; a smaller piece that is cut off it is not a new leaf


class Stroke(NamedTuple):
    """A line with round ends, in pixels of the upright original."""

    label: int
    radius: float
    points: Sequence[tuple[float, float]]
    only_on_leaves: bool = False


class _Piece(NamedTuple):
    owner: int  # the number of the touched leaf that it comes from, or 0 if it is new
    area: int
    window: Window
    mask: np.ndarray


def apply_strokes(leaves: Sequence[SheetLeaf], strokes: Sequence[Stroke], bounds: Box) -> list[SheetLeaf]:
    """Paint within ``bounds``, and return the leaves in reading order.

    Strokes can add, remove, split and join leaves.
    """
    _validate_painted_area(strokes)
    box = _find_stroke_box(strokes, bounds)
    if box[0] >= box[2] or box[1] >= box[3]:
        return list(leaves)
    painted = _rasterize_strokes(strokes, box, compose_labels(leaves, box) != BACKGROUND)
    is_near_stroke = dilate_mask(painted != _UNPAINTED, 1)
    touched, untouched = list[SheetLeaf](), list[SheetLeaf]()
    for leaf in leaves:
        window, leaf_labels = crop_leaf(leaf.masks, box)
        (touched if leaf_labels[is_near_stroke[window]].any() else untouched).append(leaf)
    lefts, tops, rights, bottoms = zip(box, *(leaf.masks.box for leaf in touched), strict=True)
    region = min(lefts), min(tops), max(rights), max(bottoms)
    labels = compose_labels(touched, region)
    owners = np.zeros(labels.shape, np.uint16)
    for number, leaf in enumerate(touched, 1):
        window, leaf_labels = crop_leaf(leaf.masks, region)
        owners[window][leaf_labels != BACKGROUND] = number
    np.copyto(labels[get_window(box, region)], painted, where=painted != _UNPAINTED)
    corrected = [
        _build_leaf(labels, mask, region, touched[owner - 1].masks if owner else None)
        for owner, mask in _group_pieces(list(_iter_pieces(labels != BACKGROUND, owners)), owners)
    ]
    return sort_in_reading_order([*untouched, *corrected], _find_tissue_box)


def _validate_painted_area(strokes: Sequence[Stroke]) -> None:
    megapixels = 0.0
    for _, radius, points, _ in strokes:
        steps = np.diff([points[0], *points], axis=0)
        megapixels += float((abs(steps) + 2 * radius).prod(axis=1).sum()) / 1e6
    if megapixels > MAX_PAINTED_MEGAPIXELS:
        raise LeafdxError(
            f"The strokes paint {megapixels:,.0f} megapixels, counting overlaps; the limit is "
            f"{MAX_PAINTED_MEGAPIXELS:,}. Undo some, and save the correction in parts."
        )


def _find_stroke_box(strokes: Sequence[Stroke], bounds: Box) -> Box:
    points = np.concatenate([stroke.points for stroke in strokes])
    margin = max(stroke.radius for stroke in strokes) + 2
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    left, top, right, bottom = np.clip([low, high], bounds[:2], bounds[2:]).astype(int).ravel().tolist()
    return left, top, right, bottom


def _rasterize_strokes(strokes: Sequence[Stroke], box: Box, is_tissue: np.ndarray) -> np.ndarray:
    """Return the label of each pixel of ``box`` whose centre a stroke covers, and `_UNPAINTED` elsewhere.

    ``is_tissue`` covers ``box``, and is updated in place.
    """
    painted = np.full(is_tissue.shape, _UNPAINTED, np.uint8)
    for label, radius, points, only_on_leaves in strokes:
        centres = np.subtract(points, box[:2]) - 0.5
        for start, end in pairwise([centres[0], *centres]):
            window, is_covered = _rasterize_segment(start, end, max(radius, _MIN_RADIUS), painted.shape)
            if only_on_leaves:
                is_covered &= is_tissue[window]
            painted[window][is_covered], is_tissue[window][is_covered] = label, label != BACKGROUND
    return painted


def _rasterize_segment(
    start: np.ndarray, end: np.ndarray, radius: float, shape: tuple[int, ...]
) -> tuple[Window, np.ndarray]:
    corners = np.minimum(start, end) - radius, np.maximum(start, end) + radius + 1
    left, top, right, bottom = np.clip(corners, 0, shape[::-1]).astype(int).ravel().tolist()
    x = np.arange(left, right, dtype=np.float32) - float(start[0])
    y = np.arange(top, bottom, dtype=np.float32)[:, None] - float(start[1])
    dx, dy = (end - start).tolist()
    fraction = np.clip((x * dx + y * dy) / (dx * dx + dy * dy or 1), 0, 1)  # of the nearest point
    is_covered = (x - fraction * dx) ** 2 + (y - fraction * dy) ** 2 <= radius**2
    return (slice(top, bottom), slice(left, right)), is_covered


def _iter_pieces(tissue: np.ndarray, owners: np.ndarray) -> Iterator[_Piece]:
    """Yield the connected regions of ``tissue``. Leaves that touched before the strokes stay apart."""
    regions, region_count = ndimage.label(tissue, EIGHT_CONNECTED)
    if region_count > MAX_REGION_COUNT:
        raise ProjectError("too_many_regions", limit=MAX_REGION_COUNT)
    for index, window in enumerate(ndimage.find_objects(regions), 1):
        mask = regions[window] == index
        region_owners = owners[window] * mask
        areas = np.bincount(region_owners[region_owners > 0], minlength=1)
        numbers = np.flatnonzero(areas).tolist()
        if len(numbers) < 2 or not _have_contact(region_owners):
            yield _Piece(int(areas.argmax()), int(np.count_nonzero(mask)), window, mask)
            continue
        indexes = ndimage.distance_transform_edt(
            region_owners == 0, return_distances=False, return_indices=True
        )
        nearest_owners = region_owners[*indexes] * mask
        for number in numbers:
            part = nearest_owners == number
            yield _Piece(number, int(np.count_nonzero(part)), window, part)


def _have_contact(owners: np.ndarray) -> bool:
    """Whether pixels of two different leaves are adjacent."""
    return bool(((ndimage.maximum_filter(owners, 3) > owners) & (owners > 0)).any())


def _group_pieces(pieces: list[_Piece], owners: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the owner and the mask of each leaf. A small piece joins its owner's largest, or is dropped."""
    owner_areas = np.bincount(owners[owners > 0], minlength=1)
    groups: list[list[_Piece]] = []
    largest_groups: dict[int, list[_Piece]] = {}
    for piece in sorted(pieces, key=lambda piece: -piece.area):
        if piece.area >= _MIN_PIECE_FRACTION * owner_areas[piece.owner]:
            groups.append([piece])
            largest_groups.setdefault(piece.owner, groups[-1])
        elif piece.owner in largest_groups:
            largest_groups[piece.owner].append(piece)
    for group in groups:
        mask = np.zeros(owners.shape, bool)
        for piece in group:
            mask[piece.window] |= piece.mask
        yield group[0].owner, mask


def _build_leaf(labels: np.ndarray, mask: np.ndarray, region: Box, previous: LeafMasks | None) -> SheetLeaf:
    rows, columns = window = find_bounding_window(mask)
    box = region[0] + columns.start, region[1] + rows.start, region[0] + columns.stop, region[1] + rows.stop
    tissue = mask[window].copy()
    holes = None if previous and previous.holes is None else fill_holes(tissue) & ~tissue
    lesions = tissue & (labels[window] == LESION)
    if previous and previous.lesions is None and not lesions.any():  # a greyscale picture
        return SheetLeaf(LeafMasks(box, tissue, holes), "ok", CORRECTED_NOTE)
    lesions, lesion_count = filter_lesions(lesions, lesions, int(np.count_nonzero(tissue)))
    return SheetLeaf(LeafMasks(box, tissue, holes, lesions, lesion_count), "ok", CORRECTED_NOTE)


def _find_tissue_box(leaf: SheetLeaf) -> Box:
    (rows, columns), (left, top, _, _) = find_bounding_window(leaf.masks.tissue), leaf.masks.box
    return left + columns.start, top + rows.start, left + columns.stop, top + rows.stop
