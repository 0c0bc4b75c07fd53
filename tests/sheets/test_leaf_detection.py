import io
import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

import leafdx
from leafdx.api.measurement import predict_labels
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.photos.sheets.morphology import dilate_mask, erode_mask, fill_holes
from leafdx.photos.synthetic import draw_leaf
from tests.sheets.sheet_factories import BROWN, GREEN, LEAF_AREA, WHITE, Sheet, create_two_leaf_sheet

BACKGROUNDS = [WHITE, (30, 90, 200), (120, 200, 230), (8, 8, 10), (150, 150, 150), (200, 40, 50)]
LESION_PERCENT = 100 * math.pi * 20**2 / LEAF_AREA


def measure_sheet(sheet):
    """At 254 dpi, a pixel is 0.0001 cm²."""
    return leafdx.measure(sheet.render_image() if isinstance(sheet, Sheet) else sheet, dpi=254)


def assert_two_leaves(rows):
    assert [row.leaf_area_px for row in rows] == pytest.approx([LEAF_AREA] * 2, rel=0.015)
    assert [row.lesion_count for row in rows] == [0, 1]
    assert [row.affected_percent for row in rows] == pytest.approx([0, LESION_PERCENT], rel=0.1)


@pytest.mark.parametrize("image_format", ["PNG", "JPEG"])
@pytest.mark.parametrize("background", BACKGROUNDS, ids=str)
def test_areas_and_holes_on_any_background(background, image_format):
    sheet = create_two_leaf_sheet(background).add_ellipse(750, 250).add_disc(750, 250, 25, background)
    sheet.render_image().save(buffer := io.BytesIO(), image_format, quality=88)
    *rows, holed = measure_sheet(buffer.getvalue())
    assert_two_leaves(rows)
    assert (rows[0].x0, rows[0].y0, rows[0].x1, rows[0].y1) == pytest.approx((120, 120, 280, 380), abs=2)
    assert (rows[0].hole_area_cm2, rows[0].note, holed.lesion_count) == (0, "", 0)
    assert holed.hole_area_cm2 == pytest.approx(math.pi * 0.25**2, rel=0.06)
    assert holed.leaf_area_cm2 + holed.hole_area_cm2 == pytest.approx(LEAF_AREA / 1e4, rel=0.015)


@pytest.mark.parametrize("colour", [BROWN, (225, 205, 70), (30, 26, 22), (200, 180, 140)], ids=str)
@pytest.mark.parametrize("background", [WHITE, (30, 90, 200)], ids=str)
def test_lesion_on_the_margin_is_part_of_the_leaf(background, colour):
    pixels = np.array(Sheet(background).add_ellipse(200, 250).image)
    is_lesion = (pixels == GREEN).all(2) & (np.arange(len(pixels)) < 2 * 190)[:, None]
    pixels[is_lesion] = colour
    (row,) = measure_sheet(Image.fromarray(pixels).reduce(2))
    assert row.leaf_area_px == pytest.approx(LEAF_AREA, rel=0.015)
    assert row.lesion_area_cm2 == pytest.approx(is_lesion.sum() / 4e4, rel=0.04)


@pytest.mark.parametrize("background", [WHITE, (190, 190, 195)], ids=str)
def test_glare_is_tissue_and_a_hole_in_a_pale_lesion_is_not(background):
    sheet = Sheet(background).add_ellipse(200, 250).add_ellipse(500, 250)
    pixels = np.asarray(
        sheet.add_disc(500, 250, 30, (185, 160, 115)).add_disc(500, 250, 15, background).render_image()
    )
    rows, columns = np.indices(pixels.shape[:2])
    opacity = (1.3 * np.exp(-((rows - 250) ** 2 + (columns - 200) ** 2) / 800)).clip(0, 1)[..., None]
    glossy, holed = measure_sheet((pixels + opacity * (np.array(background) - pixels)).astype(np.uint8))
    assert (glossy.hole_area_cm2, glossy.leaf_area_px) == (0, pytest.approx(LEAF_AREA, rel=0.015))
    assert holed.hole_area_cm2 == pytest.approx(math.pi * 0.15**2, rel=0.1)


def test_pinhole_is_a_hole_in_a_scan_and_a_glint_in_a_photo():
    pixels = np.asarray(create_two_leaf_sheet().add_disc(200, 250, 3, WHITE).render_image())
    photo = (pixels * np.linspace(0.9, 1, len(pixels))[:, None, None]).astype(np.uint8)
    assert predict_labels(photo, dpi=254)[250, 200] == 0
    assert predict_labels(photo)[250, 200] > 0


