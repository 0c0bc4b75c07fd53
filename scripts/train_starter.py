"""Train the built-in starter model from the `train` parts of every licensed data set.

python -m scripts.train_starter
"""

import tempfile
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from leafdx.data.labels import get_label_key, is_healthy, parse_crop_name, select_healthy_classes
from leafdx.data.samples import Sample
from leafdx.data.training_set import TrainingSet
from leafdx.inference.novelty_detection import (
    NoveltyDetector,
    compute_distances,
    compute_mean_nearest_distance,
)
from leafdx.inference.pipeline import InferencePipeline
from leafdx.methods.base import CalibrationPrior, OutOfFoldScores
from leafdx.methods.photos.ridge import RidgeEstimator
from leafdx.photos.decoding import read_photo
from leafdx.serialization.model_archive import save_model
from leafdx.tasks.classification import ClassificationTask, compute_median_lesion_percents
from leafdx.training.calibration import NEIGHBOUR_COUNT
from leafdx.training.fitting import combine_views
from leafdx.training.sample_collection import build_training_set, create_view_function
from leafdx.training.summary import summarize_training
from leafdx.training.trained_model import TrainedModel
from scripts.benchmark_data import SHIPPED_DIRECTORY, load_leaf_boxes, load_licensed_photos
from scripts.embedding.fitting import apply_metric, extract_statistics, fit_leaf_test, fit_metric
from scripts.embedding.generated_photos import draw_training_leaves, extract_generated_descriptors
from scripts.embedding.layouts import STARTER_LAYOUT
from scripts.embedding.pooling_graph import build_pooling_graph
from scripts.token_cache import CachedTokenExtractor
from scripts.train_embedding import write_weights

# PlantDoc's photos have many cameras and settings, as users' photos do, so they set the calibration.
WEB_DATASET = "plantdoc"
MAX_CLASS_SIZE = 60  # in each data set
_WEB_ROW_WEIGHT = 3.5
_BOX_ORIENTATIONS = (Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT)
_SAME_CROP_TARGET = 0.3  # for every class of a photo's crop, which pools the evidence for the crop
_EXIT_MARGIN = 0.3
_SCORE_WEIGHT = 0.3
_NOVELTY_QUANTILE = 0.95  # of the web photos, which are not `unknown`
_PRIOR = CalibrationPrior(
    inverse_temperature=10, confidence_threshold=0.5, confidence_error_slope=7.0, healthy_logit_offset=1.0
)
_MAX_OK_NOVELTY_SCORE = 0.92
_UNREACHABLE_CONFIDENCE = 1.01
ABOUT = {
    "title": "The starter model",
    "description": "It learned common crops from lab, field and web photos. When it is not sure, it lists "
    "the three likeliest classes and their key signs. For your own crops and camera, teach your own model.",
    "credits": "Learned from PlantVillage (Hughes & Salathé 2015, CC BY-SA 3.0), PlantDoc (Singh et al. "
    "2020, CC BY 4.0), iBean (Makerere AI Lab and NaCRRI 2020, MIT), Roboflow's Detecting diseases "
    "(CC BY 4.0), BRACOL (Esgario et al., MIT), and the CC BY 4.0 photos of citrus (Rauf et al. 2019), "
    "groundnut (Aishwarya & Reddy 2023), papaya (Sarker et al. 2024) and sugarcane (Daphal & Koli 2022). "
    "This model is shared under CC BY-SA 3.0.",
    "when_unknown": "The starter model knows only some crops. Teach your own model, with five photos "
    "of each class.",
}


@dataclass(frozen=True)
class StarterData:
    extractor: CachedTokenExtractor
    examples: TrainingSet
    is_web_photo: np.ndarray  # shape (example_count,)
    box_features: np.ndarray  # of leaves cut from web photos, shape (box_count, feature_count)
    box_rows: np.ndarray  # their examples, shape (box_count,)
    drawing_features: np.ndarray  # of every view of drawn leaves, shape (row_count, feature_count)


def extract_starter_data(samples: Sequence[Sample]) -> StarterData:
    """Fit the starter's own pooling to ``samples``, and extract their features with it."""
    statistics, descriptors = extract_statistics(STARTER_LAYOUT, samples)
    generated_leaves, non_leaves = extract_generated_descriptors(STARTER_LAYOUT)
    # A class spans lab and web photos, so the metric shrinks the directions in which settings differ.
    metric = fit_metric(STARTER_LAYOUT, statistics, np.array([sample.label for sample in samples]))
    leaf_test = fit_leaf_test(descriptors, generated_leaves, non_leaves)
    with tempfile.TemporaryDirectory() as name:
        graph = build_pooling_graph(STARTER_LAYOUT, metric, leaf_test)
        write_weights(Path(name), asdict(STARTER_LAYOUT.backbone_config), {}, pooling=graph)
        extractor = CachedTokenExtractor(Path(name))
    extracted_samples = list(extractor.extract_features(samples, use_cache=False))
    examples = build_training_set(
        extracted_samples, extract_extra_views=create_view_function(extractor, False)
    )
    assert len(examples) == len(samples), "A training photo is unreadable."
    is_web_photo = np.array([sample.columns["dataset"] == WEB_DATASET for sample in samples])
    boxes_by_path, box_features = load_leaf_boxes(WEB_DATASET, "train"), []
    for row in np.flatnonzero(is_web_photo).tolist():
        photo, boxes = read_photo(samples[row], extractor.decode_size), boxes_by_path[Path(samples[row].name)]
        for index, orientation in enumerate(_BOX_ORIENTATIONS):
            box_features.append(
                extractor.compute_features(photo.crop(boxes[index % len(boxes)]).transpose(orientation))
            )
    box_rows = np.flatnonzero(is_web_photo).repeat(len(_BOX_ORIENTATIONS))
    drawing_statistics, _ = extract_statistics(STARTER_LAYOUT, draw_training_leaves())
    drawing_features = np.concatenate(apply_metric(metric, drawing_statistics))
    return StarterData(extractor, examples, is_web_photo, np.array(box_features), box_rows, drawing_features)


