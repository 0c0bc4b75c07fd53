"""One prediction for each leaf of a photo, by any photo method."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from leafdx.data.features import AFFECTED_PERCENT, ExtractedSample
from leafdx.data.issues import Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.inference.pipeline import InferencePipeline
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.photos.decoding import read_photo_bytes
from leafdx.photos.leaf_crops import LeafCrop, find_leaf_crops
from leafdx.photos.leaf_detector import load_detector, read_shipped_detector
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import UnreadableInputError


def read_leaf_crops(pipeline: InferencePipeline, sample: Sample) -> list[LeafCrop]:
    """Return `find_leaf_crops`, with the model's own detector and masks if it has them."""
    detector = load_detector(pipeline.canopy.detector_graph if pipeline.canopy else read_shipped_detector())
    extractor = pipeline.extractor if isinstance(pipeline.extractor, BackboneExtractor) else None
    return find_leaf_crops(read_photo_bytes(sample), detector, extractor)


def predict_leaves(pipeline: InferencePipeline, samples: Iterable[Sample]) -> Iterator[Prediction]:
    """Yield each sample's leaves in reading order, or one prediction without a box if it has none."""
    pending: deque[tuple[Sample, list[LeafCrop]]] = deque()
    pending_crops: deque[LeafCrop] = deque()

    def cut_sample(sample: Sample) -> tuple[Sample, list[LeafCrop], list[Sample]]:
        try:
            crops = read_leaf_crops(pipeline, sample)
        except UnreadableInputError as error:
            return sample, [LeafCrop(None, b"")], [Sample(sample.name, None, error=str(error))]
        return sample, crops, [Sample(sample.name, crop.content) for crop in crops]

    def iter_crop_samples() -> Iterator[Sample]:
        for sample, crops, crop_samples in map_in_threads(cut_sample, samples):
            pending.append((sample, crops))
            pending_crops.extend(crops)
            yield from crop_samples

    extracted_crops = pipeline.extract_features(iter_crop_samples())
    described = (_describe_crop(extracted, pending_crops.popleft()) for extracted in extracted_crops)
    predictions = pipeline.predict_extracted_samples(described, 1)
    for first in predictions:
        sample, crops = pending.popleft()
        yield from _number_leaves(sample, crops, [first, *islice(predictions, len(crops) - 1)])


def _describe_crop(extracted: ExtractedSample, crop: LeafCrop) -> ExtractedSample:
    """Add the crop's box and issues. On a sheet, the lesion area and the leaf test are those of `measure`."""
    for region in extracted.regions:
        region.bounding_box, region.issues = crop.box, region.issues + crop.issues
        if crop.is_on_sheet:
            superseded = [IssueCode.NO_LEAF_OUTLINE] + [IssueCode.NO_LEAF] * crop.is_recognized
            region.issues = tuple(each for each in region.issues if each.code not in superseded)
            percent = crop.affected_percent
            region.measurements = {} if percent is None else {AFFECTED_PERCENT: percent}
    return extracted


def _number_leaves(sample: Sample, crops: list[LeafCrop], predictions: list[Prediction]) -> list[Prediction]:
    """Drop the detections that are no leaves. A sheet keeps them, so that its numbers equal `measure`'s."""
    first = predictions[0]
    if crops[0].box is None and first.status in ("ok", "error"):
        return [replace(first, sample=sample)]
    if first.status == "unknown" and Issue(IssueCode.NO_SEPARATE_LEAF) in crops[0].issues:
        predictions = []  # neither the detector nor the model recognizes it
    elif len(crops) == 1 or not crops[0].is_on_sheet:
        predictions = [each for each in predictions if each.bounding_box and each.status != "not_a_leaf"]
    for index, prediction in enumerate(predictions):
        prediction.sample, prediction.region_index, prediction.region_count = sample, index, len(predictions)
    issues, outputs = (Issue(IssueCode.NO_LEAF),), dict.fromkeys(first.outputs)
    return predictions or [Prediction(sample, "not_a_leaf", issues, outputs=outputs)]
