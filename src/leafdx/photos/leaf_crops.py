"""The leaves of a sheet or a field photo, each cut out as a photo of its own."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from leafdx.data.issues import Issue, IssueCode
from leafdx.data.photo_encoding import encode_photo
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.photos.leaf_detector import LeafDetector
from leafdx.photos.leaf_windows import Box, compute_window, crop_window, scale_boxes
from leafdx.photos.reading_order import sort_in_reading_order
from leafdx.photos.sheets.detection import MAX_PLAIN_NOISE, Component, SheetLayout
from leafdx.photos.sheets.measurement import limit_concurrency
from leafdx.photos.sheets.morphology import dilate_mask, find_bounding_window
from leafdx.photos.sheets.network_cue import compute_network_cue
from leafdx.photos.sheets.picture import Picture, read_picture
from leafdx.photos.sheets.segmentation import iter_leaf_masks

MIN_CLOSE_UP_FRACTION = 0.15  # of the photo's area: a single leaf with a box this large is not cut out


@dataclass(frozen=True)
class LeafCrop:
    box: Box | None  # in pixels of the upright original; None if the photo shows no leaf
    content: bytes  # a photo file
    issues: tuple[Issue, ...] = ()
    is_on_sheet: bool = False
    is_recognized: bool = False  # on a sheet, whether `measure` takes it for a leaf
    affected_percent: float | None = None  # on a sheet, as `measure` gives it


def find_leaf_crops(
    content: bytes, detector: LeafDetector, extractor: BackboneExtractor | None
) -> list[LeafCrop]:
    """Return the leaves in reading order or, if none is found, the whole photo.

    ``extractor`` holds a model's masks; None is the built-in ones.
    """
    with limit_concurrency(content):
        picture = read_picture(content)
        crops = _crop_sheet(picture, extractor) if _is_sheet(picture) else []
        crops, frame = crops or _crop_field_photo(picture.photo, detector), picture.frame
        if not crops:
            box = frame if compute_network_cue(picture, extractor).is_leaf else None
            return [LeafCrop(box, content, (Issue(IssueCode.NO_SEPARATE_LEAF),) if box else ())]
    x0, y0, x1, y1 = box = crops[0].box or frame
    if len(crops) == 1 and (x1 - x0) * (y1 - y0) >= MIN_CLOSE_UP_FRACTION * frame[2] * frame[3]:
        return [LeafCrop(box, content)]
    return crops


def _is_sheet(picture: Picture) -> bool:
    """A close-up with debris, or a large outline on a textured background, is left to the detector."""
    layout, areas = picture.layout, [leaf.shape.area for leaf in picture.layout.leaves]
    if layout.is_cluttered or (len(areas) > 1 and layout.dominant_leaf and not picture.is_scan):
        return False
    if layout.background.noise < MAX_PLAIN_NOISE:
        return True
    return len(areas) > 1 and max(areas) < MIN_CLOSE_UP_FRACTION * layout.planes[0].size


def _crop_field_photo(photo: Image.Image, detector: LeafDetector) -> list[LeafCrop]:
    boxes = sort_in_reading_order(scale_boxes(detector.detect_boxes(photo), photo.size), tuple)
    return [LeafCrop(box, encode_photo(crop_window(photo, compute_window(box, photo.size)))) for box in boxes]


def _crop_sheet(picture: Picture, extractor: BackboneExtractor | None) -> list[LeafCrop]:
    """The numbers and boxes are those of `measure`."""
    photo, layout, crops = picture.photo, picture.layout, []
    for masks in iter_leaf_masks(picture, extractor):
        if masks.component and masks.tissue.any():
            (rows, columns), (left, top, _, _) = find_bounding_window(masks.tissue), masks.box
            box = left + columns.start, top + rows.start, left + columns.stop, top + rows.stop
            crop = _isolate_leaf(
                photo,
                layout,
                masks.component,
                compute_window(box, photo.size, min(box[2] - box[0], box[3] - box[1]) // 2),
            )
            issues = (Issue(IssueCode.OVERLAPPING_LEAVES),) * masks.component.may_overlap
            fraction = masks.compute_affected_fraction()
            percent = None if fraction is None else round(100 * fraction, 1)
            crops.append(LeafCrop(box, encode_photo(crop), issues, True, masks.is_recognized, percent))
    return crops


def _isolate_leaf(photo: Image.Image, layout: SheetLayout, leaf: Component, window: Box) -> Image.Image:
    """Return ``window`` with other objects painted over, so that no neighbour's lesions are diagnosed."""
    x0, y0, x1, y1 = extent = np.array(window) / layout.factor
    cells = np.s_[int(y0) : int(np.ceil(y1)), int(x0) : int(np.ceil(x1))]
    is_own, is_other = np.zeros((2, *layout.background.foreground.shape), bool)
    is_own[leaf.window] = leaf.mask
    for other in layout.leaves:
        is_other[other.window] |= other.mask & (other is not leaf)
    is_own = is_own[cells]
    is_other = is_other[cells] | (layout.background.foreground[cells] & ~dilate_mask(is_own, 3))
    crop = crop_window(photo, window)
    if is_other.any():
        source_box = tuple((extent - np.tile([int(x0), int(y0)], 2)).tolist())
        colours = np.moveaxis(layout.background.colours[:, *cells], 0, 2).round().astype(np.uint8)
        mask = (dilate_mask(is_other, 2) & ~is_own) * np.uint8(255)
        background, opacity = (
            Image.fromarray(each).resize(crop.size, Image.Resampling.BILINEAR, source_box)
            for each in (colours, mask)
        )
        crop.paste(background, mask=opacity)
    return crop
