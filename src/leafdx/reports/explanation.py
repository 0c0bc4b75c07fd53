"""PNG images of the attribution for a best match."""

import hashlib
import io
import re
import textwrap
from itertools import accumulate
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from leafdx.data.results import PhotoEvidence, Result, SpectrumEvidence
from leafdx.data.samples import Kind, Sample
from leafdx.data.traits import describe_trait_outputs
from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.training.trained_model import TrainedModel

PHOTO_LEGEND = "Bright places speak for the best match; dim ones do not. White lines follow the lesions."
SPECTRUM_LEGEND = (
    "Bands are each class's mean and standard deviation. Grey wavelengths speak most for the best match."
)
_TRAIT_LEGENDS = {
    "photos": "Bright places raise the first trait; dim ones do not. White lines follow the lesions.",
    "spectra": "Bands are the examples below and above the first trait's mean. Grey wavelengths do most to "
    "put this scan on its side of that mean.",
}
_DIMMED_RGB = np.array([12, 14, 40], dtype=np.float32)
_PANEL_SIZE, _THUMBNAIL_SIZE, _MARGIN = 480, 132, 20  # pixels
_TEXT_COLOUR, _MUTED_COLOUR = "#1d2622", "#56635c"


def get_legend(kind: Kind, result: Result) -> str:
    """Return the key to the evidence for ``result``, which without a best match is for a trait."""
    if result.best_match is None:
        return _TRAIT_LEGENDS[kind]
    return PHOTO_LEGEND if kind == "photos" else SPECTRUM_LEGEND


def render_overlay(evidence: PhotoEvidence) -> Image.Image:
    """Dim the photo where attribution is low, and outline its lesions.

    Attribution maps to brightness alone, which preserves symptom colours and suits colour-blind readers.
    """
    photo = evidence.photo if max(evidence.photo.size) >= _PANEL_SIZE else resize_to_fit(evidence.photo)
    weights = (1.6 * _resize_map(evidence.evidence, photo.size)).clip(0, 1)[..., None] ** 0.75
    pixels = np.asarray(photo, dtype=np.float32)
    dimmed = _DIMMED_RGB + 0.16 * pixels + 0.2 * pixels.mean(axis=2, keepdims=True)
    overlay = Image.fromarray((dimmed + weights * (pixels - dimmed)).clip(0, 255).astype(np.uint8))
    if evidence.lesion is not None:
        lesion_mask = Image.fromarray(_resize_map(evidence.lesion, photo.size) > 0.5).convert("L")
        outline = lesion_mask.filter(ImageFilter.MaxFilter(3 if max(photo.size) < 700 else 5))
        outline.paste(0, mask=lesion_mask)
        overlay.paste("white", mask=outline)
    return overlay


def render_photo_pair(evidence: PhotoEvidence, size: int, gap: int) -> Image.Image:
    """Return the photo beside its overlay, each with a longer side of ``size`` pixels."""
    images = evidence.photo, render_overlay(evidence)
    return join_horizontally([resize_to_fit(image, size) for image in images], gap)


def render_explanation(evidence: PhotoEvidence | SpectrumEvidence, result: Result) -> Image.Image:
    """Return the result's headline, input and note above its evidence."""
    if isinstance(evidence, PhotoEvidence):
        body, legend = _render_photo_evidence(evidence), get_legend("photos", result)
    else:
        from leafdx.reports.chart_rendering import create_axes, render_figure
        from leafdx.reports.charts import draw_spectrum_evidence

        with create_axes(7.2, 3.6) as axes:
            draw_spectrum_evidence(axes, evidence, result)
            body, legend = Image.open(io.BytesIO(render_figure(axes, "png"))), get_legend("spectra", result)
    width = max(body.width, 2 * _PANEL_SIZE)
    rows = render_text(format_headline(result), 24, _TEXT_COLOUR, width)
    for text in (result.input, result.note):
        rows += render_text(text, 15, _MUTED_COLOUR, width)
    rows += [body, *render_text(legend, 15, _MUTED_COLOUR, width)]
    return ImageOps.expand(join_vertically(rows), _MARGIN, "white")


