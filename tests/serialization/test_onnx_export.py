"""An exported graph reproduces the model's outputs with ONNX Runtime alone."""

import json
from dataclasses import replace
from itertools import compress

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageFilter

import leafdx
from leafdx.data.samples import Spectrum
from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.resize import add_resize_nodes
from leafdx.photos.quality import find_quality_issues
from leafdx.photos.synthetic import draw_leaf
from leafdx.photos.views import EXTRA_VIEWS, add_view_nodes, crop_view
from leafdx.spectra.simulated import simulated_samples
from tests.per_leaf.scene_factories import draw_leaf_sheet


@pytest.mark.parametrize(
    "resampling", [Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX]
)
def test_resize_nodes_equal_pillow_exactly(resampling):
    graph = GraphBuilder()
    graph.add_output(
        "out",
        add_resize_nodes(graph, graph.add_input("in", np.uint8, ["h", "w", 3]), 196, resampling),
        np.uint8,
        [196, 196, 3],
    )
    session = onnxruntime.InferenceSession(graph.serialize())
    for shape in ((256, 256), (256, 512), (500, 500), (100, 77), (196, 301), (1, 2), (49, 4000)):
        pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
        expected = Image.fromarray(pixels).resize((196, 196), resampling)
        np.testing.assert_array_equal(session.run(None, {"in": pixels})[0], expected)


@pytest.mark.parametrize("view", EXTRA_VIEWS)
def test_view_nodes_equal_pillow_exactly(view):
    graph = GraphBuilder()
    inputs = graph.add_input("in", np.uint8, ["h", "w", 3]), view, graph.add_constant([10, 4])
    graph.add_output("out", add_view_nodes(graph, *inputs), np.uint8, [None, None, 3])
    session = onnxruntime.InferenceSession(graph.serialize())
    for shape in ((256, 256), (101, 333), (1, 2)):
        pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
        expected = crop_view(Image.fromarray(pixels), view, (10, 4))
        np.testing.assert_array_equal(session.run(None, {"in": pixels})[0], expected)


@pytest.mark.parametrize("model_name", ["drawn", "all views", "one example", "starter"])
def test_exported_graph_matches_diagnose(model_name, drawn_model, drawn_unseen, tmp_path):
    for name in ("healthy", "rust"):
        (tmp_path / "one" / name).mkdir(parents=True)
        draw_leaf(name, 4).save(tmp_path / "one" / name / "1.png")
    model = {
        "drawn": lambda: drawn_model,
        "all views": lambda: replace(drawn_model, pipeline=replace(drawn_model.pipeline, exit_margin=9.0)),
        "one example": lambda: leafdx.train(tmp_path / "one"),
        "starter": leafdx.load,
    }[model_name]()
    leafdx.export(model, tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 36e6  # the views share one copy of the backbone
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == model.classes
    for result in model.diagnose(drawn_unseen)[::2]:
        assert_outputs_match(session, {"pixels": np.asarray(Image.open(result.input))}, [result])


def open_export(model, directory):
    leafdx.export(model, directory / "m.onnx")
    return onnxruntime.InferenceSession(directory / "m.onnx")


def assert_outputs_match(session, feeds, results):
    """Compare the graph's outputs with ``results``, and return each row's issue codes."""
    metadata = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    outputs = dict(
        zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=True)
    )
    assert [metadata["statuses"][index] for index in outputs["status"]] == [each.status for each in results]
    for row, result in enumerate(results):
        if np.isfinite(result.unknown_score) and result.unknown_score < 10:
            expected = list(result.probabilities.values())
            np.testing.assert_allclose(outputs["probabilities"][row], expected, atol=2e-3)
            assert outputs["unknown_score"][row] == pytest.approx(result.unknown_score, abs=2e-3)
        if "affected_percent" in outputs:
            expected = np.nan if result.affected_percent is None else result.affected_percent
            assert outputs["affected_percent"][row] == pytest.approx(expected, abs=0.11, nan_ok=True)
    return [list(compress(metadata["issue_codes"], flags)) for flags in outputs["issues"]]


def test_exported_graph_has_the_photo_checks(drawn_model, tmp_path):
    """With every confidence and novelty threshold disabled, only the lesion check gives `uncertain`."""
    task = replace(drawn_model.pipeline.task, healthy_classes=["rust"], median_lesion_percents={})
    task = replace(task, confidence_thresholds=[0.0] * len(task.classes), max_ok_novelty_score=1.0)
    model = replace(drawn_model, pipeline=replace(drawn_model.pipeline, task=task))
    session, leaf = open_export(model, tmp_path), draw_leaf("rust", 0)
    photos = {
        "more lesions": leaf,
        "very small": leaf.resize((64, 90)),
        "is dark": leaf.point(lambda level: level // 8),
        "is blurred": leaf.filter(ImageFilter.GaussianBlur(9)),
        "not look like a leaf": Image.linear_gradient("L").convert("RGB"),
    }
    for (phrase, photo), result in zip(photos.items(), model.diagnose(list(photos.values())), strict=True):
        assert phrase in result.note
        (codes,) = assert_outputs_match(session, {"pixels": np.asarray(photo)}, [result])
        quality_codes = [code for code in codes if code.endswith("_photo")]
        assert quality_codes == [issue.code for issue in find_quality_issues(photo)]


def test_exported_graph_answers_for_a_canopy_from_its_leaves(drawn_model, tmp_path):
    session = open_export(drawn_model, tmp_path)
    for conditions in (["rust"] * 3, ["healthy", "rust", "blight"]):
        (photo := draw_leaf_sheet(conditions)).thumbnail((670, 670))
        (result,) = drawn_model.diagnose(photo)
        assert "several leaves" in result.note
        assert_outputs_match(session, {"pixels": np.asarray(photo)}, [result])


@pytest.mark.parametrize("quantity", ["reflectance", "absorbance", "not stated"])
def test_exported_graph_rejects_invalid_scans(quantity, tmp_path):
    def create_sample(sample, values):
        return replace(sample, source=Spectrum(sample.source.wavelengths, values, quantity))

    samples = list(simulated_samples(3, 2))
    model = leafdx.train([create_sample(each, each.source.values) for each in samples], "plsda")
    scan, noise = (
        samples[0].source.values,
        np.random.default_rng(0).normal(0, 0.01, len(samples[0].source.values)),
    )
    white_level = 0 if quantity == "absorbance" else 1
    rows = [each.source.values for each in samples[::7]]
    rows += [scan.clip(max=np.quantile(scan, 0.95)), 0.4 + noise / 100, white_level + noise, 1 - scan]
    results = model.diagnose([create_sample(samples[0], row) for row in rows])
    codes = assert_outputs_match(open_export(model, tmp_path), {"bands": np.float32(rows)}, results)
    inversion = ["quantity_mismatch"] if quantity == "not stated" else []
    assert codes[:-4] == [[]] * len(codes[:-4]) and "ok" in results.counts
    assert codes[-4:] == [["saturated_scan"], ["flat_scan"], ["white_reference"], inversion]
