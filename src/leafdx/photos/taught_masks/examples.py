"""From a picture and its label array to the pixel samples on which the refiners are fitted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image

from leafdx.data.samples import Sample
from leafdx.photos.decoding import read_photo
from leafdx.photos.sheets.morphology import dilate_mask, find_bounding_window, get_border
from leafdx.photos.sheets.network_cue import compute_network_cue, load_builtin_extractor, select_view
from leafdx.photos.sheets.picture import HEALTHY, LESION, LeafMasks, Picture, paint_labels
from leafdx.photos.sheets.scan_refinement import prepare_scan_region
from leafdx.photos.sheets.segmentation import (
    MIN_FILLED_FRACTION,
    add_colour_lesions,
    iter_leaf_masks,
)
from leafdx.photos.taught_masks.graphs import compute_features
from leafdx.photos.taught_masks.refiner import PixelSample
from leafdx.runtime.errors import UnreadableInputError

_STRATUM_SIZE, _MIN_STRATUM_SIZE = 3000, 300  # pixels of each picture, and of each of its leaves
_LESION_NEIGHBOURHOOD = 3  # pixels
_SMALL_VIEW_SIZE, _LARGE_VIEW_SIZE = 256, 512  # multiples of the mask network's size


@dataclass(frozen=True)
class MaskExample:
    photo_sample: PixelSample  # of the network's view
    scan_samples: list[PixelSample]  # of each leaf, at the picture's resolution
    uses_network: bool  # whether `measure` segments this picture as a photo, and not as a scan
    fills_frame: bool

    @property
    def measured_samples(self) -> list[PixelSample]:
        return [self.photo_sample] if self.uses_network else self.scan_samples


def select_view_size(samples: Sequence[Sample]) -> int:
    """Return the side of the square at which the taught masks see a photo: small only if all photos are."""
    for sample in samples:
        with suppress(UnreadableInputError):
            if max(read_photo(sample, _LARGE_VIEW_SIZE).size) > 1.25 * _SMALL_VIEW_SIZE:
                return _LARGE_VIEW_SIZE
    return _SMALL_VIEW_SIZE


def create_example(picture: Picture, labels: np.ndarray, size: int) -> MaskExample:
    """Sample ``picture``, whose size ``labels`` has. ``size`` is that of the network's square view.

    If ``labels`` has no healthy tissue, it marks only lesions, and the built-in outline supplies the rest.
    """
    if picture.layout.background.is_greyscale:
        raise UnreadableInputError("Lesions cannot be measured in a greyscale picture. Use a colour one.")
    rng, leaves = np.random.default_rng(0), list(iter_leaf_masks(picture))
    cue = compute_network_cue(picture, None)
    if not (labels == HEALTHY).any():
        is_filled = _fills_frame(picture, cue.masks.leaf, leaves)
        labels = np.maximum(labels, HEALTHY if is_filled else paint_labels(picture, leaves).clip(0, HEALTHY))
    box, view = select_view(picture, load_builtin_extractor().decode_size)
    view_labels = np.asarray(Image.fromarray(labels).resize((size, size), Image.Resampling.NEAREST, box))
    if not view_labels.any():
        raise UnreadableInputError("Its mask marks no leaf. Mark the healthy tissue and the lesions.")
    features = compute_features(
        np.asarray(view.resize((size, size), Image.Resampling.BICUBIC)),
        np.stack([cue.masks.leaf_margins, cue.masks.lesion_margins]),
    )
    is_included = np.ones(view_labels.shape, bool)
    photo_sample = _sample_pixels(features, view_labels > 0, view_labels == LESION, is_included, 1, rng)
    fills_frame = int(np.count_nonzero(labels)) > MIN_FILLED_FRACTION * labels.size
    scanned = [leaf for leaf in leaves if leaf.component and labels[leaf.window][leaf.tissue].any()]
    uses_network = fills_frame or not scanned or any(leaf.network_fraction is not None for leaf in scanned)
    if uses_network:
        scanned = [add_colour_lesions(picture, _create_labelled_leaf(labels))]
    scan_samples = [_sample_scanned_leaf(picture, leaf, labels, len(scanned), rng) for leaf in scanned]
    return MaskExample(photo_sample, [each for each in scan_samples if each], uses_network, fills_frame)


def _fills_frame(picture: Picture, network_leaf: np.ndarray, leaves: list[LeafMasks]) -> bool:
    """Whether tissue covers ``picture``: nothing has an outline, or the network's leaf covers the border."""
    if any(leaf.component and leaf.component.is_green for leaf in leaves):
        return False
    return not leaves or bool(get_border(network_leaf).mean() > 0.4)


def _create_labelled_leaf(labels: np.ndarray) -> LeafMasks:
    rows, columns = find_bounding_window(labels)
    return LeafMasks((columns.start, rows.start, columns.stop, rows.stop), labels[rows, columns] > 0)


def _sample_scanned_leaf(
    picture: Picture, leaf: LeafMasks, labels: np.ndarray, leaf_count: int, rng: np.random.Generator
) -> PixelSample | None:
    region, labels = prepare_scan_region(picture.photo, leaf), labels[leaf.window]
    is_leaf = region.reduce_mask(leaf.tissue & (labels > 0)) > 0.5
    if not is_leaf.any():
        return None
    features, is_lesion = (
        compute_features(region.pixels, region.margins),
        region.reduce_mask(labels == LESION),
    )
    return _sample_pixels(features, is_leaf, is_lesion > 0.5, is_leaf, leaf_count, rng)


def _sample_pixels(
    features: np.ndarray,
    is_leaf: np.ndarray,
    is_lesion: np.ndarray,
    is_included: np.ndarray,
    leaf_count: int,
    rng: np.random.Generator,
) -> PixelSample:
    """Sample equally from the lesions with their surroundings, the other tissue and the background."""
    near_leaf = dilate_mask(is_leaf | (features[0] > 0), _LESION_NEIGHBOURHOOD)
    near_lesion = dilate_mask(is_lesion | (features[1] > 0), _LESION_NEIGHBOURHOOD) & near_leaf
    max_count, leaf_area = max(_STRATUM_SIZE // leaf_count, _MIN_STRATUM_SIZE), np.count_nonzero(is_leaf)
    indices, weights = [], []
    for stratum in (near_lesion, near_leaf & ~near_lesion, ~near_leaf):
        candidates = np.flatnonzero(stratum & is_included)
        count = min(len(candidates), max_count)
        # A systematic sample estimates areas with less variance than an independent one.
        positions = (np.arange(count) + rng.random(count)) * len(candidates) / max(count, 1)
        indices.append(candidates[positions.astype(int)])
        weights.append(np.full(count, len(candidates) / max(count, 1) / leaf_area, np.float32))
    rows, columns = np.unravel_index(np.concatenate(indices), is_leaf.shape)
    targets = np.stack([is_leaf[rows, columns], is_lesion[rows, columns]], 1)
    stripes = rows / is_leaf.shape[0] if is_leaf.shape[0] >= is_leaf.shape[1] else columns / is_leaf.shape[1]
    return PixelSample(features[:, rows, columns].T, targets, np.concatenate(weights), stripes)
