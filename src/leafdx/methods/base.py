"""The estimator interface, and the pairing of an estimator with a feature extractor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, get_type_hints

import numpy as np
from annotated_types import Interval

from leafdx.data.features import FeatureExtractor
from leafdx.data.splits import Split, create_grouped_folds
from leafdx.methods.predictors import GraphPredictor, Predictor
from leafdx.runtime.errors import LeafdxError

# Types of settings. `Method.create_estimator` enforces the constraints in a setting's annotation.
Count = Annotated[int, Interval(ge=1, le=10_000_000)]
PositiveFloat = Annotated[float, Interval(gt=0, lt=10**9)]


@dataclass(frozen=True)
class CalibrationPrior:
    """Calibration parameters that dominate while the training examples are too few to estimate them."""

    inverse_temperature: float = 1.0  # the factor from scores to calibrated logits
    inverse_temperature_log_std: float = 1.0
    neighbour_distance: float | None = None  # within a class; None derives it from between-class distances
    distance_log_std: float = 0.35
    novelty_threshold: float = 2.5  # in standard deviations of the log distance above its mean
    confidence_threshold: float = 0.8  # the minimum for the status `ok`, for a class without errors
    confidence_error_slope: float = 0.0  # see `estimate_confidence_thresholds`, as for the next two
    healthy_logit_offset: float = 0.0
    error_rate: float = 0.1
    novelty_score_weight: float = 0.0  # see `NoveltyDetector.score_weight`
    # The best class's score above the mean score, for a typical input with one example a class and with
    # many. None takes it from the out-of-fold scores.
    score_excess_range: Sequence[float] | None = None
    symptom_width: int = 0  # see `NoveltyDetector`, as for the next
    symptom_weight: float = 0.0
    max_ok_novelty_score: float = 1.0  # see `ClassificationTask`
    atypical_fraction: float = 0.0  # of held-out examples whose novelty score is too high for `ok`
    exit_margin: float = 0.0  # see `InferencePipeline.exit_margin`


@dataclass(frozen=True)
class OutOfFoldScores:
    """The output for one fold, from an estimator that was fitted without its test rows."""

    split: Split
    scores: np.ndarray  # shape (test_count, class_count)
    embeddings: np.ndarray | None = None  # of all rows; None if the embedding does not depend on the labels


@dataclass(eq=False)
class Estimator(ABC):
    """An estimator by scikit-learn's conventions: fields are settings, and fitted attributes end in ``_``.

    It does not inherit from scikit-learn, so that loading a model does not import that library.
    """

    seed: Annotated[int, Interval(ge=0, lt=2**32)] = 0

    # Whether a fit is fast and needs no extra. The model then retains its training features, and is
    # refitted to learn more. Any other estimator can learn more only if it overrides `partial_fit`.
    supports_refit: ClassVar[bool] = True
    prior: ClassVar[CalibrationPrior] = CalibrationPrior()
    # Model file key to fitted attribute, added to the base classes'. Settings are stored by their names.
    stored_keys: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def fit(self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        """Fit the estimator.

        Parameters
        ----------
        features : ndarray of shape (n, feature_count)
        labels : ndarray of shape (n,)
            Class indices from 0 to ``class_count - 1``, each present.
        groups : ndarray of shape (n,)
            Group indices. No group may span an internal split.
        """

    @abstractmethod
    def build_predictor(self) -> Predictor:
        """Return the predictor of this fitted estimator."""

    def validate_settings(self) -> None:  # noqa: B027
        """Raise if settings conflict or an extra is missing. It runs before any input is read."""

    def configure_extractor(self, extractor: FeatureExtractor) -> FeatureExtractor:
        """Return ``extractor`` with the settings that concern it applied."""
        return extractor

    def configure_from_extractor(self, extractor: FeatureExtractor) -> Self:
        """Copy what `fit` needs from the fitted extractor, such as its wavelengths."""
        return self

    def correct_class_imbalance(self, class_counts: np.ndarray) -> Self:
        """After a fit, compensate for unequal ``class_counts`` (class_count,), before augmentation."""
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the class index of each row, shape (n,)."""
        return self.build_predictor().predict_scores(features)[0].argmax(axis=1)

    def partial_fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        """Add examples without changing the embedding. New classes take the next indices."""
        raise NotImplementedError

    def create_fold_estimator(self) -> Self:
        """Return an unfitted copy for cross-validation. A slow estimator reduces its training budget."""
        return replace(self)

    def predict_out_of_fold(
        self, features: np.ndarray, labels: np.ndarray, groups: np.ndarray
    ) -> list[OutOfFoldScores]:
        """Return the out-of-fold scores of each fold. The arguments are those given to `fit`."""
        splits = create_grouped_folds(labels, groups, 5 if self.supports_refit else 4, self.seed)
        splits = [split for split in splits if len(np.unique(labels[split[0]])) > labels.max()]
        folds = []
        for train, test in splits if self.supports_refit else splits[:1]:
            fold_estimator = self.create_fold_estimator().fit(features[train], labels[train], groups[train])
            scores, embeddings = fold_estimator.build_predictor().predict_scores(features)
            folds.append(OutOfFoldScores((train, test), scores[test], embeddings))
        return folds


@dataclass(eq=False)
class GraphEstimator(Estimator):
    """An estimator whose `fit` sets ``graph_``, the ONNX graph of a `GraphPredictor`."""

    stored_keys: ClassVar[Mapping[str, str]] = {"graph_": "graph_"}
    prediction_batch_size: ClassVar[int] = 256

    if TYPE_CHECKING:
        graph_: bytes = b""

    def build_predictor(self) -> Predictor:
        return GraphPredictor(self.graph_, self.prediction_batch_size)


@dataclass(frozen=True)
class Method:
    """A feature extractor and an estimator, which `leafdx.methods.registry` names."""

    extractor_class: type[FeatureExtractor]
    estimator_class: type[Estimator]

    def create_estimator(self, settings: Mapping[str, Any]) -> Estimator:
        """Return an unfitted estimator with validated ``settings``. Strings are parsed by type."""
        defaults = {setting.name: setting.default for setting in fields(self.estimator_class) if setting.repr}
        parsed: dict[str, Any] = {}
        for name, value in settings.items():
            if name not in defaults:
                raise LeafdxError(f"This method has no setting {name!r}. It has: {', '.join(defaults)}.")
            # Skipping defaults keeps pydantic, which is slow to import, out of most runs.
            if type(value) is not type(defaults[name]) or value != defaults[name]:
                parsed[name] = self._parse_setting(name, value)
        estimator = self.estimator_class(**parsed)
        estimator.validate_settings()
        return estimator

    def _parse_setting(self, name: str, value: object) -> object:
        from pydantic import TypeAdapter, ValidationError

        adapter = TypeAdapter[object](get_type_hints(self.estimator_class, include_extras=True)[name])
        try:
            return adapter.validate_python(value, strict=isinstance(value, bool))  # True is not a count
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
            raise LeafdxError(f"The setting {name} cannot be {value!r}. {reason}.") from error
