"""Font fallback for users' text."""

from contextlib import suppress
from functools import lru_cache

from matplotlib import font_manager, ft2font

DEFAULT_FONT_NAME = "DejaVu Sans"  # bundled with matplotlib


@lru_cache(maxsize=256)
def find_font(characters: frozenset[str]) -> font_manager.FontEntry:
    """Return the font with the fewest missing glyphs, preferring the default, then regular sans-serif."""
    fonts = sorted(
        (font for font in font_manager.fontManager.ttflist if not font.name.startswith("Last Resort")),
        key=lambda font: (
            font.name != DEFAULT_FONT_NAME,
            font.style != "normal" or font.weight not in (400, "normal") or font.stretch != "normal",
            "Sans" not in font.name or "Mono" in font.name,
            font.name,
        ),
    )
    code_points, missing_counts = [ord(char) for char in characters if char.isprintable()], {}
    for font in fonts:
        with suppress(OSError, RuntimeError):  # the file was removed after matplotlib indexed it
            face = ft2font.FT2Font(font.fname)
            missing_counts[font] = sum(not face.get_char_index(code) for code in code_points)
            if not missing_counts[font]:
                break
    return min(missing_counts, key=missing_counts.__getitem__, default=fonts[0])
