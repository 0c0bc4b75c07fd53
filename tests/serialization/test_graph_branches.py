"""A conditional runs its nodes only when its condition holds, and unused nodes are dropped."""

import numpy as np
import onnx
import pytest

from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session


def build_nested_lookup():
    """Return ``2 * table[index] + shared`` for a positive index below 3. Gather fails for any larger one."""
    graph = GraphBuilder()
    node, index = graph.add_node, graph.add_input("index", np.int64, [1])
    shared = node("Mul", graph.add_cast(index, np.float32), 100.0)
    element = node("Add", node("Mul", node("Gather", [1.0, 2.0, 3.0], index), 2.0), shared)
    inner = graph.add_conditional(node("Less", index, 3), [element], [shared])
    (outer,) = graph.add_conditional(node("Greater", index, 0), inner, [[-1.0]])
    node("Neg", np.zeros(10_000, np.float32))
    graph.add_output("value", outer, np.float32, [1])
    return graph.serialize()


@pytest.mark.parametrize(("index", "expected"), [(2, 206), (7, 700), (-9, -1)])
def test_conditional_skips_its_nodes(index, expected):
    assert create_session(build_nested_lookup()).run(None, {"index": np.array([index])})[0] == [expected]


def test_loop_stacks_values_and_carries_its_state():
    graph = GraphBuilder()
    node, limit = graph.add_node, graph.add_input("limit", np.int64, [])

    def add_iteration(index, total):
        return node("Less", index, limit), node("Add", total, index), [node("Mul", index, index)]

    total, (squares,) = graph.add_loop(add_iteration, np.array(10))
    graph.add_output("total", total, np.int64, [])
    graph.add_output("squares", squares, np.int64, [None])
    outputs = create_session(graph.serialize()).run(None, {"limit": np.array(3)})
    assert [output.tolist() for output in outputs] == [16, [0, 1, 4, 9]]


def test_unused_nodes_and_constants_are_dropped():
    content = build_nested_lookup()
    onnx.checker.check_model(content)
    assert len(content) < 2000
    assert [node.op_type for node in onnx.load_from_string(content).graph.node] == [
        "Greater",
        "If",
        "Identity",
    ]
