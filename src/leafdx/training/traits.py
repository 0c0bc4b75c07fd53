"""Fitting the numeric traits of a training set, alone or beside its classes."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leafdx.data.features import FeatureExtractor
from leafdx.data.training_set import TrainingSet
from leafdx.inference.novelty_detection import compute_distances
from leafdx.inference.pipeline import InferencePipeline
from leafdx.inference.trait_head import TraitHead, build_regressor_inputs
from leafdx.methods.base import Estimator
from leafdx.methods.registry import load_one_class_estimator
from leafdx.metrics import compute_regression_metrics
from leafdx.tasks.one_class import OneClassTask
from leafdx.tasks.regression import RegressionTask
from leafdx.training.calibration import fit_novelty_detector
from leafdx.training.fitting import fit_model
from leafdx.training.summary import TrainingSummary
from leafdx.training.trained_model import TrainedModel

_SCALE_PROBE_COUNT = 200
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TraitFit:
    """A fitted regressor with its calibrated task."""

    regressor: Estimator
    task: RegressionTask
    values: np.ndarray  # measured, shape (example_count, trait_count); NaN for a blank
    out_of_fold_values: np.ndarray  # the same shape


def fit_model_with_traits(
    method: str,
    extractor: FeatureExtractor,
    classifier: Estimator,
    regressor: Estimator | None,
    training_set: TrainingSet,
    **options: Any,
) -> TrainedModel:
    """As `fit_model`. With a ``regressor``, also fit the traits, and labels are optional."""
    if regressor is None:
        return fit_model(method, extractor, classifier, training_set, **options)
    fit = fit_traits(extractor, regressor, training_set)
    if len(classes := set(training_set.labels) - {""}) == 1:
        logger.info("Every label is %r, so the model has traits and no classes.", *classes)
        training_set = replace(training_set, labels=[""] * len(training_set))
    if labelled_rows := training_set.list_labelled_rows():
        model = fit_model(method, extractor, classifier, training_set.select_rows(labelled_rows), **options)
        detector = model.pipeline.novelty_detector
        detector = replace(detector, reference_rows=np.array(labelled_rows)[detector.reference_rows])
        model = replace(model, pipeline=replace(model.pipeline, novelty_detector=detector))
    else:
        model = _fit_one_class_model(method, extractor, regressor.seed, training_set, options["use_cache"])
    head = TraitHead(fit.regressor.build_predictor(), fit.task, extractor.kind)
    return replace(
        model,
        pipeline=replace(model.pipeline, trait_head=head),
        training_set=training_set,
        summary=replace(model.summary, traits=_summarize_traits(fit)),
        regressor=fit.regressor,
    )


def fit_traits(extractor: FeatureExtractor, regressor: Estimator, training_set: TrainingSet) -> TraitFit:
    """Fit a copy of ``regressor`` to a training set that has its features, and calibrate it."""
    assert training_set.features is not None
    task = RegressionTask.from_training_set(training_set)
    features = build_regressor_inputs(extractor.kind, training_set.features, training_set.affected_percents)
    arrays = features, task.encode_targets(training_set), _encode_groups(training_set)
    fitted = replace(regressor).configure_from_extractor(extractor).fit(*arrays)
    (fold,) = fitted.predict_out_of_fold(*arrays)
    values, out_of_fold_values = training_set.stack_targets(), task.calibrate_scores(fold.scores)
    return TraitFit(fitted, task.fit_calibration(values - out_of_fold_values), values, out_of_fold_values)


def _encode_groups(training_set: TrainingSet) -> np.ndarray:
    """Return the group indices or, if all values of a trait lie in one group, one index for each row."""
    groups = training_set.encode_groups()
    has_groups = all(np.ptp(groups[~np.isnan(column)]) for column in training_set.stack_targets().T)
    return groups if has_groups else np.arange(len(groups))


def _fit_one_class_model(
    method: str, extractor: FeatureExtractor, seed: int, training_set: TrainingSet, use_cache: bool
) -> TrainedModel:
    features, groups = training_set.features, _encode_groups(training_set)
    assert features is not None
    labels = np.zeros(len(features), np.int64)
    estimator = load_one_class_estimator(extractor.kind)(seed).configure_from_extractor(extractor)
    predictor = estimator.fit(features, labels, groups).build_predictor()
    embeddings = predictor.predict_scores(features)[1]
    # With no other class to give a prior distance, it is the median distance to the nearest other group.
    probes = slice(None, None, 1 + len(features) // _SCALE_PROBE_COUNT)
    distances = compute_distances(embeddings[probes], embeddings)
    nearest = np.where(groups[probes, None] == groups, np.inf, distances).min(axis=1)
    prior = replace(estimator.prior, neighbour_distance=max(float(np.median(nearest)), 1e-12))
    folds = estimator.predict_out_of_fold(features, labels, groups)
    detector = fit_novelty_detector(embeddings, labels, groups, folds, prior, [False])
    # Explanations contrast the examples on either side of the first trait's mean.
    values, summary = training_set.stack_targets()[:, 0], TrainingSummary({})
    rows = np.flatnonzero(~np.isnan(values))
    halves = (values[rows] > values[rows].mean()).astype(np.int64)
    summary.class_statistics = extractor.compute_class_statistics(features[rows], halves)
    pipeline = InferencePipeline(extractor, predictor, OneClassTask(extractor.kind), detector, use_cache)
    return TrainedModel(method, pipeline, estimator, training_set, summary)


def _summarize_traits(fit: TraitFit) -> dict[str, dict[str, Any]]:
    task, traits = fit.task, {}
    for index, name in enumerate(task.names):
        is_present = ~np.isnan(fit.values[:, index])
        traits[name] = {
            "examples": int(is_present.sum()),
            "minimum": task.minimums[index],
            "maximum": task.maximums[index],
            **compute_regression_metrics(
                fit.values[is_present, index], fit.out_of_fold_values[is_present, index]
            ),
            "interval_half_width": task.half_widths[index],
        }
    return traits
