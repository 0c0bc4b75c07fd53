"""Colour profiles, bit depths, malformed metadata and memory limits."""

import io
import json
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from leafdx.photos import decoding
from leafdx.photos.decoding import decode_photo
from leafdx.photos.synthetic import draw_leaf
from leafdx.runtime.errors import UnreadableInputError

LEAF = draw_leaf("leaf spot", 77).crop((0, 0, 203, 150))
PIXELS = np.asarray(LEAF)
COLOUR_SPACES = {  # xy chromaticities of the primaries, and gamma
    "adobe-rgb": ((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256),
    "p3": ((0.68, 0.32, 0.265, 0.69, 0.15, 0.06), 2.2),
    "rec-2020": ((0.708, 0.292, 0.17, 0.797, 0.131, 0.046), 2.4),
}


def encode_image(image, file_format, **options):
    stream = io.BytesIO()
    image.save(stream, file_format, **options)
    return stream.getvalue()


def encode_tiff(samples, **options):
    stream = io.BytesIO()
    if options.get("planarconfig") == "separate":
        samples = samples.transpose(2, 0, 1)
    tifffile.imwrite(stream, samples, photometric="rgb" if samples.ndim == 3 else "minisblack", **options)
    return stream.getvalue()


def measure_error(content, expected=PIXELS):
    return np.abs(np.asarray(decode_photo(content, 256), int) - np.asarray(expected))


def convert_leaf(space):
    """Return the leaf in the named colour space, and that space's ICC profile."""
    primaries, gamma = COLOUR_SPACES[space]
    profile = imagecodecs.cms_profile("rgb", whitepoint=(0.3127, 0.329), primaries=primaries, gamma=gamma)
    return ImageCms.profileToProfile(LEAF, ImageCms.createProfile("sRGB"), io.BytesIO(profile)), profile


@pytest.mark.parametrize("space", COLOUR_SPACES)
@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "WEBP", "JPEG", "16-bit TIFF"])
def test_icc_profile_is_converted_to_srgb(space, file_format):
    image, profile = convert_leaf(space)
    if file_format == "16-bit TIFF":
        content = encode_tiff(np.asarray(image, np.uint16) * 257, iccprofile=profile)
    else:
        options = {"JPEG": {"quality": 100, "subsampling": 0}, "WEBP": {"lossless": True}}
        content = encode_image(image, file_format, icc_profile=profile, **options.get(file_format, {}))
    assert measure_error(content).mean() < 1 < 2 < np.abs(np.asarray(image, int) - PIXELS).mean()


def test_chunked_conversion_matches_whole_image_conversion(monkeypatch):
    monkeypatch.setattr(decoding, "_CHUNK_PIXEL_COUNT", 100)
    np.testing.assert_array_equal(decode_photo(encode_image(LEAF.convert("RGBA"), "PNG"), 32), LEAF.reduce(4))


def test_greyscale_profile_is_converted_to_srgb():
    profile = imagecodecs.cms_profile("gray", gamma=1.0)
    content = encode_image(Image.new("L", (8, 8), 55), "PNG", icc_profile=profile)
    assert measure_error(content, 128).max() <= 1


def test_adobe_rgb_declared_only_in_exif_is_converted():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    content = encode_image(convert_leaf("adobe-rgb")[0], "JPEG", exif=exif, quality=100, subsampling=0)
    assert measure_error(content).mean() < 1


def test_heic_is_decoded_at_full_size_and_converted_from_display_p3():
    stream = io.BytesIO()
    heif = pillow_heif.from_pillow(Image.new("RGB", (1200, 900), (234, 51, 35)))  # sRGB red in Display P3
    heif.info["thumbnails"] = [400]
    heif.save(
        stream, color_primaries=12, transfer_characteristics=13, matrix_coefficients=6, full_range_flag=1
    )
    photo = decode_photo(stream.getvalue(), 256)
    assert photo.size == (600, 450)
    assert photo.getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=8)


def test_heic_error_names_missing_extra(monkeypatch):
    stream = io.BytesIO()
    pillow_heif.from_pillow(LEAF).save(stream)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    decoding._register_heif_decoder.cache_clear()
    with pytest.raises(UnreadableInputError, match=r"\[heic\]"):
        decode_photo(stream.getvalue(), 256)
    assert measure_error(encode_image(LEAF, "AVIF", quality=95)).mean() < 3


