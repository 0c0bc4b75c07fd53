"""Conversion between percent and fractions, and absorbance and reflectance, of arrays (n, band_count)."""

from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.samples import Quantity

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

OPPOSITE_QUANTITY: dict[Quantity, Quantity] = {"reflectance": "absorbance", "absorbance": "reflectance"}
_MAX_FRACTION_MEAN = 1.5  # a scan whose mean is above this is not a fraction


def match_scale(values: np.ndarray, training_mean: float) -> None:
    """Convert percent to fractions, or the reverse, in place, where a scan's mean is unambiguous."""
    means = values.mean(axis=1)
    if 0.03 < training_mean <= _MAX_FRACTION_MEAN:
        values[(means > max(_MAX_FRACTION_MEAN, 20 * training_mean)) & (means < 150)] /= 100
    elif 3 < training_mean < 150:
        values[(means <= _MAX_FRACTION_MEAN) & (means > training_mean / 500)] *= 100


def convert_quantity(values: np.ndarray, target_quantity: Quantity) -> np.ndarray:
    """Convert fractional reflectance to absorbance, or the reverse."""
    if target_quantity == "absorbance":
        return -np.log10(np.maximum(values, 1e-4))
    return 10 ** -np.maximum(values, -4)


def add_conversion_nodes(graph: GraphBuilder, rows: str, target_quantity: Quantity) -> str:
    """Add the nodes of `convert_quantity`, for float64 ``rows``."""
    node, factor = graph.add_node, -np.log(np.float64(10))
    if target_quantity == "absorbance":
        return node("Div", node("Log", node("Max", rows, np.float64(1e-4))), factor)
    return node("Exp", node("Mul", node("Max", rows, np.float64(-4)), factor))


def normalize_spectra(values: np.ndarray) -> np.ndarray:
    """Centre each scan, and scale it to unit norm."""
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)


def detect_inverted_spectra(values: np.ndarray, class_shapes: np.ndarray) -> np.ndarray:
    """Return whether each scan is anticorrelated with the normalized ``class_shapes`` (k, band_count)."""
    correlations = normalize_spectra(values) @ class_shapes.T
    return -correlations.min(axis=1) > np.maximum(0.8, correlations.max(axis=1) + 0.3)
