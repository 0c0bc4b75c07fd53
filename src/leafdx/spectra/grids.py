"""Selection of wavelength grids, and interpolation between them. Grids are ascending arrays in nm."""

import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np

from leafdx.graphs.operators import Affine, OperatorChain
from leafdx.runtime.errors import LeafdxError, UnreadableInputError

MAX_WORKING_BAND_COUNT = 256
_ENDPOINT_TOLERANCE = 1.0  # nm; it is also limited to half a band
_ROUNDING_TOLERANCE = 0.051  # nm
_MAX_INTERPOLATION_DISTANCE = 25.0  # nm, from a target band to the nearest measured band


def format_wavelength_range(wavelengths: np.ndarray) -> str:
    return f"{round(float(wavelengths[0]), 1):g}-{round(float(wavelengths[-1]), 1):g} nm"


def create_uniform_grid(wavelengths: np.ndarray, max_band_count: int = sys.maxsize) -> np.ndarray:
    """Return equal steps over the same range, with as many bands, up to ``max_band_count``."""
    return np.linspace(wavelengths[0], wavelengths[-1], min(len(wavelengths), max_band_count))


def select_common_grid(grids: Sequence[np.ndarray]) -> np.ndarray:
    """Return the most frequent grid, cropped to the range of the others. Rare short grids are ignored."""
    counts = Counter(np.asarray(grid, dtype=np.float64).tobytes() for grid in grids)
    ranked = [(np.frombuffer(key), count) for key, count in counts.most_common()]
    modal_grid = ranked[0][0]
    is_shared = np.ones(len(modal_grid), dtype=bool)
    for grid, count in ranked[1:]:
        is_covered = get_coverage(grid, modal_grid)
        min_coverage = 0.9 if count < len(grids) / 5 else 0.1
        if is_covered.mean() >= min_coverage and (is_shared & is_covered).sum() >= 3:
            is_shared &= is_covered
    return modal_grid[is_shared]


def find_covering_bands(measured: np.ndarray, target: np.ndarray) -> slice:
    """Return the measured bands that interpolation onto ``target`` reads; raise if they do not cover it."""
    if not get_coverage(measured, target).all():
        raise UnreadableInputError(
            f"The scan covers {format_wavelength_range(measured)}, but the model needs "
            f"{format_wavelength_range(target)}. "
            "Scan the whole range, or train a model on the range that this instrument has."
        )
    left, fraction = compute_interpolation_weights(measured, target)
    distance = np.minimum(fraction, 1 - fraction) * np.diff(measured)[left]
    if (is_gap := distance > np.maximum(_MAX_INTERPOLATION_DISTANCE, 2 * np.gradient(target))).any():
        first = left[is_gap.argmax()]
        raise UnreadableInputError(
            f"The scan has no bands within {format_wavelength_range(measured[first : first + 2])}, and the "
            f"model needs all of {format_wavelength_range(target)}. "
            "Use the complete scan, or train a model without those bands."
        )
    return slice(left[0], left[-1] + 2)


def interpolate_spectra(values: np.ndarray, measured: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Linearly interpolate ``values`` (n, len(measured)) onto ``target``, which ``measured`` covers."""
    if np.array_equal(measured, target):
        return values
    left, fraction = compute_interpolation_weights(measured, target)
    return values[:, left] * (1 - fraction) + values[:, left + 1] * fraction


def validate_savitzky_golay_window(window_length: int, polyorder: int, deriv: int) -> None:
    if window_length % 2 == 0 or not 0 <= deriv <= polyorder < window_length:
        raise LeafdxError(
            "Savitzky-Golay needs an odd window_length and 0 <= deriv <= polyorder < window_length; got "
            f"window_length={window_length}, polyorder={polyorder}, deriv={deriv}."
        )


def get_coverage(measured: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return a mask of the bands of ``target`` that lie within the range of ``measured``."""
    tolerance = np.minimum(_ENDPOINT_TOLERANCE, np.gradient(target) / 2)
    return (target >= measured[0] - tolerance) & (target <= measured[-1] + tolerance)


def is_same_grid(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two grids differ by no more than a table's rounding of its headings."""
    return len(first) == len(second) and bool(abs(first - second).max() <= _ROUNDING_TOLERANCE)


def compute_interpolation_weights(measured: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each target band, the index of its left neighbour and the weight of its right one."""
    left = np.clip(np.searchsorted(measured, target, side="right") - 1, 0, len(measured) - 2)
    return left, np.clip((target - measured[left]) / np.diff(measured)[left], 0, 1)


def fit_working_grid(rows: np.ndarray, wavelengths: np.ndarray) -> tuple[OperatorChain, np.ndarray]:
    """Return the operators that resample ``rows`` (n, band_count) onto the working grid, and that grid.

    Finer bands are averaged. Runs of bands that hold only noise in the training ``rows``, such as the water
    vapour bands of a scan in sunlight, are linearly interpolated.
    """
    grid = create_uniform_grid(wavelengths, MAX_WORKING_BAND_COUNT)
    usable = np.flatnonzero(~_detect_noisy_bands(rows))
    step = grid[1] - grid[0]
    if len(usable) == len(grid) == len(wavelengths) and abs(grid - wavelengths).max() <= 0.02 * step:
        return (), grid
    # A triangular kernel averages where the bands are denser than the grid; elsewhere, interpolate.
    weights = np.maximum(1 - abs(wavelengths[usable, None] - grid) / step, 0)
    totals = weights.sum(axis=0)
    weights /= np.maximum(totals, 1)
    sparse = np.flatnonzero(totals < 1.5)
    left, fraction = compute_interpolation_weights(wavelengths[usable], grid[sparse])
    weights[:, sparse] = 0
    weights[left, sparse], weights[left + 1, sparse] = 1 - fraction, fraction
    matrix = np.zeros((len(wavelengths), len(grid)))
    matrix[usable] = weights
    return (Affine(matrix),), grid


def _detect_noisy_bands(rows: np.ndarray) -> np.ndarray:
    """Return a mask of the bands whose noise is large relative to both the median noise and the signal."""
    from scipy.ndimage import maximum_filter1d, median_filter

    if rows.shape[1] < 30:
        return np.zeros(rows.shape[1], dtype=bool)
    median_scan = np.median(rows, axis=0)
    noise = np.pad(np.median(abs(np.diff(rows - median_scan, 2)), axis=0), 1, mode="edge")
    low, high = np.quantile(median_scan, [0.1, 0.9])
    is_noisy = median_filter(noise, 7) > max(20 * np.median(noise), 0.1 * (high - low))
    return maximum_filter1d(is_noisy, 3)
