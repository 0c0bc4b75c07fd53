"""The detector's graph: from the backbone's tokens to a photo's leaf boxes."""

import json
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn

from leafdx.graphs.builder import GraphBuilder
from leafdx.methods.networks.training import trace_to_onnx
from leafdx.photos.vit import TOKEN_WIDTH
from scripts.detection.network import GRID_SIZE, DetectionHead, TokenProjection
from scripts.detection.scenes import BACKBONE_CONFIG

MIN_SCORE = 0.45
MAX_BOX_COUNT = 24
VOTING_IOU, SUPPRESSION_IOU = 0.6, 0.35
MAX_COVERED_FRACTION = 0.7  # of the smaller of two boxes; above it, the one with the lower score is dropped
# The least area relative to the best box. It grows with that box: the rest of a close-up is background.
RELATIVE_AREA_SLOPE, RELATIVE_AREA_RANGE = 1.5, (0.12, 0.5)


class _VotingDetector(nn.Module):
    """Replaces each patch's box by the mean of the boxes that overlap it, weighted by their scores."""

    def __init__(self, projection: TokenProjection, head: DetectionHead) -> None:
        super().__init__()
        self.projection, self.head = projection, head

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        logits, boxes, _ = self.head(self.projection(tokens))
        scores, boxes = logits[0].sigmoid(), boxes[0].clamp(0, 1)
        sides = torch.minimum(boxes[:, None, 2:], boxes[:, 2:]) - torch.maximum(
            boxes[:, None, :2], boxes[:, :2]
        )
        overlaps, areas = sides.relu().prod(2), (boxes[:, 2:] - boxes[:, :2]).prod(1)
        weights = (overlaps / (areas[:, None] + areas - overlaps) - VOTING_IOU).relu() * scores**2 + 1e-12
        return scores, weights @ boxes / weights.sum(1, keepdim=True)


def build_detector_graph(projection: TokenProjection, head: DetectionHead) -> bytes:
    """Return a graph from ``tokens`` to ``boxes`` (n, 4), as fractions of the sides, by descending score."""
    shape = [1, len(BACKBONE_CONFIG.blocks), 1 + GRID_SIZE**2, TOKEN_WIDTH]
    network = trace_to_onnx(
        _VotingDetector(projection, head),
        {"tokens": torch.zeros(shape)},
        ["scores", "boxes"],
        do_constant_folding=False,
    )
    graph = GraphBuilder()
    node = graph.add_node
    outputs = graph.inline_graph(network, tokens=graph.add_input("tokens", np.float32, shape))
    batched = node("Unsqueeze", outputs["boxes"], [0]), node("Unsqueeze", outputs["scores"], [0, 1])
    selected = node("NonMaxSuppression", *batched, [MAX_BOX_COUNT], [SUPPRESSION_IOU], [MIN_SCORE])
    # The best box is appended, and dropped as its own duplicate, so that no reduction has an empty input.
    rows = node("Concat", node("Gather", selected, 2, axis=1), node("ArgMax", outputs["scores"]), axis=0)
    boxes = node("Gather", outputs["boxes"], rows)
    is_confident = node("Greater", node("Gather", outputs["scores"], rows), MIN_SCORE)
    kept = node("Compress", boxes, node("And", is_confident, _add_filter_nodes(graph, boxes)), axis=0)
    graph.add_output("boxes", kept, np.float32, [None, 4])
    return graph.serialize({"backbone": json.dumps(asdict(BACKBONE_CONFIG))})


def _add_filter_nodes(graph: GraphBuilder, boxes: str) -> str:
    """Return a mask of the ``boxes`` that are not nested with an earlier one, nor small beside the first."""
    node = graph.add_node
    starts, ends = graph.add_multi_output_node("Split", 2, boxes, [2, 2], axis=1)
    areas = node("ReduceProd", node("Sub", ends, starts), [1], keepdims=0)
    sides = node(
        "Sub",
        node("Min", node("Unsqueeze", ends, [1]), ends),
        node("Max", node("Unsqueeze", starts, [1]), starts),
    )
    overlaps = node("ReduceProd", node("Relu", sides), [2], keepdims=0)
    fractions = node("Div", overlaps, node("Min", node("Unsqueeze", areas, [1]), areas))
    covered = node("ReduceMax", node("Trilu", fractions, -1, upper=0), [1], keepdims=0)
    best_area = node("Gather", areas, 0)
    min_ratio = node("Clip", node("Mul", best_area, RELATIVE_AREA_SLOPE), *RELATIVE_AREA_RANGE)
    is_large = node("Greater", areas, node("Mul", best_area, min_ratio))
    return node("And", is_large, node("Less", covered, MAX_COVERED_FRACTION))
