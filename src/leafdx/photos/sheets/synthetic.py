"""A synthetic scan for the demo and the benchmark. It is no evidence of accuracy on real leaves."""

from pathlib import Path

import numpy as np
from PIL import Image

from leafdx.photos.synthetic import (
    create_blade,
    paint_blight,
    paint_healthy_tissue,
    paint_rust,
    paint_spots,
)
from leafdx.runtime.atomic_files import PathLike, write_atomically

_PAPER_COLOUR = (246, 245, 241)
_PAINTERS = (None, paint_rust, paint_spots, paint_blight, paint_rust, paint_spots)


def draw_sheet(dpi: int = 150) -> Image.Image:
    """Return an A4 page with six leaves, the first of them healthy, and a black square of 4 cm²."""

    def to_pixels(centimetres: float) -> int:
        return round(centimetres * dpi / 2.54)

    sheet, size = Image.new("RGB", (to_pixels(21), to_pixels(29.7)), _PAPER_COLOUR), to_pixels(8.6)
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j].astype(np.float32)
    for index, paint_lesions in enumerate(_PAINTERS):
        blade = create_blade(x, y, np.random.default_rng(index))
        shading = paint_healthy_tissue(blade)
        if paint_lesions:
            paint_lesions(blade)
        colours = (blade.colour * shading[..., None]).clip(0, 255).astype(np.uint8)
        opacity = (255 * (blade.depth / blade.pixel_size + 0.5).clip(0, 1)).astype(np.uint8)
        corner = to_pixels(1.2 + 10 * (index % 2)), to_pixels(0.5 + 8.7 * (index // 2))
        sheet.paste(Image.fromarray(colours), corner, Image.fromarray(opacity))
    left, top = to_pixels(9.5), to_pixels(26.8)
    sheet.paste((20, 20, 20), (left, top, left + to_pixels(2), top + to_pixels(2)))
    return sheet


def write_synthetic_sheet(path: PathLike, dpi: int = 150) -> Path:
    """Write `draw_sheet` as a JPEG that stores ``dpi``, and return ``path``."""
    with write_atomically(path) as temporary_path:
        draw_sheet(dpi).save(temporary_path, "JPEG", quality=92, dpi=(dpi, dpi))
    return Path(path)
