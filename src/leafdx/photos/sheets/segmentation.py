"""The tissue, holes and lesions of each leaf of a picture, at its own resolution.

The mask network segments a photo of one leaf, as in `diagnose`. Colour segments scans and several leaves.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from leafdx.photos.sheets.background import find_green_pixels
from leafdx.photos.sheets.detection import MAX_PLAIN_NOISE, Component, find_holes
from leafdx.photos.sheets.lesions import filter_lesions, find_lesions, find_specks, find_white_pixels
from leafdx.photos.sheets.morphology import dilate_mask, erode_mask, upsample_mask
from leafdx.photos.sheets.network_cue import NetworkCue, compute_network_cue
from leafdx.photos.sheets.outlines import get_original_box, read_pixels, refine_outline
from leafdx.photos.sheets.picture import LeafMasks, Picture
from leafdx.photos.sheets.scan_refinement import predict_taught_lesions
from leafdx.photos.sheets.shapes import count_notches, describe_shape

if TYPE_CHECKING:
    from leafdx.photos.backbone_extractor import BackboneExtractor

MIN_FILLED_FRACTION = 0.97  # of a picture whose tissue fills the frame
_MIN_OUTLINE_IOU, _SAME_OUTLINE_IOU = 0.6, 0.97  # between the network's outline and the colour outline
_MAX_SPECK_AREA = 4  # in the network's pixels. Below it, the network's regions are mostly noise


def iter_leaf_masks(picture: Picture, extractor: BackboneExtractor | None = None) -> Iterator[LeafMasks]:
    """Yield the leaves in reading order. ``extractor`` holds a model's masks; None is the built-in ones."""
    layout, summary = picture.layout, extractor.mask_summary if extractor else None
    expects_filled_frame = bool(summary and summary["fills_frame"])
    has_green_leaf = any(leaf.is_green for leaf in layout.leaves)
    if (
        layout.is_cluttered
        or (summary and not layout.leaves)
        or (expects_filled_frame and not has_green_leaf)
    ):
        yield from _segment_whole_picture(picture, extractor, expects_filled_frame)
        return
    uses_network = not (picture.is_scan or layout.background.is_greyscale or expects_filled_frame)
    for component in layout.leaves:
        if uses_network and component is layout.dominant_leaf:
            cue = compute_network_cue(picture, extractor)
            leaf = _segment_photographed_leaf(picture, component, cue, extractor)
            yield replace(leaf, is_recognized=bool(cue.is_leaf or component.green_fraction >= 0.9))
        else:
            yield segment_by_colour(picture, component, extractor)


def measure_square_area(picture: Picture, square: Component) -> int:
    pixels = read_pixels(picture.photo, get_original_box(picture.photo, picture.layout, square))
    return int(np.count_nonzero(refine_outline(picture.layout, square, square.mask, pixels)))


def segment_by_colour(
    picture: Picture, component: Component, extractor: BackboneExtractor | None = None
) -> LeafMasks:
    leaf, pixels = _trace_outline(picture, component)
    if picture.layout.background.is_greyscale:
        return leaf
    is_white = find_white_pixels(pixels) if picture.is_scan else None
    del pixels
    leaf = add_colour_lesions(picture, leaf, is_white)
    if extractor is None or extractor.scan_graph is None:
        return leaf
    candidates = predict_taught_lesions(picture.photo, leaf, extractor.scan_graph) & leaf.tissue
    lesions, count = filter_lesions(candidates, candidates, int(np.count_nonzero(leaf.tissue)))
    return replace(leaf, lesions=lesions, lesion_count=count)


def add_colour_lesions(picture: Picture, leaf: LeafMasks, is_white: np.ndarray | None = None) -> LeafMasks:
    """Return ``leaf`` with the lesions of the built-in colour rule, and those of ``is_white``."""
    colours, rim_width = _sample_tissue_colours(picture, leaf), _get_rim_width(picture)
    lesions, count = find_lesions(picture.photo, leaf.box, leaf.tissue, colours, rim_width, is_white)
    return replace(leaf, lesions=lesions, lesion_count=count)


def _trace_outline(picture: Picture, component: Component) -> tuple[LeafMasks, np.ndarray]:
    """Return the leaf's tissue and holes by their contrast with the background, and its box's pixels."""
    photo, layout = picture.photo, picture.layout
    box, coarse_holes = (
        get_original_box(photo, layout, component),
        find_holes(layout, component, picture.is_scan),
    )
    pixels = read_pixels(photo, box)
    tissue = refine_outline(layout, component, component.mask & ~coarse_holes, pixels)
    holes = np.zeros(tissue.shape, bool)
    if coarse_holes.any():
        near_holes = dilate_mask(coarse_holes, 2) & erode_mask(component.mask, 1)
        holes = upsample_mask(near_holes, layout.factor, tissue.shape) & ~tissue
    return LeafMasks(box, tissue, holes, component=component), pixels


