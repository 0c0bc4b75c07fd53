"""Fixed embeddings, called signatures, in which the papers' photo methods measure novelty.

A network that is trained on a few classes maps almost any input close to one of them, so its own embedding
cannot detect novelty. Each signature is scaled so that the distance within a class is about 1.
"""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from leafdx.photos.handcrafted import create_ring_regions
from leafdx.photos.preprocessing import DOWNSAMPLED_SIZE

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

PIXEL_FEATURE_COUNT = DOWNSAMPLED_SIZE**2 * 3
_OPPONENT_AXES = np.array([[1, 0, 1 / 3], [-1, 1, 1 / 3], [0, -1, 1 / 3]])  # red - green, green - blue, grey
_BIN_WIDTHS = np.array([20, 23, 76])
_BIN_CENTRES = np.array(list(product(np.arange(6) - 2.5, np.arange(6) - 1.1, np.arange(3) + 0.5)))  # in bins
_LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]])
_HISTOGRAM_SCALE, _PROJECTION_SCALE = 0.9, 0.42
_PROJECTION_BLOCK_COUNT = 6


def add_signature_nodes(graph: GraphBuilder, rows: str, feature_count: int) -> str:
    """Map pixels to colour and texture statistics (n, 126), or other features to a random projection."""
    if feature_count != PIXEL_FEATURE_COUNT:
        return _add_random_projection(graph, rows, feature_count)
    return graph.add_node("Concat", _add_histogram(graph, rows), _add_texture_statistics(graph, rows), axis=1)


def _add_histogram(graph: GraphBuilder, rows: str) -> str:
    """Compute the fourth roots of a soft histogram of 108 colours, over every third pixel."""
    node = graph.add_node
    pixels = node("Slice", node("Reshape", rows, [0, -1, 3]), [0], [DOWNSAMPLED_SIZE**2], [1], [3])
    # The logits are -2 |colour - centre|^2, without the term that all the centres share.
    logits = node("MatMul", pixels, (4 * _OPPONENT_AXES / _BIN_WIDTHS @ _BIN_CENTRES.T).astype(np.float32))
    logits = node("Sub", logits, 2 * np.square(_BIN_CENTRES).sum(axis=1).astype(np.float32))
    frequencies = node("ReduceMean", node("Softmax", logits), [1], keepdims=0)
    return node("Mul", node("Pow", frequencies, 0.25), _HISTOGRAM_SCALE)


def _add_texture_statistics(graph: GraphBuilder, rows: str) -> str:
    """Compute the mean and standard deviation of log(1 + |Laplacian|), by opponent colour and ring.

    Leaves of two crops on one background have similar colours, but differ in their veins and outline.
    """
    node, size = graph.add_node, DOWNSAMPLED_SIZE
    planes = node("Transpose", node("Reshape", rows, [0, size, size, 3]), perm=[0, 3, 1, 2])
    edges = node("Conv", planes, np.multiply.outer(_OPPONENT_AXES.T, _LAPLACIAN).astype(np.float32))
    logs = node("Log", node("Add", node("Abs", node("Reshape", edges, [0, 3, -1])), 1.0))
    ring_masks = np.eye(3, dtype=np.float32)[create_ring_regions(size)[1:-1, 1:-1].ravel()]
    ring_weights = graph.add_constant(ring_masks / ring_masks.sum(axis=0))
    means = node("MatMul", logs, ring_weights)
    deviations = node("Sub", logs, node("MatMul", means, ring_masks.T))
    stds = node("Sqrt", node("MatMul", node("Mul", deviations, deviations), ring_weights))
    return node("Flatten", node("Concat", means, stds, axis=1))


def _add_random_projection(graph: GraphBuilder, rows: str, feature_count: int) -> str:
    """Sum blocks of features under random signs, which approximately preserves distances."""
    signs = np.random.default_rng(0).choice([-_PROJECTION_SCALE, _PROJECTION_SCALE], feature_count)
    shape = [0, _PROJECTION_BLOCK_COUNT, feature_count // _PROJECTION_BLOCK_COUNT]
    blocks = graph.add_node("Reshape", graph.add_node("Mul", rows, signs.astype(np.float32)), shape)
    return graph.add_node("ReduceSum", blocks, [1], keepdims=0)
