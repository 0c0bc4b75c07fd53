"""The layout of a fictitious variety trial, for the demo."""

import random
from itertools import product
from pathlib import Path

from leafdx.tables.writers import write_rows

_DATES = ("2025-06-02", "2025-06-16", "2025-06-30")
_INCIDENCES = {"Alder": (0, 0.1, 0.25), "Birch": (0.1, 0.4, 0.6), "Cedar": (0.25, 0.75, 1)}  # at `_DATES`
_PLANT_COUNT, _LEAF_COUNT = 4, 2  # of a genotype, and of a plant
_ORIGIN, _SPACING = (52.0, 5.0), (0.00012, 0.00014)  # latitude and longitude, in degrees


def write_trial_layout(photo_directory: Path, path: Path) -> Path:
    """Write a table that reuses the photos in the class directories of ``photo_directory``, beside it."""
    photos = sorted(photo_directory.glob("*/*.jpg"))
    healthy = [photo for photo in photos if photo.parent.name == "healthy"]
    diseased = [photo for photo in photos if photo.parent.name in ("rust", "leaf spot")]
    rng, rows = random.Random(0), []
    for (row, (genotype, incidences)), (visit, day) in product(
        enumerate(_INCIDENCES.items()), enumerate(_DATES)
    ):
        case_count = round(incidences[visit] * _PLANT_COUNT * _LEAF_COUNT)
        for index in range(_PLANT_COUNT * _LEAF_COUNT):
            photo, plant = rng.choice(diseased if index < case_count else healthy), index // _LEAF_COUNT
            position = _ORIGIN[0] + row * _SPACING[0], _ORIGIN[1] + plant * _SPACING[1]
            cells = [photo.relative_to(path.parent).as_posix(), genotype, plant + 1, day]
            rows.append([*cells, *(round(degrees, 6) for degrees in position)])
    write_rows(["photo", "genotype", "plant", "date", "latitude", "longitude"], rows, path)
    return path
