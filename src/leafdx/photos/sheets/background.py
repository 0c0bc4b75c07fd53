"""Separation of objects from a plain background of any colour, under uneven light."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from leafdx.photos.sheets.morphology import dilate_mask, erode_mask, fill_holes

_THUMBNAIL_SIZE = 128
_FRAME_FRACTION = 0.15  # of each side: the frame from which the background colour is estimated
_MIN_CHROMA_DISTANCE = 15  # in 8-bit levels, perpendicular to the background colour
_DARKEST_SHADOW = 0.42  # relative to the local background
_BLACK_LEVEL = 60  # a background below this level shows no shadows


@dataclass(frozen=True)
class Background:
    """The background model of a sheet. Each array has the sheet's height and width."""

    foreground: np.ndarray
    colours: np.ndarray  # float32 (3, height, width): the local background colour
    noise: float  # the 75th percentile of the background pixels' distance from `colours`
    is_greyscale: bool


def find_green_pixels(planes: np.ndarray) -> np.ndarray:
    """Return where float ``planes`` (3, ...) have a hue of living foliage, from olive to blue-green."""
    red, green, blue = planes
    is_olive = (green > 0.95 * red) & (green - blue > 0.2 * green + 6) & (red < 190)
    return is_olive | ((green > 1.05 * red + 2) & (green > 1.05 * blue + 1))


def find_warm_pixels(planes: np.ndarray) -> np.ndarray:
    """Return where float ``planes`` (3, ...) have a hue of dead foliage: yellow, brown or red."""
    red, green, blue = planes
    return (red >= 0.95 * green) & (red - blue > 0.22 * red + 4)


def convert_to_planes(image: Image.Image) -> np.ndarray:
    return np.array([np.asarray(band) for band in image.split()], np.float32)


def compute_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the Euclidean norms along the first axis."""
    return np.sqrt(np.einsum("i...,i...->...", vectors, vectors))


def estimate_background(image: Image.Image, planes: np.ndarray) -> Background:
    """Model the background of ``image``, whose pixels are ``planes``."""
    thumbnail = convert_to_planes(image.reduce(max(1, max(image.size) // _THUMBNAIL_SIZE)))
    chroma: np.ndarray = np.ptp(thumbnail, axis=0)
    is_greyscale = float(np.quantile(chroma, 0.9995)) < 4
    colour = _estimate_dominant_colour(thumbnail)
    contrast = 0.0
    if is_greyscale:  # without hue, the threshold is half the contrast of the objects
        differences = np.abs(thumbnail[1] - colour[1])
        contrast = max(float(np.median(differences[differences >= differences.max() / 3])) / 2, 15)
    local_colours = np.broadcast_to(colour[:, None, None], thumbnail.shape)
    is_leaf = find_green_pixels(thumbnail) & _find_foreground(thumbnail, local_colours, contrast)
    is_leaf = fill_holes(dilate_mask(is_leaf, 2))  # or a grey highlight would pass for a shadow
    for _ in range(3):  # each pass follows a gradient of light further
        is_background = erode_mask(~_find_foreground(thumbnail, local_colours, contrast), 1) & ~is_leaf
        local_colours = _interpolate_colours(thumbnail, is_background, colour)
    resized = (Image.fromarray(plane).resize(image.size, Image.Resampling.NEAREST) for plane in local_colours)
    colours: np.ndarray = np.stack(list(map(np.asarray, resized)))
    foreground = _find_foreground(planes, colours, contrast)
    offsets: np.ndarray = planes[:, ::4, ::4] - colours[:, ::4, ::4]
    residuals = compute_norms(offsets[:, ~foreground[::4, ::4]])
    noise = float(np.quantile(residuals, 0.75)) if residuals.size else np.inf
    if not is_greyscale:
        foreground |= _find_textured_pixels(planes[1], colours[1], foreground)
    _clear_scanner_border(foreground, planes)
    return Background(foreground, colours, noise, is_greyscale)


def _estimate_dominant_colour(thumbnail: np.ndarray) -> np.ndarray:
    """Return the colour of the frame or, if a sheet of another colour surrounds the leaves, the sheet's."""
    height, width = thumbnail.shape[1:]
    is_green, is_frame = find_green_pixels(thumbnail), np.ones((height, width), bool)
    top, left = int(_FRAME_FRACTION * height), int(_FRAME_FRACTION * width)
    is_frame[top : height - top, left : width - left] = top == 0 or left == 0
    if not (is_frame & ~is_green).any():
        return np.full(3, 255, np.float32)
    colour: np.ndarray = np.median(thumbnail[:, is_frame & ~is_green], axis=1)
    leaves = fill_holes(is_green)
    surroundings = thumbnail[:, dilate_mask(leaves, 4) & ~dilate_mask(leaves, 1)]
    if surroundings.size:
        inner_colour: np.ndarray = np.median(surroundings, axis=1)
        is_inner = compute_norms(thumbnail - inner_colour[:, None, None]) < 30
        is_distinct = compute_norms(inner_colour - colour) > 100 and inner_colour.max() > colour.max()
        if is_distinct and is_inner.mean() > 0.12 and not find_warm_pixels(inner_colour):
            return inner_colour
    return colour


