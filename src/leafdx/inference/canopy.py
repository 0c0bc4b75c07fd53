"""The answer for a photo of several leaves that is `unknown` as a whole, from its clearest leaves.

Examples usually show one leaf, so a canopy of the same crop is far from each of them but near their mean.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.features import ExtractedSample, FeatureExtractor
from leafdx.data.issues import Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.runtime.errors import UnreadableInputError
from leafdx.tasks.classification import ClassificationTask

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

MIN_CROP_SIMILARITY = 0.38  # 1 is the mean of the examples, and 0 an unrelated photo
PROBE_PATH = Path(__file__).parents[1] / "shipped" / "canopy_probe.npy"
_EXAMPLE_QUANTILE = 0.9  # of the examples' canopy scores; the detector costs as much as four photos
MIN_LEAF_COUNT, MAX_LEAF_COUNT = 2, 4
LEAF_DECODE_SIZE = 1008  # so that a leaf a third as wide as the photo is not enlarged


@dataclass(frozen=True, eq=False)
class CanopyFallback:
    detector_graph: bytes
    crop_direction: np.ndarray  # float32 (feature_count,); its product with features is the crop similarity
    canopy_direction: np.ndarray  # the same shape; its product with features rises with the number of leaves
    min_canopy_score: float

    def revise_prediction(
        self,
        task: ClassificationTask,
        predict_leaves: Callable[[Iterable[Sample]], Iterable[Prediction]],
        prediction: Prediction,
        extracted: ExtractedSample,
    ) -> Prediction:
        """Return ``prediction``, or the answer from the leaves if it is an `unknown` canopy of this crop."""
        if prediction.status != "unknown":
            return prediction
        features = extracted.regions[0].features
        if (features * self.crop_direction).sum() < MIN_CROP_SIMILARITY:
            return prediction
        if (features * self.canopy_direction).sum() < self.min_canopy_score:
            return prediction
        try:
            crops = self._crop_leaves(prediction.sample)
        except UnreadableInputError:  # the file changed after its features were extracted
            return prediction
        leaves = [leaf for leaf in predict_leaves(crops) if leaf.status != "not_a_leaf"]
        if len(leaves) < MIN_LEAF_COUNT:
            return prediction
        return replace(combine_leaves(leaves, task.healthy_classes), sample=prediction.sample)

    def add_to_graph(self, graph: GraphBuilder, pixels: str, features: str, is_unknown: str) -> str:
        """Return the boxes (n, 4) of the leaves to diagnose, as fractions of the sides; usually none."""
        from leafdx.photos.leaf_detector import load_detector

        node = graph.add_node
        is_same_crop = node(
            "GreaterOrEqual", node("MatMul", features, self.crop_direction), MIN_CROP_SIMILARITY
        )
        canopy_scores = node("MatMul", features, self.canopy_direction)
        is_candidate = node("And", is_same_crop, node("GreaterOrEqual", canopy_scores, self.min_canopy_score))
        boxes = load_detector(self.detector_graph).add_to_graph(graph, pixels)
        boxes = node("Slice", boxes, [0], [MAX_LEAF_COUNT])
        return graph.add_conditional(
            node("And", is_unknown, is_candidate), [boxes], [np.zeros((0, 4), np.float32)]
        )[0]

    def _crop_leaves(self, sample: Sample) -> list[Sample]:
        from leafdx.data.photo_encoding import encode_photo
        from leafdx.photos.backbone_extractor import DECODE_SIZE
        from leafdx.photos.decoding import decode_photo, read_photo_bytes
        from leafdx.photos.leaf_detector import load_detector
        from leafdx.photos.leaf_windows import compute_window, scale_boxes

        content = read_photo_bytes(sample)
        fractions = load_detector(self.detector_graph).detect_boxes(decode_photo(content, DECODE_SIZE))
        if len(fractions) < MIN_LEAF_COUNT:
            return []
        photo = decode_photo(content, LEAF_DECODE_SIZE)
        windows = (
            compute_window(box, photo.size) for box in scale_boxes(fractions[:MAX_LEAF_COUNT], photo.size)
        )
        return [Sample(sample.name, encode_photo(photo.crop(window))) for window in windows]


def fit_canopy_fallback(
    extractor: FeatureExtractor, task: ClassificationTask, features: np.ndarray
) -> CanopyFallback | None:
    """Return the fallback of a default photo model of one crop, whose examples have ``features``.

    A model of one view has none: it is the fast setting, or has the features of an earlier release.
    """
    if extractor.kind != "photos" or len(task.crops) > 1:
        return None
    from leafdx.photos.backbone_extractor import BackboneExtractor
    from leafdx.photos.leaf_detector import read_shipped_detector

    if not isinstance(extractor, BackboneExtractor) or extractor.view_count == 1:
        return None
    if len(canopy_direction := np.load(PROBE_PATH)) != features.shape[1]:  # weights other than the shipped
        return None
    total, count = features.sum(axis=0, dtype=np.float64), len(features)
    mean_product = (np.square(total).sum() - np.square(features, dtype=np.float64).sum()) / (
        count * (count - 1)
    )
    if mean_product <= 0:  # the examples have nothing in common
        return None
    crop_direction = (total / count / mean_product).astype(np.float32)
    min_score = float(np.quantile(features @ canopy_direction, _EXAMPLE_QUANTILE))
    return CanopyFallback(read_shipped_detector(), crop_direction, canopy_direction, min_score)


def combine_leaves(leaves: Sequence[Prediction], healthy_classes: Sequence[str]) -> Prediction:
    """Return the least novel leaf that is `ok` with a disease or, without one, the least novel leaf.

    The status is `ok` only if two leaves are `ok` with that disease and none with another. It is never `ok`
    for a healthy class, since other leaves of the photo were not diagnosed.
    """
    diseased = [leaf for leaf in leaves if leaf.diagnosis and leaf.diagnosis not in healthy_classes]
    best = min(diseased or leaves, key=lambda leaf: leaf.novelty_score or 0)
    if len(diseased) >= MIN_LEAF_COUNT and all(leaf.diagnosis == best.diagnosis for leaf in diseased):
        return replace(best, measurements={}, issues=(Issue(IssueCode.CANOPY, (len(diseased), len(leaves))),))
    names = dict.fromkeys(
        [*(name for leaf in (*diseased, *leaves) for name in leaf.labels), *best.alternatives]
    )
    alternatives = tuple(name for name in names if name not in best.labels)
    issue = Issue(IssueCode.UNCLEAR_CANOPY, (" or ".join([best.best_match or "", *alternatives]),))
    return replace(best, status="uncertain", measurements={}, issues=(issue,), alternatives=alternatives)
