"""The summary and the per-group breakdowns of the diagnosis and survey reports."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from leafdx.reports.charts import plot_bars
from leafdx.reports.class_styles import ClassStyles
from leafdx.reports.html import Block, KeyFigures, Note, Table
from leafdx.reports.relative_paths import RelativePaths
from leafdx.reports.trial_statistics import compute_incidence_interval
from leafdx.surveys.summary import Incidence, Outcome, SurveySummary
from leafdx.tables.formatting import format_percent

_MAX_CHART_CATEGORIES = 12
_INCIDENCE_DEFINITION = (
    "Incidence is the diseased share of the answered results, those with status ok. The possible range is "
    "that share of all results if none, or all, of the unanswered ones are diseased. The 95% interval is "
    "the sampling error of the incidence, with the samples of one plant as a cluster."
)
_SEVERITY_DEFINITION = (
    "Mean severity is the mean affected area of all measured leaves, healthy and unanswered ones included."
)
_NO_HEALTHY_CLASS = (
    "No class is known to be healthy, so there is no overall incidence. If one is, name it with the "
    "--healthy-class option of `train` or `summarise`."
)


def sort_problems_first(outcomes: Iterable[Outcome], healthy_classes: Collection[str]) -> list[Outcome]:
    """Return diseases, then unanswered outcomes, then healthy classes. The sort is stable."""
    return sorted(outcomes, key=lambda outcome: (outcome[1] in healthy_classes, outcome[0] != "ok"))


def build_summary(
    total: SurveySummary, healthy_classes: Collection[str], class_names: Iterable[str] = ()
) -> Iterator[Block]:
    """Yield the key figures of a non-empty survey, and its counts by diagnosis. See `ClassStyles`."""
    has_severity, outcomes = bool(total.measured_counts), total.list_outcomes()
    statistics = _format_statistics(total, healthy_classes, has_severity)
    statistics.pop("measured", None)  # the table below has it
    yield KeyFigures({name.capitalize(): value for name, value in statistics.items()})
    if total.unanswered_count:
        yield Note(
            f"{total.unanswered_count:,} of {total.sample_count:,} results have no diagnosis and may be "
            "diseased. They are listed by status below; their notes say what to do."
        )
    yield _INCIDENCE_DEFINITION if healthy_classes else _NO_HEALTHY_CLASS
    names, counts = list(map(_format_outcome, outcomes)), [total.counts[key] for key in outcomes]
    fractions = [format_percent(count / total.sample_count) for count in counts]
    columns: dict[str, Collection[object]] = {"diagnosis": names, "count": counts, "share": fractions}
    if has_severity:
        yield _SEVERITY_DEFINITION
        columns["mean affected area"] = [format_percent(total.compute_severity([key])) for key in outcomes]
        columns["measured"] = [total.measured_counts[key] or "-" for key in outcomes]
    yield Table(list(columns), list(zip(*columns.values(), strict=True)))
    if len(outcomes) > 1:
        class_styles = ClassStyles(class_names, healthy_classes)
        colours = [class_styles.get_bar_style(outcome)["color"] for outcome in outcomes]
        yield plot_bars(names, {"": counts}, "Count", styles={"": {"color": colours}})


def build_breakdown(
    column: str,
    groups: Mapping[str, SurveySummary],
    total: SurveySummary,
    healthy_classes: Collection[str],
    paths: RelativePaths,
    class_names: Iterable[str] = (),
) -> Iterator[Block]:
    """Yield incidence, severity and counts for ``groups``, the summaries by value of ``column``."""
    has_severity, diseases = bool(total.measured_counts), total.group_diagnoses(healthy_classes)
    outcomes = {_format_outcome(key): key for key in total.list_outcomes()}
    statistic_rows, incidence_rows, count_rows = [], [], []
    for name, summary in groups.items():
        statistic_rows.append([name, *_format_statistics(summary, healthy_classes, has_severity).values()])
        incidences = (_format_incidence(summary.compute_incidence(each)) for each in diseases.values())
        incidence_rows.append([name, format_percent(summary.unanswered_fraction), *incidences])
        count_rows.append([name, summary.sample_count, *(summary.counts[key] for key in outcomes.values())])
    header = [column, *_format_statistics(total, healthy_classes, has_severity)]
    yield Table(header, statistic_rows, "The summary's figures for each group.")
    if len(diseases) > 1 or (diseases and not healthy_classes):
        caption = "Incidence of each disease, with the range that the unanswered results allow."
        yield Table([column, "unanswered", *diseases], incidence_rows, caption)
    yield Table([column, "all", *outcomes], count_rows, "How many results had each diagnosis.")
    if 1 < len(groups) <= _MAX_CHART_CATEGORIES and len(outcomes) <= _MAX_CHART_CATEGORIES:
        class_styles, fractions, styles = ClassStyles(class_names, healthy_classes), {}, {}
        for key in sort_problems_first(outcomes.values(), healthy_classes):
            name = _format_outcome(key)
            fractions[name] = [summary.counts[key] / summary.sample_count for summary in groups.values()]
            styles[name] = class_styles.get_bar_style(key)
        categories = list(map(paths.shorten_path, groups))
        yield plot_bars(categories, fractions, "Share", percent=True, stacked=True, styles=styles)


def _format_statistics(
    summary: SurveySummary, healthy_classes: Collection[str], has_severity: bool
) -> dict[str, str]:
    """Return the formatted statistics by heading. Overall incidence requires a healthy class."""
    diseased = frozenset(summary.list_diseased_diagnoses(healthy_classes))
    incidence = summary.compute_incidence(diseased)
    statistics = {"results": f"{summary.sample_count:,}"}
    if healthy_classes:
        statistics["diseased"] = f"{incidence.case_count:,}"
        statistics["incidence"] = format_percent(incidence.estimate)
        interval = compute_incidence_interval(summary, diseased)
        statistics["95% interval"] = _format_range(*interval) if interval else "-"
    statistics["unanswered"] = format_percent(summary.unanswered_fraction)
    if healthy_classes:
        statistics["possible range"] = _format_range(incidence.low, incidence.high)
    if has_severity:
        statistics["mean severity"] = format_percent(summary.compute_severity())
        statistics["measured"] = f"{summary.measured_counts.total():,}"
    return statistics


def _format_incidence(incidence: Incidence) -> str:
    return f"{format_percent(incidence.estimate)} ({_format_range(incidence.low, incidence.high)})"


def _format_range(low: float, high: float) -> str:
    return format_percent(low) if low == high else f"{100 * abs(low):.1f}–{high:.1%}"


def _format_outcome(outcome: Outcome) -> str:
    status, diagnosis = outcome
    return diagnosis or f"({status.replace('_', ' ')})"
