import io
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from leafdx.data.samples import Sample
from leafdx.inputs.mask_pairing import pair_masks
from leafdx.photos.sheets.picture import read_picture
from leafdx.photos.taught_masks.mask_decoding import align_labels, decode_mask, infer_convention
from leafdx.runtime.errors import UnreadableInputError
from tests.sheets.sheet_factories import MASK_COLOURS

ROWS, COLUMNS = np.ogrid[:120, :200]
IS_LESION = np.hypot(ROWS - 50, COLUMNS - 80) < 14
LABELS = (np.hypot(ROWS - 60, (COLUMNS - 100) / 1.7) < 50) + IS_LESION.astype(np.uint8)


def encode_image(image, image_format="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def paint_mask(*colours, labels=LABELS):
    return np.array(colours, np.uint8)[labels.astype(int)]


def create_palette_mask(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.ravel(colours).tolist())
    return image


def read_mask(content):
    return decode_mask(content, infer_convention([content]))


@pytest.mark.parametrize(
    "image",
    [
        MASK_COLOURS[LABELS],
        paint_mask((255, 255, 255), (0, 255, 0), (237, 28, 36)),
        paint_mask((9, 99, 200, 0), (0, 176, 0, 110), (255, 0, 0, 110)),
        LABELS,
        LABELS.astype(np.uint16),
        paint_mask((0, 0, 0), (1, 1, 1), (2, 2, 2)),
        paint_mask(0, 128, 255),
        create_palette_mask(2 - LABELS, MASK_COLOURS[::-1]),
        create_palette_mask(LABELS, [(0, 0, 0), (128, 0, 0), (0, 128, 0)]),
    ],
    ids=["colours", "paint", "rgba", "values", "16-bit", "rgb-values", "grey", "palette", "voc-palette"],
)
def test_full_mask_gives_the_labels(image):
    assert (read_mask(encode_image(image)) == LABELS).all()


@pytest.mark.parametrize(
    "image",
    [
        MASK_COLOURS[2 * IS_LESION],
        IS_LESION,
        IS_LESION.astype(np.uint8),
        paint_mask(255, 0, labels=IS_LESION),
        paint_mask((0, 0, 0, 0), (0, 0, 0, 255), labels=IS_LESION),
        create_palette_mask(IS_LESION, [(0, 0, 0), (128, 0, 0)]),
    ],
    ids=["red", "1-bit", "values", "black-on-white", "alpha", "voc-palette"],
)
def test_lesion_only_mask_gives_the_lesions(image):
    assert (read_mask(encode_image(image)) == 2 * IS_LESION).all()


@pytest.mark.parametrize("labels", [LABELS, 2 * IS_LESION], ids=["full", "lesions"])
@pytest.mark.parametrize("colours", [MASK_COLOURS, np.uint8([0, 128, 255])], ids=["colours", "grey"])
def test_jpeg_noise_changes_only_the_boundaries(labels, colours):
    decoded = read_mask(encode_image(colours[labels], "JPEG", quality=60))
    assert (decoded != labels).mean() < 0.004
    assert (decoded == 1).any() == (labels == 1).any()


def test_healthy_leaf_among_masks_with_lesions_stays_healthy():
    healthy, diseased = encode_image(LABELS.clip(0, 1)), encode_image(LABELS)
    assert decode_mask(healthy, infer_convention([healthy, diseased, b""])).max() == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text", "not an image"),
        (encode_image(paint_mask((0, 0, 0), (0, 0, 255), (255, 255, 0))), "other colours"),
        (encode_image(paint_mask((240, 240, 240), (90, 130, 60), (255, 0, 0))), "other colours"),
        (encode_image((ROWS + 0 * COLUMNS).astype(np.uint8)), "other grey levels"),
    ],
    ids=["text", "blue", "painted-photo", "gradient"],
)
def test_other_content_is_refused(content, message):
    with pytest.raises(UnreadableInputError, match=message):
        read_mask(content)


def test_mask_is_aligned_with_the_upright_photo():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture = read_picture(encode_image(MASK_COLOURS[np.rot90(LABELS)], exif=exif))
    for labels in (
        LABELS,
        np.rot90(LABELS),
        LABELS.repeat(2, 0).repeat(2, 1),
        LABELS.repeat(5, 0).repeat(3, 1),
    ):
        assert (align_labels(labels, picture) == LABELS).all()
    with pytest.raises(UnreadableInputError, match="150 x 120 pixels and its photo is 200 x 120"):
        align_labels(LABELS[:, :150], picture)


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        ("a.png", "x/a.JPG"),
        ("A.TIF", "x/a.JPG"),
        ("a.jpg.png", "x/a.JPG"),
        ("a_mask.png", "x/a.JPG"),
        ("mask-a.png", "x/a.JPG"),
        ("y/1.png", "y/1.jpg"),
        (unicodedata.normalize("NFD", "café 1.5.png"), "y/café 1.5.jpg"),
        ("1.png", "Both x/1.jpg and y/1.jpg"),
        ("b.png", "No photo"),
    ],
)
def test_masks_are_paired_by_name(mask, expected):
    samples = [Sample(name, Path(name)) for name in ("x/a.JPG", "x/1.jpg", "y/1.jpg", "y/café 1.5.jpg")]
    pairs, problems = pair_masks([Path("masks", mask)], samples)
    (outcome,) = [sample.name for sample, _ in pairs] + [problem.reason for problem in problems]
    assert outcome.startswith(expected)
