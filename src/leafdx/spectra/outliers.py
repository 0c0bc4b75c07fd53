"""Detection of bad scans among training examples, by Hotelling's T² and Q residuals of a robust PCA.

Each statistic is cross-validated on the scans that the previous pass retained, so outliers mask neither
themselves nor each other. The limits come from the data's own quartiles: real scans have far heavier tails
than the F and chi-squared distributions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leafdx.graphs.operators import EPSILON, apply_chain
from leafdx.spectra.grids import fit_working_grid

MIN_SCAN_COUNT = 12
_MIN_BAND_COUNT = 8
MIN_STRATUM_SIZE = 3
_MAX_FIT_ROW_COUNT = 1000
_MAX_COMPONENT_COUNT = 10
_FOLD_COUNT = 4
_MIN_INLIER_FRACTION = 0.7
_INLIER_RATIO = 2.5  # over the median, up to which a scan is retained for the next pass
_LIMIT_RANGE = (5.5, 14.0)  # of a norm over its median
_LIMIT_EXPONENT = 7  # on the upper quartile over the median; 4.7 sigma of a log-normal distribution
_LEVEL_QUARTILE_FACTOR = 3.3  # on the upper quartile of the absolute log level; 3.8 sigma of a normal one
_MIN_TAIL_COUNT = 6  # the tail begins at the 95th percentile, or at this rank if that is lower
_MIN_LEVEL_LIMIT = np.log(1.25)
_SMALL_SAMPLE_COUNT = 8  # the limits are multiplied by 1 + this / scan count


class _Statistic(NamedTuple):
    description: str  # formatted with the ratio to the typical scan's, its square, and the wavelength
    exclusion_score: float  # in units of the limit


_SPIKE = "It has a spike near {wavelength:g} nm: its Q residual there is {square:,.0f} times the median."
# Fine structure is so repeatable that a harmless flaw exceeds its limits.
_STATISTICS = (
    _Statistic("Its shape is extreme: its Hotelling's T² is {square:,.0f} times the median.", 1.8),
    _Statistic("Its shape is unlike the others': its Q residual is {square:,.0f} times the median.", 1.3),
    _Statistic(_SPIKE, 1.6),
    _Statistic("It is noisy: its second derivative's Q residual is {square:,.0f} times the median.", 4.5),
    _Statistic(_SPIKE, 15.0),
    _Statistic("Its level is {ratio:.2g} times that of other scans of its shape.", 2.2),
)
_T2, _SHAPE, _SPIKE_PEAK, _NOISE, _NOISE_PEAK, _LEVEL = range(len(_STATISTICS))


@dataclass(frozen=True)
class Outlier:
    row: int
    description: str
    is_gross: bool  # whether it should not be trained on


def find_outliers(features: np.ndarray, wavelengths: np.ndarray, strata: np.ndarray) -> list[Outlier]:
    """Return the bad scans of ``features`` (n, band_count), in row order.

    ``strata`` (n,) are indices of classes, species or instruments. A scan must be unusual both among all the
    scans and within its stratum, so that a small, distinct class is no outlier.
    """
    if len(features) < MIN_SCAN_COUNT or len(wavelengths) < _MIN_BAND_COUNT:
        return []
    resampling, grid = fit_working_grid(features.astype(np.float64), wavelengths)
    rows = apply_chain(resampling, features.astype(np.float64))
    ratios, peaks = _compute_ratios(rows - np.median(rows, axis=0))
    levels = _compute_level_residuals(rows, ratios.max(axis=1))
    limits = np.clip(np.quantile(ratios, 0.75, axis=0) ** _LIMIT_EXPONENT, *_LIMIT_RANGE)
    level_limit = _estimate_level_limit(abs(levels))
    scores = np.column_stack([ratios / limits, abs(levels) / level_limit])
    is_testable = np.bincount(strata)[strata] >= MIN_STRATUM_SIZE
    for members in (strata == stratum for stratum in np.unique(strata[is_testable])):
        scores[members, :_LEVEL] /= np.maximum(np.median(ratios[members], axis=0), 1)
        deviations = abs(levels[members] - np.median(levels[members])) / level_limit
        scores[members, _LEVEL] = np.minimum(scores[members, _LEVEL], deviations)
    scores /= 1 + _SMALL_SAMPLE_COUNT / len(rows)
    is_gross = is_testable & (scores > [statistic.exclusion_score for statistic in _STATISTICS]).any(axis=1)
    ratios = np.column_stack([ratios, np.exp(levels)])
    outliers = []
    for row in np.flatnonzero(scores.max(axis=1) > 1).tolist():
        index = _select_cause(scores[row], ratios[row])
        ratio, wavelength = ratios[row, index], round(float(grid[peaks[row]]))
        description = _STATISTICS[index].description.format(
            ratio=ratio, square=ratio**2, wavelength=wavelength
        )
        outliers.append(Outlier(row, description, bool(is_gross[row])))
    return outliers


def _select_cause(scores: np.ndarray, ratios: np.ndarray) -> int:
    """Return the index of the statistic that best describes an outlier. One fault raises several."""
    if scores[_LEVEL] > 1 and ratios[[_SHAPE, _NOISE]].max() < 10 * max(ratios[_LEVEL], 1):
        return _LEVEL
    if scores[_SHAPE] > 1 and ratios[_SHAPE] > max(ratios[_NOISE], ratios[_SPIKE_PEAK] / 2):
        return _SHAPE
    if scores[_NOISE] > 1 and ratios[_NOISE] > ratios[_NOISE_PEAK] / 2:
        return _NOISE
    return int(scores.argmax())


def _compute_ratios(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first five statistics over their medians (n, 5), and the band of each scan's spike (n,)."""
    curvatures = np.diff(centred, 2)
    noise = np.median(abs(curvatures), axis=0)
    curvatures /= np.maximum(noise, np.median(noise) / 2) + _compute_floor(curvatures)
    norms = _compute_robust_norms(centred)[0]
    curvature_norms, peaks = _compute_robust_norms(curvatures)
    return np.hstack([norms, curvature_norms[:, 1:]]), peaks + 1


