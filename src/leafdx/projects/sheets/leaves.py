"""The leaves of one sheet, as the database stores their masks."""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from leafdx.data.results import Status
from leafdx.photos.sheets.morphology import Window
from leafdx.photos.sheets.outlines import Box
from leafdx.photos.sheets.picture import BACKGROUND, HEALTHY, LESION, LeafMasks

_HOLE = 3  # a stored value beside the three labels


@dataclass(frozen=True)
class SheetLeaf:
    """The parts of a leaf's row that do not depend on the scale or the grades."""

    masks: LeafMasks
    status: Status
    note: str  # without the sentence on the scale


def get_leaf_labels(masks: LeafMasks) -> np.ndarray:
    """Return the label array that covers ``masks.box``."""
    labels = masks.tissue * np.uint8(HEALTHY)
    if masks.lesions is not None:
        labels[masks.lesions & masks.tissue] = LESION
    return labels


def get_window(box: Box, region: Box) -> Window:
    """Return the slices of ``box`` in an array that covers ``region``."""
    return slice(box[1] - region[1], box[3] - region[1]), slice(box[0] - region[0], box[2] - region[0])


def crop_leaf(masks: LeafMasks, box: Box) -> tuple[Window, np.ndarray]:
    """Return the window of ``box`` that the leaf's box covers, and the leaf's labels there."""
    left, top = max(box[0], masks.box[0]), max(box[1], masks.box[1])
    right, bottom = max(min(box[2], masks.box[2]), left), max(min(box[3], masks.box[3]), top)
    overlap = left, top, right, bottom
    return get_window(overlap, box), get_leaf_labels(masks)[get_window(overlap, masks.box)]


def compose_labels(leaves: Iterable[SheetLeaf], box: Box) -> np.ndarray:
    """Return the label array of the region ``box`` of the sheet."""
    labels = np.zeros((box[3] - box[1], box[2] - box[0]), np.uint8)
    for leaf in leaves:
        window, leaf_labels = crop_leaf(leaf.masks, box)
        np.copyto(labels[window], leaf_labels, where=leaf_labels != BACKGROUND)
    return labels


def encode_leaves(leaves: Sequence[SheetLeaf]) -> bytes:
    """Return an .npz archive with a JSON header, then one uint8 array for each leaf."""
    records, arrays, buffer = [], [], io.BytesIO()
    for leaf in leaves:
        masks = leaf.masks
        arrays.append(labels := get_leaf_labels(masks))
        if masks.holes is not None:
            labels[masks.holes & ~masks.tissue] = _HOLE
        records.append(
            {
                "box": list(map(int, masks.box)),
                "has_holes": masks.holes is not None,
                "lesion_count": masks.lesion_count,
                "network_fraction": masks.network_fraction,
                "status": leaf.status,
                "note": leaf.note,
            }
        )
    np.savez_compressed(buffer, np.bytes_(json.dumps(records)), *arrays)
    return buffer.getvalue()


def decode_leaves(content: bytes) -> list[SheetLeaf]:
    header, *arrays = np.load(io.BytesIO(content), allow_pickle=False).values()
    leaves = []
    for record, labels in zip(json.loads(header.item()), arrays, strict=True):
        masks = LeafMasks(
            tuple(record["box"]),
            tissue=(labels == HEALTHY) | (labels == LESION),
            holes=labels == _HOLE if record["has_holes"] else None,
            lesions=None if record["lesion_count"] is None else labels == LESION,
            lesion_count=record["lesion_count"],
            network_fraction=record["network_fraction"],
        )
        leaves.append(SheetLeaf(masks, record["status"], record["note"]))
    return leaves
