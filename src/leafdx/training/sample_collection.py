"""From extracted samples to a training set."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import PurePath

import numpy as np

from leafdx.data.features import AFFECTED_PERCENT, ExtractedSample, FeatureExtractor, Region, stack_features
from leafdx.data.issues import IssueCode
from leafdx.data.labels import canonicalize_labels
from leafdx.data.samples import Problem, Sample, list_traits
from leafdx.data.training_set import AUGMENTATION_CLASS_SIZE_LIMIT, TrainingSet
from leafdx.inference.result_formatting import format_issues
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress

logger = logging.getLogger(__name__)


def partition_valid_samples(
    extracted_samples: Iterable[ExtractedSample],
) -> tuple[list[ExtractedSample], list[Problem]]:
    """Return the samples that can be trained on, and the reason for excluding each other sample."""
    valid, problems = [], []
    for extracted in extracted_samples:
        if extracted.is_trainable:
            valid.append(extracted)
        else:
            problems.append(Problem(extracted.sample.name, format_issues(extracted.all_issues)))
    return valid, problems


def warn_suspect_scans(extracted_samples: Iterable[ExtractedSample]) -> None:
    """Log each example that `FeatureExtractor.screen_examples` doubts but does not exclude."""
    for extracted in extracted_samples:
        if issues := [issue for issue in extracted.issues if issue.code == IssueCode.SUSPECT_SCAN]:
            logger.warning("%s is unusual, and was learned. %s", extracted.sample.name, format_issues(issues))


def create_view_function(
    extractor: FeatureExtractor, use_cache: bool
) -> Callable[[Sample, Region], Iterable[np.ndarray]] | None:
    """Return the ``extract_extra_views`` argument of `build_training_set` for ``extractor``."""
    return partial(extractor.iter_extra_views, use_cache=use_cache) if extractor.view_count > 1 else None


def build_training_set(
    extracted_samples: Sequence[ExtractedSample],
    *,
    create_thumbnail: Callable[[Sample], bytes] | None = None,
    extract_extra_views: Callable[[Sample, Region], Iterable[np.ndarray]] | None = None,
    augment_sample: Callable[[Sample], Sequence[np.ndarray]] | None = None,
    known_classes: Sequence[str] = (),
) -> TrainingSet:
    """Return one example for each region of the valid samples, with labels spelled as ``known_classes``."""
    for extracted in extracted_samples:
        if not extracted.sample.label and not extracted.sample.targets:
            raise LeafdxError(f"{extracted.sample.name} has no label. Give every example one.")
    valid, problems = partition_valid_samples(extracted_samples)
    if not valid:
        reason = f" {problems[0].input}: {problems[0].reason}" if problems else ""
        raise LeafdxError(f"None of the examples can be used.{reason}")
    raw_labels = [extracted.sample.label or "" for extracted in extracted_samples]
    spellings = dict(zip(raw_labels, canonicalize_labels(raw_labels, known_classes), strict=True))
    samples = [extracted.sample for extracted in valid for _ in extracted.regions]
    labels, features = [spellings[sample.label or ""] for sample in samples], stack_features(valid)
    if empty_classes := sorted(set(spellings.values()) - {"", *labels, *known_classes}):
        raise LeafdxError(
            f"No example of the class {empty_classes[0]!r} can be used. Replace its files or remove it."
        )
    training_set = TrainingSet(
        names=[PurePath(sample.name).name for sample in samples],
        labels=labels,
        groups=[sample.group for sample in samples],
        digests=[hashlib.blake2b(row.tobytes(), digest_size=8).hexdigest() for row in features],
        affected_percents=[
            region.measurements.get(AFFECTED_PERCENT) for each in valid for region in each.regions
        ],
        features=features,
        targets={name: [sample.targets.get(name) for sample in samples] for name in list_traits(samples)},
    )
    if all(sample.split_group for sample in samples):
        training_set.split_groups = [sample.split_group or "" for sample in samples]
    if create_thumbnail:
        training_set.thumbnails = list(map_in_threads(create_thumbnail, samples))
    if extract_extra_views and (known_classes or any(labels)):
        regions = zip(samples, [region for extracted in valid for region in extracted.regions], strict=True)
        views = map_in_threads(lambda pair: list(extract_extra_views(*pair)), regions)
        training_set.view_features = np.array(list(track_progress(views, "Reading close-ups", len(samples))))
    if augment_sample:
        # A larger class falls below the limit in a fold of the cross-validation.
        is_validated = training_set.split_groups is not None
        rows = training_set.find_rows_to_augment(AUGMENTATION_CLASS_SIZE_LIMIT * (2 if is_validated else 1))
        augmented = map_in_threads(augment_sample, [samples[row] for row in rows])
        copies_by_row = zip(rows, track_progress(augmented, "Augmenting examples", len(rows)), strict=True)
        if pairs := [(row, copy) for row, copies in copies_by_row for copy in copies]:
            training_set.augmented_digests = [training_set.digests[row] for row, _ in pairs]
            training_set.augmented_features = np.stack([copy for _, copy in pairs])
    return training_set
