"""From a training set to a calibrated model."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from leafdx.data.features import FeatureExtractor
from leafdx.data.labels import get_label_key, has_combined_labels, select_healthy_classes
from leafdx.data.training_set import TrainingSet
from leafdx.inference.canopy import fit_canopy_fallback
from leafdx.inference.pipeline import InferencePipeline
from leafdx.inference.view_schedule import compute_view_steps
from leafdx.methods.base import Estimator, OutOfFoldScores
from leafdx.runtime.errors import LeafdxError
from leafdx.tasks.classification import ClassificationTask, compute_median_lesion_percents
from leafdx.tasks.multilabel import allow_several_diseases
from leafdx.training.calibration import fit_novelty_detector
from leafdx.training.self_training import ROUND_FRACTIONS, select_pseudo_labels
from leafdx.training.summary import summarize_training
from leafdx.training.trained_model import TrainedModel

type TrainingArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, labels and groups
logger = logging.getLogger(__name__)


def fit_model(
    method: str,
    extractor: FeatureExtractor,
    estimator: Estimator,
    training_set: TrainingSet,
    *,
    cross_validate: bool = True,
    healthy_class: str | Iterable[str] | None = None,
    use_cache: bool = True,
) -> TrainedModel:
    """Fit a copy of ``estimator`` to a training set that has its features, and calibrate it."""
    classes = sorted(set(training_set.labels), key=get_label_key)
    if len(classes) < 2:
        raise LeafdxError(
            f"There is only one class, {classes[0]!r}. Add examples of another, such as healthy leaves."
        )
    healthy_classes = select_healthy_classes(classes, healthy_class)
    task = ClassificationTask(
        extractor.kind, classes, healthy_classes, compute_median_lesion_percents(training_set)
    )
    cross_validate |= has_combined_labels(classes)  # the calibration decides how many diseases are named
    assert training_set.features is not None
    features, labels, groups = (
        training_set.features,
        task.encode_targets(training_set),
        training_set.encode_groups(),
    )
    labelled: list[TrainingArrays] = [(features, labels, groups)]
    if (views := training_set.view_features) is not None:
        labelled += [(views[:, index], labels, groups) for index in range(views.shape[1])]
    view_weights = extractor.view_weights[: len(labelled)]
    if training_set.augmented_features is not None:
        augmented_features, source_rows = training_set.select_augmented_features()
        labelled.append((augmented_features, labels[source_rows], groups[source_rows]))

    def fit_pipeline(
        *pseudo_labelled: TrainingArrays,
    ) -> tuple[Estimator, InferencePipeline, list[OutOfFoldScores]]:
        parts = [*labelled, *pseudo_labelled]
        arrays = parts[0] if len(parts) == 1 else [np.concatenate(each) for each in zip(*parts, strict=True)]
        class_counts = np.bincount(np.concatenate([labels, *(part[1] for part in pseudo_labelled)]))
        fitted = replace(estimator).configure_from_extractor(extractor).fit(*arrays)
        predictor = fitted.correct_class_imbalance(class_counts).build_predictor()
        prior = replace(fitted.prior, **extractor.get_prior_overrides())
        folds = [
            combine_views(fold, len(labels), view_weights, task, prior.exit_margin)
            for fold in (fitted.predict_out_of_fold(*arrays) if cross_validate else [])
            if (fold.split[1] < len(labels)).any()
        ]
        is_healthy = [name in healthy_classes for name in classes]
        detector = fit_novelty_detector(
            predictor.predict_scores(features)[1], labels, groups, folds, prior, is_healthy
        )
        calibrated_task = task.fit_calibration(labels, folds, prior)
        calibrated_task = replace(calibrated_task, max_ok_novelty_score=detector.max_typical_score)
        pipeline = InferencePipeline(
            extractor, predictor, calibrated_task, detector, use_cache, prior.exit_margin
        )
        return fitted, pipeline, folds

    fitted, pipeline, folds = fit_pipeline()
    # Pseudo-labels derive from the examples, so only the scores from before self-training are unbiased.
    summary = summarize_training(classes, labels, folds)
    summary.class_statistics = extractor.compute_class_statistics(features, labels)
    if (pool := training_set.unlabelled_features) is not None:
        for fraction in ROUND_FRACTIONS if estimator.supports_refit else ROUND_FRACTIONS[-1:]:
            rows, pseudo_labels = select_pseudo_labels(*pipeline.predict_features(pool), fraction)
            fitted, pipeline, _ = fit_pipeline(
                (pool[rows], pseudo_labels, groups.max() + 1 + np.arange(len(rows)))
            )
        logger.info("Also learned from %d of the %d unlabelled %s.", len(rows), len(pool), extractor.kind)
    pipeline = replace(pipeline, task=allow_several_diseases(pipeline.task, labels, folds))
    if not training_set.targets:
        pipeline = replace(pipeline, canopy=fit_canopy_fallback(extractor, task, features))
    if not estimator.supports_refit:
        training_set = replace(training_set, features=None, unlabelled_features=None)
    return TrainedModel(method, pipeline, fitted, training_set, summary)


def combine_views(
    fold: OutOfFoldScores,
    example_count: int,
    view_weights: Sequence[float],
    task: ClassificationTask,
    exit_margin: float,
) -> OutOfFoldScores:
    """Return the fold of the examples alone, with their views averaged up to the pipeline's early exit.

    The rows are ordered by view and then by example. Augmented and pseudo-labelled rows follow them.
    """
    train, test = fold.split
    scores = fold.scores[test < example_count]
    needs_view = np.ones(len(scores), bool)
    for view, step in enumerate(compute_view_steps(view_weights, exit_margin), 1):
        needs_view &= task.compute_margins(scores) < step.max_margin
        differences = fold.scores[test // example_count == view] - scores
        scores[needs_view] += step.fraction * differences[needs_view]
    return OutOfFoldScores(
        (train[train < example_count], test[test < example_count]), scores, fold.embeddings
    )
