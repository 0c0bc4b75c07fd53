"""`measure` on real sheets and masks, and its speed and memory. `--dev` uses the train parts.

Arguments select sections: counts, severity, taught, grades, speed. The default is all of them.
If PLANTCV_PYTHON names an interpreter that has PlantCV, `speed` also times that.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, stats

import leafdx
from benchmarks.timing import LEAFDX_COMMAND, measure_command
from leafdx.api.mask_training import fit_mask_model
from leafdx.api.measurement import predict_labels
from leafdx.data.leaf_measurements import LeafMeasurement
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.photos.decoding import decode_photo
from leafdx.photos.sheets.synthetic import write_synthetic_sheet
from scripts.benchmark_data import get_data_directory, list_masked_photos, read_mask

PART = "train" if "--dev" in sys.argv else "test"


def report_counts() -> None:
    directory, correct_count = get_data_directory(), 0
    sheets = list(csv.DictReader((directory / "sheets" / "counts.csv").read_text("utf-8").splitlines()))
    for sheet in sheets:
        dpi = 300 if "300dpi" in sheet["path"] else None  # that file does not store its resolution
        leaves = [row for row in leafdx.measure(directory / sheet["path"], dpi=dpi) if row.leaf]
        correct_count += len(leaves) == int(sheet["leaves"])
        expected_areas = sorted(float(area) for area in sheet["areas_cm2"].split("+") if area)
        areas = sorted(row.leaf_area_cm2 or 0 for row in leaves)
        errors = [
            f"{area / expected - 1:+.1%}" for area, expected in zip(areas, expected_areas, strict=False)
        ]
        print(f"{sheet['path']}: {len(leaves)} of {sheet['leaves']} leaves", *errors)
    print(f"Correct count on {correct_count} of {len(sheets)} sheets")


def measure_largest_leaf(path: Path, model: leafdx.Model | None = None) -> LeafMeasurement:
    return max(leafdx.measure(path, model), key=lambda row: row.leaf_area_px or 0)


def report_severity() -> None:
    """A missing value counts as 0."""
    extractor = BackboneExtractor()
    for crop in ("coffee", "potato"):
        pairs, missing_count, diagnosed_percents = [], 0, []
        for path, mask_path in list_masked_photos(PART, crop):
            mask, row = read_mask(mask_path), measure_largest_leaf(path)
            masks = extractor.encode_photo(decode_photo(path.read_bytes(), extractor.decode_size)).masks
            diagnosed_percents.append(masks.compute_affected_percent() or 0)
            true_percent = 100 * np.count_nonzero(mask == 2) / np.count_nonzero(mask)
            true_count = ndimage.label(mask == 2, np.ones((3, 3)))[1]
            pairs.append((row.affected_percent or 0, true_percent, row.lesion_count or 0, true_count))
            missing_count += row.affected_percent is None
        percents, true_percents, counts, true_counts = np.transpose(pairs)
        errors, count_errors = percents - true_percents, counts - true_counts
        print(
            f"{crop}, {len(pairs)} photos, {missing_count} missing: severity error {abs(errors).mean():.2f}, "
            f"bias {errors.mean():+.2f}; lesion count error {abs(count_errors).mean():.1f} "
            f"(mean count {true_counts.mean():.1f}), bias {count_errors.mean():+.1f}, "
            f"Spearman {stats.spearmanr(counts, true_counts).statistic:.2f}"
        )
        print(
            f"  diagnose: severity error {abs(diagnosed_percents - true_percents).mean():.2f}; "
            f"within 0.1 of measure on {(abs(diagnosed_percents - percents) <= 0.1).sum()} photos"
        )


def score_masks(model: leafdx.Model | None, paths: list[tuple[Path, Path]], crop: str) -> str:
    """Describe the severity error and the lesion IoU over all pixels. Soybean tissue fills the frame."""
    errors, intersection, union = [], 0, 0
    for path, mask_path in paths:
        mask, is_lesion = read_mask(mask_path), predict_labels(path, model) == 2
        leaf_area = mask.size if crop == "soybean-rust" else np.count_nonzero(mask)
        percent = measure_largest_leaf(path, model).affected_percent or 0
        errors.append(abs(percent - 100 * np.count_nonzero(mask == 2) / leaf_area))
        intersection += int(np.count_nonzero(is_lesion & (mask == 2)))
        union += int(np.count_nonzero(is_lesion | (mask == 2)))
    return f"error {np.mean(errors):.2f}, lesion IoU {intersection / union:.3f}"


def report_taught_masks() -> None:
    """Learn from three seeded draws of ten train masks. `--dev` scores the other train photos."""
    for crop in ("soybean-rust", "potato", "coffee"):
        examples, queries = list_masked_photos("train", crop), list_masked_photos(PART, crop)
        print(f"{crop}, built-in: {score_masks(None, queries, crop)}", flush=True)
        for seed in range(3):
            chosen = [
                examples[index] for index in np.random.default_rng(seed).permutation(len(examples))[:10]
            ]
            model = fit_mask_model((path, read_mask(mask_path)) for path, mask_path in chosen)
            scores = score_masks(model, [each for each in queries if each not in chosen], crop)
            print(f"  draw {seed}, {model.info()['masks']['kept']} kept: {scores}", flush=True)


def report_grades() -> None:
    directory = get_data_directory()
    records = csv.DictReader((directory / "grades" / "coffee.csv").read_text("utf-8").splitlines())
    photos = [(record["path"], int(record["grade"])) for record in records if f"/{PART}/" in record["path"]]
    rows = [measure_largest_leaf(directory / path) for path, _ in photos]
    true_grades = np.array([grade for _, grade in photos])
    percents = [row.affected_percent or 0 for row in rows]
    for thresholds in ((1, 5, 10, 15), (0.1, 5, 10, 15)):
        errors = abs(np.digitize(percents, thresholds) - true_grades)
        print(
            f"--grades {thresholds}, {len(rows)} photos: {(errors == 0).mean():.1%} equal, "
            f"{(errors <= 1).mean():.1%} within one"
        )


def label_with_peer(path: Path) -> int:
    return ndimage.label(np.asarray(Image.open(path).convert("L")) < 200)[1]


def measure_cpu_seconds(function: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    function(path)
    return time.process_time() - start


def report_speed() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = write_synthetic_sheet(Path(directory, "300.jpg"), 300)
        runs = [
            [measure_cpu_seconds(each, path) for each in (leafdx.measure, label_with_peer)] for _ in range(7)
        ]
        seconds, peer_seconds = np.median(runs, axis=0)
        print(f"A4, 300 dpi: {seconds:.3f} s, peer {peer_seconds:.3f} s, ratio {seconds / peer_seconds:.2f}")
        if interpreter := os.environ.get("PLANTCV_PYTHON"):
            command = [interpreter, "-I", str(Path(__file__).with_name("plantcv_peer.py")), str(path)]
            version, peer_seconds, count = json.loads(subprocess.check_output(command).splitlines()[-1])
            print(
                f"PlantCV {version}: {count} leaves, {peer_seconds:.3f} s, ratio {seconds / peer_seconds:.2f}"
            )
        sheet = Image.open(path)
        sheet.resize((2 * sheet.width, 2 * sheet.height)).save(
            path := Path(directory, "600.jpg"), dpi=(600, 600)
        )
        print(
            f"A4, 600 dpi: peak memory {measure_command(*LEAFDX_COMMAND, 'measure', path).megabytes:.0f} MB"
        )


def main() -> None:
    sections = {
        "counts": report_counts,
        "severity": report_severity,
        "taught": report_taught_masks,
        "grades": report_grades,
        "speed": report_speed,
    }
    for name in [name for name in sys.argv if name in sections] or sections:
        sections[name]()


if __name__ == "__main__":
    main()
