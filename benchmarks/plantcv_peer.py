"""Time PlantCV on a sheet. `benchmarks.sheets` runs this file with another environment's interpreter."""

import json
import statistics
import sys
import time
from importlib.metadata import version

from plantcv import plantcv


def measure_sheet(path: str) -> int:
    """Measure the size of each leaf and of its lesions, by thresholds in CIELAB. Return the leaf count."""
    plantcv.outputs.clear()
    image = plantcv.readimage(path)[0]
    leaves = plantcv.fill(plantcv.threshold.binary(plantcv.rgb2gray_lab(image, "b"), 138), 2000)
    labels, count = plantcv.create_labels(plantcv.fill_holes(leaves))
    plantcv.analyze.size(image, labels, count, label="leaf")
    is_lesion = plantcv.threshold.binary(plantcv.rgb2gray_lab(image, "a"), 120) > 0
    plantcv.analyze.size(image, labels * is_lesion, count, label="lesion")
    return int(count)


if __name__ == "__main__":
    durations = []
    for _ in range(3):
        start = time.process_time()
        leaf_count = measure_sheet(sys.argv[1])
        durations.append(time.process_time() - start)
    print(json.dumps([version("plantcv"), statistics.median(durations), leaf_count]))
