"""`CanopyFallback` in an exported graph: a loop runs the model on the photo, then on each of its leaves."""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from leafdx.data.results import Status
from leafdx.graphs.builder import GraphBuilder
from leafdx.inference.canopy import MIN_LEAF_COUNT
from leafdx.photos.extractors import add_pixel_input
from leafdx.photos.leaf_windows import MARGIN_DIVISOR
from leafdx.tasks.classification import ClassificationTask

STATUSES = [status for status in get_args(Status) if status != "error"]  # by the value of the output `status`
WHOLE_PHOTO_INPUT, BOXES_OUTPUT = "is_whole_photo", "leaf_boxes"
_WHOLE_PHOTO_OUTPUTS = ("evidence", "lesion_mask", "scores")


def build_canopy_graph(
    photo_graph: GraphBuilder, task: ClassificationTask, has_leaf_input: bool
) -> GraphBuilder:
    """Return a graph with the outputs of ``photo_graph``, for the photo or for the leaf that answers for it.

    ``photo_graph`` gives the leaves as `BOXES_OUTPUT`, only if its `WHOLE_PHOTO_INPUT` is true. With
    ``has_leaf_input``, they are cut from the input ``leaf_pixels``, a larger copy of the photo. The caller
    may leave that empty until the output ``needs_leaf_pixels`` is true.
    """
    graph = GraphBuilder()
    node, pixels = graph.add_node, add_pixel_input(graph)
    inputs = {
        name: graph.add_input(name, *signature)
        for name, signature in photo_graph.inputs.items()
        if name != WHOLE_PHOTO_INPUT
    }
    leaf_pixels = graph.add_input("leaf_pixels", np.uint8, [None, None, 3]) if has_leaf_input else pixels
    has_leaf_pixels = node("Greater", node("Size", leaf_pixels), 0)
    signatures = {name: each for name, each in photo_graph.outputs.items() if name != BOXES_OUTPUT}

    def add_iteration(index: str, boxes: str) -> tuple[str, str, list[str]]:
        window = _add_window(graph, leaf_pixels, node("Gather", boxes, node("Sub", index, 1)))
        (region_pixels,) = graph.add_conditional(node("Greater", index, 0), [window], [pixels])
        region_inputs = inputs | {"pixels": region_pixels, WHOLE_PHOTO_INPUT: node("Equal", index, 0)}
        outputs = graph.inline_graph(photo_graph.serialize(), **region_inputs)
        boxes = node("Concat", boxes, outputs[BOXES_OUTPUT], axis=0)
        count = node("Gather", node("Shape", boxes), 0)
        has_next_box = node("And", node("GreaterOrEqual", count, MIN_LEAF_COUNT), node("Less", index, count))
        return node("And", has_next_box, has_leaf_pixels), boxes, [outputs[name] for name in signatures]

    boxes, stacks = graph.add_loop(add_iteration, np.zeros((0, 4), np.float32))
    values = _combine_leaves(graph, dict(zip(signatures, stacks, strict=True)), task)
    for name, signature in signatures.items():
        graph.add_output(name, values[name], *signature)
    if has_leaf_input:
        has_leaves = node("GreaterOrEqual", node("Shape", boxes, end=1), MIN_LEAF_COUNT)
        graph.add_output(
            "needs_leaf_pixels", node("And", has_leaves, node("Not", has_leaf_pixels)), bool, [1]
        )
        graph.add_output("region_labels", values["region_labels"], bool, [None, len(task.output_names)])
    graph.add_output("leaf_counts", values["leaf_counts"], np.int64, [2])
    return graph


def _add_window(graph: GraphBuilder, pixels: str, fractions: str) -> str:
    """Add the nodes of `scale_boxes` and `compute_window` for one box (4,), and return the cropped pixels."""
    node, cast, axes = graph.add_node, graph.add_cast, [1, 0]
    size = cast(node("Gather", node("Shape", pixels), axes), np.float64)
    start, end = (
        cast(node(op_type, node("Mul", cast(node("Gather", fractions, indices), np.float64), size)), np.int64)
        for op_type, indices in (("Floor", [0, 1]), ("Ceil", [2, 3]))
    )
    margin = node("Add", node("Div", node("ReduceMax", node("Sub", end, start)), MARGIN_DIVISOR), 1)
    return node("Slice", pixels, node("Max", node("Sub", start, margin), 0), node("Add", end, margin), axes)


def _combine_leaves(
    graph: GraphBuilder, stacks: Mapping[str, str], task: ClassificationTask
) -> dict[str, str]:
    """Add the nodes of `combine_leaves`. Row 0 of each of ``stacks`` is the photo; the others are leaves.

    Return a value for each stack, and two more. ``leaf_counts`` counts the diseased leaves and all leaves, or
    is zero if they do not answer. ``region_labels`` has the best match of the photo, then of each diseased
    leaf, then of each leaf.
    """
    node, cast = graph.add_node, graph.add_cast
    statuses, novelty_scores = (node("Reshape", stacks[name], [-1]) for name in ("status", "unknown_score"))

    def add_count(flags: str) -> str:
        return node("ReduceSum", cast(flags, np.int64))

    def add_row_test(flags: str) -> str:
        return node("Greater", node("ReduceSum", cast(flags, np.int64), [1], keepdims=0), 0)

    probabilities = node("Flatten", stacks["probabilities"])
    ordered, _ = graph.add_multi_output_node("TopK", 2, probabilities, [len(task.output_names)])
    lowest = node("GatherElements", ordered, node("Sub", stacks["label_count"], 1), axis=1)
    labels = node("GreaterOrEqual", probabilities, lowest)
    is_crop = node("Greater", node("Range", 0, node("Size", statuses), 1), 0)
    is_leaf = node("And", is_crop, node("Not", node("Equal", statuses, STATUSES.index("not_a_leaf"))))
    names_disease = add_row_test(node("And", labels, ~np.isin(task.output_names, task.healthy_classes)))
    is_ok = node("Equal", statuses, STATUSES.index("ok"))
    is_diseased = node("And", node("And", is_leaf, is_ok), names_disease)
    diseased_count, leaf_count = add_count(is_diseased), add_count(is_leaf)
    is_canopy = node("GreaterOrEqual", leaf_count, MIN_LEAF_COUNT)

    is_eligible = node("Or", is_diseased, node("And", is_leaf, node("Equal", diseased_count, 0)))
    best_leaf = node("ArgMin", node("Where", is_eligible, novelty_scores, np.inf))
    row = node("Squeeze", node("Where", is_canopy, best_leaf, 0))
    dissents = node("And", is_diseased, add_row_test(node("Xor", labels, node("Gather", labels, row))))
    is_sure = node(
        "And", node("GreaterOrEqual", diseased_count, MIN_LEAF_COUNT), node("Equal", add_count(dissents), 0)
    )
    status = node("Where", is_sure, *map(STATUSES.index, ("ok", "uncertain")))

    values = {
        name: node("Gather", stack, 0 if name in _WHOLE_PHOTO_OUTPUTS else row)
        for name, stack in stacks.items()
    }
    leaf_labels = [node("Compress", labels, flags, axis=0) for flags in (is_diseased, is_leaf)]
    return values | {
        "status": node("Where", is_canopy, status, values["status"]),
        "affected_percent": node("Where", is_canopy, np.nan, values["affected_percent"]),
        "leaf_counts": node("Where", is_canopy, node("Concat", diseased_count, leaf_count, axis=0), 0),
        "region_labels": node("Concat", node("Gather", labels, [0]), *leaf_labels, axis=0),
    }
