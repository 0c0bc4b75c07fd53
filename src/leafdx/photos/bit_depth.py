"""Scaling of samples with more than 8 bits to 8 bits."""

import io

import numpy as np
from PIL import Image, ImageFile

_WHITE_LEVELS = tuple(2**bit_count - 1 for bit_count in (8, 10, 12, 14, 16, 31, 32))
_MAX_UNIT_FLOAT = 4.0  # floats on a scale of 0 to 1 exceed 1 in highlights
_CHUNK_ROW_COUNT = 256


def scale_to_8_bits(samples: np.ndarray, mode: str) -> Image.Image:
    """Return ``samples`` (height, width, channels) as an image in ``mode``: L, LA, RGB, RGBA or RGBa."""
    colour_count = 1 if mode.startswith("L") else 3
    white_levels = [_infer_white_level(samples[..., :colour_count])] * colour_count
    if len(mode) > colour_count:
        white_levels.append(_infer_white_level(samples[..., colour_count:]))
    scales = (255 / np.array(white_levels)).astype(np.float32)
    pixels: np.ndarray = np.empty(samples.shape, np.uint8)
    for start in range(0, len(samples), _CHUNK_ROW_COUNT):
        rows = slice(start, start + _CHUNK_ROW_COUNT)
        with np.errstate(over="ignore", invalid="ignore"):
            pixels[rows] = np.rint(np.nan_to_num(samples[rows] * scales).clip(0, 255))
    return Image.frombytes(mode, (samples.shape[1], samples.shape[0]), pixels.data)


def load_8_bit_image(photo: ImageFile.ImageFile, content: bytes) -> Image.Image:
    """Load ``photo``, which was opened from ``content``, and scale it if it has more than 8 bits."""
    is_16_bit_png = photo.format == "PNG" and any(tile.args in ("RGB;16B", "RGBA;16B") for tile in photo.tile)
    photo.load()
    if photo.mode.startswith("I") or photo.mode == "F":
        return scale_to_8_bits(np.asarray(photo)[..., None], "L")
    if is_16_bit_png and max(np.array(photo.getextrema())[:3, 1]) < 64:
        # Pillow keeps only each sample's high byte. Decoding with the opposite byte order gives the low byte.
        with Image.open(io.BytesIO(content), formats=["PNG"]) as low_bytes:
            low_bytes.tile = [tile._replace(args=f"{photo.mode};16L") for tile in low_bytes.tile]
            return scale_to_8_bits(np.asarray(photo, np.uint16) << 8 | np.asarray(low_bytes), photo.mode)
    return photo


def _infer_white_level(samples: np.ndarray) -> float:
    """Cameras store 10, 12 or 14 bits in 16-bit samples without declaring it, so the maximum decides."""
    if samples.dtype.kind == "f":
        maximum = samples.max(where=np.isfinite(samples), initial=0).item()
        if maximum <= _MAX_UNIT_FLOAT:
            return 1.0
        maximum /= 1.1  # resampling overshoots the white level
    else:
        maximum = samples.max().item()
        if 255 < maximum < 2**14 and not (samples % 257).any():  # a dark 8-bit photo, widened to 16 bits
            return 2**16 - 1
    return next((level for level in _WHITE_LEVELS if maximum <= level), maximum)
