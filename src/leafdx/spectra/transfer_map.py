"""The estimate of what a model's own instrument would have measured, from another instrument's scan.

The other instrument's scan is modelled as the reference scan under a smooth change of gain, wavelength scale
and resolution, plus an offset and noise. The training scans give the reference's covariance, and the paired
scans give the rest. The map is the posterior mean (a Wiener filter), so it also fills in missing bands.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.operators import EPSILON

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_MAX_PRIOR_RANK = 100
_MAX_PRIOR_ROW_COUNT = 1000
_PRIOR_FLOOR = 2e-4  # isotropic variance, as a fraction of the training scans' mean variance
_MIN_PRIOR_ROW_COUNT = 60  # with fewer scans, the floor rises
_MAX_NOISE_RANK = 40
_MAX_COSINE_COUNT = 64
_STATIONARY_NOISE_WEIGHT = 0.3  # of noise with the differences' power spectrum, beside their own covariance
_POWER_SMOOTHING = 3.0  # in frequency bins
_RESPONSE_DEGREE = 3  # of the polynomials in wavelength that multiply a scan and its two derivatives
_RESPONSE_PASS_COUNT = 3
_MAX_RESPONSE_PAIR_COUNT = 30  # more add nothing to a dozen coefficients
_EXPLAINED_FRACTION_RANGE = (0.2, 0.5)  # over which the fitted response's weight rises from 0 to 1
_MAX_UNIT_GAIN_DEVIATION = 1.25  # a larger ratio of the instruments' scales is removed before the fit


@dataclass(frozen=True, eq=False)
class ScanPrior:
    """The distribution of reference scans: ``mean + z @ factors``, plus isotropic variance."""

    mean: np.ndarray  # shape (band_count,)
    factors: np.ndarray  # shape (rank, band_count)
    floor_variance: float

    @classmethod
    def fit(cls, rows: np.ndarray) -> ScanPrior:
        rows = rows[:: 1 + len(rows) // _MAX_PRIOR_ROW_COUNT].astype(np.float64)
        mean = rows.mean(axis=0)
        floor = _PRIOR_FLOOR * max(1, _MIN_PRIOR_ROW_COUNT / len(rows)) ** 3 * rows.var(axis=0).mean()
        return cls(mean, _compute_factors(rows - mean, _MAX_PRIOR_RANK), float(floor + EPSILON))


@dataclass(frozen=True, eq=False)
class TransferMap:
    """Maps rows (n, source_band_count), on the model's bands from ``first_band`` on, to all of them."""

    first_band: int
    gain: float  # the source's scale over the reference's
    source_mean: np.ndarray  # the source's scan of the mean training sample, divided by `gain`
    reference_mean: np.ndarray  # shape (band_count,)
    basis: np.ndarray  # principal axes of the source's scans, shape (source_band_count, rank)
    explained_fractions: np.ndarray  # of the variance along each axis that is not isotropic, shape (rank,)
    isotropic_variance: float
    direct_weight: float  # of the centred scan in the estimate
    loadings: np.ndarray  # from the projections on `basis` to the estimate, shape (rank, band_count)
    max_distance: float = np.inf  # see `__call__`

    @classmethod
    def fit(
        cls, prior: ScanPrior, references: np.ndarray, sources: np.ndarray, first_band: int
    ) -> TransferMap:
        """Fit to paired ``references`` (n, band_count) and ``sources`` (n, source_band_count)."""
        bands = slice(first_band, first_band + sources.shape[1])
        references = references[:, bands]
        gain = float((sources.std(axis=1).mean() + EPSILON) / (references.std(axis=1).mean() + EPSILON))
        gain = gain if max(gain, 1 / gain) > _MAX_UNIT_GAIN_DEVIATION else 1.0
        pair_mean, centred = references.mean(axis=0), references - references.mean(axis=0)
        source_mean = sources.mean(axis=0) / gain
        coefficients = _fit_response(centred, sources / gain - source_mean - centred)
        noise = sources / gain - source_mean - _apply_response(centred, coefficients)
        noise_factors, noise_variance = _fit_noise_model(noise)
        signal_factors = _apply_response(prior.factors[:, bands], coefficients)
        _, singular_values, axes = np.linalg.svd(np.vstack([signal_factors, noise_factors]), False)
        variance = prior.floor_variance + noise_variance
        fractions = singular_values**2 / (singular_values**2 + variance)
        loadings = (axes @ signal_factors.T / (singular_values**2 + variance)[:, None]) @ prior.factors
        direct_weight = prior.floor_variance / variance
        loadings[:, bands] -= direct_weight * fractions[:, None] * axes
        source_mean += _apply_response(prior.mean[None, bands] - pair_mean, coefficients)[0]
        return cls(
            first_band, gain, source_mean, prior.mean, axes.T, fractions, variance, direct_weight, loadings
        )

    @property
    def bands(self) -> slice:
        """The model's bands that the source measures."""
        return slice(self.first_band, self.first_band + len(self.source_mean))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Return the estimates, shape (n, band_count).

        The filter would make any material resemble the examples. So beyond `max_distance` it is faded out,
        and only the offset is removed.
        """
        centred = rows / self.gain - self.source_mean
        estimates = centred @ self.basis @ self.loadings
        estimates[:, self.bands] += self.direct_weight * centred
        excess = 1 - np.minimum(self.max_distance / self.compute_distances(rows), 1)
        estimates[:, self.bands] += excess[:, None] * (centred - estimates[:, self.bands])
        return estimates + self.reference_mean

    def compute_distances(self, rows: np.ndarray) -> np.ndarray:
        """Return the Mahalanobis distances (n,) of ``rows`` under the model of the source's scans."""
        centred = rows / self.gain - self.source_mean
        squares = np.square(centred).sum(axis=1) - np.square(centred @ self.basis) @ self.explained_fractions
        return np.sqrt(np.maximum(squares / self.isotropic_variance, EPSILON))

    def fit_discriminant(self, mean: np.ndarray, other_mean: np.ndarray) -> tuple[np.ndarray, float, float]:
        """Return the weights and the offset of the log odds of one mean scan over another.

        Both have the source's covariance. Also return the squared Mahalanobis distance between them.
        """
        difference = (mean - other_mean) / self.gain
        explained = self.basis @ (self.explained_fractions * (difference @ self.basis))
        weights = (difference - explained) / (self.isotropic_variance * self.gain)
        return weights, -weights @ (mean + other_mean) / 2, weights @ (mean - other_mean)

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node, band_count = graph.add_node, len(self.reference_mean)
        centred = node("Sub", node("Div", rows, np.float64(self.gain)), self.source_mean)
        projections = node("MatMul", centred, self.basis)
        explained = node("MatMul", node("Mul", projections, projections), self.explained_fractions[:, None])
        squares = node("Sub", node("ReduceSum", node("Mul", centred, centred), [1]), explained)
        distances = node(
            "Sqrt", node("Max", node("Div", squares, np.float64(self.isotropic_variance)), EPSILON)
        )
        ratios = node("Min", node("Div", np.float64(self.max_distance), distances), np.float64(1))
        padded = node("Pad", centred, [0, self.first_band, 0, band_count - self.bands.stop])
        direct = node("Mul", padded, np.float64(self.direct_weight))
        estimates = node("Add", node("MatMul", projections, self.loadings), direct)
        is_measured = np.zeros(band_count)
        is_measured[self.bands] = 1
        excess = node("Mul", node("Sub", np.float64(1), ratios), is_measured)
        faded = node("Mul", excess, node("Sub", padded, estimates))
        return node("Sum", estimates, faded, self.reference_mean)


