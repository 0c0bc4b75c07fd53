"""How much each part of the spectrum moves a model's outputs."""

from collections.abc import Callable

import numpy as np

from leafdx.data.features import normalize_attribution
from leafdx.spectra.windows import create_band_windows, move_windows

_MAX_ROW_COUNT = 100
_MAX_PEAK_COUNT = 5
_MIN_PEAK_IMPORTANCE = 0.3
# Approximate centres in nm of the main absorption features of leaves.
ABSORPTION_FEATURES = {
    **dict.fromkeys((430, 460, 640, 670), "chlorophyll"),
    **dict.fromkeys((970, 1200, 1450, 1940), "water"),
    **dict.fromkeys((1510, 2060, 2180), "protein"),
    **dict.fromkeys((1780, 2100, 2270), "cellulose, starch and sugar"),
    **dict.fromkeys((1720, 2310), "oil, wax and lignin"),
    550: "green peak",
    720: "red edge",
}
_MAX_FEATURE_DISTANCE = 25  # nm


def compute_band_importance(rows: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return the RMS change of each output when a window of ``rows`` moves toward their mean.

    ``predict`` maps rows (n, band_count) to (n, output_count). The result is (output_count, band_count).
    """
    mean, rows = rows.mean(axis=0), rows[:: -(-len(rows) // _MAX_ROW_COUNT)].astype(np.float32)
    centres, windows = create_band_windows(rows.shape[1])
    outputs = predict(rows)
    changes = [np.square(predict(move_windows(rows, mean, each)) - outputs).mean(axis=0) for each in windows]
    return np.array([np.interp(range(rows.shape[1]), centres, each) for each in np.sqrt(changes).T])


def list_importance_peaks(wavelengths: np.ndarray, importance: np.ndarray) -> list[tuple[float, float, str]]:
    """Return the main local maxima: each one's wavelength, relative height and nearest absorption feature."""
    importance = normalize_attribution(importance)
    padded = np.pad(importance, 1)
    is_peak = (importance > padded[:-2]) & (importance >= padded[2:]) & (importance >= _MIN_PEAK_IMPORTANCE)
    peaks = []
    for band in sorted(np.flatnonzero(is_peak), key=importance.item, reverse=True)[:_MAX_PEAK_COUNT]:
        wavelength = float(wavelengths[band])
        distance, feature = min((abs(nm - wavelength), name) for nm, name in ABSORPTION_FEATURES.items())
        peaks.append((wavelength, float(importance[band]), feature * (distance <= _MAX_FEATURE_DISTANCE)))
    return peaks
