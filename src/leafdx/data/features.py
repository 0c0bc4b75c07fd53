"""Feature extraction: the part of a method that depends on the input kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from leafdx.data.graph_region import GraphRegion
from leafdx.data.issues import INVALID_SCAN_CODES, Issue, IssueCode
from leafdx.data.results import NearestExample, PhotoEvidence, SpectrumEvidence
from leafdx.data.samples import Kind, Sample
from leafdx.runtime.errors import LeafdxError

if TYPE_CHECKING:
    from leafdx.data.training_set import TrainingSet
    from leafdx.graphs.builder import GraphBuilder

AFFECTED_PERCENT = "affected_percent"  # the measurement of visible lesion area, in percent of the leaf


@dataclass(slots=True)
class Region:
    """A part of a sample that gets its own prediction. A spectrum or a whole photo is one region."""

    features: np.ndarray  # shape (feature_count,)
    issues: tuple[Issue, ...] = ()
    measurements: Mapping[str, float] = MappingProxyType({})
    bounding_box: tuple[int, int, int, int] | None = None  # x0, y0, x1, y1; None for the whole sample
    view_origin: tuple[int, int] = (0, 0)  # where the extractor cuts its attention-guided view
    extra_views: list[np.ndarray] = field(default_factory=list)  # memoized by `iter_extra_views`
    trait_margins: Sequence[float] = ()  # added in quadrature to each trait's interval half-width


@dataclass(slots=True)
class ExtractedSample:
    """A sample with its regions, or with no region and the ``issues`` that prevented extraction."""

    sample: Sample
    regions: tuple[Region, ...]
    issues: tuple[Issue, ...] = ()

    @classmethod
    def from_error(cls, sample: Sample, message: str) -> Self:
        return cls(sample, (), (Issue(IssueCode.UNREADABLE, (message,)),))

    @property
    def all_issues(self) -> list[Issue]:
        return [*self.issues, *(issue for region in self.regions for issue in region.issues)]

    @property
    def is_trainable(self) -> bool:
        """Whether to train on the sample. A user's label overrides the leaf test."""
        return bool(self.regions) and not any(issue.code in INVALID_SCAN_CODES for issue in self.all_issues)


@dataclass(frozen=True)
class AttributionTarget:
    """The class whose score an explanation attributes to parts of the input."""

    classes: Sequence[str]
    class_index: int
    compute_margins: Callable[[np.ndarray], np.ndarray]  # (n, feature_count) to its score minus the mean
    margin_weights: np.ndarray | None  # shape (feature_count,), if the margin is linear in the features
    class_statistics: np.ndarray  # from `FeatureExtractor.compute_class_statistics`
    find_nearest_examples: Callable[[np.ndarray], tuple[NearestExample, ...]]  # from (feature_count,)
    include_masks: bool


class FeatureExtractor(ABC):
    """Converts samples to features, by the same path in training and in inference."""

    kind: ClassVar[Kind]
    batch_size: ClassVar[int]  # samples for each call of the predictor
    task_size: ClassVar[int]  # samples for each task of a parallel run
    is_parallel: ClassVar[bool]  # whether `extract_features` already uses every core
    is_data_dependent: ClassVar[bool]  # whether features depend on the samples given to `fit`
    stored_keys: ClassVar[Mapping[str, str]] = {}  # model file key to attribute, added to the base classes'
    view_count: int = 1  # of each region, the first included

    @property
    def view_weights(self) -> Sequence[float]:
        """The weight of each view in a region's mean score."""
        return [1.0] * self.view_count

    def fit(self, samples: Sequence[Sample]) -> Self:
        """Learn what the features depend on, such as the wavelength grid, from training samples."""
        return self

    @abstractmethod
    def extract_features(
        self, samples: Iterable[Sample], use_cache: bool = True
    ) -> Iterator[ExtractedSample]:
        """Yield one item for each sample, in order. An invalid sample has issues; it never raises."""

    @abstractmethod
    def compute_attribution(
        self, sample: Sample, target: AttributionTarget
    ) -> PhotoEvidence | SpectrumEvidence:
        """Attribute the margin of ``target`` to the pixels or wavelengths of ``sample``."""

    def extract_views(
        self, sample: Sample, region: Region, start: int, use_cache: bool
    ) -> Iterator[np.ndarray]:
        """Yield the features (feature_count,) of the views from index ``start`` to ``view_count - 1``."""
        return iter(())

    def iter_extra_views(self, sample: Sample, region: Region, use_cache: bool) -> Iterator[np.ndarray]:
        """Yield the features of each view after the first. A view is computed on demand, and only once."""
        yield from region.extra_views
        for features in self.extract_views(sample, region, 1 + len(region.extra_views), use_cache):
            region.extra_views.append(features)
            yield features

    def extract_augmented_features(self, sample: Sample, use_cache: bool = True) -> Sequence[np.ndarray]:
        """Return the features, each of shape (feature_count,), of augmented copies of a training sample."""
        return ()

    def screen_examples(
        self, extracted_samples: Sequence[ExtractedSample], previous: TrainingSet | None = None
    ) -> None:
        """Add an issue to each example that is an outlier among these and the ``previous`` ones."""
        return

    def create_thumbnail(self, sample: Sample) -> bytes:
        """Return a JPEG thumbnail of ``sample``, or no bytes if it has none."""
        return b""

    def compute_class_statistics(self, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return what `compute_attribution` needs from the training features (n, feature_count)."""
        return np.zeros(0)

    def get_prior_overrides(self) -> Mapping[str, Any]:
        """Return the fields of the estimator's `CalibrationPrior` that were measured with these features."""
        return {}

    def get_metadata(self) -> dict[str, Any]:
        """Return the JSON values that `leafdx info` and an exported graph report."""
        return {}

    def add_to_graph(self, graph: GraphBuilder) -> str:
        """Add the graph's input and the nodes that compute features from it; return their value name."""
        raise LeafdxError("This method's features cannot be exported. Train with --method auto.")

    def add_region_to_graph(self, graph: GraphBuilder) -> GraphRegion:
        """As `add_to_graph`, with every view, and the issues and measurements that decide a status."""
        return GraphRegion([self.add_to_graph(graph)])


def stack_features(extracted_samples: Iterable[ExtractedSample]) -> np.ndarray:
    """Return the features of every region, shape (region_count, feature_count)."""
    return np.stack([region.features for extracted in extracted_samples for region in extracted.regions])


def normalize_attribution(values: np.ndarray) -> np.ndarray:
    """Scale the positive part of ``values`` to the range 0 to 1."""
    return values.clip(0) / max(float(values.max()), 1e-12)
