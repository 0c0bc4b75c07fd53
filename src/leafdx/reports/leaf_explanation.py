"""The pictures of ``diagnose --per-leaf``: a photo with numbered boxes, and each leaf's evidence."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from leafdx.data.results import PhotoEvidence, Result
from leafdx.data.samples import Sample
from leafdx.inference.per_leaf import read_leaf_crops
from leafdx.photos.decoding import MAX_PIXELS, decode_photo, read_photo_bytes
from leafdx.photos.sheets.measurement import limit_concurrency
from leafdx.reports.explanation import (
    format_headline,
    get_legend,
    join_horizontally,
    join_vertically,
    render_photo_pair,
    render_text,
    resize_to_fit,
    save_explanation,
)
from leafdx.runtime.atomic_files import PathLike
from leafdx.training.trained_model import TrainedModel

BOX_LEGEND = "Boxes: magenta for a disease, blue for a healthy leaf, yellow for a leaf without a diagnosis."
_DISEASED_COLOUR, _HEALTHY_COLOUR, _UNANSWERED_COLOUR = "#ff70e0", "#66c8ff", "#ffe640"
_MAX_CARD_COUNT, _COLUMN_COUNT = 36, 3
_CROP_SIZE, _GAP = 160, 16  # pixels
_CARD_WIDTH = 2 * _CROP_SIZE + 4
_PAGE_WIDTH = _COLUMN_COUNT * (_CARD_WIDTH + _GAP) - _GAP


def draw_leaf_boxes(model: TrainedModel, sample: Sample, results: Sequence[Result], size: int) -> Image.Image:
    """Return the photo with a longer side of ``size`` pixels, and the numbered box of each result."""
    with limit_concurrency(content := read_photo_bytes(sample)):
        photo = decode_photo(content, MAX_PIXELS)
        canvas, zoom = resize_to_fit(photo, size), size / max(photo.size)
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(max(15, size // 42))
    labels = []
    for result in results:
        if result.box:
            x0, y0, x1, y1 = (zoom * each for each in result.box)
            colour = _HEALTHY_COLOUR if result.diagnosis in model.healthy_classes else _DISEASED_COLOUR
            colour = colour if result.diagnosis else _UNANSWERED_COLOUR
            draw.rectangle((x0 - 1, y0 - 1, x1 + 1, y1 + 1), outline="black", width=5)
            draw.rectangle((x0, y0, x1, y1), outline=colour, width=3)
            labels.append(((x0 + 4, y0 + 4), str(result.leaf), colour))
    for corner, text, colour in labels:  # last, so that no box crosses a number
        left, top, right, bottom = draw.textbbox(corner, text, font, "lt")
        draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), colour)
        draw.text(corner, text, "black", font, "lt")
    return canvas


def create_leaf_explainer(model: TrainedModel) -> Callable[[Sample, Result], PhotoEvidence]:
    """Return the equivalent of `TrainedModel.explain_result` for a result that has a box."""
    read_crops = lru_cache(maxsize=16)(partial(read_leaf_crops, model.pipeline))

    def explain_leaf(sample: Sample, result: Result) -> PhotoEvidence:
        # Another machine's detector may have differed by a pixel.
        crop = min(
            read_crops(sample), key=lambda crop: math.dist(crop.box or (0,) * 4, result.box or (0,) * 4)
        )
        evidence = model.explain_result(Sample(sample.name, crop.content), result)
        assert isinstance(evidence, PhotoEvidence)
        return evidence

    return explain_leaf


def write_leaf_explanation(
    model: TrainedModel, sample: Sample, results: Sequence[Result], output_directory: PathLike
) -> Path:
    """Write one PNG for ``sample``, whose rows are ``results``."""
    leaves, explain_leaf, cards = (
        [result for result in results if result.box],
        create_leaf_explainer(model),
        [],
    )
    shown = [leaf for leaf in leaves if leaf.best_match or None not in leaf.outputs.values()][
        :_MAX_CARD_COUNT
    ]
    for result in shown:
        lines = render_text(f"{result.leaf}: {format_headline(result)}", 14, "black", _CARD_WIDTH)
        card = join_vertically([render_photo_pair(explain_leaf(sample, result), _CROP_SIZE, 4), *lines], 2)
        cards.append(ImageOps.expand(card, (0, 0, max(0, _CARD_WIDTH - card.width), 8), "white"))
    summary = f"Leaves: {len(leaves)}. {BOX_LEGEND}" if leaves else results[0].note
    rows = [line for text in (sample.name, summary) for line in render_text(text, 16, "black", _PAGE_WIDTH)]
    rows.append(draw_leaf_boxes(model, sample, results, _PAGE_WIDTH))
    rows += [join_horizontally(list(row), _GAP) for row in batched(cards, _COLUMN_COUNT)]
    if cards:
        prefix = f"{len(shown)} of the leaves are shown. " * (len(shown) < len(leaves))
        rows += render_text(prefix + get_legend("photos", shown[0]), 14, "black", _PAGE_WIDTH)
    return save_explanation(
        ImageOps.expand(join_vertically(rows), _GAP, "white"), sample.name, output_directory
    )
