"""The LSTM paper's features of an equalised photo: statistics, Local Gradient Patterns and colours."""

from math import prod
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from leafdx.photos.extractors import PhotoExtractor
from leafdx.photos.preprocessing import (
    FILTER_SIZE,
    add_equalization_nodes,
    add_histogram_nodes,
    equalize_histogram,
    resize_to_square,
)

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

LGP_RADII = (1, 2, 4)
_NEIGHBOUR_OFFSETS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))  # bits 0 to 7
_CHROMA_AXES = ((-48, 8, 12), (-24, 12, 10))  # minimum, bin width, bin count of red - green and green - blue
_LUMA_BIN_COUNT = 4
_HISTOGRAM_SHAPE = (3, _LUMA_BIN_COUNT, prod(axis[2] for axis in _CHROMA_AXES))  # regions, luma, chroma
_LEVELS = np.arange(256, dtype=np.float32) / 255


class HandcraftedExtractor(PhotoExtractor):
    """12 statistics, 768 LGP bins and 840 colour bins. Fourth roots amplify a small lesion's rare bins."""

    def compute_features(self, photo: Image.Image) -> np.ndarray:
        planes = equalize_histogram(resize_to_square(photo))
        histograms = [_compute_histogram(compute_gradient_patterns(planes[3], r)) for r in LGP_RADII]
        roots = np.sqrt(np.sqrt(np.concatenate([*histograms, compute_colour_histograms(planes)])))
        return np.concatenate([compute_plane_statistics(planes), roots], dtype=np.float32)

    def add_to_graph(self, graph: GraphBuilder) -> str:
        node = graph.add_node
        equalized = add_equalization_nodes(graph, self.add_resized_input(graph, FILTER_SIZE))
        planes = [node("Gather", equalized, index) for index in range(4)]
        histograms = [_add_pattern_nodes(graph, planes[3], radius) for radius in LGP_RADII]
        roots = node("Pow", node("Concat", *histograms, *_add_colour_nodes(graph, planes), axis=0), 0.25)
        return node("Unsqueeze", node("Concat", *_add_statistics_nodes(graph, planes), roots, axis=0), [0])


def create_ring_regions(size: int) -> np.ndarray:
    """Return rotation-invariant region indices, shape (size, size): 0 for the centre, then two rings."""
    distances = np.abs(np.indices((size, size)) - (size - 1) / 2).max(axis=0)
    return np.digitize(distances, [size * 3 / 16, size * 3 / 8]).astype(np.int16)


_REGIONS = create_ring_regions(FILTER_SIZE)
_REGION_AREAS = np.bincount(_REGIONS.ravel())[:, None].astype(np.float32)


def compute_gradient_patterns(luma: np.ndarray, radius: int = 1) -> np.ndarray:
    """Return the LGP code of each inner pixel: bit i is set if neighbour i's gradient reaches the mean."""
    values, (height, width) = luma.astype(np.int16, copy=False), luma.shape
    centre = values[radius:-radius, radius:-radius]
    gradients = [
        np.abs(values[top : top + height - 2 * radius, left : left + width - 2 * radius] - centre)
        for top, left in _list_window_origins(radius)
    ]
    threshold = (sum(gradients[1:], gradients[0]) + 7) >> 3  # the mean, rounded up
    codes = np.zeros(centre.shape, np.uint8)
    for bit, gradient in enumerate(gradients):
        codes += (gradient >= threshold).view(np.uint8) * np.uint8(1 << bit)
    return codes


def compute_plane_statistics(planes: np.ndarray) -> np.ndarray:
    """Return the means, medians and standard deviations of the 4 planes, from 0 to 1; shape (12,)."""
    histograms = np.stack([_compute_histogram(plane.astype(np.uint8)) for plane in planes])
    means = histograms @ _LEVELS
    stds = np.sqrt((histograms * np.square(_LEVELS - means[:, None])).sum(axis=1))
    return np.concatenate([means, (histograms.cumsum(axis=1) < 0.5).sum(axis=1) / 255, stds])


