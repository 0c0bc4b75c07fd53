"""A whole model as one ONNX graph, for phones and other programs."""

import json
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from leafdx.data.graph_region import GraphRegion
from leafdx.data.issues import INVALID_SCAN_CODES, IssueCode
from leafdx.graphs.builder import GraphBuilder
from leafdx.inference.canopy import LEAF_DECODE_SIZE
from leafdx.inference.pipeline import InferencePipeline
from leafdx.inference.view_schedule import compute_view_steps
from leafdx.photos.extractors import add_pixel_input
from leafdx.serialization.canopy_export import BOXES_OUTPUT, STATUSES, WHOLE_PHOTO_INPUT, build_canopy_graph
from leafdx.tasks.decision_rules import Signal
from leafdx.training.trained_model import TrainedModel

_DECISION_DTYPES = {
    "rule": np.int64,
    "label_count": np.int64,
    "confidence": np.float32,
    "is_area_withheld": bool,
}
_CODES_BY_SIGNAL = {Signal.FAILS_LEAF_TEST: {IssueCode.NO_LEAF}, Signal.IS_INVALID_SCAN: INVALID_SCAN_CODES}


def export_model_graph(model: TrainedModel) -> bytes:
    """Return a graph from a photo's pixels or scans' bands to the outputs that docs/export.md lists."""
    graph = GraphBuilder()
    region = model.pipeline.extractor.add_region_to_graph(graph)
    _add_prediction(graph, model.pipeline, region, lambda scores: scores)
    if model.pipeline.canopy:
        graph = build_canopy_graph(graph, model.pipeline.task, has_leaf_input=False)
    metadata = _collect_metadata(model, region)
    return graph.serialize({name: json.dumps(value) for name, value in metadata.items()})


def export_app_graph(model: TrainedModel) -> tuple[bytes, dict[str, Any]]:
    """Return the phone app's graph and its metadata.

    It extends `export_model_graph` by the input ``allowed_classes``, and by the outputs of an explanation:
    ``evidence`` and ``lesion_mask`` if the extractor has them, or else the first view's ``scores``.
    """
    graph, pipeline = GraphBuilder(), model.pipeline
    node, region = graph.add_node, pipeline.extractor.add_region_to_graph(graph)
    is_allowed = graph.add_input("allowed_classes", bool, [None])
    best_classes = _add_prediction(
        graph, pipeline, region, lambda scores: node("Where", is_allowed, scores, -np.inf)
    )
    if region.add_attribution and (weights := pipeline.predictor.get_linear_weights()) is not None:
        best_weights = node("Gather", weights, node("Squeeze", best_classes), axis=1)
        direction = node("Sub", best_weights, weights.mean(axis=1))
        graph.add_output("evidence", region.add_attribution(direction), np.float32, [1, None, None])
    else:
        scores, _ = pipeline.predictor.add_to_graph(graph, region.views[0])
        graph.add_output("scores", scores, np.float32, [1, None])
    if region.lesion_mask:
        graph.add_output("lesion_mask", region.lesion_mask, bool, [None, None])
    metadata = _collect_metadata(model, region)
    if pipeline.canopy:
        graph = build_canopy_graph(graph, pipeline.task, has_leaf_input=True)
        metadata["leaf_decode_size"] = LEAF_DECODE_SIZE
    return graph.serialize(), metadata


def _collect_metadata(model: TrainedModel, region: GraphRegion) -> dict[str, Any]:
    task = model.pipeline.task
    metadata = {
        "classes": task.output_names,
        "kind": model.kind,
        "sure": task.output_thresholds,
        "max_ok_unknown_score": task.max_ok_novelty_score,
        "statuses": STATUSES,
        "issue_codes": list(region.issues),
    }
    if trait_head := model.pipeline.trait_head:
        metadata |= trait_head.task.get_metadata()
    return metadata | task.get_decision_metadata() | model.pipeline.extractor.get_metadata() | model.about


