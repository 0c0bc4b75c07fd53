"""Pillow's resizing as ONNX nodes, bit for bit.

ONNX's Resize rounds differently, and near a decision boundary one grey level can change an int8 network's
prediction.
"""

import numpy as np
from PIL import Image

from leafdx.graphs.builder import GraphBuilder

# Pillow's integer filter weights have 22 bits. Each half of 11 bits gives exact sums in float32.
_HALF_SCALE = float(1 << 11)
_KERNEL_POLYNOMIALS = {  # coefficients for distances below 1, and from 1 to 2
    Image.Resampling.BILINEAR: ((-1, 1), (0, 0)),
    Image.Resampling.BICUBIC: ((1.5, -2.5, 0, 1), (-0.5, 2.5, -4, 2)),
}
_KERNEL_RADII = {Image.Resampling.BOX: 0.5, Image.Resampling.BILINEAR: 1.0, Image.Resampling.BICUBIC: 2.0}


def add_resize_nodes(graph: GraphBuilder, pixels: str, size: int, resampling: Image.Resampling) -> str:
    """Resize uint8 (height, width, channels) to (size, size, channels): horizontally, then vertically."""
    node, cast = graph.add_node, graph.add_cast
    for _ in range(2):
        lines = node("Transpose", pixels, perm=[1, 0, 2])
        shape = node("Shape", lines)
        indices, weights = _add_filter_nodes(graph, node("Gather", shape, 0), size, resampling)
        taps = node("Gather", cast(node("Flatten", lines), np.float32), indices)
        high, low = graph.add_multi_output_node("Split", 2, node("MatMul", weights, taps), [1, 1], axis=1)
        carry = node("Floor", node("Mul", low, 1 / _HALF_SCALE))
        levels = node("Add", node("Mul", node("Add", high, carry), 1 / _HALF_SCALE), 0.5)
        resized_shape = node("Concat", [size], node("Slice", shape, [1], [3]), axis=0)
        pixels = node("Reshape", cast(node("Clip", levels, 0.0, 255.0), np.uint8), resized_shape)
    return pixels


def _add_filter_nodes(
    graph: GraphBuilder, length: str, size: int, resampling: Image.Resampling
) -> tuple[str, str]:
    """Return one axis's source indices (size, tap_count) and weight halves (size, 2, tap_count)."""
    node, cast, double = graph.add_node, graph.add_cast, np.float64
    length = cast(length, double)
    scale = node("Div", length, double(size))
    kernel_scale = node("Max", scale, double(1))
    radius = node("Mul", kernel_scale, double(_KERNEL_RADII[resampling]))
    centres = node("Mul", np.arange(size)[:, None] + 0.5, scale)
    starts, ends = (
        node(
            "Clip", node("Floor", node("Add", node(op_type, centres, radius), double(0.5))), double(0), length
        )
        for op_type in ("Sub", "Add")
    )
    tap_count = node("ReduceMax", cast(node("Sub", ends, starts), np.int64), keepdims=0)
    indices = node("Add", starts, cast(node("Range", 0, tap_count, 1), double))
    offsets = node("Add", node("Sub", indices, centres), double(0.5))
    weights = _add_kernel_nodes(graph, node("Mul", offsets, node("Div", double(1), kernel_scale)), resampling)
    is_tap = cast(node("Less", indices, ends), double)
    weights = node("Mul", weights, is_tap)
    weights = node("Mul", node("Div", weights, node("ReduceSum", weights, [1])), double(_HALF_SCALE**2))
    weights = node("Add", weights, node("Mul", node("Sign", weights), double(0.5)))
    weights = node("Unsqueeze", cast(cast(weights, np.int64), np.float32), [1])
    high = node("Round", node("Div", weights, _HALF_SCALE))
    halves = node("Concat", high, node("Sub", weights, node("Mul", high, _HALF_SCALE)), axis=1)
    return cast(node("Mul", indices, is_tap), np.int64), halves


def _add_kernel_nodes(graph: GraphBuilder, offsets: str, resampling: Image.Resampling) -> str:
    node, double = graph.add_node, np.float64
    if resampling == Image.Resampling.BOX:
        is_inside = node(
            "And", node("Greater", offsets, double(-0.5)), node("LessOrEqual", offsets, double(0.5))
        )
        return graph.add_cast(is_inside, double)
    distances = node("Abs", offsets)

    def add_polynomial(coefficients: tuple[float, ...]) -> str:
        value = graph.add_constant(double(coefficients[0]))
        for coefficient in coefficients[1:]:
            value = node("Add", node("Mul", value, distances), double(coefficient))
        return value

    inner, outer = map(add_polynomial, _KERNEL_POLYNOMIALS[resampling])
    outer = node("Where", node("Less", distances, double(2)), outer, double(0))
    return node("Where", node("Less", distances, double(1)), inner, outer)
