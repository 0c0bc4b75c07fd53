"""From a sample to the rows of `measure`."""

import io
import math
import threading
from bisect import bisect_right
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from leafdx.data.leaf_measurements import LeafMeasurement
from leafdx.data.samples import Sample
from leafdx.photos.decoding import read_photo_bytes
from leafdx.photos.sheets.detection import MAX_PLAIN_NOISE, SheetLayout
from leafdx.photos.sheets.morphology import find_bounding_window
from leafdx.photos.sheets.picture import LeafMasks, read_picture
from leafdx.photos.sheets.scale import Scale, compute_reference_scale
from leafdx.photos.sheets.segmentation import iter_leaf_masks, measure_square_area
from leafdx.runtime.errors import LeafdxError, UnreadableInputError

if TYPE_CHECKING:
    from leafdx.photos.backbone_extractor import BackboneExtractor

type SheetObserver = Callable[[Sample, Image.Image, Scale, list[LeafMeasurement], list[LeafMasks]], object]
_LARGE_PIXEL_COUNT = 20_000_000  # larger pictures are measured one at a time, to bound peak memory
_large_picture_lock = threading.Lock()


class Note(StrEnum):
    """The sentences of a row's note, apart from the scale's."""

    CLUTTERED = "The background is not plain, so this row may cover several leaves or part of one."
    FILLED_FRAME = "Tissue fills the picture, so the whole picture is measured."
    UNRECOGNIZED = "The object does not look like a living leaf."
    SEPARATED = "It touches another leaf, and was separated at the narrowest point."
    NOTCHED = "The outline has deep notches: a lobed leaf, or leaves that touch or overlap, measured as one."
    CROPPED = "The leaf reaches the edge of the picture; only the visible part is measured."
    GREYSCALE = "Lesions cannot be measured in a greyscale picture."
    NOT_GREEN = "The leaf has no green tissue, so its yellow, brown and red parts all count as lesion."
    NO_OUTLINE = "No leaf with a clear outline was found. Lay the leaves apart on a plain background."
    NO_LEAF = "No leaf was found."


@dataclass(frozen=True)
class MeasurementSettings:
    dpi: float | None
    reference_cm2: float | None
    grades: tuple[float, ...]
    extractor: BackboneExtractor | None = None  # holds a model's masks; None is the built-in ones

    def __post_init__(self) -> None:
        if self.dpi is not None and self.reference_cm2 is not None:
            raise LeafdxError("--dpi and --reference-cm2 both set the scale. Give only one.")
        for option, value in (("--dpi", self.dpi), ("--reference-cm2", self.reference_cm2)):
            if value is not None and not 1e-3 <= value <= 1e6:
                raise LeafdxError(f"{option} {value:g} is invalid; expected a number from 0.001 to 1000000.")
        if not self.grades or not all(
            a < b for a, b in pairwise((0, *self.grades, math.nextafter(100, 101)))
        ):
            raise LeafdxError(
                f"--grades {','.join(f'{each:g}' for each in self.grades)} is invalid; "
                "expected ascending percentages above 0 and up to 100, such as 1,5,10,15."
            )


def measure_sample(
    settings: MeasurementSettings, observer: SheetObserver | None, sample: Sample
) -> list[LeafMeasurement]:
    """Return a row for each leaf, or one that says why there is none. ``observer`` receives the masks."""
    try:
        content = read_photo_bytes(sample)
        with limit_concurrency(content):
            rows = _measure_picture(settings, observer, sample, content)
    except UnreadableInputError as error:
        rows = [LeafMeasurement(sample.name, status="error", note=str(error))]
    for row in rows:
        row.columns = sample.columns
    return rows


def limit_concurrency(content: bytes) -> AbstractContextManager[object]:
    with suppress(Exception):  # `decode_photo` reports what is wrong with the file
        if math.prod(Image.open(io.BytesIO(content)).size) <= _LARGE_PIXEL_COUNT:
            return nullcontext()
    return _large_picture_lock


