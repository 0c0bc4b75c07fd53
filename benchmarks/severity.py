"""Masks and `affected_percent` on the coffee masks, healthy field photos and diseases with no lesions."""

import sys

import numpy as np
from PIL import Image

import leafdx
from benchmarks.protocol import iter_episodes
from leafdx.data.samples import Dataset
from leafdx.photos.backbone_extractor import DECODE_SIZE, BackboneExtractor
from leafdx.photos.decoding import decode_photo
from scripts.benchmark_data import list_masked_photos, load_crop_photos, load_photos, read_mask

PART = "train" if "--dev" in sys.argv else "test"


def train_crop_model(crop: str) -> leafdx.Model:
    return leafdx.train(Dataset("photos", next(iter_episodes(load_crop_photos(crop, "train"), 10))))


def count_overlap(predicted_mask: np.ndarray, true_mask: np.ndarray) -> tuple[int, int]:
    """Return the areas of the intersection and the union, at the resolution of ``true_mask``."""
    image = Image.fromarray(predicted_mask.astype(np.float32))
    resized = np.asarray(image.resize(true_mask.shape[::-1], Image.Resampling.BILINEAR)) > 0.5
    return (resized & true_mask).sum(), (resized | true_mask).sum()


def report_mask_agreement() -> None:
    extractor, masked_photos = BackboneExtractor(), list_masked_photos(PART)
    overlaps, true_percents = [], []
    for photo_path, mask_path in masked_photos:
        true_mask = read_mask(mask_path)
        masks = extractor.encode_photo(decode_photo(photo_path.read_bytes(), DECODE_SIZE)).masks
        overlaps.append(
            [count_overlap(masks.leaf, true_mask > 0), count_overlap(masks.lesion, true_mask == 2)]
        )
        true_percents.append(100 * (true_mask == 2).sum() / (true_mask > 0).sum())
    intersections, unions = np.moveaxis(np.array(overlaps), 2, 0)
    print("IoU over all pixels: leaf {:.3f}, lesion {:.3f}".format(*intersections.sum(0) / unions.sum(0)))
    print(
        "IoU, mean of photos: leaf {:.3f}, lesion {:.3f}".format(*np.ma.divide(intersections, unions).mean(0))
    )
    results = train_crop_model("coffee").diagnose([photo_path for photo_path, _ in masked_photos])
    percents = np.array([result.affected_percent or 0 for result in results])  # a missing value counts as 0
    covariance = np.cov(percents, true_percents, bias=True)
    bias = percents.mean() - np.mean(true_percents)
    concordance = 2 * covariance[0, 1] / (covariance.trace() + bias**2)
    error = np.abs(percents - true_percents).mean()
    empty_count = sum(result.affected_percent is None for result in results)
    print(f"affected_percent: off by {error:.2f}, concordance {concordance:.3f}, {empty_count} empty")


def main() -> None:
    report_mask_agreement()
    for crop, dataset, pattern in (
        ("beans", "beans", "healthy"),
        ("tomato", "plantvillage", "Tomato*mosaic*"),
        ("tomato", "plantvillage", "Tomato*Curl*"),
        ("citrus", "citrus", "greening"),
    ):
        results = train_crop_model(crop).diagnose(load_photos(dataset, pattern, PART))
        percents = (result.affected_percent for result in results)
        areas = np.array([percent for percent in percents if percent is not None])
        median = f"median {np.median(areas):.1f}%" if len(areas) else "no median"
        print(f"{crop} {pattern}: {len(areas)} of {len(results)} given, {(areas == 0).sum()} at 0%, {median}")


if __name__ == "__main__":
    main()
