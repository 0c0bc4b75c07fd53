"""Pretreatments as scikit-learn transformers. ``X`` has a row for each scan and a column for each band.

>>> from sklearn.pipeline import make_pipeline
>>> nm = np.linspace(900, 1700, 101)
>>> slope = make_pipeline(SavitzkyGolay(deriv=1, wavelengths=nm)).fit_transform([0.002 * nm])
>>> bool(np.allclose(slope, 0.002))
True
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import savgol_filter
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from leafdx.graphs.operators import RowNormalization, ScatterCorrection
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.grids import (
    create_uniform_grid,
    find_covering_bands,
    format_wavelength_range,
    interpolate_spectra,
    validate_savitzky_golay_window,
)


class _Pretreatment(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Validate the parameters against ``X``, shape (n, band_count), and fit. ``y`` is ignored."""
        self._fit_rows(validate_data(self, X, dtype=np.float64))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the pretreated rows of ``X``, shape (n, output_band_count)."""
        return self._transform_rows(self._validate_rows(X))

    def _validate_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _fit_rows(self, rows: np.ndarray) -> None:
        pass

    def _transform_rows(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _validate_wavelengths(self, wavelengths: ArrayLike | None) -> np.ndarray:
        """Return ``wavelengths`` as an array, or the column indices for None."""
        axis = np.array(range(self.n_features_in_) if wavelengths is None else wavelengths, dtype=np.float64)
        if axis.shape != (self.n_features_in_,) or len(np.unique(axis[np.isfinite(axis)])) < len(axis):
            raise LeafdxError(f"wavelengths must be {self.n_features_in_} distinct values, one per column.")
        return axis


class _GridPretreatment(_Pretreatment):
    """A pretreatment whose output bands, ``wavelengths_``, can differ from its input's ``wavelengths``."""

    wavelengths: ArrayLike | None
    wavelengths_: np.ndarray

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the input names if every output band is an input band, or else the output wavelengths."""
        input_names = super().get_feature_names_out(input_features)
        name_by_band = dict(
            zip(self._validate_wavelengths(self.wavelengths).round(6), input_names, strict=True)
        )
        bands = self.wavelengths_.round(6)
        if all(band in name_by_band for band in bands):
            return np.array([name_by_band[band] for band in bands], dtype=object)
        return np.array([np.format_float_positional(band, trim="-") for band in bands], dtype=object)


class Resample(_GridPretreatment):
    """Interpolate linearly onto another grid, ``wavelengths_``. It never extrapolates.

    Parameters
    ----------
    wavelengths : array-like of shape (band_count,), optional
        Of the columns, in nm and in any order. By default, the column indices.
    target : array-like of shape (output_band_count,), optional
        By default, a uniform ascending grid over the same range.
    """

    def __init__(self, wavelengths: ArrayLike | None = None, target: ArrayLike | None = None) -> None:
        self.wavelengths = wavelengths
        self.target = target

    def _fit_rows(self, rows: np.ndarray) -> None:
        axis = self._validate_wavelengths(self.wavelengths)
        self.order_ = np.argsort(axis)
        self.measured_ = axis[self.order_]
        if self.target is None:
            self.wavelengths_ = create_uniform_grid(self.measured_)
        else:
            self.wavelengths_ = np.array(self.target, dtype=np.float64)
            find_covering_bands(self.measured_, np.sort(self.wavelengths_))

    def _transform_rows(self, rows: np.ndarray) -> np.ndarray:
        return interpolate_spectra(rows[:, self.order_], self.measured_, self.wavelengths_)


class SavitzkyGolay(_GridPretreatment):
    """Smooth or differentiate by local polynomials (Savitzky and Golay 1964).

    Parameters
    ----------
    window_length, polyorder, deriv, mode
        As in `scipy.signal.savgol_filter`. The window must be odd, and is limited to the band count.
    wavelengths : array-like of shape (band_count,), optional
        In nm. The scans are first resampled onto the uniform ascending grid ``wavelengths_``, and
        derivatives are per nm.
    """

    def __init__(
        self,
        window_length: int = 11,
        polyorder: int = 2,
        deriv: int = 0,
        wavelengths: ArrayLike | None = None,
        mode: str = "interp",
    ) -> None:
        self.window_length = window_length
        self.polyorder = polyorder
        self.deriv = deriv
        self.wavelengths = wavelengths
        self.mode = mode

    def _fit_rows(self, rows: np.ndarray) -> None:
        validate_savitzky_golay_window(self.window_length, self.polyorder, self.deriv)
        self.resample_ = Resample(self.wavelengths).set_output(transform="default").fit(rows)
        self.wavelengths_ = self.resample_.wavelengths_

    def _transform_rows(self, rows: np.ndarray) -> np.ndarray:
        band_count = rows.shape[1]
        window = min(self.window_length, band_count - 1 + band_count % 2)
        step = np.ptp(self.wavelengths_) / (band_count - 1) if band_count > 1 else 1.0
        resampled, polyorder = self.resample_.transform(rows), min(self.polyorder, window - 1)
        return savgol_filter(resampled, window, polyorder, self.deriv, step, mode=self.mode)


class StandardNormalVariate(_Pretreatment):
    """Give each scan zero mean and unit standard deviation (Barnes, Dhanoa and Lister 1989)."""

    def _transform_rows(self, rows: np.ndarray) -> np.ndarray:
        return RowNormalization()(rows)


class MultiplicativeScatterCorrection(_Pretreatment):
    """Remove each scan's offset and gain against ``reference_``, the mean of the scans given to `fit`."""

    def _fit_rows(self, rows: np.ndarray) -> None:
        self.reference_ = rows.mean(axis=0)

    def _transform_rows(self, rows: np.ndarray) -> np.ndarray:
        return ScatterCorrection(self.reference_)(rows)


