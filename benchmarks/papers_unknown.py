"""The `ok` rate of the papers' photo methods on other crops and on photos without a leaf.

    python -m benchmarks.papers_unknown [METHOD ...]

Each of the four PlantVillage crops gives one model from 10 `train` photos a class, with brief training.
"""

import sys

import numpy as np

from benchmarks.protocol import match_status
from leafdx.cli.console import print_table
from leafdx.data.samples import Sample
from leafdx.data.splits import sample_per_class
from leafdx.training.trainer import Trainer
from scripts.benchmark_data import LAB_TASKS, load_crop_photos, load_outdoor_scenes

SETTINGS = {"siamese": {"steps": 300}, "svm": {}, "lstm": {"steps": 300, "evaluations": 48}, "lgp-svm": {}}
CROPS = [crop for crop, (dataset, _) in LAB_TASKS.items() if dataset == "plantvillage"]


def sample_photos(crop: str, part: str) -> list[Sample]:
    samples = load_crop_photos(crop, part)
    labels = np.unique([str(sample.label) for sample in samples], return_inverse=True)[1]
    return [samples[row] for row in sample_per_class(labels, 10, np.random.default_rng(0))]


def measure_task(trainer: Trainer, crop: str) -> list[float]:
    model = trainer.fit(sample_photos(crop, "train"))
    near = [sample for other in CROPS if other != crop for sample in sample_photos(other, "test")]
    far = [sample for other in LAB_TASKS if other not in CROPS for sample in sample_photos(other, "test")]
    parts = (sample_photos(crop, "test"), near, far, load_outdoor_scenes())
    predictions = [trainer.predict_samples(model, part) for part in parts]
    rates = [float(match_status("ok", part).mean()) for part in predictions]
    return [rates[0], float(match_status("unknown", predictions[0]).mean()), *rates[1:]]


def main() -> None:
    rows = []
    for method in sys.argv[1:] or SETTINGS:
        trainer = Trainer("photos", method, settings=SETTINGS.get(method))
        rates = np.mean([measure_task(trainer, crop) for crop in CROPS], axis=0)
        rows.append([method, *(f"{100 * rate:.1f}" for rate in rates)])
    others = ["other crop, same background: ok", "other crop and background: ok", "no leaf: ok"]
    print_table(["percent", "own crop: ok", "own crop: unknown", *others], rows)


if __name__ == "__main__":
    main()
