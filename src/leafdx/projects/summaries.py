"""Summaries for the web app, through the code of `leafdx summarise`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from leafdx.api.summarising import compute_statistics, summarise
from leafdx.projects import classes
from leafdx.projects.downloads import capture_output
from leafdx.projects.errors import ProjectError
from leafdx.projects.previews import Preview
from leafdx.projects.project import Project
from leafdx.projects.results import list_corrected_results
from leafdx.projects.uploads import capture_warnings
from leafdx.reports.trial_statistics import TrialStatistics
from leafdx.surveys.assessment_times import AmbiguousDateError, DateOrder
from leafdx.surveys.trial_reading import TrialReader

if TYPE_CHECKING:
    from leafdx.reports.html import Block

MAX_ROW_COUNT = 1000  # of the ranking and of the table in a view; a download has every row


@dataclass(frozen=True)
class SummaryOptions:
    """As for `leafdx.summarise`."""

    by: Sequence[str]
    time: str | None
    healthy_class: Sequence[str]
    plant_column: str | None
    date_order: DateOrder | None


class RankedGroup(NamedTuple):
    rank: int
    group: tuple[str, ...]
    score: float


def list_healthy_options(project: Project) -> list[str]:
    """Return the project's healthy classes as `summarise` accepts them: only those in a result."""
    names, matches = (
        classes.list_healthy_names(project),
        {each.best_match for each in list_corrected_results(project)},
    )
    return [name for name in names if name in matches] or (["healthy"] if names else [])


def export_summary(paths: Sequence[Path], options: SummaryOptions, suffix: str) -> bytes:
    with _require_date_order():
        return capture_output(suffix, lambda output: summarise(paths, output=output, **vars(options)))


def build_summary_view(
    paths: Sequence[Path], options: SummaryOptions, axis_labels: dict[str, str]
) -> dict[str, Any]:
    """Return the fields of the API's `Summary`. ``axis_labels`` holds fields of `AxisLabels`."""
    from leafdx.reports.maps import AxisLabels
    from leafdx.reports.relative_paths import RelativePaths
    from leafdx.reports.trial_charts import MAX_CURVE_COUNT, build_curves, build_trial_maps

    reader = TrialReader(options.by, options.time, options.plant_column, keep_positions=True)
    with _require_date_order(), capture_warnings() as warnings:
        trial = reader.read_trial(paths, options.date_order)
    statistics, labels = compute_statistics(trial, options.healthy_class), AxisLabels(**axis_labels)
    table, ranking = statistics.build_table(), statistics.ranking
    return {
        "total": statistics.build_total_row(),
        "columns": table.columns,
        "rows": table.list_rows()[:MAX_ROW_COUNT],
        "row_count": len(table),
        "group_count": len(statistics.series),
        "diseases": list(statistics.diagnoses_by_disease),
        "classes": trial.class_names,
        "healthy_classes": [name for name in trial.class_names if name in statistics.healthy_classes],
        "plant_columns": trial.plant_columns,
        "ranked_by": f"{ranking.quantity}_audpc" if ranking.is_audpc else ranking.quantity,
        "ranking": _list_ranked_groups(statistics),
        "curves": _encode_charts(build_curves(statistics, RelativePaths(()), labels)),
        "curve_limit": MAX_CURVE_COUNT,
        "maps": _encode_charts(build_trial_maps(statistics, labels)),
        "located_count": sum(map(len, statistics.total.positions.values())) // 2,
        "warnings": warnings,
    }


@contextmanager
def _require_date_order() -> Iterator[None]:
    """Replace the error that names a command-line option with one that the page can act on."""
    try:
        yield
    except AmbiguousDateError as error:
        raise ProjectError("ambiguous_date") from error


def _list_ranked_groups(statistics: TrialStatistics) -> list[RankedGroup]:
    ranking = statistics.ranking
    return [RankedGroup(ranking.ranks[group], group, score) for group, score in ranking.scores.items()][
        :MAX_ROW_COUNT
    ]


def _encode_charts(blocks: Iterator[Block]) -> list[str]:
    from leafdx.reports.chart_rendering import Chart

    charts = (block for block in blocks if isinstance(block, Chart))
    return [
        Preview(chart.svg.encode(errors="backslashreplace"), "image/svg+xml").to_data_uri()
        for chart in charts
    ]
