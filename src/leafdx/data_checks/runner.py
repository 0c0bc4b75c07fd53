"""The `check` command: every data check on one data set."""

from collections.abc import Iterator, Sequence

import numpy as np

from leafdx.data.features import ExtractedSample
from leafdx.data.issues import IssueCode
from leafdx.data.labels import get_label_key
from leafdx.data.samples import Dataset, Sample, Spectrum
from leafdx.data_checks.confounders import find_confounders
from leafdx.data_checks.findings import ADVICE_BY_FINDING, CheckResult, Finding
from leafdx.data_checks.label_noise import LABEL_NOISE_THRESHOLD, estimate_label_noise
from leafdx.evaluation.duplicates.detection import Duplicates, find_duplicates
from leafdx.inference.result_formatting import format_issues
from leafdx.methods.base import Estimator
from leafdx.runtime.errors import LeafdxError
from leafdx.training.doubtful_values import find_doubtful_values
from leafdx.training.summary import RECOMMENDED_CLASS_SIZE
from leafdx.training.trainer import Trainer

_OUTLIER_FINDINGS = {IssueCode.OUTLIER_SCAN: "bad scan", IssueCode.SUSPECT_SCAN: "unusual scan"}


def check_dataset(dataset: Dataset, *, seed: int = 0, cache: bool = True) -> CheckResult:
    """Check the training and test samples together."""
    trainer = Trainer(dataset.kind, seed=seed, use_cache=cache)
    all_samples, test_samples = [*dataset.samples, *(dataset.test or ())], set(dataset.test or ())
    extractor, extracted_samples = trainer.fit_extractor(all_samples)
    findings = [Finding("unreadable", problem.input, note=problem.reason) for problem in dataset.problems]
    findings += _find_input_issues(extracted_samples)
    if not (valid := [extracted for extracted in extracted_samples if extracted.is_trainable]):
        raise LeafdxError(f"None of the inputs can be used. {findings[-1].input}: {findings[-1].note}")
    samples = [each.sample for each in valid]
    duplicates = find_duplicates(dataset.kind, samples, cache)
    is_test = np.array([sample in test_samples for sample in samples])
    findings += _classify_duplicates(samples, duplicates, is_test)
    for sample, value in find_doubtful_values(trainer, all_samples):
        findings.append(
            Finding("doubtful value", sample.name, sample.label, note=value.describe(), samples=(sample,))
        )
    classes = sorted({sample.label for sample in all_samples if sample.label}, key=get_label_key)
    rows = np.flatnonzero([bool(sample.label) for sample in samples])
    labelled, groups = [valid[row] for row in rows.tolist()], duplicates.merge_groups(samples)[rows]
    labels = np.array([classes.index(each.sample.label or "") for each in labelled], np.int64)
    if labelled:
        estimator = trainer.estimator.configure_from_extractor(extractor)
        findings += _find_label_faults(estimator, labelled, labels, groups, classes, cache)
    is_train = ~is_test[rows]
    findings += _find_small_classes(
        classes, labels[is_train], duplicates.near[rows][is_train], groups[is_train]
    )
    findings.sort(key=lambda finding: list(ADVICE_BY_FINDING).index(finding.finding))
    class_counts = dict(zip(classes, np.bincount(labels, minlength=len(classes)).tolist(), strict=True))
    return CheckResult(dataset.kind, class_counts, findings, len(samples) - len(rows))


def _find_label_faults(
    estimator: Estimator,
    labelled: Sequence[ExtractedSample],
    labels: np.ndarray,
    groups: np.ndarray,
    classes: Sequence[str],
    cache: bool,
) -> Iterator[Finding]:
    """Yield the likely mislabels and the confounders. ``labels`` (n,) index ``classes``."""
    samples, features = [each.sample for each in labelled], [each.regions[0].features for each in labelled]
    present_classes, dense_labels = np.unique(labels, return_inverse=True)
    probabilities, suggested_labels = estimate_label_noise(estimator, features, dense_labels, groups)
    for row in np.argsort(-probabilities, kind="stable")[: (probabilities > LABEL_NOISE_THRESHOLD).sum()]:
        sample, suggestion = samples[row], classes[present_classes[suggested_labels[row]]]
        note = f"It looks more like {suggestion}."
        yield Finding("likely mislabel", sample.name, sample.label, suggestion, None, note, (sample,))
    yield from find_confounders(samples, dense_labels, groups, estimator.seed, cache)


def _find_input_issues(extracted_samples: Sequence[ExtractedSample]) -> Iterator[Finding]:
    for extracted in extracted_samples:
        sample, issues = extracted.sample, extracted.all_issues
        if kind := next((_OUTLIER_FINDINGS[code] for code, _ in issues if code in _OUTLIER_FINDINGS), None):
            yield Finding(kind, sample.name, sample.label, note=format_issues(issues), samples=(sample,))
        elif not extracted.is_trainable:
            yield Finding("unreadable", sample.name, sample.label, note=format_issues(issues))
        elif note := " ".join(
            "It may show no leaf: remove it if so."
            if issue.code == IssueCode.NO_LEAF
            else format_issues([issue])
            for issue in issues
            if issue.code != IssueCode.NO_LEAF_OUTLINE
        ):
            yield Finding("poor input", sample.name, sample.label, note=note, samples=(sample,))


def _classify_duplicates(
    samples: list[Sample], duplicates: Duplicates, is_test: np.ndarray
) -> Iterator[Finding]:
    """Yield the most severe finding for each sample that duplicates an earlier one."""
    for first_row, *rows in duplicates.list_clusters():
        for row in rows:
            sample, original_row = samples[row], first_row
            is_same_group = sample.group is not None and sample.group == samples[first_row].group
            if sample.label and samples[first_row].label not in (None, sample.label):
                kind = "conflicting labels"
            elif is_test[row] and not is_test[first_row]:
                kind = "in train and test"
            elif duplicates.exact[row] != row:
                kind, original_row = "duplicate", duplicates.exact[row]
            elif isinstance(sample.source, Spectrum) and is_same_group:
                continue  # replicate scans of one plant are expected to agree, and already share a group
            else:
                kind = "near duplicate"
            original = samples[original_row]
            is_exact = duplicates.exact[row] == duplicates.exact[original_row]
            suffix = f", labelled {original.label}" if original.label not in (None, sample.label) else ""
            note = f"{'Identical to' if is_exact else 'Nearly the same as'} {original.name}{suffix}."
            yield Finding(kind, sample.name, sample.label, None, original.name, note, (sample, original))


def _find_small_classes(
    classes: Sequence[str], labels: np.ndarray, original_rows: np.ndarray, groups: np.ndarray
) -> Iterator[Finding]:
    if len(classes) == 1:
        yield Finding("thin class", label=classes[0], note="It is the only class, and a model needs two.")
    for index, name in enumerate(classes):
        if (count := len(np.unique(original_rows[labels == index]))) < RECOMMENDED_CLASS_SIZE:
            yield Finding("thin class", label=name, note=f"Distinct examples to learn from: {count}.")
        elif len(np.unique(groups[labels == index])) == 1:
            yield Finding("thin class", label=name, note="All its examples come from one plant or group.")