def _compute_factors(centred: np.ndarray, max_rank: int) -> np.ndarray:
    """Return the leading rows F (rank, band_count) such that F'F is the covariance of ``centred``."""
    vectors = np.linalg.eigh(centred @ centred.T)[1][:, -max_rank:]
    return vectors.T @ centred / np.sqrt(max(len(centred) - 1, 1))


def _compute_response_terms(rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Return ``rows`` with their two derivatives, and the polynomials (degree + 1, band_count)."""
    slopes = np.gradient(rows, axis=1)
    polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, rows.shape[1]), _RESPONSE_DEGREE)
    return [rows, slopes, np.gradient(slopes, axis=1)], polynomials.T


def _apply_response(rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    terms, polynomials = _compute_response_terms(rows)
    return rows + sum(term * weights for term, weights in zip(terms, coefficients @ polynomials, strict=True))


def _fit_response(references: np.ndarray, differences: np.ndarray) -> np.ndarray:
    """Return the coefficients (3, degree + 1) of centred pairs, by generalized least squares.

    They are shrunk to zero where they explain little, as between two units of one instrument model.
    """
    from scipy.fft import dct

    step = -(-len(references) // _MAX_RESPONSE_PAIR_COUNT)
    references, differences = references[::step], differences[::step]
    terms, polynomials = _compute_response_terms(references)
    noise = differences
    for _ in range(_RESPONSE_PASS_COUNT):  # each weights the frequencies by the previous one's noise
        stds = np.sqrt(_compute_power_spectrum(noise))
        columns = [(dct(term * each, norm="ortho") / stds).ravel() for term in terms for each in polynomials]
        design, target = np.transpose(columns), (dct(differences, norm="ortho") / stds).ravel()
        coefficients = np.linalg.lstsq(design, target)[0]
        noise = references + differences - _apply_response(references, coefficients.reshape(len(terms), -1))
    chance_fraction = min(len(columns) / len(target), 1)
    fraction = np.square(design @ coefficients).sum() / (target @ target + EPSILON) - chance_fraction
    return np.interp(fraction, _EXPLAINED_FRACTION_RANGE, (0, 1)) * coefficients.reshape(len(terms), -1)


def _compute_power_spectrum(centred: np.ndarray) -> np.ndarray:
    """Return the smoothed variance of each cosine coefficient, shape (band_count,)."""
    from scipy.fft import dct
    from scipy.ndimage import gaussian_filter1d

    power = np.square(dct(centred, norm="ortho")).sum(axis=0) / max(len(centred) - 1, 1)
    return np.exp(gaussian_filter1d(np.log(power + EPSILON), _POWER_SMOOTHING))


def _fit_noise_model(noise: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the factors and the isotropic variance of centred ``noise`` (n, band_count).

    A few pairs span only a few directions of it, so stationary noise of the same spectrum is added.
    """
    from scipy.fft import idct

    power = _STATIONARY_NOISE_WEIGHT * _compute_power_spectrum(noise)
    variance = float(np.median(power))
    frequencies = np.argsort(-power)[:_MAX_COSINE_COUNT]
    spectra = np.zeros((len(frequencies), len(power)))
    spectra[np.arange(len(frequencies)), frequencies] = np.sqrt((power[frequencies] - variance).clip(0))
    return np.vstack([_compute_factors(noise, _MAX_NOISE_RANK), idct(spectra, norm="ortho")]), variance
