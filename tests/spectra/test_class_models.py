"""An untaught condition of the same crop is rarely `ok`."""

import numpy as np
import pytest

from leafdx.api.model import Model
from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session
from leafdx.methods.spectra.class_models import ClassModels, compute_class_model_weight
from leafdx.spectra.simulated import simulated_samples
from leafdx.training.trainer import Trainer


def test_graph_matches_numpy_and_keeps_score_differences(arrays):
    rows, labels, groups = arrays[0].astype(np.float64), *arrays[1:]
    models, rng = ClassModels.fit(rows, labels, groups, 0.7), np.random.default_rng(0)
    inputs = {"rows": rows, "scores": rng.normal(size=(75, 5)), "embeddings": rng.normal(size=(75, 3))}
    graph = GraphBuilder()
    names = [graph.add_input(name, np.float64, ["n", value.shape[1]]) for name, value in inputs.items()]
    for index, value in enumerate(models.add_to_graph(graph, *names)):
        graph.add_output(f"output_{index}", value, np.float64, ["n", None])
    scores, embeddings = create_session(graph.serialize()).run(None, inputs)
    np.testing.assert_allclose(scores, models.offset_scores(rows, inputs["scores"]), atol=1e-7)
    np.testing.assert_allclose(embeddings, models.extend_embeddings(rows, inputs["embeddings"]), atol=1e-7)
    np.testing.assert_allclose(np.diff(scores), np.diff(inputs["scores"]), atol=1e-9)


def test_class_distance_is_scaled_by_the_class_spread():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    rows = rng.normal(size=(400, 30)) * np.where(labels, 3, 1)[:, None] + 9 * labels[:, None] * np.sin(
        range(30)
    )
    models = ClassModels.fit(rows[:200], labels[:200], np.arange(200), 1.0)
    distances = np.exp(-models.offset_scores(rows[200:], np.eye(2)[labels[200:]] - 1).max(axis=1))
    assert np.median(distances[1::2]) == pytest.approx(np.median(distances[::2]), rel=0.3)


def test_few_scans_give_class_models_no_weight():
    assert [compute_class_model_weight(count) for count in (6, 20, 50, 500)] == [0, 0, 0.5, 1]


def test_untaught_condition_is_rarely_ok():
    taught = ["healthy", "deep green", "brown spot"]
    model = Model.from_trained(Trainer("spectra").fit(simulated_samples(12, 3, conditions=taught)))

    def compute_ok_fraction(conditions):
        results = model.diagnose(simulated_samples(20, 2, seed=1, conditions=conditions))
        return np.mean([result.status == "ok" for result in results])

    assert model.pipeline.task.max_ok_novelty_score < 1
    assert compute_ok_fraction(taught) > 0.85
    assert compute_ok_fraction(["mosaic virus"]) < 0.2
