"""Fitting of the refiners, and the cross-validated choice between built-in and taught masks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from leafdx.data.mask_summary import MaskSummary
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.photos.taught_masks.examples import MaskExample
from leafdx.photos.taught_masks.graphs import build_photo_graph, build_scan_graph
from leafdx.photos.taught_masks.refiner import PixelSample, Refiner, fit_refiner
from leafdx.runtime.errors import LeafdxError

_FOLD_COUNT = 5
_LARGE_IOU_GAIN = 0.1
_MIN_HELD_OUT_PICTURE_COUNT = 3  # with fewer pictures, the folds are stripes of each leaf


@dataclass(frozen=True)
class _Scores:
    errors: np.ndarray  # of each leaf's affected percentage
    lesion_iou: float


def train_masks(examples: Sequence[MaskExample], size: int, seed: int = 0) -> BackboneExtractor:
    """Return the default extractor with the better of built-in and taught masks, and their summary."""
    samples = [sample for example in examples for sample in example.measured_samples]
    if not any(sample.targets[:, 1].any() for sample in samples):
        raise LeafdxError("No mask marks a lesion on a leaf. Mark lesions as (255, 0, 0) or as the value 2.")
    if min(sample.compute_affected_fraction(sample.targets) for sample in samples) > 0.9:
        raise LeafdxError(
            "Every mask marks whole leaves as lesion. In a two-colour mask, mark only the lesions."
        )
    extractor = BackboneExtractor()
    with threadpool_limits(1):  # the matrices are too small for threads
        builtin = _score_margins(samples, [sample.features[:, :2] for sample in samples])
        taught = _score_margins(samples, _predict_held_out_margins(examples, seed))
        if is_taught := _is_clearly_better(taught, builtin):
            photo_refiner = _fit_path(examples, True, seed)
            extractor.segmentation_graph = build_photo_graph(
                photo_refiner, extractor.segmentation_graph, size
            )
            extractor.scan_graph = build_scan_graph(_fit_path(examples, False, seed))
    extractor.mask_summary = MaskSummary(
        kept="taught" if is_taught else "built-in",
        mask_count=len(examples),
        builtin_error=round(float(builtin.errors.mean()), 2),
        taught_error=round(float(taught.errors.mean()), 2),
        builtin_iou=round(builtin.lesion_iou, 3),
        taught_iou=round(taught.lesion_iou, 3),
        fills_frame=2 * sum(example.fills_frame for example in examples) > len(examples),
    )
    return extractor


def _is_clearly_better(taught: _Scores, builtin: _Scores) -> bool:
    """The error of ten leaves is noisy, so it must fall by its standard error, or the overlap rise much."""
    gains, iou_gain = builtin.errors - taught.errors, taught.lesion_iou - builtin.lesion_iou
    standard_error = float(gains.std()) / math.sqrt(max(len(gains) - 1, 1))
    min_gain = 0 if iou_gain > _LARGE_IOU_GAIN else standard_error
    return iou_gain > 0 and float(gains.mean()) > min_gain


def _list_samples(example: MaskExample, uses_network: bool) -> list[PixelSample]:
    return [example.photo_sample] if uses_network else example.scan_samples


def _fit_path(examples: Sequence[MaskExample], uses_network: bool, seed: int) -> Refiner:
    samples = [sample for example in examples for sample in _list_samples(example, uses_network)]
    return fit_refiner(PixelSample.concatenate(samples), seed)


def _predict_held_out_margins(examples: Sequence[MaskExample], seed: int) -> list[np.ndarray]:
    """Return the margins of each of the examples' ``measured_samples``, from refiners that did not see it."""
    margins_by_sample: dict[int, np.ndarray] = {}
    for uses_network in {example.uses_network for example in examples}:
        samples, sample_folds = [], []
        for index, example in enumerate(examples):
            for sample in _list_samples(example, uses_network):
                samples.append(sample)
                stripes = (2 * _FOLD_COUNT * sample.stripes).astype(int)
                is_whole = len(examples) >= _MIN_HELD_OUT_PICTURE_COUNT
                sample_folds.append(np.full_like(stripes, index) if is_whole else stripes)
        pooled, folds = PixelSample.concatenate(samples), np.concatenate(sample_folds) % _FOLD_COUNT
        margins = pooled.features[:, :2].copy()
        for fold in np.unique(folds):
            if pooled.targets[folds != fold, 0].any():
                refiner = fit_refiner(pooled.select_rows(folds != fold), seed)
                margins[folds == fold] = refiner.predict_margins(pooled.features[folds == fold])
        boundaries = np.cumsum([len(sample.weights) for sample in samples])[:-1]
        margins_by_sample |= dict(zip(map(id, samples), np.split(margins, boundaries), strict=True))
    return [margins_by_sample[id(sample)] for example in examples for sample in example.measured_samples]


def _score_margins(samples: Sequence[PixelSample], margins: Sequence[np.ndarray]) -> _Scores:
    errors, intersection, union = [], 0.0, 0.0
    for sample, sample_margins in zip(samples, margins, strict=True):
        predicted, weights = sample_margins > 0, sample.weights
        fractions = [sample.compute_affected_fraction(each) for each in (predicted, sample.targets)]
        errors.append(100 * abs(fractions[0] - fractions[1]))
        is_lesion, is_true_lesion = predicted.all(1), sample.targets.all(1)
        intersection += float(weights[is_lesion & is_true_lesion].sum())
        union += float(weights[is_lesion | is_true_lesion].sum())
    return _Scores(np.array(errors), intersection / union)
