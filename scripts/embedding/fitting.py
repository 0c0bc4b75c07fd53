"""Extraction of pooled statistics, and the fitting of the metric and the leaf test to them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from leafdx.data.labels import parse_crop_name
from leafdx.data.samples import Sample
from leafdx.graphs.execution import create_session
from leafdx.photos.backbone_extractor import DECODE_SIZE
from leafdx.photos.decoding import read_photo
from leafdx.photos.views import EXTRA_VIEWS, View, crop_view
from leafdx.runtime.concurrency import map_in_threads
from scripts.embedding.layouts import EmbeddingLayout
from scripts.embedding.pooling_graph import LeafTest, Metric, build_statistics_graph
from scripts.token_cache import load_cached_tokens

_SCALE_FLOOR = 0.1  # added to each standard deviation, relative to the mean of its part
_MIN_SINGULAR_VALUE = 1e-3  # a smaller one is rounding error
_LEAF_AXIS_COUNT = 96
_GENERATED_LEAF_WEIGHT = 3  # repeats, so that these few pictures shape the subspace
_LEAF_QUANTILE = 0.998  # of the training leaves, which pass each half of the leaf test
_LINEAR_MARGIN = 0.5  # in logits, below that quantile of the linear scores
_RESIDUAL_MARGIN = 1.2  # factor on that quantile of the residuals, to accept leaves of other crops


def extract_statistics(
    layout: EmbeddingLayout, photos: Sequence[Image.Image | Sample], views: Sequence[View] = EXTRA_VIEWS
) -> tuple[np.ndarray, np.ndarray]:
    """Return statistics (n, view_count, part_count, 384) and leaf descriptors (n, view_count, 768)."""
    session, config = create_session(build_statistics_graph(layout)), layout.backbone_config

    def run_graph(photo: Image.Image) -> list[np.ndarray]:
        pixels = config.preprocess_photo(photo)
        inputs = {"tokens": load_cached_tokens(config, pixels).astype(np.float32), "pixels": pixels}
        return session.run(["statistics", "descriptor", "lesion_origin"], inputs)

    def extract_views(source: Image.Image | Sample) -> list[list[np.ndarray]]:
        photo = read_photo(source, DECODE_SIZE) if isinstance(source, Sample) else source
        whole = run_graph(photo)
        return [whole, *(run_graph(crop_view(photo, view, tuple(whole[2]))) for view in views)]

    outputs = list(map_in_threads(extract_views, photos))
    statistics = np.array([[view[0] for view in photo] for photo in outputs])
    return statistics, np.array([[view[1][0] for view in photo] for photo in outputs])


def fit_metric(layout: EmbeddingLayout, statistics: np.ndarray, labels: np.ndarray) -> Metric:
    """Fit to ``statistics`` (n, view_count, part_count, 384) and ``labels`` (n,) such as ``Crop: class``."""
    centre, deviations = statistics.mean(axis=(0, 1)), _subtract_class_means(statistics, labels).std(axis=0)
    scale = deviations + _SCALE_FLOOR * deviations.mean(axis=1, keepdims=True)
    weights = np.array(list(layout.part_weights.values()), np.float32)[:, None]
    gains = np.sqrt(weights / weights.sum())
    residuals = _subtract_class_means(_concatenate_parts(statistics, centre, scale, gains), labels)
    _, singular_values, axes = randomized_svd(residuals, layout.nuisance_count, n_iter=2, random_state=0)
    variance_fractions = singular_values**2 / np.square(residuals).sum()
    shrinkage = 1 - (1 + variance_fractions / layout.nuisance_floor) ** -0.5
    metric = Metric(centre, scale, gains, axes.astype(np.float16), shrinkage, np.zeros((0, centre.size)))
    symptom_axes = _fit_symptom_axes(apply_metric(metric, statistics), labels, layout.symptom_count)
    return replace(metric, symptom_axes=symptom_axes)


def _fit_symptom_axes(features: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return the principal axes (count, width) of class means about their crop's mean, padded with zeros."""
    classes = np.unique(labels)
    means = np.stack([features[labels == name].mean(axis=(0, 1)) for name in classes])
    differences = _subtract_class_means(means[:, None], np.array(list(map(parse_crop_name, classes))))
    _, singular_values, axes = np.linalg.svd(differences, full_matrices=False)
    axes = axes[singular_values > _MIN_SINGULAR_VALUE][:count]
    return np.pad(axes, ((0, count - len(axes)), (0, 0))).astype(np.float16)


def apply_metric(metric: Metric, statistics: np.ndarray) -> np.ndarray:
    """Return the pooling graph's features (n, view_count, feature_count), at a gain of 1, for many photos."""
    rows = _concatenate_parts(statistics, metric.centre, metric.scale, metric.gains)
    rows, axes = rows.reshape(-1, rows.shape[-1]), metric.axes.astype(np.float32)
    rows = normalize(rows - (rows @ axes.T * metric.shrinkage) @ axes)
    symptoms = rows @ metric.symptom_axes.astype(np.float32).T
    return np.hstack([symptoms, rows]).reshape(*statistics.shape[:2], -1)


def fit_leaf_test(
    view_descriptors: np.ndarray, generated_leaves: np.ndarray, non_leaves: np.ndarray
) -> LeafTest:
    """Fit to photos' descriptors (n, view_count, 768) and those of generated pictures (m, 768).

    The subspace rejects real objects that no generated non-leaf resembles.
    """
    leaves = np.concatenate(
        [*[generated_leaves] * _GENERATED_LEAF_WEIGHT, view_descriptors[:, 0], view_descriptors[:, -1]]
    )
    descriptors = np.concatenate([leaves, non_leaves])
    centre, scale = leaves.mean(axis=0), leaves.std(axis=0)
    classifier = LogisticRegression(alpha=1e4, class_weight="balanced")
    classifier.fit((descriptors - centre) / scale, np.arange(len(descriptors)) < len(leaves))
    weights, rows = (classifier.coef_[0] / scale).astype(np.float32), (leaves - centre) / scale
    axes = randomized_svd(rows, _LEAF_AXIS_COUNT, n_iter=2, random_state=0)[2]
    rows = (view_descriptors[:, 0] - centre) / scale
    residuals = np.linalg.norm(rows - rows @ axes.T @ axes, axis=1)
    residual_limit = _RESIDUAL_MARGIN * float(np.quantile(residuals, _LEAF_QUANTILE))
    bias = _LINEAR_MARGIN - float(np.quantile(leaves @ weights, 1 - _LEAF_QUANTILE))
    return LeafTest(weights, bias, centre, scale * residual_limit, axes.astype(np.float16))


def _concatenate_parts(
    statistics: np.ndarray, centre: np.ndarray, scale: np.ndarray, gains: np.ndarray
) -> np.ndarray:
    parts = (statistics - centre) / scale
    parts *= gains / np.linalg.norm(parts, axis=-1, keepdims=True)
    return parts.reshape(*statistics.shape[:2], -1)


def _subtract_class_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From ``values`` (n, view_count, ...) to residuals (n * view_count, ...), ordered by class."""
    by_class = (values[labels == label].reshape(-1, *values.shape[2:]) for label in np.unique(labels))
    return np.concatenate([rows - rows.mean(axis=0) for rows in by_class])
