"""The parameters, training and prediction that the estimators share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from leafdx.api.embedding import InvalidInputError, require_regions
from leafdx.api.fitting import fit_samples
from leafdx.api.model import Model
from leafdx.data.features import ExtractedSample
from leafdx.data.labels import get_label_key, has_combined_labels, normalize_label
from leafdx.data.results import ResultList
from leafdx.data.samples import Kind, Sample, warn_excluded_inputs
from leafdx.training.trainer import Trainer

_SETTING_PREFIX = "settings__"


class SampleEstimator(BaseEstimator, ABC):
    """An estimator whose rows become samples, and whose fitted state is a `Model`, ``model_``."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}  # routed without `set_fit_request`
    _kind: ClassVar[Kind]
    method: str
    settings: Mapping[str, Any] | None
    random_state: int | np.random.RandomState | None
    model_: Model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if ``deep``, also each given setting as ``settings__NAME``."""
        settings = self.settings if deep and isinstance(self.settings, Mapping) else {}
        return super().get_params(deep) | {_SETTING_PREFIX + name: value for name, value in settings.items()}

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``settings__NAME`` sets one of the method's settings, which `fit` validates."""
        keys = [key for key in params if key.startswith(_SETTING_PREFIX)]
        changes = {key.removeprefix(_SETTING_PREFIX): params.pop(key) for key in keys}
        super().set_params(**params)
        if changes:
            self.settings = {**(self.settings or {}), **changes}
        return self

    def diagnose(self, X: Any) -> ResultList:
        """Return a `Result` for each row of ``X``, with its status and note."""
        check_is_fitted(self, "model_")
        return self.model_.diagnose(self._create_samples(X))

    def predict_status(self, X: Any) -> np.ndarray:
        """Return each row's status, shape (n_samples,). Only a prediction with ``"ok"`` is a diagnosis."""
        return np.array([result.status for result in self.diagnose(X)])

    @abstractmethod
    def _create_samples(self, X: Any, *, reset: bool = False) -> list[Sample]:
        """Return one sample for each row. With ``reset``, record the format of ``X`` for later calls."""

    def _create_training_samples(self, X: Any, y: ArrayLike | None) -> list[Sample]:
        """Return the samples of `fit`, without their targets. Raise if ``y`` is None."""
        samples = self._create_samples(X, reset=True)
        if y is None:
            raise InvalidInputError("fit requires y to be passed, but the target y is None.")
        return samples

    def _create_trainer(self, **options: Any) -> Trainer:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Trainer(self._kind, self.method, seed=int(seed), settings=self.settings, **options)

    def _fit_model(self, samples: list[Sample], groups: ArrayLike | None, **fit_options: Any) -> Model:
        """Train on ``samples``, which have their targets."""
        if groups is not None:
            check_consistent_length(samples, groups)
            pairs = zip(samples, column_or_1d(groups, input_name="groups").tolist(), strict=True)
            samples = [replace(sample, group=_format_group(group)) for sample, group in pairs]
        # The caller cross-validates with scikit-learn, so the five refits of `train` would be wasted.
        model, problems = fit_samples(self._create_trainer(), samples, estimate_accuracy=False, **fit_options)
        warn_excluded_inputs(problems)
        return Model.from_trained(model)

    def _extract_samples(self, X: Any) -> list[ExtractedSample]:
        """Return the fitted model's features of each row. Raise if a row is unreadable."""
        check_is_fitted(self, "model_")
        return list(require_regions(self.model_.pipeline.extract_features(self._create_samples(X))))

    def _predict_outputs(self, X: Any) -> np.ndarray:
        """Return the unrounded outputs of the model's task, shape (n_samples, output_count)."""
        extracted_samples = self._extract_samples(X)
        return self.model_.pipeline.predict_outputs(extracted_samples)


class SampleClassifier(ClassifierMixin, SampleEstimator):
    """Maps labels of any dtype to the model's class names and back."""

    healthy_class: Any

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train a model.

        Parameters
        ----------
        X : inputs of length n_samples
            See the class. An unreadable photo or a faulty scan is excluded with a warning.
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            The plant or leaf of each row. No group spans a split of the internal cross-validation.

        Returns
        -------
        self
        """
        samples = self._create_training_samples(X, y)
        y = column_or_1d(y, warn=True)
        check_consistent_length(samples, y)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes, class_indices = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InvalidInputError(f"y has only one class, {classes.tolist()[0]!r}; expected two or more.")
        names = _create_class_names(classes)
        pairs = zip(samples, class_indices, strict=True)
        samples = [replace(sample, label=names[index]) for sample, index in pairs]
        healthy = [] if self.healthy_class is None else np.atleast_1d(self.healthy_class).tolist()
        label_to_name = dict(zip(classes.tolist(), names, strict=True))
        self.model_ = self._fit_model(
            samples, groups, healthy_class=[label_to_name.get(label, str(label)) for label in healthy] or None
        )
        self.classes_, self._output_indices = classes, [self.model_.classes.index(name) for name in names]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return calibrated probabilities, shape (n_samples, n_classes), in the order of ``classes_``."""
        return self._predict_outputs(X)[:, self._output_indices]

    def predict(self, X: Any) -> np.ndarray:
        """Return the best match of each row, shape (n_samples,), whatever its `predict_status`."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]


def _create_class_names(classes: np.ndarray) -> list[str]:
    """Return distinct names. `train` would merge ``Rust`` with ``rust``, which scikit-learn keeps apart.

    A label such as ``rust+scab`` stays one class, since each row has one prediction.
    """
    names = [normalize_label(str(label)) for label in classes]
    if has_combined_labels(names):
        names = [name.replace("+", "&") for name in names]
    if all(names) and len(set(map(get_label_key, names))) == len(names):
        return names
    return [f"{name} ({index})".lstrip() for index, name in enumerate(names)]


def _format_group(group: object) -> str | None:
    """Return None for a missing value, so that such rows do not form one group."""
    return None if str(group) in ("", "None", "nan", "<NA>", "NaT") else str(group)
