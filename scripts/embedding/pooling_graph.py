"""The builder of ``pooling.onnx``, which maps one photo's tokens and pixels to its embedding."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from leafdx.graphs.builder import GraphBuilder
from leafdx.photos.views import GRID_SIZE, LESION_VIEW_SIZE
from leafdx.photos.vit import PATCH_SIZE, TOKEN_WIDTH
from scripts.embedding.layouts import CONTRAST_HISTOGRAM, TOKEN_STATISTICS, EmbeddingLayout

PROBE_PATH = Path(__file__).parents[1] / "segmentation" / "probe.safetensors"
_PROBE_BLOCKS = (3, 7)
# From log RGB to red-green, green-blue and brightness, each divided by its typical local contrast.
_OPPONENT_MATRIX = np.array([[1, -1, 0], [0, 1, -1], [0, 1, 0]]) / np.array([[0.088], [0.137], [0.34]])
_BIN_COUNT = 7  # for each opponent channel


@dataclass(frozen=True)
class Metric:
    """Standardizes each part, scales it to its weight, and shrinks the nuisance directions.

    The features are the resulting unit vector's coordinates on ``symptom_axes``, and then the vector.
    """

    centre: np.ndarray  # shape (part_count, 384)
    scale: np.ndarray  # shape (part_count, 384)
    gains: np.ndarray  # shape (part_count, 1)
    axes: np.ndarray  # float16 orthonormal rows, shape (nuisance_count, part_count * 384)
    shrinkage: np.ndarray  # shape (nuisance_count,)
    symptom_axes: np.ndarray  # float16 orthonormal or zero rows, shape (symptom_count, part_count * 384)


@dataclass(frozen=True)
class LeafTest:
    """A leaf has a positive linear score, and a residual below 1 from the subspace of leaves."""

    weights: np.ndarray  # shape (768,), as are the centre and the scale
    bias: float
    centre: np.ndarray
    scale: np.ndarray
    axes: np.ndarray  # float16 orthonormal rows, shape (axis_count, 768)


class _Values(NamedTuple):
    """Value names in a graph."""

    patches: str  # shape (block_count, patch_count, 384)
    attention: str  # lesion and leaf heads, shape (2, patch_count)
    statistics: str  # shape (part_count, 384)
    descriptor: str  # the last block's class token and mean patch token, shape (1, 768)


def build_statistics_graph(layout: EmbeddingLayout) -> bytes:
    """Return the part of the graph that precedes the metric and the leaf test, for fitting them."""
    graph = GraphBuilder()
    values = _add_statistics(graph, layout)
    graph.add_output("statistics", values.statistics, np.float32, [None, TOKEN_WIDTH])
    graph.add_output("descriptor", values.descriptor, np.float32, [1, 2 * TOKEN_WIDTH])
    return graph.serialize()


def build_pooling_graph(layout: EmbeddingLayout, metric: Metric, leaf_test: LeafTest | None) -> bytes:
    """Return a graph for `PoolingNetwork`. Without ``leaf_test``, it has no attribution either."""
    graph = GraphBuilder()
    node, values = graph.add_node, _add_statistics(graph, layout)
    symptom_count, width = metric.symptom_axes.shape
    standardized = node("Div", node("Sub", values.statistics, metric.centre), metric.scale)
    factors = node("Div", metric.gains, node("ReduceL2", standardized, [1]))
    rows = node("Reshape", node("Mul", standardized, factors), [1, -1])
    symptom_axes = graph.add_cast(graph.add_constant(metric.symptom_axes), np.float32)
    if leaf_test is None:
        features = _add_shrinkage(graph, rows, metric)
    else:
        direction = node("Unsqueeze", graph.add_input("direction", np.float32, [symptom_count + width]), [0])
        weights = node("Slice", direction, [symptom_count], [symptom_count + width], [1])
        if symptom_count:
            weights = node("Gemm", node("Slice", direction, [0], [symptom_count], [1]), symptom_axes, weights)
        # The shrinkage is symmetric, so one product serves the features and the weights.
        rows = _add_shrinkage(graph, node("Concat", rows, weights, axis=0), metric)
        features, weights = graph.add_multi_output_node("Split", 2, rows, num_outputs=2)
        weights = node("Div", node("Mul", node("Reshape", weights, [-1, TOKEN_WIDTH]), factors), metric.scale)
        _add_attribution(graph, layout, values, weights, metric.centre)
        _add_leaf_test(graph, values.descriptor, leaf_test)
    features = node("Mul", node("LpNormalization", features), layout.gain)
    if symptom_count:
        features = node("Concat", node("Gemm", features, symptom_axes, transB=1), features, axis=1)
    graph.add_output("features", features, np.float32, [1, symptom_count + width])
    return graph.serialize()


def _add_shrinkage(graph: GraphBuilder, rows: str, metric: Metric) -> str:
    node, axes = graph.add_node, graph.add_cast(graph.add_constant(metric.axes), np.float32)
    projections = node("Mul", node("Gemm", rows, axes, transB=1), metric.shrinkage)
    return node("Sub", rows, node("MatMul", projections, axes))


def _add_statistics(graph: GraphBuilder, layout: EmbeddingLayout) -> _Values:
    node, side, blocks = graph.add_node, layout.backbone_config.side, layout.backbone_config.blocks
    grid_size = side // PATCH_SIZE
    tokens = graph.add_input("tokens", np.float32, [1, len(blocks), 1 + grid_size**2, TOKEN_WIDTH])
    pixels = graph.add_input("pixels", np.uint8, [side, side, 3])
    class_tokens, patches = graph.add_multi_output_node(
        "Split", 2, node("Squeeze", tokens, [0]), [1, grid_size**2], axis=1
    )
    probe_inputs = [node("Gather", patches, blocks.index(block)) for block in _PROBE_BLOCKS]
    attention = _add_attention(graph, node("Concat", *probe_inputs, axis=1), grid_size)
    attention_maps = node("Reshape", attention, [2, 1, grid_size, grid_size])
    _add_lesion_origin(graph, node("Gather", attention_maps, [0]), grid_size)
    attention = node("LpNormalization", node("Pow", attention, [[layout.lesion_exponent], [1.0]]), p=1)

    means = node("MatMul", attention, patches)
    variances = node(
        "Sub", node("MatMul", attention, node("Mul", patches, patches)), node("Mul", means, means)
    )
    statistics = node("Concat", means, node("Sqrt", node("Max", variances, 1e-4)), class_tokens, axis=1)
    statistics = node("Reshape", statistics, [-1, TOKEN_WIDTH])
    available = [(block, name) for block in blocks for name in TOKEN_STATISTICS] + [CONTRAST_HISTOGRAM]
    if CONTRAST_HISTOGRAM in layout.part_weights:
        histogram = _add_contrast_histogram(graph, pixels, node("Gather", attention_maps, [1]))
        statistics = node("Concat", statistics, histogram, axis=0)
    statistics = node("Gather", statistics, [available.index(part) for part in layout.part_weights])
    mean_patch = node("ReduceMean", node("Gather", patches, -1), [0])
    descriptor = node("Concat", node("Gather", class_tokens, -1), mean_patch, axis=1)
    return _Values(patches, attention, statistics, descriptor)


def _add_attention(graph: GraphBuilder, tokens: str, grid_size: int) -> str:
    """Run the probe on ``tokens`` (patch_count, 768), output its map, and return the attention heads."""
    node, probe = graph.add_node, safetensors.numpy.load_file(PROBE_PATH)
    hidden = node("Gemm", tokens, probe["layers.0.weight"], probe["layers.0.bias"], transB=1)
    gates = node("Add", node("Mul", node("Erf", node("Mul", hidden, 0.5**0.5)), 0.5), 0.5)  # GELU
    logits = node(
        "Gemm", node("Mul", hidden, gates), probe["layers.2.weight"], probe["layers.2.bias"], transB=1
    )
    quadrants = node("LogSoftmax", node("Reshape", logits, [-1, 3, 4]), axis=1)
    patch_map = node(
        "Transpose", node("Reshape", quadrants, [grid_size, grid_size, 3, 2, 2]), perm=[2, 0, 3, 1, 4]
    )
    map_shape = [1, 3, 2 * grid_size, 2 * grid_size]
    graph.add_output("parts", node("Reshape", patch_map, map_shape), np.float32, map_shape)
    probabilities = node("ReduceSum", node("Exp", quadrants), [2], keepdims=0)
    heads = node("Gemm", [[0.0, 0.0, 1.0], [0.0, 1.0, 1.0]], probabilities, [1e-12], transB=1)
    return node("LpNormalization", heads, p=1)


def _add_lesion_origin(graph: GraphBuilder, lesion_map: str, grid_size: int) -> None:
    """Output the x and y of the window with the most lesion attention, weighted toward its centre."""
    node, unit = graph.add_node, GRID_SIZE // grid_size
    taper = 1 - 0.5 * np.linspace(-1, 1, LESION_VIEW_SIZE // unit, dtype=np.float32) ** 2
    sums = node("Conv", lesion_map, np.outer(taper, taper)[None, None])
    positions = range(0, GRID_SIZE - LESION_VIEW_SIZE + 1, unit)
    best = node("ArgMax", node("Reshape", sums, [-1]), keepdims=0)
    origins = [[x, y] for y in positions for x in positions]
    graph.add_output("lesion_origin", node("Gather", origins, best), np.int64, [2])


def _add_contrast_histogram(graph: GraphBuilder, pixels: str, leaf_map: str) -> str:
    """Return the square root of the leaf's joint histogram of local contrast, zero-padded to (1, 384).

    It holds the faint mottling and specks, finer than a patch, to which the backbone is nearly invariant.
    """
    node, planes = (
        graph.add_node,
        graph.add_cast(graph.add_node("Transpose", pixels, perm=[2, 0, 1]), np.float32),
    )
    logs = node("Unsqueeze", node("Log", node("Add", planes, 8.0)), [0])
    contrasts = node("Sub", logs, node("AveragePool", logs, kernel_shape=[5, 5], pads=[2] * 4))
    contrasts = node("MatMul", _OPPONENT_MATRIX.astype(np.float32), node("Reshape", contrasts, [3, -1]))
    half_range = float(_BIN_COUNT // 2)
    bins = node("Clip", node("Mul", node("Softsign", contrasts), 2 * half_range), -half_range, half_range)
    bins = graph.add_cast(graph.add_cast(node("Add", bins, half_range + 0.5), np.int32), np.float32)
    indices = graph.add_cast(
        node("MatMul", [[float(_BIN_COUNT**power) for power in range(3)]], bins), np.int64
    )
    scales = [1.0, 1.0, float(PATCH_SIZE), float(PATCH_SIZE)]
    weights = node(
        "Reshape", node("Resize", node("Div", leaf_map, float(PATCH_SIZE**2)), "", scales), [1, -1]
    )
    empty = np.zeros((1, TOKEN_WIDTH), np.float32)
    return node("Sqrt", node("ScatterElements", empty, indices, weights, axis=1, reduction="add"))


def _add_attribution(
    graph: GraphBuilder, layout: EmbeddingLayout, values: _Values, weights: str, centre: np.ndarray
) -> None:
    """Output each patch's term of a score. Apart from their norms, the means are linear in the tokens."""
    node, config = graph.add_node, layout.backbone_config
    means = [[(block, name) for name in TOKEN_STATISTICS[:2]] for block in config.blocks]
    selection = [[[float(mean == part) for part in layout.part_weights] for mean in row] for row in means]
    scores = node(
        "MatMul", values.patches, node("Transpose", node("MatMul", selection, weights), perm=[0, 2, 1])
    )
    offsets = node("MatMul", selection, node("ReduceSum", node("Mul", weights, centre), [1]))
    terms = node("Mul", node("Sub", node("Transpose", scores, perm=[0, 2, 1]), offsets), values.attention)
    shape = [1, config.side // PATCH_SIZE, config.side // PATCH_SIZE]
    graph.add_output("evidence", node("Reshape", node("ReduceSum", terms, [0, 1]), shape), np.float32, shape)


def _add_leaf_test(graph: GraphBuilder, descriptor: str, test: LeafTest) -> None:
    node, axes = graph.add_node, graph.add_cast(graph.add_constant(test.axes), np.float32)
    row = node("Div", node("Sub", descriptor, test.centre), test.scale)
    residual = node("Sub", row, node("MatMul", node("Gemm", row, axes, transB=1), axes))
    residual_score = node("Sub", 1.0, node("ReduceL2", residual, [1], keepdims=0))
    linear_score = node("Add", node("MatMul", descriptor, test.weights), test.bias)
    graph.add_output("leafness", node("Min", linear_score, residual_score), np.float32, [1])
