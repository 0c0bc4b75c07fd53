"""The sections of a model's report on mean spectra and important wavelengths."""

import numpy as np

from leafdx.data.features import normalize_attribution
from leafdx.data.traits import format_trait_value
from leafdx.inference.band_importance import compute_band_importance, list_importance_peaks
from leafdx.reports.class_styles import ClassStyles
from leafdx.reports.html import Block, Section, Table
from leafdx.reports.model_charts import plot_curves, plot_importance
from leafdx.training.trained_model import TrainedModel
from leafdx.training.transfer import get_spectrum_extractor

_NO_EXAMPLES_TEXT = "The model file holds no examples, so this cannot be shown for its traits."


def build_spectra_sections(
    model: TrainedModel, classes: list[str], traits: list[str], styles: ClassStyles
) -> list[Section]:
    """Return the sections for some of the model's ``classes`` and ``traits``."""
    return [
        Section("Mean spectra", _build_mean_charts(model, classes, traits, styles)),
        Section("Important wavelengths", _build_importance_blocks(model, traits)),
    ]


def _build_mean_charts(
    model: TrainedModel, classes: list[str], traits: list[str], styles: ClassStyles
) -> list[Block]:
    extractor, examples = get_spectrum_extractor(model), model.training_set
    wavelengths = extractor.wavelengths
    quantity = "Value" if extractor.quantity == "not stated" else extractor.quantity.capitalize()
    blocks: list[Block] = []
    if classes:
        all_means = model.summary.class_statistics[0]
        means = {name: all_means[model.classes.index(name)] for name in classes}
        differences = {name: mean - all_means.mean(axis=0) for name, mean in means.items()}
        blocks += [
            plot_curves(wavelengths, means, styles, quantity, "The mean spectrum of each class."),
            plot_curves(wavelengths, differences, styles, "Difference", "Each class minus the mean of all."),
        ]
    if traits and examples.features is None:
        shape = np.median(extractor.class_shapes, axis=0) * np.sqrt(len(wavelengths))
        curves = {"median": extractor.median_mean + extractor.median_std * shape}
        return blocks or [
            plot_curves(wavelengths, curves, ClassStyles(curves), quantity, "The median example.")
        ]
    for name in traits:
        assert examples.features is not None
        values = np.array(examples.targets[name], float)
        thirds = np.array_split(np.argsort(values)[: (~np.isnan(values)).sum()], 3)
        curves = {}
        for title, rows in zip(("low", "middle", "high"), thirds, strict=True):
            low, high = (format_trait_value(value, 3) for value in values[rows[[0, -1]]])
            curves[f"{title}: {low} to {high}"] = examples.features[rows].mean(axis=0)
        caption = f"The mean spectrum of each third of the examples, by {name}."
        blocks.append(plot_curves(wavelengths, curves, ClassStyles(curves), quantity, caption))
    return blocks


def _build_importance_blocks(model: TrainedModel, traits: list[str]) -> list[Block]:
    pipeline, features = model.pipeline, model.training_set.features
    wavelengths, curves = get_spectrum_extractor(model).wavelengths, []

    def predict_margins(rows: np.ndarray) -> np.ndarray:
        scores = pipeline.predictor.predict_scores(rows)[0]
        return scores - scores.mean(axis=1, keepdims=True)

    if model.classes:
        rows = model.summary.class_statistics[0] if features is None else features
        curves.append(("classes", np.linalg.norm(compute_band_importance(rows, predict_margins), axis=0)))
    if pipeline.trait_head and features is not None:
        curves += zip(
            traits, compute_band_importance(features, pipeline.trait_head.predict_values), strict=False
        )
    blocks: list[Block] = [_NO_EXAMPLES_TEXT] if traits and features is None else []
    table_rows = []
    for target, importance in curves:
        peaks = list_importance_peaks(wavelengths, importance)
        table_rows += [(target, f"{nm:.0f}", f"{height:.0%}", feature) for nm, height, feature in peaks]
        labelled = [nm for nm, _, _ in peaks]
        blocks.append(
            plot_importance(wavelengths, normalize_attribution(importance), labelled, f"For {target}.")
        )
    if not curves:
        return blocks
    text = (
        "Importance is how far the answers move when one part of each example is moved toward the mean scan."
    )
    caption = "A nearby absorption feature suggests a cause, and does not prove one."
    return [text, *blocks, Table(["predicts", "nm", "importance", "nearby feature"], table_rows, caption)]
