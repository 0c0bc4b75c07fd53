"""From labelled samples to a trained model."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from leafdx.data.features import ExtractedSample, FeatureExtractor, stack_features
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Kind, Problem, Sample, warn_excluded_inputs
from leafdx.methods.base import Estimator
from leafdx.methods.registry import load_method, load_regressor
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress
from leafdx.training.sample_collection import (
    build_training_set,
    create_view_function,
    partition_valid_samples,
)
from leafdx.training.self_training import MAX_UNLABELLED_COUNT
from leafdx.training.trained_model import TrainedModel
from leafdx.training.traits import fit_model_with_traits


class Trainer:
    """Fits models of one method. Features that do not depend on the training set are memoized by source."""

    def __init__(
        self,
        kind: Kind,
        method: str = "auto",
        *,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        use_cache: bool = True,
        store_thumbnails: bool = False,
        extractor: FeatureExtractor | None = None,
    ) -> None:
        """``extractor`` replaces the default of a method whose features do not depend on the training set."""
        self.kind, self.method_name, self.method = kind, method, load_method(kind, method)
        self._settings = {"seed": seed, **(settings or {})}
        self.estimator = self.method.create_estimator(self._settings)
        self.use_cache, self._store_thumbnails = use_cache, store_thumbnails and kind == "photos"
        extractor_class = self.method.extractor_class
        self._shared_extractor = (
            None
            if extractor_class.is_data_dependent
            else self.estimator.configure_extractor(extractor or extractor_class())
        )
        self._extracted: dict[Hashable, ExtractedSample] = {}
        self._augmented: dict[Hashable, Sequence[np.ndarray]] = {}
        self._thumbnails: dict[Hashable, bytes] = {}
        self._last_extraction: tuple[list[Sample], FeatureExtractor, list[ExtractedSample]] | None = None

    def create_regressor(self, *, is_sole_estimator: bool = False) -> Estimator:
        """Return the unfitted estimator of traits. Unless it is the sole one, it skips others' settings."""
        regressor_class = load_regressor(self.kind, self.method_name)
        names = [setting.name for setting in fields(regressor_class) if setting.repr]
        if is_sole_estimator and (unused := self._settings.keys() - names):
            raise LeafdxError(
                f"The setting {min(unused)} applies to classes only. Traits have: {', '.join(names)}."
            )
        return regressor_class(
            **{name: getattr(self.estimator, name) for name in names if name in self._settings}
        )

    def partition_samples(self, samples: Sequence[Sample]) -> tuple[list[Sample], list[Problem]]:
        """Return the samples that can be trained on, and the reason for excluding each other sample."""
        valid, problems = partition_valid_samples(self.fit_extractor(samples)[1])
        return [extracted.sample for extracted in valid], problems

    def fit(
        self,
        samples: Sequence[Sample],
        *,
        unlabelled: Sequence[Sample] = (),
        calibrate: bool = True,
        healthy_class: str | Iterable[str] | None = None,
    ) -> TrainedModel:
        """Train on the valid ``samples``. Without ``calibrate``, only the best match is meaningful."""
        extractor, extracted_samples = self.fit_extractor(samples)
        training_set = build_training_set(
            extracted_samples,
            create_thumbnail=_memoize(extractor.create_thumbnail, self._thumbnails)
            if self._store_thumbnails
            else None,
            extract_extra_views=create_view_function(extractor, self.use_cache),
            augment_sample=_memoize(
                lambda sample: extractor.extract_augmented_features(sample, self.use_cache), self._augmented
            ),
        )
        if unlabelled:
            training_set.unlabelled_features = self._extract_pool(extractor, unlabelled)
        return fit_model_with_traits(
            self.method_name,
            extractor,
            self.estimator,
            self.create_regressor() if training_set.targets else None,
            training_set,
            cross_validate=calibrate or bool(unlabelled),
            healthy_class=healthy_class,
            use_cache=self.use_cache,
        )

    def predict_samples(self, model: TrainedModel, samples: Sequence[Sample]) -> list[Prediction]:
        """Return the predictions of a model that this trainer fitted, reusing memoized features."""
        extracted_samples = self.extract_features(model.pipeline.extractor, samples)
        return list(model.pipeline.predict_extracted_samples(extracted_samples))

    def compute_embeddings(self, model: TrainedModel, samples: Sequence[Sample]) -> np.ndarray:
        """Return the embeddings of readable samples, shape (sample_count, embedding_width)."""
        return model.pipeline.compute_embeddings(self.extract_features(model.pipeline.extractor, samples))

    def fit_extractor(self, samples: Sequence[Sample]) -> tuple[FeatureExtractor, list[ExtractedSample]]:
        """Return the extractor for these training samples, and its output. The last call is memoized."""
        last = self._last_extraction
        if last is None or last[0] != list(samples):
            extractor = self._shared_extractor or self.method.extractor_class().fit(samples)
            last = self._last_extraction = list(samples), extractor, self.extract_features(extractor, samples)
            extractor.screen_examples(last[2])
        return last[1:]

    def extract_features(
        self, extractor: FeatureExtractor, samples: Sequence[Sample]
    ) -> list[ExtractedSample]:
        if extractor is not self._shared_extractor:
            return list(extractor.extract_features(samples, self.use_cache))
        if missing := [sample for sample in samples if _get_memo_key(sample) not in self._extracted]:
            extracted_samples = extractor.extract_features(missing, self.use_cache)
            for extracted in track_progress(extracted_samples, f"Reading {self.kind}", len(missing)):
                self._extracted[_get_memo_key(extracted.sample)] = extracted
        return [replace(self._extracted[_get_memo_key(sample)], sample=sample) for sample in samples]

    def _extract_pool(self, extractor: FeatureExtractor, samples: Sequence[Sample]) -> np.ndarray | None:
        rows = np.random.default_rng(self.estimator.seed).permutation(len(samples))[:MAX_UNLABELLED_COUNT]
        valid, problems = partition_valid_samples(
            self.extract_features(extractor, [samples[row] for row in sorted(rows.tolist())])
        )
        warn_excluded_inputs(problems)
        return stack_features(valid) if valid else None


def _get_memo_key(sample: Sample) -> Hashable:
    return sample if sample.source is None else sample.source


def _memoize[T](function: Callable[[Sample], T], memo: dict[Hashable, T]) -> Callable[[Sample], T]:
    def call_memoized(sample: Sample) -> T:
        if (key := _get_memo_key(sample)) not in memo:
            memo[key] = function(sample)
        return memo[key]

    return call_memoized
