"""Accuracy of the spectra methods beside tuned PLS-DA, and the reliability of the statuses of `auto`.

Each set is split by a shuffled StratifiedGroupKFold of 5 folds for each seed. A figure is the mean over the
seeds of the balanced error of the pooled folds.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from joblib import Parallel, delayed
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import StratifiedGroupKFold

from leafdx.data.samples import Sample, Spectrum
from leafdx.inference.pipeline import InferencePipeline
from leafdx.inputs.datasets import load_dataset
from leafdx.methods.registry import METHODS
from leafdx.metrics import compute_balanced_accuracy, compute_calibration_error
from leafdx.spectra.pretreatments import SavitzkyGolay
from leafdx.training.trainer import Trainer
from scripts.benchmark_data import get_data_directory

# Each data set, and its group column.
DATASETS = {
    "myrtle_rust": "group",
    "peanut_stem_rot": "group",
    "amazon_leaf_handheld": "plant",
    "sugarcane_micronir": "sample",
}
PEER = "peer"


@cache
def load_spectra(name: str) -> list[Sample]:
    return load_dataset(get_data_directory() / "spectra" / f"{name}.csv", group_by=DATASETS[name]).samples


def get_spectrum(sample: Sample) -> Spectrum:
    assert isinstance(sample.source, Spectrum)
    return sample.source


def create_folds(samples: Sequence[Sample], seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    labels, groups = [sample.label for sample in samples], [sample.group for sample in samples]
    return list(StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(labels, labels, groups))


def predict_with_plsda(train: Sequence[Sample], test: Sequence[Sample]) -> np.ndarray:
    """Apply scikit-learn's PLS-DA to the first derivative; grouped folds choose up to 30 components."""
    derivative = SavitzkyGolay(11, 2, 1, get_spectrum(train[0]).wavelengths)
    rows = derivative.fit_transform([get_spectrum(sample).values for sample in train])
    queries = derivative.transform([get_spectrum(sample).values for sample in test])
    classes, labels = np.unique([str(sample.label) for sample in train], return_inverse=True)
    targets = np.eye(len(classes))[labels]
    predicted = np.zeros((30, len(rows)), dtype=int)
    for inner_train, inner_test in create_folds(train, 0):
        pls = PLSRegression(30).fit(rows[inner_train], targets[inner_train])
        terms = pls.transform(rows[inner_test]).T[:, :, None] * pls.y_loadings_.T[:, None]
        std, mean = targets[inner_train].std(axis=0, ddof=1), targets[inner_train].mean(axis=0)
        predicted[:, inner_test] = (terms.cumsum(axis=0) * std + mean).argmax(axis=2)
    components = 1 + np.argmax([compute_balanced_accuracy(labels, each) for each in predicted])
    return classes[PLSRegression(components).fit(rows, targets).predict(queries).argmax(axis=1)]


def generate_novel_scans(name: str, seed: int) -> dict[str, list[Spectrum]]:
    """Return out-of-distribution scans by type. A model of the data set ``name`` should reject them all."""
    nm, rng = get_spectrum(load_spectra(name)[0]).wavelengths, np.random.default_rng(seed)
    noise = rng.normal(size=(40, len(nm))) * np.geomspace(1e-4, 2e-2, 40)[:, None]
    tilts = rng.normal(0, 0.01, (40, 1)) * np.linspace(-1, 1, len(nm))
    scans: dict[str, list[Spectrum]] = {
        "white": [Spectrum(nm, row, "reflectance") for row in rng.normal(1, 0.02, (40, 1)) + tilts + noise],
        "flat": [Spectrum(nm, row) for row in rng.uniform(0, 0.9, (40, 1)) + noise],
        "other set": [],
        "stretched": [],
    }
    for other in sorted(DATASETS.keys() - {name}):
        for each in map(get_spectrum, load_spectra(other)[seed::5]):
            if each.wavelengths[0] <= nm[0] and nm[-1] <= each.wavelengths[-1]:
                scans["other set"].append(each)
            else:  # its own range would be an input error, so it is mapped to the model's range
                stretched = np.linspace(nm[0], nm[-1], len(each.values))
                scans["stretched"].append(replace(each, wavelengths=stretched))
    return scans


