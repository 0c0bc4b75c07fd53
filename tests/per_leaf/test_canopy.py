"""The answer from the leaves, for a photo of several that is `unknown` as a whole."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import leafdx
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session
from leafdx.inference.canopy import combine_leaves, fit_canopy_fallback
from leafdx.photos.leaf_detector import LeafDetector, load_detector
from leafdx.photos.synthetic import draw_leaf
from tests.per_leaf.scene_factories import draw_field_photo, draw_leaf_sheet


def create_leaves(*outcomes):
    """Each outcome is a status and a best match. Later leaves are less novel."""
    return [
        Prediction(Sample("photo", None), status, novelty_score=0.9 - index / 100, labels=(name,))
        for index, (status, name) in enumerate(map(str.split, outcomes))
    ]


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        (["ok rust", "ok rust", "ok healthy", "unknown scab"], ("ok", "rust", ())),
        (["ok rust", "uncertain rust", "ok healthy"], ("uncertain", "rust", ("healthy",))),
        (["ok rust", "ok rust", "ok scab"], ("uncertain", "scab", ("rust",))),
        (["ok healthy", "ok healthy"], ("uncertain", "healthy", ())),
        (["unknown rust", "unknown scab"], ("uncertain", "scab", ("rust",))),
    ],
)
def test_only_two_agreeing_diseased_leaves_are_ok(outcomes, expected):
    prediction = combine_leaves(create_leaves(*outcomes), ["healthy"])
    assert (prediction.status, prediction.best_match, prediction.alternatives) == expected


def test_unknown_photo_of_several_leaves_is_answered_by_a_saved_model(photo_model_path):
    pipeline, sample = leafdx.load(photo_model_path).pipeline, Sample("photo", draw_leaf_sheet(["rust"] * 3))
    (whole,) = replace(pipeline, canopy=None).predict_samples([sample])
    (result,) = leafdx.diagnose(sample, photo_model_path)
    assert whole.status == "unknown"
    assert (result.input, result.best_match, result.affected_percent) == ("photo", "rust", None)
    assert result.status in ("ok", "uncertain")
    assert "several leaves" in result.note


def test_evaluation_of_a_saved_model_scores_the_same_answer(drawn_model, tmp_path):
    (tmp_path / "rust").mkdir()
    draw_leaf_sheet(["rust"] * 3).save(tmp_path / "rust" / "sheet.png")
    evaluation = leafdx.evaluate(tmp_path, model=drawn_model)
    (result,) = drawn_model.diagnose(tmp_path)
    assert result.status != "unknown"
    assert evaluation.results[0].statuses[result.status] == 1


def test_single_leaf_of_an_untaught_disease_stays_unknown(drawn_examples):
    paths = [path for path in drawn_examples.glob("*/*") if path.parent.name != "blight"]
    model = leafdx.train([Sample(str(path), path, path.parent.name) for path in paths])
    assert [result.status for result in model.diagnose(draw_leaf("blight", 1))] == ["unknown"]


def test_detector_runs_only_for_an_unknown_photo_of_the_same_crop(drawn_model, drawn_examples, monkeypatch):
    monkeypatch.setattr(LeafDetector, "detect_boxes", lambda *_: pytest.fail("the detector ran"))
    pipeline = drawn_model.pipeline
    assert drawn_model.diagnose(min((drawn_examples / "rust").iterdir()))[0].status == "ok"
    other_crop = replace(pipeline.canopy, crop_direction=-pipeline.canopy.crop_direction)
    (prediction,) = replace(pipeline, canopy=other_crop).predict_samples(
        [Sample("", draw_leaf_sheet(["rust"] * 3))]
    )
    assert prediction.status == "unknown"


def test_detector_does_not_run_for_a_photo_framed_like_the_examples(drawn_model, monkeypatch):
    monkeypatch.setattr(LeafDetector, "detect_boxes", lambda *_: pytest.fail("the detector ran"))
    pipeline = drawn_model.pipeline
    scores = drawn_model.training_set.features @ pipeline.canopy.canopy_direction
    assert (scores > pipeline.canopy.min_canopy_score).mean() == pytest.approx(0.1)
    sample = Sample("", draw_leaf_sheet(["rust"] * 3))
    framed_alike = replace(pipeline.canopy, min_canopy_score=np.inf)
    assert next(replace(pipeline, canopy=framed_alike).predict_samples([sample])).status == "unknown"


def test_single_view_model_has_no_fallback(small_photo_directory):
    assert leafdx.train(small_photo_directory, settings={"views": 1}).pipeline.canopy is None


def test_crop_similarity_of_held_out_examples_is_1(drawn_model):
    rng, pipeline = np.random.default_rng(0), drawn_model.pipeline
    width = len(pipeline.canopy.crop_direction)
    features = rng.normal(size=width) + 2 * rng.normal(size=(24, width))
    fallback = fit_canopy_fallback(pipeline.extractor, pipeline.task, features[:4])
    assert (features[4:] @ fallback.crop_direction).mean() == pytest.approx(1, abs=0.1)


def test_format_1_models_and_the_starter_have_no_fallback():
    path = Path(__file__).parents[1] / "files" / "version-1" / "photos-auto.leafdx"
    assert [leafdx.load(each).pipeline.canopy for each in (path, None)] == [None, None]


def test_graph_gives_the_boxes_only_for_an_unknown_photo(drawn_model):
    canopy, graph, photo = drawn_model.pipeline.canopy, GraphBuilder(), draw_field_photo()
    pixels = graph.add_input("pixels", np.uint8, ["height", "width", 3])
    examples = drawn_model.training_set.features.astype(np.float32)
    features = graph.add_constant(examples[[(examples @ canopy.canopy_direction).argmax()]])
    boxes = canopy.add_to_graph(graph, pixels, features, graph.add_input("is_unknown", bool, [1]))
    graph.add_output("boxes", boxes, np.float32, [None, 4])
    session = create_session(graph.serialize())
    (boxes,), (no_boxes,) = (
        session.run(None, {"pixels": np.asarray(photo), "is_unknown": np.array([flag])})
        for flag in (True, False)
    )
    assert (boxes.shape, no_boxes.shape) == ((3, 4), (0, 4))
    np.testing.assert_allclose(boxes, load_detector(canopy.detector_graph).detect_boxes(photo), atol=0.01)


def test_detector_shares_the_backbone_weights_of_the_default_method(drawn_model):
    """Otherwise an exported graph would hold them twice."""
    pipeline = drawn_model.pipeline
    config, expected = (
        load_detector(pipeline.canopy.detector_graph).backbone_config,
        pipeline.extractor.backbone_config,
    )
    assert (config.source, config.int8, config.smooth_outliers) == (
        expected.source,
        expected.int8,
        expected.smooth_outliers,
    )
