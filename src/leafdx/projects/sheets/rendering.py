"""Images of a sheet and of its masks. They are encoded from pixels, and so hold no EXIF data."""

import io
import math

import numpy as np
from PIL import Image

from leafdx.data.samples import Sample
from leafdx.photos.decoding import read_photo
from leafdx.photos.sheets.outlines import Box
from leafdx.photos.sheets.picture import BACKGROUND, HEALTHY, LESION
from leafdx.projects.project import Project
from leafdx.projects.sheets import store
from leafdx.projects.sheets.leaves import compose_labels
from leafdx.projects.sheets.measuring import resolve_box

MAX_VIEW_SIZE = 2400  # of the longer side, in pixels; a phone's browser cannot hold a canvas of a whole scan
# RGBA for each label. The mask editor paints in the same colours.
_OVERLAY_PALETTE = (0, 30, 70, 255, 0, 0, 0, 0, 255, 0, 255, 255)
_MASK_FILE_PALETTE = (0, 0, 0, 0, 176, 0, 255, 0, 0)  # RGB, as `train --masks` reads it
_MIN_LESION_COVERAGE = 64  # of 255; under a half, so that a pustule stays visible in a reduced view


def render_picture(project: Project, sheet: store.Sheet, box: Box) -> bytes:
    """Return a JPEG of the region ``box``."""
    view_size = _get_view_size(box)
    width, height = sheet.measurement.size
    min_size = math.ceil(min(width, height) * view_size[0] / (box[2] - box[0]))
    photo = read_photo(Sample(sheet.name, store.get_file_store(project).get_path(sheet.sha256)), min_size)
    x_factor, y_factor = photo.width / width, photo.height / height
    region = (
        box[0] * x_factor,
        box[1] * y_factor,
        min(box[2] * x_factor, photo.width),
        min(box[3] * y_factor, photo.height),
    )
    return _encode_image(photo.resize(view_size, Image.Resampling.BILINEAR, region), "JPEG", quality=88)


def render_overlay(project: Project, sheet: store.Sheet, box: Box) -> bytes:
    """Return a PNG of the size of `render_picture`, which is transparent over healthy tissue."""
    view_size = _get_view_size(box)
    labels = compose_labels(store.load_leaves(project, sheet.id), box)

    def measure_coverage(label: int) -> np.ndarray:
        levels = Image.fromarray((labels == label) * np.uint8(255))
        return np.asarray(levels.resize(view_size, Image.Resampling.BOX))

    view_labels = (measure_coverage(BACKGROUND) < 128) * np.uint8(HEALTHY)
    view_labels[measure_coverage(LESION) >= _MIN_LESION_COVERAGE] = LESION
    image = Image.fromarray(view_labels)
    image.putpalette(_OVERLAY_PALETTE, "RGBA")
    return _encode_image(image, "PNG")


def render_mask_file(project: Project, sheet: store.Sheet) -> bytes:
    """Return the sheet's mask at full resolution."""
    image = Image.fromarray(compose_labels(store.load_leaves(project, sheet.id), resolve_box(sheet, None)))
    image.putpalette(_MASK_FILE_PALETTE)
    return _encode_image(image.convert("RGB"), "PNG")


def _get_view_size(box: Box) -> tuple[int, int]:
    width, height = box[2] - box[0], box[3] - box[1]
    zoom = min(1, MAX_VIEW_SIZE / max(width, height))
    return max(1, round(zoom * width)), max(1, round(zoom * height))


def _encode_image(image: Image.Image, file_format: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()
