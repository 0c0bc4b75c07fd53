"""Generated pictures for the leaf test: non-leaves, and kinds of leaf picture that the data sets lack."""

import numpy as np
from PIL import Image, ImageDraw

from leafdx.data.labels import is_healthy
from leafdx.photos.synthetic import CONDITIONS, draw_leaf
from scripts.benchmark_data import load_crop_photos
from scripts.embedding.fitting import extract_statistics
from scripts.embedding.layouts import EmbeddingLayout
from scripts.segmentation.backgrounds import SCENE_SIZE, BackgroundGenerator
from scripts.segmentation.scenes import MaskedPhoto, read_scene, segment_leaf
from scripts.segmentation.synthetic_lesions import add_lesions

_SHEET_SIZE = 512


def draw_training_leaves() -> list[Image.Image]:
    """Return drawings in the style of the demo's, from seeds that it does not use."""
    return [draw_leaf(condition, 9000 + seed) for condition in CONDITIONS for seed in range(10)]


def extract_generated_descriptors(layout: EmbeddingLayout) -> tuple[np.ndarray, np.ndarray]:
    """Return the descriptors (n, 768) of generated leaf pictures, and those of non-leaves."""
    rng = np.random.default_rng(0)
    backgrounds = BackgroundGenerator([read_scene(sample) for sample in load_crop_photos("beans", "train")])
    non_leaves = [backgrounds.generate_background(rng, include_weeds=False) for _ in range(250)]
    samples = [sample for crop in ("pepper", "berries") for sample in load_crop_photos(crop, "train")[::3]]
    cutouts = [segment_leaf(read_scene(sample)) for sample in samples if is_healthy(sample.label or "")]
    cutouts = [leaf for leaf in cutouts if 0.15 < leaf[1].mean() < 0.8]
    cutouts += [add_lesions(*leaf, rng) for leaf in cutouts]
    leaves = draw_training_leaves()
    leaves += [_generate_sheet(cutouts, rng) for _ in range(210)]
    leaves += [_crop_centre(photo, rng) for photo, _ in cutouts]
    leaf_descriptors, non_leaf_descriptors = (
        extract_statistics(layout, photos, views=())[1][:, 0] for photos in (leaves, non_leaves)
    )
    return leaf_descriptors, non_leaf_descriptors


def _generate_sheet(cutouts: list[MaskedPhoto], rng: np.random.Generator) -> Image.Image:
    """Return a scan on a plain ground: a grid of leaves, of pieces in Petri dishes, or of cereal strips."""
    colour = rng.uniform(190, 255) + rng.normal(0, 4, 3) if rng.random() < 0.8 else rng.uniform(0, 255, 3)
    sheet = Image.new("RGB", (_SHEET_SIZE, _SHEET_SIZE), tuple(colour.clip(0, 255).astype(int).tolist()))
    kind, gain = rng.choice(["leaves", "pieces", "strips"]), rng.uniform(0.25, 1.1)
    counts = [int(np.exp(rng.uniform(1, 4))), 1] if kind == "strips" else rng.integers(1, 5, 2)
    cell_size = _SHEET_SIZE // rng.permutation(counts)
    for position in np.ndindex(*(_SHEET_SIZE // cell_size)):
        (photo, mask), corner = cutouts[rng.integers(len(cutouts))], position * cell_size
        size = cell_size * (rng.uniform(0.2, 0.5, 2) if kind == "pieces" else rng.uniform(0.4, 0.9, 2))
        size = np.where(kind == "strips" and cell_size == _SHEET_SIZE, _SHEET_SIZE, size).astype(int)
        if kind == "pieces":
            _draw_dish(sheet, np.asarray(corner), cell_size, rng)
        photo = (photo if kind == "leaves" else _crop_centre(photo, rng)).point(lambda value: value * gain)
        alpha = Image.fromarray(mask > 0).resize(size.tolist()) if kind == "leaves" else None
        sheet.paste(photo.resize(size.tolist()), tuple((corner + (cell_size - size) // 2).tolist()), alpha)
    return sheet


def _draw_dish(sheet: Image.Image, corner: np.ndarray, size: np.ndarray, rng: np.random.Generator) -> None:
    pen = ImageDraw.Draw(sheet)
    for inset in (0.01, 0.04):
        box = [*(corner + inset * size).tolist(), *(corner + (1 - inset) * size).tolist()]
        pen.ellipse(box, outline=(int(rng.integers(80, 255)),) * 3, width=int(rng.integers(1, 5)))
    pen.text(tuple((corner + size * (0.35, 0.08)).tolist()), str(rng.integers(10**6)), "black", font_size=14)


def _crop_centre(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Return a magnified leaf surface."""
    margin = int(SCENE_SIZE * rng.uniform(0.33, 0.42))
    return photo.crop((margin, margin, SCENE_SIZE - margin, SCENE_SIZE - margin))
