"""A comparison of a task's decisions in NumPy with those of its ONNX graph."""

import numpy as np

from leafdx.data.features import AFFECTED_PERCENT
from leafdx.data.issues import Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session
from leafdx.tasks.decision_rules import Signal

OUTPUT_DTYPES = {
    "rule": np.int64,
    "label_count": np.int64,
    "confidence": np.float32,
    "is_area_withheld": bool,
}


def assert_graph_decides_as_numpy(task, row_count=2000):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3 / task.inverse_temperature, (row_count, len(task.classes))).astype(np.float32)
    signals = {
        Signal.NOVELTY_SCORE: rng.choice([0.5, 0.5, 0.5, 0.9, 1.2, np.nan], row_count),
        Signal.AFFECTED_PERCENT: rng.choice([0.0, 1.0, 20.0, np.nan], row_count),
        Signal.FAILS_LEAF_TEST: rng.random(row_count) < 0.2,
    }
    predictions = [
        Prediction(
            Sample("leaf", None),
            "ok",
            (Issue(IssueCode.NO_LEAF),) * int(fails_leaf_test),
            novelty_score=novelty_score,
            measurements={} if np.isnan(percent) else {AFFECTED_PERCENT: percent},
        )
        for novelty_score, percent, fails_leaf_test in zip(*signals.values(), strict=True)
    ]
    task.apply_decision_rules(predictions, task.calibrate_scores(scores)[0])

    graph = GraphBuilder()
    outputs, _ = task.add_to_graph(graph, graph.add_input("scores", np.float32, [None, len(task.classes)]))
    inputs = {signal: graph.add_input(str(signal), np.float32, [None]) for signal in signals}
    for name, value in task.add_decision_to_graph(graph, outputs, inputs).items():
        graph.add_output(name, value, OUTPUT_DTYPES[name], [None])
    feeds = {str(signal): values.astype(np.float32) for signal, values in signals.items()}
    session = create_session(graph.serialize())
    matches, label_counts, confidences, is_withheld = session.run(
        list(OUTPUT_DTYPES), feeds | {"scores": scores}
    )

    rules = task.get_decision_metadata()["rules"]
    assert {prediction.status for prediction in predictions} == {"ok", "uncertain", "unknown", "not_a_leaf"}
    assert [rules[match]["status"] for match in matches] == [prediction.status for prediction in predictions]
    assert label_counts.tolist() == [len(prediction.labels) for prediction in predictions]
    np.testing.assert_allclose(confidences, [prediction.confidence for prediction in predictions], atol=1e-4)
    for prediction, flag in zip(predictions, is_withheld, strict=True):
        if prediction.status != "not_a_leaf":
            assert flag == (Issue(IssueCode.NO_DISTINCT_LESIONS) in prediction.issues)
