"""CPU and wall time of this checkout relative to an earlier release, in interleaved cold processes.

    python -m benchmarks.release CHECKOUT

Both run in the current Python environment, on models that the earlier release trained, with the feature
cache off. A ratio is the median over the pairs of runs; above 1, this checkout is slower.
"""

import argparse
import csv
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.spectra_speed import write_repeated_rows, write_training_table
from benchmarks.timing import ResourceUsage, measure_leafdx, write_class_directories
from scripts.benchmark_data import ROOT, load_crop_photos, load_photos


@dataclass(frozen=True)
class Release:
    checkout: Path
    scratch_directory: Path

    @property
    def results_path(self) -> Path:
        return self.scratch_directory / "results.csv"

    def measure_command(self, *arguments: object) -> ResourceUsage:
        """Run this release's CLI. Both releases share one bytecode cache outside their checkouts."""
        environment = os.environ | {
            "PYTHONPATH": str(self.checkout / "src"),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(self.scratch_directory.parent / "bytecode"),
            "LEAFDX_CACHE": str(self.scratch_directory / "cache"),
        }
        self.results_path.unlink(missing_ok=True)
        output_options = ("-o", self.results_path, "--no-cache") if arguments[0] == "diagnose" else ()
        return measure_leafdx(*arguments, *output_options, environment=environment)

    def read_best_matches(self) -> list[str]:
        if not self.results_path.exists():
            return []
        with self.results_path.open(encoding="utf-8-sig", newline="") as file:
            return [row["best_match"] for row in csv.DictReader(file)]


def create_workloads(
    baseline: Release, directory: Path, photo_count: int, scan_count: int
) -> dict[str, tuple[object, ...]]:
    """Write the inputs and models to ``directory``, and return the CLI arguments of each workload."""
    photo_model, spectra_model = directory / "photos.leafdx", directory / "spectra.leafdx"
    examples = write_class_directories(load_crop_photos("coffee", "train"), 25, directory / "examples")
    baseline.measure_command("train", examples, "-o", photo_model)
    write_training_table(table := directory / "train.csv", 228)
    baseline.measure_command("train", table, "-o", spectra_model)
    write_repeated_rows(table, scan_count, scans := directory / "scans.csv")
    photos = load_photos("plantvillage", "*", "test")
    single = write_class_directories(photos, 1, directory / "single")
    survey = write_class_directories(photos, photo_count, directory / "survey")
    return {
        "`--help`": ("--help",),
        "`diagnose`, 1 photo": ("diagnose", single, "-m", photo_model),
        f"`diagnose`, {photo_count:,} photos": ("diagnose", survey, "-m", photo_model),
        f"`diagnose`, {scan_count:,} scans": ("diagnose", scans, "-m", spectra_model),
    }


def compare_releases(
    baseline: Release, current: Release, arguments: tuple[object, ...], run_count: int
) -> list[str]:
    """Return table cells: for CPU and then wall time, both medians, and the ratio with its range."""
    releases = (baseline, current)
    for release in releases:  # warm-up: fills the bytecode, graph and page caches
        release.measure_command(*arguments)
    if baseline.read_best_matches() != current.read_best_matches():
        sys.exit(f"The releases' best_match columns differ for arguments={arguments}.")
    seconds = np.empty((2, len(releases), run_count))
    for run in range(run_count):
        for index in (run % 2, 1 - run % 2):  # alternate the order, to cancel drift
            usage = releases[index].measure_command(*arguments)
            seconds[:, index, run] = usage.cpu_seconds, usage.seconds
    cells = []
    for baseline_seconds, current_seconds in seconds:
        ratios = current_seconds / baseline_seconds
        cells.append(f"{np.median(baseline_seconds):.3f}, {np.median(current_seconds):.3f}")
        cells.append(f"{np.median(ratios):.3f} ({ratios.min():.2f} to {ratios.max():.2f})")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the root directory of the earlier release")
    parser.add_argument("--runs", type=int, default=5, help="pairs of runs; the two short workloads get 4x")
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--scans", type=int, default=100_000)
    options = parser.parse_args()
    if not (options.checkout / "src" / "leafdx" / "__main__.py").is_file():
        parser.error(f"checkout={options.checkout} has no src/leafdx/__main__.py")
    if min(options.runs, options.photos, options.scans) < 1:
        parser.error("--runs, --photos and --scans must be at least 1")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        baseline = Release(options.checkout.resolve(), directory / "baseline")
        current = Release(ROOT, directory / "current")
        workloads = create_workloads(baseline, directory, options.photos, options.scans)
        print("| Workload | CPU s: earlier, this | Ratio | Wall s: earlier, this | Ratio |")
        print("|---|--:|--:|--:|--:|")
        for (title, arguments), factor in zip(workloads.items(), (4, 4, 1, 1), strict=False):
            cells = compare_releases(baseline, current, arguments, factor * options.runs)
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
