"""The status, lesion area and note that `ClassificationTask` assigns to given probabilities."""

from dataclasses import replace

import pytest

import leafdx
from leafdx.inference.result_formatting import format_result
from tests.inference.decision_graphs import assert_graph_decides_as_numpy
from tests.prediction_factories import create_prediction


@pytest.fixture
def task(drawn_model):
    return drawn_model.pipeline.task


def test_low_confidence_is_uncertain_and_lists_alternatives(task):
    result = format_result(create_prediction(task, {"rust": 0.55, "blight": 0.43, "healthy": 0.02}))
    assert (result.status, result.diagnosis, result.best_match) == ("uncertain", None, "rust")
    assert result.alternatives == ("blight",)
    assert "rust or blight" in result.note


@pytest.mark.parametrize(
    ("probabilities", "novelty_score", "measured", "expected"),
    [
        ({"healthy": 1.0}, 0.5, 0.0, 0.0),
        ({"rust": 1.0}, 0.5, 7.5, 7.5),
        ({"rust": 1.0}, 0.5, 0.0, None),
        ({"healthy": 1.0}, 1.2, 0.0, None),
        ({"healthy": 0.6, "rust": 0.4}, 0.5, 0.0, None),
    ],
)
def test_zero_lesion_area_requires_healthy_diagnosis(task, probabilities, novelty_score, measured, expected):
    result = format_result(
        create_prediction(task, probabilities, novelty_score=novelty_score, affected_percent=measured)
    )
    assert result.affected_percent == expected
    assert ("No lesion area" in result.note) == (expected is None)


def test_healthy_match_with_lesions_is_uncertain(task):
    result = format_result(create_prediction(task, {"healthy": 1.0}, affected_percent=8.0))
    assert (result.status, result.affected_percent) == ("uncertain", 8.0)
    assert "shows more lesions" in result.note


def test_lesion_free_disease_omits_small_area(task):
    systemic_task = replace(task, median_lesion_percents=dict.fromkeys(task.classes, 0.1))
    predictions = (
        create_prediction(each, {"rust": 1.0}, affected_percent=0.8) for each in (task, systemic_task)
    )
    assert [format_result(prediction).affected_percent for prediction in predictions] == [0.8, None]


@pytest.mark.parametrize(("novelty_score", "status"), [(0.89, "ok"), (0.95, "uncertain"), (1.01, "unknown")])
def test_novelty_between_ok_limit_and_one_is_uncertain(task, novelty_score, status):
    task = replace(task, max_ok_novelty_score=0.9)
    result = format_result(create_prediction(task, {"rust": 1.0}, novelty_score=novelty_score))
    assert result.status == status
    assert ("not typical" in result.note) == (status == "uncertain")


def test_unsure_starter_lists_three_classes_with_their_key_signs():
    task = leafdx.load().pipeline.task
    probabilities = {"Tomato: early blight": 0.5, "Potato: early blight": 0.49, "Tomato: target spot": 0.01}
    result = format_result(create_prediction(task, probabilities))
    assert (result.status, result.best_match, *result.alternatives) == ("uncertain", *probabilities)
    assert "For Tomato: target spot, look for light brown spots with faint dark rings." in result.note
    restricted = create_prediction(task.restrict_to_crop("bell pepper"), {"Bell pepper: healthy": 0.5})
    assert restricted.alternatives == ("Bell pepper: bacterial spot",)


def test_starter_never_confirms_a_crop_known_only_as_healthy():
    task = leafdx.load().pipeline.task
    result = format_result(create_prediction(task, {"Cherry: healthy": 1.0}))
    assert result.status == "uncertain" and result.note.startswith("The model knows no disease of this crop")
    assert create_prediction(task, {"Apple: healthy": 1.0}).status == "ok"
    fields = {"key_sign", "symptoms", "look_alikes", "confirmation", "management"}
    assert all(task.class_descriptions[name].keys() == fields for name in task.classes)


@pytest.mark.parametrize("max_ok_novelty_score", [0.8, 1.0])
def test_graph_decides_as_numpy_does(task, max_ok_novelty_score):
    assert_graph_decides_as_numpy(replace(task, max_ok_novelty_score=max_ok_novelty_score))
