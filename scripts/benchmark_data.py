"""Access to the benchmark data and its photo tasks, for the training scripts and the benchmarks."""

import csv
import os
import re
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from leafdx.data.samples import Sample
from leafdx.data.splits import sample_per_class

ROOT = Path(__file__).resolve().parents[1]
SHIPPED_DIRECTORY = ROOT / "src" / "leafdx" / "shipped"
# Each crop's data set, and the glob pattern of its class directories.
FIELD_TASKS = {crop: (crop, "*") for crop in ("chilli", "groundnut", "papaya", "sugarcane")}
LAB_TASKS = {
    "apple": ("plantvillage", "Apple___*"),
    "potato": ("plantvillage", "Potato___*"),
    "tomato": ("plantvillage", "Tomato___*"),
    "corn": ("plantvillage", "Corn_*"),
    "beans": ("beans", "*"),
    "coffee": ("coffee", "*"),
    "citrus": ("citrus", "*"),
}
TASKS = FIELD_TASKS | LAB_TASKS
# Crops that belong to no task, so that any weights may be trained on them.
AUXILIARY_CROPS = {
    "pepper": ("plantvillage", "Pepper,*"),
    "strawberry": ("plantvillage", "Strawberry___*"),
    "berries": ("plantvillage", "[BR]*berry___*"),
}
# The data sets whose licences allow shipped weights, each with its crop unless the class names hold it.
LICENSED_DATASETS = {
    "plantvillage": "",
    "grape": "",
    "plantdoc": "",
    "beans": "Bean",
    "beans-canopy": "Bean",
    "coffee": "Coffee",
    "citrus": "Citrus",
    "groundnut": "Groundnut",
    "papaya": "Papaya",
    "sugarcane": "Sugarcane",
}
_CROP_NAMES = {
    "Corn (maize)": "Corn",
    "Orange": "Citrus",
    "Pepper, bell": "Bell pepper",
    "Cherry (including sour)": "Cherry",
}
_CONDITION_NAMES = {
    "apple scab": "scab",
    "bean rust": "rust",
    "cercospora": "Cercospora leaf spot",
    "cercospora leaf spot gray leaf spot": "grey leaf spot",
    "esca (black measles)": "esca",
    "haunglongbing (citrus greening)": "greening",
    "leaf blight (isariopsis leaf spot)": "leaf blight",
    "leaf mold": "leaf mould",
    "miner": "leaf miner",
    "phoma": "Phoma leaf spot",
    "septoria leaf spot": "Septoria leaf spot",
    "spider mites two-spotted spider mite": "spider mites",
    "tomato mosaic virus": "mosaic virus",
    "tomato yellow leaf curl virus": "yellow leaf curl virus",
}


def get_data_directory() -> Path:
    directory = Path(os.environ.get("LEAFDX_DATA", ""))
    if not (directory / "photos").is_dir():
        sys.exit(f"LEAFDX_DATA={directory} has no photos directory; expected the layout in docs/data.md.")
    return directory


def load_photos(dataset: str, pattern: str, part: str) -> list[Sample]:
    """Return the labelled photos of the classes that match ``pattern``. ``part`` is "train" or "test"."""
    paths = sorted((get_data_directory() / "photos" / dataset / part).glob(f"{pattern}/*"))
    return [Sample(str(path), path, path.parent.name) for path in paths]


def load_crop_photos(crop: str, part: str) -> list[Sample]:
    dataset, pattern = (TASKS | AUXILIARY_CROPS)[crop]
    return load_photos(dataset, pattern, part)


def format_class_name(dataset: str, label: str) -> str:
    """Return a data set's label as ``Crop: condition``."""
    crop, _, condition = (re.sub("_+", " ", part).strip() for part in label.rpartition("___"))
    crop, condition = LICENSED_DATASETS[dataset] or _CROP_NAMES.get(crop, crop), condition.lower()
    return f"{crop}: {_CONDITION_NAMES.get(condition, condition)}"


def get_task_crop_name(task: str) -> str:
    """Return the task's crop as `format_class_name` spells it."""
    return LICENSED_DATASETS.get(task) or task.capitalize()


def load_licensed_photos(part: str, max_class_size: int | None = None) -> list[Sample]:
    """Return the photos of `LICENSED_DATASETS`, with formatted labels and the column ``dataset``."""
    selected = []
    for dataset in LICENSED_DATASETS:
        samples = load_photos(dataset, "*", part)
        labels = np.array([format_class_name(dataset, sample.label or "") for sample in samples])
        rows = sample_per_class(labels, max_class_size or len(labels), np.random.default_rng(0))
        selected += [
            replace(samples[row], label=str(labels[row]), columns={"dataset": dataset})
            for row in np.sort(rows)
        ]
    return selected


def load_leaf_boxes(dataset: str, part: str) -> dict[Path, list[tuple[int, int, int, int]]]:
    """Return the boxes (x0, y0, x1, y1) of the leaves in each photo, the largest first."""
    boxes = defaultdict(list)
    with (get_data_directory() / "boxes" / dataset / f"{part}.csv").open(
        encoding="utf-8", newline=""
    ) as file:
        for row in csv.DictReader(file):
            boxes[get_data_directory() / row["path"]].append(
                (int(row["x0"]), int(row["y0"]), int(row["x1"]), int(row["y1"]))
            )
    return {
        path: sorted(each, key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))
        for path, each in boxes.items()
    }


def load_outdoor_scenes() -> list[Sample]:
    """Return photos without a leaf."""
    return _load_unlabelled_photos("photos/not-a-leaf/**/*.*")


def load_soybean_photos() -> list[Sample]:
    """Return magnified leaf surfaces that fill the frame."""
    return _load_unlabelled_photos("masks/soybean-rust/*/images/*.*")


def load_leaf_scans() -> list[Sample]:
    """Return pictures of leaves laid out on a plain ground. One sheet holds drawn shapes instead."""
    return [
        sample for sample in _load_unlabelled_photos("sheets/*/*.*") if "objects_300dpi" not in sample.name
    ]


def _load_unlabelled_photos(pattern: str) -> list[Sample]:
    return [Sample(str(path), path) for path in sorted(get_data_directory().glob(pattern))]


def get_weights_directory(held_out_name: str) -> Path:
    """Return the directory of the weights that exclude a task's crop, or "plantvillage"."""
    return ROOT / "build" / "embedding" / f"without-{held_out_name}"


def list_masked_photos(part: str, crop: str = "coffee") -> list[tuple[Path, Path]]:
    """Return the path of each photo of ``crop`` that has a mask, with the mask's path."""
    directory = get_data_directory() / "masks" / crop / part
    paths = sorted((directory / "images").iterdir())
    return [(path, directory / "masks" / f"{path.stem}.png") for path in paths]


def read_mask(path: Path) -> np.ndarray:
    """Return uint8 (height, width): 0 for background, 1 for healthy tissue and 2 for lesion."""
    colours = np.asarray(Image.open(path).convert("RGB"))
    return np.select([colours[..., 0] > 127, colours[..., 1] > 88], [2, 1]).astype(np.uint8)
