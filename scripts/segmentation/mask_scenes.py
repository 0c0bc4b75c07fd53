"""The scenes on which the context network is trained. Each depends only on its index.

Besides coffee's masks and the ground in bean photos, they use unmasked photos of `_LAB_CLASSES`. No potato
photo is among them, so potato measures the accuracy on a new crop.
"""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from leafdx.data.labels import is_healthy
from leafdx.data.samples import Sample
from leafdx.photos.decoding import decode_photo
from scripts.benchmark_data import load_crop_photos, load_photos, read_mask
from scripts.segmentation.backgrounds import SCENE_SIZE, BackgroundGenerator, convert_to_image, generate_noise
from scripts.segmentation.partial_labels import find_necrotic_tile, label_confident_pixels
from scripts.segmentation.scenes import (
    MaskedPhoto,
    composite_leaf,
    jitter_colour,
    orient_photo,
    read_scene,
    resize_to_scene,
    segment_leaf,
)
from scripts.segmentation.severe_lesions import add_blight, add_coalescing_spots
from scripts.segmentation.synthetic_lesions import add_chlorosis, add_lesions

_LAB_CLASSES = (
    ("plantvillage", "Pepper,*"),
    ("plantvillage", "*berry___*"),
    ("plantvillage", "Tomato___*blight"),
    ("plantvillage", "Tomato___Septoria*"),
    ("plantvillage", "Tomato___healthy"),
    ("grape", "*"),
)


_UNMASKED_CLASSES = (
    ("plantdoc", "[!P]*"),
    ("beans", "*"),
    ("beans-canopy", "*"),
    ("coffee", "*"),
    ("plantvillage", "Tomato*[Vv]irus"),
    *6
    * (("plantvillage", "Orange*"), ("citrus", "[gh]*")),  # an olive leaf with greening resembles a dead one
)


def list_unmasked_photos() -> list[Sample]:
    """Return real photos, mostly from the field or with yellowing, on which the masks must not change."""
    samples = [sample for source in _UNMASKED_CLASSES for sample in load_photos(*source, "train")]
    return [sample for index, sample in enumerate(samples) if index % 2 or is_healthy(sample.label or "")]