def _find_foreground(planes: np.ndarray, colours: np.ndarray, grey_contrast: float) -> np.ndarray:
    """A shadow scales the background colour, so hue and brightness have separate thresholds."""
    if grey_contrast:
        return np.abs(planes[1] - colours[1]) > grey_contrast
    colours = colours + 1
    norms = compute_norms(colours)
    projections: np.ndarray = np.einsum("i...,i...->...", planes, colours) / norms
    squared_chroma: np.ndarray = np.einsum("i...,i...->...", planes, planes) - projections**2
    mean_colour: np.ndarray = colours[:, ::8, ::8].mean((1, 2))
    if mean_colour.max() < _BLACK_LEVEL:
        return compute_norms(planes - colours) > 40
    # A saturated background also changes hue in shadow.
    max_chroma = _MIN_CHROMA_DISTANCE + 0.12 * float(np.ptp(mean_colour))
    return (
        (squared_chroma > max_chroma**2)
        | (projections < _DARKEST_SHADOW * norms)
        | ((projections < 0.7 * norms) & (planes[1] > 1.04 * np.maximum(planes[0], planes[2]) + 1))
        | (projections > 1.25 * norms + 35)
    )


def _find_textured_pixels(levels: np.ndarray, background: np.ndarray, foreground: np.ndarray) -> np.ndarray:
    """Return grey tissue and highlights. They have the colour of a shadow, but a shadow is smooth."""
    is_dark = levels < 0.8 * background
    if not erode_mask(is_dark & ~foreground, 1).any():
        return foreground
    roughness = np.zeros_like(levels)
    neighbours = levels[:-2, 1:-1] + levels[2:, 1:-1] + levels[1:-1, :-2] + levels[1:-1, 2:]
    roughness[1:-1, 1:-1] = np.abs(levels[1:-1, 1:-1] - neighbours / 4)
    baseline = roughness[::4, ::4][~(is_dark | foreground)[::4, ::4]]
    is_rough = roughness > 3 + 4 * (float(baseline.mean()) if baseline.size else 255)
    is_rough &= is_dark & ~dilate_mask(erode_mask(np.abs(levels - background) < 0.1 * background, 1), 3)
    # The edge of a hard shadow, which borders on clear background, is thus no texture.
    is_textured = erode_mask(dilate_mask(is_rough | foreground, 1), 1)
    return is_dark & dilate_mask(erode_mask(is_textured, 2), 2)


def _interpolate_colours(thumbnail: np.ndarray, is_background: np.ndarray, default: np.ndarray) -> np.ndarray:
    """Extend the background under the objects by normalized convolution at two scales."""
    weighted = np.concatenate([thumbnail, np.ones_like(thumbnail[:1])]) * is_background
    sums = ndimage.uniform_filter(weighted, (1, 11, 11)) + 0.3 * ndimage.uniform_filter(weighted, (1, 45, 45))
    return ((sums[:3] + 1e-4 * default[:, None, None]) / (sums[3] + 1e-4)).astype(np.float32)


def _clear_scanner_border(foreground: np.ndarray, planes: np.ndarray) -> None:
    """Clear the lines at each edge that are foreground but not green, so that no leaf merges with them."""
    for turn_count in range(4):
        lines, pixels = np.rot90(foreground, turn_count), np.rot90(planes, turn_count, (1, 2))
        for index in range(len(lines) // 4):
            if (lines[index] & ~find_green_pixels(pixels[:, index])).mean() < 0.8:
                lines[: index + 1 if index else 0] = False
                break
