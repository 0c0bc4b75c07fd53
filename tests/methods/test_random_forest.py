import numpy as np
import onnx
import pytest
from sklearn.ensemble import RandomForestClassifier

from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session
from leafdx.methods.photos.baselines import RandomForestEstimator
from leafdx.methods.photos.signatures import PIXEL_FEATURE_COUNT


def predict_probabilities(forest, rows):
    return np.exp(forest.build_predictor().predict_scores(rows)[0]) - 0.01


@pytest.mark.parametrize("class_count", [2, 3])
def test_probabilities_match_scikit_learn(class_count):
    train, test = np.split(np.random.default_rng(0).integers(256, size=(40, PIXEL_FEATURE_COUNT)), [30])
    labels = np.arange(30) % class_count
    forest = RandomForestEstimator(trees=7).fit(train, labels, np.arange(30))
    expected = RandomForestClassifier(7, random_state=0).fit(train, labels).predict_proba(test)
    np.testing.assert_allclose(predict_probabilities(forest, test), expected, atol=1e-5)


@pytest.mark.parametrize(("distinct_count", "row_count"), [(1, 6), (2, 2), (4, 30)])
def test_impure_leaves_and_unsplit_trees_match_scikit_learn(distinct_count, row_count):
    distinct = np.random.default_rng(0).integers(256, size=(distinct_count, PIXEL_FEATURE_COUNT))
    rows, labels = distinct[np.arange(row_count) % distinct_count], np.arange(row_count) % 3
    forest = RandomForestEstimator(trees=20).fit(rows, labels, np.arange(row_count))
    expected = RandomForestClassifier(20, random_state=0).fit(rows, labels).predict_proba(distinct)
    np.testing.assert_allclose(predict_probabilities(forest, distinct), expected, atol=1e-5)
    model = onnx.load_from_string(forest.graph_)
    onnx.checker.check_model(model)
    assert [node.op_type for node in model.graph.node if node.domain] == ["TreeEnsemble"]


def test_inlining_preserves_opset_of_deprecated_operator():
    saved = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18, "ai.onnx.ml" : 1]>
        forest (float[n, 1] features) => (float[n, 1] scores) {
            scores = ai.onnx.ml.TreeEnsembleRegressor <
                n_targets = 1, nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2],
                nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_featureids = [0, 0, 0],
                nodes_values = [0.5, 0.0, 0.0], nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0],
                target_treeids = [0, 0], target_nodeids = [1, 2], target_ids = [0, 0],
                target_weights = [3.0, 7.0]
            > (features)
        }""")
    graph = GraphBuilder()
    outputs = graph.inline_graph(
        saved.SerializeToString(), features=graph.add_input("rows", np.float32, ["n", 1])
    )
    graph.add_output("scores", outputs["scores"], np.float32, ["n", 1])
    onnx.checker.check_model(graph.serialize())
    (scores,) = create_session(graph.serialize()).run(None, {"rows": np.array([[0], [1]], np.float32)})
    assert scores.tolist() == [[3], [7]]
