"""Simulated MicroNIR scans of leaves, for the demo and for tests. No accuracy claim rests on them."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from leafdx.data.samples import Sample, Spectrum
from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.tables.writers import write_rows

WAVELENGTHS = np.linspace(908.1, 1676.2, 125).round(1)

# Each condition's amounts of water, dry matter and phenolics, and its surface scatter. All are invented.
CONDITIONS = {
    "healthy": (1.00, 1.00, 0.10, 0.00),
    "powdery mildew": (0.94, 1.05, 0.15, 0.06),
    "deep green": (1.18, 0.72, 0.10, 0.00),
    "mosaic virus": (0.97, 0.85, 0.50, 0.00),
    "brown spot": (0.72, 1.30, 0.70, 0.01),
}
_PLANT_STDS = np.array([0.035, 0.05, 0.05, 0.006])
_ABSORPTION_BANDS = (  # centre and width in nm, and height
    ((970, 32, 0.025), (1195, 50, 0.05), (1450, 52, 0.42), (1570, 90, 0.16)),
    ((1210, 26, 0.02), (1365, 20, 0.015), (1540, 45, 0.04), (1700, 40, 0.04)),
    ((880, 90, 0.05), (1130, 22, 0.015), (1660, 20, 0.03)),
)


def simulated_samples(
    plants: int = 6,
    scans: int = 4,
    *,
    seed: int = 0,
    conditions: Sequence[str] = tuple(CONDITIONS),
    traits: bool = False,
) -> list[Sample]:
    """Simulate reflectance scans on the grid `WAVELENGTHS`.

    Parameters
    ----------
    plants, scans : int
        The number of plants of each condition, and of scans of each plant.
    seed : int
    conditions : sequence of str
        Keys of `CONDITIONS`.
    traits : bool
        Give each scan its plant's ``water`` and ``dry_matter``, in arbitrary units, instead of a label.

    Returns
    -------
    list of Sample
        Labelled by condition, and grouped by plant.
    """
    rng = np.random.default_rng(seed)
    absorption = [
        sum(height * np.exp(-0.5 * ((WAVELENGTHS - centre) / width) ** 2) for centre, width, height in bands)
        for bands in _ABSORPTION_BANDS
    ]
    tilt = np.linspace(1, -1, len(WAVELENGTHS))
    samples = []
    for index, condition in enumerate(np.repeat(conditions, plants).tolist()):
        plant = f"simulated-{seed}-{index + 1:03}"
        composition = rng.normal(CONDITIONS[condition], _PLANT_STDS)
        targets = {"water": round(70 * composition[0], 1), "dry_matter": round(40 * composition[1], 1)}
        fields: dict[str, Any] = {"targets": targets} if traits else {"label": condition}
        for scan in range(scans):
            *amounts, scatter = rng.normal(composition, _PLANT_STDS / 2)
            values = 0.55 * rng.normal(1, 0.04) * 10 ** -(np.array(amounts) @ absorption)
            values += scatter * (1 + 0.4 * tilt) + rng.normal(0, 0.004) * tilt
            values += rng.normal(0, 4e-4, len(tilt))
            spectrum = Spectrum(WAVELENGTHS, values.round(5), "reflectance")
            samples.append(Sample(f"{plant} scan {scan + 1}", spectrum, group=plant, **fields))
    return samples


def write_spectra_table(samples: Sequence[Sample], path: PathLike) -> Path:
    """Write simulated scans as a table with a row for each."""
    with write_atomically(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["plant", *(samples[0].targets or ["label"]), *WAVELENGTHS])
        for sample in samples:
            assert isinstance(sample.source, Spectrum)
            writer.writerow(
                [sample.group, *(sample.targets.values() or [sample.label]), *sample.source.values]
            )
    return Path(path)


def write_paired_table(samples: Sequence[Sample], path: PathLike) -> None:
    """Write each scan for the instrument "lab", and a distorted copy for the instrument "handheld"."""
    rng, rows = np.random.default_rng(0), []
    for sample in samples:
        assert isinstance(sample.source, Spectrum)
        shifted = np.interp(WAVELENGTHS + 3, WAVELENGTHS, sample.source.values)
        distorted = 0.92 * shifted + 0.02 * np.cos(WAVELENGTHS / 130) + rng.normal(0, 4e-4, len(shifted))
        rows += [
            [sample.group, "lab", *sample.source.values],
            [sample.group, "handheld", *distorted.round(5)],
        ]
    write_rows(["sample", "instrument", *map(str, WAVELENGTHS)], rows, path)


def write_simulated_tables(directory: PathLike, seed: int = 0) -> tuple[Path, Path]:
    """Write ``train.csv`` (12 plants per condition) and ``unseen.csv`` (2 others), and return their paths.

    Also write ``traits.csv``, with numeric traits instead of labels, and the paired scans ``pairs.csv``.
    """
    write_paired_table(simulated_samples(2, 1, seed=2 * seed + 2), Path(directory) / "pairs.csv")
    write_spectra_table(simulated_samples(12, 2, seed=2 * seed, traits=True), Path(directory) / "traits.csv")
    return (
        write_spectra_table(simulated_samples(12, seed=2 * seed), Path(directory) / "train.csv"),
        write_spectra_table(simulated_samples(2, 2, seed=2 * seed + 1), Path(directory) / "unseen.csv"),
    )
