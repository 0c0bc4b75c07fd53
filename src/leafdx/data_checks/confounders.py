"""Detection of confounders: a photo background or a table column that predicts the class."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from leafdx.data.samples import Sample, Spectrum
from leafdx.data.splits import Split, create_grouped_folds, sample_per_class
from leafdx.data_checks.findings import Finding
from leafdx.evaluation.duplicates.photos import iter_downsampled_photos
from leafdx.metrics import compute_balanced_accuracy
from leafdx.training.intervals import compute_grouped_interval

_MIN_RELATIVE_GAIN = 0.3  # of the range from chance to the highest attainable balanced accuracy
_MIN_YOUDEN_INDEX = 0.7  # one class's sensitivity minus its false positive rate
_MAX_PHOTO_COUNT = 1500
_CORNER_SIZE = 3  # in pixels of the downsampled photo
_TIME_PATTERN = re.compile(r"[ T]\d{1,2}:\d\d.*")
_DECIMAL_PATTERN = re.compile(r"[-+]?\d+([.,]\d+)?")


def find_confounders(
    samples: Sequence[Sample], labels: np.ndarray, groups: np.ndarray, seed: int = 0, use_cache: bool = True
) -> Iterator[Finding]:
    """Cross-validate each column, and the photos' corners, as a predictor of class indices (n,)."""
    folds, class_count = create_grouped_folds(labels, groups, seed=seed), int(labels.max()) + 1
    if class_count < 2 or not folds:
        return
    for name, categories in _encode_columns(samples):
        predicted_labels = _predict_from_categories(categories, labels, folds, seed)
        if evidence := _describe_association(predicted_labels, labels, groups, len(np.unique(categories))):
            yield Finding("column", note=f'The column "{name}" alone predicts the class with {evidence}.')
    if not isinstance(samples[0].source, Spectrum):
        rows = sample_per_class(labels, max(10, _MAX_PHOTO_COUNT // class_count), np.random.default_rng(seed))
        photos = iter_downsampled_photos([samples[row] for row in rows], "Looking at backgrounds", use_cache)
        predicted_labels = _predict_from_corners(np.stack(list(photos)), labels[rows], groups[rows], seed)
        if evidence := _describe_association(predicted_labels, labels[rows], groups[rows], class_count):
            note = f"The photos' corners alone predict the class with {evidence}."
            yield Finding("background", note=f"{note} That is harmless only if the leaves fill the corners.")


def _describe_association(
    predicted_labels: np.ndarray, labels: np.ndarray, groups: np.ndarray, category_count: int
) -> str | None:
    """Describe a significant, strong association. A predictor identifies one class a category at most."""
    class_count, accuracy = int(labels.max()) + 1, compute_balanced_accuracy(labels, predicted_labels)
    chance, limit = 1 / class_count, min(category_count / class_count, 1)
    youden_index = max(
        (predicted_labels[labels == label] == label).mean()
        - (predicted_labels[labels != label] == label).mean()
        for label in range(class_count)
    )
    is_strong = accuracy - chance > _MIN_RELATIVE_GAIN * (limit - chance) or youden_index > _MIN_YOUDEN_INDEX
    if not is_strong or compute_grouped_interval(predicted_labels == labels, groups, labels)[0] <= chance:
        return None
    suffix = f" and its few values allow {limit:.0%} at most" if limit < 1 else ""
    return f"{accuracy:.0%} balanced accuracy, where chance is {chance:.0%}{suffix}"


def _encode_columns(samples: Sequence[Sample]) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each column's category indices (n,). Timestamps are binned by day, measurements by decile."""
    records = [
        {"instrument": sample.source.instrument, **sample.columns}
        if isinstance(sample.source, Spectrum)
        else sample.columns
        for sample in samples
    ]
    for name in dict.fromkeys(name for record in records for name in record):
        cells = [_TIME_PATTERN.sub("", record.get(name, "")).strip().casefold() for record in records]
        unique_cells, categories = np.unique(cells, return_inverse=True)
        matches = [_DECIMAL_PATTERN.fullmatch(cell) for cell in unique_cells if cell]
        if len(matches) > 10 and all(matches) and any(match and match[1] for match in matches):
            values = np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
            categories = np.searchsorted(np.nanquantile(values, np.linspace(0.1, 1, 10)), values)
        if len(unique_cells) > 1:
            yield name, categories


def _predict_from_categories(
    categories: np.ndarray, labels: np.ndarray, folds: list[Split], seed: int
) -> np.ndarray:
    """Return the out-of-fold maximum-likelihood class (n,) of each category, with random tie-breaking."""
    predicted_labels, rng = np.full(len(labels), -1), np.random.default_rng(seed)
    for train, test in folds:
        counts = np.zeros((categories.max() + 1, labels.max() + 1))
        np.add.at(counts, (categories[train], labels[train]), 1)
        likelihoods = (counts / counts.sum(axis=0).clip(1))[categories[test]]
        predicted_labels[test] = (likelihoods + 1e-9 * rng.random(likelihoods.shape)).argmax(axis=1)
    return predicted_labels


def _predict_from_corners(
    photos: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int
) -> np.ndarray:
    """Return out-of-fold classes (n,) from the corner colours of ``photos`` (n, height, width, 3)."""
    from sklearn.ensemble import ExtraTreesClassifier

    edges = (np.s_[:_CORNER_SIZE], np.s_[-_CORNER_SIZE:])
    corners = np.stack([photos[:, y, x].mean(axis=(1, 2)) for y in edges for x in edges], axis=1)
    chroma = np.median(corners - corners.mean(axis=2, keepdims=True), axis=1)
    features = np.column_stack([corners.reshape(len(photos), -1), chroma])
    predicted_labels = np.full(len(labels), -1)
    for train, test in create_grouped_folds(labels, groups, seed=seed):
        forest = ExtraTreesClassifier(40, class_weight="balanced", min_samples_leaf=2, random_state=seed)
        predicted_labels[test] = forest.fit(features[train], labels[train]).predict(features[test])
    return predicted_labels
