"""A small builder of ONNX graphs."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from leafdx.graphs.branches import CONDITIONAL_OP_TYPE, iter_nested_nodes, nest_nodes

OPSET = 18
_MIN_MERGED_BYTES = 4096
_ML_OPSET = 5  # of the ai.onnx.ml domain
Shape = Sequence[int | str | None]


class GraphBuilder:
    """Collects nodes, and names their values.

    >>> graph = GraphBuilder()
    >>> x = graph.add_input("features", np.float32, ["n", 3])
    >>> graph.add_output("scores", graph.add_node("Mul", x, 2.0), np.float32, ["n", 3])
    """

    def __init__(self) -> None:
        self._graph = helper.make_graph([], "leafdx", [], [])
        self._opset_versions = {"": OPSET}
        self._value_count = 0
        self.inputs: dict[str, tuple[Any, Shape]] = {}  # the dtype and the shape by name
        self.outputs: dict[str, tuple[Any, Shape]] = {}

    def _create_value_name(self) -> str:
        self._value_count += 1
        return f"v{self._value_count}"

    def add_input(self, name: str, dtype: Any, shape: Shape) -> str:
        """Declare an input, unless it is already declared."""
        self.inputs.setdefault(name, (dtype, shape))
        return name

    def add_output(self, name: str, value: str, dtype: Any, shape: Shape) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self.outputs[name] = dtype, shape

    def add_constant(self, value: Any) -> str:
        """Add an initializer. Python floats become float32 and integers int64; arrays keep their dtype."""
        array = np.asarray(value)
        if not isinstance(value, np.ndarray | np.generic):
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        name = self._create_value_name()
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def add_multi_output_node(
        self, op_type: str, output_count: int, *inputs: Any, domain: str = "", **attributes: Any
    ) -> list[str]:
        """Add a node and return its output names. Each input is a value name or a constant."""
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        outputs = [self._create_value_name() for _ in range(output_count)]
        self._opset_versions.setdefault(domain, _ML_OPSET if domain == "ai.onnx.ml" else 1)
        self._graph.node.append(helper.make_node(op_type, names, outputs, domain=domain, **attributes))
        return outputs

    def add_node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node with one output."""
        return self.add_multi_output_node(op_type, 1, *inputs, **attributes)[0]

    def add_cast(self, value: str, dtype: Any) -> str:
        return self.add_node("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def add_conditional(self, condition: str, values: Sequence[Any], fallbacks: Sequence[Any]) -> list[str]:
        """Return ``values`` if the one element of ``condition`` is true, or else ``fallbacks``.

        The nodes that only ``values`` depend on run only if it is true.
        """
        return self.add_multi_output_node(CONDITIONAL_OP_TYPE, len(values), condition, *values, *fallbacks)

    def add_loop(
        self, add_iteration: Callable[[str, str], tuple[str, str, list[str]]], initial_state: np.ndarray
    ) -> tuple[str, list[str]]:
        """Add a loop that runs at least once. Return its last state, and each value stacked over iterations.

        ``add_iteration`` maps the index and the state to the loop condition, the next state, and the values.
        """
        index, condition, state = (self._create_value_name() for _ in range(3))
        node_start, constant_start = len(self._graph.node), len(self._graph.initializer)
        continues, next_state, values = add_iteration(index, state)
        names = [self.add_node("Identity", value) for value in (continues, next_state, *values)]
        inputs = [
            (index, np.int64, []),
            (condition, bool, []),
            (state, initial_state.dtype, [None] * initial_state.ndim),
        ]
        # The body owns its constants: ONNX Runtime prepacks weights at most one subgraph below their owner.
        nodes = nest_nodes(self._graph.node[node_start:], names)
        body = helper.make_graph(
            nodes,
            index,
            [_create_value_info(*each) for each in inputs],
            list(map(helper.make_empty_tensor_value_info, names)),
            _select_used_constants(self._graph.initializer[constant_start:], nodes),
        )
        del self._graph.node[node_start:], self._graph.initializer[constant_start:]
        last_state, *stacks = self.add_multi_output_node(
            "Loop", len(names) - 1, "", np.True_, initial_state, body=body
        )
        return last_state, stacks

    def inline_graph(self, model: bytes, **inputs: str) -> dict[str, str]:
        """Inline a graph of the same opset, bound to ``inputs``; return its output values by name."""
        prefix = f"{self._create_value_name()}/"
        other = onnx.load_from_string(model)
        _add_prefix(other.graph, prefix)
        for name, value in inputs.items():
            self._graph.node.append(helper.make_node("Identity", [value], [prefix + name]))
        self._graph.node.extend(other.graph.node)
        self._graph.initializer.extend(other.graph.initializer)
        for opset in other.opset_import:
            self._opset_versions.setdefault(opset.domain, opset.version)
        return {output.name.removeprefix(prefix): output.name for output in other.graph.output}

    def _merge_equal_constants(self) -> None:
        """Keep one copy of each large constant, so that a graph inlined twice stores its weights once."""
        first_names: dict[tuple[int, tuple[int, ...], bytes], str] = {}
        replacements = {}
        for tensor in self._graph.initializer:
            if len(tensor.raw_data) >= _MIN_MERGED_BYTES:
                key = (tensor.data_type, tuple(tensor.dims), hashlib.sha256(tensor.raw_data).digest())
                if first_names.setdefault(key, tensor.name) != tensor.name:
                    replacements[tensor.name] = first_names[key]
        for node in iter_nested_nodes(self._graph.node):
            node.input[:] = [replacements.get(name, name) for name in node.input]

    def _build_graph(self) -> onnx.GraphProto:
        """Return the graph without the nodes and constants on which no output depends."""
        self._merge_equal_constants()
        graph = self._graph
        nodes = nest_nodes(graph.node, self.outputs)
        constants = _select_used_constants(graph.initializer, nodes)
        inputs, outputs = (
            [_create_value_info(name, *signature) for name, signature in signatures.items()]
            for signatures in (self.inputs, self.outputs)
        )
        return helper.make_graph(nodes, graph.name, inputs, outputs, constants)

    def serialize(self, metadata: Mapping[str, str] | None = None) -> bytes:
        opsets = [helper.make_opsetid(domain, version) for domain, version in self._opset_versions.items()]
        ir_version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
        model = helper.make_model(self._build_graph(), opset_imports=opsets, ir_version=ir_version)
        helper.set_model_props(model, dict(metadata or {}))
        return model.SerializeToString()


def _select_used_constants(
    constants: Sequence[onnx.TensorProto], nodes: Sequence[onnx.NodeProto]
) -> list[onnx.TensorProto]:
    used_names = {name for node in iter_nested_nodes(nodes) for name in node.input}
    return [tensor for tensor in constants if tensor.name in used_names]


def _add_prefix(graph: onnx.GraphProto, prefix: str) -> None:
    """Rename every value and node in place. `onnx.compose` misses the constants that only subgraphs use."""
    for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
        value.name = prefix + value.name
    for node in graph.node:
        node.name = node.name and prefix + node.name
        for names in (node.input, node.output):
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _add_prefix(attribute.g, prefix)


def _create_value_info(name: str, dtype: Any, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