def fit_starter_model(data: StarterData, excluded_classes: Sequence[str] = ()) -> TrainedModel:
    """Return the model without its examples' names and features, which are too large for the package."""
    rows = np.flatnonzero(~np.isin(data.examples.labels, excluded_classes))
    examples, is_web_photo = data.examples.select_rows(rows.tolist()), data.is_web_photo[rows]
    assert examples.features is not None and examples.view_features is not None
    classes = sorted(set(examples.labels), key=get_label_key)
    task = ClassificationTask(
        "photos",
        classes,
        select_healthy_classes(classes),
        compute_median_lesion_percents(examples),
        novelty_advice=ABOUT["when_unknown"],
        class_descriptions=load_class_descriptions(classes),
    )
    labels, has_example = task.encode_targets(examples), np.isin(data.box_rows, rows)
    features = np.concatenate(
        [examples.features, *examples.view_features.swapaxes(0, 1), data.box_features[has_example]]
    )
    source_rows = np.append(
        np.tile(np.arange(len(rows)), data.extractor.view_count),
        rows.searchsorted(data.box_rows[has_example]),
    )
    row_labels, weights = labels[source_rows], np.where(is_web_photo[source_rows], _WEB_ROW_WEIGHT, 1)
    weights /= np.sqrt(np.bincount(row_labels, weights))[row_labels]
    crops = np.array([parse_crop_name(name) for name in classes])
    targets = np.eye(len(classes)) + _SAME_CROP_TARGET * (crops[:, None] == crops)
    estimator = RidgeEstimator(strength=1.0)
    # A drawing passes the leaf test and can resemble any class, so its targets are all zero.
    drawing_count = len(data.drawing_features)
    features = np.concatenate([features, data.drawing_features])
    row_targets = np.pad(targets[row_labels], ((0, drawing_count), (0, 0)))
    weights = np.pad(weights / weights.mean(), (0, drawing_count), constant_values=1)
    groups = np.pad(source_rows, (0, drawing_count), constant_values=len(rows))
    estimator.fit_targets(features, row_targets, weights, groups)
    (fold,) = estimator.predict_out_of_fold(features, np.pad(row_labels, (0, drawing_count)), groups)
    scores = combine_views(fold, len(rows), data.extractor.view_weights, task, _EXIT_MARGIN).scores

    web_rows, predictor = np.flatnonzero(is_web_photo), estimator.build_predictor()
    web_fold = OutOfFoldScores((web_rows, web_rows), scores[web_rows])
    task = task.fit_calibration(labels, [web_fold], _PRIOR)
    thresholds = _exclude_healthy_only_crops(classes, task.confidence_thresholds)
    task = replace(task, confidence_thresholds=thresholds, max_ok_novelty_score=_MAX_OK_NOVELTY_SCORE)
    detector = _fit_novelty_detector(predictor.predict_scores(examples.features)[1], labels, scores, web_rows)
    pipeline = InferencePipeline(data.extractor, predictor, task, detector, exit_margin=_EXIT_MARGIN)
    summary = replace(summarize_training(classes, labels, None), advice=[])
    return TrainedModel("auto", pipeline, estimator, examples.anonymize(), summary, ABOUT)


def load_class_descriptions(classes: Sequence[str]) -> dict[str, dict[str, str]]:
    tables = tomllib.loads(Path(__file__).with_name("starter_classes.toml").read_text(encoding="utf-8"))
    return {
        name: {
            field: text
            for field, text in tables["healthy" if is_healthy(name) else name].items()
            if field != "sources"
        }
        for name in classes
    }


def _exclude_healthy_only_crops(classes: Sequence[str], thresholds: Sequence[float]) -> list[float]:
    """A crop's only class is never `ok` if it is healthy, since that crop's diseased leaves match it too."""
    class_counts = Counter(map(parse_crop_name, classes))
    return [
        _UNREACHABLE_CONFIDENCE
        if is_healthy(name) and class_counts[parse_crop_name(name)] == 1
        else threshold
        for name, threshold in zip(classes, thresholds, strict=True)
    ]


def _fit_novelty_detector(
    embeddings: np.ndarray, labels: np.ndarray, scores: np.ndarray, web_rows: np.ndarray
) -> NoveltyDetector:
    """Return one radius for all classes, from the held-out distances and ``scores`` of the web photos."""
    distances = compute_distances(embeddings[web_rows], embeddings)
    distances[scores[web_rows].argmax(axis=1)[:, None] != labels] = np.inf
    distances[np.arange(len(web_rows)), web_rows] = np.inf
    nearest = compute_mean_nearest_distance(distances, NEIGHBOUR_COUNT)
    radius = np.quantile(nearest * np.exp(-_SCORE_WEIGHT * scores[web_rows].max(axis=1)), _NOVELTY_QUANTILE)
    radii = np.full(scores.shape[1], radius)
    return NoveltyDetector(embeddings, labels, np.arange(len(labels)), NEIGHBOUR_COUNT, radii, _SCORE_WEIGHT)


if __name__ == "__main__":
    path = SHIPPED_DIRECTORY / "starter.leafdx"
    save_model(fit_starter_model(extract_starter_data(load_licensed_photos("train", MAX_CLASS_SIZE))), path)
    print(f"Wrote {path}: {path.stat().st_size / 1e6:.1f} MB")