def compute_colour_histograms(planes: np.ndarray) -> np.ndarray:
    """Return the photo's joint luma and chroma histogram, then each region's chroma one; shape (840,)."""
    codes = _REGIONS * _LUMA_BIN_COUNT + planes[3] // (256 // _LUMA_BIN_COUNT)
    for axis, (minimum, width, bin_count) in enumerate(_CHROMA_AXES):
        differences = (planes[axis] - planes[axis + 1] - minimum).clip(0, width * bin_count - 1)
        codes = codes * bin_count + differences // width
    counts = np.bincount(codes.ravel(), minlength=prod(_HISTOGRAM_SHAPE)).reshape(_HISTOGRAM_SHAPE)
    return np.append(counts.sum(axis=0) / codes.size, counts.sum(axis=1) / _REGION_AREAS)


def compute_feature_scales(features: np.ndarray) -> np.ndarray:
    """Return factors (feature_count,) to about unit variance. A nearly constant feature stays small."""
    return (1 / (features.std(axis=0) + 0.02)).astype(np.float32)


def _list_window_origins(radius: int) -> list[tuple[int, int]]:
    return [((1 + y) * radius, (1 + x) * radius) for y, x in _NEIGHBOUR_OFFSETS]


def _compute_histogram(codes: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(codes).histogram()) / codes.size


def _add_pattern_nodes(graph: GraphBuilder, luma: str, radius: int) -> str:
    node, size = graph.add_node, FILTER_SIZE - 2 * radius
    origins = [(radius, radius), *_list_window_origins(radius)]
    centre, *windows = (node("Slice", luma, [top, left], [top + size, left + size]) for top, left in origins)
    neighbours = node("Reshape", node("Concat", *windows, axis=0), [8, size, size])
    gradients = graph.add_cast(node("Abs", node("Sub", neighbours, centre)), np.float32)
    bits = graph.add_cast(node("GreaterOrEqual", gradients, node("ReduceMean", gradients, [0])), np.int32)
    codes = node("ReduceSum", node("Mul", bits, 1 << np.arange(8, dtype=np.int32)[:, None, None]), [0])
    return node("Div", add_histogram_nodes(graph, codes, 256), float(size * size))


def _add_statistics_nodes(graph: GraphBuilder, planes: list[str]) -> list[str]:
    node = graph.add_node
    counts = node("Concat", *(add_histogram_nodes(graph, plane, 256) for plane in planes), axis=0)
    histograms = node("Div", node("Reshape", counts, [4, 256]), float(FILTER_SIZE**2))
    means = node("MatMul", histograms, _LEVELS)
    is_below_median = graph.add_cast(node("Less", node("CumSum", histograms, 1), 0.5), np.float32)
    medians = node("Div", node("ReduceSum", is_below_median, [1], keepdims=0), 255.0)
    squares = node("Pow", node("Sub", _LEVELS, node("Unsqueeze", means, [1])), 2.0)
    variances = node("ReduceSum", node("Mul", histograms, squares), [1], keepdims=0)
    return [means, medians, node("Sqrt", variances)]


def _add_colour_nodes(graph: GraphBuilder, planes: list[str]) -> list[str]:
    node = graph.add_node
    luma_bins = node("Div", planes[3], np.int32(256 // _LUMA_BIN_COUNT))
    codes = node("Add", luma_bins, _REGIONS.astype(np.int32) * _LUMA_BIN_COUNT)
    for axis, (minimum, width, bin_count) in enumerate(_CHROMA_AXES):
        differences = node("Sub", node("Sub", planes[axis], planes[axis + 1]), np.int32(minimum))
        clipped = node("Clip", differences, np.int32(0), np.int32(width * bin_count - 1))
        codes = node("Add", node("Mul", codes, np.int32(bin_count)), node("Div", clipped, np.int32(width)))
    counts = node("Reshape", add_histogram_nodes(graph, codes, prod(_HISTOGRAM_SHAPE)), _HISTOGRAM_SHAPE)
    joint = node("Div", node("ReduceSum", counts, [0]), float(FILTER_SIZE**2))
    regional = node("Div", node("ReduceSum", counts, [1], keepdims=0), _REGION_AREAS)
    return [node("Reshape", histogram, [-1]) for histogram in (joint, regional)]
