"""The single path from samples to predictions, for the CLI, Python, the web app, Dask and evaluation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, tee
from typing import Self

import numpy as np

from leafdx.data.features import ExtractedSample, FeatureExtractor, Region, stack_features
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.inference.canopy import CanopyFallback
from leafdx.inference.novelty_detection import NoveltyDetector
from leafdx.inference.trait_head import TraitHead
from leafdx.inference.view_schedule import compute_view_steps
from leafdx.methods.predictors import Predictor
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import UnreadableInputError
from leafdx.tasks.classification import ClassificationTask


@dataclass(frozen=True, eq=False)
class InferencePipeline:
    """An immutable, thread-safe composition of everything that a prediction depends on."""

    extractor: FeatureExtractor
    predictor: Predictor
    task: ClassificationTask
    novelty_detector: NoveltyDetector
    use_cache: bool = True  # whether the extractor reads and fills the feature cache
    exit_margin: float = 0.0  # see `compute_view_steps`
    trait_head: TraitHead | None = None
    canopy: CanopyFallback | None = None

    def restrict_to_crop(self, crop: str | None) -> Self:
        """Return a pipeline that excludes the classes of other crops; with None, this one."""
        return self if crop is None else replace(self, task=self.task.restrict_to_crop(crop))

    def extract_features(self, samples: Iterable[Sample]) -> Iterator[ExtractedSample]:
        return self.extractor.extract_features(samples, self.use_cache)

    def predict_samples(self, samples: Iterable[Sample]) -> Iterator[Prediction]:
        """Yield a prediction for each region of each sample, in order and in constant memory."""
        return self.predict_with_fallback(self.extract_features(samples), self.extractor.batch_size)

    def predict_with_fallback(
        self, extracted_samples: Iterable[ExtractedSample], batch_size: int = 1024
    ) -> Iterator[Prediction]:
        """As `predict_samples`, for samples that this pipeline's extractor has already processed."""
        if self.canopy is None:
            return self.predict_extracted_samples(extracted_samples, batch_size)
        extracted_samples, copies = tee(extracted_samples)
        revise = partial(self.canopy.revise_prediction, self.task, replace(self, canopy=None).predict_samples)
        pairs = zip(self.predict_extracted_samples(extracted_samples, 1), copies, strict=True)
        return map_in_threads(lambda pair: revise(*pair), pairs)

    def predict_extracted_samples(
        self, extracted_samples: Iterable[ExtractedSample], batch_size: int = 1024
    ) -> Iterator[Prediction]:
        """As `predict_with_fallback` without `canopy`, which training's estimate cannot include."""
        for batch in batched(self._add_required_views(extracted_samples), batch_size):
            yield from self._predict_batch(batch)

    def predict_outputs(self, extracted_samples: Iterable[ExtractedSample]) -> np.ndarray:
        """Return the unrounded outputs of every region, shape (region_count, output_count)."""
        return self._compute_outputs(list(self._add_required_views(extracted_samples)))[0]

    def predict_features(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return calibrated outputs (n, output_count) and novelty scores (n,) of rows of features."""
        return self._calibrate(*self.predictor.predict_scores(features))

    def compute_embeddings(self, extracted_samples: Iterable[ExtractedSample]) -> np.ndarray:
        """Return the embedding of every region, shape (region_count, embedding_width)."""
        return self.predictor.predict_scores(stack_features(extracted_samples))[1]

    def _calibrate(self, scores: np.ndarray, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs, reference_labels = self.task.calibrate_scores(scores)
        return outputs, self.novelty_detector.compute_scores(embeddings, reference_labels, scores)

    def _add_required_views(self, extracted_samples: Iterable[ExtractedSample]) -> Iterable[ExtractedSample]:
        if self.extractor.view_count == 1:
            return extracted_samples
        return map_in_threads(self._extract_required_views, extracted_samples)

    def _extract_required_views(self, extracted: ExtractedSample) -> ExtractedSample:
        """Return a copy whose regions hold exactly the extra views that precede their early exit."""

        def select_views(region: Region) -> Region:
            views = [region.features]
            remaining = self.extractor.iter_extra_views(extracted.sample, region, self.use_cache)
            for step in compute_view_steps(self.extractor.view_weights, self.exit_margin):
                if self.task.compute_margins(self._predict_mean_scores(views))[0] >= step.max_margin:
                    break
                views.append(next(remaining))
            return replace(region, extra_views=views[1:])

        try:
            return replace(extracted, regions=tuple(map(select_views, extracted.regions)))
        except UnreadableInputError as error:  # the file changed after its first view was extracted
            return ExtractedSample.from_error(extracted.sample, str(error))

    def _predict_mean_scores(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """Return the weighted mean scores of one region's views, shape (1, output_count)."""
        weights = self.extractor.view_weights[: len(views)]
        terms = zip(weights, views, strict=True)
        total = sum(weight * self.predictor.predict_scores(features[None])[0] for weight, features in terms)
        return np.divide(total, sum(weights))

    def _compute_outputs(self, batch: Sequence[ExtractedSample]) -> tuple[np.ndarray, np.ndarray]:
        scores, embeddings = self.predictor.predict_scores(stack_features(batch))
        if self.extractor.view_count > 1:
            for row, region in enumerate(region for extracted in batch for region in extracted.regions):
                if region.extra_views:
                    scores[row] = self._predict_mean_scores([region.features, *region.extra_views])[0]
        return self._calibrate(scores, embeddings)

    def _predict_batch(self, batch: Sequence[ExtractedSample]) -> list[Prediction]:
        predictions, region_predictions = [], []
        for extracted in batch:
            sample, regions = extracted.sample, extracted.regions
            if not regions:
                predictions.append(Prediction(sample, "error", extracted.issues))
            for index, region in enumerate(regions):
                prediction = Prediction(
                    sample,
                    "ok",
                    extracted.issues + region.issues,
                    measurements=region.measurements,
                    bounding_box=region.bounding_box,
                    region_index=index,
                    region_count=len(regions),
                )
                predictions.append(prediction)
                region_predictions.append(prediction)
        if region_predictions:
            outputs, novelty_scores = self._compute_outputs(batch)
            for prediction, score in zip(region_predictions, novelty_scores.round(4).tolist(), strict=True):
                prediction.novelty_score = score
            if head := self.trait_head:
                values, margins = head.predict_regions(batch), head.stack_margins(batch)
                head.task.apply_decision_rules(region_predictions, values, margins)
            self.task.apply_decision_rules(region_predictions, outputs)
        if self.trait_head:
            self.trait_head.task.withhold_outputs(predictions)
        return predictions
