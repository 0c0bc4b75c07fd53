"""The phone app in Chromium against `diagnose`: agreement, size, and CPU time for each photo.

Name cases to run only those. ``--quick`` takes 20 photos a case from the `train` parts.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import leafdx
from benchmarks.timing import create_phone_photo
from leafdx.data.samples import Sample
from scripts.benchmark_data import FIELD_TASKS, load_crop_photos, load_photos
from scripts.phone_browser import launch_phone, serve_directory

IS_QUICK = "--quick" in sys.argv
PART, PHOTO_COUNT = ("train", 20) if IS_QUICK else ("test", 150)
LARGE_PHOTO_COUNT = 12
WARM_UP_COUNT = 2  # photos that load the model and compile the WebAssembly, and are not timed
type Case = tuple[leafdx.Model, list[Path]]


def select_paths(samples: list[Sample], count: int) -> list[Path]:
    return [Path(samples[index * len(samples) // count].name) for index in range(count)]


def create_starter_case(directory: Path) -> Case:
    """The starter model, on PlantDoc."""
    return leafdx.load(), select_paths(load_photos("plantdoc", "*", PART), PHOTO_COUNT)


def create_taught_case(directory: Path) -> Case:
    """Five examples a class of the four field crops, whose many near ties test the agreement hardest."""
    examples: dict[str, list[Path]] = {}
    for crop in FIELD_TASKS:
        for sample in load_crop_photos(crop, "train"):
            examples.setdefault(f"{crop}: {sample.label}", []).append(Path(sample.name))
    queries = [sample for crop in FIELD_TASKS for sample in load_crop_photos(crop, PART)]
    model = leafdx.train({label: paths[-5:] for label, paths in examples.items()})
    return model, select_paths(queries, PHOTO_COUNT)


def create_large_case(directory: Path) -> Case:
    """The starter model, on photos enlarged to 12 megapixels."""
    model, paths = create_starter_case(directory)
    large_paths = [directory / f"{index}.jpg" for index in range(LARGE_PHOTO_COUNT)]
    for large_path, path in zip(large_paths, paths[:: len(paths) // LARGE_PHOTO_COUNT], strict=False):
        large_path.write_bytes(create_phone_photo(path))
    return model, large_paths


CASES: dict[str, Callable[[Path], Case]] = {
    "starter": create_starter_case,
    "taught": create_taught_case,
    "large": create_large_case,
}


def get_browser_cpu_seconds() -> float:
    """Return the sum over Chromium's processes, so that storage and drawing are included."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "chrom" in process.name():
                total += sum(process.cpu_times()[:2])
    return total


def run_app(directory: Path, paths: list[Path]) -> tuple[list[dict[str, str]], float]:
    """Return the app's results, and its CPU seconds for all of them."""
    with serve_directory(directory / "app") as port, launch_phone(directory / "profile") as phone:
        phone.open_app(f"http://127.0.0.1:{port}/")
        phone.choose_photos(paths[:WARM_UP_COUNT])
        phone.wait_for_results(WARM_UP_COUNT)
        start = get_browser_cpu_seconds()
        phone.choose_photos(paths)
        phone.wait_for_results(WARM_UP_COUNT + len(paths))
        seconds = get_browser_cpu_seconds() - start
        return phone.read_results(directory)[WARM_UP_COUNT:], seconds


def report_case(name: str, directory: Path) -> None:
    model, paths = CASES[name](directory)
    model = replace(model, pipeline=replace(model.pipeline, use_cache=False))
    leafdx.export(model, app=directory / "app")
    size = sum(path.stat().st_size for path in (directory / "app").rglob("*") if path.is_file())
    model.diagnose(paths[:WARM_UP_COUNT])
    start = time.process_time()
    results = model.diagnose(paths)
    python_seconds = time.process_time() - start
    rows, app_seconds = run_app(directory, paths)
    pairs = list(zip(rows, results, strict=True))
    match_counts = [
        sum(row[column] == getattr(result, column) for row, result in pairs)
        for column in ("best_match", "status")
    ]
    differences = [abs(float(row["confidence"]) - (result.confidence or 0)) for row, result in pairs]
    area_differences = [
        abs(float(row["affected_percent"]) - result.affected_percent)
        for row, result in pairs
        if row["affected_percent"] and result.affected_percent is not None
    ]
    cells = [name, len(paths), *match_counts]
    cells += [f"{np.median(values):.3f}, {max(values):.3f}" for values in (differences, area_differences)]
    cells += [f"{1000 * seconds / len(paths):.0f}" for seconds in (app_seconds, python_seconds)]
    print(
        "|", *(f"{cell} |" for cell in [*cells, f"{app_seconds / python_seconds:.1f}", f"{size / 1e6:.1f}"])
    )


def main() -> None:
    print(
        "| Case | Photos | Same best match | Same status | Confidence difference: median, largest "
        "| Area difference | App, ms | diagnose, ms | Ratio | MB |"
    )
    for name in [name for name in sys.argv[1:] if name in CASES] or CASES:
        with tempfile.TemporaryDirectory() as directory:
            report_case(name, Path(directory))


if __name__ == "__main__":
    main()
