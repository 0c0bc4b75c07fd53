"""Reference values that the other examples contradict, such as a misplaced decimal mark."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leafdx.data.features import FeatureExtractor
from leafdx.data.samples import Sample
from leafdx.data.training_set import TrainingSet
from leafdx.data.traits import format_trait_value
from leafdx.methods.base import Estimator
from leafdx.tasks.regression import MIN_VALUE_COUNT
from leafdx.training.sample_collection import build_training_set, partition_valid_samples
from leafdx.training.trained_model import TrainedModel
from leafdx.training.trainer import Trainer
from leafdx.training.traits import fit_traits

# Thresholds of an out-of-fold residual, in robust standard deviations of the residuals:
DOUBT_THRESHOLD = 5.5
_SHIFTED_DECIMAL_THRESHOLD = 3.5  # for an extreme value that a factor of ten would explain
# and in those of the values:
_HARMLESS_THRESHOLD = 0.5
_GROSS_THRESHOLD = 5.0  # such an error distorts the fit, and so the other residuals
_MIN_TESTABLE_COUNT = 3 * MIN_VALUE_COUNT
_MAX_ROUND_COUNT = 3
_MAX_WARNING_COUNT = 20
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DoubtfulValue:
    row: int  # in the training set
    trait: str
    value: float
    expected: float  # predicted without the row's group

    def describe(self) -> str:
        expected = format_trait_value(self.expected, 3)
        return f"Its {self.trait} is {self.value:g}, but the other examples suggest about {expected}."


def find_doubtful_values(trainer: Trainer, samples: Sequence[Sample]) -> list[tuple[Sample, DoubtfulValue]]:
    """Fit the traits of the valid ``samples``, and return each doubtful value with its sample."""
    extractor, extracted_samples = trainer.fit_extractor(samples)
    valid = [each for each in partition_valid_samples(extracted_samples)[0] if each.sample.targets]
    if not valid:
        return []
    training_set = _select_testable_traits(build_training_set(valid))
    doubtful = _find_by_refitting(extractor, trainer.create_regressor(), training_set, None)
    return [(valid[each.row].sample, each) for each in doubtful]


def warn_doubtful_values(model: TrainedModel) -> None:
    """Log the doubtful values of a model that has just been fitted."""
    head, examples = model.pipeline.trait_head, model.training_set
    if head is None or model.regressor is None or examples.features is None:
        return
    arrays = examples.features, head.task.encode_targets(examples), examples.encode_groups()
    expected = head.task.calibrate_scores(model.regressor.predict_out_of_fold(*arrays)[0].scores)
    doubtful = _find_by_refitting(model.pipeline.extractor, model.regressor, examples, expected)
    for each in doubtful[:_MAX_WARNING_COUNT]:
        logger.warning("%s: %s It was learned: check it.", examples.names[each.row], each.describe())
    if len(doubtful) > _MAX_WARNING_COUNT:
        logger.warning("%d values are doubtful. `leafdx check --target` lists them all.", len(doubtful))


def _select_testable_traits(training_set: TrainingSet) -> TrainingSet:
    present = {name: [v for v in values if v is not None] for name, values in training_set.targets.items()}
    names = [
        name for name, values in present.items() if len(values) >= _MIN_TESTABLE_COUNT and np.ptp(values)
    ]
    return replace(training_set, targets={name: training_set.targets[name] for name in names})


def _find_by_refitting(
    extractor: FeatureExtractor, regressor: Estimator, training_set: TrainingSet, expected: np.ndarray | None
) -> list[DoubtfulValue]:
    """Blank each round's gross errors, and refit. ``expected`` is the first round's prediction."""
    doubtful = []
    for round_index in range(_MAX_ROUND_COUNT):
        if not training_set.targets:
            break
        if expected is None:
            expected = fit_traits(extractor, regressor, training_set).out_of_fold_values
        remaining = {}
        columns = zip(training_set.targets, training_set.stack_targets().T, expected.T, strict=True)
        for name, values, predicted in columns:
            rows, is_gross = _select_doubtful_rows(values, predicted, round_index + 1 < _MAX_ROUND_COUNT)
            doubtful += [
                DoubtfulValue(row, name, float(values[row]), float(predicted[row])) for row in rows.tolist()
            ]
            if is_gross:
                remaining[name] = [
                    None if row in rows else v for row, v in enumerate(training_set.targets[name])
                ]
        training_set, expected = _select_testable_traits(replace(training_set, targets=remaining)), None
    return sorted(doubtful, key=lambda each: each.row)


def _select_doubtful_rows(
    values: np.ndarray, predicted: np.ndarray, may_refit: bool
) -> tuple[np.ndarray, bool]:
    """Return the doubtful rows, and whether they are only the gross errors, which call for a refit."""
    residuals = abs(values - predicted)
    # Of a normal distribution, 87% lies within 1.5 standard deviations. A lower quantile would understate
    # the errors of a trait whose variance grows with its level.
    residual_std, value_std = (
        np.nanquantile([residuals, abs(values - np.nanmedian(values))], 0.87, axis=1) / 1.5
    )
    if (~np.isnan(values)).sum() < _MIN_TESTABLE_COUNT or not value_std:
        return np.zeros(0, np.int64), False
    gross_limit = max(_GROSS_THRESHOLD * value_std, DOUBT_THRESHOLD * residual_std, np.nanmax(residuals) / 2)
    if may_refit and (residuals > gross_limit).any():
        return np.flatnonzero(residuals > gross_limit), True
    is_shifted = np.minimum(abs(10 * values - predicted), abs(values / 10 - predicted)) < 2 * residual_std
    is_extreme = (values < np.nanquantile(values, 0.03)) | (values > np.nanquantile(values, 0.97))
    thresholds = np.where(is_shifted & is_extreme, _SHIFTED_DECIMAL_THRESHOLD, DOUBT_THRESHOLD) * residual_std
    return np.flatnonzero(residuals > np.maximum(thresholds, _HARMLESS_THRESHOLD * value_std)), False
