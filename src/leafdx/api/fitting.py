"""The steps from labelled samples to a model that `train`, the web app and the estimators share."""

from collections.abc import Sequence
from typing import Any

from leafdx.data.samples import Kind, Problem, Sample
from leafdx.evaluation.duplicates.detection import assign_split_groups, find_duplicates
from leafdx.evaluation.duplicates.exact import warn_label_conflicts
from leafdx.runtime.errors import LeafdxError
from leafdx.training.doubtful_values import warn_doubtful_values
from leafdx.training.sample_collection import warn_suspect_scans
from leafdx.training.trained_model import TrainedModel
from leafdx.training.trainer import Trainer
from leafdx.training.validation import cross_validate_model


def group_duplicates(kind: Kind, samples: Sequence[Sample], use_cache: bool = True) -> list[Sample]:
    """Return ``samples`` with their split groups, and warn of duplicates that have different labels."""
    if not samples:
        return []
    duplicates = find_duplicates(kind, samples, use_cache)
    warn_label_conflicts(samples, duplicates.exact.tolist())
    return assign_split_groups(kind, samples, duplicates=duplicates)


def fit_samples(
    trainer: Trainer, samples: Sequence[Sample], *, estimate_accuracy: bool = True, **fit_options: Any
) -> tuple[TrainedModel, list[Problem]]:
    """Return a model of the valid ``samples``, and the reason for excluding each other sample."""
    if any(sample.targets for sample in samples):
        has_labels = any(sample.label for sample in samples)
        trainer.create_regressor(is_sole_estimator=not has_labels)  # validates the method and its settings
        if fit_options.get("unlabelled") and not has_labels:
            raise LeafdxError(
                "--unlabelled helps to learn classes, and the examples have only traits. Omit it."
            )
    samples = group_duplicates(trainer.kind, samples, trainer.use_cache)
    problems = trainer.partition_samples(samples)[1]
    warn_suspect_scans(trainer.fit_extractor(samples)[1])
    model = trainer.fit(samples, **fit_options)
    warn_doubtful_values(model)
    return cross_validate_model(model) if estimate_accuracy else model, problems
