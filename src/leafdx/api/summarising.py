"""Summarising the results of a trial or survey."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from leafdx.api.output_validation import SUMMARY_OUTPUT, reserve_output
from leafdx.data.labels import get_label_key, is_healthy, select_healthy_classes
from leafdx.data.summary_tables import SummaryTable
from leafdx.inputs.in_memory import normalize_inputs
from leafdx.reports.trial_statistics import TrialStatistics
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError
from leafdx.surveys.assessment_times import DATE_ORDERS, DateOrder
from leafdx.surveys.summary import WITHOUT_LESIONS
from leafdx.surveys.trial_reading import Trial, TrialReader
from leafdx.tables.writers import write_rows

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)


def summarise(
    results: "PathLike | DataFrame | Iterable[PathLike | DataFrame]",  # noqa: UP037  pandas is optional
    by: str | Sequence[str] | None = None,
    *,
    time: str | None = None,
    output: PathLike | None = None,
    healthy_class: str | Sequence[str] | None = None,
    plant_column: str | None = None,
    date_order: DateOrder | None = None,
) -> SummaryTable:
    """Compute incidence, severity and AUDPC for each group of a trial or survey.

    Parameters
    ----------
    results : path, DataFrame or list of these
        Tables that `diagnose` or `measure` wrote, as CSV, TSV, JSON Lines, GeoJSON or a workbook.
        The return value of `diagnose` or `measure` is also accepted, if pandas is installed.
    by : str or list of str, optional
        The grouping columns, such as ``"genotype"`` or ``"site,genotype"``. ``"folder"`` is each input's
        directory, and ``"table"`` is the name of its results file. By default there is one group.
    time : str, optional
        A column of dates, or of days or weeks. It adds the AUDPC and the progress curves.
    output : path, optional
        A .csv, .tsv, .jsonl, .xlsx or .html file. The HTML report has charts, a ranking and a map.
    healthy_class : str or list of str, optional
        The classes without disease. By default they are recognised by name.
    plant_column : str, optional
        The column whose samples are not independent. By default, one named like "plant" or "tree".
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, for dates such as 03/04/2025.

    Returns
    -------
    SummaryTable
        A list with a dict for each group and time, with ``columns`` and ``to_dataframe()``.

    Raises
    ------
    LeafdxError
        If a table or column is missing, a value is invalid, or a date is ambiguous.

    Examples
    --------
    >>> rows = leafdx.summarise("results.csv", by="genotype", time="date")  # doctest: +SKIP
    >>> rows[-1]["audpc"]  # doctest: +SKIP
    """
    if date_order not in (None, *DATE_ORDERS):
        raise LeafdxError(f"date_order={date_order!r} is invalid; expected one of: {', '.join(DATE_ORDERS)}.")
    paths = _list_table_paths(results)
    with reserve_output(output, SUMMARY_OUTPUT, paths) as suffix:
        reader = TrialReader(by, time, plant_column, keep_positions=suffix == ".html")
        statistics = compute_statistics(reader.read_trial(paths, date_order), healthy_class)
        table = statistics.build_table()
        if output is not None and suffix == ".html":
            from leafdx.reports.trial import write_trial_report

            write_trial_report(statistics, table, output)
        elif output is not None:
            write_rows(table.columns, table.list_rows(), output)
        return table


def compute_statistics(trial: Trial, healthy_class: str | Sequence[str] | None) -> TrialStatistics:
    """``healthy_class`` is as for `summarise`."""
    statistics = TrialStatistics(trial, _find_healthy_classes(trial, healthy_class))
    undated_count = sum(each.sample_count for (_, day), each in trial.summaries.items() if day is None)
    if (time := trial.time_column) and undated_count:
        logger.warning(f"{undated_count:,} results have no {time}. They get separate rows without AUDPC.")
    return statistics


def _list_table_paths(results: object) -> list[Path]:
    """Return each distinct table once. A DataFrame becomes a virtual CSV file."""
    items = normalize_inputs(
        results.to_dataframe() if hasattr(results, "to_dataframe") else results, "results"
    )
    paths = [item for item in items if isinstance(item, Path)]
    if not items or len(paths) < len(items):
        raise LeafdxError("`results` must be one or more paths or DataFrames from `diagnose` or `measure`.")
    return list({path.resolve(): path for path in paths}.values())


def _find_healthy_classes(trial: Trial, names: str | Sequence[str] | None) -> list[str]:
    """Return the healthy classes, or [] if diseased and healthy samples cannot be told apart."""
    if trial.trait_columns and not trial.class_names:
        return []
    requested = [names] if isinstance(names, str) else list(names or ())
    keys = set(map(get_label_key, trial.class_names))
    # A name that means healthy need not occur: every sample of a survey may be diseased.
    absent = [name for name in requested if is_healthy(name) and get_label_key(name) not in keys]
    classes = select_healthy_classes([*trial.class_names, *absent], requested or None)
    if not classes and any(summary.is_diagnosed for summary in trial.summaries.values()):
        logger.warning(
            f"No class is named as healthy ({', '.join(trial.class_names[:10])}), so incidence_percent is "
            "empty. Pass --healthy-class NAME, or --healthy-class healthy if every class is a disease."
        )
        return []
    return [*classes, WITHOUT_LESIONS]