def test_small_pustules_are_counted_at_full_resolution():
    image = Image.new("RGB", (2480, 3508), WHITE)
    draw = ImageDraw.Draw(image)
    draw.ellipse((400, 400, 1400, 2400), GREEN)
    for x, y in np.ndindex(8, 10):
        draw.rectangle((701 + 51 * x, 901 + 97 * y, 703 + 51 * x, 903 + 97 * y), (190, 100, 30))
    (row,) = measure_sheet(image)
    assert (row.lesion_count, row.lesion_area_cm2) == (80, 80 * 9 / 1e4)


def test_severe_and_dead_leaves():
    sheet = (
        Sheet()
        .add_ellipse(200, 250)
        .add_ellipse(200, 250, 72, 117, BROWN)
        .add_ellipse(500, 250, colour=BROWN)
    )
    severe, dead = measure_sheet(sheet)
    assert (severe.affected_percent, dead.affected_percent) == pytest.approx((81, 100), abs=2)
    assert "no green tissue" in dead.note


def test_reading_order_tolerates_uneven_rows():
    centres = [(150, 190), (400, 150), (700, 200), (200, 540), (450, 500), (750, 520)]
    sheet = Sheet()
    for centre in centres:
        sheet.add_ellipse(*centre)
    rows = measure_sheet(sheet)
    assert [row.leaf for row in rows] == [1, 2, 3, 4, 5, 6]
    assert [(row.x0 + row.x1) / 2 for row in rows] == pytest.approx([x for x, _ in centres], abs=1)


def test_lobed_leaf_is_one_row():
    sheet, angles = Sheet(), np.linspace(0, 2 * np.pi, 400)
    radii = 300 + 170 * np.cos(5 * angles)
    points = np.stack([900 + radii * np.cos(angles), 700 + radii * np.sin(angles)], 1)
    ImageDraw.Draw(sheet.image).polygon(points.ravel().tolist(), GREEN)
    (row,) = measure_sheet(sheet)
    assert row.leaf_area_px == pytest.approx(math.pi * (150**2 + 85**2 / 2), rel=0.015)


def test_touching_leaves_are_separated():
    rows = measure_sheet(Sheet().add_ellipse(200, 250).add_ellipse(358, 250).add_disc(358, 250, 20))
    assert_two_leaves(rows)
    assert all("separated" in row.note for row in rows)


@pytest.mark.parametrize("centre", [(330, 250), (300, 280), (270, 350)], ids=str)
def test_overlapping_leaves_have_a_note(centre):
    (row,) = measure_sheet(Sheet().add_ellipse(200, 250).add_ellipse(*centre))
    assert "overlap" in row.note


def test_narrow_strips_across_the_sheet():
    sheet = Sheet()
    for index in range(8):
        sheet.add_rectangle(40 + 100 * index, 0, 12, 700, GREEN if index else BROWN)
    rows = measure_sheet(sheet)
    assert [row.leaf_area_px for row in rows] == pytest.approx([12 * 700] * 8, rel=0.02)
    assert all("edge of the picture" in row.note for row in rows)


@pytest.mark.parametrize("background", [WHITE, (8, 8, 10)], ids=str)
def test_greyscale_gives_areas_but_no_lesions(background):
    sheet = create_two_leaf_sheet(background).add_rectangle(100, 550, 600, 50, (120, 120, 120))
    rows = measure_sheet(sheet.render_image().convert("L"))
    assert [row.leaf_area_px for row in rows] == pytest.approx([LEAF_AREA] * 2, rel=0.015)
    assert {(row.lesion_area_cm2, row.affected_percent, row.lesion_count, row.grade) for row in rows} == {
        (None,) * 4
    }
    assert "greyscale" in rows[0].note


@pytest.mark.parametrize("blur_radius", [0, 12])
def test_shadows_and_uneven_light_are_background(blur_radius):
    sheet = (
        Sheet().add_ellipse(225, 270, colour=(140, 140, 138)).add_ellipse(525, 270, colour=(140, 140, 138))
    )
    sheet.image = sheet.image.filter(ImageFilter.GaussianBlur(blur_radius))
    sheet.add_ellipse(200, 250).add_ellipse(500, 250).add_disc(500, 250, 20)
    pixels = np.asarray(sheet.render_image()) * np.linspace(0.65, 1, 900)[:, None]
    assert_two_leaves(measure_sheet(pixels.astype(np.uint8)))


