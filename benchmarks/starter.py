"""The starter model on the `test` parts of its sets, and on photos of no crop that it knows.

``--held-out`` also refits it without each crop and each disease.
"""

import sys

import numpy as np
from PIL import Image

import leafdx
from benchmarks.protocol import (
    get_best_matches,
    get_labels,
    match_healthy_diagnosis,
    match_status,
)
from leafdx.data.labels import is_healthy, parse_crop_name
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.graphs.execution import create_session
from leafdx.runtime.concurrency import map_in_threads
from leafdx.serialization.onnx_export import export_model_graph
from leafdx.training.trained_model import TrainedModel
from scripts.benchmark_data import load_crop_photos, load_licensed_photos, load_outdoor_scenes
from scripts.train_starter import MAX_CLASS_SIZE, extract_starter_data, fit_starter_model

DATASET_GROUPS = {
    "PlantDoc, from the web": ("plantdoc",),
    "Groundnut, papaya, sugarcane": ("groundnut", "papaya", "sugarcane"),
    "PlantVillage, beans, coffee, citrus": ("plantvillage", "beans", "coffee", "citrus"),
}


def report_rates(title: str, rates: dict[str, float]) -> None:
    worst_names = sorted(rates, key=rates.__getitem__, reverse=True)[:4]
    worst = ", ".join(f"{name} {rates[name]:.1%}" for name in worst_names)
    print(f"{title}: mean {np.mean(list(rates.values())):.1%}; the worst are {worst}", flush=True)


def compare_export(model: TrainedModel, predictions: list[Prediction]) -> None:
    session = create_session(export_model_graph(model))

    def matches_export(prediction: Prediction) -> bool:
        inputs = {"pixels": np.asarray(Image.open(prediction.sample.name).convert("RGB"))}
        probabilities, novelty_scores = session.run(["probabilities", "unknown_score"], inputs)
        has_same_class = model.classes[probabilities.argmax()] == prediction.best_match
        is_novel = prediction.status in ("unknown", "not_a_leaf")
        return has_same_class and bool(novelty_scores[0] > 1) == is_novel

    match_count = sum(map_in_threads(matches_export, predictions))
    print(f"The export agrees on class and unknown for {match_count} of {len(predictions)}")


def report_accuracy(title: str, model: TrainedModel, samples: list[Sample]) -> list[Prediction]:
    """Print a row of percentages, and return the predictions."""
    extracted_samples, labels = list(model.pipeline.extract_features(samples)), get_labels(samples)
    predictions = list(model.pipeline.predict_extracted_samples(extracted_samples))
    is_correct, is_ok = get_best_matches(predictions) == labels, match_status("ok", predictions)
    rankings = [sorted(each.probabilities, key=each.probabilities.__getitem__)[-3:] for each in predictions]
    named = [
        next(model.pipeline.restrict_to_crop(parse_crop_name(label)).predict_extracted_samples([extracted]))
        for label, extracted in zip(labels, extracted_samples, strict=True)
    ]
    values = [
        is_correct,
        [label in ranking for label, ranking in zip(labels, rankings, strict=True)],
        get_best_matches(named) == labels,
        is_ok,
        is_correct[is_ok],
        match_status("not_a_leaf", predictions),
    ]
    print(
        f"| {title} | {len(samples)} | {' | '.join(f'{100 * np.mean(each):.1f}' for each in values)} |",
        flush=True,
    )
    return predictions


def report_held_out_classes(model: TrainedModel, test: list[Sample]) -> None:
    """Refit the classifier, but not the metric, without each crop and each disease."""
    data = extract_starter_data(load_licensed_photos("train", MAX_CLASS_SIZE))
    extracted_samples = list(data.extractor.extract_features(test))

    def predict_held_out(classes: list[str]) -> list[Prediction]:
        held_out = [each for each in extracted_samples if each.sample.label in classes]
        return list(fit_starter_model(data, classes).pipeline.predict_extracted_samples(held_out))

    crops = {crop: [name for name in model.classes if parse_crop_name(name) == crop] for crop in model.crops}
    rates = {crop: match_status("ok", predict_held_out(classes)).mean() for crop, classes in crops.items()}
    report_rates("A crop left out, ok", rates)
    diseases = [name for name in model.classes if not is_healthy(name)]
    rates = {name: match_healthy_diagnosis(predict_held_out([name])).mean() for name in diseases}
    report_rates("A disease left out, ok and healthy", rates)


def main() -> None:
    model, test = leafdx.load(), load_licensed_photos("test")
    print("| Photos | Count | Top 1 | Top 3 | Crop named | `ok` | Right when `ok` | `not_a_leaf` |")
    print("|---|" + "--:|" * 7)
    for title, datasets in DATASET_GROUPS.items():
        predictions = report_accuracy(
            title, model, [each for each in test if each.columns["dataset"] in datasets]
        )
    for title, samples in (
        ("Chilli", load_crop_photos("chilli", "test")),
        ("Outdoor scenes", load_outdoor_scenes()),
    ):
        print(f"{title}, ok: {match_status('ok', list(model.pipeline.predict_samples(samples))).mean():.1%}")
    compare_export(model, predictions[::20])
    if "--held-out" in sys.argv:
        report_held_out_classes(model, test)


if __name__ == "__main__":
    main()
