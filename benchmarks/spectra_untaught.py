"""The statuses that `auto` gives to an untaught class of the same crop, and to taught scans.

Each class of each set is left out in turn. The model learns the other classes from the training part of one
fold, a different fold for each class and seed, and diagnoses every scan of the class left out. Taught scans
are those of the fold's test part.
"""

import argparse
import sys

import numpy as np
from joblib import Parallel, delayed

from benchmarks.spectra import create_folds, load_spectra, print_row
from leafdx.training.trainer import Trainer

DATASETS = ("myrtle_rust", "peanut_stem_rot", "amazon_leaf_handheld")
MAX_UNTAUGHT_OK_FRACTION = 0.4


def measure_ok_fractions(name: str, seed: int) -> np.ndarray:
    """Return the mean fractions of untaught scans `ok`, untaught scans `unknown`, and taught scans `ok`."""
    samples = load_spectra(name)
    folds, fractions = create_folds(samples, seed), []
    for index, label in enumerate(sorted({str(sample.label) for sample in samples})):
        train, test = (
            [samples[row] for row in rows if samples[row].label != label]
            for rows in folds[(index + seed) % len(folds)]
        )
        pipeline = Trainer("spectra", seed=seed).fit(train).pipeline
        untaught, taught = (
            np.array([prediction.status for prediction in pipeline.predict_samples(queries)])
            for queries in ([sample for sample in samples if sample.label == label], test)
        )
        fractions.append([np.mean(untaught == "ok"), np.mean(untaught == "unknown"), np.mean(taught == "ok")])
    return np.mean(fractions, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    seeds = parser.parse_args().seeds
    runs = Parallel(-1)(delayed(measure_ok_fractions)(name, seed) for name in DATASETS for seed in seeds)
    fractions = np.reshape(runs, (len(DATASETS), len(seeds), -1)).mean(axis=1)
    print_row("Percent", [*(name.split("_")[0] for name in DATASETS), "mean"])
    for title, values in zip(("untaught: ok", "untaught: unknown", "taught: ok"), fractions.T, strict=True):
        print_row(title, [*values, values.mean()])
    sys.exit(int(fractions[:, 0].mean() > MAX_UNTAUGHT_OK_FRACTION))


if __name__ == "__main__":
    main()
