"""Preview images of photos and spectra. They are re-encoded from pixels, and so contain no EXIF data."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafdx.data.samples import Sample, Spectrum
from leafdx.photos.decoding import encode_thumbnail, read_photo
from leafdx.projects import sample_store
from leafdx.projects.project import Project
from leafdx.runtime.errors import LeafdxError

SMALL_PREVIEW_SIZE, LARGE_PREVIEW_SIZE = 192, 960  # pixels


class Preview(NamedTuple):
    content: bytes
    media_type: str = "image/jpeg"

    def to_data_uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


def render_preview(sample: Sample, size: int = SMALL_PREVIEW_SIZE) -> Preview:
    if isinstance(sample.source, Spectrum):
        return Preview(_render_spectrum_svg(sample.source, size).encode(), "image/svg+xml")
    return Preview(encode_thumbnail(read_photo(sample, size), size))


def get_item_preview(project: Project, item_id: int, size: int) -> Preview:
    """Small previews of photos are cached on disk."""
    sample = sample_store.load_sample(project, item_id)
    if size != SMALL_PREVIEW_SIZE or not isinstance(sample.source, Path):
        return render_preview(sample, size)
    if (path := project.originals.get_preview_path(sample.source.name)).exists():
        return Preview(path.read_bytes())
    preview = render_preview(sample)
    with suppress(LeafdxError):  # on a full disk, the user needs previews to choose what to delete
        project.save_derived_file(path, preview.content)
    return preview


def _render_spectrum_svg(scan: Spectrum, size: int) -> str:
    """Plot the min-max scaled values. The aspect ratio is 1:1 for a small ``size``, and otherwise 2:1."""
    width, stroke_width = (100, 2.5) if size <= SMALL_PREVIEW_SIZE else (200, 0.7)
    grid = np.linspace(scan.wavelengths[0], scan.wavelengths[-1], size // 2)
    values = np.nan_to_num(np.interp(grid, scan.wavelengths, scan.values), posinf=0, neginf=0)
    x_values = np.linspace(10, width - 10, len(grid))
    y_values = 82 - 64 * (values - values.min()) / (np.ptp(values) or 1)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(x_values, y_values, strict=True))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 100"><polyline points="{points}" '
        f'fill="none" stroke="#2f9160" stroke-width="{stroke_width}" stroke-linejoin="round"/></svg>'
    )
