"""From mask files, in colours or as values, to label arrays."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageChops, ImageOps

from leafdx.photos.decoding import DECODER_ERRORS, MAX_PIXELS, select_formats
from leafdx.photos.sheets.morphology import erode_mask, get_border
from leafdx.photos.sheets.picture import HEALTHY, LESION, Picture
from leafdx.runtime.errors import UnreadableInputError

_MAX_NOISY_VALUE = 8  # of a mask of 0, 1 and 2 that was saved as JPEG
_MAX_GREY_CHROMA = 24
_MAX_MIXED_FRACTION = 0.3  # of pixels between two labels' colours, which compression and resampling create
_ASPECT_TOLERANCE = 0.03
_FULL_LEVEL = 120  # to which a label's own colour is scaled, so that two levels add up within uint8
_EXPECTED_CONTENT = (
    "expected black background, (0, 176, 0) leaf and (255, 0, 0) lesion, or the values 0, 1, 2"
)


@dataclass(frozen=True)
class MaskConvention:
    """What one mask cannot show, but a set of them does."""

    is_binary: bool = False  # no mask has a lesion label, so the value 1 means lesion
    is_inverted: bool = False  # lesions are black on white


def infer_convention(contents: Iterable[bytes]) -> MaskConvention:
    """Infer the convention of the mask files ``contents``. Unreadable ones are ignored."""
    has_lesion = has_healthy_tissue = has_values = False
    border_fractions = []
    for content in contents:
        with suppress(UnreadableInputError):
            labels, is_values = _classify_pixels(_open_mask(content))
            has_lesion |= bool((labels == LESION).any())
            has_healthy_tissue |= bool((labels == HEALTHY).any())
            has_values |= is_values
            border_fractions.append(np.count_nonzero(get_border(labels)) / len(get_border(labels)))
    is_binary = has_values and not has_lesion
    is_lesion_only = bool(border_fractions) and (is_binary or not has_healthy_tissue)
    return MaskConvention(is_binary, is_lesion_only and bool(np.mean(border_fractions) > 0.7))


def decode_mask(content: bytes, convention: MaskConvention) -> np.ndarray:
    """Return the label array of the mask file ``content``, or raise `UnreadableInputError`."""
    labels, is_values = _classify_pixels(_open_mask(content))
    if convention.is_inverted:
        return (labels == 0) * np.uint8(LESION)
    return labels * np.uint8(LESION) if convention.is_binary and is_values else labels


def align_labels(labels: np.ndarray, picture: Picture) -> np.ndarray:
    """Return ``labels`` at the size of the upright ``picture``. A square mask is taken to be stretched."""
    mask, (width, height) = Image.fromarray(labels), picture.photo.size

    def has_aspect(aspect: float) -> bool:
        return abs(mask.width / mask.height / aspect - 1) < _ASPECT_TOLERANCE + 1 / min(mask.size)

    if not has_aspect(width / height) and has_aspect(height / width):  # drawn without the EXIF rotation
        with suppress(*DECODER_ERRORS), Image.open(io.BytesIO(picture.content)) as photo:
            mask.getexif()[ExifTags.Base.Orientation] = photo.getexif()[ExifTags.Base.Orientation]
            mask = ImageOps.exif_transpose(mask)
    if not (has_aspect(width / height) or mask.width == mask.height):
        raise UnreadableInputError(
            f"The mask is {mask.width} x {mask.height} pixels and its photo is {width} x {height}; "
            "expected the same proportions."
        )
    return np.asarray(mask.resize((width, height), Image.Resampling.NEAREST))


def _open_mask(content: bytes) -> Image.Image:
    try:
        mask = Image.open(io.BytesIO(content), formats=select_formats(content))
        if mask.width * mask.height <= MAX_PIXELS:
            return ImageOps.exif_transpose(mask)
    except Image.DecompressionBombError:
        pass
    except DECODER_ERRORS as error:
        raise UnreadableInputError("The mask is damaged or is not an image. Save it as PNG.") from error
    raise UnreadableInputError(
        f"The mask has more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."
    )


def _classify_pixels(mask: Image.Image) -> tuple[np.ndarray, bool]:
    """Return the label array, and whether the mask holds the labels as values."""
    if mask.mode == "P" and _is_indexed_by_label(mask):
        return np.asarray(mask), True
    if mask.mode == "F" or mask.mode.startswith("I"):
        values = np.nan_to_num(np.asarray(mask)).clip(0)
        return _classify_levels((values / max(values.max() / 255, 1)).round().astype(np.uint8))
    mask = _remove_transparency(mask)
    red, green, blue = mask.split()
    chroma = ImageChops.lighter(ImageChops.difference(red, green), ImageChops.difference(green, blue))
    if np.asarray(chroma).max() <= _MAX_GREY_CHROMA:
        return _classify_levels(np.asarray(mask.convert("L")))
    redness, greenness, blueness = (
        np.asarray(ImageChops.subtract(first, second))
        for first, second in ((red, blue), (green, blue), (blue, ImageChops.darker(red, green)))
    )
    redness, greenness = _scale_to_full_level(redness), _scale_to_full_level(greenness)
    totals = redness + greenness
    is_foreign = (blueness > 100) | (totals > 1.5 * _FULL_LEVEL)
    if (
        erode_mask(is_foreign, 2).any()
        or (_is_mixed(redness) | _is_mixed(greenness)).mean() > _MAX_MIXED_FRACTION
    ):
        raise UnreadableInputError(f"The mask has other colours; {_EXPECTED_CONTENT}.")
    return (totals > _FULL_LEVEL // 2) * (np.uint8(HEALTHY) + (redness > greenness)), False


def _is_indexed_by_label(mask: Image.Image) -> bool:
    """Whether the indices are labels: they are at most 2, and their colours are not those of a mask."""
    indices = np.flatnonzero(mask.histogram())
    if indices.max() > LESION:
        return False
    colours = np.reshape((mask.getpalette() or []) + [0] * 9, (-1, 3))[indices]
    red, green, blue = colours.T
    is_red, is_green = (red > 200) & (green + blue < 100), (green > 150) & (red + blue < 100)
    return not (is_red | is_green | (np.ptp(colours, axis=1) == 0)).all()


def _remove_transparency(mask: Image.Image) -> Image.Image:
    """Transparent pixels become black. If the paint is black too, it becomes white."""
    if not mask.has_transparency_data:
        return mask.convert("RGB")
    pixels = np.asarray(mask.convert("RGBA"))
    is_painted = pixels[..., 3:] > pixels[..., 3].max() // 2
    colours = pixels[..., :3] * is_painted
    if not (colours.any() or is_painted.all()):
        colours += is_painted * np.uint8(255)
    return Image.fromarray(colours)


def _classify_levels(levels: np.ndarray) -> tuple[np.ndarray, bool]:
    """Classify 0, 1 and 2, or black, mid-grey and white. Grey on the rim of white is resampling."""
    if levels.max() <= _MAX_NOISY_VALUE:
        return levels.clip(0, LESION), True
    labels = (levels > 63) + (levels > 191) * np.uint8(1)
    is_mixed = _is_mixed(levels % 128) & (levels < 231)
    if is_mixed.mean() > _MAX_MIXED_FRACTION:
        raise UnreadableInputError(f"The mask has other grey levels; {_EXPECTED_CONTENT}.")
    if erode_mask(labels == HEALTHY, 1 + min(levels.shape) // 100).any():
        return labels, False
    return (levels > 127) * np.uint8(LESION), False


def _scale_to_full_level(levels: np.ndarray) -> np.ndarray:
    """Scale the most frequent bright level to `_FULL_LEVEL`."""
    counts = np.array(Image.fromarray(levels).histogram()[_FULL_LEVEL:])
    full_level = _FULL_LEVEL + counts.argmax() if counts.any() else 255
    return (np.arange(256) * _FULL_LEVEL // full_level).clip(0, _FULL_LEVEL).astype(np.uint8)[levels]


def _is_mixed(levels: np.ndarray) -> np.ndarray:
    return (levels > 0.15 * _FULL_LEVEL) & (levels < 0.8 * _FULL_LEVEL)
