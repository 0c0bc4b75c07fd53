"""From a PIL image or a pixel array to the content of a photo file, so that all photos share one decoder."""

import io
import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile

from leafdx.runtime.errors import UnreadableInputError

# An image in one of these formats is replaced by its file; the decoder does not read all of Pillow's.
_FILE_FORMATS = frozenset({"JPEG", "MPO", "PNG", "TIFF", "HEIF", "AVIF", "WEBP"})
_PNG_MODES = frozenset({"1", "L", "LA", "P", "RGB", "RGBA", "I;16"})
_TIFF_MODES = frozenset({"CMYK", "F", "I", "I;16B", "I;16L"})
_PILLOW_ERRORS = (OSError, ValueError, TypeError, LookupError, SyntaxError, struct.error)


def encode_photo(photo: object) -> bytes:
    """Return the file that ``photo`` was opened from or, if there is none, a lossless encoding of it."""
    if isinstance(photo, bytearray | memoryview):
        return bytes(photo)
    if isinstance(photo, np.ndarray):
        photo = _convert_array(photo)
    if not isinstance(photo, Image.Image):
        raise UnreadableInputError(
            f"The input has the type {type(photo).__name__}; expected a path, bytes, a PIL image "
            "or a uint8 array."
        )
    try:
        return _read_original_file(photo) or _encode_losslessly(photo)
    except _PILLOW_ERRORS as error:
        raise UnreadableInputError(f"The PIL image cannot be read ({error}). Open it again.") from error


def _convert_array(pixels: np.ndarray) -> Image.Image:
    has_channels = pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4)
    if pixels.dtype != np.uint8 or not pixels.size or not (has_channels or pixels.ndim == 2):
        raise UnreadableInputError(
            f"The array has dtype {pixels.dtype} and shape {pixels.shape}; expected a photo as uint8 with "
            "shape (height, width, 3). Give spectra as pandas.DataFrame(values, columns=wavelengths)."
        )
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _read_original_file(image: Image.Image) -> bytes | None:
    """Return the content of the file of ``image``, unless the image no longer equals that file.

    A large JPEG is decoded at a reduced scale, so only the file itself gives exactly the file's result.
    """
    if isinstance(image, ImageFile.ImageFile) and image.format in _FILE_FORMATS and image.tell() == 0:
        with suppress(*_PILLOW_ERRORS):
            content = image.fp.getvalue() if isinstance(image.fp, io.BytesIO) else None
            content = content or Path(os.fsdecode(image.filename)).read_bytes()
            with Image.open(io.BytesIO(content)) as original:
                is_loaded = not image.tile
                if _get_signature(image, is_loaded) == _get_signature(original, is_loaded):
                    return content
    return None


def _get_signature(image: Image.Image, include_pixels: bool) -> tuple[object, ...]:
    pixels = (image.tobytes(), image.getpalette()) if include_pixels else None
    return pixels, image.size, image.mode, image.getexif().get(ExifTags.Base.Orientation)


def _encode_losslessly(image: Image.Image) -> bytes:
    """Return an uncompressed PNG or TIFF with the EXIF orientation and the colour profile of ``image``."""
    buffer = io.BytesIO()
    image = image.copy()  # `save` is not thread-safe
    if image.mode in _TIFF_MODES:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        image.save(buffer, "TIFF", compression="raw", tiffinfo={ExifTags.Base.Orientation: orientation})
        return buffer.getvalue()
    exif = image.info.get("exif")
    with suppress(*_PILLOW_ERRORS):  # a mistyped tag cannot be serialized again
        exif = image.getexif().tobytes()
    if image.mode not in _PNG_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.save(buffer, "PNG", compress_level=0, exif=exif)
    return buffer.getvalue()
