"""Detection of the leaves of a field photo, by the head that scripts/train_detector.py learns."""

import json
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from leafdx.graphs.execution import create_session
from leafdx.photos.backbone import BackboneConfig, load_backbone_graph, run_backbone

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


class LeafDetector:
    """Runs a graph from ``tokens`` to ``boxes``, whose metadata holds the backbone's configuration."""

    def __init__(self, graph: bytes) -> None:
        self._graph, self._session = graph, create_session(graph)
        settings = json.loads(self._session.get_modelmeta().custom_metadata_map["backbone"])
        self.backbone_config = BackboneConfig.from_json(settings)

    def detect_boxes(self, photo: Image.Image) -> np.ndarray:
        """Return (leaf_count, 4): x0, y0, x1 and y1 as fractions of the sides, by descending score."""
        config = self.backbone_config
        reduced = photo.reduce(max(1, min(photo.size) // (3 * config.side)))
        tokens = run_backbone(config, config.preprocess_photo(reduced))
        return self._session.run(["boxes"], {"tokens": tokens})[0]

    def add_to_graph(self, graph: GraphBuilder, pixels: str) -> str:
        """Add the nodes that compute `detect_boxes`, for uint8 ``pixels`` (height, width, 3)."""
        from leafdx.graphs.resize import add_resize_nodes

        resized = add_resize_nodes(graph, pixels, self.backbone_config.side, Image.Resampling.BICUBIC)
        tokens = graph.inline_graph(load_backbone_graph(self.backbone_config), pixels=resized)["tokens"]
        return graph.inline_graph(self._graph, tokens=tokens)["boxes"]


@cache
def read_shipped_detector() -> bytes:
    return (files("leafdx") / "shipped" / "detector.onnx").read_bytes()


@lru_cache(maxsize=4)
def load_detector(graph: bytes) -> LeafDetector:
    return LeafDetector(graph)
