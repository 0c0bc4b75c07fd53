"""The HTML report of `info`: what a model learned from, and what its answers rest on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from leafdx.data.mask_summary import describe_mask_summary
from leafdx.graphs.operators import RowNormalization
from leafdx.reports.class_styles import ClassStyles
from leafdx.reports.html import Block, KeyFigures, Note, Section, Table, write_page
from leafdx.reports.model_charts import PrincipalScores
from leafdx.reports.model_spectra import build_spectra_sections
from leafdx.runtime.atomic_files import PathLike
from leafdx.spectra.grids import format_wavelength_range
from leafdx.tables.formatting import format_percent
from leafdx.training.summary import build_trait_table
from leafdx.training.trained_model import TrainedModel
from leafdx.training.transfer_summary import build_transfer_table, describe_transfers

TITLE = "Model report"
MAX_CHARTED_CLASS_COUNT = 12
MAX_CHARTED_TRAIT_COUNT = 8
_MAX_ADVICE_COUNT = 10


def write_model_report(model: TrainedModel, metadata: Mapping[str, Any], path: PathLike) -> None:
    """Write the page of ``model``, whose `Model.info` is ``metadata``. It names no example or plant."""
    sections = [Section("Masks", [describe_mask_summary(metadata["masks"])] if "masks" in metadata else [])]
    if metadata["kind"] == "masks":
        write_page(path, TITLE, sections, metadata["contents"])
        return
    counts = model.summary.counts
    classes = sorted(sorted(counts, key=counts.__getitem__, reverse=True)[:MAX_CHARTED_CLASS_COUNT])
    traits, styles = model.traits[:MAX_CHARTED_TRAIT_COUNT], ClassStyles(classes, model.healthy_classes)
    overview = _build_overview(metadata)
    if len(classes) < len(counts):
        overview.append(f"The charts show the {len(classes)} largest of the {len(counts)} classes.")
    if len(traits) < len(model.traits):
        overview.append(f"The charts show the first {len(traits)} of the {len(model.traits)} traits.")
    sections = [Section("Overview", overview), *sections]
    if metadata.get("transfers"):
        sections.append(
            Section("Instruments", [describe_transfers(metadata), Table(*build_transfer_table(metadata))])
        )
    if model.kind == "spectra":
        sections += build_spectra_sections(model, classes, traits, styles)
    sections += [
        Section("PCA scores", _build_score_charts(model, classes, traits, styles)),
        Section("Pretreatments" if model.kind == "spectra" else "Settings", _build_method_tables(model)),
        Section("Contents", list(filter(None, [metadata["contents"], metadata.get("credits")]))),
    ]
    subtitle = ". ".join(filter(None, map(metadata.get, ("title", "description"))))
    write_page(path, TITLE, sections, subtitle or "Method {method} for {kind}.".format_map(metadata))


def _build_overview(metadata: Mapping[str, Any]) -> list[Block]:
    figures = {"Examples": f"{metadata['examples']:,}"}
    if wavelengths := metadata.get("wavelengths"):
        figures[f"Range of {len(wavelengths)} bands"] = format_wavelength_range(np.array(wavelengths))
    if "backbone" in metadata:
        figures["Backbone"] = str(metadata["backbone"])
    if metadata["accuracy"] is not None:
        figures["Cross-validated accuracy"] = format_percent(
            metadata["accuracy"], metadata["accuracy_interval"]
        )
    blocks: list[Block] = [KeyFigures(figures), *map(Note, metadata["advice"][:_MAX_ADVICE_COUNT])]
    if metadata["classes"]:
        healthy = metadata["healthy_classes"]
        rows = [(name, count, "yes" * (name in healthy)) for name, count in metadata["classes"].items()]
        blocks.append(Table(["class", "examples", "healthy"], rows))
    if metadata["confusions"]:
        blocks.append(Table(["true class", "mistaken for", "examples"], metadata["confusions"]))
    if metadata["traits"]:
        blocks.append(Table(*build_trait_table(metadata["traits"])))
    return blocks


def _build_score_charts(
    model: TrainedModel, classes: list[str], traits: list[str], styles: ClassStyles
) -> list[Block]:
    """Plot the examples' SNV or, for photos and without examples, the novelty detector's references."""
    examples, detector = model.training_set, model.pipeline.novelty_detector
    if model.kind == "spectra" and examples.features is not None:
        rows, indices = RowNormalization()(examples.features), np.arange(len(examples))
        labels = examples.labels
        text = "Each point is an example, after the standard normal variate (SNV)."
    else:
        rows, indices = detector.references, detector.reference_rows
        labels = [model.classes[label] for label in detector.reference_labels] if classes else []
        text = "Each point is an example, in the model's embedding."
    if min(rows.shape) < 3:
        return ["There are too few examples to plot."]
    scores = PrincipalScores(rows)
    blocks: list[Block] = []
    if classes:
        blocks.append(
            scores.plot_by_class([each * (each in classes) for each in labels], styles, "By class.")
        )
    for name in traits:
        if name in examples.targets:
            blocks.append(
                scores.plot_by_value(np.array(examples.targets[name], float)[indices], name, f"By {name}.")
            )
    if not blocks:
        return ["The model file holds no examples to plot."]
    return [f"{text} Groups that overlap here may still differ in later components.", *blocks]


def _build_method_tables(model: TrainedModel) -> list[Block]:
    estimator = model.classifier
    blocks: list[Block] = []
    members = {"classes": getattr(estimator, "members_", {})} if model.classes else {}
    trait_members = list(zip(model.traits, getattr(model.regressor, "members_", ()), strict=False))
    rows = [
        (target, *name.partition(": ")[::2], f"{weight:.0%}")
        for target, weights in (*members.items(), *trait_members)
        for name, weight in Counter(weights).most_common()
        if weight >= 0.01
    ]
    if rows:
        caption = (
            "The members that cross-validation selected, with weights of 1% or more. D1(5) is the first "
            "Savitzky-Golay derivative over 5 bands."
        )
        blocks.append(Table(["predicts", "pretreatment", "estimator", "weight"], rows, caption))
    if model.classes:
        settings = {each.name: getattr(estimator, each.name, None) for each in fields(estimator) if each.repr}
        if window_and_order := getattr(estimator, "filter_", None):
            settings["window"], settings["polyorder"] = window_and_order
        settings["components"] = getattr(estimator, "components_", None)
        blocks.append(
            Table(["setting", "value"], [(k, str(v)) for k, v in settings.items() if v is not None])
        )
    return blocks
