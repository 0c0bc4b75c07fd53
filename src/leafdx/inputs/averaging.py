"""Averaging of the replicate scans of a leaf."""

from collections.abc import Hashable
from dataclasses import replace
from statistics import fmean

import numpy as np

from leafdx.data.labels import get_label_key
from leafdx.data.samples import Sample, Spectrum, list_traits
from leafdx.inputs.columns import get_column_value, get_scope_values
from leafdx.runtime.errors import LeafdxError


def average_scans_by_leaf(samples: list[Sample]) -> list[Sample]:
    """Average the scans of each ``leaf`` or ``sample``, or of each subdirectory of a class directory.

    Scans that differ in plant, label, date, genotype, treatment, axis, quantity or instrument are never
    averaged together. A column is kept if it has the same value in all the averaged scans. A trait
    gets the mean of its values.
    """
    # A `sample` column that is unique per scan does not identify leaves.
    is_sample_unique = len({get_column_value(sample.columns, "sample") for sample in samples}) == len(samples)
    key_columns = ["plant", "leaf"]
    if not is_sample_unique or not any(get_column_value(sample.columns, "leaf") for sample in samples):
        key_columns.append("sample")
    replicates: dict[Hashable, list[tuple[Sample, Spectrum]]] = {}
    for index, sample in enumerate(samples):
        spectrum, columns, directory = sample.source, sample.columns, _get_leaf_directory(sample)
        if not isinstance(spectrum, Spectrum):
            raise LeafdxError("Only spectra can be averaged. Omit --average for photos.")
        key: Hashable = index
        if directory or get_column_value(columns, "leaf") or get_column_value(columns, "sample"):
            cells = [get_column_value(columns, name) or "" for name in key_columns]
            cells += get_scope_values(columns)
            acquisition = (spectrum.wavelengths.tobytes(), spectrum.quantity, spectrum.instrument)
            key = (*map(get_label_key, cells), directory, sample.label, sample.group, acquisition)
        replicates.setdefault(key, []).append((sample, spectrum))
    if samples and all(isinstance(key, int) for key in replicates):
        raise LeafdxError(
            "--average needs a leaf identifier. Add a 'leaf' or 'sample' column, put each leaf's "
            "files in a separate directory, or omit --average."
        )
    return [_average_replicates(scans) for scans in replicates.values()]


def _get_leaf_directory(sample: Sample) -> str | None:
    """Return the parent directory of a file below a plant's directory, and None for any other file."""
    path, group = sample.name.replace("\\", "/"), (sample.group or "").replace("\\", "/")
    relative_group = group.partition("/")[2]  # in a data set, the group starts with the root directory's name
    is_in_group = path.startswith(f"{group}/") or (relative_group and f"/{relative_group}/" in f"/{path}")
    return path.rpartition("/")[0] if group and is_in_group else None


def _average_replicates(scans: list[tuple[Sample, Spectrum]]) -> Sample:
    first, spectrum = scans[0]
    if len(scans) == 1:
        return first
    columns = {k: v for k, v in first.columns.items() if all(s.columns.get(k) == v for s, _ in scans)}
    mean = replace(spectrum, values=np.mean([scan.values for _, scan in scans], axis=0))
    samples = [sample for sample, _ in scans]
    targets = {
        name: fmean(s.targets[name] for s in samples if name in s.targets) for name in list_traits(samples)
    }
    name = f"{first.name} (mean of {len(scans)})"
    return replace(first, name=name, source=mean, columns=columns, targets=targets)
