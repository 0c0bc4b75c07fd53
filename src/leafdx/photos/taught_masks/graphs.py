"""The ONNX graphs of a refiner's features, and of the refiner applied to photos and to scans."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session
from leafdx.photos.sheets.scan_refinement import GRID_MULTIPLE
from leafdx.photos.taught_masks.refiner import Refiner

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_MAX_MARGIN = 6.0
# From log RGB to red-green, green-blue and brightness, in units of their typical contrast within a leaf.
_OPPONENT_KERNEL = np.array([[8, -8, 0], [0, 4, -4], [0, 2, 0]], np.float32)[..., None, None]
_POOLING_FACTORS = (2, 4, GRID_MULTIPLE)


def compute_features(pixels: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Return float32 (feature_count, height, width) of uint8 ``pixels`` (height, width, 3).

    ``margins``, of shape (2, any height, any width), are the built-in leaf and lesion margins.
    """
    return _create_feature_session().run(None, {"pixels": pixels[None], "margins": margins[None]})[0][0]


def build_scan_graph(refiner: Refiner) -> bytes:
    """Return a graph from the inputs of `compute_features` to the refined margins."""
    graph = GraphBuilder()
    margins = _add_refiner(graph, _add_features(graph, *_add_inputs(graph)), refiner)
    graph.add_output("refined_margins", margins, np.float32, [1, 2, "height", "width"])
    return graph.serialize()


def build_photo_graph(refiner: Refiner, builtin_graph: bytes, size: int) -> bytes:
    """Return a replacement of the mask network ``builtin_graph``, for pixels of a multiple of its size."""
    shapes = {value.name: value.shape for value in create_session(builtin_graph).get_inputs()}
    graph, factor = GraphBuilder(), size // shapes["pixels"][1]
    node, pixels = graph.add_node, graph.add_input("pixels", np.uint8, [1, size, size, 3])
    planes = _add_planes(graph, pixels)
    if factor > 1:
        reduced = node("Round", _add_pooling(graph, planes, factor))
        pixels = node("Transpose", graph.add_cast(reduced, np.uint8), perm=[0, 2, 3, 1])
    parts = graph.add_input("parts", np.float32, shapes["parts"])
    logits = graph.inline_graph(builtin_graph, pixels=pixels, parts=parts)["logits"]
    background, healthy, lesion = graph.add_multi_output_node("Split", 3, logits, axis=1, num_outputs=3)
    leaf = node("Sub", node("Max", healthy, lesion), background)
    margins = node("Concat", leaf, node("Sub", lesion, healthy), axis=1)
    margins = _add_refiner(graph, _add_features(graph, planes, margins), refiner)
    leaf, lesion = graph.add_multi_output_node("Split", 2, margins, axis=1, num_outputs=2)
    logits = node("Concat", node("Sub", node("Relu", lesion), leaf), node("Mul", leaf, 0.0), lesion, axis=1)
    graph.add_output("logits", logits, np.float32, [1, 3, size, size])
    return graph.serialize()


@cache
def _create_feature_session() -> InferenceSession:
    graph = GraphBuilder()
    features = _add_features(graph, *_add_inputs(graph))
    graph.add_output("features", features, np.float32, [1, None, "height", "width"])
    return create_session(graph.serialize())


def _add_inputs(graph: GraphBuilder) -> tuple[str, str]:
    planes = _add_planes(graph, graph.add_input("pixels", np.uint8, [1, "height", "width", 3]))
    return planes, graph.add_input("margins", np.float32, [1, 2, "margin_height", "margin_width"])


def _add_planes(graph: GraphBuilder, pixels: str) -> str:
    return graph.add_cast(graph.add_node("Transpose", pixels, perm=[0, 3, 1, 2]), np.float32)


def _add_pooling(graph: GraphBuilder, maps: str, factor: int) -> str:
    return graph.add_node("AveragePool", maps, kernel_shape=[factor] * 2, strides=[factor] * 2)


def _add_features(graph: GraphBuilder, planes: str, margins: str) -> str:
    """The built-in margins come first; then colour relative to the healthy tissue, and blurred maps."""
    node, size = graph.add_node, graph.add_node("Shape", planes, start=2)

    def add_resize(maps: str) -> str:
        sizes = node("Concat", node("Shape", maps, end=2), size, axis=0)
        return node("Resize", maps, "", "", sizes, mode="linear")

    def add_blur(maps: str) -> str:
        return node("AveragePool", maps, kernel_shape=[3, 3], pads=[1] * 4)

    margins = add_resize(node("Clip", margins, -_MAX_MARGIN, _MAX_MARGIN))
    leaf, lesion = graph.add_multi_output_node("Split", 2, node("Sigmoid", margins), axis=1, num_outputs=2)
    colours = node("Conv", node("Log", node("Add", planes, 12.0)), _OPPONENT_KERNEL)
    weights = node("Mul", node("Mul", leaf, leaf), node("Sub", 1.05, lesion))
    weighted_mean = node("GlobalAveragePool", node("Mul", colours, weights))
    contrasts = node("Sub", colours, node("Div", weighted_mean, node("GlobalAveragePool", weights)))
    brightness = node("Gather", colours, [2], axis=1)
    texture = node("Abs", node("Sub", brightness, add_blur(brightness)))
    maps = node("Concat", contrasts, texture, node("Mul", leaf, lesion), leaf, axis=1)
    blurred = [add_resize(add_blur(_add_pooling(graph, maps, factor))) for factor in _POOLING_FACTORS]
    return node("Concat", margins, colours, contrasts, *blurred, axis=1)


def _add_refiner(graph: GraphBuilder, features: str, refiner: Refiner) -> str:
    node = graph.add_node

    def add_layer(values: str, weights: np.ndarray, biases: np.ndarray) -> str:
        return node("Conv", values, np.ascontiguousarray(weights.T[..., None, None]), biases)

    hidden = node("Relu", add_layer(features, refiner.hidden_weights, refiner.hidden_biases))
    corrections = add_layer(hidden, refiner.output_weights, refiner.output_biases)
    return node(
        "Add", corrections, node("Mul", node("Slice", features, [0], [2], [1]), refiner.gains[:, None, None])
    )
