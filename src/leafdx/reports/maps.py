"""A map of a survey's samples with a scale bar. It has no base layer, so it needs no network."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from leafdx.reports.chart_rendering import Chart, create_axes, create_chart
from leafdx.reports.html import Block
from leafdx.surveys.summary import SurveySummary

_METRES_PER_DEGREE = 111_195  # of latitude, on a sphere with the Earth's mean radius
_GRID_SIZE = 40  # samples in one cell share a marker, which bounds the size of the page
_MIN_EXTENT_METRES = 20


@dataclass(frozen=True)
class AxisLabels:
    """The words in maps and progress curves. The web app passes translations."""

    severity: str = "Mean severity"
    incidence: str = "Incidence"
    latitude: str = "Latitude"
    longitude: str = "Longitude"


ENGLISH_LABELS = AxisLabels()


def build_maps(
    summaries: Mapping[str, SurveySummary],
    diseased: Collection[str] | None,
    labels: AxisLabels = ENGLISH_LABELS,
) -> Iterator[Block]:
    """Yield a map for each titled summary, all at one scale. Without ``diseased``, markers have no shade."""
    samples = {title: _list_samples(summary, diseased or ()) for title, summary in summaries.items()}
    combined = np.concatenate([np.empty((0, 4)), *samples.values()])
    if not len(combined):
        return
    origin = combined[0, 1]
    for points in (combined, *samples.values()):  # a survey may cross the antimeridian
        points[:, 1] = (points[:, 1] - origin + 180) % 360 - 180 + origin
    low, high = combined[:, :2].min(axis=0), combined[:, :2].max(axis=0)
    centre = (low + high) / 2
    metres_per_degree = _METRES_PER_DEGREE * np.array([1, max(math.cos(math.radians(centre[0])), 0.01)])
    extent_metres = 1.3 * max(float(((high - low) * metres_per_degree).max()), _MIN_EXTENT_METRES)
    extent = extent_metres / metres_per_degree
    sample_count = sum(summary.sample_count for summary in summaries.values())
    yield (
        f"{len(combined):,} of {sample_count:,} samples have a position. Samples within about "
        f"{_format_distance(extent_metres / _GRID_SIZE)} share a circle"
        f"{'' if diseased is None else ', shaded by the incidence among the answered ones'}. "
        "A cross marks unanswered samples, and grows with their share. North is up."
    )
    for title, points in samples.items():
        if len(points):
            yield _plot_map(
                points, centre - extent / 2, extent, extent_metres, title, diseased is not None, labels
            )


def _list_samples(summary: SurveySummary, diseased: Collection[str]) -> np.ndarray:
    """Return latitude, longitude, is_answered and is_diseased, with shape (sample_count, 4)."""
    parts = [np.empty((0, 4))]
    for (status, diagnosis), values in summary.positions.items():
        positions = np.reshape(values, (-1, 2))
        flags = np.broadcast_to([status == "ok", diagnosis in diseased], positions.shape)
        parts.append(np.hstack([positions, flags]))
    return np.concatenate(parts)


def _plot_map(
    points: np.ndarray,
    corner: np.ndarray,
    extent: np.ndarray,
    width_metres: float,
    title: str,
    shaded: bool,
    labels: AxisLabels,
) -> Chart:
    cells = ((points[:, :2] - corner) / extent * _GRID_SIZE).astype(int) @ [_GRID_SIZE, 1]
    _, indexes, counts = np.unique(cells, return_inverse=True, return_counts=True)
    y_sums, x_sums, answered, cases = (np.bincount(indexes, column) for column in points.T)
    x, y, has_answer, has_unanswered = x_sums / counts, y_sums / counts, answered > 0, answered < counts
    size = 70 if len(counts) < 300 else 28
    with create_axes(4.6, 4.0) as axes:
        style = {"s": size, "edgecolors": "#444444", "linewidths": 0.6}
        if shaded:
            incidence = cases[has_answer] / answered[has_answer]
            circles = axes.scatter(x[has_answer], y[has_answer], c=incidence, cmap="YlOrRd", **style)  # type: ignore[arg-type]
            circles.set_clim(0, 1)
            axes.figure.colorbar(
                circles, ax=axes, label=labels.incidence, format=PercentFormatter(1), shrink=0.7
            )
        else:
            axes.scatter(x[has_answer], y[has_answer], color="#56B4E9", **style)  # type: ignore[arg-type]
        cross_sizes = size * (0.1 + 0.6 * (1 - answered / counts))[has_unanswered]
        axes.scatter(x[has_unanswered], y[has_unanswered], cross_sizes, "black", marker="x", linewidths=0.8)
        axes.set(ylim=(corner[0], corner[0] + extent[0]), xlim=(corner[1], corner[1] + extent[1]))
        axes.set(xlabel=labels.longitude, ylabel=labels.latitude, title=title, box_aspect=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{(value + 180) % 360 - 180:.8g}°"))
        axes.spines[:].set_visible(True)
        _draw_scale_bar(axes, width_metres)
        return create_chart(axes, "")


def _draw_scale_bar(axes: Axes, width_metres: float) -> None:
    """Draw the longest bar of 1, 2 or 5 times a power of ten that spans at most a third of the map."""
    power = 10 ** math.floor(math.log10(width_metres / 3))
    length = max(step * power for step in (1, 2, 5) if step * power <= width_metres / 3)
    end = 0.04 + length / width_metres
    style = {"transform": axes.transAxes, "color": "black"}
    axes.plot([0.04, end], [0.045, 0.045], linewidth=3, solid_capstyle="butt", gid="scale-bar", **style)  # type: ignore[arg-type]
    axes.text(end + 0.02, 0.045, _format_distance(length), va="center", **style)  # type: ignore[arg-type]


def _format_distance(metres: float) -> str:
    metres = float(f"{metres:.2g}")
    return f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m"
