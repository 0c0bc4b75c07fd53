"""The scikit-learn estimators for spectra."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, validate_data

from leafdx.api.embedding import InvalidInputError
from leafdx.api.estimators.base import SampleClassifier, SampleEstimator
from leafdx.data.samples import Kind, Sample, Spectrum
from leafdx.inputs.discovery import iter_samples
from leafdx.inputs.in_memory import is_dataframe
from leafdx.spectra.extractor import MIN_BAND_COUNT, SpectrumExtractor
from leafdx.spectra.readers.axis import WavelengthAxis
from leafdx.spectra.readers.headings import find_band_columns
from leafdx.training.trainer import Trainer

_MAX_NEGATIVE_FRACTION = 0.1  # of a raw scan's values; centring or differentiating makes about half negative


class PretreatedExtractor(SpectrumExtractor):
    """For rows that may not be raw scans: none is rejected as dim or inverted, nor rescaled if signed."""

    def fit(self, samples: Sequence[Sample]) -> Self:
        super().fit(samples)
        # The reference values are stored in the model file, so the base class behaves alike after loading.
        self.median_std, self.class_shapes = 0.0, np.zeros_like(self.class_shapes)
        if _is_signed(np.concatenate([cast(Spectrum, sample.source).values for sample in samples])):
            self.median_mean = 0.0
        return self


class SpectraEstimator(SampleEstimator):
    """The parameters and the input handling of the estimators for spectra."""

    _kind: ClassVar[Kind] = "spectra"
    wavelengths: ArrayLike | None
    _axis: WavelengthAxis | None

    def _create_samples(self, X: Any, *, reset: bool = False) -> list[Sample]:
        uses_headings = is_dataframe(X) and self.wavelengths is None and (reset or self._axis is not None)
        bands = find_band_columns(list(map(str, X.columns))) if uses_headings else None
        if bands is not None and not reset:  # other wavelengths than in `fit` are interpolated
            values = check_array(X.iloc[:, bands.indexes], input_name="X", estimator=self)
        else:
            band_table = X if bands is None else X.iloc[:, bands.indexes]
            values = validate_data(self, band_table, reset=reset, ensure_min_features=2 if reset else 1)
        if reset:
            self._axis = self._create_axis() if bands is None else bands.axis
            self._is_raw = self._axis is not None and not _is_signed(values)
        if bands is not None and self._is_raw:
            return _read_table(X)
        axis = self._axis if bands is None else bands.axis
        if axis is None:
            values = values if values.shape[1] >= MIN_BAND_COUNT else values.repeat(MIN_BAND_COUNT, axis=1)
            grid, rows = np.arange(1.0, values.shape[1] + 1), list(values)
        else:
            grid, rows = axis.wavelengths, list(map(axis.sort_values, values))
        return [Sample(f"X[{index}]", Spectrum(grid, row)) for index, row in enumerate(rows)]

    def _create_axis(self) -> WavelengthAxis | None:
        if self.wavelengths is None:
            return None
        if (shape := np.shape(self.wavelengths)) != (self.n_features_in_,):
            raise InvalidInputError(
                f"wavelengths has shape {shape}, but X has {self.n_features_in_} columns."
            )
        return WavelengthAxis(np.asarray(self.wavelengths))

    def _create_trainer(self, **options: Any) -> Trainer:
        trainer = super()._create_trainer(**options)
        if not self._is_raw:
            trainer.method = replace(trainer.method, extractor_class=PretreatedExtractor)
        return trainer


class SpectraClassifier(SpectraEstimator, SampleClassifier):
    """A scikit-learn classifier of spectra, with the same results as `leafdx.train`.

    ``X`` is an array of shape (n_samples, n_bands), raw or pretreated, or a DataFrame with wavelength
    headings, whose other columns are not features.

    Parameters
    ----------
    method : str, default "auto"
    wavelengths : array-like of shape (n_bands,), optional
        The position of each column, in nm, µm or 1/cm. By default they come from the headings of a
        DataFrame; without those, the columns are taken to be evenly spaced.
    settings : mapping, optional
        The method's own settings. `set_params` and searches address each as ``settings__NAME``.
    healthy_class : label or list of labels, optional
        The classes without disease. By default they are inferred from their names.
    random_state : int, RandomState or None, default 0
        The ``seed`` of `leafdx.train`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    model_ : Model
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the headings of the bands are strings.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        wavelengths: ArrayLike | None = None,
        settings: Mapping[str, Any] | None = None,
        healthy_class: Any = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.wavelengths = wavelengths
        self.settings = settings
        self.healthy_class = healthy_class
        self.random_state = random_state


def _is_signed(values: np.ndarray) -> bool:
    return bool((values < 0).mean() > _MAX_NEGATIVE_FRACTION)


def _read_table(frame: Any) -> list[Sample]:
    """Read ``frame`` as its CSV, which gives the scale, the quantity, the instrument and the plants."""
    samples = list(iter_samples(frame, kind="spectra"))
    if len(samples) != len(frame):
        raise InvalidInputError(
            f"X has {len(frame)} rows but {len(samples)} scans; expected one scan in each row, and no totals."
        )
    return samples
