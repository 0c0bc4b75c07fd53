"""Photos with masks of background, leaf and lesion, for the probe and the mask network.

Of the benchmark's crops, only coffee's masks and the ground in bean photos are used.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from scipy import ndimage

from leafdx.data.labels import is_healthy
from leafdx.data.samples import Sample
from leafdx.photos.decoding import decode_photo, read_photo
from scripts.benchmark_data import AUXILIARY_CROPS, list_masked_photos, load_crop_photos, read_mask
from scripts.segmentation.backgrounds import (
    SCENE_SIZE,
    BackgroundGenerator,
    convert_to_image,
    find_bare_ground,
    generate_noise,
)
from scripts.segmentation.synthetic_lesions import add_chlorosis, add_lesions

UNLABELLED, UNSPECIFIED_LEAF = 3, 4  # the latter is healthy tissue or lesion
_NEAREST, _BICUBIC = Image.Resampling.NEAREST, Image.Resampling.BICUBIC
_SIZE = (SCENE_SIZE, SCENE_SIZE)
type MaskedPhoto = tuple[Image.Image, np.ndarray]


@dataclass(frozen=True)
class Scenes:
    pixels: np.ndarray  # uint8 (n, side, side, 3)
    masks: np.ndarray  # uint8 (n, side, side): 0 background, 1 healthy tissue, 2 lesion, or a constant above
    is_annotated: np.ndarray  # (n,) whether the mask is a data set's annotation


def generate_scenes(seed: int = 0) -> Scenes:
    rng = np.random.default_rng(seed)
    coffee = [
        resize_to_scene(decode_photo(photo.read_bytes(), SCENE_SIZE), read_mask(mask))
        for photo, mask in list_masked_photos("train")
    ]
    auxiliary = [sample for crop in AUXILIARY_CROPS for sample in load_crop_photos(crop, "train")]
    healthy_leaves = [
        segment_leaf(read_scene(sample)) for sample in auxiliary if is_healthy(sample.label or "")
    ]
    healthy_leaves = [leaf for leaf in healthy_leaves if 0.15 < leaf[1].mean() < 0.8]
    field_photos = [read_scene(sample) for sample in load_crop_photos("beans", "train")]
    backgrounds = BackgroundGenerator(field_photos)

    def generate_leaf() -> MaskedPhoto:
        leaf = healthy_leaves[rng.integers(len(healthy_leaves))]
        leaf = add_chlorosis(*leaf, rng) if rng.random() < 0.3 else leaf
        return add_lesions(*leaf, rng) if rng.random() < 0.6 else leaf

    annotated = coffee + [
        orient_photo(jitter_colour(leaf, rng, 0.4), orientation) for orientation in (3, 5) for leaf in coffee
    ]
    generated = [orient_photo(jitter_colour(generate_leaf(), rng), int(rng.integers(8))) for _ in range(300)]
    for index in range(700):
        leaf = coffee[rng.integers(len(coffee))] if index % 2 else generate_leaf()
        generated.append(composite_leaf(jitter_colour(leaf, rng), backgrounds.generate_background(rng), rng))
    generated += [(photo, _create_partial_mask(photo)) for photo in field_photos[::2]]
    empty_mask = np.zeros(_SIZE, np.uint8)
    generated += [(backgrounds.generate_background(rng, include_weeds=False), empty_mask) for _ in range(250)]
    pixels, masks = zip(*annotated, *generated, strict=True)
    return Scenes(np.stack(pixels), np.stack(masks), np.arange(len(masks)) < len(annotated))


def read_scene(sample: Sample) -> Image.Image:
    return read_photo(sample, SCENE_SIZE).resize(_SIZE)


def resize_to_scene(photo: Image.Image, mask: np.ndarray) -> MaskedPhoto:
    return photo.resize(_SIZE, _BICUBIC), np.asarray(Image.fromarray(mask).resize(_SIZE, _NEAREST))


def segment_leaf(photo: Image.Image) -> MaskedPhoto:
    """Segment a green leaf from the grey or lilac background of a lab photo."""
    red, green, blue = np.asarray(photo.filter(ImageFilter.BoxBlur(1)), np.float32).transpose(2, 0, 1)
    regions, _ = ndimage.label(ndimage.binary_opening(2 * green - red - blue > 0.1 * green + 4, iterations=2))
    largest = regions == 1 + np.bincount(regions.ravel(), minlength=2)[1:].argmax()
    mask = ndimage.binary_fill_holes(ndimage.binary_closing(largest, iterations=2) | largest)
    return photo, mask.astype(np.uint8)


def _create_partial_mask(photo: Image.Image) -> np.ndarray:
    """Label the bare ground of a field photo as background, and the rest of its centre as leaf."""
    centre = np.hypot(*(np.mgrid[:SCENE_SIZE, :SCENE_SIZE] - SCENE_SIZE / 2)) < SCENE_SIZE / 7
    return np.select([find_bare_ground(photo), centre], [0, UNSPECIFIED_LEAF], UNLABELLED).astype(np.uint8)


def orient_photo(leaf: MaskedPhoto, orientation: int) -> MaskedPhoto:
    pixels, mask = (
        np.rot90(np.fliplr(part) if orientation > 3 else part, orientation) for part in map(np.asarray, leaf)
    )
    return Image.fromarray(pixels), mask


def jitter_colour(leaf: MaskedPhoto, rng: np.random.Generator, strength: float = 1.0) -> MaskedPhoto:
    """Randomize saturation and gain, and sometimes add shadows or glare."""
    saturated = ImageEnhance.Color(leaf[0]).enhance(np.exp(strength * rng.uniform(-0.5, 0.6)))
    gain = np.exp(strength * (rng.uniform(-0.3, 0.6) + rng.normal(0, 0.07, 3)))
    values = np.asarray(saturated) * gain
    if rng.random() < 0.3 * strength:
        values *= 1 - rng.uniform(0.2, 0.6) * (generate_noise(rng, 3, 0.2) * 6 - 2).clip(0, 1)[..., None]
    if rng.random() < 0.25 * strength:
        values += (255 - values) * (0.3 * generate_noise(rng, 3, 0.7) * rng.random()).clip(0, 0.7)[..., None]
    return convert_to_image(values), leaf[1]


def composite_leaf(
    leaf: MaskedPhoto, background: Image.Image, rng: np.random.Generator, narrowing: float = 1
) -> MaskedPhoto:
    """Composite the leaf and its shadow on ``background``, under a random affine transform."""
    angle, zoom = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(-0.45, 0.65))
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
    matrix[0] *= rng.uniform(0.85, 1.1) * narrowing
    matrix[1] *= rng.uniform(1, 1.5)
    shift = SCENE_SIZE / 2 + rng.normal(0, 14, 2) - matrix.sum(axis=1) * SCENE_SIZE / 2
    affine = np.column_stack([matrix, shift]).ravel().tolist()
    photo = leaf[0].transform(_SIZE, Image.Transform.AFFINE, affine, _BICUBIC)
    mask = np.asarray(Image.fromarray(leaf[1]).transform(_SIZE, Image.Transform.AFFINE, affine, _NEAREST))
    inside = ndimage.minimum_filter(mask > 0, 3)
    shifted = np.roll(inside * 1.0, rng.integers(-20, 20, 2).tolist(), (0, 1))
    shadow = ndimage.gaussian_filter(shifted, rng.uniform(1, 8))
    shaded = np.asarray(background) * (1 - rng.uniform(0, 0.8) * shadow)[..., None]
    alpha = ndimage.gaussian_filter(inside * 1.0, 0.6)[..., None]
    return convert_to_image(shaded + alpha * (np.asarray(photo) - shaded)), mask * inside