def _segment_photographed_leaf(
    picture: Picture, component: Component, cue: NetworkCue, extractor: BackboneExtractor | None
) -> LeafMasks:
    """Colour gives the outline, unless the network shows that it includes a shadow or lacks a part."""
    layout = picture.layout
    x0, y0, x1, y1 = box = get_original_box(picture.photo, layout, component)
    outline = cue.sample_mask(cue.masks.leaf_margins, box, component.mask.shape[::-1])
    iou = np.count_nonzero(outline & component.mask) / np.count_nonzero(outline | component.mask)
    if iou < _MIN_OUTLINE_IOU or not cue.masks.has_outline:
        return segment_by_colour(picture, component, extractor)
    if iou > _SAME_OUTLINE_IOU or component.shape.length > 5 * component.shape.width:
        return _add_network_lesions(picture, _trace_outline(picture, component)[0], cue, extractor)
    tissue = cue.sample_outline()
    holes, (left, top, _, _) = np.zeros_like(tissue), cue.box
    if layout.background.noise < MAX_PLAIN_NOISE:
        window = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
        holes[window] = upsample_mask(
            find_holes(layout, component, picture.is_scan), layout.factor, holes[window].shape
        )
    may_overlap = component.may_overlap and count_notches(outline, describe_shape(outline)) > 1
    component = replace(component, may_overlap=may_overlap)
    leaf = LeafMasks(cue.box, tissue & ~holes, holes & tissue, component=component)
    return _add_network_lesions(picture, leaf, cue, extractor)


def _segment_whole_picture(
    picture: Picture, extractor: BackboneExtractor | None, expects_filled_frame: bool
) -> Iterator[LeafMasks]:
    cue = compute_network_cue(picture, extractor)
    fills_frame = expects_filled_frame or bool(cue.masks.leaf.mean() > MIN_FILLED_FRACTION)
    if expects_filled_frame:
        if not (cue.is_leaf or find_green_pixels(picture.layout.planes).mean() > 0.5):
            return
    elif not (cue.is_leaf and cue.masks.has_outline):
        return
    tissue = np.ones(picture.photo.size[::-1], bool) if fills_frame else cue.sample_outline()
    leaf = LeafMasks(cue.box, tissue, fills_frame=fills_frame)
    is_greyscale = picture.layout.background.is_greyscale
    yield leaf if is_greyscale else _add_network_lesions(picture, leaf, cue, extractor)


def _add_network_lesions(
    picture: Picture, leaf: LeafMasks, cue: NetworkCue, extractor: BackboneExtractor | None
) -> LeafMasks:
    """The affected fraction is the network's, plus the specks that are below its resolution."""
    leaf_area = int(np.count_nonzero(leaf.tissue))
    if not leaf_area:
        return leaf
    lesions = cue.sample_mask(cue.masks.lesion_margins, leaf.box) & leaf.tissue
    fraction = cue.masks.compute_affected_fraction()
    if extractor is None or extractor.scan_graph is None:  # taught masks overrule the colour rule
        left, top, right, bottom = cue.box
        speck_area = _MAX_SPECK_AREA * (right - left) * (bottom - top) / cue.masks.leaf.size
        colours, rim_width = _sample_tissue_colours(picture, leaf), _get_rim_width(picture)
        specks = find_specks(picture.photo, leaf.box, leaf.tissue, colours, rim_width, speck_area)
        fraction += int(np.count_nonzero(specks & ~lesions)) / leaf_area
        lesions = specks | filter_lesions(lesions, lesions, leaf_area, min_area=speck_area)[0]
    lesions, count = filter_lesions(lesions, lesions, leaf_area)
    return replace(leaf, lesions=lesions, lesion_count=count, network_fraction=min(fraction, 1))


def _sample_tissue_colours(picture: Picture, leaf: LeafMasks) -> np.ndarray:
    """Return the colours (3, n) of the leaf's tissue in the layout's reduced picture."""
    (left, top, _, _), factor = leaf.box, picture.layout.factor
    tissue = leaf.tissue[factor // 2 :: factor, factor // 2 :: factor]
    planes = picture.layout.planes[:, top // factor :, left // factor :]
    return planes[:, : tissue.shape[0], : tissue.shape[1]][:, tissue]


def _get_rim_width(picture: Picture) -> int:
    return 2 + picture.layout.factor // 3
