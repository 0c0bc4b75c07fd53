"""The progress curves and the maps of a summary, for its HTML report and for the web app."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any

from matplotlib.ticker import FuncFormatter, MaxNLocator

from leafdx.reports.chart_rendering import Chart, add_legend, create_axes, create_chart, get_series_style
from leafdx.reports.html import Block
from leafdx.reports.maps import ENGLISH_LABELS, AxisLabels, build_maps
from leafdx.reports.relative_paths import RelativePaths
from leafdx.reports.trial_statistics import TrialStatistics
from leafdx.surveys.assessment_times import AssessmentTime
from leafdx.surveys.summary import SurveySummary
from leafdx.surveys.trial_reading import Group

MAX_CURVE_COUNT = 12
_MAX_MAP_COUNT = 6  # with more times, one map pools them
_MAX_TICK_COUNT = 8


def format_group(group: Group, paths: RelativePaths) -> str:
    return " / ".join(paths.relativize_text(value) or "(empty)" for value in group) or "all"


def build_curves(
    statistics: TrialStatistics, paths: RelativePaths, labels: AxisLabels = ENGLISH_LABELS
) -> Iterator[Block]:
    times = sorted({time for _, time in statistics.trial.summaries if time})
    if len(times) < 2:
        return
    groups = list(dict.fromkeys([*statistics.ranking.scores, *statistics.series]))
    if len(groups) > MAX_CURVE_COUNT:
        half = MAX_CURVE_COUNT // 2
        groups = list(statistics.ranking.scores) or groups
        groups = list(dict.fromkeys(groups[:half] + groups[-half:]))
        yield f"{len(groups)} of {len(statistics.series):,} groups are drawn: the first and last by rank."
    for quantity, curves in statistics.curves.items():
        if any(curves[group] for group in groups):
            lines = [(format_group(group, paths), curves[group]) for group in groups]
            ylabel = labels.severity if quantity == "severity" else labels.incidence
            yield _plot_curves(lines, times, statistics.trial.time_column or "", ylabel)


def _plot_curves(
    lines: list[tuple[str, Any]], times: list[AssessmentTime], xlabel: str, ylabel: str
) -> Chart:
    with create_axes(4.4, 3.0) as axes:
        for index, (_, curve) in enumerate(lines):
            style = get_series_style(index, markevery=1 + len(curve) // 30, clip_on=False)
            axes.plot(list(curve), list(curve.values()), **style)
        if len(times) <= _MAX_TICK_COUNT:
            axes.set_xticks([time.days for time in times], [str(time.value) for time in times])
        elif isinstance(times[0].value, str):
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda day, _: str(date.fromordinal(int(day)))))
        else:
            ticks = times[:: 1 + len(times) // _MAX_TICK_COUNT]
            axes.set_xticks([time.days for time in ticks], [str(time.value) for time in ticks])
        if isinstance(times[0].value, str):
            axes.tick_params("x", labelrotation=35, labelrotation_mode="xtick")
        axes.set(xlabel=xlabel, ylabel=f"{ylabel} (%)", ylim=(0, None))
        axes.grid(axis="y")
        add_legend(axes, [name for name, _ in lines], is_above=True)
        return create_chart(axes, "")


def build_trial_maps(statistics: TrialStatistics, labels: AxisLabels = ENGLISH_LABELS) -> Iterator[Block]:
    if not statistics.total.positions:
        return
    summaries = defaultdict[AssessmentTime | None, SurveySummary](SurveySummary)
    for (_, time), summary in statistics.trial.summaries.items():
        summaries[time].merge(summary)
    titled = {"": statistics.total}
    if 1 < len(summaries) <= _MAX_MAP_COUNT:
        times = sorted(summaries, key=lambda time: (time is None, time))
        column = statistics.trial.time_column
        titled = {f"{column} {time.value if time else '(empty)'}": summaries[time] for time in times}
    yield from build_maps(titled, statistics.diseased if statistics.healthy_classes else None, labels)
