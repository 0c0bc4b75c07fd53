"""Leaf detection, `diagnose --per-leaf`, and the answer for a canopy without that option.

    python -m benchmarks.per_leaf [--dev] [boxes] [leaves] [canopy] [rows]

By default every section runs. With ``--dev``, the photos are from `train`, which the detector has seen.
"""

import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from operator import attrgetter

import numpy as np
from scipy.optimize import linear_sum_assignment

from leafdx.data.predictions import Prediction, group_by_sample
from leafdx.data.samples import Sample
from leafdx.inference.per_leaf import predict_leaves
from leafdx.inference.pipeline import InferencePipeline
from leafdx.photos.decoding import MAX_PIXELS, decode_photo
from leafdx.photos.leaf_detector import load_detector, read_shipped_detector
from leafdx.photos.leaf_windows import Box, scale_boxes
from leafdx.training.trainer import Trainer
from scripts.benchmark_data import load_leaf_boxes, load_outdoor_scenes, load_photos
from scripts.detection.scenes import HELD_OUT_DETECTOR_PATH

PART = "train" if "--dev" in sys.argv else "test"


def count_matches(expected: Sequence[Box], found: Sequence[Box]) -> int:
    """Return the size of the largest one-to-one matching of boxes whose IoU is at least 0.5."""
    first, second = np.reshape(expected, (-1, 1, 4)), np.reshape(found, (1, -1, 4))
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    overlaps = sides.clip(0).prod(axis=2)
    areas = sum((each[..., 2:] - each[..., :2]).prod(axis=2) for each in (first, second))
    is_match = overlaps >= 0.5 * (areas - overlaps)
    return int(is_match[linear_sum_assignment(is_match, maximize=True)].sum())


def print_recall(title: str, pairs: Sequence[tuple[Sequence[Box], Sequence[Box]]]) -> None:
    """``pairs`` holds each photo's labelled and found boxes."""
    labelled, found = (sum(map(len, boxes)) for boxes in zip(*pairs, strict=True))
    matched = sum(count_matches(*pair) for pair in pairs)
    print(
        f"{title}: {matched / labelled:.1%} of {labelled} boxes found; {found / len(pairs):.1f} a photo "
        f"(labelled: {labelled / len(pairs):.1f}), at most {max(len(boxes) for _, boxes in pairs)}"
    )


@cache
def train_bean_pipeline() -> InferencePipeline:
    return Trainer("photos").fit(load_photos("beans", "*", "train")).pipeline


def measure_boxes() -> None:
    """Measure the detector alone, on a crop that it has not seen and on every fourth PlantDoc photo."""
    if not HELD_OUT_DETECTOR_PATH.exists():
        subprocess.run([sys.executable, "-m", "scripts.train_detector", "--without-beans"], check=True)
    for title, graph, dataset, step in (
        ("beans-canopy, beans left out of training", HELD_OUT_DETECTOR_PATH.read_bytes(), "beans-canopy", 1),
        ("plantdoc", read_shipped_detector(), "plantdoc", 4),
    ):
        pairs = []
        for path, boxes in list(load_leaf_boxes(dataset, PART).items())[::step]:
            photo = decode_photo(path.read_bytes(), MAX_PIXELS)
            pairs.append((boxes, scale_boxes(load_detector(graph).detect_boxes(photo), photo.size)))
        print_recall(title, pairs)


def measure_leaves() -> None:
    boxes = load_leaf_boxes("beans-canopy", PART)
    samples = [Sample(str(path), path, path.parent.name) for path in boxes]
    photos = list(group_by_sample(predict_leaves(train_bean_pipeline(), samples)))
    found = [[leaf.bounding_box for leaf in leaves if leaf.bounding_box] for leaves in photos]
    print_recall("beans-canopy, rows of --per-leaf", list(zip(boxes.values(), found, strict=True)))
    print_outcomes("Leaves", [leaf for leaves in photos for leaf in leaves])
    conditions: dict[str, Callable[[Prediction], bool]] = {
        "the right best match": lambda leaf: leaf.best_match == leaf.sample.label,
        "the right disease and `ok`": lambda leaf: leaf.diagnosis == leaf.sample.label,
        "another disease and `ok`": lambda leaf: leaf.diagnosis not in (None, "healthy", leaf.sample.label),
        "`healthy` and `ok`": lambda leaf: leaf.diagnosis == "healthy",
    }
    for name, condition in conditions.items():
        counts = Counter(leaves[0].sample.label for leaves in photos if any(map(condition, leaves)))
        print(f"Photos with a leaf that has {name}: {counts.total()} of {len(photos)} {dict(counts)}")


def print_outcomes(title: str, predictions: Sequence[Prediction]) -> None:
    counts = Counter(each.status for each in predictions)
    right_count = sum(each.diagnosis == each.sample.label for each in predictions if each.diagnosis)
    print(f"{title}: {dict(counts.most_common())}; {right_count} of the `ok` have their photo's class")


def measure_canopy() -> None:
    """Compare the statuses without and with the fallback."""
    bean_pipeline, canopies = train_bean_pipeline(), load_photos("beans-canopy", "*", PART)
    other_crops = [
        sample
        for dataset, step in (("plantdoc", 10), ("groundnut", 6), ("strawberry", 4))
        for sample in load_photos(dataset, "*", PART)[::step]
    ]
    cases = [
        ("beans-canopy", bean_pipeline, canopies),
        ("Other crops", bean_pipeline, other_crops),
        ("Outdoor scenes", bean_pipeline, [] if PART == "train" else load_outdoor_scenes()[::2]),
    ]
    for disease, photos in groupby(canopies, attrgetter("label")):
        examples = [sample for sample in load_photos("beans", "*", "train") if sample.label != disease]
        cases.append((f"Untaught {disease}", Trainer("photos").fit(examples).pipeline, list(photos)))
    for title, pipeline, samples in cases:
        print_outcomes(f"{title}, whole photo", list(replace(pipeline, canopy=None).predict_samples(samples)))
        print_outcomes(f"{title}, with the fallback", list(pipeline.predict_samples(samples)))


def measure_rows() -> None:
    """Count the leaves found in close-ups, some of which do show a second leaf, and in photos without any."""
    cases = {}
    for dataset in ("beans", "chilli", "coffee", "papaya", "plantvillage", "sugarcane"):
        samples = load_photos(dataset, "*", PART)
        cases[dataset] = samples[:: len(samples) // 15][:15]
    cases["Outdoor scenes"] = [] if PART == "train" else load_outdoor_scenes()[::5]
    for title, samples in cases.items():
        photos = group_by_sample(predict_leaves(train_bean_pipeline(), samples))
        counts = Counter(sum(leaf.bounding_box is not None for leaf in leaves) for leaves in photos)
        print(f"{title}, photos by their number of leaves: {dict(sorted(counts.items()))}")


if __name__ == "__main__":
    sections = {
        "boxes": measure_boxes,
        "leaves": measure_leaves,
        "canopy": measure_canopy,
        "rows": measure_rows,
    }
    for name in [name for name in sections if name in sys.argv] or sections:
        sections[name]()
