"""The unformatted outcome of inference, which evaluation, aggregation and reports consume."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from leafdx.data.issues import Issue
from leafdx.data.results import Status
from leafdx.data.samples import Sample


@dataclass(slots=True)
class Prediction:
    """The prediction for one region of a sample, or the error of a sample without regions."""

    sample: Sample
    status: Status
    issues: tuple[Issue, ...] = ()
    probabilities: Mapping[str, float] = MappingProxyType({})
    novelty_score: float | None = None  # above 1, the region is too far from the training examples
    measurements: Mapping[str, float] = MappingProxyType({})
    bounding_box: tuple[int, int, int, int] | None = None
    region_index: int = 0
    region_count: int = 1
    labels: tuple[str, ...] = ()  # the best match; several if the task allows classes to occur together
    confidence: float | None = None
    alternatives: tuple[str, ...] = ()
    outputs: Mapping[str, float | None] = MappingProxyType({})  # the traits' result columns

    @property
    def best_match(self) -> str | None:
        return "+".join(self.labels) or None

    @property
    def diagnosis(self) -> str | None:
        return self.best_match if self.status == "ok" else None


def group_by_sample(predictions: Iterable[Prediction]) -> Iterator[list[Prediction]]:
    """Yield each sample's predictions as soon as its last region has arrived."""
    pending: list[Prediction] = []
    for prediction in predictions:
        pending.append(prediction)
        if len(pending) == prediction.region_count:
            yield pending
            pending = []
