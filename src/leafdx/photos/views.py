"""The deterministic crops of a photo that the default method classifies in addition to the whole."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

GRID_SIZE = 24  # a view's origin and size are in units of the photo's sides divided by this
LESION_VIEW_SIZE = 12


class View(NamedTuple):
    origin: tuple[int, int] | None  # x and y; None for the window with the most lesion attention
    size: int
    orientation: Image.Transpose  # ROTATE_180 or TRANSPOSE
    weight: float  # in the mean score, in which the whole photo's is 1


# In the order in which they are added. The centre alone is classified better than the whole photo.
EXTRA_VIEWS = (
    View((3, 3), 18, Image.Transpose.TRANSPOSE, 2.0),
    View(None, LESION_VIEW_SIZE, Image.Transpose.ROTATE_180, 1.0),
)


def crop_view(photo: Image.Image, view: View, lesion_origin: tuple[int, int]) -> Image.Image:
    origin, photo_size = np.array(view.origin or lesion_origin), np.array(photo.size)
    start = origin * photo_size // GRID_SIZE
    end = np.maximum((origin + view.size) * photo_size // GRID_SIZE, start + 1)
    return photo.crop((*start.tolist(), *end.tolist())).transpose(view.orientation)


def add_view_nodes(graph: GraphBuilder, pixels: str, view: View, lesion_origin: str) -> str:
    """Add the nodes that compute `crop_view`, for uint8 ``pixels`` (height, width, 3)."""
    node, axes = graph.add_node, [1, 0]
    origin, photo_size = view.origin or lesion_origin, node("Gather", node("Shape", pixels), axes)
    start = node("Div", node("Mul", origin, photo_size), GRID_SIZE)
    end = node("Div", node("Mul", node("Add", origin, view.size), photo_size), GRID_SIZE)
    cropped = node("Slice", pixels, start, node("Max", end, node("Add", start, 1)), axes)
    if view.orientation == Image.Transpose.TRANSPOSE:
        return node("Transpose", cropped, perm=[1, 0, 2])
    return node("Slice", cropped, [-1, -1], [np.iinfo(np.int64).min] * 2, axes, [-1, -1])
