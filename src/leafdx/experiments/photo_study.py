"""What the two photo papers' experiments share: the photos' features, their splits, and fitting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from leafdx.data.features import FeatureExtractor, stack_features
from leafdx.data.samples import Dataset, Sample
from leafdx.data.splits import Split, create_grouped_folds
from leafdx.experiments.runner import CompletedTrials, Trial, TrialFunction, run_trials
from leafdx.experiments.study import Study, filter_valid_samples
from leafdx.methods.base import Estimator
from leafdx.methods.networks.training import select_device
from leafdx.methods.registry import load_method
from leafdx.runtime.errors import LeafdxError
from leafdx.training.trainer import Trainer

type RowIndices = np.ndarray | list[int]


@dataclass
class StudyArrays:
    """The data that is sent to each trial, with one row for each photo."""

    labels: np.ndarray
    groups: np.ndarray
    features: dict[type[FeatureExtractor], np.ndarray] = field(default_factory=dict)

    def get_features(self, method: str, rows: RowIndices) -> np.ndarray:
        return self.features[load_method("photos", method).extractor_class][rows]

    def fit_estimator(
        self, method: str, settings: Mapping[str, Any], rows: RowIndices, labels: np.ndarray
    ) -> Estimator:
        """Fit ``method`` to ``rows``. ``labels`` (photo_count,) replaces the study's own."""
        estimator = load_method("photos", method).create_estimator(settings)
        return estimator.fit(self.get_features(method, rows), labels[rows], self.groups[rows])


class PhotoStudy(Study):
    """Subsamples to about ``max_photo_count`` photos, and extracts the features of ``method``."""

    def __init__(self, dataset: Dataset, method: str, seed: int, max_photo_count: int | None) -> None:
        self.reductions: list[str] = []
        parts = [dataset.samples, dataset.test or []]
        if max_photo_count and (total := sum(map(len, parts))) > max_photo_count:
            parts = [_subsample_photos(part, max_photo_count / total, seed) for part in parts]
            self.reductions.append(f"{sum(map(len, parts))} of the {total} photos were drawn at random")
        trainer = Trainer("photos", method)
        train, test = (filter_valid_samples(trainer.fit_extractor(part)[1], dataset) for part in parts)
        super().__init__("photos", train, test, seed)
        self.arrays = StudyArrays(self.labels, self.groups)
        self._store_features(trainer)

    def extract_features(self, methods: Iterable[str]) -> None:
        for method in methods:
            if load_method("photos", method).extractor_class not in self.arrays.features:
                self._store_features(Trainer("photos", method))

    def record_reductions(self, *reductions: str) -> None:
        """Add a note of how the experiment is reduced from the full grid."""
        self.reductions += reductions
        self.add_note(
            f"Scaled down to finish in minutes: {'; '.join(self.reductions)}. --full lifts all this."
        )

    def create_split(self, fold_count: int, test_fold_count: int) -> Split:
        """Hold out ``test_fold_count`` of the grouped folds, keeping every class in the training part."""
        labels, groups = self.labels, self.groups
        folds = [test for _, test in create_grouped_folds(labels, groups, fold_count, self.seed)]
        test_folds = folds[: max(1, round(len(folds) * test_fold_count / fold_count))]
        is_test = np.isin(groups, groups[[row for fold in test_folds for row in fold]])
        for label in np.setdiff1d(labels, labels[~is_test]):
            is_test &= groups != groups[labels == label][0]
        if not is_test.any():
            raise LeafdxError(
                "The test set is empty: a split needs two or more plants, or distinct photos, in a class. "
                "Add photos, or give train/ and test/ directories."
            )
        return np.flatnonzero(~is_test), np.flatnonzero(is_test)

    def run_trials(self, function: TrialFunction, trials: list[Trial], directory: Path) -> CompletedTrials:
        """Run ``function(arrays, **trial)`` for each trial: on all cores, or sequentially on a GPU."""
        key, parallel = f"{self.fingerprint}/{self.seed}", select_device().type == "cpu"
        return run_trials(function, trials, directory, key, self.arrays, parallel=parallel)

    def _store_features(self, trainer: Trainer) -> None:
        extractor, extracted_samples = trainer.fit_extractor(self.samples)
        if unreadable := [extracted.sample.name for extracted in extracted_samples if not extracted.regions]:
            raise LeafdxError(f"{unreadable[0]} changed while it was being read. Run the command again.")
        self.arrays.features[type(extractor)] = stack_features(extracted_samples)


def sample_stratified(
    rows: np.ndarray, labels: np.ndarray, count: int, seed: int, min_class_size: int = 1
) -> np.ndarray:
    """Sample ``count`` of ``rows`` in class proportions, with ``min_class_size`` of each class that has them.

    For one seed, a smaller sample is a subset of a larger one.
    """
    rng, quantiles = np.random.default_rng(seed), np.zeros(len(rows))
    for label in np.unique(labels[rows]):
        indices = rng.permutation(np.flatnonzero(labels[rows] == label))
        quantiles[indices[min_class_size:]] = (np.arange(min_class_size, len(indices)) + 0.5) / len(indices)
    return np.sort(rows[quantiles.argsort(kind="stable")[: max(count, int((quantiles == 0).sum()))]])


def _subsample_photos(samples: list[Sample], fraction: float, seed: int) -> list[Sample]:
    labels, count = np.array([sample.label for sample in samples]), round(fraction * len(samples))
    rows = sample_stratified(np.arange(len(samples)), labels, count, seed, min_class_size=4)
    return [samples[row] for row in rows]
