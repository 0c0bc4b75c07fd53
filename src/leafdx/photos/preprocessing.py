"""The papers' preprocessing: a median filter (Siamese), and equalisation of the luma histogram (LSTM)."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from leafdx.photos.extractors import PhotoExtractor

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

FILTER_SIZE = 256  # photos are filtered at this size, whatever their resolution
DOWNSAMPLED_SIZE = 64
_BLOCK_SIZE = FILTER_SIZE // DOWNSAMPLED_SIZE
_OFFSETS = [(y, x) for y in range(3) for x in range(3)]  # of a 3 x 3 window
_LUMA_WEIGHTS = np.array([19595, 38470, 7471], np.int32)  # Pillow's, in 16-bit fixed point


class FilteredPixelExtractor(PhotoExtractor):
    """Features are the uint8 pixels of the median-filtered, downsampled photo."""

    def compute_features(self, photo: Image.Image) -> np.ndarray:
        return _downsample_pixels(apply_median_filter(np.asarray(resize_to_square(photo))))

    def add_to_graph(self, graph: GraphBuilder) -> str:
        node, pixels = graph.add_node, graph.add_cast(self.add_resized_input(graph, FILTER_SIZE), np.float32)
        padded = node("Pad", pixels, [1, 1, 0, 1, 1, 0], mode="edge")
        windows = [node("Slice", padded, [y, x], [y + FILTER_SIZE, x + FILTER_SIZE]) for y, x in _OFFSETS]
        median = _select_median_of_nine(windows, partial(node, "Min"), partial(node, "Max"))
        return _add_downsampling_nodes(graph, median)


class EqualizedPixelExtractor(PhotoExtractor):
    """Features are the uint8 pixels of the equalized, downsampled photo."""

    def compute_features(self, photo: Image.Image) -> np.ndarray:
        return _downsample_pixels(convert_planes_to_pixels(equalize_histogram(resize_to_square(photo))))

    def add_to_graph(self, graph: GraphBuilder) -> str:
        planes = add_equalization_nodes(graph, self.add_resized_input(graph, FILTER_SIZE))
        rgb_planes = graph.add_node("Slice", planes, [0], [3])
        return _add_downsampling_nodes(graph, graph.add_node("Transpose", rgb_planes, perm=[1, 2, 0]))


def resize_to_square(photo: Image.Image) -> Image.Image:
    return photo.resize((FILTER_SIZE, FILTER_SIZE), Image.Resampling.BICUBIC)


def apply_median_filter(pixels: np.ndarray) -> np.ndarray:
    """Return the 3 x 3 median of each channel of ``pixels`` (height, width, 3), with edge padding."""
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), "edge")
    windows = [padded[y : y + height, x : x + width] for y, x in _OFFSETS]
    return _select_median_of_nine(windows, np.minimum, np.maximum)


def equalize_histogram(photo: Image.Image) -> np.ndarray:
    """Equalize the luma. Return int16 planes of red, green, blue and luma, shape (4, height, width)."""
    luma = photo.convert("L")
    lookup_table = np.cumsum(luma.histogram()) * 255 // (luma.width * luma.height)
    planes = np.stack([np.asarray(band) for band in (*photo.split(), luma)], dtype=np.int16)
    planes += np.asarray(luma.point(lookup_table.tolist())) - planes[3]
    return planes.clip(0, 255, out=planes)


def convert_planes_to_pixels(planes: np.ndarray) -> np.ndarray:
    """Convert the result of `equalize_histogram` to uint8 RGB, shape (height, width, 3)."""
    return np.stack(list(planes[:3].astype(np.uint8)), axis=-1)


def add_equalization_nodes(graph: GraphBuilder, pixels: str) -> str:
    """Add the nodes that compute `equalize_histogram` in int32, from uint8 (FILTER_SIZE, FILTER_SIZE, 3)."""
    node = graph.add_node
    rgb_planes = node("Transpose", graph.add_cast(pixels, np.int32), perm=[2, 0, 1])
    weighted_sum = node("ReduceSum", node("Mul", rgb_planes, _LUMA_WEIGHTS[:, None, None]), [0])
    luma = node("Div", node("Add", weighted_sum, np.int32(1 << 15)), np.int32(1 << 16))
    cumulative_counts = graph.add_cast(node("CumSum", add_histogram_nodes(graph, luma, 256), 0), np.int32)
    lookup_table = node("Div", node("Mul", cumulative_counts, np.int32(255)), np.int32(FILTER_SIZE**2))
    offsets = node("Sub", node("Gather", lookup_table, luma), luma)
    planes = node("Add", node("Concat", rgb_planes, luma, axis=0), offsets)
    return node("Clip", planes, np.int32(0), np.int32(255))


def add_histogram_nodes(graph: GraphBuilder, codes: str, bin_count: int) -> str:
    """Add the nodes that count each integer in ``codes``: float32, shape (bin_count,)."""
    indices = graph.add_node("Reshape", codes, [-1])
    ones = graph.add_node("Expand", 1.0, graph.add_node("Shape", indices))
    return graph.add_node("ScatterElements", np.zeros(bin_count, np.float32), indices, ones, reduction="add")


def _downsample_pixels(pixels: np.ndarray) -> np.ndarray:
    """Return the block means of (FILTER_SIZE, FILTER_SIZE, 3), shape (DOWNSAMPLED_SIZE**2 * 3,)."""
    return np.asarray(Image.fromarray(pixels).reduce(_BLOCK_SIZE)).ravel()


def _add_downsampling_nodes(graph: GraphBuilder, pixels: str) -> str:
    node = graph.add_node
    blocks = node("Reshape", graph.add_cast(pixels, np.float32), [DOWNSAMPLED_SIZE, _BLOCK_SIZE] * 2 + [3])
    return node("Reshape", node("Floor", node("Add", node("ReduceMean", blocks, [1, 3]), 0.5)), [1, -1])


def _select_median_of_nine[T](values: Sequence[T], minimum: Callable[..., T], maximum: Callable[..., T]) -> T:
    """Apply a sorting network, which is many times faster than sorting each window."""

    def sort_triple(a: T, b: T, c: T) -> tuple[T, T, T]:
        a, b = minimum(a, b), maximum(a, b)
        return minimum(a, c), maximum(a, minimum(b, c)), maximum(b, c)

    lows, medians, highs = zip(*(sort_triple(*triple) for triple in batched(values, 3)), strict=True)
    return sort_triple(sort_triple(*lows)[2], sort_triple(*medians)[1], sort_triple(*highs)[0])[1]
