"""Validation of scans, and their conversion to one instrument's grid and quantity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from leafdx.data.issues import IssueCode
from leafdx.data.samples import Quantity, Spectrum
from leafdx.spectra.grids import find_covering_bands, interpolate_spectra
from leafdx.spectra.quality import find_scan_faults
from leafdx.spectra.quality_nodes import add_inversion_nodes, add_scan_fault_nodes
from leafdx.spectra.quantities import (
    OPPOSITE_QUANTITY,
    convert_quantity,
    detect_inverted_spectra,
    match_scale,
)

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

MAX_MAGNITUDE = 1e12  # above any instrument's counts; some programs write 1e30 for a missing value


class ConvertedScans(NamedTuple):
    values: np.ndarray  # shape (n, band_count)
    fault_codes: np.ndarray  # an `IssueCode` or "", shape (n,)
    missing_wavelengths: np.ndarray  # of each scan's first missing value, or NaN; shape (n,)


@dataclass(frozen=True, eq=False)
class ScanConverter:
    """Holds the grid and the quantity of an instrument, and what its typical scan looks like."""

    wavelengths: np.ndarray
    quantity: Quantity
    median_mean: float  # the median, over the examples, of each scan's mean
    median_std: float
    class_shapes: np.ndarray  # each class's median scan, centred and of unit norm; (class_count, band_count)

    def convert_scans(self, scans: Sequence[Spectrum], *, rescale: bool = True) -> ConvertedScans:
        """Convert ``scans`` of one grid and quantity. Raise if that grid does not cover `wavelengths`."""
        first = scans[0]
        bands = find_covering_bands(first.wavelengths, self.wavelengths)
        wavelengths = first.wavelengths[bands]
        values = np.array([scan.values for scan in scans], dtype=np.float64)[:, bands]
        missing_wavelengths = np.full(len(values), np.nan)
        if not -MAX_MAGNITUDE < values.min() <= values.max() < MAX_MAGNITUDE:
            is_missing = ~(abs(values) < MAX_MAGNITUDE)
            values[is_missing] = 0
            missing_wavelengths = np.where(
                is_missing.any(axis=1), wavelengths[is_missing.argmax(axis=1)], np.nan
            )
        fault_codes = find_scan_faults(values, first.quantity, self.median_mean, self.median_std)
        values = interpolate_spectra(values, wavelengths, self.wavelengths)
        if first.quantity != "absorbance" and rescale:
            match_scale(values, self.median_mean)
        if {first.quantity, self.quantity} == set(OPPOSITE_QUANTITY):
            values = convert_quantity(values, self.quantity)
        elif first.quantity == "not stated":
            is_inverted = detect_inverted_spectra(values, self.class_shapes)
            fault_codes[is_inverted & (fault_codes == "")] = IssueCode.QUANTITY_MISMATCH
        elif self.quantity == "not stated":
            is_inverted = detect_inverted_spectra(values, self.class_shapes)
            values[is_inverted] = convert_quantity(values[is_inverted], OPPOSITE_QUANTITY[first.quantity])
        return ConvertedScans(values, fault_codes, missing_wavelengths)

    def add_faults_to_graph(self, graph: GraphBuilder, bands: str) -> dict[IssueCode, str]:
        """Return the flags (n,) of each fault, for float32 ``bands`` on this grid and in this quantity."""
        flags = add_scan_fault_nodes(graph, bands, self.quantity, self.median_mean, self.median_std)
        if self.quantity == "not stated":
            flags[IssueCode.QUANTITY_MISMATCH] = add_inversion_nodes(graph, bands, self.class_shapes)
        return flags
