"""Learn the default photo method's metric, leaf test and priors from the licensed `train` parts.

    python -m scripts.train_embedding

It writes them to src/leafdx/shipped. For each task, and for all of PlantVillage, it also writes weights that
exclude it to build/embedding, for the benchmarks. Tokens are cached, so an interrupted run loses little.
"""

import json
import shutil
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from leafdx.data.labels import parse_crop_name
from scripts.benchmark_data import (
    LICENSED_DATASETS,
    SHIPPED_DIRECTORY,
    TASKS,
    get_task_crop_name,
    get_weights_directory,
    load_licensed_photos,
)
from scripts.embedding.fitting import apply_metric, extract_statistics, fit_leaf_test, fit_metric
from scripts.embedding.generated_photos import extract_generated_descriptors
from scripts.embedding.layouts import DEEP_CONFIG, DEEP_LAYOUT, DEFAULT_LAYOUT, SHALLOW_CONFIG
from scripts.embedding.pooling_graph import build_pooling_graph
from scripts.embedding.priors import aggregate_priors, measure_prior

MAX_CLASS_SIZE = 40
_PLANTVILLAGE_CROP_DATASETS = ("plantvillage", "grape", "plantdoc")


def write_weights(
    directory: Path, recipe: Mapping[str, object], prior: Mapping[str, object], **graphs: bytes
) -> None:
    """Write the files that `BackboneExtractor` reads. Each of ``graphs`` is named after its keyword."""
    directory.mkdir(parents=True, exist_ok=True)
    if directory != SHIPPED_DIRECTORY:
        shutil.copy(SHIPPED_DIRECTORY / "masks.onnx", directory)
    for name, graph in graphs.items():
        (directory / f"{name}.onnx").write_bytes(graph)
    for name, values in (("prior", prior), ("recipe", recipe)):
        (directory / f"{name}.json").write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")
    print(f"Wrote {directory}", file=sys.stderr)


def train_embedding(include_shipped: bool = True) -> None:
    samples = load_licensed_photos("train", MAX_CLASS_SIZE)
    datasets = np.array([sample.columns["dataset"] for sample in samples])
    crops = np.array([parse_crop_name(sample.label or "") for sample in samples])
    # A user's photos share a setting, so the differences between data sets are no within-class variance.
    labels = np.char.add(datasets, [sample.label or "" for sample in samples])
    deep_statistics, _ = extract_statistics(
        DEEP_LAYOUT, samples
    )  # first, since its tokens include the others
    statistics, descriptors = extract_statistics(DEFAULT_LAYOUT, samples)
    generated_leaves, non_leaves = extract_generated_descriptors(DEFAULT_LAYOUT)

    exclusions = {task: crops == get_task_crop_name(task) for task in TASKS}
    exclusions["plantvillage"] = np.isin(datasets, _PLANTVILLAGE_CROP_DATASETS)
    if include_shipped:
        exclusions[""] = np.zeros(len(samples), bool)
    graphs, priors = {}, {}
    for name, is_excluded in exclusions.items():
        metric = fit_metric(DEFAULT_LAYOUT, statistics[~is_excluded], labels[~is_excluded])
        deep_metric = fit_metric(DEEP_LAYOUT, deep_statistics[~is_excluded], labels[~is_excluded])
        leaf_test = fit_leaf_test(descriptors[~is_excluded], generated_leaves, non_leaves)
        graphs[name] = {
            "pooling": build_pooling_graph(DEFAULT_LAYOUT, metric, leaf_test),
            "deep_pooling": build_pooling_graph(DEEP_LAYOUT, deep_metric, None),
        }
        if name in TASKS and TASKS[name][0] in LICENSED_DATASETS:
            rows = is_excluded & (datasets == TASKS[name][0])
            priors[name] = rows, measure_prior(apply_metric(metric, statistics[rows]), labels[rows])
    deep_blocks = sorted({*DEEP_CONFIG.blocks} - {*SHALLOW_CONFIG.blocks})
    recipe = asdict(SHALLOW_CONFIG) | {"deep_blocks": deep_blocks}
    for name in graphs:
        prior = aggregate_priors([each for rows, each in priors.values() if not exclusions[name][rows].any()])
        write_weights(
            get_weights_directory(name) if name else SHIPPED_DIRECTORY, recipe, prior, **graphs[name]
        )


if __name__ == "__main__":
    train_embedding()