def _compute_level_residuals(rows: np.ndarray, outlyingness: np.ndarray) -> np.ndarray:
    """Return each scan's log level minus what the principal components of its shape predict, shape (n,).

    Leaves differ in level too much for T² to expose a wrong gain, but their shape changes with it.
    """
    levels = np.sqrt(np.square(rows).mean(axis=1) + EPSILON)
    shapes, log_levels = rows / levels[:, None], np.log(levels)
    residuals = log_levels - np.median(log_levels)
    is_inlier = outlyingness <= max(_INLIER_RATIO, np.quantile(outlyingness, _MIN_INLIER_FRACTION))
    shapes -= shapes[is_inlier].mean(axis=0)
    fit_rows = shapes[is_inlier][:: 1 + len(rows) // _MAX_FIT_ROW_COUNT]
    design = np.column_stack([np.ones(len(rows)), shapes @ _fit_components(fit_rows, len(rows) // 12)[1]])
    for _ in range(2):
        is_fitted = is_inlier & (abs(residuals) <= np.quantile(abs(residuals[is_inlier]), 0.9))
        residuals = log_levels - design @ np.linalg.lstsq(design[is_fitted], log_levels[is_fitted])[0]
    return residuals


def _estimate_level_limit(deviations: np.ndarray) -> float:
    """Return the limit of absolute log levels (n,). A handheld probe's gap gives them a heavy tail."""
    tail = np.sort(deviations)[-max(_MIN_TAIL_COUNT, len(deviations) // 20)]
    return float(max(_LEVEL_QUARTILE_FACTOR * np.quantile(deviations, 0.75), 2 * tail, _MIN_LEVEL_LIMIT))


def _compute_floor(centred: np.ndarray) -> float:
    """Return a negligible magnitude, which bounds the ratios where most scans are identical."""
    return 1e-6 * float(abs(centred).mean()) + float(EPSILON)


def _compute_robust_norms(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the roots of T², Q and Q's largest term over their medians (n, 3), and that term's band (n,)."""
    # The first inliers come from spherical PCA, in which no scan has more influence than another.
    floor, lengths = _compute_floor(centred), np.linalg.norm(centred, axis=1, keepdims=True)
    directions = (centred / (lengths + floor))[:: 1 + len(centred) // _MAX_FIT_ROW_COUNT]
    axes = _fit_components(directions, min(5, len(centred) // 6))[1]
    norms = np.column_stack([lengths, np.linalg.norm(centred - centred @ axes @ axes.T, axis=1)])
    for inlier_ratio in (0, _INLIER_RATIO):
        outlyingness = (norms / (np.median(norms, axis=0) + floor)).max(axis=1)
        inliers = outlyingness <= max(inlier_ratio, np.quantile(outlyingness, _MIN_INLIER_FRACTION))
        norms, peaks = _cross_validate_norms(centred, inliers, floor)
    return norms / (np.median(norms, axis=0) + floor), peaks


def _cross_validate_norms(
    rows: np.ndarray, is_inlier: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    norms, peaks = np.empty((len(rows), 3)), np.empty(len(rows), np.int64)
    folds = np.cumsum(is_inlier) % _FOLD_COUNT
    for fold in range(_FOLD_COUNT):
        train = rows[is_inlier & (folds != fold)][:: 1 + len(rows) // _MAX_FIT_ROW_COUNT]
        mean = train.mean(axis=0)
        variances, axes = _fit_components(train - mean, len(train) // 5)
        test = rows[folds == fold] - mean
        scores = test @ axes
        residuals = abs(test - scores @ axes.T)
        hotelling = np.square(scores) @ (1 / (variances + floor**2))
        columns = np.sqrt(hotelling), np.linalg.norm(residuals, axis=1), residuals.max(axis=1)
        norms[folds == fold], peaks[folds == fold] = np.column_stack(columns), residuals.argmax(axis=1)
    return norms, peaks


def _fit_components(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``count`` leading variances, and their axes (band_count, count)."""
    row_count, width = centred.shape
    count = max(1, min(count, _MAX_COMPONENT_COUNT, width // 4))
    if row_count >= width:
        eigenvalues, axes = np.linalg.eigh(centred.T @ centred)
        return eigenvalues[-count:].clip(0) / row_count, axes[:, -count:]
    eigenvalues, vectors = np.linalg.eigh(centred @ centred.T)
    is_nonzero = eigenvalues[-count:] > 1e-12 * eigenvalues[-1]
    eigenvalues, vectors = eigenvalues[-count:][is_nonzero], vectors[:, -count:][:, is_nonzero]
    return eigenvalues / row_count, centred.T @ vectors / np.sqrt(eigenvalues)
