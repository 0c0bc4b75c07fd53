"""Prediction for a stream of samples on this machine's cores, in order and in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any

from leafdx.data.predictions import Prediction, group_by_sample
from leafdx.data.samples import Sample
from leafdx.inference.pipeline import InferencePipeline
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.result_records import (
    PREDICTION_RECORD_VERSION,
    decode_prediction,
    encode_prediction,
)

type Backend[T] = Callable[[Iterable[Sample]], Iterator[T]]
type PredictionBackend = Backend[Prediction]


@dataclass(frozen=True)
class RecordCodec[T]:
    """Converts a backend's items to JSON values and back, for checkpoints and for Dask."""

    version: int
    group_by_sample: Callable[[Iterable[T]], Iterable[Sequence[T]]]
    encode: Callable[[T], object]
    decode: Callable[[list[Any], Sample | None], T]


PREDICTION_CODEC = RecordCodec(
    PREDICTION_RECORD_VERSION, group_by_sample, encode_prediction, decode_prediction
)


def create_local_backend(pipeline: InferencePipeline, per_leaf: bool) -> PredictionBackend:
    if not per_leaf:
        return partial(predict_locally, pipeline)
    if pipeline.extractor.kind != "photos":
        raise LeafdxError(
            "--per-leaf finds the leaves in photos, but the model is for spectra. Omit the option: "
            "each scan gets its own row."
        )
    from leafdx.inference.per_leaf import predict_leaves

    return partial(predict_leaves, pipeline)


def predict_locally(pipeline: InferencePipeline, samples: Iterable[Sample]) -> Iterator[Prediction]:
    """Yield `InferencePipeline.predict_samples`, computing on other threads while this one reads."""
    if pipeline.extractor.is_parallel:
        yield from pipeline.predict_samples(samples)
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # idle BLAS threads would busy-wait on the reading thread's core
        batches = batched(samples, pipeline.extractor.task_size)
        for predictions in map_in_threads(lambda batch: list(pipeline.predict_samples(batch)), batches):
            yield from predictions
