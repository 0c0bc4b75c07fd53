"""Augmented photos with leaf boxes, from the `train` parts of the licensed data sets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from leafdx.photos.backbone import BackboneConfig
from scripts.benchmark_data import ROOT, load_leaf_boxes
from scripts.segmentation.backgrounds import add_hand, generate_clutter, generate_surface

BACKBONE_CONFIG = BackboneConfig(280, (4, 7, 10))
HELD_OUT_DETECTOR_PATH = ROOT / "build" / "detector-without-beans.onnx"
COPY_COUNTS = {"plantdoc": 2, "beans-canopy": 4}  # of each photo, the unchanged one included
_MOSAIC_COUNT, _EMPTY_SCENE_COUNT = 80, 50
_MIN_VISIBLE_FRACTION = 0.3  # of a box; a smaller remainder is no target, unless it covers half of the scene
_SIZE = (BACKBONE_CONFIG.side, BACKBONE_CONFIG.side)


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray  # uint8 (side, side, 3)
    boxes: np.ndarray  # (box_count, 4): x0, y0, x1, y1 as fractions of the sides
    path: Path | None = None  # of the photo, if there is exactly one


def generate_scenes(dataset: str) -> Iterator[Scene]:
    """Yield each photo of ``dataset``, and then the randomly cropped, rotated and recoloured copies."""
    photos = list(load_leaf_boxes(dataset, "train").items())
    for copy_index in range(COPY_COUNTS[dataset]):
        for photo_index, (path, boxes) in enumerate(photos):
            rng = np.random.default_rng([copy_index, photo_index])
            scene = _read_scene(path, boxes, rng if copy_index else None)
            yield _rotate_scene(scene, rng) if copy_index else scene


def generate_synthetic_scenes() -> Iterator[Scene]:
    """Yield mosaics of four PlantDoc photos, which supply small leaves, and scenes without a leaf."""
    rng, photos = np.random.default_rng(0), list(load_leaf_boxes("plantdoc", "train").items())
    for _ in range(_MOSAIC_COUNT):
        tiles = [_rotate_scene(_read_scene(*photos[row]), rng) for row in rng.choice(len(photos), 4)]
        pixels = np.vstack([np.hstack([tile.pixels for tile in row]) for row in (tiles[:2], tiles[2:])])
        offsets = (np.tile([index % 2, index // 2], 2) for index in count())
        boxes = np.concatenate([(tile.boxes + next(offsets)) / 2 for tile in tiles])
        yield Scene(np.asarray(Image.fromarray(pixels).reduce(2)), boxes)
    for index in range(_EMPTY_SCENE_COUNT):
        background = (generate_surface if index % 2 else generate_clutter)(rng)
        background = add_hand(background, rng) if rng.random() < 0.3 else background
        yield Scene(BACKBONE_CONFIG.preprocess_photo(background), np.zeros((0, 4)))


def _read_scene(
    path: Path, pixel_boxes: list[tuple[int, int, int, int]], rng: np.random.Generator | None = None
) -> Scene:
    """With ``rng``, crop and recolour the photo at random."""
    photo = Image.open(path).convert("RGB")
    boxes = np.array(pixel_boxes) / np.tile(photo.size, 2)
    boxes = boxes[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 0.01]
    if rng is None:
        return Scene(BACKBONE_CONFIG.preprocess_photo(photo), boxes, path)
    size = np.minimum(rng.uniform(0.55, 1) * np.exp(rng.normal(0, 0.15, 2)), 1)
    origin = rng.uniform(0, 1 - size)
    window = np.concatenate([origin, origin + size]) * np.tile(photo.size, 2)
    photo = photo.resize(_SIZE, Image.Resampling.BICUBIC, tuple(window.tolist()))
    for enhancer in (ImageEnhance.Color, ImageEnhance.Brightness):
        photo = enhancer(photo).enhance(np.exp(rng.uniform(-0.3, 0.3)))
    boxes = (boxes - np.tile(origin, 2)) / np.tile(size, 2)
    clipped = boxes.clip(0, 1)
    areas, visible_areas = ((each[:, 2:] - each[:, :2]).prod(axis=1) for each in (boxes, clipped))
    is_target = (visible_areas > _MIN_VISIBLE_FRACTION * areas) | (visible_areas > 0.5)
    return Scene(np.asarray(photo), clipped[is_target], path)


def _rotate_scene(scene: Scene, rng: np.random.Generator) -> Scene:
    """Apply a random one of the eight symmetries of the square."""
    pixels, boxes = scene.pixels, scene.boxes
    for _ in range(2):
        if rng.random() < 0.5:
            pixels, boxes = pixels[:, ::-1], boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        pixels, boxes = pixels.transpose(1, 0, 2), boxes[:, [1, 0, 3, 2]]
    if rng.random() < 0.5:
        pixels, boxes = pixels.transpose(1, 0, 2), boxes[:, [1, 0, 3, 2]]
    return Scene(np.ascontiguousarray(pixels), boxes, scene.path)
