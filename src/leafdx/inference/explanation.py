"""Attribution of a best match to parts of the input, with the nearest training examples."""

from collections.abc import Callable, Sequence

import numpy as np

from leafdx.data.features import AttributionTarget
from leafdx.data.results import NearestExample, PhotoEvidence, Result, SpectrumEvidence
from leafdx.data.samples import Sample
from leafdx.data.training_set import TrainingSet
from leafdx.inference.novelty_detection import compute_distances
from leafdx.inference.pipeline import InferencePipeline
from leafdx.runtime.errors import UnreadableInputError

NEAREST_EXAMPLE_COUNT = 3


def compute_evidence(
    pipeline: InferencePipeline,
    training_set: TrainingSet,
    class_statistics: np.ndarray,
    sample: Sample,
    result: Result,
) -> PhotoEvidence | SpectrumEvidence:
    """Return the evidence in ``sample`` for the best match of ``result``."""
    if result.best_match is None:
        raise UnreadableInputError(f"{result.input} cannot be explained. {result.note}")
    predictor = pipeline.predictor
    class_index, weights = pipeline.task.find_class_index(result.best_match), predictor.get_linear_weights()

    def subtract_class_mean(values: np.ndarray) -> np.ndarray:
        return values[:, class_index] - values.mean(axis=1)

    target = AttributionTarget(
        pipeline.task.classes,
        class_index,
        lambda features: subtract_class_mean(predictor.predict_scores(features)[0]),
        None if weights is None else subtract_class_mean(weights),
        class_statistics,
        create_example_finder(pipeline, training_set, training_set.labels),
        include_masks=result.affected_percent is not None,
    )
    return pipeline.extractor.compute_attribution(sample, target)


def create_example_finder(
    pipeline: InferencePipeline, training_set: TrainingSet, labels: Sequence[str]
) -> Callable[[np.ndarray], tuple[NearestExample, ...]]:
    """Return `AttributionTarget.find_nearest_examples`. ``labels`` has a caption for each example."""
    predictor, detector = pipeline.predictor, pipeline.novelty_detector

    def find_nearest_examples(features: np.ndarray) -> tuple[NearestExample, ...]:
        if not any(training_set.names):
            return ()
        distances = compute_distances(predictor.predict_scores(features[None])[1], detector.references)[0]
        thumbnails = training_set.thumbnails or [b""] * len(training_set)
        return tuple(
            NearestExample(training_set.names[row], labels[row], thumbnails[row] or None)
            for row in detector.reference_rows[np.argsort(distances)[:NEAREST_EXAMPLE_COUNT]]
        )

    return find_nearest_examples
