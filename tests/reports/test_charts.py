import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from leafdx.data.results import Result, SpectrumEvidence
from leafdx.photos.synthetic import CONDITIONS, draw_leaf
from leafdx.reports import charts
from leafdx.reports.chart_rendering import create_axes
from leafdx.reports.html import Gallery, KeyFigures, Note, Picture, Section, Table, write_page

NAMES = ["_hidden", "$5 \\nope$", "叶斑病", "<script>é&"]
FEATURES = np.random.default_rng(0).random((12, 5))
CHART_FACTORIES = {
    "confusion": lambda: charts.plot_confusion_matrix(np.eye(4, dtype=int), NAMES),
    "roc": lambda: charts.plot_roc_curves(dict.fromkeys(NAMES, ([0, 1, 1], [0.1, 0.2, 0.3]))),
    "calibration": lambda: charts.plot_calibration(dict.fromkeys(NAMES, ([0.6, 0.9], [0, 1]))),
    "t-SNE": lambda: charts.plot_tsne(FEATURES, NAMES * 3),
    "lines": lambda: charts.plot_lines(dict.fromkeys(NAMES, FEATURES[:4]), "x", "y", percent=True),
    "bars": lambda: charts.plot_bars(["a"], dict.fromkeys(NAMES, (1,)), "y"),
    "spectra": lambda: charts.plot_spectra(np.arange(5), FEATURES, NAMES * 3, "y"),
}


@pytest.fixture
def return_axes(monkeypatch):
    """Make each plot function return its axes instead of an SVG."""
    monkeypatch.setattr(charts, "create_chart", lambda axes, caption: axes)


