"""The command that summarises results: ``summarise``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import leafdx
from leafdx.cli.console import print_message, print_table
from leafdx.cli.options import add_shared_options, create_output_option


@add_shared_options("healthy_class")
def summarise(
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="Tables from `diagnose` or `measure`.")
    ],
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN[,COLUMN]", help="The grouping columns, or `folder`. Default: one group."),
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Dates, days or weeks, for AUDPC and progress curves.")
    ] = None,
    output: Annotated[
        Path | None, create_output_option("FILE", "A .csv, .jsonl or .xlsx table, or an .html report.")
    ] = None,
    plant_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that identifies plants. Default: by its name.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Option(help="For dates such as 03/04/2025.")
    ] = None,
    **keywords: Any,
) -> None:
    """Summarise a trial or survey: incidence, severity, AUDPC, ranking and map."""
    keywords |= {"time": time, "plant_column": plant_column, "date_order": date_order}
    table = leafdx.summarise(results, by, output=output, **keywords)
    if output:
        sample_count = sum(row["sample_count"] for row in table)
        print_message(f"Wrote {output}: {sample_count:,} results in {len(table):,} rows.")
    else:
        print_summary(table)
        print_message("Add -o summary.csv for every column, or -o summary.html for charts.")


def print_summary(rows: list[dict[str, Any]]) -> None:
    """Print the grouping columns and those main statistics that have a value."""
    columns = list(rows[0])
    formats = {name: (name, "{}", name) for name in columns[: columns.index("sample_count")]} | {
        "sample_count": ("samples", "{}", "sample_count"),
        "unanswered_percent": ("unanswered", "{:.0f}%", "unanswered_percent"),
        "incidence_percent": (
            *("incidence", "{:.0f}% ({:.0f}-{:.0f})"),
            *("incidence_percent", "incidence_percent_low", "incidence_percent_high"),
        ),
        "mean_severity_percent": ("severity", "{:.1f}%", "mean_severity_percent"),
        "audpc": ("AUDPC", "{:.1f}", "audpc"),
        "rank": ("rank", "{}", "rank"),
    }
    formats = {key: value for key, value in formats.items() if any(row[key] is not None for row in rows)}
    cells = (
        [
            "-" if row[key] is None else template.format(*map(row.get, names))
            for key, (_, template, *names) in formats.items()
        ]
        for row in rows
    )
    print_table([heading for heading, *_ in formats.values()], cells)
