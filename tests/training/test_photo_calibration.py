"""Confidence thresholds by class, the symptom distance, and the columns of the default photo features."""

import numpy as np
import pytest
from scipy.special import logit

from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session
from leafdx.inference.novelty_detection import NoveltyDetector
from leafdx.methods.base import CalibrationPrior, OutOfFoldScores
from leafdx.methods.photos.ridge import RidgePredictor
from leafdx.tasks.calibration import estimate_confidence_thresholds
from leafdx.training.calibration import fit_novelty_detector

PRIOR = CalibrationPrior(confidence_threshold=0.5, confidence_error_slope=6.0, healthy_logit_offset=1.0)


def create_fold(predicted_labels):
    rows = np.arange(len(predicted_labels))
    return OutOfFoldScores((rows, rows), np.eye(3)[predicted_labels])


def test_class_that_attracts_errors_needs_more_confidence():
    labels = np.repeat([0, 1, 2], 5)
    fold = create_fold([0] * 10 + [2] * 5)  # class 1 is always taken for class 0
    thresholds = estimate_confidence_thresholds(labels, [fold], PRIOR, [False] * 3)
    overall_rate = (5 + 15 * 0.1) / (15 + 15)
    expected_rates = [(5 + 5 * overall_rate) / 15, overall_rate, 5 * overall_rate / 10]
    np.testing.assert_allclose(logit(thresholds), 6 * np.array(expected_rates), atol=2e-3)


def test_thresholds_without_folds_follow_the_prior_and_favour_diseases():
    thresholds = estimate_confidence_thresholds(np.arange(3), [], PRIOR, [True, False, False])
    np.testing.assert_allclose(logit(thresholds), [1.6, 0.6, 0.6], atol=2e-3)


def test_default_prior_gives_one_threshold_whatever_the_errors():
    fold, prior = create_fold([0, 0, 0]), CalibrationPrior(confidence_threshold=0.75)
    assert estimate_confidence_thresholds(np.arange(3), [fold], prior, [True, False, False]) == [0.75] * 3


def test_symptom_columns_weigh_more_in_the_novelty_score_and_in_its_graph():
    rows = np.array([[4, 0, 3, 0], [0, 3, 0, 4]], np.float32)  # both at a distance of 5 from the reference
    labels, class_scores = np.zeros(2, np.int64), np.zeros((2, 1), np.float32)
    detector = NoveltyDetector(
        np.zeros((1, 4), np.float32),
        labels[:1],
        labels[:1],
        3,
        np.ones(1),
        symptom_width=2,
        symptom_weight=0.5,
    )
    expected = np.sqrt([5 * 4, 5 * 3])
    np.testing.assert_allclose(detector.compute_scores(rows, labels, class_scores), expected)
    graph = GraphBuilder()
    inputs = map(graph.add_constant, (rows, labels[:, None], class_scores))
    graph.add_output("scores", detector.add_to_graph(graph, *inputs), np.float32, [2])
    np.testing.assert_allclose(create_session(graph.serialize()).run(None, {})[0], expected, rtol=1e-5)


def test_radius_allows_for_the_low_scores_of_few_examples():
    labels, embeddings = np.repeat([0, 1], 4), np.random.default_rng(0).normal(size=(8, 6))

    def fit_radius(score_excess_range):
        prior = CalibrationPrior(novelty_score_weight=0.5, score_excess_range=score_excess_range)
        return fit_novelty_detector(embeddings, labels, np.arange(8), [], prior, [False] * 2).radii[0]

    assert fit_radius([0.1, 0.5]) / fit_radius([0.5, 0.5]) == pytest.approx(np.exp(0.5 * 0.4 / np.sqrt(4)))


def test_projection_keeps_the_symptom_columns_and_drops_the_deep_ones():
    features = np.arange(8, dtype=np.float32)[None]
    signs = np.array([[1, -1], [1, 1]], np.int8)
    predictor = RidgePredictor(
        np.ones((8, 1), np.float32), np.zeros(1, np.float32), signs=signs, symptom_width=2
    )
    scores, embeddings = predictor.predict_scores(features)
    assert scores.tolist() == [[28]] and embeddings.tolist() == [[0, 1, 2 + 4, -3 + 5]]


def test_only_extra_views_fill_the_deep_columns(drawn_model):
    examples, start = drawn_model.training_set, drawn_model.pipeline.extractor.shallow_feature_count
    assert examples.features.shape[1] > start == drawn_model.pipeline.novelty_detector.references.shape[1]
    assert not examples.features[:, start:].any()
    assert (np.linalg.norm(examples.view_features[..., start:].astype(np.float32), axis=-1) > 0.7).all()
