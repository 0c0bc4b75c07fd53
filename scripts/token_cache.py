"""A disk cache of the backbone's tokens, for training and testing the pooling weights."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from leafdx.photos.backbone import BackboneConfig, run_backbone
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.feature_cache import FeatureCache
from scripts.embedding.layouts import DEEP_CONFIG, SHALLOW_CONFIG


@cache
def _open_cache() -> FeatureCache:
    return FeatureCache("benchmark-tokens", size_limit=16 << 30)


def _compute_key(config: BackboneConfig, pixels: np.ndarray) -> str:
    return hashlib.sha256(repr(config).encode() + pixels.tobytes()).hexdigest()


def load_cached_tokens(config: BackboneConfig, pixels: np.ndarray) -> np.ndarray:
    """Return float16 tokens (1, block_count, 1 + patch_count, 384) of uint8 ``pixels`` (side, side, 3)."""
    if config == SHALLOW_CONFIG and _open_cache().get(_compute_key(DEEP_CONFIG, pixels)):
        return load_cached_tokens(DEEP_CONFIG, pixels)[:, : len(config.blocks)]
    key = _compute_key(config, pixels)
    if (content := _open_cache().get(key)) is None:
        _open_cache().put(key, content := run_backbone(config, pixels).astype(np.float16).tobytes())
    return np.frombuffer(content, np.float16).reshape(1, len(config.blocks), -1, 384)


def load_all_tokens(config: BackboneConfig, photos: Sequence[Image.Image]) -> np.ndarray:
    tokens = map_in_threads(lambda photo: load_cached_tokens(config, config.preprocess_photo(photo)), photos)
    return np.concatenate(list(tokens))


class CachedTokenExtractor(BackboneExtractor):
    """The default extractor, reading its tokens from the cache."""

    def compute_tokens(self, config: BackboneConfig, pixels: np.ndarray) -> np.ndarray:
        return load_cached_tokens(config, pixels).astype(np.float32)
