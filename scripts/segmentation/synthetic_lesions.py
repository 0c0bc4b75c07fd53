"""Synthetic symptoms on healthy leaves, with exact masks."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from scripts.segmentation.backgrounds import SCENE_SIZE, convert_to_image, generate_noise

# Dead tissue from black to straw, rust, and pale mould.
LESION_COLOURS = np.array(
    [
        (40, 30, 25),
        (75, 50, 35),
        (110, 75, 45),
        (95, 80, 65),
        (70, 65, 50),
        (130, 115, 95),
        (160, 145, 115),
        (165, 125, 75),
        (200, 175, 130),
        (175, 90, 30),
        (95, 40, 50),
        (205, 200, 190),
    ]
)
HALO_COLOUR = np.array([195, 185, 55])


def add_chlorosis(
    photo: Image.Image, mask: np.ndarray, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    """Add diffuse yellowing or mottle, which the mask does not label as lesion."""
    values, leaf = np.asarray(photo, np.float32), mask > 0
    grey = values.mean(axis=2)
    colour = HALO_COLOUR * rng.uniform(0.55, 1)
    colour *= [rng.uniform(0.9, 1.1), rng.uniform(0.85, 1), rng.uniform(0.4, 1.3)]
    alpha = rng.uniform(0.3, 0.8) + rng.uniform(0.1, 0.25) * generate_noise(rng, 3, rng.uniform(0.4, 0.8))
    light = (grey / np.median(grey[leaf])).clip(0.3, 1.4) ** 0.8
    values = values + (alpha.clip(0, 1) * leaf)[..., None] * (colour * light[..., None] - values)
    return convert_to_image(values), mask


def add_lesions(
    photo: Image.Image, mask: np.ndarray, rng: np.random.Generator
) -> tuple[Image.Image, np.ndarray]:
    """Add specks, spots, streaks or blotches, with a rim and sometimes a yellow halo."""
    leaf = mask > 0
    positions = np.argwhere(leaf)
    radius = rng.uniform(25, 60) if rng.random() < 0.25 else np.exp(rng.uniform(np.log(1.3), np.log(25)))
    stretch = rng.choice([1, 1, 1, 3])
    shape = Image.new("L", (SCENE_SIZE, SCENE_SIZE))
    if radius > 25:  # blights spread in from the margin
        positions = np.argwhere(leaf & ~ndimage.minimum_filter(leaf, 25))
    for y, x in positions[rng.integers(len(positions), size=int(1 + rng.uniform(10, 130) / radius**1.3))]:
        r = radius * rng.uniform(0.5, 1.3)
        ImageDraw.Draw(shape).ellipse([x - r, y - r * stretch, x + r, y + r * stretch], 255)
    depth = ndimage.gaussian_filter(np.asarray(shape) / 255, radius / 2.5)
    depth *= 1 + 0.22 * generate_noise(rng, 9, 0.8)
    core = ((depth - 0.4) * rng.uniform(3, 9) + 0.5).clip(0, 1)
    halo = ((depth - 0.16) * 6 + 0.5).clip(0, 1) * (rng.random() < 0.4)
    values = np.asarray(photo, np.float32)
    grey = values.mean(axis=2)
    light = (grey / np.median(grey[leaf])).clip(0.3, 1.6) ** 0.8 * (1 + 0.1 * generate_noise(rng, 20, 0.9))
    rim, centre = LESION_COLOURS[rng.integers(len(LESION_COLOURS), size=2)] * rng.uniform(0.8, 1.15, (2, 1))
    if rng.random() < 0.5:
        centre = rim
    necrosis = rim + ((depth - 0.55) * 4).clip(0, 1)[..., None] * (centre - rim)
    for alpha, colour in (
        (0.8 * halo, HALO_COLOUR * rng.uniform(0.7, 1.1)),
        (rng.uniform(0.75, 1) * core, necrosis),
    ):
        values = values + (alpha * leaf)[..., None] * (colour * light[..., None] - values)
    return convert_to_image(values), np.where(leaf & (np.maximum(core, halo) > 0.5), 2, mask).astype(np.uint8)
