"""Decoding of a photo file to upright sRGB pixels."""

import io
import struct
import threading
import warnings
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import cache
from pathlib import Path

from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from leafdx.data.samples import Sample
from leafdx.photos.bit_depth import load_8_bit_image
from leafdx.photos.colour import select_colour_transform
from leafdx.photos.jpeg import END_OF_IMAGE, restore_end_marker
from leafdx.photos.tiff import open_high_depth_tiff
from leafdx.runtime.errors import LeafdxError, UnreadableInputError, require_extra

MAX_PIXELS = 200_000_000
MAX_PHOTO_BYTES = 1 << 30
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF", "GIF")
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_TOO_LARGE_MESSAGE = f"The photo has more than {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."
_OUT_OF_MEMORY_MESSAGE = "There is not enough memory to decode the photo. Save a smaller copy."
_MALFORMED_FIELD_ERRORS = (ValueError, TypeError, LookupError, ArithmeticError, struct.error)
DECODER_ERRORS = (*_MALFORMED_FIELD_ERRORS, OSError, SyntaxError, EOFError, RuntimeError)
_TRANSPOSITIONS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_LARGE_PIXEL_COUNT = 50_000_000  # larger images are decoded one at a time, to bound peak memory
_CHUNK_PIXEL_COUNT = 1 << 22
_large_image_lock = threading.Lock()

# Pillow raises only at twice its limit, so `_validate_pixel_count` enforces MAX_PIXELS before decoding.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or MAX_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module=r"PIL\.")
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")  # malformed EXIF
# Editors write XMP chunks above Pillow's limit of 1 MB a chunk. Its limit on the total still applies.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)


def read_photo_bytes(sample: Sample) -> bytes:
    """Return the file content of ``sample``, or raise `UnreadableInputError`."""
    source = sample.source
    if isinstance(source, bytes):
        return source
    if source is None:
        raise UnreadableInputError(sample.error)
    if not isinstance(source, Path):
        raise UnreadableInputError("This is a spectrum; expected a photo.")
    try:
        if source.stat().st_size > MAX_PHOTO_BYTES:
            raise UnreadableInputError("The file is larger than 1 GB. Save a smaller copy.")
        return source.read_bytes()
    except OSError as error:
        raise UnreadableInputError(f"The file cannot be read: {error.strerror}.") from error
    except MemoryError as error:
        raise UnreadableInputError(_OUT_OF_MEMORY_MESSAGE) from error


def decode_photo(content: bytes, min_size: int) -> Image.Image:
    """Return the whole photo, upright, in sRGB, without metadata, or raise `UnreadableInputError`.

    For speed, a large photo is reduced by a power of two that leaves both sides at least ``min_size``.
    """
    if not content:
        raise UnreadableInputError("The file is empty. Copy it again from the camera.")
    try:
        return _decode_content(content, min_size)
    except UnidentifiedImageError as error:
        raise UnreadableInputError("This is not a photo that can be read. Save it as JPEG or PNG.") from error
    except Image.DecompressionBombError as error:
        raise UnreadableInputError(_TOO_LARGE_MESSAGE) from error
    except MemoryError as error:
        raise UnreadableInputError(_OUT_OF_MEMORY_MESSAGE) from error
    except DECODER_ERRORS as error:
        message = f"The photo is damaged ({error}). Copy it again from the camera."
        raise UnreadableInputError(message) from error


def read_photo(sample: Sample, min_size: int) -> Image.Image:
    return decode_photo(read_photo_bytes(sample), min_size)


def encode_thumbnail(photo: Image.Image, max_size: int = 128) -> bytes:
    """Return ``photo`` as a JPEG whose longer edge is at most ``max_size`` pixels."""
    buffer, thumbnail = io.BytesIO(), photo.copy()
    thumbnail.thumbnail((max_size, max_size))
    thumbnail.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def _decode_content(content: bytes, min_size: int) -> Image.Image:
    if tiff := open_high_depth_tiff(content):
        _validate_pixel_count(tiff.size)
        with _limit_concurrency(tiff.size):
            return _normalize_image(tiff.decode_image(), min_size, tiff.tags.get(ExifTags.Base.Orientation))
    with closing(Image.open(io.BytesIO(content), formats=select_formats(content))) as opened:
        _validate_pixel_count(full_size := opened.size)
        opened.draft(None, (min_size, min_size))
        try:
            with _limit_concurrency(opened.size):
                photo = load_8_bit_image(opened, content)
                photo.info["icc_profile"] = opened.info.get("icc_profile")
                return _normalize_image(photo, min_size, *_read_exif(opened))
        except OSError:
            if opened.format not in ("JPEG", "MPO"):
                raise
            with _limit_concurrency(full_size):
                restored = restore_end_marker(content)
            if restored is None or content.endswith(END_OF_IMAGE):
                raise
    return _decode_content(restored, min_size)


