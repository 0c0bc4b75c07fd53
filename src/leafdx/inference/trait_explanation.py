"""Attribution of a predicted trait to parts of the input, for a model without classes."""

import numpy as np

from leafdx.data.features import AttributionTarget
from leafdx.data.results import PhotoEvidence, Result, SpectrumEvidence
from leafdx.data.samples import Sample
from leafdx.data.training_set import TrainingSet
from leafdx.data.traits import format_trait_value, list_trait_columns
from leafdx.inference.explanation import create_example_finder
from leafdx.inference.pipeline import InferencePipeline
from leafdx.runtime.errors import UnreadableInputError


def compute_trait_evidence(
    pipeline: InferencePipeline,
    training_set: TrainingSet,
    half_statistics: np.ndarray,
    sample: Sample,
    result: Result,
    weights: np.ndarray | None,
) -> PhotoEvidence | SpectrumEvidence:
    """Return the evidence in ``sample`` that the first trait is above its mean or, in a scan, below it.

    ``half_statistics`` describes the examples on either side of that mean. ``weights`` (feature_count,
    trait_count) are those of a linear regressor.
    """
    head = pipeline.trait_head
    assert head is not None
    name, mean = head.task.names[0], head.task.means[0]
    if (value := result.outputs.get(list_trait_columns([name])[0])) is None:
        raise UnreadableInputError(f"{result.input} cannot be explained. {result.note}")
    sign = 1 if value > mean else -1
    labels = [f"{name} {format_trait_value(each)}" for each in training_set.targets.get(name, [])]
    target = AttributionTarget(
        [f"{name} {side} {format_trait_value(mean, 3)}" for side in ("below", "above")],
        int(value > mean),
        lambda features: sign * head.predict_values(features)[:, 0],
        None if weights is None else weights[:, 0],
        half_statistics,
        create_example_finder(pipeline, training_set, labels),
        include_masks=result.affected_percent is not None,
    )
    return pipeline.extractor.compute_attribution(sample, target)
