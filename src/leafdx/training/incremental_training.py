"""Adding examples to a trained model, without its original files."""

import copy
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from leafdx.data.labels import select_healthy_classes
from leafdx.data.samples import Problem, Sample
from leafdx.data.training_set import TrainingSet
from leafdx.methods.base import Estimator
from leafdx.methods.registry import load_regressor
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress
from leafdx.tasks.classification import compute_median_lesion_percents
from leafdx.tasks.multilabel import allow_several_diseases
from leafdx.training.sample_collection import (
    build_training_set,
    create_view_function,
    partition_valid_samples,
    warn_suspect_scans,
)
from leafdx.training.summary import summarize_training
from leafdx.training.trained_model import TrainedModel
from leafdx.training.traits import fit_model_with_traits

logger = logging.getLogger(__name__)


def train_incrementally(
    model: TrainedModel, samples: Sequence[Sample], healthy_class: str | Iterable[str] | None = None
) -> tuple[TrainedModel, list[Problem]]:
    """Return the model with ``samples`` added, and those excluded. A known example takes its new label."""
    pipeline, previous = model.pipeline, model.training_set
    supports_partial_fit = type(model.classifier).partial_fit is not Estimator.partial_fit
    if previous.features is None and not (supports_partial_fit and all(previous.digests)):
        is_incremental = model.classifier.supports_refit or supports_partial_fit
        cause = "This model keeps no examples" if is_incremental else f"The method {model.method} learns once"
        raise LeafdxError(
            f"{cause}, so it cannot be taught. Run `leafdx train` on all your examples instead."
        )
    regressor = model.regressor
    if regressor is None and any(sample.targets for sample in samples):
        regressor = load_regressor(model.kind, model.method)(model.classifier.seed)
    if not model.classes:
        samples = _drop_labels(samples)
    extracted_samples = list(
        track_progress(pipeline.extract_features(samples), "Reading examples", len(samples))
    )
    pipeline.extractor.screen_examples(extracted_samples, previous)
    warn_suspect_scans(extracted_samples)
    added = build_training_set(
        extracted_samples,
        create_thumbnail=None if previous.thumbnails is None else pipeline.extractor.create_thumbnail,
        extract_extra_views=create_view_function(pipeline.extractor, pipeline.use_cache),
        augment_sample=lambda sample: pipeline.extractor.extract_augmented_features(
            sample, pipeline.use_cache
        ),
        known_classes=model.classes,
    )
    new_classes = sorted(set(added.labels) - {"", *model.classes})
    if healthy_class:
        healthy_classes = select_healthy_classes(model.classes + new_classes, healthy_class)
    else:
        healthy_classes = model.healthy_classes + select_healthy_classes(new_classes)
    update_model = _fit_partially if previous.features is None else _refit_model
    updated = update_model(replace(model, regressor=regressor), added, healthy_classes)
    return updated, partition_valid_samples(extracted_samples)[1]


def _drop_labels(samples: Sequence[Sample]) -> list[Sample]:
    """A few labelled examples would replace all the others as the reference for novelty."""
    if any(sample.label for sample in samples):
        logger.warning("The model has no classes, so labels are ignored. To add classes, run `leafdx train`.")
    if not (measured := [replace(sample, label=None) for sample in samples if sample.targets]):
        raise LeafdxError(
            "The model has only traits, and the examples have no value of them. Add the columns."
        )
    return measured


def _fill_blanks(added: TrainingSet, previous: TrainingSet) -> TrainingSet:
    """Return ``added``, in which a known example keeps the label and the trait values that it lacks."""
    digest_to_row = {digest: row for row, digest in enumerate(previous.digests)}
    rows = [digest_to_row.get(digest) for digest in added.digests]

    def fill_column[T](new: list[T], old: list[T]) -> list[T]:
        pairs = zip(new, rows, strict=True)
        return [old[row] if row is not None and cell in (None, "") else cell for cell, row in pairs]

    blanks: list[float | None] = [None] * len(added)
    targets = {
        name: fill_column(added.targets.get(name, blanks), old) for name, old in previous.targets.items()
    }
    return replace(added, labels=fill_column(added.labels, previous.labels), targets=added.targets | targets)


def _refit_model(model: TrainedModel, added: TrainingSet, healthy_classes: list[str]) -> TrainedModel:
    previous, added = model.training_set, _fill_blanks(added, model.training_set)
    new_labels = dict(zip(added.digests, added.labels, strict=True))
    for name, label, digest in zip(previous.names, previous.labels, previous.digests, strict=True):
        if label and new_labels.get(digest, label) != label:
            logger.warning("%s was taught as %s before, and is now %s.", name, label, new_labels[digest])
    retained_rows = [row for row, digest in enumerate(previous.digests) if digest not in new_labels]
    training_set = previous.select_rows(retained_rows).concatenate(added)
    refitted = fit_model_with_traits(
        model.method,
        model.pipeline.extractor,
        model.classifier,
        model.regressor,
        training_set,
        healthy_class=[name for name in healthy_classes if name in training_set.labels],
        use_cache=model.pipeline.use_cache,
    )
    return replace(refitted, about=model.about)


def _fit_partially(model: TrainedModel, added: TrainingSet, healthy_classes: list[str]) -> TrainedModel:
    pipeline, previous = model.pipeline, model.training_set
    known_labels = dict(zip(previous.digests, previous.labels, strict=True))
    for name, label, digest in zip(added.names, added.labels, added.digests, strict=True):
        if known_labels.get(digest, label) != label:
            raise LeafdxError(
                f"{name} was learned as {known_labels[digest]}. To relabel it, run `leafdx train` again."
            )
    added = added.select_rows([row for row, digest in enumerate(added.digests) if digest not in known_labels])
    training_set, new_classes = previous.concatenate(added), sorted(set(added.labels) - set(model.classes))
    thresholds = pipeline.task.confidence_thresholds
    task = replace(
        pipeline.task,
        classes=model.classes + new_classes,
        healthy_classes=healthy_classes,
        median_lesion_percents=compute_median_lesion_percents(training_set),
        confidence_thresholds=thresholds + [max(thresholds)] * len(new_classes),
    )
    if not len(added):
        return replace(model, pipeline=replace(pipeline, task=task))
    task = allow_several_diseases(task, task.encode_targets(training_set), [])
    assert added.features is not None
    labels = task.encode_targets(added)
    estimator = copy.deepcopy(model.classifier).partial_fit(added.features, labels)
    predictor = estimator.build_predictor()
    detector = pipeline.novelty_detector.add_references(
        predictor.predict_scores(added.features)[1], labels, len(previous) + np.arange(len(added))
    )
    pipeline = replace(pipeline, predictor=predictor, task=task, novelty_detector=detector)
    summary = summarize_training(task.classes, task.encode_targets(training_set), None)
    return TrainedModel(model.method, pipeline, estimator, training_set, summary, model.about)
