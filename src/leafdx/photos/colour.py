"""Conversion of a photo's declared colour space to sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from PIL import Image, ImageCms

type ColourTransform = Callable[[Image.Image], Image.Image]

# Matrices from linear RGB in the named space to linear sRGB. All three spaces have a D65 white point.
_ADOBE_RGB_MATRIX = np.array([[1.39836, -0.39836, 0], [0, 1, 0], [0, -0.04293, 1.04293]], np.float32)
_DISPLAY_P3_MATRIX = np.array(
    [[1.22494, -0.22494, 0], [-0.04206, 1.04206, 0], [-0.01964, -0.07864, 1.09827]], np.float32
)
_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)
_ADOBE_RGB_CURVE = _LEVELS ** (563 / 256)
_SRGB_CURVE = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_NCLX_DISPLAY_P3 = 12  # the `colour_primaries` code of ITU-T H.273


def select_colour_transform(photo: Image.Image, mode: str, is_adobe_rgb: bool) -> ColourTransform | None:
    """Return the transform from ``photo``'s pixels, in ``mode``, to sRGB; None if none is needed.

    An ICC profile takes precedence. Without one, cameras declare Adobe RGB in EXIF (``is_adobe_rgb``),
    and HEIC files declare Display P3 in an nclx box.
    """
    if (profile := photo.info.get("icc_profile")) and isinstance(profile, bytes):
        return _build_icc_transform(profile, mode)
    if mode != "RGB":
        return None
    if is_adobe_rgb:
        return partial(_apply_matrix, _ADOBE_RGB_CURVE, _ADOBE_RGB_MATRIX)
    if photo.info.get("nclx_profile", {}).get("color_primaries") == _NCLX_DISPLAY_P3:
        return partial(_apply_matrix, _SRGB_CURVE, _DISPLAY_P3_MATRIX)
    return None


@lru_cache(maxsize=8)
def _build_icc_transform(profile: bytes, mode: str) -> ColourTransform | None:
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )
    except ImageCms.PyCMSError:  # corrupt, or for a colour space other than `mode`: viewers ignore it too
        return None
    # Vendors' sRGB profiles differ by rounding. Skipping them keeps tagged and untagged copies identical.
    grid = np.indices((16, 16, 16)).reshape(3, 64, 64).transpose(1, 2, 0) * 17
    probe = Image.fromarray(grid.astype(np.uint8)).convert(mode)
    error = np.abs(np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB")))
    return None if error.mean() < 0.5 else transform.apply


def _apply_matrix(curve: np.ndarray, matrix: np.ndarray, photo: Image.Image) -> Image.Image:
    linear = (curve[np.asarray(photo)] @ matrix.T).clip(0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return Image.fromarray(np.rint(255 * encoded).astype(np.uint8))
