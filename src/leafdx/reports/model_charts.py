"""The charts of a model's report."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from leafdx.reports.chart_rendering import Chart, add_legend, create_axes, create_chart, wrap_label
from leafdx.reports.class_styles import ClassStyles

_MAX_POINT_COUNT = 1000
_MAX_COMPONENT_ROW_COUNT = 2000


def plot_curves(
    wavelengths: np.ndarray, curves: Mapping[str, np.ndarray], styles: ClassStyles, ylabel: str, caption: str
) -> Chart:
    """Plot one named curve (band_count,) for each class of ``styles``."""
    with create_axes(5.2, 3.0) as axes:
        for name, values in curves.items():
            axes.plot(wavelengths, values, **styles.get_line_style(name, marker="", linewidth=1.2))
        axes.set(xlabel="Wavelength (nm)", ylabel=ylabel, xmargin=0)
        add_legend(axes, curves)
        return create_chart(axes, caption)


def plot_importance(
    wavelengths: np.ndarray, importance: np.ndarray, peak_wavelengths: Sequence[float], caption: str
) -> Chart:
    """Plot ``importance`` (band_count,), from 0 to 1, and label its peaks, which are given highest first."""
    with create_axes(5.2, 2.2) as axes:
        (line,) = axes.plot(wavelengths, importance, color="#0072B2")
        axes.fill_between(wavelengths, importance, color=line.get_color(), alpha=0.15, linewidth=0)
        for index, wavelength in enumerate(peak_wavelengths):
            if any(abs(wavelength - each) < 0.09 * np.ptp(wavelengths) for each in peak_wavelengths[:index]):
                continue  # its label would overlap a higher peak's
            height = float(np.interp(wavelength, wavelengths, importance))
            axes.annotate(
                f"{wavelength:.0f}", (wavelength, height), (0, 3), textcoords="offset points", ha="center"
            )
        axes.set(xlabel="Wavelength (nm)", ylabel="Relative importance", xmargin=0, ylim=(0, 1.15))
        return create_chart(axes, caption)


class PrincipalScores:
    """The first two principal component scores of some ``rows`` (n, width), and their charts."""

    def __init__(self, rows: np.ndarray) -> None:
        centred = rows.astype(np.float64) - rows.mean(axis=0)
        fit_rows = centred[:: 1 + len(rows) // _MAX_COMPONENT_ROW_COUNT]
        _, singular_values, axes = np.linalg.svd(fit_rows, full_matrices=False)
        self._fractions = singular_values[:2] ** 2 / max(np.square(singular_values).sum(), 1e-300)
        self._rows = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MAX_POINT_COUNT])
        self._scores = centred[self._rows] @ axes[:2].T

    def plot_by_class(self, labels: Sequence[str], styles: ClassStyles, caption: str) -> Chart:
        """Plot the rows whose label (n,) is not empty."""
        shown_labels = np.array(labels)[self._rows]
        names = sorted(set(shown_labels.tolist()) - {""})
        with create_axes(4.2, 3.4) as axes:
            for name in names:
                style = styles.get_line_style(name, linestyle="", alpha=0.7, markeredgewidth=0, markersize=4)
                axes.plot(*self._scores[shown_labels == name].T, **style)
            add_legend(axes, names)
            return self._finish_chart(axes, caption)

    def plot_by_value(self, values: np.ndarray, name: str, caption: str) -> Chart:
        """Plot the rows whose value (n,) is not NaN."""
        with create_axes(4.2, 3.2) as axes:
            x, y = self._scores.T
            points = axes.scatter(x, y, s=14, c=values[self._rows], cmap="viridis", linewidths=0)
            colour_bar = axes.figure.colorbar(points, ax=axes, label=wrap_label(name))
            if colour_bar.solids:
                colour_bar.solids.set(rasterized=False, edgecolor="face")
            return self._finish_chart(axes, caption)

    def _finish_chart(self, axes: Axes, caption: str) -> Chart:
        xlabel, ylabel = (
            f"PC{index} ({each:.0%} of variance)" for index, each in enumerate(self._fractions, 1)
        )
        axes.set(xlabel=xlabel, ylabel=ylabel)
        return create_chart(axes, caption)
