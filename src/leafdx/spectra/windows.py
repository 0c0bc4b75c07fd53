"""Smooth perturbations of a scan, by which a model's outputs are attributed to wavelengths."""

import numpy as np

_WINDOW_COUNT = 40
_STEP_FRACTION = 0.3  # of the way to the target


def create_band_windows(band_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres (k,), as band indices, and the weights (k, band_count) of Gaussian windows."""
    centres = np.linspace(0, band_count - 1, min(_WINDOW_COUNT, band_count))
    return centres, np.exp(
        -0.5 * ((np.arange(band_count) - centres[:, None]) / (centres[1] - centres[0])) ** 2
    )


def move_windows(values: np.ndarray, target: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Move ``values`` toward ``target`` within ``windows``; the three broadcast along their last axis.

    The level is kept, since a step would itself change a derivative.
    """
    difference = target - values
    difference -= difference.mean(axis=-1, keepdims=True)
    return (values + _STEP_FRACTION * windows * difference).astype(values.dtype)
