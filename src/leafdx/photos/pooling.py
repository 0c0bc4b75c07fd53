"""A learned graph that maps one view's tokens and pixels to features."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.execution import create_session

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


class PoolingNetwork:
    """docs/model-format.md lists the graph's inputs and outputs. It is given only the inputs that it has."""

    def __init__(self, graph: bytes) -> None:
        self._graph, self._session = graph, create_session(graph)
        self._input_shapes = {value.name: value.shape for value in self._session.get_inputs()}
        output_shapes = {value.name: value.shape for value in self._session.get_outputs()}
        self._output_names = list(output_shapes)
        self._block_count: int = self._input_shapes["tokens"][1]
        self.feature_count: int = output_shapes["features"][1]

    def compute_outputs(
        self, pixels: np.ndarray, tokens: np.ndarray, direction: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """``tokens`` may hold further blocks, and ``direction`` further columns, than the graph reads."""
        if direction is None:
            direction = np.zeros(self.feature_count, np.float32)
        values = {
            "pixels": pixels,
            "tokens": tokens[:, : self._block_count],
            "direction": direction[: self.feature_count].astype(np.float32),
        }
        outputs = self._session.run(None, self._select_inputs(values))
        return dict(zip(self._output_names, outputs, strict=True))

    def add_to_graph(
        self, graph: GraphBuilder, pixels: str, tokens: str, direction: str | None = None
    ) -> dict[str, str]:
        """Add the nodes of `compute_outputs`."""
        node = graph.add_node
        direction = direction or graph.add_constant(np.zeros(self.feature_count, np.float32))
        values = {
            "pixels": pixels,
            "tokens": node("Slice", tokens, [0], [self._block_count], [1]),
            "direction": node("Slice", node("Reshape", direction, [-1]), [0], [self.feature_count]),
        }
        return graph.inline_graph(self._graph, **self._select_inputs(values))

    def _select_inputs[T](self, values: Mapping[str, T]) -> dict[str, T]:
        return {name: values[name] for name in self._input_shapes}
