"""The error after `transfer` from m5 to mp5 and mp6 on corn_instruments.csv, beside a full recalibration.

Samples are split into five shuffled folds. A model learns m5's scans of the training part, and is transferred
with random pairs from that part. The peer is the same method trained on the other instrument's scans of the
whole part. The test scans carry no instrument name when their identification is measured.
"""

import argparse
import logging
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
from sklearn.model_selection import KFold

import leafdx
from benchmarks.spectra import get_spectrum
from leafdx.api.model import Model
from leafdx.data.samples import Sample
from leafdx.inputs.datasets import load_dataset
from leafdx.training.trainer import Trainer
from scripts.benchmark_data import get_data_directory

TRAITS = ["moisture", "oil", "protein", "starch"]
REFERENCE, *SOURCES = INSTRUMENTS = ["m5", "mp5", "mp6"]
MAX_ERROR_RATIO = 1.25


def predict_intervals(model: Model, samples: list[Sample]) -> np.ndarray:
    """Return each trait's value and the ends of its interval, shape (n, trait_count, 3)."""
    rows = [list(result.outputs.values()) for result in model.diagnose(samples)]
    return np.reshape(np.array(rows, float), (len(samples), len(TRAITS), 3))


def measure_identification(model: Model, samples: list[Sample]) -> list[tuple[bool, bool]]:
    """Return whether each scan, without its instrument's name, is identified rightly, and wrongly."""
    unnamed = [replace(each, source=replace(get_spectrum(each), instrument="")) for each in samples]
    pairs = zip(model.diagnose(unnamed), model.diagnose(samples), strict=True)
    return [(a.outputs == b.outputs, a.status != "error" and a.outputs != b.outputs) for a, b in pairs]


def run_fold(
    scans: dict[str, list[Sample]], train: np.ndarray, test: np.ndarray, pairs: np.ndarray
) -> dict[tuple[str, str], np.ndarray]:
    """Return arrays with a row for each test scan, by figure and instrument."""
    models = {
        name: Model.from_trained(Trainer("spectra").fit([scans[name][row] for row in train]))
        for name in scans
    }
    model = leafdx.transfer(models[REFERENCE], [scans[name][row] for name in scans for row in pairs])
    figures: dict[tuple[str, str], np.ndarray] = {}
    for name in INSTRUMENTS:
        samples = [scans[name][row] for row in test]
        values = np.array([[sample.targets[trait] for trait in TRAITS] for sample in samples])
        predicted, lows, highs = predict_intervals(model, samples).transpose(2, 0, 1)
        figures |= {
            ("transferred", name): predicted - values,
            ("recalibrated", name): predict_intervals(models[name], samples)[..., 0] - values,
            ("untransferred", name): predict_intervals(models[REFERENCE], samples)[..., 0] - values,
            ("covered", name): (lows <= values) & (values <= highs),
            ("identified", name): np.array(measure_identification(model, samples)),
            ("ok", name): np.array([result.status == "ok" for result in model.diagnose(samples)]),
        }
    for transfer in model.info()["transfers"]:
        figures["expected", transfer["instrument"]] = np.array(
            [[transfer["traits"][t]["rmse"] for t in TRAITS]]
        )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--pairs", type=int, default=10)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    samples = load_dataset(get_data_directory() / "spectra" / "corn_instruments.csv", target=TRAITS).samples
    scans = {
        name: [each for each in samples if get_spectrum(each).instrument == name] for name in INSTRUMENTS
    }
    parts = defaultdict(list)
    for seed in options.seeds:
        rng = np.random.default_rng(seed)
        for train, test in KFold(5, shuffle=True, random_state=seed).split(scans[REFERENCE]):
            for key, values in run_fold(scans, train, test, rng.permutation(train)[: options.pairs]).items():
                parts[key].append(values)
    figures, ratios = {key: np.concatenate(values) for key, values in parts.items()}, []
    print(f"{'RMSE':22}", *(f"{trait:>9}" for trait in TRAITS))
    for name in SOURCES:
        kinds = ("untransferred", "transferred", "expected", "recalibrated")
        errors = {kind: np.sqrt(np.square(figures[kind, name]).mean(axis=0)) for kind in kinds}
        for kind in kinds:
            print(f"{name} {kind:18}", *(f"{error:9.3f}" for error in errors[kind]))
        ratios.append(np.mean(errors["transferred"] / errors["recalibrated"]))
        print(f"{name}: {ratios[-1]:.3f} times the error of a full recalibration")
    for name in INSTRUMENTS:
        right, wrong = figures["identified", name].mean(axis=0)
        print(
            f"{name}: {figures['ok', name].mean():.1%} ok;",
            f"intervals cover {figures['covered', name].mean():.1%};",
            f"identified by shape: {right:.1%} rightly, {wrong:.1%} wrongly",
        )
    sys.exit(int(max(ratios) > MAX_ERROR_RATIO))


if __name__ == "__main__":
    main()
