"""The Siamese paper's published figures, for its own apple (4 classes) and potato (5 classes) photos."""

from collections.abc import Sequence

from leafdx.data.labels import get_label_key

SAMPLE_SIZES = {
    "apple": (60, 90, 120, 180, 240, 300, 600, 900),
    "potato": (60, 90, 120, 200, 500, 1000, 2000, 2800),
}
_TABLE_2 = {
    "apple": {
        "forest": (59.02, 65.25, 68.52, 72.13, 73.11, 75.41, 78.36, 80.33),
        "svm": (65.57, 68.52, 70.16, 71.8, 76.39, 83.61, 87.21, 88.2),
        "resnet": (78.36, 80.98, 82.3, 84.59, 90.82, 92.79, 96.07, 97.38),
        "alexnet": (79.67, 87.21, 93.11, 95.08, 95.74, 96.39, 97.38, 97.7),
        "vgg": (82.3, 86.56, 91.8, 93.77, 94.1, 96.72, 97.7, 98.03),
        "siamese": (86.23, 92.13, 96.07, 97.05, 97.7, 98.03, 98.03, 98.03),
    },
    "potato": {
        "forest": (66.63, 68.33, 70.67, 74.07, 76.62, 82.46, 85.12, 86.29),
        "svm": (61.64, 64.93, 69.08, 71.41, 78.21, 81.4, 83.32, 84.91),
        "resnet": (79.38, 83.53, 86.4, 89.27, 91.6, 92.77, 93.41, 93.52),
        "alexnet": (80.55, 82.78, 87.57, 91.39, 93.3, 94.05, 95.21, 95.75),
        "vgg": (82.04, 87.46, 90.22, 92.03, 95.01, 96.28, 96.92, 97.02),
        "siamese": (84.27, 91.29, 94.26, 96.07, 96.71, 97.13, 97.34, 97.34),
    },
}
NEW_CLASS_SIZES = (60, 90, 120)
_TABLE_3 = {  # by the number of new classes, then by sample size
    "apple": {2: (77.05, 81.64, 84.26), 1: (82.3, 86.23, 89.51)},
    "potato": {3: (63.34, 66.21, 68.54), 2: (72.58, 76.09, 79.17), 1: (78.85, 83.32, 84.91)},
}


def find_matching_crops(classes: Sequence[str]) -> list[str]:
    """Return the paper's crop that all of ``classes`` name, or else both of its crops."""
    crops = [crop for crop in SAMPLE_SIZES if all(crop in get_label_key(name) for name in classes)]
    return crops or list(SAMPLE_SIZES)


def get_table_2_accuracy(crop: str, method: str, size: int | None) -> float | None:
    """Return the published accuracy for ``size`` samples (None for all), if there is one."""
    return _get_accuracy(SAMPLE_SIZES[crop], _TABLE_2[crop].get(method, ()), size or SAMPLE_SIZES[crop][-1])


def get_table_3_accuracy(crop: str, new_class_count: int, size: int) -> float | None:
    """Return the published accuracy over all classes, if there is one."""
    return _get_accuracy(NEW_CLASS_SIZES, _TABLE_3[crop].get(new_class_count, ()), size)


def _get_accuracy(sizes: Sequence[int], percents: Sequence[float], size: int) -> float | None:
    return round(percents[sizes.index(size)] / 100, 4) if percents and size in sizes else None
