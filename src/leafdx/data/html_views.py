"""The HTML fragments that a notebook displays. All text is escaped, and long tables are truncated."""

from collections.abc import Iterable, Sequence
from html import escape

MAX_ROW_COUNT = 30
MAX_COLUMN_COUNT = 20
MAX_CELL_LENGTH = 300
# The classes stop MathJax from typesetting text between dollar signs. Colours come from the notebook's theme.
_CONTAINER = '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{}</div>'
_CELL_STYLE = "padding:2px 8px;vertical-align:top"
_MAX_UNWRAPPED_LENGTH = 50


def render_view(title: str, *blocks: str) -> str:
    """Return a fragment with the text ``title`` above ``blocks`` from this module's other functions."""
    return _CONTAINER.format(f"<p><strong>{_format_cell(title)}</strong></p>{''.join(blocks)}")


def render_paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{_format_cell(text)}</p>" for text in texts if text)


def render_table(header: Sequence[str], rows: Sequence[Sequence[object]], row_count: int = 0) -> str:
    """Return the leading rows and columns as a table. ``rows`` may be the first of ``row_count``."""
    if not rows:
        return ""
    row_count = row_count or len(rows)
    head = f"<thead>{_render_row('th', header, rows)}</thead>" if header else ""
    body = "".join(_render_row("td", row, rows) for row in rows[:MAX_ROW_COUNT])
    sizes = ((MAX_ROW_COUNT, row_count, "rows"), (MAX_COLUMN_COUNT, len(header), "columns"))
    captions = (f"Showing {limit} of {count:,} {unit}." for limit, count, unit in sizes if count > limit)
    return f"<table>{head}<tbody>{body}</tbody></table>{render_paragraphs(captions)}"


def _render_row(tag: str, cells: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    parts = []
    for index, cell in enumerate(cells[:MAX_COLUMN_COUNT]):
        is_numeric = all(isinstance(row[index], int | float | None) for row in rows[:MAX_ROW_COUNT])
        text, alignment = _format_cell(cell), "right" if is_numeric else "left"
        wrapping = "min-width:26em" if len(text) > _MAX_UNWRAPPED_LENGTH else "white-space:nowrap"
        parts.append(f'<{tag} style="{_CELL_STYLE};text-align:{alignment};{wrapping}">{text}</{tag}>')
    return f"<tr>{''.join(parts)}</tr>"


def _format_cell(cell: object) -> str:
    text = f"{cell:.2f}" if isinstance(cell, float) else "" if cell is None else str(cell)
    if len(text) > MAX_CELL_LENGTH:
        text = f"{text[:MAX_CELL_LENGTH]}…"
    return escape(text.encode(errors="backslashreplace").decode())