def predict_fold(
    pipeline: InferencePipeline, name: str, test: Sequence[Sample], seed: int
) -> dict[str, list]:
    """Return the predictions for ``test``, and whether each out-of-distribution scan is `unknown`."""
    predictions = list(pipeline.predict_samples(test))
    columns: dict[str, list] = {
        "predicted_label": [prediction.best_match for prediction in predictions],
        "confidence": [prediction.confidence for prediction in predictions],
        "status": [prediction.status for prediction in predictions],
    }
    for kind, scans in generate_novel_scans(name, seed).items():
        predictions = list(pipeline.predict_samples(Sample(kind, scan) for scan in scans))
        columns[kind] = [prediction.status == "unknown" for prediction in predictions]
    return columns


def cross_validate(method: str, name: str, seed: int, calibrate: bool) -> dict[str, np.ndarray]:
    samples = load_spectra(name)
    pooled: dict[str, list] = defaultdict(list)
    for split in create_folds(samples, seed):
        train, test = ([samples[row] for row in rows] for rows in split)
        pooled["true_label"] += [sample.label for sample in test]
        if method == PEER:
            pooled["predicted_label"] += predict_with_plsda(train, test).tolist()
            continue
        model = Trainer("spectra", method, seed=seed).fit(train, calibrate=calibrate)
        for key, values in predict_fold(model.pipeline, name, test, seed).items():
            pooled[key] += values
    return {key: np.array(values) for key, values in pooled.items()}


def compute_status_metrics(run: dict[str, np.ndarray]) -> dict[str, float]:
    is_correct, is_ok = run["predicted_label"] == run["true_label"], run["status"] == "ok"
    return {
        "calibration error": compute_calibration_error(run["confidence"], is_correct),
        "ok": is_ok.mean(),
        "right when ok": is_correct[is_ok].mean() if is_ok.any() else np.nan,
        "unknown: own scans": np.mean(run["status"] == "unknown"),
        **{
            f"unknown: {kind}": run[kind].mean() if len(run[kind]) else np.nan
            for kind in ("white", "flat", "other set", "stretched")
        },
    }


def print_row(title: str, cells: Sequence[object]) -> None:
    texts = (f"{100 * cell:10.1f}" if isinstance(cell, float) else f"{cell!s:>10}" for cell in cells)
    print(f"{title:20}", *texts, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="*", default=[PEER, *METHODS["spectra"]])
    parser.add_argument("--statuses", nargs="*", default=["auto"], help="methods whose statuses to measure")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    options = parser.parse_args()
    print_row("Percent", [*(name.split("_")[0] for name in DATASETS), "mean"])
    errors = {}
    for method in options.methods:
        jobs = [
            (method, name, seed, method in options.statuses) for name in DATASETS for seed in options.seeds
        ]
        runs = Parallel(-1, batch_size=1)(delayed(cross_validate)(*job) for job in jobs)
        run_errors = [
            1 - compute_balanced_accuracy(run["true_label"], run["predicted_label"]) for run in runs
        ]
        errors[method] = np.reshape(run_errors, (len(DATASETS), -1)).mean(axis=1)
        print_row(f"{method}: error", [*errors[method], errors[method].mean()])
        if method in options.statuses:
            run_metrics = [compute_status_metrics(run) for run in runs]
            for key in run_metrics[0]:
                values = np.reshape([metrics[key] for metrics in run_metrics], (len(DATASETS), -1))
                print_row(f"  {key}", values.mean(axis=1).tolist())
    if {"auto", PEER} <= errors.keys():
        ratio = errors["auto"].mean() / errors[PEER].mean()
        print(f"auto has {ratio:.2f} of the peer's mean error.")
        sys.exit(int(ratio > 0.77 or (errors["auto"] > errors[PEER]).any()))


if __name__ == "__main__":
    # Workers unpickle `load_spectra` by module name, which must not be `__main__`.
    from benchmarks import spectra

    spectra.main()