def select_formats(content: bytes) -> tuple[str, ...]:
    """Return the Pillow formats to try. HEIF is identified by the brands in its ``ftyp`` box."""
    if content[4:8] == b"ftyp":
        box_size = min(int.from_bytes(content[:4]), 256)
        brands = {content[offset : offset + 4] for offset in range(8, box_size, 4)}
        if brands & _HEIF_BRANDS and not brands & {b"avif", b"avis"}:
            _register_heif_decoder()
            return ("HEIF",)
    return _FORMATS


@cache
def _register_heif_decoder() -> None:
    try:
        pillow_heif = require_extra("pillow_heif", "heic", "Reading a HEIC photo")
    except LeafdxError as error:
        raise UnreadableInputError(f"{error}, or save the photo as JPEG.") from error
    # With thumbnails enabled, `draft` decodes the embedded thumbnail instead of the photo.
    pillow_heif.register_heif_opener(thumbnails=False)


def _validate_pixel_count(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise UnreadableInputError(_TOO_LARGE_MESSAGE)


def _limit_concurrency(size: tuple[int, int]) -> AbstractContextManager[object]:
    return _large_image_lock if size[0] * size[1] > _LARGE_PIXEL_COUNT else nullcontext()


def _read_exif(photo: Image.Image) -> tuple[int, bool]:
    """Return the orientation, and whether EXIF declares Adobe RGB. Malformed fields keep their defaults.

    `ImageOps.exif_transpose` is not used: it serialises every tag again, and fails on a mistyped one.
    """
    orientation, is_adobe_rgb = 1, False
    with suppress(*DECODER_ERRORS):
        exif = photo.getexif()
        with suppress(*DECODER_ERRORS):
            value = exif.get(ExifTags.Base.Orientation, 1)
            orientation = value[0] if isinstance(value, bytes) else int(value)
        if exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == 0xFFFF:  # "uncalibrated"
            is_adobe_rgb = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
    return orientation, is_adobe_rgb


def _normalize_image(
    photo: Image.Image, min_size: int, orientation: int | None, is_adobe_rgb: bool = False
) -> Image.Image:
    """Rotate, reduce and convert ``photo`` to sRGB, in chunks of rows to avoid full-size copies."""
    mode = {"CMYK": "CMYK", "1": "L", "L": "L", "LA": "L"}.get(photo.mode, "RGB")
    transform = select_colour_transform(photo, mode, is_adobe_rgb)
    if transform is None:
        mode = "RGB"
    if orientation in _TRANSPOSITIONS:
        photo = photo.transpose(_TRANSPOSITIONS[orientation])
    # The powers of two that JPEG decoding offers, so that other formats give nearly the same pixels.
    factor = 1 << max(0, (min(photo.size) // min_size).bit_length() - 1)
    if photo.mode == "RGB" and transform is None and not photo.has_transparency_data:
        result = photo.reduce(factor)
        result.info.clear()
        return result
    result = Image.new("RGB", (-(-photo.width // factor), -(-photo.height // factor)))
    row_count = factor * max(1, _CHUNK_PIXEL_COUNT // (factor * photo.width))
    for top in range(0, photo.height, row_count):
        chunk = photo.crop((0, top, photo.width, min(top + row_count, photo.height)))
        if chunk.has_transparency_data:
            chunk = Image.alpha_composite(Image.new("RGBA", chunk.size, "white"), chunk.convert("RGBA"))
        chunk = chunk.convert(mode).reduce(factor)
        result.paste(transform(chunk) if transform else chunk, (0, top // factor))
    return result
