"""The scikit-learn estimator for the numeric traits of spectra."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_array

from leafdx.api.embedding import InvalidInputError
from leafdx.api.estimators.spectra import SpectraEstimator
from leafdx.inference.trait_head import TraitHead
from leafdx.tasks.regression import MIN_VALUE_COUNT


class SpectraRegressor(RegressorMixin, SpectraEstimator):
    """A scikit-learn regressor of spectra, with the same results as `leafdx.train` with ``target``.

    ``X`` is an array of shape (n_samples, n_bands), raw or pretreated, or a DataFrame with wavelength
    headings, whose other columns are not features.

    Parameters
    ----------
    method : {"auto", "pls"}, default "auto"
    wavelengths, settings, random_state
        As for `SpectraClassifier`.

    Attributes
    ----------
    model_ : Model
        Its traits have the names of the columns of ``y`` or, without those, ``y``, or ``y0``, ``y1``, ...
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
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.wavelengths = wavelengths
        self.settings = settings
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train a model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_bands)
            A faulty scan is excluded with a warning.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            NaN marks a value that was not measured.
        groups : array-like of shape (n_samples,), optional
            The plant or plot of each row. No group spans a split of the internal cross-validation.

        Returns
        -------
        self
        """
        samples = self._create_training_samples(X, y)
        values = check_array(
            y, ensure_2d=False, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y"
        )
        check_consistent_length(samples, values)
        table = values.reshape(len(values), -1)
        if (count := (~np.isnan(table)).sum(axis=0).min()) < MIN_VALUE_COUNT:
            raise InvalidInputError(
                f"y has {count} sample(s) with a value that is not NaN; expected at least {MIN_VALUE_COUNT}."
            )
        names = _create_trait_names(y, table.shape[1])
        rows = (
            {name: v for name, v in zip(names, row, strict=True) if not np.isnan(v)} for row in table.tolist()
        )
        samples = [
            replace(sample, label=None, targets=row) for sample, row in zip(samples, rows, strict=True)
        ]
        self.model_ = self._fit_model(samples, groups)
        indices = [self.model_.traits.index(name) for name in names]
        self._output_indices = indices[0] if values.ndim == 1 else indices
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the values, shape (n_samples,) or (n_samples, n_targets), whatever their status."""
        return self._predict_values(X)[1][:, self._output_indices]

    def predict_interval(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper ends of the 90% intervals, each in the shape of `predict`."""
        head, values = self._predict_values(X)
        lows, highs = head.task.compute_intervals(values)
        return lows[:, self._output_indices], highs[:, self._output_indices]

    def _predict_values(self, X: Any) -> tuple[TraitHead, np.ndarray]:
        extracted_samples = self._extract_samples(X)
        head = self.model_.pipeline.trait_head
        assert head is not None
        return head, head.predict_regions(extracted_samples)


def _create_trait_names(y: Any, count: int) -> list[str]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(set(names)) == count and all(isinstance(name, str) and name for name in names):
        return names
    return ["y"] if count == 1 else [f"y{index}" for index in range(count)]
