"""The charts of all reports."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from leafdx.data.results import Result, SpectrumEvidence
from leafdx.metrics import compute_calibration_bins, compute_calibration_error, compute_roc_auc
from leafdx.reports.chart_rendering import (
    HATCHES,
    Chart,
    add_legend,
    create_axes,
    create_chart,
    get_series_style,
    wrap_label,
)
from leafdx.reports.class_styles import ClassStyles
from leafdx.tables.formatting import replace_control_characters

_MAX_POINT_COUNT = 600
_MAX_WRAPPED_TICK_COUNT = 16  # more tick labels leave no space for a second line
_TICK_STEPS = (1, 2, 5, 10)
_MIN_PERCENT_AXIS_RANGE = 0.05  # keeps the ticks at whole percentages
_MAX_EVIDENCE_CLASS_COUNT = 6
_MAX_EVIDENCE_PEAK_COUNT = 4
_EVIDENCE_THRESHOLD = 0.5


def plot_confusion_matrix(counts: np.ndarray, classes: Sequence[str], caption: str = "") -> Chart:
    """Plot ``counts`` (class_count, class_count), with true classes as rows, shaded by row fraction."""
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    size = min(1.6 + 0.42 * len(classes), max(8.5, 0.22 * len(classes)))
    ticks = range(len(classes)), _format_tick_labels(classes)
    font_size = min(9, 22 * size / len(classes))
    with create_axes(size, size) as axes:
        axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        for y, x in np.argwhere(counts).tolist():
            colour = "white" if fractions[y, x] > 0.55 else "black"
            axes.text(x, y, f"{counts[y, x]:.0f}", ha="center", va="center", c=colour, size=font_size)
        axes.set_xticks(*ticks, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(*ticks)
        axes.set(xlabel="Best match", ylabel="True class")
        axes.spines[:].set_visible(True)
        return create_chart(axes, caption)


def plot_roc_curves(series: Mapping[str, tuple[ArrayLike, ArrayLike]], caption: str = "") -> Chart:
    """Plot the ROC curve of each (is_positive, scores) pair whose AUC is defined."""
    from sklearn.metrics import roc_curve

    with create_axes(3.3, 3.3) as axes:
        labels = []
        for index, (name, pair) in enumerate(series.items()):
            if not np.isnan(auc := compute_roc_auc(*pair)):
                axes.plot(*roc_curve(*pair)[:2], **get_series_style(index, marker=""))
                labels.append(f"{name} (AUC {auc:.3f})")
        _format_unit_axes(axes, "False positive rate", "Sensitivity", labels)
        return create_chart(axes, caption)


def plot_calibration(series: Mapping[str, tuple[ArrayLike, ArrayLike]], caption: str = "") -> Chart:
    """Plot the reliability diagram of each (confidences, is_correct) pair."""
    with create_axes(3.3, 3.3) as axes:
        for index, pair in enumerate(series.values()):
            axes.plot(*compute_calibration_bins(*pair)[:2], **get_series_style(index))
        labels = [f"{name} (error {compute_calibration_error(*pair):.3f})" for name, pair in series.items()]
        _format_unit_axes(axes, "Confidence", "Share right", labels)
        return create_chart(axes, caption)


def plot_tsne(embeddings: np.ndarray, labels: ArrayLike, caption: str = "", seed: int = 0) -> Chart:
    """Plot t-SNE of up to 600 random rows of ``embeddings`` (n >= 2, width), by class name (n,)."""
    from sklearn.manifold import TSNE

    rows = np.random.default_rng(seed).permutation(len(embeddings))[:_MAX_POINT_COUNT]
    perplexity = min(30, max(1, (len(rows) - 1) / 3))
    tsne = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=seed)
    points, classes = tsne.fit_transform(embeddings[rows]), np.unique(labels)
    with create_axes(4.2, 3.6) as axes:
        styles = ClassStyles(map(str, classes))
        for name in classes:
            style = styles.get_line_style(str(name), linestyle="", alpha=0.8, markeredgewidth=0)
            axes.plot(*points[np.asarray(labels)[rows] == name].T, **style)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
        add_legend(axes, map(str, classes))
        return create_chart(axes, caption)


def plot_lines(
    lines: Mapping[str, Sequence[ArrayLike]],
    xlabel: str,
    ylabel: str,
    caption: str = "",
    percent: bool = False,
) -> Chart:
    """Plot each (x, y) or (x, y, low, high). ``percent`` formats fractions as percentages."""
    with create_axes(4.8, 3.1) as axes:
        for index, (x, y, *bounds) in enumerate(lines.values()):
            style = get_series_style(index)
            axes.plot(x, y, **style, markevery=1 + np.size(x) // 14)
            if bounds:
                axes.fill_between(x, bounds[0], bounds[1], color=style["color"], alpha=0.16, linewidth=0)
        x_values = np.unique([x for line in lines.values() for x in np.ravel(line[0])])
        if 0 < len(x_values) <= 8:
            axes.set_xticks(x_values)
        axes.set_xlabel(xlabel)
        _format_value_axis(axes, ylabel, percent)
        add_legend(axes, lines)
        return create_chart(axes, caption)


def plot_bars(
    categories: Sequence[str],
    series: Mapping[str, ArrayLike],
    ylabel: str,
    caption: str = "",
    *,
    percent: bool = False,
    stacked: bool = False,
    intervals: Mapping[str, ArrayLike] | None = None,
    styles: Mapping[str, Mapping[str, Any]] | None = None,
) -> Chart:
    """Plot grouped or stacked ``series`` (category_count,), with (low, high) ``intervals`` for each bar.

    ``styles`` holds `Axes.bar` keywords for each series.
    """
    bar_count, ticks = 1 if stacked else max(len(series), 1), np.arange(len(categories))
    width, bottoms = 0.8 / bar_count, np.zeros(len(categories))
    with create_axes(min(9.0, 2.6 + len(categories) * (0.25 + 0.16 * bar_count)), 2.6) as axes:
        for index, (name, values) in enumerate(series.items()):
            x = ticks - 0.4 + width * (index % bar_count + 0.5)
            default_style = {
                "color": get_series_style(index)["color"],
                "hatch": HATCHES[index % len(HATCHES)],
            }
            style = styles[name] if styles else default_style
            axes.bar(x, values, width, bottoms, edgecolor="white", **style)
            if stacked:
                bottoms = bottoms + np.asarray(values)
            if intervals:
                axes.vlines(x, *np.transpose(intervals[name]), color="black", linewidth=1.2)
        tick_labels = _format_tick_labels(categories)
        axes.set_xticks(ticks, tick_labels)
        if max(map(len, categories), default=0) * len(categories) > 36:
            axes.set_xticks(ticks, tick_labels, rotation=35, ha="right", rotation_mode="anchor")
        if all(np.asarray(values).dtype.kind == "i" for values in series.values()):
            axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=_TICK_STEPS))
        _format_value_axis(axes, ylabel, percent)
        if len(series) > 1:
            add_legend(axes, series)
        return create_chart(axes, caption)


def plot_spectra(
    wavelengths: np.ndarray, values: np.ndarray, labels: ArrayLike, ylabel: str, caption: str = ""
) -> Chart:
    """Plot the mean and standard deviation of ``values`` (n, wavelength_count) by class name (n,)."""
    spectra_by_class = {str(name): values[np.asarray(labels) == name] for name in np.unique(labels)}
    with create_axes(5.2, 3.0) as axes:
        styles = ClassStyles(spectra_by_class)
        for name, spectra in spectra_by_class.items():
            _draw_band(
                axes, wavelengths, spectra.mean(axis=0), spectra.std(axis=0), styles.get_line_style(name)
            )
        axes.set_ylabel(ylabel)
        add_legend(axes, spectra_by_class)
        return create_chart(axes, caption)


def draw_spectrum_evidence(axes: Axes, evidence: SpectrumEvidence, result: Result) -> None:
    """Draw the scan over the likeliest classes' bands, and shade the wavelengths of high attribution."""
    wavelengths, attribution = np.asarray(evidence.wavelengths), evidence.evidence
    classes = sorted(evidence.bands, key=lambda name: -result.probabilities.get(name, 0))
    classes = classes[:_MAX_EVIDENCE_CLASS_COUNT]
    axes.plot(wavelengths, evidence.values, color="black", linewidth=1.8, zorder=2.1)
    styles = ClassStyles(evidence.bands)
    for name in classes:
        _draw_band(axes, wavelengths, *evidence.bands[name], styles.get_line_style(name))
    spans = np.flatnonzero(np.diff(np.r_[False, attribution >= _EVIDENCE_THRESHOLD, False])).reshape(-1, 2)
    for bounds in np.take(wavelengths, spans - [1, 0], mode="clip"):
        axes.axvspan(*bounds, color="#E3E3E3", linewidth=0, zorder=0)
    peaks = [start + attribution[start:stop].argmax() for start, stop in spans]
    if peaks := sorted(peaks, key=attribution.item, reverse=True)[:_MAX_EVIDENCE_PEAK_COUNT]:
        listing = ", ".join(f"{wavelengths[peak]:.0f}" for peak in sorted(peaks))
        axes.set_title(f"Deciding wavelengths: near {listing} nm", loc="left", size=9)
    axes.set_ylabel("Value" if evidence.quantity == "not stated" else evidence.quantity.capitalize())
    add_legend(axes, ["this scan", *classes])


