"""False alarms and recall of the screening for bad scans, on every real set of spectra.

Each trial corrupts four random rows at once, each with another fault. Noise and spikes are relative to the
set's mean value.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.spectra import get_spectrum
from leafdx.data.issues import IssueCode
from leafdx.data.samples import Sample
from leafdx.inputs.datasets import load_dataset
from leafdx.training.trainer import Trainer
from scripts.benchmark_data import get_data_directory

type Fault = Callable[[np.ndarray, np.random.Generator], np.ndarray]
FAULTS: dict[str, Fault] = {
    "reversed": lambda values, rng: values[::-1],
    "spike 30%": lambda values, rng: (
        values + 0.3 * values.mean() * rng.permutation(np.arange(len(values)) == 0)
    ),
    "noise 3%": lambda values, rng: values + rng.normal(0, 0.03 * abs(values.mean()), len(values)),
    "times 2": lambda values, rng: 2 * values,
    "times 0.5": lambda values, rng: values / 2,
    "times 1.5": lambda values, rng: 1.5 * values,
}


def screen_samples(samples: list[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each sample is named, and whether it is left out."""
    extracted_samples = Trainer("spectra").fit_extractor(samples)[1]
    is_excluded = np.array([not each.is_trainable for each in extracted_samples])
    is_suspect = [
        any(issue.code == IssueCode.SUSPECT_SCAN for issue in each.all_issues) for each in extracted_samples
    ]
    return is_excluded | is_suspect, is_excluded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(12))
    seeds = parser.parse_args().seeds
    print("set", "scans", "clean: named", "left out", *FAULTS, sep="\t")
    for path in sorted((get_data_directory() / "spectra").glob("*.csv")):
        samples = load_dataset(path, require_labels=False).samples
        hits: dict[str, list[bool]] = {name: [] for name in FAULTS}
        for seed in seeds:
            rng, corrupted = np.random.default_rng(seed), list(samples)
            names = np.roll(list(FAULTS), 4 * seed)[:4].tolist()
            rows = rng.permutation(len(samples))[:4].tolist()
            for row, name in zip(rows, names, strict=True):
                scan = get_spectrum(samples[row])
                corrupted[row] = replace(
                    samples[row], source=replace(scan, values=FAULTS[name](scan.values, rng))
                )
            for name, is_named in zip(names, screen_samples(corrupted)[0][rows], strict=True):
                hits[name].append(is_named)
        false_alarm_counts = [flags.sum() for flags in screen_samples(samples)]
        recalls = (f"{sum(flags)}/{len(flags)}" for flags in hits.values())
        print(path.stem, len(samples), *false_alarm_counts, *recalls, sep="\t", flush=True)


if __name__ == "__main__":
    main()