def get_legend_labels(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def get_band_limits(axes, x):
    vertices = axes.collections[0].get_paths()[0].vertices
    return np.unique(vertices[vertices[:, 0] == x, 1]).tolist()


def test_confusion_matrix_plots_row_fractions_and_counts(return_axes):
    axes = charts.plot_confusion_matrix(np.array([[3, 1], [0, 0]]), ["rust", "scab"])
    assert axes.images[0].get_array().tolist() == [[0.75, 0.25], [0, 0]]
    assert {text.get_position(): text.get_text() for text in axes.texts} == {(0, 0): "3", (1, 0): "1"}
    assert axes.get_ylabel() == "True class"


def test_roc_plots_rates_and_omits_undefined_curves(return_axes):
    scores = [0.1, 0.4, 0.35, 0.8]
    axes = charts.plot_roc_curves({"absent": ([0, 0, 0, 0], scores), "rust": ([0, 0, 1, 1], scores)})
    assert axes.lines[0].get_xydata().tolist() == [[0, 0], [0, 0.5], [0.5, 0.5], [0.5, 1], [1, 1]]
    assert get_legend_labels(axes) == ["rust (AUC 0.750)"]
    assert axes.get_legend().legend_handles[0].get_color() == axes.lines[0].get_color()


def test_calibration_plots_accuracy_against_confidence(return_axes):
    axes = charts.plot_calibration({"svm": ([0.9, 0.6, 0.6], [1, 0, 1])})
    assert axes.lines[0].get_xydata().tolist() == [[0.6, 0.5], [0.6, 0.5], [0.9, 1]]
    assert get_legend_labels(axes) == ["svm (error 0.100)"]


def test_lines_plot_values_and_intervals(return_axes):
    axes = charts.plot_lines({"svm": ([1, 5], [0.5, 0.8], [0.4, 0.7], [0.6, 0.9])}, "x", "y")
    assert axes.lines[0].get_xydata().tolist() == [[1, 0.5], [5, 0.8]]
    assert get_band_limits(axes, 5) == [0.7, 0.9]


@pytest.mark.parametrize(("stacked", "expected_bottoms"), [(False, [0, 0]), (True, [1, 2])])
def test_bars_plot_heights_and_intervals(return_axes, stacked, expected_bottoms):
    intervals = {"a": [(0, 2), (1, 3)], "b": [(2, 5), (3, 6)]}
    axes = charts.plot_bars(["x", "y"], {"a": [1, 2], "b": [3, 4]}, "", stacked=stacked, intervals=intervals)
    assert [bars.datavalues.tolist() for bars in axes.containers] == [[1, 2], [3, 4]]
    assert [bar.get_y() for bar in axes.containers[1]] == expected_bottoms
    assert [tuple(segment[:, 1]) for segment in axes.collections[1].get_segments()] == intervals["b"]


def test_spectra_plot_class_mean_and_standard_deviation(return_axes):
    axes = charts.plot_spectra(np.array([900, 950]), np.array([[1, 2], [9, 9], [3, 6]]), list("aba"), "")
    assert [line.get_ydata().tolist() for line in axes.lines] == [[2, 4], [9, 9]]
    assert get_band_limits(axes, 950) == [2, 6]


def test_tsne_series_match_labels(return_axes):
    labels = np.array(list("abb" * 8))
    embeddings = np.random.default_rng(0).normal(size=(24, 5)) + 50 * (labels == "b")[:, None]
    axes = charts.plot_tsne(embeddings, labels)
    first, second = (line.get_xydata() for line in axes.lines)
    assert (len(first), len(second), get_legend_labels(axes)) == (8, 16, ["a", "b"])
    assert np.linalg.norm(first.mean(axis=0) - second.mean(axis=0)) > 2 * second.std(axis=0).max()


def test_spectrum_evidence_shades_high_attribution():
    wavelengths, attribution = np.arange(900, 960, 10), np.array([0.6, 0, 0, 0.5, 1, 0])
    bands = {"healthy": (np.zeros(6), np.ones(6)), "rust": (np.ones(6), np.ones(6))}
    evidence = SpectrumEvidence(wavelengths, np.arange(6), "absorbance", bands, attribution)
    with create_axes() as axes:
        charts.draw_spectrum_evidence(axes, evidence, Result("x", "ok", probabilities={"rust": 1}))
    assert [(span.get_x(), span.get_width()) for span in axes.patches] == [(900, 10), (920, 30)]
    assert axes.get_title("left") == "Deciding wavelengths: near 900, 940 nm"
    assert get_legend_labels(axes) == ["this scan", "rust", "healthy"]
    assert [line.get_ydata()[-1] for line in axes.lines] == [5, 1, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("chart", CHART_FACTORIES)
def test_chart_labels_are_literal(chart):
    texts = list(ElementTree.fromstring(CHART_FACTORIES[chart]().svg).itertext())
    assert all(any(text.startswith(name) for text in texts) for name in NAMES)


@pytest.mark.parametrize("fractions", [(0.8, 1.0), (0.985, 0.99), (1.0, 1.0), (0.0, 0.0), (0.1, 0.9)])
def test_percent_ticks_are_integers_and_evenly_spaced(fractions):
    svg = charts.plot_lines({"a": ([1, 2], fractions)}, "x", "y", percent=True).svg
    ticks = [float(tick) for tick in re.findall(r">([^<>]+)%<", svg)]
    assert len(ticks) >= 3 and set(np.diff(ticks)) in ({1}, {2}, {5}, {10}, {20})
    assert 0 <= ticks[0] < ticks[-1] <= 100


def test_long_labels_are_wrapped():
    short, long = (
        charts.plot_confusion_matrix(np.eye(2), ["a", "leaf spot " * count]).width_in_points
        for count in (4, 10)
    )
    assert long < 1.1 * short


def test_charts_ignore_caller_rc_params():
    with matplotlib.rc_context({"text.color": "white", "axes.facecolor": "black"}):
        styled = CHART_FACTORIES["roc"]().svg
    assert styled == CHART_FACTORIES["roc"]().svg


def test_rendering_is_thread_safe():
    before = matplotlib.rcParams["svg.fonttype"]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: CHART_FACTORIES["roc"]().svg, range(4)))) == 1
    assert matplotlib.rcParams["svg.fonttype"] == before


def test_page_escapes_text_and_has_no_external_resources(tmp_path):
    markup = '"><script>'
    blocks = [
        markup,
        Note(markup),
        KeyFigures({markup: markup}),
        Table([markup], [[markup]], markup),
        CHART_FACTORIES["confusion"](),
    ]
    blocks.append(Gallery([Picture(Image.new("RGB", (9, 9)), markup, markup)], markup))
    write_page(tmp_path / "x.html", markup, [Section(markup, blocks), Section("Nothing here", [])], markup)
    page = (tmp_path / "x.html").read_text("utf-8")
    assert "<script" not in page and "Nothing here" not in page
    assert page.count("&gt;&lt;script&gt;") == 15
    assert {url[:1] for url in re.findall(r'(?:src|href)="([^"]*)', page)} == {"d", "#"}


def test_synthetic_leaves_are_seeded_and_show_lesions():
    assert draw_leaf("rust", 1, 64) == draw_leaf("rust", 1, 64) != draw_leaf("rust", 2, 64)
    for condition in CONDITIONS:
        red, green, _ = np.asarray(draw_leaf(condition, 0), dtype=int).T
        assert ((red > green + 15).mean() > 0.002) == (condition != "healthy")