def _draw_band(
    axes: Axes, wavelengths: np.ndarray, mean: np.ndarray, std: np.ndarray, style: Mapping[str, Any]
) -> None:
    stride = 1 + len(mean) // _MAX_POINT_COUNT
    low, high = (mean - std)[::stride], (mean + std)[::stride]
    axes.fill_between(wavelengths[::stride], low, high, color=style["color"], alpha=0.14, linewidth=0)
    axes.plot(wavelengths, mean, **{**style, "marker": "", "linewidth": 1.2})
    axes.set(xlabel="Wavelength (nm)", xmargin=0)


def _format_tick_labels(names: Sequence[str]) -> list[str]:
    can_wrap = len(names) <= _MAX_WRAPPED_TICK_COUNT
    return list(map(wrap_label if can_wrap else replace_control_characters, names))


def _format_unit_axes(axes: Axes, xlabel: str, ylabel: str, legend_labels: Sequence[str]) -> None:
    axes.plot([0, 1], [0, 1], color="#AAAAAA", linewidth=0.8, zorder=1)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    axes.grid()
    add_legend(axes, legend_labels)


def _format_value_axis(axes: Axes, ylabel: str, percent: bool) -> None:
    axes.set_ylabel(ylabel)
    axes.grid(axis="y")
    if percent:
        low, high = axes.get_ylim()
        high = float(np.clip(high, _MIN_PERCENT_AXIS_RANGE, 1.005))
        axes.set_ylim(max(min(low, high - _MIN_PERCENT_AXIS_RANGE), -0.005), high)
        axes.yaxis.set_major_locator(MaxNLocator(7, steps=_TICK_STEPS))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
