"""The pretrained backbone, which maps a photo to the tokens of selected transformer blocks."""

import hashlib
import logging
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from leafdx.graphs.execution import create_session, has_gpu
from leafdx.photos.weights import DINOV2_SMALL, WeightSource, load_weights
from leafdx.runtime.atomic_files import write_atomically
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.feature_cache import append_checksum, get_cache_directory, verify_checksum

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_GRAPH_VERSION = 2  # increase it when a code change alters the graph of a configuration
logger = logging.getLogger(__name__)
_session_lock = threading.Lock()


@dataclass(frozen=True)
class BackboneConfig:
    """What the tokens depend on. The field names are model file keys, and the repr keys the graph cache."""

    side: int  # the whole photo is resized to a square of this side, a multiple of 14
    blocks: tuple[int, ...]  # whose normalized tokens are output, counted from 1; later blocks are not run
    int8: bool = True
    source: WeightSource = DINOV2_SMALL
    smooth_outliers: bool = True  # see `VisionTransformerBuilder`; format 1 models lack the key

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> BackboneConfig:
        source, smooth_outliers = WeightSource(**values["source"]), values.get("smooth_outliers", False)
        return cls(values["side"], tuple(values["blocks"]), values["int8"], source, smooth_outliers)

    def preprocess_photo(self, photo: Image.Image) -> np.ndarray:
        """Return the backbone's input: uint8, shape (side, side, 3)."""
        return np.asarray(photo.resize((self.side, self.side), Image.Resampling.BICUBIC))


def build_backbone_graph(config: BackboneConfig) -> bytes:
    """Return a graph from ``pixels`` to ``tokens``, shape (1, block_count, 1 + patch_count, 384)."""
    from leafdx.graphs.builder import GraphBuilder
    from leafdx.photos.vit import TOKEN_WIDTH, VisionTransformerBuilder

    graph = GraphBuilder()
    builder = VisionTransformerBuilder(
        graph, load_weights(config.source), config.int8, config.smooth_outliers
    )
    pixels = graph.add_input("pixels", np.uint8, [config.side, config.side, 3])
    block_outputs = builder.add_encoder(pixels, config.side, max(config.blocks))
    selected = [block_outputs[block - 1] for block in sorted(config.blocks)]
    stacked = graph.add_node("Unsqueeze", graph.add_node("Concat", *selected, axis=0), [0])
    graph.add_output("tokens", stacked, np.float32, [1, len(selected), None, TOKEN_WIDTH])
    return graph.serialize()


def load_backbone_graph(config: BackboneConfig) -> bytes:
    """Return the result of `build_backbone_graph`, cached on disk."""
    digest = hashlib.sha256(repr(config).encode()).hexdigest()[:16]
    path = get_cache_directory() / f"backbone-{_GRAPH_VERSION}-{digest}.bin"
    with suppress(OSError):
        if graph := verify_checksum(path.read_bytes()):
            return graph
    graph = build_backbone_graph(config)
    try:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(append_checksum(graph))
    except LeafdxError as error:
        logger.warning("%s Set LEAFDX_CACHE to a writable directory to cache the backbone graph.", error)
    return graph


@cache
def create_backbone_session(config: BackboneConfig) -> InferenceSession:
    """Return a memoized session. CUDA lacks the int8 operators, so a GPU runs the float graph."""
    if has_gpu():
        session = create_session(load_backbone_graph(replace(config, int8=False)), gpu=True)
        if has_gpu(session):
            return session
    return create_session(load_backbone_graph(config))


def run_backbone(config: BackboneConfig, pixels: np.ndarray) -> np.ndarray:
    """Return one photo's tokens. Int8 scales depend on the whole input, so photos are never batched."""
    with _session_lock:
        session = create_backbone_session(config)
    return session.run(None, {"pixels": pixels})[0]
