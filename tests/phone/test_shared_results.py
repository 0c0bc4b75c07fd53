"""The app's graph and JavaScript give the results of `diagnose`, for the same features and measurements."""

import math
from dataclasses import replace

import numpy as np
import pytest

import leafdx
from leafdx.data.features import AFFECTED_PERCENT, ExtractedSample, Region, stack_features
from leafdx.data.graph_region import GraphRegion
from leafdx.data.issues import Issue, IssueCode
from leafdx.data.photo_encoding import encode_photo
from leafdx.data.samples import Sample
from leafdx.graphs.execution import create_session
from leafdx.inference.result_formatting import format_result
from leafdx.photos.decoding import decode_photo
from leafdx.photos.extractors import PhotoExtractor
from leafdx.serialization.app_export import build_app_model
from tests.per_leaf.scene_factories import draw_leaf_sheet
from tests.phone.javascript import create_record, requires_node, run_javascript

pytestmark = requires_node
CODES = (IssueCode.NO_LEAF, IssueCode.DARK_PHOTO, IssueCode.NO_LEAF_OUTLINE)
VECTOR_COUNT = 200


class PassthroughExtractor(PhotoExtractor):
    """Its graph takes the features, the issues and the lesion area as inputs."""

    def compute_features(self, photo):
        raise NotImplementedError

    def add_region_to_graph(self, graph):
        issues = {code: graph.add_input(str(code), bool, [1]) for code in CODES}
        features = graph.add_input("features", np.float32, [1, None])
        return GraphRegion([features], issues, graph.add_input("percent", np.float32, [1]))


def train_variant(variant, directory):
    paths = sorted(directory.glob("*/*"))
    labels = [path.parent.name for path in paths]
    first, second, third = sorted(set(labels) - {"healthy"})
    if variant == "several diseases":
        labels = [f"{first}+{second}" if label == third else label for label in labels]
    if variant == "described crops":
        labels = [f"{'Oat' if label == third else 'Rye'}: {label}" for label in labels]
    samples = [
        Sample(
            str(path),
            path,
            None if variant == "traits only" else label,
            targets={"score": 1.0 + index // 5} if "traits" in variant else {},
        )
        for index, (path, label) in enumerate(zip(paths, labels, strict=True))
    ]
    model = leafdx.train(samples)
    if variant == "described crops":
        descriptions = {name: {"key_sign": f"signs of {name}"} for name in model.classes}
        task = replace(model.pipeline.task, class_descriptions=descriptions)
        model = replace(model, pipeline=replace(model.pipeline, task=task))
    return model, stack_features(model.pipeline.extract_features(samples)).astype(np.float32)


def create_regions(example_features):
    """Return mixtures of two examples, some with noise, with random issues and lesion areas."""
    rng, regions = np.random.default_rng(0), []
    for _ in range(VECTOR_COUNT):
        weight, (left, right) = rng.uniform(-0.3, 0.6), rng.choice(example_features, 2)
        noise = rng.normal(0, rng.choice([0, 0, 0.5, 1, 3]) * left.std(), len(left))
        percent = rng.choice([0.0, 0.1, 1.5, 26.6, np.nan])
        flags = (*(rng.random(2) < 0.2), np.isnan(percent))
        issues = tuple(Issue(code) for code, flag in zip(CODES, flags, strict=True) if flag)
        features = ((1 - weight) * left + weight * right + noise).astype(np.float32)
        regions.append(
            Region(features, issues, {} if np.isnan(percent) else {AFFECTED_PERCENT: float(percent)})
        )
    return regions


@pytest.mark.parametrize(
    ("variant", "crop"),
    [
        ("plain", ""),
        ("described crops", ""),
        ("described crops", "Rye"),
        ("several diseases", ""),
        ("traits", ""),
        ("traits only", ""),
    ],
)
def test_javascript_rows_equal_python_results(variant, crop, drawn_examples):
    model, example_features = train_variant(variant, drawn_examples)
    model = replace(model, pipeline=replace(model.pipeline, extractor=PassthroughExtractor(), canopy=None))
    regions = create_regions(example_features)
    samples = [ExtractedSample(Sample("image.jpg", b""), (region,)) for region in regions]
    predictions = model.pipeline.restrict_to_crop(crop or None).predict_extracted_samples(samples)
    results = list(map(format_result, predictions))

    graph, metadata = build_app_model(model)
    session, vectors = create_session(graph), []
    allowed_names = metadata["crops"].get(crop, model.classes)
    for region in regions:
        feeds = {str(code): np.array([Issue(code) in region.issues]) for code in CODES} | {
            "features": region.features[None],
            "percent": np.float32([region.measurements.get(AFFECTED_PERCENT, np.nan)]),
            "allowed_classes": np.array([name in allowed_names for name in model.classes] or [True]),
        }
        vectors.append(run_graph(session, feeds))

    assert {"ok", "unknown", "not_a_leaf", "uncertain"} == {result.status for result in results}
    assert_javascript_gives(results, metadata, vectors, crop)


def test_javascript_rows_equal_python_results_for_canopies(drawn_model):
    """A first run without `leaf_pixels` must ask for them."""
    photos = list(map(draw_leaf_sheet, (["rust"] * 3, ["healthy", "rust", "blight"], ["healthy"] * 2)))
    graph, metadata = build_app_model(drawn_model)
    session, results = create_session(graph), drawn_model.diagnose(photos)

    def run_photo(photo, leaf_pixels):
        feeds = {
            "pixels": np.asarray(decode_photo(encode_photo(photo), 336)),
            "leaf_pixels": np.uint8(leaf_pixels),
        }
        return run_graph(session, feeds | {"allowed_classes": np.ones(len(drawn_model.classes), bool)})

    assert run_photo(photos[0], np.zeros((0, 0, 3)))["needs_leaf_pixels"] == [True]
    assert all("several leaves" in result.note for result in results)
    assert_javascript_gives(results, metadata, [run_photo(photo, photo) for photo in photos])


def run_graph(session, feeds):
    """Return the flattened outputs by name. JSON has no NaN, and JavaScript's `Number` parses the string."""
    arrays = zip(session.get_outputs(), session.run(None, feeds), strict=True)
    return {
        each.name: ["NaN" if math.isnan(x) else x for x in array.ravel().tolist()] for each, array in arrays
    }


def assert_javascript_gives(results, metadata, vectors, crop=""):
    source = """(model, vectors, crop, record) =>
        vectors.map((outputs) => createRow({ ...record, result: createResult(model, outputs, crop) }))"""
    rows = run_javascript(source, metadata, vectors, crop, create_record(0))
    for row, result in zip(rows, results, strict=True):
        columns = ("status", "diagnosis", "best_match", "affected_percent", "note")
        assert [row[name] for name in columns] == [getattr(result, name) for name in columns]
        assert tuple(row["alternatives"]) == result.alternatives
        assert row["confidence"] == pytest.approx(result.confidence, abs=1e-3)
        assert {name: row.get(name) for name in result.outputs} == pytest.approx(result.outputs, abs=2e-3)
