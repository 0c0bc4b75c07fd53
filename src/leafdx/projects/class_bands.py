"""A stored spectrum beside the typical spectra of the project's classes, for a person who labels it."""

from typing import NamedTuple

import numpy as np

from leafdx.data.samples import Spectrum
from leafdx.projects import classes, items, sample_store
from leafdx.projects.errors import NotFoundError
from leafdx.projects.project import Project

_MAX_BAND_COUNT = 4
_MAX_EXAMPLE_COUNT = 30  # of each class, the newest
_MAX_POINT_COUNT = 500


class SpectrumComparison(NamedTuple):
    scan: Spectrum
    bands: dict[str, tuple[np.ndarray, np.ndarray]]  # the mean and the standard deviation, by class name


def downsample_scan(scan: Spectrum) -> Spectrum:
    """Return at most `_MAX_POINT_COUNT` of the finite values, for a chart."""
    finite_indices = np.flatnonzero(np.isfinite(scan.values))
    indices = finite_indices[:: len(finite_indices) // _MAX_POINT_COUNT + 1]
    return Spectrum(scan.wavelengths[indices], scan.values[indices], scan.quantity)


def compare_with_classes(project: Project, item_id: int) -> SpectrumComparison:
    """Return the item's scan and the nearest classes' bands, alphabetically, on the scan's wavelengths.

    A project of traits has one band, named "", for all its examples.
    """
    scan = sample_store.load_sample(project, item_id).source
    if not isinstance(scan, Spectrum):
        raise NotFoundError("spectrum")
    scan = downsample_scan(scan)
    examples = {
        record.name: items.list_items(project, record.id, _MAX_EXAMPLE_COUNT)
        for record in classes.list_classes(project)
    } or {"": items.list_examples(project, _MAX_EXAMPLE_COUNT)}
    bands = {}
    for name, class_items in examples.items():
        samples = sample_store.load_samples(project, [item.id for item in class_items]).values()
        if rows := [row for sample in samples if (row := _resample_scan(sample.source, scan)) is not None]:
            bands[name] = np.mean(rows, axis=0), np.std(rows, axis=0)
    nearest = sorted(bands, key=lambda name: float(np.abs(bands[name][0] - scan.values).sum()))
    return SpectrumComparison(scan, {name: bands[name] for name in sorted(nearest[:_MAX_BAND_COUNT])})


def _resample_scan(example: object, scan: Spectrum) -> np.ndarray | None:
    """Return ``example`` on the wavelengths of ``scan``; None if it has another quantity, or gaps."""
    if not isinstance(example, Spectrum) or len({example.quantity, scan.quantity} - {"not stated"}) > 1:
        return None
    values = np.interp(scan.wavelengths, example.wavelengths, example.values)
    return values if np.isfinite(values).all() else None
