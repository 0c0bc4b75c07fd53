"""JSON encodings of predictions, for temporary storage, and of results, whose keys are published."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from leafdx.data.issues import Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.results import RESULT_COLUMNS, Result
from leafdx.data.samples import Sample

PREDICTION_RECORD_VERSION = 2  # increase it when the record changes, to invalidate checkpoints
# Part of the project format and of the HTTP API. Each is also a documented attribute of `Result`.
RESULT_KEYS = (*RESULT_COLUMNS, "probabilities", "unknown_score", "group", "columns", "outputs")


def encode_json(value: object) -> bytes:
    """Return ``value`` as JSON. Any mapping becomes an object, and any NumPy scalar a float."""
    return to_json(value, fallback=lambda item: dict(item) if isinstance(item, Mapping) else float(item))


def encode_prediction(prediction: Prediction) -> tuple[Any, ...]:
    """Return the values of ``prediction`` without its sample's source."""
    sample = prediction.sample
    return (
        (sample.name, sample.group, sample.columns),
        prediction.status,
        prediction.issues,
        prediction.probabilities or {},
        prediction.novelty_score,
        prediction.measurements or {},
        prediction.bounding_box,
        prediction.region_index,
        prediction.region_count,
        prediction.labels,
        prediction.confidence,
        prediction.alternatives,
        prediction.outputs or {},
    )


def decode_prediction(record: list[Any], sample: Sample | None = None) -> Prediction:
    """Invert `encode_prediction`. Without ``sample``, the prediction's sample has no source."""
    (name, group, columns), *values = record
    prediction = Prediction(sample or Sample(name, None, None, group, columns), *values)
    prediction.issues = tuple([Issue(IssueCode(code), tuple(items)) for code, items in prediction.issues])
    prediction.labels, prediction.alternatives = tuple(prediction.labels), tuple(prediction.alternatives)
    if prediction.bounding_box:
        x0, y0, x1, y1 = prediction.bounding_box
        prediction.bounding_box = x0, y0, x1, y1
    return prediction


def encode_result(result: Result) -> dict[str, Any]:
    return {key: getattr(result, key) for key in RESULT_KEYS}


def decode_result(record: Mapping[str, Any]) -> Result:
    return Result(**{**record, "alternatives": tuple(record["alternatives"])})
