"""Time and memory of `leafdx train` and `leafdx diagnose` on spectra, each as a whole cold process.

The peer is tuned PLS-DA from scikit-learn for training, and NumPy's `loadtxt` of the same file for diagnosis.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.spectra import get_spectrum, load_spectra, predict_with_plsda
from benchmarks.timing import ResourceUsage, measure_leafdx, measure_seconds
from leafdx.inputs.datasets import load_dataset
from leafdx.serialization.model_archive import save_model
from leafdx.tables.writers import write_rows
from leafdx.training.trainer import Trainer

SCAN_COUNT = 100_000


def write_training_table(path: Path, band_count: int, scan_count: int = 800) -> None:
    """Write real scans of ten species, interpolated to ``band_count`` bands, with added noise.

    Beyond 800, they repeat as further plants, with a random drift.
    """
    scans, rng = load_spectra("amazon_leaf_handheld")[:800], np.random.default_rng(0)
    indices = np.arange(scan_count) * max(scan_count, 800) // scan_count
    samples = [replace(scans[i % 800], group=f"{scans[i % 800].group}-{i // 800}") for i in indices.tolist()]
    measured = get_spectrum(samples[0]).wavelengths
    nm = measured if band_count == len(measured) else np.linspace(measured[0], measured[-1], band_count)
    values = np.array([np.interp(nm, measured, get_spectrum(sample).values) for sample in samples])
    values[800:] += rng.normal(0, 1e-3, values[800:].shape).cumsum(axis=1)
    values = (values + rng.normal(0, 1e-4, values.shape)).round(6).tolist()
    rows = ([sample.group, sample.label, *row] for sample, row in zip(samples, values, strict=True))
    write_rows(["plant", "label", *(f"{band:.3f}" for band in nm)], rows, path)


def write_many_class_table(path: Path, class_count: int = 200, scans_per_class: int = 10) -> None:
    """Write synthetic classes: each is one real scan of 228 bands, repeated with random gain and drift."""
    samples, rng = load_spectra("amazon_leaf_handheld"), np.random.default_rng(0)
    centres = [get_spectrum(samples[index]).values for index in rng.permutation(len(samples))[:class_count]]
    values = np.repeat(centres, scans_per_class, axis=0)
    values = values * rng.normal(1, 0.03, (len(values), 1)) + rng.normal(0, 3e-3, values.shape).cumsum(axis=1)
    rows = ([f"class {index // scans_per_class}", *row] for index, row in enumerate(values.round(6).tolist()))
    write_rows(["label", *(f"{band:.3f}" for band in get_spectrum(samples[0]).wavelengths)], rows, path)


def write_repeated_rows(table: Path, row_count: int, path: Path) -> None:
    header, *lines = table.read_text("utf-8").splitlines(keepends=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines([header, *islice(cycle(lines), row_count)])


def report_usage(title: str, usage: ResourceUsage, peer_seconds: float) -> None:
    ratio = usage.seconds / peer_seconds
    print(
        f"{title}: {usage.seconds:.1f} s ({usage.cpu_seconds:.1f} s of CPU), {usage.megabytes:.0f} MB,",
        f"{ratio:.1f}x the peer's {peer_seconds:.1f} s",
        flush=True,
    )


def train_peer(table: Path) -> None:
    samples = load_dataset(table).samples
    predict_with_plsda(samples, samples[:1])


def benchmark_training(table: Path, model: Path) -> None:
    for band_count in (2151, 228):
        write_training_table(table, band_count)
        usage = measure_leafdx("train", table, "-o", model)
        report_usage(f"train, 800 x {band_count}", usage, measure_seconds(lambda: train_peer(table)))


def benchmark_scaling(table: Path, model: Path) -> None:
    for scan_count in (500, 5000):
        write_training_table(table, 228, scan_count)
        usage = measure_leafdx("train", table, "-o", model)
        report_usage(f"train, {scan_count} x 228", usage, measure_seconds(lambda: train_peer(table)))


def benchmark_many_classes(table: Path, model: Path) -> None:
    write_many_class_table(table)
    usage = measure_leafdx("train", table, "-o", model)
    report_usage("train, 2000 x 228 in 200 classes", usage, measure_seconds(lambda: train_peer(table)))


def benchmark_diagnosis(table: Path, model: Path) -> None:
    survey, results = table.with_name("many.csv"), table.with_name("results.csv")
    write_training_table(table, 228)
    save_model(Trainer("spectra").fit(load_dataset(table).samples), model)
    write_repeated_rows(table, SCAN_COUNT, survey)
    usage = measure_leafdx("diagnose", survey, "-m", model, "-o", results)
    seconds = measure_seconds(lambda: np.loadtxt(survey, delimiter=",", skiprows=1, usecols=range(2, 230)))
    report_usage(f"diagnose, {SCAN_COUNT} x 228", usage, seconds)


BENCHMARKS = {
    "training": benchmark_training,
    "scaling": benchmark_scaling,
    "classes": benchmark_many_classes,
    "diagnosis": benchmark_diagnosis,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            BENCHMARKS[name](Path(scratch, "train.csv"), Path(scratch, "model.leafdx"))


if __name__ == "__main__":
    main()
