"""Learn the direction in the default features along which a photo shows more leaves.

python -m scripts.train_canopy_probe
"""

from pathlib import Path

import numpy as np

from leafdx.data.features import stack_features
from leafdx.data.samples import Sample
from leafdx.inference.canopy import PROBE_PATH
from leafdx.methods.ridge import RidgeSolver, compute_balanced_weights
from leafdx.photos.backbone_extractor import BackboneExtractor
from scripts.benchmark_data import load_crop_photos, load_leaf_boxes

_MIN_BOX_COUNT, _MAX_WEB_PHOTO_COUNT = 4, 150
# None is a field task, so that the speed benchmark measures crops that the probe has not seen.
_CLOSE_UP_COUNTS = {"beans": 60, "coffee": 15, "tomato": 15, "apple": 15, "corn": 15}


def load_examples() -> tuple[list[Sample], list[Sample]]:
    """Return photos of one leaf, and photos of several."""

    def create_samples(paths: list[Path]) -> list[Sample]:
        return [Sample(str(path), path) for path in paths]

    box_counts = {path: len(boxes) for path, boxes in load_leaf_boxes("plantdoc", "train").items()}
    close_ups = create_samples([path for path, count in box_counts.items() if count == 1][::2])
    for crop, count in _CLOSE_UP_COUNTS.items():
        photos = load_crop_photos(crop, "train")
        close_ups += photos[:: len(photos) // count]
    shoots = [path for path, count in box_counts.items() if count >= _MIN_BOX_COUNT][:_MAX_WEB_PHOTO_COUNT]
    return close_ups, create_samples([*shoots, *load_leaf_boxes("beans-canopy", "train")])


def main() -> None:
    close_ups, canopies = load_examples()
    features = stack_features(BackboneExtractor().extract_features([*close_ups, *canopies]))
    labels = np.repeat([0, 1], [len(close_ups), len(canopies)])
    weights, _ = RidgeSolver(features, compute_balanced_weights(labels), 1.0).solve(labels[:, None] * 1.0)
    np.save(PROBE_PATH, weights[:, 0].astype(np.float32))


if __name__ == "__main__":
    main()
