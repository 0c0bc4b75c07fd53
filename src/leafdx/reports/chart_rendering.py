"""The shared chart style, and thread-safe rendering."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from leafdx.reports.fonts import DEFAULT_FONT_NAME, find_font
from leafdx.tables.formatting import replace_control_characters

_OKABE_ITO_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9")  # no black or yellow
SERIES_COLOURS = (*_OKABE_ITO_COLOURS, "#332288", "#882255", "#999933")  # Paul Tol's indigo, wine, olive
HATCHES = ("", "///", "...", "xxx", "\\\\\\", "---", "ooo")
_MARKERS = "os^Dv<P>X*"
_LINE_STYLES = ("-", "--", "-.", ":")
_MAX_LABEL_WIDTH, _LEGEND_HANDLE_WIDTH = 42, 7  # characters
_MAX_CHART_WIDTH = 570  # points; scaled to the 516 of an A4 page, 9 pt text stays above 8 pt
_MIN_FIGURE_WIDTH = 2.5  # inches
_RC_PARAMS: dict[Any, Any] = {
    "text.parse_math": False,  # a class may be named "$5 leaf$"
    "svg.fonttype": "none",  # emit text elements, which the browser can render in any script
    "svg.hashsalt": "leafdx",
    "font.family": [DEFAULT_FONT_NAME],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
}
_lock = threading.RLock()  # matplotlib's rcParams and font faces are process-global


@dataclass(frozen=True)
class Chart:
    svg: str
    caption: str = ""

    @property
    def width_in_points(self) -> float:
        return float(self.svg.partition(' width="')[2].partition("pt")[0])


@contextmanager
def create_axes(width: float = 4.2, height: float = 3.1) -> Iterator[Axes]:
    """Yield the axes of a new figure, sized in inches. Render it within the `with` block."""
    with _lock, matplotlib.style.context(["default", _RC_PARAMS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure((width, height)).add_subplot()


def get_series_style(index: int, **overrides: Any) -> dict[str, Any]:
    """Return `Axes.plot` keywords that distinguish series ``index`` by more than colour."""
    cycles = {"color": SERIES_COLOURS, "marker": _MARKERS, "linestyle": _LINE_STYLES}
    return {name: cycle[index % len(cycle)] for name, cycle in cycles.items()} | overrides


def wrap_label(label: str) -> str:
    label = replace_control_characters(label)
    return textwrap.fill(label, _MAX_LABEL_WIDTH) if len(label) > _MAX_LABEL_WIDTH else label


def add_legend(axes: Axes, labels: Iterable[str], is_above: bool = False) -> None:
    """Label the bar series or else the first lines of ``axes``, in drawing order.

    A legend above the axes keeps the chart narrow enough for a phone.
    """
    texts = list(map(wrap_label, labels))
    handles = (axes.containers or axes.lines)[: len(texts)]
    layout: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + len(texts) // 21}
    if is_above:
        column_count = max(1, _MAX_LABEL_WIDTH // (max(map(len, texts), default=0) + _LEGEND_HANDLE_WIDTH))
        layout = {"loc": "lower left", "bbox_to_anchor": (-0.1, 1), "ncols": column_count}
    # Placeholders, since matplotlib omits a label that starts with an underscore.
    legend = axes.legend(handles, ["-"] * len(texts), **layout)
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set_text(text)


def render_figure(axes: Axes, file_format: str) -> bytes:
    """Return the figure of ``axes``, cropped to its content. ``file_format`` is "svg" or "png"."""
    figure, buffer = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily([DEFAULT_FONT_NAME, find_font(frozenset(text.get_text())).name])
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type") if file_format == "svg" else ["Software"])
    figure.savefig(buffer, format=file_format, dpi=130, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()


def create_chart(axes: Axes, caption: str) -> Chart:
    """Render ``axes``. A chart that is too wide to print is narrowed, so that its text is not scaled down."""
    chart, figure = _render_chart(axes, caption), axes.figure
    assert isinstance(figure, Figure)
    if (excess := chart.width_in_points - _MAX_CHART_WIDTH) > 0 and axes.get_aspect() == "auto":
        reduction = excess / 72 / axes.get_position().width
        figure.set_figwidth(max(figure.get_figwidth() - reduction, _MIN_FIGURE_WIDTH))
        return _render_chart(axes, caption)
    return chart


def _render_chart(axes: Axes, caption: str) -> Chart:
    svg = render_figure(axes, "svg").decode()
    return Chart(svg[svg.index("<svg") :], caption)
