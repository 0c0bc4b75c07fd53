"""The picture that `measure --explain` writes: numbered leaves with their lesions and holes."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from leafdx.data.leaf_measurements import LeafMeasurement
from leafdx.data.samples import Sample
from leafdx.photos.sheets.morphology import dilate_mask
from leafdx.photos.sheets.picture import LeafMasks
from leafdx.photos.sheets.scale import Scale
from leafdx.reports.explanation import join_vertically, render_text, save_explanation

_MIN_SIZE, _MAX_SIZE = 900, 2400  # of the longer side, in pixels
_LEAF_COLOUR, _LESION_COLOUR, _HOLE_COLOUR = (0, 0, 0), (255, 0, 255), (0, 170, 255)
_LEGEND = "Outlines: leaves in black and white, lesions in magenta, holes in blue."


def write_sheet_explanation(
    output_directory: Path,
    sample: Sample,
    photo: Image.Image,
    scale: Scale,
    rows: list[LeafMeasurement],
    leaves: list[LeafMasks],
) -> Path:
    zoom = min(max(max(photo.size), _MIN_SIZE), _MAX_SIZE) / max(photo.size)
    canvas = photo.resize((max(1, round(photo.width * zoom)), max(1, round(photo.height * zoom))))
    line_width = 1 + max(canvas.size) // 1500
    for leaf in leaves:
        left, top, right, bottom = (round(zoom * each) for each in leaf.box)
        size, margin = (max(right - left, 1), max(bottom - top, 1)), 2 * line_width
        for mask, colour, width in (
            (leaf.tissue, (255, 255, 255), 2 * line_width),
            (leaf.tissue, _LEAF_COLOUR, line_width),
            (leaf.holes, _HOLE_COLOUR, 2 * line_width),
            (leaf.lesions, _LESION_COLOUR, line_width),
        ):
            if mask is not None:  # a low threshold keeps a pustule visible in a reduced picture
                levels = Image.fromarray(mask * np.uint8(255)).resize(size, Image.Resampling.BILINEAR)
                region = np.pad(np.asarray(levels) > (64 if zoom < 1 else 127), margin)
                outline = Image.fromarray(dilate_mask(region, width) & ~region)
                canvas.paste(colour, (left - margin, top - margin), outline)
    for row in rows if leaves else ():
        _draw_label(canvas, row, zoom)
    font_size = max(15, canvas.width // 70)
    summary = f"Leaves: {len(leaves)}. {scale.description} {_LEGEND}" if leaves else rows[0].note
    width = max(canvas.width, 600)
    lines = [line for text in (sample.name, summary) for line in render_text(text, font_size, "black", width)]
    image = ImageOps.expand(join_vertically([*lines, canvas]), font_size, "white")
    return save_explanation(image, sample.name, output_directory)


def _draw_label(canvas: Image.Image, row: LeafMeasurement, zoom: float) -> None:
    """Draw the leaf's number and, if the leaf is wide enough, its affected percentage."""
    left, top, right, bottom = (zoom * (each or 0) for each in (row.x0, row.y0, row.x1, row.y1))
    font, text = ImageFont.load_default(max(16, max(canvas.size) // 55)), str(row.leaf)
    if row.affected_percent is not None:
        long_text = f"{text}: {row.affected_percent:.1f}%"
        text = long_text if font.getlength(long_text) < 0.7 * (right - left) else text
    centre = (left + right) / 2, (top + bottom) / 2
    ImageDraw.Draw(canvas).text(centre, text, "white", font, "mm", stroke_width=3, stroke_fill="black")
