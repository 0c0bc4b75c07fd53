"""The photo quality checks and the lesion area, as nodes of an exported graph."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from leafdx.data.issues import IssueCode
from leafdx.photos import quality, segmentation

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_LUMA_WEIGHTS = np.array([[19595], [38470], [7471]], np.float32) / (1 << 16)  # Pillow's, for mode L


def add_quality_nodes(graph: GraphBuilder, pixels: str) -> dict[IssueCode, str]:
    """Add the nodes of `find_quality_issues`. Return a flag (1,) for each code; at most one is true."""
    from leafdx.graphs.resize import add_resize_nodes

    node, cast = graph.add_node, graph.add_cast
    luma = node("Squeeze", node("MatMul", cast(pixels, np.float32), _LUMA_WEIGHTS), [2])
    luma = cast(node("Add", luma, 0.5), np.uint8)
    grey = add_resize_nodes(graph, node("Unsqueeze", luma, [2]), quality.GREY_SIZE, Image.Resampling.BOX)
    grey = node("Squeeze", cast(grey, np.float32), [2])
    is_small = node("Less", node("ReduceMin", node("Shape", pixels, end=2)), quality.MIN_SIZE)
    is_dark = node("Less", _add_brightness(graph, grey), float(quality.MIN_BRIGHTNESS))
    is_blurred = node("Less", _add_sharpness(graph, grey), quality.MIN_SHARPNESS)
    return {
        IssueCode.SMALL_PHOTO: is_small,
        IssueCode.DARK_PHOTO: node("And", is_dark, node("Not", is_small)),
        IssueCode.BLURRED_PHOTO: node("And", is_blurred, node("Not", node("Or", is_small, is_dark))),
    }


def add_lesion_nodes(graph: GraphBuilder, logits: str) -> tuple[str, str]:
    """From the logits of `SegmentationMasks`, return its lesion mask and affected percent (1,), or NaN."""
    node = graph.add_node

    def add_fraction(mask: str) -> str:
        return node("ReduceMean", graph.add_cast(node("Reshape", mask, [-1]), np.float32))

    background, tissue, lesions = (node("Gather", logits, index) for index in range(3))
    margin = node("Sub", node("Max", tissue, lesions), background)
    leaf_mask = node("Greater", margin, 0.0)
    lesion_mask = node("And", leaf_mask, node("Greater", lesions, tissue))
    leaf_area, ambiguous_area = add_fraction(leaf_mask), add_fraction(node("Less", node("Abs", margin), 1.0))
    lacks_outline = node(
        "Or",
        node("Less", leaf_area, segmentation.MIN_LEAF_FRACTION),
        node("Greater", ambiguous_area, node("Mul", leaf_area, segmentation.MAX_AMBIGUOUS_RATIO)),
    )
    per_mille = node("Round", node("Div", node("Mul", add_fraction(lesion_mask), 1000.0), leaf_area))
    return lesion_mask, node("Where", lacks_outline, np.nan, node("Div", per_mille, 10.0))


def _add_brightness(graph: GraphBuilder, grey: str) -> str:
    """Return the interpolated quantile (1,) of the subsampled grey levels."""
    node, size, step = graph.add_node, quality.GREY_SIZE, quality.BRIGHTNESS_STEP
    levels = node("Reshape", node("Slice", grey, [0, 0], [size, size], [0, 1], [step, step]), [-1])
    count = (size // step) ** 2
    ordered, _ = graph.add_multi_output_node("TopK", 2, levels, [count], largest=0)
    weights = (1 - abs(np.arange(count) - quality.BRIGHTNESS_QUANTILE * (count - 1))).clip(0)
    return node("ReduceSum", node("Mul", ordered, weights.astype(np.float32)))


def _add_sharpness(graph: GraphBuilder, grey: str) -> str:
    """Add the nodes of `measure_sharpness`; the result has shape (1,)."""
    node = graph.add_node
    planes = [node("Unsqueeze", plane, [0, 1]) for plane in (grey, node("Transpose", grey))]

    def add_moments(kernel: list[float]) -> str:
        differences = node("Conv", node("Concat", *planes, axis=0), np.float32(kernel).reshape(1, 1, -1, 1))
        squares = node("Mul", differences, differences)
        moments = node("ReduceMean", node("Mul", squares, squares), [1, 2, 3], keepdims=0)
        return node("Add", node("ReduceSum", moments), 1e-6)

    return node("Pow", node("Div", add_moments([1, -2, 1]), add_moments([-1, 0, 0, 0, 1])), 0.25)
