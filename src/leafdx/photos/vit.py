"""DINOv2 as an ONNX graph, built from its published weights (Oquab et al., 2023, arXiv:2304.07193)."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from leafdx.graphs.builder import GraphBuilder

PATCH_SIZE = 14
TOKEN_WIDTH = 384
_HEAD_COUNT = 6
_HEAD_WIDTH = TOKEN_WIDTH // _HEAD_COUNT
_PIXEL_MEAN = np.array([0.485, 0.456, 0.406]) * 255
_PIXEL_STD = np.array([0.229, 0.224, 0.225]) * 255
_MIN_TOKEN_SCALE = 1.0  # a smaller scale would enlarge the negative outputs of the GELU
_CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's fused operators


@dataclass(frozen=True)
class VisionTransformerBuilder:
    """Adds DINOv2-small to a graph. Layer norm gains and layer scales are folded into adjacent matrices.

    An int8 layer has one scale for its whole input, which a few outliers set. ``smooth_outliers`` halves the
    rounding noise and leaves the float tokens unchanged: the residual stream and the attention values are
    rotated, which spreads outlier channels, and each token is scaled separately after the GELU.
    """

    graph: GraphBuilder
    weights: Mapping[str, np.ndarray]
    int8: bool
    smooth_outliers: bool = False

    def add_encoder(self, pixels: str, size: int, block_count: int) -> list[str]:
        """From uint8 (size, size, 3), return each block's normalized tokens (1, 1 + patch_count, 384)."""
        tokens = self._add_patch_embedding(pixels, size // PATCH_SIZE)
        normalized = [self._add_layer_norm(tokens)]
        for index in range(block_count):
            tokens = self._add_block(f"encoder.layer.{index}", tokens, normalized[-1])
            normalized.append(self._add_layer_norm(tokens))
        return [self._add_inverse_rotation(tokens) for tokens in normalized[1:]]

    def _rotate_channels(self, array: np.ndarray) -> np.ndarray:
        """Rotate the last axis, of length 384."""
        if not self.smooth_outliers:
            return array
        return (array.reshape(-1, _HEAD_WIDTH) @ _create_rotation()).reshape(array.shape).astype(np.float32)

    def _add_inverse_rotation(self, tokens: str) -> str:
        if not self.smooth_outliers:
            return tokens
        node, rotation = self.graph.add_node, _create_rotation().astype(np.float32)
        groups = node("MatMul", node("Reshape", tokens, [-1, _HEAD_WIDTH]), rotation)
        return node("Reshape", groups, [1, -1, TOKEN_WIDTH])

    def _add_patch_embedding(self, pixels: str, grid_size: int) -> str:
        node, weights = self.graph.add_node, self.weights
        kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
        bias = weights["embeddings.patch_embeddings.projection.bias"]
        bias = bias - np.einsum("yxcd,c->d", kernel, _PIXEL_MEAN / _PIXEL_STD)
        matrix = self._rotate_channels((kernel / _PIXEL_STD[:, None]).reshape(-1, TOKEN_WIDTH))
        positions = weights["embeddings.position_embeddings"][0]
        patches = node("Reshape", pixels, [grid_size, PATCH_SIZE, grid_size, PATCH_SIZE * 3])
        patches = node("Reshape", node("Transpose", patches, perm=[0, 2, 1, 3]), [1, grid_size**2, -1])
        tokens = node("MatMul", self.graph.add_cast(patches, np.float32), matrix.astype(np.float32))
        offsets = self._rotate_channels(bias + _resize_positions(positions[1:], grid_size))
        class_token = self._rotate_channels(weights["embeddings.cls_token"] + positions[0])
        return node("Concat", class_token, node("Add", tokens, offsets.astype(np.float32)), axis=1)

    def _add_layer_norm(self, tokens: str) -> str:
        gain = np.ones(TOKEN_WIDTH, np.float32)
        return self.graph.add_node("LayerNormalization", tokens, gain, epsilon=1e-6)

    def _add_block(self, block: str, tokens: str, normalized: str) -> str:
        node = self.graph.add_node
        projections = [
            self._add_in_projection(normalized, f"{block}.norm1", f"{block}.attention.attention.{name}")
            for name in ("query", "key", "value")
        ]
        hidden = node("MultiHeadAttention", *projections, num_heads=_HEAD_COUNT, domain=_CONTRIB)
        update = self._add_out_projection(hidden, f"{block}.attention.output.dense", f"{block}.layer_scale1")
        tokens = node("Add", tokens, update)
        hidden = self._add_in_projection(self._add_layer_norm(tokens), f"{block}.norm2", f"{block}.mlp.fc1")
        # The tanh approximation takes half the time, and its error is far below the rounding noise.
        hidden = node("FastGelu" if self.int8 and self.smooth_outliers else "Gelu", hidden, domain=_CONTRIB)
        update = self._add_out_projection(hidden, f"{block}.mlp.fc2", f"{block}.layer_scale2")
        return node("Add", tokens, update)

    def _add_in_projection(self, tokens: str, norm: str, layer: str) -> str:
        matrix, bias = self.weights[f"{layer}.weight"].T, self.weights[f"{layer}.bias"]
        bias = bias + (self.weights[f"{norm}.bias"][:, None] * matrix).sum(axis=0, dtype=np.float64)
        matrix = matrix * self.weights[f"{norm}.weight"][:, None]
        if layer.endswith(".value"):
            matrix, bias = self._rotate_channels(matrix), self._rotate_channels(bias)
        return self._add_linear(tokens, self._rotate_channels(matrix.T).T, bias.astype(np.float32))

    def _add_out_projection(self, tokens: str, layer: str, layer_scale: str) -> str:
        matrix, gain = self.weights[f"{layer}.weight"].T, self.weights[f"{layer_scale}.lambda1"]
        matrix, bias = map(self._rotate_channels, (matrix * gain, self.weights[f"{layer}.bias"] * gain))
        if not layer.endswith(".fc2"):
            return self._add_linear(tokens, self._rotate_channels(matrix.T).T, bias)
        if not (self.smooth_outliers and self.int8):
            return self._add_linear(tokens, matrix, bias)
        node = self.graph.add_node
        scales = node("Max", node("ReduceMax", tokens, [2]), _MIN_TOKEN_SCALE)
        product = self._add_linear(
            node("Mul", tokens, node("Reciprocal", scales)), matrix, np.zeros_like(bias)
        )
        return node("Add", node("Mul", product, scales), bias)

    def _add_linear(self, tokens: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        node = self.graph.add_node
        if not self.int8:
            return node("Add", node("MatMul", tokens, np.ascontiguousarray(matrix)), bias)
        # Weights have 7 bits, because AVX2 saturates when it sums two full 8-bit products.
        scale = np.abs(matrix).max(axis=0).clip(1e-12) / np.float32(63)
        quantized = np.ascontiguousarray(np.rint(matrix / scale), dtype=np.int8)
        return node("DynamicQuantizeMatMul", tokens, quantized, scale, "", bias, domain=_CONTRIB)


@cache
def _create_rotation() -> np.ndarray:
    """Return a dense orthogonal matrix (64, 64) that is its own inverse and commutes with layer norm.

    It flips pseudo-random Hartley components other than the first, which is the mean.
    """
    angles = 2 * np.pi * np.outer(*[np.arange(_HEAD_WIDTH)] * 2) / _HEAD_WIDTH
    hartley = (np.cos(angles) + np.sin(angles)) / np.sqrt(_HEAD_WIDTH)
    bits = np.frombuffer(hashlib.sha512(b"leafdx").digest(), np.uint8) & 1
    return hartley * np.append(1, 1.0 - 2 * bits[1:]) @ hartley


def _resize_positions(positions: np.ndarray, grid_size: int) -> np.ndarray:
    """Interpolate the position embeddings to (grid_size**2, 384) with PyTorch's bicubic kernel."""
    source_size = round(len(positions) ** 0.5)
    centres = (np.arange(grid_size) + 0.5) * source_size / grid_size - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    t, a = np.abs(taps - centres[:, None]), -0.75
    kernel = np.where(t <= 1, ((a + 2) * t - (a + 3)) * t * t + 1, a * (((t - 5) * t + 8) * t - 4))
    weights = np.zeros((grid_size, source_size))
    np.add.at(weights, (np.arange(grid_size)[:, None], taps.clip(0, source_size - 1).astype(int)), kernel)
    rows = np.einsum("ay,yxd->axd", weights, positions.reshape(source_size, source_size, -1))
    return np.einsum("bx,axd->abd", weights, rows).reshape(grid_size**2, -1)
