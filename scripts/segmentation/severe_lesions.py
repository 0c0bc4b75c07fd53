"""Severe synthetic symptoms with exact masks: coalescing spots, blights and dead leaves."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from scripts.segmentation.backgrounds import SCENE_SIZE, convert_to_image, generate_noise
from scripts.segmentation.scenes import MaskedPhoto
from scripts.segmentation.synthetic_lesions import HALO_COLOUR, LESION_COLOURS

_WATER_SOAKED_COLOURS = np.array([(62, 62, 52), (85, 82, 68), (78, 68, 62), (105, 98, 80), (50, 45, 42)])
_NECROTIC_COLOURS = np.concatenate([LESION_COLOURS[:9], _WATER_SOAKED_COLOURS])


def add_coalescing_spots(leaf: MaskedPhoto, rng: np.random.Generator) -> MaskedPhoto:
    """Add clusters of spots. The discoloured tissue that joins neighbouring spots is lesion too."""
    is_leaf, radius = leaf[1] > 0, np.exp(rng.uniform(np.log(1.3), np.log(5.5)))
    densities = (np.exp(rng.uniform(0.5, 1.8) * generate_noise(rng, 4, 0.4)) * is_leaf).ravel().astype(float)
    count = 1 + int(rng.uniform(0.01, 0.2) * is_leaf.sum() / (np.pi * radius**2))
    shape = Image.new("L", (SCENE_SIZE, SCENE_SIZE))
    for index in rng.choice(len(densities), count, p=densities / densities.sum()):
        (y, x), (width, height) = divmod(int(index), SCENE_SIZE), radius * np.exp(rng.normal(-0.1, 0.4, 2))
        ImageDraw.Draw(shape).ellipse([x - width, y - height, x + width, y + height], 255)
    depth = ndimage.gaussian_filter(np.asarray(shape) / np.float32(255), radius / 2.5)
    core = ((depth * (1 + 0.3 * generate_noise(rng, 20, 0.9)) - 0.45) * rng.uniform(2, 6) + 0.5).clip(0, 1)
    density = ndimage.gaussian_filter(core, rng.uniform(3, 7))
    matrix = np.maximum((density - 0.25) * 7, (ndimage.gaussian_filter(core, 1.6) - 0.3) * 4) + 0.5
    matrix = matrix.clip(0, 1)
    values, light = np.asarray(leaf[0], np.float32), _compute_light(leaf, rng)
    matrix_colour = HALO_COLOUR * rng.uniform(0.6, 1) if rng.random() < 0.4 else _sample_colours(rng)
    mottle = (1 + 0.4 * generate_noise(rng, 20, 0.9)).clip(0, 2)
    values = _paint_layer(values, matrix_colour * light, rng.uniform(0.2, 0.45) * mottle * matrix * is_leaf)
    values = _paint_layer(values, _sample_colours(rng) * light, rng.uniform(0.7, 1) * core * is_leaf)
    return _label_lesions(values, leaf[1], np.maximum(core, matrix) > 0.5)


def add_blight(
    leaf: MaskedPhoto, fraction: float, textures: Sequence[np.ndarray], rng: np.random.Generator
) -> MaskedPhoto:
    """Kill ``fraction`` of the leaf, mostly from the margin. ``textures`` are tiles of real necrosis."""
    is_leaf = leaf[1] > 0
    field = generate_noise(rng, int(rng.integers(2, 6)), rng.uniform(0.15, 0.45))
    field = field - rng.uniform(0, 5) * ndimage.uniform_filter(is_leaf.astype(np.float32), 60)
    depth = field - np.quantile(field[is_leaf], 1 - fraction) + 9 * (fraction == 1)
    values, light = np.asarray(leaf[0], np.float32), _compute_light(leaf, rng)
    rim_width = rng.choice([0, rng.uniform(0.05, 0.35)])
    rim_colour = HALO_COLOUR * rng.uniform(0.6, 1) if rng.random() < 0.4 else _sample_colours(rng)
    rim = (depth * rng.uniform(5, 25) + 0.5).clip(0, 1) * is_leaf
    values = _paint_layer(values, rim_colour * light, rng.uniform(0.4, 0.75) * rim)
    colours = _sample_colours(rng) * light
    if rng.random() < 0.45:
        tile = np.rot90(textures[int(rng.integers(len(textures)))], rng.integers(4))
        padding = (0, SCENE_SIZE - len(tile))
        colours = np.pad(tile, (padding, padding, (0, 0)), "reflect") * light**0.6 * rng.uniform(0.75, 1.2)
    core = ((depth - rim_width) * rng.uniform(4, 25) + 0.5).clip(0, 1) * is_leaf
    opacity = rng.uniform(0.7, 1.1) + 0.12 * generate_noise(rng, 9, 0.8)
    return _label_lesions(_paint_layer(values, colours, opacity.clip(0, 1) * core), leaf[1], depth > 0)


def _sample_colours(rng: np.random.Generator) -> np.ndarray:
    """Return a map (size, size, 3) that varies between two colours of dead tissue."""
    first, second = _NECROTIC_COLOURS[rng.integers(len(_NECROTIC_COLOURS), size=2)]
    weights = (rng.uniform(-0.3, 0.5) + 0.35 * generate_noise(rng, 6, 0.7)).clip(0, 1)[..., None]
    return (first + weights * (second - first)) * rng.uniform(0.8, 1.15) * rng.normal(1, 0.03, 3)


def _compute_light(leaf: MaskedPhoto, rng: np.random.Generator) -> np.ndarray:
    """Return the relative brightness (size, size, 1), so that veins and folds show through a lesion."""
    grey = np.asarray(leaf[0].convert("L"), np.float32) + 1
    light = (grey / np.median(grey[leaf[1] > 0])).clip(0.2, 1.7) ** rng.uniform(0.7, 1.2)
    return (light * (1 + rng.uniform(0.02, 0.15) * generate_noise(rng, 20, 0.9)).clip(0.3))[..., None]


def _paint_layer(values: np.ndarray, colours: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    return values + opacity[..., None] * (colours - values)


def _label_lesions(values: np.ndarray, mask: np.ndarray, is_lesion: np.ndarray) -> MaskedPhoto:
    return convert_to_image(values), np.where(is_lesion & (mask > 0), 2, mask).astype(np.uint8)
