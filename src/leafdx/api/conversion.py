"""Conversion of instrument files and tables of spectra to one table."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from leafdx.api.output_validation import CONVERSION_OUTPUT, reserve_output
from leafdx.data.samples import Problem, Quantity, Sample, Spectrum, warn_excluded_inputs
from leafdx.inputs.averaging import average_scans_by_leaf
from leafdx.inputs.discovery import Inputs, iter_samples, normalize_inputs
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError, UnreadableInputError
from leafdx.runtime.progress import track_progress
from leafdx.spectra.grids import (
    find_covering_bands,
    format_wavelength_range,
    interpolate_spectra,
    select_common_grid,
)
from leafdx.spectra.readers.axis import infer_axis_unit
from leafdx.tables.writers import write_rows

logger = logging.getLogger(__name__)
_METADATA_COLUMNS = ("quantity", "instrument")


@dataclass(frozen=True)
class Conversion:
    spectra: int
    wavelengths: np.ndarray
    problems: list[Problem]


def convert(
    inputs: Inputs, output: PathLike, *, quantity: Quantity | None = None, average: bool = False
) -> Conversion:
    """Write spectra as one table: descriptive columns, then ascending wavelengths in nm.

    Parameters
    ----------
    inputs : path, Sample or iterable of these
        Spectra on other grids are interpolated onto the most common one, cut to their shared range.
    output : path
        A .csv, .tsv or .xlsx file.
    quantity : {"reflectance", "absorbance"}, optional
        For spectra whose files do not state it.
    average : bool
        Average the scans of each leaf or sample.

    Returns
    -------
    Conversion
        The number of ``spectra`` written, their ``wavelengths`` (band_count,), and the excluded ``problems``.
    """
    items = normalize_inputs(inputs)
    with reserve_output(output, CONVERSION_OUTPUT, items):
        samples, problems = [], []
        for sample in track_progress(iter_samples(items, quantity=quantity, output=output), "Reading"):
            if isinstance(sample.source, Spectrum):
                samples.append(sample)
            else:
                problems.append(Problem(sample.name, sample.error or "This is a photo; expected a spectrum."))
        if not samples:
            reason = f" {problems[0].input}: {problems[0].reason}" if problems else ""
            raise LeafdxError(f"There is no spectrum to convert.{reason}")
        samples = average_scans_by_leaf(samples) if average else samples
        pairs = [(sample, sample.source) for sample in samples if isinstance(sample.source, Spectrum)]
        grid = select_common_grid([spectrum.wavelengths for _, spectrum in pairs])
        pairs = list(_resample_spectra(pairs, grid, problems))
        _write_table(pairs, grid, output)
    warn_excluded_inputs(problems)
    return Conversion(len(pairs), grid, problems)


def _write_table(pairs: list[tuple[Sample, Spectrum]], grid: np.ndarray, output: PathLike) -> None:
    all_columns = dict.fromkeys(name for sample, _ in pairs for name in sample.columns)
    columns = [name for name in all_columns if name != "source" and name.lower() not in _METADATA_COLUMNS]
    unit = "" if infer_axis_unit(grid) == "nm" else " nm"
    band_names = [repr(wavelength).removesuffix(".0") + unit for wavelength in grid.tolist()]

    def build_row(sample: Sample, spectrum: Spectrum) -> list[object]:
        cells = [sample.columns.get("source", sample.name), *map(sample.columns.get, columns)]
        return [*cells, spectrum.quantity, spectrum.instrument, *spectrum.values.tolist()]

    rows = (build_row(*pair) for pair in track_progress(pairs, "Writing"))
    write_rows(["source", *columns, *_METADATA_COLUMNS, *band_names], rows, output)


def _resample_spectra(
    pairs: list[tuple[Sample, Spectrum]], grid: np.ndarray, problems: list[Problem]
) -> Iterator[tuple[Sample, Spectrum]]:
    """Yield each spectrum's values on ``grid``. Append one that does not cover it to ``problems``."""
    resampled_count, grid_range = 0, format_wavelength_range(grid)
    for sample, spectrum in pairs:
        if not np.array_equal(wavelengths := spectrum.wavelengths, grid):
            try:
                find_covering_bands(wavelengths, grid)
            except UnreadableInputError:
                reason = f"Its bands in {format_wavelength_range(wavelengths)} do not cover {grid_range}."
                problems.append(Problem(sample.name, f"{reason} Convert it into a separate table."))
                continue
            spectrum = replace(
                spectrum, values=interpolate_spectra(spectrum.values[None], wavelengths, grid)[0]
            )
            resampled_count += 1
        yield sample, spectrum
    if resampled_count:
        logger.warning(
            "The scans differ in their wavelengths, so %d were cut or interpolated to %s. "
            "To keep every band, convert each instrument's files into a separate table.",
            *(resampled_count, grid_range),
        )