@pytest.mark.parametrize(
    "ruler_colour", [(200, 160, 90), (150, 150, 155), (240, 220, 40), (20, 20, 20)], ids=str
)
def test_other_objects_are_not_leaves(ruler_colour):
    sheet = Sheet((12, 12, 12)).add_rectangle(25, 25, 850, 650, WHITE)  # a scanner border
    sheet.add_ellipse(104, 250).add_ellipse(500, 250).add_disc(500, 250, 20)  # the first leaf touches it
    sheet.add_rectangle(100, 580, 600, 50, ruler_colour).add_rectangle(720, 100, 80, 80, (200, 30, 30))
    for x in range(110, 700, 20):
        sheet.add_rectangle(x, 580, 2, 18, (0, 0, 0))
    sheet.add_rectangle(650, 300, 180, 70, (250, 240, 150)).add_disc(760, 470, 30, (245, 235, 40))
    ImageDraw.Draw(sheet.image).text((1320, 620), "Plot 12", "black", font_size=90)
    ImageDraw.Draw(sheet.image).text((300, 900), "Block B, 3 May", "navy", font_size=110)
    for x in range(250, 400, 30):
        sheet.add_disc(x, 80, 3, GREEN).add_disc(x, 410, 4, BROWN)
    assert_two_leaves(measure_sheet(sheet))


def test_sheet_on_a_dark_table():
    sheet = Sheet((50, 35, 30), (1200, 900)).add_rectangle(250, 200, 700, 500, WHITE)
    assert_two_leaves(measure_sheet(sheet.add_ellipse(450, 450).add_ellipse(750, 450).add_disc(750, 450, 20)))


@pytest.mark.parametrize("size", [(900, 700), (1, 1), (3, 500), (2000, 2)], ids=str)
@pytest.mark.parametrize("colour", [WHITE, (0, 0, 0)], ids=str)
def test_blank_picture_gets_one_row(size, colour):
    (row,) = measure_sheet(Image.new("RGB", size, colour))
    assert (row.status, row.leaf, row.leaf_area_px, row.note) == (
        "not_a_leaf",
        None,
        None,
        "No leaf was found.",
    )


def test_photos_of_single_leaves():
    healthy, blighted = (leafdx.measure(draw_leaf(condition, 0, 512)) for condition in ("healthy", "blight"))
    assert [row.status for row in healthy + blighted] == ["ok", "ok"]
    assert healthy[0].affected_percent < 1
    assert blighted[0].affected_percent > 10


def test_cluttered_picture_is_never_ok():
    colours = np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    (row,) = leafdx.measure(Image.fromarray(colours).resize((400, 400), Image.Resampling.BICUBIC))
    assert row.status in ("not_a_leaf", "uncertain")
    assert "plain" in row.note


def test_mask_operations_equal_scipy():
    mask, square = np.random.default_rng(0).random((40, 50)), np.ones((5, 5))
    assert (dilate_mask(mask > 0.98, 2) == ndimage.binary_dilation(mask > 0.98, square)).all()
    assert (erode_mask(mask > 0.02, 2) == ndimage.binary_erosion(mask > 0.02, square, border_value=1)).all()
    assert (fill_holes(mask > 0.5) == ndimage.binary_fill_holes(mask > 0.5)).all()


def paint_dead_leaf(photo):
    """Return ``photo`` with its green tissue turned brown."""
    pixels = np.array(photo, np.float32)
    is_leaf = pixels[..., 1] > 1.3 * pixels[..., 2]
    pixels[is_leaf] = pixels[is_leaf][:, 1:2] * [0.95, 0.68, 0.42]
    return Image.fromarray(pixels.astype(np.uint8))


def squeeze_leaf(photo, factor):
    """Return ``photo`` with its leaf narrowed by ``factor``, under the uneven light of a photo."""
    width = photo.width // factor
    pixels = np.asarray(photo.resize((width, photo.height)))
    pixels = np.pad(pixels, ((0, 0), ((photo.width - width) // 2,) * 2, (0, 0)), "edge")
    return Image.fromarray((pixels * np.linspace(0.9, 1, photo.height)[:, None, None]).astype(np.uint8))


def test_diagnose_and_measure_agree_on_a_photo_of_one_leaf():
    blighted = draw_leaf("blight", 1, 400)
    photos = [blighted, squeeze_leaf(blighted, 3), paint_dead_leaf(draw_leaf("healthy", 1, 400))]
    extractor = BackboneExtractor()
    percents = [extractor.encode_photo(photo).masks.compute_affected_percent() for photo in photos]
    assert [row.affected_percent for row in leafdx.measure(photos)] == pytest.approx(percents, abs=0.1)
    assert percents[1] == pytest.approx(percents[0], rel=0.2)
    assert percents[2] > 90


def test_specks_below_the_network_resolution_count_in_a_photo():
    pixels = np.array(draw_leaf("healthy", 1, 400).resize((2000, 2000)))
    for x, y in np.ndindex(5, 4):
        pixels[900 + 60 * y : 904 + 60 * y, 880 + 60 * x : 884 + 60 * x] = (190, 90, 30)
    (row,) = leafdx.measure(pixels)
    assert row.lesion_count == 20
    assert row.affected_percent == pytest.approx(100 * 20 * 16 / row.leaf_area_px, abs=0.01)
