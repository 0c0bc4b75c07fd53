"""Time and memory on 2,000 and 20,000 photos.

Diagnosis fills a new cache, which training then reads; a first training takes the sum of the two times.
"""

import os
import tempfile
from pathlib import Path

from benchmarks.timing import measure_leafdx, write_class_directories
from scripts.benchmark_data import load_photos

PHOTO_COUNTS = (2_000, 20_000)


def main() -> None:
    samples = load_photos("plantvillage", "*", "train")
    print("| Photos | `diagnose`, s | MB | `train` from the cache, s | MB |\n|--:|--:|--:|--:|--:|")
    for count in PHOTO_COUNTS:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            os.environ["LEAFDX_CACHE"], model = str(scratch / "cache"), scratch / "model.leafdx"
            examples = write_class_directories(samples, 140, scratch / "examples")
            measure_leafdx("train", examples, "-o", model, "--no-cache")
            photos = write_class_directories(samples, count, scratch / "photos")
            diagnosis = measure_leafdx("diagnose", photos, "-m", model, "-o", scratch / "results.csv")
            training = measure_leafdx("train", photos, "-o", model)
            cells = (f"{usage.seconds:.0f} | {usage.megabytes:.0f}" for usage in (diagnosis, training))
            print(f"| {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
