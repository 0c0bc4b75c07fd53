"""Photo formats, orientations, sizes and corrupt files, from decoding to the CLI."""

import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter, ImageOps

from leafdx.data.issues import Issue, IssueCode
from leafdx.data.samples import Sample
from leafdx.photos.decoding import decode_photo
from leafdx.photos.quality import find_quality_issues
from leafdx.photos.synthetic import draw_leaf
from leafdx.runtime.errors import UnreadableInputError

LEAF = draw_leaf("leaf spot", 77)
HEIC_PATH = Path(__file__).parents[1] / "files" / "leaf-spot.heic"  # the same leaf


def encode_image(image, file_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def measure_mean_error(content, expected=LEAF):
    return np.abs(np.asarray(decode_photo(content, 256), float) - np.asarray(expected.convert("RGB"))).mean()


def encode_rotated_leaf(file_format):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode_image(LEAF.rotate(90), file_format, exif=exif, quality=95)


ENCODERS = {
    "jpeg.JPG": lambda: encode_image(LEAF, "JPEG", quality=95),
    "png-named.jpg": lambda: encode_image(LEAF),
    "mpo-named.jpg": lambda: encode_image(
        LEAF, "MPO", quality=95, save_all=True, append_images=[LEAF.rotate(90)]
    ),
    "a.heic": HEIC_PATH.read_bytes,
    "a.webp": lambda: encode_image(LEAF, "WEBP", quality=95),
    "a.tif": lambda: encode_image(LEAF, "TIFF"),
    "a.bmp": lambda: encode_image(LEAF, "BMP"),
    "a.avif": lambda: encode_image(LEAF, "AVIF", quality=95),
    "turned.jpg": lambda: encode_rotated_leaf("JPEG"),
    "turned.png": lambda: encode_rotated_leaf("PNG"),
    "turned.tif": lambda: encode_image(LEAF.rotate(90), "TIFF", tiffinfo={0x0112: 6}),
    "palette.png": lambda: encode_image(LEAF.quantize(256)),
    "cmyk.jpg": lambda: encode_image(LEAF.convert("CMYK"), "JPEG", quality=95),
    "alpha.png": lambda: encode_image(LEAF.convert("RGBA")),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_formats_decode_to_equal_pixels(name):
    assert measure_mean_error(ENCODERS[name]()) < 3


def test_16_bit_samples_are_scaled():
    grey = LEAF.convert("L")
    grey_16_bit = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert (
        measure_mean_error(encode_image(grey), grey)
        == measure_mean_error(encode_image(grey_16_bit), grey)
        == measure_mean_error(encode_image(grey_16_bit, "TIFF"), grey)
        == 0
    )


def test_transparency_is_composited_on_white():
    transparent = LEAF.convert("RGBA")
    transparent.paste((255, 0, 255, 0), (0, 0, 40, 40))
    assert decode_photo(encode_image(transparent), 256).getpixel((5, 5)) == (255, 255, 255)


@pytest.mark.parametrize("size", [(8000, 6000), (3000, 900), (100, 100)])
def test_reduction_preserves_borders_and_aspect_ratio(size):
    border = max(2, min(size) // 20)
    framed = ImageOps.expand(
        Image.new("RGB", (size[0] - 2 * border, size[1] - 2 * border), "green"), border, "red"
    )
    photo = decode_photo(encode_image(framed, "JPEG", subsampling=0), 256)
    assert photo.width / photo.height == pytest.approx(size[0] / size[1], rel=0.01)
    assert min(photo.size) >= min(256, *size)
    for corner in ((0, 0), (photo.width - 1, photo.height - 1)):
        assert photo.getpixel(corner)[0] > 200


def test_metadata_is_dropped():
    assert not decode_photo(encode_rotated_leaf("JPEG"), 256).getexif()


def encode_oversized_png():
    """Return a PNG whose header declares 225 megapixels, with one pixel of data."""
    small = encode_image(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", 15_000, 15_000) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def test_cli_diagnoses_mixed_formats_and_invalid_files(cli, drawn_model, tmp_path):
    grey = LEAF.convert("L")
    files = {name: encode() for name, encode in ENCODERS.items()} | {
        "grey.png": encode_image(grey),
        "deep.png": encode_image(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)),
        "48-megapixels.jpg": encode_image(LEAF.resize((8000, 6000), Image.Resampling.BILINEAR), "JPEG"),
        "strip.jpg": encode_image(LEAF.resize((3000, 900)), "JPEG"),
        "crop.jpg": encode_image(LEAF.resize((100, 100)), "JPEG"),
        "no-leaf.png": encode_image(Image.linear_gradient("L")),
        "giant.png": encode_oversized_png(),
        "cut.jpg": encode_image(LEAF, "JPEG")[:2000],
    }
    (tmp_path / "in").mkdir()
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    drawn_model.save(tmp_path / "m")
    process = cli("diagnose", tmp_path / "in", "-m", tmp_path / "m", "-o", tmp_path / "out.jsonl", status=1)
    assert "Warning" not in process.stderr
    rows = {
        Path(row["input"]).name: row
        for row in map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())
    }
    assert rows.keys() == files.keys()
    assert "200 megapixels" in rows.pop("giant.png")["note"] and "damaged" in rows.pop("cut.jpg")["note"]
    assert rows.pop("no-leaf.png")["status"] == "not_a_leaf"
    assert rows.pop("grey.png")["confidence"] == rows.pop("deep.png")["confidence"]
    assert {row["best_match"] for row in rows.values()} == {"leaf spot"}


def test_invalid_files_yield_error_rows(drawn_model):
    content = encode_image(LEAF, "JPEG")
    contents = [b"", content[: len(content) // 2], b"not a photo", content]
    results = drawn_model.diagnose([Sample(str(n), content) for n, content in enumerate(contents)])
    assert [result.status == "error" for result in results] == [True, True, True, False]
    for result, cause in zip(results, ["empty", "damaged", "not a photo"], strict=False):
        assert cause in result.note


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "BMP"]),
    st.integers(0, 400),
    st.binary(min_size=1, max_size=2),
)
def test_corrupt_file_decodes_or_raises_input_error(file_format, offset, replacement):
    content = encode_image(LEAF.resize((24, 24)), file_format)
    try:
        assert (
            decode_photo(content[:offset] + replacement + content[offset + len(replacement) :], 256).mode
            == "RGB"
        )
    except UnreadableInputError as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize(
    ("photo", "expected_word"),
    [
        (LEAF.filter(ImageFilter.GaussianBlur(5)), "blurred"),
        (LEAF.point(lambda value: value // 7), "dark"),
        (LEAF.resize((60, 60)), "small"),
    ],
)
def test_quality_issue_is_reported_in_note(photo, expected_word, drawn_model):
    assert find_quality_issues(LEAF) == ()
    assert find_quality_issues(photo) == (Issue(IssueCode(f"{expected_word}_photo")),)
    assert expected_word in drawn_model.diagnose(Sample("poor", encode_image(photo)))[0].note
