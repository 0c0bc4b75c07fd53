"""Recall of `leafdx check` on labels flipped at random in 5% of a crop's photos.

    python -m benchmarks.mislabels [CROP ...]

Every other photo that it flags as a likely mislabel counts as a false positive, even where the data set's own
label is doubtful. The settings of the check were chosen on crops other than apple.
"""

import argparse
from dataclasses import replace

import numpy as np

from leafdx import check
from leafdx.cli.console import print_table
from leafdx.data.samples import Dataset, Sample
from scripts.benchmark_data import TASKS, load_crop_photos

FLIPPED_FRACTION = 0.05


def flip_labels(samples: list[Sample], seed: int) -> tuple[list[Sample], set[str]]:
    """Return ``samples`` with some labels changed to another class, and the names of the changed samples."""
    rng = np.random.default_rng(seed)
    classes = sorted({sample.label or "" for sample in samples})
    rows = rng.choice(len(samples), round(FLIPPED_FRACTION * len(samples)), replace=False)
    noisy = list(samples)
    for row in rows:
        others = [name for name in classes if name != samples[row].label]
        noisy[row] = replace(samples[row], label=others[rng.integers(len(others))])
    return noisy, {samples[row].name for row in rows}


def measure_task(crop: str, part: str, seeds: int) -> list[str]:
    samples = load_crop_photos(crop, part)
    hit_counts, false_counts = [], []
    for seed in range(seeds):
        noisy, flipped = flip_labels(samples, seed)
        findings = check(Dataset("photos", noisy)).findings
        flagged = {finding.input for finding in findings if finding.finding == "likely mislabel"}
        hit_counts.append(len(flagged & flipped))
        false_counts.append(len(flagged - flipped))
    recalls = np.array(hit_counts) / len(flipped)
    cells = (
        f"{recalls.mean():.1%}",
        f"{recalls.min():.1%}",
        f"{np.mean(hit_counts):.1f}",
        f"{np.mean(false_counts):.1f}",
    )
    return [crop, str(len(samples)), str(len(flipped)), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crops", nargs="*", default=["apple"], metavar="CROP", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--part", choices=["train", "test"], default="train")
    arguments = parser.parse_args()
    header = ["crop", "photos", "flipped", "share found", "in the worst seed", "finds", "false alarms"]
    print_table(header, [measure_task(crop, arguments.part, arguments.seeds) for crop in arguments.crops])


if __name__ == "__main__":
    main()
