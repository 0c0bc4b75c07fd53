"""Pictures of several synthetic leaves, whose conditions and boxes are known."""

import numpy as np
from PIL import Image
from scipy import ndimage

from leafdx.photos.synthetic import create_blade, paint_blight, paint_healthy_tissue, paint_rust

CONDITIONS = ["rust", "healthy", "blight"]  # in reading order
_PAINTERS = {"rust": paint_rust, "blight": paint_blight, "healthy": lambda blade: None}
_CORNERS, _LEAF_SIZE, _PICTURE_SIZE = [(20, 30), (330, 10), (150, 290)], 256, (640, 560)


def render_leaf(condition, seed):
    y, x = np.mgrid[-1 : 1 : _LEAF_SIZE * 1j, -1 : 1 : _LEAF_SIZE * 1j].astype(np.float32)
    blade = create_blade(x, y, np.random.default_rng(seed))
    shading = paint_healthy_tissue(blade)
    _PAINTERS[condition](blade)
    colours = (blade.colour * shading[..., None]).clip(0, 255).astype(np.uint8)
    return Image.fromarray(colours), Image.fromarray(blade.depth > 0)


def list_expected_boxes():
    boxes = [render_leaf("healthy", seed)[1].getbbox() for seed in range(len(_CORNERS))]
    return np.array(boxes) + np.tile(_CORNERS, 2)


def paste_leaves(background, conditions):
    for seed, (condition, corner) in enumerate(zip(conditions, _CORNERS, strict=False)):
        leaf, mask = render_leaf(condition, seed)
        background.paste(leaf, corner, mask)
    return background


def draw_leaf_sheet(conditions=CONDITIONS):
    return paste_leaves(Image.new("RGB", _PICTURE_SIZE, (224, 220, 212)), conditions)


def draw_field_photo(conditions=CONDITIONS):
    """The leaves lie on a coarse, many-coloured ground, from which no colour rule separates them."""
    noise = np.random.default_rng(0).normal(size=(*_PICTURE_SIZE[::-1], 3))
    ground = (115, 100, 80) + 150 * ndimage.gaussian_filter(noise, (3, 3, 0))
    ground += 300 * ndimage.gaussian_filter(noise, (2, 2, 3))
    return paste_leaves(Image.fromarray(ground.clip(0, 255).astype(np.uint8)), conditions)