def _add_prediction(
    graph: GraphBuilder, pipeline: InferencePipeline, region: GraphRegion, mask_scores: Callable[[str], str]
) -> str:
    """Add the outputs of `export_model_graph`, and return the index of the highest score, shape (n, 1)."""
    node = graph.add_node
    if IssueCode.NO_LEAF in region.issues:
        graph.add_output("is_leaf", node("Not", region.issues[IssueCode.NO_LEAF]), bool, [1])
    scores, embeddings = _add_scores(graph, pipeline, region.views, mask_scores)
    probabilities, reference_labels = pipeline.task.add_to_graph(graph, mask_scores(scores))
    novelty_scores = pipeline.novelty_detector.add_to_graph(graph, embeddings, reference_labels, scores)
    graph.add_output("unknown_score", novelty_scores, np.float32, [None])
    signals = _add_signals(graph, region) | {Signal.NOVELTY_SCORE: novelty_scores}
    if pipeline.trait_head:
        signals[Signal.IS_OUT_OF_RANGE] = pipeline.trait_head.add_to_graph(graph, region)
    decision = pipeline.task.add_decision_to_graph(graph, probabilities, signals)
    rule_statuses = [
        STATUSES.index(rule["status"]) for rule in pipeline.task.get_decision_metadata()["rules"]
    ]
    statuses = node("Gather", rule_statuses, decision["rule"])
    graph.add_output("status", statuses, np.int64, [None])
    for name, value in decision.items():
        graph.add_output(name, value, _DECISION_DTYPES[name], [None])
    if region.issues:
        columns = [node("Unsqueeze", flags, [1]) for flags in region.issues.values()]
        graph.add_output("issues", node("Concat", *columns, axis=1), bool, [None, len(columns)])
    if region.affected_percent:
        is_empty = node("Equal", statuses, STATUSES.index("not_a_leaf"))
        is_empty = node("Or", is_empty, decision.get("is_area_withheld", is_empty))
        percents = node("Where", is_empty, np.nan, region.affected_percent)
        graph.add_output("affected_percent", percents, np.float32, [None])
    if pipeline.canopy:
        is_unknown = node("Equal", statuses, STATUSES.index("unknown"))
        is_unknown = node("And", is_unknown, graph.add_input(WHOLE_PHOTO_INPUT, bool, []))
        boxes = pipeline.canopy.add_to_graph(graph, add_pixel_input(graph), region.views[0], is_unknown)
        graph.add_output(BOXES_OUTPUT, boxes, np.float32, [None, 4])
    return reference_labels


def _add_signals(graph: GraphBuilder, region: GraphRegion) -> dict[Signal, str]:
    signals = {Signal.AFFECTED_PERCENT: region.affected_percent} if region.affected_percent else {}
    for signal, codes in _CODES_BY_SIGNAL.items():
        if flags := [flag for code, flag in region.issues.items() if code in codes]:
            signals[signal] = graph.add_cast(reduce(partial(graph.add_node, "Or"), flags), np.float32)
    return signals


def _add_scores(
    graph: GraphBuilder, pipeline: InferencePipeline, views: Sequence[str], mask_scores: Callable[[str], str]
) -> tuple[str, str]:
    """Return the mean scores of the views that precede the early exit, and the first view's embedding."""
    node = graph.add_node
    scores, embeddings = pipeline.predictor.add_to_graph(graph, views[0])
    steps = compute_view_steps(pipeline.extractor.view_weights, pipeline.exit_margin)
    for features, step in zip(views[1:], steps, strict=True) if pipeline.task.classes else ():
        top_scores, _ = graph.add_multi_output_node("TopK", 2, mask_scores(scores), [2])
        needs_view = node("Less", node("MatMul", top_scores, [[1.0], [-1.0]]), step.max_margin)
        difference = node("Sub", pipeline.predictor.add_to_graph(graph, features)[0], scores)
        mean_scores = node("Add", scores, node("Mul", difference, step.fraction))
        (scores,) = graph.add_conditional(needs_view, [mean_scores], [scores])
    return scores, embeddings
