"""The detection of invalid scans, as nodes of an exported graph."""

from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.issues import IssueCode
from leafdx.data.samples import Quantity
from leafdx.spectra.quality import list_white_levels

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


def add_scan_fault_nodes(
    graph: GraphBuilder, bands: str, quantity: Quantity, leaf_mean: float, leaf_std: float
) -> dict[IssueCode, str]:
    """Add the nodes of `find_scan_faults`. Return a flag (n,) for each code; several may be true."""
    node = graph.add_node
    centred = node("Sub", bands, node("ReduceMean", bands, [1]))
    means = node("ReduceMean", bands, [1], keepdims=0)
    stds = node("Sqrt", node("ReduceMean", node("Mul", centred, centred), [1], keepdims=0))
    gains = node("Min", node("Div", node("Abs", means), max(abs(leaf_mean), 1e-12)), 1.0)
    extremes = ["ReduceMax"] + ["ReduceMin"] * (quantity == "absorbance")
    flags = {
        IssueCode.SATURATED_SCAN: [_add_clipping_test(graph, bands, node(op, bands, [1])) for op in extremes],
        IssueCode.FLAT_SCAN: [node("LessOrEqual", stds, node("Mul", gains, 0.05 * leaf_std))],
    }
    for level, tolerance, max_std, code in list_white_levels(quantity, leaf_mean):
        is_near = node("Less", node("Abs", node("Sub", means, level)), tolerance)
        flags.setdefault(code, []).append(node("And", is_near, node("Less", stds, max_std)))
    return {code: reduce(partial(node, "Or"), values) for code, values in flags.items()}


def add_inversion_nodes(graph: GraphBuilder, bands: str, class_shapes: np.ndarray) -> str:
    """Add the nodes of `detect_inverted_spectra`; return its flags (n,)."""
    node = graph.add_node
    shapes = node("LpNormalization", node("Sub", bands, node("ReduceMean", bands, [1])))
    correlations = node("MatMul", shapes, class_shapes.T.astype(np.float32))
    limits = node("Max", node("Add", node("ReduceMax", correlations, [1], keepdims=0), 0.3), 0.8)
    return node("Greater", node("Neg", node("ReduceMin", correlations, [1], keepdims=0)), limits)


def _add_clipping_test(graph: GraphBuilder, bands: str, limits: str) -> str:
    node = graph.add_node

    def add_counts(flags: str) -> str:
        return node("ReduceSum", graph.add_cast(flags, np.float32), [1], keepdims=0)

    tail = node("Slice", bands, [1], [np.iinfo(np.int64).max], [1])
    is_repeat = node("Equal", tail, node("Slice", bands, [0], [-1], [1]))
    counts = add_counts(node("And", is_repeat, node("Equal", tail, limits)))
    band_count = graph.add_cast(node("Shape", bands, start=1), np.float32)
    is_frequent = node("GreaterOrEqual", counts, node("Max", node("Mul", band_count, 0.03), 4.0))
    return node("And", is_frequent, node("Greater", counts, node("Mul", add_counts(is_repeat), 0.75)))