class SceneGenerator:
    def __init__(
        self, masked_paths: Sequence[tuple[Path, Path]], compute_parts: Callable[[Image.Image], np.ndarray]
    ) -> None:
        """``masked_paths`` pairs photos with masks. ``compute_parts`` runs the probe on a photo."""
        self._annotated = [
            (decode_photo(photo.read_bytes(), SCENE_SIZE), read_mask(mask)) for photo, mask in masked_paths
        ]
        self._healthy_leaves: list[MaskedPhoto] = []
        self._partly_labelled: list[MaskedPhoto] = []
        for sample in (each for source in _LAB_CLASSES for each in load_photos(*source, "train")):
            photo, is_sound = read_scene(sample), is_healthy(sample.label or "")
            mask = label_confident_pixels(photo, compute_parts(photo), is_sound)
            self._partly_labelled.append((photo, mask))
            outline = segment_leaf(photo)[1]
            is_complete = ((mask == 1) & (outline == 0)).mean() < 0.02  # colour misses a grey leaf's parts
            if is_sound and is_complete and 0.15 < outline.mean() < 0.8:
                self._healthy_leaves.append((photo, outline))
        sources = [*self._partly_labelled, *(resize_to_scene(*leaf) for leaf in self._annotated)]
        self._textures = [tile for leaf in sources if (tile := find_necrotic_tile(*leaf)) is not None]
        bean_samples = load_crop_photos("beans", "train")
        self._backgrounds = BackgroundGenerator(list(map(read_scene, bean_samples)))
        self._schedule = [
            *[self._generate_annotated] * 3,
            *[self._generate_lab_leaf] * 7,
            *[self._generate_partly_labelled] * 2,
            *[self._generate_composite] * 4,
            self._generate_narrow_leaf,
            self._generate_close_up,
            self._generate_narrow_leaf,
            self._generate_background,
        ]

    def generate_scene(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return uint8 pixels (size, size, 3) and their mask, with the values of `Scenes.masks`."""
        rng = np.random.default_rng([1, index])
        photo, mask = orient_photo(self._schedule[index % len(self._schedule)](rng), int(rng.integers(8)))
        if rng.random() < 0.3:
            photo.save(buffer := io.BytesIO(), "JPEG", quality=int(rng.integers(70, 96)))
            photo = Image.open(buffer)
        return np.asarray(photo), mask

    def is_annotated(self, index: int) -> bool:
        """Whether the scene's mask is a data set's annotation."""
        return self._schedule[index % len(self._schedule)] == self._generate_annotated

    def _generate_annotated(self, rng: np.random.Generator) -> MaskedPhoto:
        photo, mask = _choose(self._annotated, rng)
        margins = rng.uniform(0, rng.choice([0.03, 0.25]), 4)
        leaf = _crop_scene((photo, mask), (margins[0], margins[1], 1 - margins[2], 1 - margins[3]))
        return jitter_colour(leaf, rng, 0.4)

    def _generate_lab_leaf(self, rng: np.random.Generator) -> MaskedPhoto:
        leaf = _draw_plain_leaf(rng) if rng.random() < 0.1 else _choose(self._healthy_leaves, rng)
        leaf = add_chlorosis(*leaf, rng) if rng.random() < 0.4 else leaf
        kind = rng.choice(
            ["healthy", "spots", "coalescing", "blight", "both", "dead"],
            p=[0.12, 0.3, 0.17, 0.3, 0.04, 0.07],
        )
        if kind == "spots":
            leaf = add_lesions(*leaf, rng)
        if kind in ("coalescing", "both"):
            leaf = add_coalescing_spots(leaf, rng)
        if kind in ("blight", "both", "dead"):
            leaf = add_blight(
                leaf, 1 if kind == "dead" else 0.03 + 0.9 * rng.random() ** 2, self._textures, rng
            )
        return jitter_colour(leaf, rng, 0.7)

    def _generate_partly_labelled(self, rng: np.random.Generator) -> MaskedPhoto:
        return jitter_colour(_choose(self._partly_labelled, rng), rng, 0.5)

    def _generate_composite(self, rng: np.random.Generator, narrowing: float = 1) -> MaskedPhoto:
        if rng.random() < 0.35:
            leaf = jitter_colour(resize_to_scene(*_choose(self._annotated, rng)), rng)
        else:
            leaf = self._generate_lab_leaf(rng)
        return composite_leaf(leaf, self._backgrounds.generate_background(rng), rng, narrowing)

    def _generate_narrow_leaf(self, rng: np.random.Generator) -> MaskedPhoto:
        return self._generate_composite(rng, rng.uniform(2, 7))

    def _generate_close_up(self, rng: np.random.Generator) -> MaskedPhoto:
        leaf, size = self._generate_lab_leaf(rng), rng.uniform(0.15, 0.45)
        x, y = 0.5 - size / 2 + rng.uniform(-0.1, 0.1, 2)
        photo, mask = _crop_scene(leaf, (x, y, x + size, y + size))
        veil = rng.uniform(0, 0.4)  # a microscope's ring light washes out the colours
        return convert_to_image(np.asarray(photo) * (1 - veil) + 255 * veil), mask

    def _generate_background(self, rng: np.random.Generator) -> MaskedPhoto:
        background = self._backgrounds.generate_background(rng, include_weeds=False)
        return background, np.zeros((SCENE_SIZE, SCENE_SIZE), np.uint8)


def _choose[T](items: Sequence[T], rng: np.random.Generator) -> T:
    return items[int(rng.integers(len(items)))]


def _crop_scene(leaf: MaskedPhoto, fractions: tuple[float, float, float, float]) -> MaskedPhoto:
    """Return the box at ``fractions`` of the width and height, at the size of a scene."""

    def crop_image(image: Image.Image, resampling: Image.Resampling) -> Image.Image:
        x0, y0, x1, y1 = np.multiply(fractions, 2 * image.size).tolist()
        return image.resize((SCENE_SIZE, SCENE_SIZE), resampling, (x0, y0, x1, y1))

    mask = crop_image(Image.fromarray(leaf[1]), Image.Resampling.NEAREST)
    return crop_image(leaf[0], Image.Resampling.BICUBIC), np.asarray(mask)


def _draw_plain_leaf(rng: np.random.Generator) -> MaskedPhoto:
    """Return an almost textureless blade on paper, as a scanner or a soft light shows one."""
    shape, (width, height) = Image.new("L", (SCENE_SIZE, SCENE_SIZE)), rng.uniform((25, 70), (100, 125))
    centre = SCENE_SIZE / 2
    ImageDraw.Draw(shape).ellipse([centre - width, centre - height, centre + width, centre + height], 255)
    shape = shape.rotate(rng.uniform(0, 90)).filter(ImageFilter.GaussianBlur(0.6))
    colour = rng.uniform(80, 160) * np.array([rng.uniform(0.35, 0.85), 1, rng.uniform(0.25, 0.55)])
    opacity, paper = np.asarray(shape)[..., None] / 255, rng.uniform(170, 250) + rng.normal(0, 4, 3)
    shading = 1 + rng.uniform(0, 0.05) * generate_noise(rng, 3, 0.8)[..., None]
    return convert_to_image(paper + opacity * (colour * shading - paper)), (opacity[..., 0] > 0.5).astype(
        np.uint8
    )