def _measure_picture(
    settings: MeasurementSettings, observer: SheetObserver | None, sample: Sample, content: bytes
) -> list[LeafMeasurement]:
    picture = read_picture(content, settings.dpi, settings.reference_cm2 is not None)
    photo, layout, scale = picture.photo, picture.layout, picture.scale
    if settings.reference_cm2:
        areas = [measure_square_area(picture, square) for square in layout.squares]
        scale = compute_reference_scale(areas, settings.reference_cm2)
    rows: list[LeafMeasurement] = []
    observed_masks = []
    for masks in iter_leaf_masks(picture, settings.extractor):
        if masks.tissue.any():
            rows.append(build_leaf_row(sample.name, len(rows) + 1, masks, scale, settings.grades, photo.size))
            observed_masks += [masks] if observer else []
    rows = rows or [LeafMeasurement(sample.name, status="not_a_leaf", note=_describe_absence(layout))]
    if observer:
        observer(sample, photo, scale, rows, observed_masks)
    return rows


def build_leaf_row(
    name: str, number: int, masks: LeafMasks, scale: Scale, grades: tuple[float, ...], size: tuple[int, int]
) -> LeafMeasurement:
    """Return the row of a leaf with some tissue, in a picture whose width and height are ``size``."""

    def convert_to_cm2(pixel_count: float) -> float | None:
        return None if scale.pixel_area_cm2 is None else round(pixel_count * scale.pixel_area_cm2, 4)

    row = LeafMeasurement(name, number)
    (rows, columns), (left, top, _, _) = find_bounding_window(masks.tissue), masks.box
    row.x0, row.y0, row.x1, row.y1 = (
        left + columns.start,
        top + rows.start,
        left + columns.stop,
        top + rows.stop,
    )
    row.status = "ok" if (masks.component or masks.fills_frame) and masks.is_recognized else "uncertain"
    row.leaf_area_px, row.lesion_count = int(np.count_nonzero(masks.tissue)), masks.lesion_count
    row.leaf_area_cm2 = convert_to_cm2(row.leaf_area_px)
    if masks.holes is not None:
        row.hole_area_cm2 = convert_to_cm2(int(np.count_nonzero(masks.holes)))
    if (fraction := masks.compute_affected_fraction()) is not None:
        row.lesion_area_cm2 = convert_to_cm2(fraction * row.leaf_area_px)
        row.affected_percent = round(100 * fraction, 2)
        row.grade = bisect_right(grades, row.affected_percent)
    row.note = " ".join(_list_notes(row, masks, scale, size))
    return row


def _list_notes(row: LeafMeasurement, masks: LeafMasks, scale: Scale, size: tuple[int, int]) -> list[str]:
    component = masks.component
    is_cropped = 0 in (row.x0, row.y0) or row.x1 == size[0] or row.y1 == size[1]
    is_dead = component and component.green_fraction < 0.03 and (row.affected_percent or 0) > 50
    conditions = {
        Note.CLUTTERED: not (component or masks.fills_frame),
        Note.FILLED_FRAME: masks.fills_frame,
        Note.UNRECOGNIZED: not masks.is_recognized,
        Note.SEPARATED: component and component.is_separated,
        Note.NOTCHED: component and component.may_overlap,
        Note.CROPPED: is_cropped and not masks.fills_frame,
        Note.GREYSCALE: masks.lesions is None,
        Note.NOT_GREEN: is_dead,
        scale.description: scale.pixel_area_cm2 is None,
    }
    return [note for note, applies in conditions.items() if applies]


def _describe_absence(layout: SheetLayout) -> str:
    is_plain = not layout.is_cluttered and layout.background.noise <= MAX_PLAIN_NOISE
    return str(Note.NO_LEAF if is_plain else Note.NO_OUTLINE)