class WavelengthRange(_GridPretreatment):
    """Select the bands within a range, in ascending order, as ``wavelengths_``.

    Parameters
    ----------
    wavelengths : array-like of shape (band_count,), optional
        Of the columns, in nm and in any order. By default, the column indices.
    low, high : float
        Inclusive limits, in nm.
    """

    def __init__(self, wavelengths: ArrayLike | None = None, low: float = 0, high: float = np.inf) -> None:
        self.wavelengths = wavelengths
        self.low = low
        self.high = high

    def _fit_rows(self, rows: np.ndarray) -> None:
        axis = self._validate_wavelengths(self.wavelengths)
        order = np.argsort(axis)
        self.columns_ = order[(self.low <= axis[order]) & (axis[order] <= self.high)]
        if not len(self.columns_):
            raise LeafdxError(
                f"No band lies in {self.low:g}-{self.high:g} nm: the scans cover "
                f"{format_wavelength_range(axis[order])}."
            )
        self.wavelengths_ = axis[self.columns_]

    def _transform_rows(self, rows: np.ndarray) -> np.ndarray:
        return rows[:, self.columns_]


class ScanAverage(_Pretreatment):
    """Replace each scan by the mean of its leaf's scans. Rows keep their order, so labels stay aligned."""

    def transform(self, X: ArrayLike, leaves: ArrayLike | None = None) -> np.ndarray:
        """Average the rows of ``X`` that share a value of ``leaves``, shape (n,); by default, none do."""
        rows = self._validate_rows(X)
        if leaves is None:
            return rows.copy()
        _, leaf_indices, scan_counts = np.unique(leaves, return_inverse=True, return_counts=True)
        totals = np.zeros((len(scan_counts), rows.shape[1]))
        np.add.at(totals, leaf_indices, rows)
        return (totals / scan_counts[:, None])[leaf_indices]

    def fit_transform(self, X: ArrayLike, y: object = None, leaves: ArrayLike | None = None) -> np.ndarray:
        return self.fit(X).transform(X, leaves)
