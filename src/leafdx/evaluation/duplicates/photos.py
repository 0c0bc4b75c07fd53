"""Detection of photos that were re-encoded, resized, rotated, mirrored, brightened or slightly cropped.

Coarse correlation yields candidate pairs. Each pair is then registered, and must correlate in its
high-frequency detail, which two leaves of one shape on one background do not. No backbone is required.
"""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from leafdx.data.samples import Sample
from leafdx.evaluation.duplicates.exact import compute_content_hash
from leafdx.photos.decoding import decode_photo, read_photo_bytes
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import UnreadableInputError
from leafdx.runtime.feature_cache import FeatureCache
from leafdx.runtime.progress import track_progress

_SIZE, _COARSE_SIZE = 48, 12  # side lengths, in pixels
_MIN_COARSE_CORRELATION = 0.75
_MIN_DETAIL_CORRELATION = 0.9
_MAX_CHROMATICITY_CHANGE = 0.04
_CACHE_VERSION = 2  # increase it when the comparison changes, to invalidate cached pairs
_MIN_CACHED_FILE_BYTES = 100_000  # decoding a smaller photo is about as fast as a cache lookup
_BATCH_SIZE = 128


def find_near_duplicate_photos(samples: Sequence[Sample], use_cache: bool = True) -> list[tuple[int, int]]:
    """Return index pairs that connect every cluster of near duplicates."""
    images, chromaticities = np.empty((len(samples), _SIZE, _SIZE), np.uint8), np.empty((len(samples), 3))
    for row, photo in enumerate(iter_downsampled_photos(samples, "Looking for duplicates", use_cache)):
        images[row], totals = np.asarray(Image.fromarray(photo).convert("L")), photo.sum(axis=(0, 1)) + 1
        chromaticities[row] = totals / totals.sum()
    cache = FeatureCache() if use_cache else None
    key = f"near/{_CACHE_VERSION}/{compute_content_hash(images.tobytes() + chromaticities.tobytes())}"
    if cache and (cached := cache.get(key)):
        return [(first, second) for first, second in json.loads(cached)]
    candidates = track_progress(list(_find_candidate_pairs(images)), "Comparing similar photos")
    pairs = [
        (first, second)
        for first, second, orientation in candidates
        if np.abs(chromaticities[first] - chromaticities[second]).max() < _MAX_CHROMATICITY_CHANGE
        and _correlate_detail(_orient_images(images[first], orientation), images[second])
        > _MIN_DETAIL_CORRELATION
    ]
    if cache:
        cache.put(key, json.dumps(pairs).encode())
    return pairs


def iter_downsampled_photos(
    samples: Sequence[Sample], description: str, use_cache: bool
) -> Iterator[np.ndarray]:
    """Yield each photo as uint8 RGB (48, 48, 3). An unreadable one is black, and so matches nothing."""
    cache = FeatureCache() if use_cache else None

    def downsample_photo(sample: Sample) -> np.ndarray:
        try:
            content = read_photo_bytes(sample)
            key = f"shrunk/{_SIZE}/{compute_content_hash(content)}"
            if not (pixels := cache and cache.get(key)):
                photo = decode_photo(content, 2 * _SIZE)
                pixels = photo.resize((_SIZE, _SIZE), Image.Resampling.BILINEAR).tobytes()
                if cache and len(content) > _MIN_CACHED_FILE_BYTES:
                    cache.put(key, pixels)
        except UnreadableInputError:
            pixels = bytes(3 * _SIZE**2)
        return np.frombuffer(pixels, np.uint8).reshape(_SIZE, _SIZE, 3)

    return track_progress(map_in_threads(downsample_photo, samples), description, len(samples))


def _orient_images(images: np.ndarray, orientation: int) -> np.ndarray:
    """Apply one of the eight symmetries of the square to the last two axes."""
    return np.rot90(images[..., ::-1] if orientation >= 4 else images, orientation, axes=(-2, -1))


def _find_candidate_pairs(images: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Yield a row of ``images`` (n, 48, 48), its best correlated earlier row, and the orientation."""
    stride = _SIZE // _COARSE_SIZE
    blocks = images.reshape(-1, _COARSE_SIZE, stride, _COARSE_SIZE, stride)
    coarse = blocks.mean(axis=(2, 4), dtype=np.float32)
    coarse -= ndimage.gaussian_filter(coarse, (0, 2, 2))
    coarse /= np.linalg.norm(coarse, axis=(1, 2), keepdims=True) + 0.01
    vectors = coarse.reshape(len(coarse), -1)
    for start in range(0, len(coarse), _BATCH_SIZE):
        rows = np.arange(start, min(start + _BATCH_SIZE, len(coarse)))
        oriented = np.stack([_orient_images(coarse[rows], orientation) for orientation in range(8)], axis=1)
        products = (oriented.reshape(8 * len(rows), -1) @ vectors[: rows[-1] + 1].T).reshape(len(rows), 8, -1)
        for row, correlations in zip(rows[rows > 0], products[rows > 0], strict=True):
            orientation, other_row = divmod(int(correlations[:, :row].argmax()), row)
            if correlations[orientation, other_row] > _MIN_COARSE_CORRELATION:
                yield int(row), int(other_row), int(orientation)


def _correlate_detail(moving: np.ndarray, fixed: np.ndarray) -> float:
    """Return the correlation of two images' detail, after affine registration by Gauss-Newton steps."""
    moving, fixed = moving.astype(np.float32), fixed.astype(np.float32)
    coordinates = np.mgrid[:_SIZE, :_SIZE].reshape(2, -1).astype(np.float32)
    basis = np.vstack([coordinates / _SIZE - 0.5, np.ones(_SIZE**2, np.float32)])
    interior_mask = np.pad(np.ones((_SIZE - 8,) * 2, np.float32), 4).ravel()
    for sigma in (2.0, 0.7):
        source, target = (ndimage.gaussian_filter(image, sigma) for image in (moving, fixed))
        gradients = [gradient.ravel() * basis for gradient in np.gradient(target)]
        jacobian = np.vstack([*gradients, target.ravel() - target.mean(), basis[2]]) * interior_mask
        pseudoinverse = np.linalg.pinv((jacobian @ jacobian.T).astype(np.float64), hermitian=True) @ jacobian
        for _ in range(3):
            step = pseudoinverse @ ndimage.map_coordinates(source, coordinates, order=1, mode="nearest")
            coordinates -= step[:6].reshape(2, 3) @ basis / max(step[6], 0.2)
    aligned = ndimage.map_coordinates(moving, coordinates, order=1, mode="nearest").reshape(_SIZE, _SIZE)
    first, second = (_extract_detail(image)[4:-4, 4:-4].ravel() for image in (aligned, fixed))
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _extract_detail(image: np.ndarray) -> np.ndarray:
    """Return a difference of Gaussians, saturated so that the outline does not outweigh veins and spots."""
    return np.tanh((ndimage.gaussian_filter(image, 0.6) - ndimage.gaussian_filter(image, 1.2)) / 1.5)
