"""The blocks of a self-contained, printable HTML page. All text is escaped."""

import base64
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import jinja2
from PIL import Image

from leafdx.data.samples import Sample
from leafdx.photos.decoding import read_photo
from leafdx.reports.chart_rendering import Chart
from leafdx.reports.relative_paths import RelativePaths
from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import UnreadableInputError
from leafdx.tables.formatting import escape_control_characters

_NUMERIC_CELL_PATTERN = re.compile(r"$|[-+–]$|[-+−]?\d[\d.,%()–± -]*$")
_THUMBNAIL_SIZE = 240
# In em of a printed table, as page.css sets them: the text of an A4 page, padding, and a wrapped column.
_PAGE_WIDTH, _CELL_PADDING, _WRAPPED_COLUMN_WIDTH = 60, 0.8, 9


@dataclass(frozen=True)
class Note:
    """A highlighted paragraph, such as a warning."""

    text: str


@dataclass(frozen=True)
class KeyFigures:
    values: Mapping[str, str]  # formatted, by heading


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]  # None is an empty cell
    caption: str = ""

    def iter_css_classes(self) -> Iterator[str]:
        """Yield each column's class: "n" for numbers, "prose" for sentences, "long" for paths, or ""."""
        for cells in zip(*self.rows, strict=False):
            texts = [str(cell) for cell in cells if cell is not None]
            length, is_numeric = max(map(len, texts), default=0), all(map(_NUMERIC_CELL_PATTERN.match, texts))
            yield "n" if is_numeric else "prose" if length > 100 else "long" if length > 30 else ""

    @property
    def is_wide(self) -> bool:
        """Whether the columns may not fit on an A4 page. Each row is then printed as labelled values."""
        width, columns = 0.0, zip(*self.rows, strict=False)
        for heading, cells, css_class in zip(self.header, columns, self.iter_css_classes(), strict=False):
            texts = {str(cell) for cell in cells if cell is not None}
            words = texts if css_class == "n" else {word for text in texts for word in text.split()}
            is_wrapped = css_class in ("long", "prose")
            cell_width = _WRAPPED_COLUMN_WIDTH if is_wrapped else _estimate_max_width(words)
            width += max(cell_width, _estimate_max_width(str(heading).split())) + _CELL_PADDING
        return width > _PAGE_WIDTH


def _estimate_max_width(texts: Iterable[str]) -> float:
    """Return the width in em of the widest text, in a broad font such as DejaVu Sans."""

    def estimate_width(character: str) -> float:
        return 1 if unicodedata.east_asian_width(character) in "WF" else 0.8 if character.isupper() else 0.65

    return max((sum(map(estimate_width, text)) for text in texts), default=0)


@dataclass(frozen=True)
class Picture:
    """An image with a bold ``title`` and a plain ``text`` below it."""

    image: Image.Image | None
    title: str = ""
    text: str = ""

    def encode_data_url(self) -> str:
        """Encode the pixels without metadata: as PNG if single pixels are visible, otherwise as JPEG."""
        assert self.image is not None
        image, buffer = self.image.convert("RGB"), io.BytesIO()
        image.info.clear()
        file_format = "png" if max(image.size) <= 64 else "jpeg"
        image.save(buffer, file_format, quality=82)
        return f"data:image/{file_format};base64,{base64.b64encode(buffer.getvalue()).decode()}"


@dataclass(frozen=True)
class Gallery:
    pictures: Sequence[Picture]
    caption: str = ""
    width: int = 150  # of each picture, in CSS pixels


type Block = str | Note | KeyFigures | Table | Chart | Gallery  # a str is a paragraph


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]

    def group_blocks(self) -> Iterable[tuple[str, Iterable[Block]]]:
        """Group consecutive blocks by type name, so that adjacent charts share a row."""
        return groupby(self.blocks, lambda block: "str" if isinstance(block, str) else type(block).__name__)


def load_pictures(items: Iterable[tuple[Sample, str, str]]) -> list[Picture]:
    """Return a thumbnail for each (sample, title, text). An unreadable photo has no image."""

    def load_picture(item: tuple[Sample, str, str]) -> Picture:
        sample, title, text = item
        try:
            photo = read_photo(sample, _THUMBNAIL_SIZE)
        except UnreadableInputError:
            return Picture(None, title, text)
        photo.thumbnail((_THUMBNAIL_SIZE, _THUMBNAIL_SIZE))
        return Picture(photo, title, text)

    return list(map_in_threads(load_picture, items))


def write_page(
    path: PathLike,
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    paths: RelativePaths | None = None,
) -> None:
    """Write the sections that have blocks. ``paths`` applies to all text outside charts."""

    def finalize_value(value: object) -> object:
        if not isinstance(value, str) or hasattr(value, "__html__"):
            return value
        text = paths.relativize_text(value) if paths else value
        return escape_control_characters(text.replace("\r\n", "\n"))

    loader = jinja2.PackageLoader("leafdx.reports")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=finalize_value
    )
    sections = [section for section in sections if section.blocks]
    page = environment.get_template("page.html").render(title=title, subtitle=subtitle, sections=sections)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8", errors="backslashreplace")
