"""The HTML report of `summarise`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from leafdx.data.summary_tables import SummaryTable
from leafdx.reports.charts import plot_bars
from leafdx.reports.html import Block, KeyFigures, Note, Section, Table, write_page
from leafdx.reports.relative_paths import RelativePaths
from leafdx.reports.survey_blocks import build_summary
from leafdx.reports.trial_charts import build_curves, build_trial_maps, format_group
from leafdx.reports.trial_statistics import TrialStatistics
from leafdx.runtime.atomic_files import PathLike
from leafdx.tables.formatting import format_percent

_MAX_ROW_COUNT = 1000
_MAX_BAR_COUNT = 30


def write_trial_report(statistics: TrialStatistics, table: SummaryTable, path: PathLike) -> None:
    trial, total = statistics.trial, statistics.total
    paths = RelativePaths(value for group in statistics.series for value in group)
    key_columns = " and ".join([*trial.group_columns, *filter(None, [trial.time_column])])
    clustering = "No column identifies plants, so each photo or scan counts as independent."
    if trial.plant_columns:
        clustering = f"Samples with the same {' and '.join(trial.plant_columns)} count as one plant."
    summary = [*build_summary(total, statistics.healthy_classes, trial.class_names), clustering]
    if trial.trait_columns and not trial.class_names:
        unanswered = format_percent(total.unanswered_fraction)
        summary = [KeyFigures({"Results": f"{total.sample_count:,}", "Unanswered": unanswered})]
    has_table = key_columns or trial.trait_columns
    sections = [
        Section("Summary", summary),
        Section("Ranking", list(_build_ranking(statistics, paths))),
        Section("Progress curves", list(build_curves(statistics, paths))),
        Section("Map", list(build_trial_maps(statistics))),
        Section(
            f"By {key_columns}" if key_columns else "Means",
            list(_build_tables(statistics, table)) if has_table else [],
        ),
    ]
    subtitle = f"{total.sample_count:,} results{f', by {key_columns}' if key_columns else ''}."
    write_page(path, "Survey summary", sections, subtitle, paths)


def _build_ranking(statistics: TrialStatistics, paths: RelativePaths) -> Iterator[Block]:
    ranking = statistics.ranking
    if len(statistics.series) < 2 or not ranking.scores:
        return
    heading = "mean severity" if ranking.quantity == "severity" else "incidence"
    definition = f"Rank 1 has the lowest {heading}."
    if ranking.is_audpc:
        period = "its own period, since the groups share none"
        if ranking.common_days:
            period = f"the {ranking.common_days:g} days in which all groups were assessed"
        definition = f"Rank 1 has the smallest area under the {heading} curve (AUDPC) per day, over {period}."
        heading = "AUDPC per day"
    yield f"{definition} The order is no test of significance."
    if unranked := [group for group in statistics.series if group not in ranking.scores]:
        names = ", ".join(format_group(group, paths) for group in unranked[:_MAX_BAR_COUNT])
        yield Note(f"{len(unranked):,} groups have no name or too few results for a rank: {names}.")
    rows: list[list[Any]] = []
    for group, score in islice(ranking.scores.items(), _MAX_ROW_COUNT):
        summaries = statistics.series[group].values()
        sample_count = sum(summary.sample_count for summary in summaries)
        unanswered = sum(summary.unanswered_count for summary in summaries) / sample_count
        name = format_group(group, paths)
        rows.append([ranking.ranks[group], name, f"{score:.2f}%", sample_count, f"{unanswered:.1%}"])
    header = ["rank", " / ".join(statistics.trial.group_columns), heading, "samples", "unanswered"]
    yield Table(header, rows, _describe_truncation(len(ranking.scores)))
    if len(rows) <= _MAX_BAR_COUNT:
        fractions = {"": [score / 100 for score in ranking.scores.values()]}
        yield plot_bars([row[1] for row in rows], fractions, heading[0].upper() + heading[1:], percent=True)


def _build_tables(statistics: TrialStatistics, table: SummaryTable) -> Iterator[Block]:
    key_columns, rows = table.columns[: table.columns.index("sample_count")], table[:_MAX_ROW_COUNT]
    overall: dict[str, tuple[str, ...]] = {
        "samples": ("{}", "sample_count"),
        "plants": ("{}", "plant_count"),
        "unanswered": ("{:.1f}%", "unanswered_percent"),
        "incidence": ("{:.1f}%", "incidence_percent"),
        "95% interval": ("{:.1f}–{:.1f}%", "incidence_percent_low", "incidence_percent_high"),
        "possible range": ("{:.1f}–{:.1f}%", "possible_percent_low", "possible_percent_high"),
        "mean severity": ("{:.2f}%", "mean_severity_percent"),
        "AUDPC": ("{:.1f}", "audpc"),
        "incidence AUDPC": ("{:.0f}", "incidence_audpc"),
    }
    for column in statistics.trial.trait_columns:
        overall[f"mean {column.replace('_', ' ')}"] = ("{:g}", f"mean_{column}")
    if not statistics.total.unanswered_count:
        del overall["possible range"]
    diseases: dict[str, tuple[str, ...]] = {
        name: ("{:.1f}%", f"incidence_{name}_percent") for name in statistics.diagnoses_by_disease
    }
    captions = (
        "AUDPC is in percent-days, cumulative to its row. " * bool(statistics.trial.time_column),
        "Incidence of each disease. A sample with two diseases counts for both. ",
    )
    for formats, caption in zip((overall, diseases), captions, strict=True):
        columns = {
            heading: [
                None if row[names[0]] is None else template.format(*map(row.get, names)) for row in rows
            ]
            for heading, (template, *names) in formats.items()
        }
        if columns := {heading: cells for heading, cells in columns.items() if any(cells)}:
            body = [
                [*("(empty)" if row[name] is None else row[name] for name in key_columns)]
                + [cells[index] or "-" for cells in columns.values()]
                for index, row in enumerate(rows)
            ]
            yield Table([*key_columns, *columns], body, caption + _describe_truncation(len(table)))


def _describe_truncation(row_count: int) -> str:
    text = f"The first {_MAX_ROW_COUNT:,} of {row_count:,} rows. Write a .csv or .xlsx file for all."
    return text if row_count > _MAX_ROW_COUNT else ""