@pytest.mark.parametrize(
    "profile", [None, b"corrupt", imagecodecs.cms_profile("srgb"), imagecodecs.cms_profile("gray", gamma=1.0)]
)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_srgb_jpeg_matches_pillow_exactly(profile, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = encode_image(LEAF, "JPEG", exif=exif, icc_profile=profile)
    expected = Image.open(io.BytesIO(content))
    expected.draft(None, (8, 8))
    np.testing.assert_array_equal(decode_photo(content, 8), ImageOps.exif_transpose(expected).reduce(2))


@pytest.mark.parametrize(
    ("tag", "field_type", "value"),
    [
        (282, 2, b"72 dpi\0"),
        (282, 10, struct.pack("<ii", -72, 1)),
        (296, 2, b"inches\0"),
        (305, 12, bytes(8)),
    ],
)
@pytest.mark.parametrize("orientation_field", [(3, 1, b"\6"), (4, 1, b"\6"), (1, 1, b"\6"), (2, 2, b"6")])
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
def test_mistyped_exif_fields_do_not_prevent_rotation(tag, field_type, value, orientation_field, file_format):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHI4s", 8, 2, 274, *orientation_field)
    exif += struct.pack("<HHIII", tag, field_type, len(value) if field_type == 2 else 1, 38, 0) + value
    content = encode_image(LEAF.rotate(90, expand=True), file_format, exif=exif, quality=95)
    assert measure_error(content).mean() < 3


@pytest.mark.parametrize("bit_count", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("encode", [encode_tiff, imagecodecs.png_encode])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_bit_depth_is_inferred_from_16_bit_samples(bit_count, encode, mode):
    image = LEAF.convert(mode)
    samples = np.rint(np.asarray(image) / 255 * (2**bit_count - 1)).astype(np.uint16)
    assert measure_error(encode(samples), image.convert("RGB")).max() <= 1


def test_dark_photo_widened_to_16_bits_stays_dark():
    assert measure_error(encode_tiff((PIXELS // 8).astype(np.uint16) * 257), PIXELS // 8).max() == 0


@pytest.mark.parametrize(
    ("dtype", "white_level"),
    [("u2", 4095), ("i2", 4095), ("u4", 2**32 - 1), ("f2", 1), ("f4", 255), ("f8", 1)],
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bigtiff": True},
        {"byteorder": ">", "compression": "zlib", "rowsperstrip": 7},
        {"compression": "lzw", "predictor": True},
        {"compression": "zlib", "predictor": True, "tile": (64, 48), "byteorder": ">"},
        {"compression": "packbits", "planarconfig": "separate", "rowsperstrip": 64},
    ],
)
def test_tiff_sample_types_and_layouts(dtype, white_level, options):
    assert measure_error(encode_tiff((PIXELS / 255 * white_level).astype(dtype), **options)).max() == 0


def test_packed_12_bit_tiff_with_orientation():
    samples = np.rint(np.rot90(PIXELS) / 255 * 4095).astype(np.uint16)
    assert measure_error(encode_tiff(samples, bitspersample=12, extratags=[(274, "H", 1, 6)])).max() == 0


def test_float_highlights_and_non_finite_samples_do_not_change_the_scale():
    samples, expected = (PIXELS / 255).astype(np.float32), PIXELS.copy()
    samples[0, 0], expected[0, 0] = (1.3, np.inf, np.nan), (255, 255, 0)
    assert measure_error(encode_tiff(samples), expected).max() == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 300), st.binary(min_size=1, max_size=1))
def test_corrupt_float_tiff_decodes_or_raises_input_error(offset, replacement):
    content = encode_tiff((PIXELS[:9, :9] / 255).astype(np.float32), compression="zlib")
    try:
        assert decode_photo(content[:offset] + replacement + content[offset + 1 :], 256).mode == "RGB"
    except UnreadableInputError as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"optimize": True}]
)
def test_jpeg_is_read_without_its_end_marker_but_not_without_image_data(options):
    content = encode_image(LEAF, "JPEG", quality=90, **options)
    for missing_byte_count in (1, 2):
        assert measure_error(content[:-missing_byte_count], decode_photo(content, 256)).max() == 0
    last_marker = max(content.rfind(marker) for marker in (b"\xff\xda", b"\xff\xd0"))
    for length in (len(content) // 2, len(content) - 12, last_marker):
        with pytest.raises(UnreadableInputError, match="damaged"):
            decode_photo(content[:length], 256)


@pytest.mark.parametrize("add_chunk", [PngImagePlugin.PngInfo.add_itxt, PngImagePlugin.PngInfo.add_text])
def test_png_with_large_compressed_metadata(add_chunk):
    metadata = PngImagePlugin.PngInfo()
    add_chunk(metadata, "XML:com.adobe.xmp", "<history/>" * 1_000_000, zip=True)
    assert measure_error(encode_image(LEAF, "PNG", pnginfo=metadata)).max() == 0


MEMORY_LIMITED_PROGRAM = """
import json, resource, sys
import psutil
from leafdx.data.samples import Sample
from leafdx.photos.backbone_extractor import BackboneExtractor
from pathlib import Path

extractor = BackboneExtractor()
small, large = (Sample(name, Path(name)) for name in sys.argv[1:])
list(extractor.extract_features([small] * 4, use_cache=False))
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 400_000_000,) * 2)
extracted_samples = extractor.extract_features([small, large, small], use_cache=False)
print(json.dumps([(len(extracted.regions), str(extracted.issues)) for extracted in extracted_samples]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is enforced on Linux only")
def test_memory_error_is_isolated_to_one_photo(tmp_path):
    LEAF.save(tmp_path / "small.png")
    # The header declares 196 megapixels. Pillow allocates them before it reads any pixel data.
    content = encode_image(LEAF, "PNG")
    header = b"IHDR" + struct.pack(">II", 14_000, 14_000) + content[24:29]
    (tmp_path / "large.png").write_bytes(
        content[:12] + header + zlib.crc32(header).to_bytes(4) + content[33:]
    )
    command = [sys.executable, "-c", MEMORY_LIMITED_PROGRAM, tmp_path / "small.png", tmp_path / "large.png"]
    first, failed, last = json.loads(subprocess.check_output(command))
    assert first == last == [1, "()"]
    assert failed[0] == 0 and "not enough memory" in failed[1]
