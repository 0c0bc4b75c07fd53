"""Shape descriptors of a connected component, and the separation of leaves that touch."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

_MIN_NOTCH_DEPTH = 0.17  # relative to the radius of the largest inscribed circle
_NECK_LEVELS = (0.1, 0.2, 0.3, 0.4)  # relative to the same radius
_MAX_NECK_RATIO = 0.45  # a neck's width, relative to that of the narrower leaf


@dataclass(frozen=True)
class Shape:
    """Descriptors of a mask without holes. Lengths are in pixels."""

    area: int
    hull: np.ndarray  # vertices (x, y) of the convex hull
    solidity: float  # area relative to the convex hull
    rectangularity: float  # area relative to the smallest enclosing rectangle
    length: float  # the sides of that rectangle
    width: float

    @property
    def is_rectangle(self) -> bool:
        return self.rectangularity > 0.93 - min(2 / self.width, 0.08)

    @property
    def is_square(self) -> bool:
        return self.is_rectangle and self.length < 1.15 * self.width

    @property
    def is_disc(self) -> bool:
        return self.length < 1.08 * self.width and self.solidity > 0.92 and self.rectangularity < 0.81


def describe_shape(mask: np.ndarray) -> Shape:
    rows = np.flatnonzero(mask.any(1))
    starts, stops = mask.argmax(1)[rows], mask.shape[1] - mask[:, ::-1].argmax(1)[rows]
    corners = np.concatenate([np.stack([x, y], 1) for x in (starts, stops) for y in (rows, rows + 1)])
    hull = ConvexHull(corners)
    vertices, normals = corners[hull.vertices], hull.equations[:, :2]
    # The smallest enclosing rectangle has a side along an edge of the hull.
    sides = np.array([np.ptp(vertices @ axes.T, axis=0) for axes in (normals, normals[:, ::-1] * [1, -1])])
    width, length = sorted(sides[:, sides.prod(0).argmin()].tolist())
    area = int(np.count_nonzero(mask))
    return Shape(area, vertices, area / hull.volume, area / (width * length), length, width)


def count_notches(mask: np.ndarray, shape: Shape) -> int:
    """Count the deep concavities. Two overlapping leaves make at least two, as do the lobes of one."""
    if shape.solidity > 0.975:
        return 0
    hull_image = Image.new("1", mask.shape[::-1])
    ImageDraw.Draw(hull_image).polygon(shape.hull.ravel().tolist(), fill=1)
    step = max(1, int(shape.area / shape.length / 32))
    hull, mask = (np.pad(each[::step, ::step], 1) for each in (np.asarray(hull_image), mask))
    min_depth = max(_MIN_NOTCH_DEPTH * ndimage.distance_transform_edt(mask).max(), 3.5)
    is_pocket = hull & ~mask
    depths = ndimage.distance_transform_edt(hull)
    labels, count = ndimage.label(is_pocket & (depths > 1.5))
    max_depths = np.zeros(count + 1)
    np.maximum.at(max_depths, labels[is_pocket], depths[is_pocket])
    # A drawn-out tip or a bend also leaves a pocket, but a long and shallow one.
    is_notch = (max_depths > min_depth) & (max_depths**2 > 0.1 * np.bincount(labels.ravel()))
    return int(np.count_nonzero(is_notch[1:]))


def split_at_necks(mask: np.ndarray) -> list[np.ndarray]:
    """Return the convex parts that narrow necks join, or ``[mask]``. Lobes taper, so they are not split."""
    distances = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    radius, best_parts = distances.max(), [mask]
    for level in _NECK_LEVELS:
        cores, _ = ndimage.label(distances > level * radius)
        core_labels = np.unique(cores[distances > max(level / _MAX_NECK_RATIO, 0.3) * radius])
        if len(core_labels) > len(best_parts):
            nearest = ndimage.distance_transform_edt(
                ~np.isin(cores, core_labels), return_distances=False, return_indices=True
            )
            labels = cores[tuple(nearest)]
            parts = [mask & (labels == label) for label in core_labels]
            shapes = list(map(describe_shape, parts))
            # A narrow blade whose width varies is one leaf.
            if all(shape.solidity > 0.8 and shape.length < 8 * shape.width for shape in shapes):
                best_parts = parts
    return best_parts