def write_explanation(
    model: TrainedModel, sample: Sample, result: Result, output_directory: PathLike
) -> Path:
    image = render_explanation(model.explain_result(sample, result), result)
    return save_explanation(image, result.input, output_directory)


def save_explanation(image: Image.Image, input_name: str, output_directory: PathLike) -> Path:
    """Write a PNG whose name is portable and, by a hash of ``input_name``, unique. Return its path."""
    stem = re.sub(r"\W+", "-", re.split(r"[/\\]", input_name)[-1]).strip("-")[-50:]
    digest = hashlib.sha256(input_name.encode(errors="backslashreplace")).hexdigest()[:10]
    path = Path(output_directory, f"{stem or 'input'}-{digest}.png")
    with write_atomically(path) as temporary_path:
        image.save(temporary_path, "PNG", compress_level=3)
    return path


def format_headline(result: Result) -> str:
    """Summarize ``result`` in one line, which starts with a class only if that is the diagnosis."""
    if result.best_match is None and (traits := ", ".join(describe_trait_outputs(result.outputs)[:2])):
        return traits if result.status == "ok" else f"{result.status.capitalize()}: {traits}"
    if result.status == "ok":
        area = result.affected_percent
        suffix = "" if area is None else f", {area:.1f}% of the leaf affected"
        basis = "your label" if result.confidence is None else f"confidence {result.confidence:.2f}"
        return f"{result.diagnosis} ({basis}{suffix})"
    status = result.status.replace("_", " ").capitalize()
    return status + (f" (best match: {result.best_match})" if result.best_match else "")


def _render_photo_evidence(evidence: PhotoEvidence) -> Image.Image:
    """Return the photo and its overlay above the nearest training examples."""
    rows, cards = [render_photo_pair(evidence, _PANEL_SIZE, _MARGIN)], []
    for example in evidence.look_alikes:
        lines = render_text(example.label, 15, _TEXT_COLOUR, 170)
        card = [join_vertically(lines + render_text(example.name, 12, _MUTED_COLOUR, 170))]
        if example.thumbnail:
            card.insert(0, resize_to_fit(Image.open(io.BytesIO(example.thumbnail)), _THUMBNAIL_SIZE))
        cards.append(join_horizontally(card, 8))
    if cards:
        rows += render_text("The most similar training photos", 17, _TEXT_COLOUR, 2 * _PANEL_SIZE)
        rows.append(join_horizontally(cards, _MARGIN))
    return join_vertically(rows)


def _resize_map(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BICUBIC))


def resize_to_fit(image: Image.Image, size: int = _PANEL_SIZE) -> Image.Image:
    scale = size / max(image.size)  # `ImageOps.contain` would round a very narrow image to zero pixels
    return image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))


def render_text(text: str, font_size: int, colour: str, width: int) -> list[Image.Image]:
    """Wrap ``text`` to ``width`` pixels, and return one image a line, in a font that has its glyphs."""
    from leafdx.reports.fonts import find_font

    text, images = " ".join(text.encode(errors="replace").decode().split()), []
    font_entry = find_font(frozenset(char for char in text if not char.isascii()))
    font = ImageFont.truetype(font_entry.fname, font_size)
    line_length = max(8, int(0.95 * width * len(text) / max(font.getlength(text), 1)))
    for line in textwrap.wrap(text, line_length, max_lines=6):
        images.append(Image.new("RGB", (int(font.getlength(line)) + 2, int(1.3 * font_size)), "white"))
        ImageDraw.Draw(images[-1]).text((0, font_size), line, colour, font, anchor="ls")
    return images


def join_horizontally(images: list[Image.Image], gap: int) -> Image.Image:
    offsets = [0, *accumulate(image.width + gap for image in images)]
    canvas = Image.new("RGB", (offsets.pop() - gap, max(image.height for image in images)), "white")
    for image, offset in zip(images, offsets, strict=True):
        canvas.paste(image, (offset, 0))
    return canvas


def join_vertically(images: list[Image.Image], gap: int = 6) -> Image.Image:
    offsets = [0, *accumulate(image.height + gap for image in images)]
    canvas = Image.new("RGB", (max((image.width for image in images), default=1), offsets.pop()), "white")
    for image, offset in zip(images, offsets, strict=True):
        canvas.paste(image, (0, offset))
    return canvas
