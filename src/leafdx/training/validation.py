"""The accuracy estimate of a trained model: the same folds and the same fits as `leafdx evaluate`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leafdx.data.features import ExtractedSample, Region
from leafdx.data.labels import select_learned_labels
from leafdx.data.samples import Sample
from leafdx.data.splits import create_grouped_folds
from leafdx.data.training_set import TrainingSet
from leafdx.runtime.progress import track_progress
from leafdx.training.fitting import fit_model
from leafdx.training.summary import summarize_predictions
from leafdx.training.trained_model import TrainedModel

VALIDATION_FOLD_COUNT = 5


def cross_validate_model(model: TrainedModel) -> TrainedModel:
    """Return ``model`` with a summary from complete refits, so that no tuning step has seen its test rows.

    A method that cannot be refitted quickly keeps the summary of its one held-out fold.
    """
    if model.training_set.features is None or not model.classes:
        return model
    examples = model.training_set.select_rows(model.training_set.list_labelled_rows())
    labels, groups = model.pipeline.task.encode_targets(examples), examples.encode_groups()
    splits = create_grouped_folds(
        np.array(examples.labels), groups, VALIDATION_FOLD_COUNT, model.classifier.seed
    )
    predicted_labels, class_indices = (
        np.full(len(labels), -1),
        {name: index for index, name in enumerate(model.classes)},
    )
    for train_rows, test_rows in track_progress(splits, "Cross-validating"):
        if len(np.unique(labels[train_rows])) > 1:
            for row, best_match in _predict_fold(model, examples, train_rows, test_rows):
                predicted_labels[row] = class_indices.setdefault(best_match, len(class_indices))
    summary = summarize_predictions(list(class_indices), labels, predicted_labels, groups)
    return replace(
        model,
        summary=replace(
            summary, class_statistics=model.summary.class_statistics, traits=model.summary.traits
        ),
    )


def _predict_fold(
    model: TrainedModel, examples: TrainingSet, train_rows: np.ndarray, test_rows: np.ndarray
) -> Iterator[tuple[int, str]]:
    """Yield each test row with its best match. As in `evaluate`, a label that was not learned is skipped."""
    assert examples.features is not None
    subset = replace(examples.select_rows(train_rows.tolist()), unlabelled_features=None)
    fitted = fit_model(model.method, model.pipeline.extractor, model.classifier, subset, cross_validate=False)
    views = examples.view_features
    regions = (
        Region(examples.features[row], extra_views=[] if views is None else list(views[row]))
        for row in test_rows
    )
    predictions = fitted.pipeline.predict_extracted_samples(
        [ExtractedSample(Sample("", None), tuple(regions))]
    )
    learned_labels = select_learned_labels(model.classes, fitted.pipeline.task.output_names)
    for row, prediction in zip(test_rows.tolist(), predictions, strict=True):
        if examples.labels[row] in learned_labels:
            yield row, prediction.best_match or ""
