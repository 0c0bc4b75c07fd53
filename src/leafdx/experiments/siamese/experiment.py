"""The Siamese paper's experiments on any labelled photos: sample sizes, baselines and new classes."""

from pathlib import Path
from typing import Any

import numpy as np

from leafdx.data.samples import Dataset
from leafdx.data.splits import sample_per_class
from leafdx.experiments.photo_study import PhotoStudy, StudyArrays, sample_stratified
from leafdx.experiments.runner import Trial, TrialResult
from leafdx.experiments.siamese.published_results import NEW_CLASS_SIZES, SAMPLE_SIZES, find_matching_crops
from leafdx.experiments.siamese.report import write_report
from leafdx.methods.networks import EMBEDDING_WIDTH
from leafdx.methods.networks.siamese import compute_activation_maps, visualize_filters
from leafdx.methods.photos.siamese import SiameseEstimator
from leafdx.metrics import compute_accuracy
from leafdx.runtime.errors import LeafdxError

# Each method's settings, the slowest first: by default, and for the full grid.
QUICK_SETTINGS: dict[str, dict[str, int]] = {
    "vgg": {"steps": 60},
    "resnet": {"steps": 100},
    "siamese": {"steps": 1000},
    "alexnet": {"steps": 150},
    "forest": {},
    "svm": {},
}
FULL_SETTINGS = QUICK_SETTINGS | {name: {"steps": 2000} for name in ("vgg", "resnet", "siamese", "alexnet")}
_QUICK_PHOTO_LIMIT = 1500
_QUICK_SAMPLE_SIZES = (60, 90, 200, 300)
_SUPPORT_DRAW_COUNT = 50


def reproduce_siamese(dataset: Dataset, output_directory: Path, *, seed: int = 0, full: bool = False) -> Path:
    """Write Tables 2 and 3 and Figures 3 and 7 to 10, and return the report's path."""
    study = PhotoStudy(dataset, "siamese", seed, None if full else _QUICK_PHOTO_LIMIT)
    train, test = study.predefined_split or study.create_split(fold_count=4, test_fold_count=1)
    settings, class_count = dict(FULL_SETTINGS if full else QUICK_SETTINGS), len(study.classes)
    study.extract_features(settings)
    try:
        study.extract_features(["auto"])
        settings["auto"] = {}
    except LeafdxError as error:
        study.add_note(f"The method auto is omitted. {error}")
    sizes = SAMPLE_SIZES[find_matching_crops(study.classes)[0]][:-1]
    valid_sizes = [n for n in sizes if class_count <= n < len(train) and (full or n in _QUICK_SAMPLE_SIZES)]
    common = {"seed": seed, "pool": train.tolist(), "test": test.tolist()}
    size_trials: list[Trial] = [
        {"method": method, "settings": settings[method], "size": size, **common}
        for method in settings
        for size in [*valid_sizes, len(train)]
    ]
    steps = settings["siamese"]["steps"] if full else (settings["siamese"]["steps"] + 1) // 2
    new_class_trials: list[Trial] = [
        {"new_class_count": new_class_count, "steps": steps, "size": size, **common}
        for size in [size for size in NEW_CLASS_SIZES if class_count <= size < len(train)] or [len(train)]
        for new_class_count in range(min(3, class_count - 2), 0, -1)
    ]
    if not full:
        budgets = ", ".join(f"{name} {values['steps']}" for name, values in settings.items() if values)
        study.record_reductions(
            "Table 2 has at most four sample sizes",
            f"the networks take fewer steps ({budgets}, and {steps} in Table 3) than the full grid's "
            f"{FULL_SETTINGS['siamese']['steps']}, which handicaps the large baselines most",
        )
    table_2 = study.run_trials(_run_size_trial, size_trials, output_directory)
    table_3 = study.run_trials(_run_new_class_trial, new_class_trials, output_directory)
    return write_report(study, table_2, table_3, output_directory)


def compute_one_shot_accuracy(vectors: np.ndarray, labels: np.ndarray, seed: int) -> float:
    """The paper's protocol: one test photo of each class is the support set, and the others are queries."""
    rng, accuracies = np.random.default_rng(seed), []
    for _ in range(_SUPPORT_DRAW_COUNT):
        support = sample_per_class(labels, 1, rng)
        nearest = support[np.abs(vectors[:, None] - vectors[support]).sum(axis=2).argmin(axis=1)]
        accuracies.append(compute_accuracy(np.delete(labels, support), np.delete(labels[nearest], support)))
    return float(np.mean(accuracies))


def _run_size_trial(arrays: StudyArrays, method: str, size: int, seed: int, **trial: Any) -> TrialResult:
    pool, test = np.array(trial["pool"]), np.array(trial["test"])
    train = sample_stratified(pool, arrays.labels, size, seed)
    estimator = arrays.fit_estimator(method, {"seed": seed, **trial["settings"]}, train, arrays.labels)
    features, true_labels = arrays.get_features(method, test), arrays.labels[test]
    scores, embeddings = estimator.build_predictor().predict_scores(features)
    result: TrialResult = {"accuracy": compute_accuracy(true_labels, scores.argmax(axis=1))}
    if isinstance(estimator, SiameseEstimator):
        vectors, layers = embeddings[:, :EMBEDDING_WIDTH], estimator.get_subnetwork()
        result["one_shot_accuracy"] = compute_one_shot_accuracy(vectors, true_labels, seed)
        if size == len(pool):
            indices = np.unique(true_labels, return_index=True)[1][:8]
            result.update(predicted_labels=scores.argmax(axis=1), vectors=vectors, figure_rows=test[indices])
            result["filters"] = visualize_filters(layers, seed)
            result["activation_maps"] = compute_activation_maps(layers, features[indices])
    return result


def _run_new_class_trial(arrays: StudyArrays, new_class_count: int, seed: int, **trial: Any) -> TrialResult:
    """Train without ``new_class_count`` classes, add them to the support set, and test on all classes."""
    class_count, pool, test = arrays.labels.max() + 1, np.array(trial["pool"]), trial["test"]
    labels = np.random.default_rng(seed).permutation(class_count)[arrays.labels]  # the last classes are new
    is_new = labels[pool] >= class_count - new_class_count
    train = sample_stratified(pool[~is_new], labels, trial["size"], seed)
    estimator = arrays.fit_estimator("siamese", {"seed": seed, "steps": trial["steps"]}, train, labels)
    shot_count = max(1, len(train) // (class_count - new_class_count))
    added = pool[is_new][sample_per_class(labels[pool[is_new]], shot_count, np.random.default_rng(seed))]
    predictor = estimator.partial_fit(arrays.get_features("siamese", added), labels[added]).build_predictor()
    scores, embeddings = predictor.predict_scores(arrays.get_features("siamese", test))
    return {
        "accuracy": compute_accuracy(labels[test], scores.argmax(axis=1)),
        "one_shot_accuracy": compute_one_shot_accuracy(embeddings[:, :EMBEDDING_WIDTH], labels[test], seed),
        "training_count": len(train),
        "new_labels": np.unique(arrays.labels[added]),
    }
