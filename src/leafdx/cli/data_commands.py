"""The commands that evaluate, check or convert data: ``evaluate check convert reproduce``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import leafdx
from leafdx.cli import options
from leafdx.cli.console import exit_if_inputs_failed, print_lines, print_message, print_table
from leafdx.cli.options import DATASET_OPTIONS, add_shared_options, create_model_option, create_output_option

Report = Annotated[
    Path | None, create_output_option("FILE", "Also write .html, .json, .csv, .jsonl or .xlsx.")
]


@add_shared_options("target", "seed", "cache", *DATASET_OPTIONS)
def evaluate(
    data: options.Data,
    test: Annotated[Path | None, Option(metavar="DATA", help="Labelled data to test on.")] = None,
    model: Annotated[Path | None, create_model_option("Test this model, and train none.")] = None,
    method: Annotated[
        list[str] | None, Option(metavar="A,B", help="Methods to compare. Default: auto.")
    ] = None,
    shots: Annotated[
        list[str] | None, Option(metavar="1,5,10", help="Training examples per class. Default: all.")
    ] = None,
    episodes: Annotated[int, Option(metavar="N", help="Random draws of examples for --shots.")] = 40,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also score the traits within each value of this column.")
    ] = None,
    output: Report = None,
    settings: options.Settings = None,
    **keywords: Any,
) -> None:
    """Measure accuracy on a test set, or by cross-validation."""
    from leafdx.reports.evaluation_tables import build_summary_tables, format_heading

    keywords |= {"method": method, "shots": shots, "by": by, "settings": options.parse_settings(settings)}
    evaluation = leafdx.evaluate(data, test=test, model=model, episodes=episodes, output=output, **keywords)
    print_lines(format_heading(evaluation))
    for table in build_summary_tables(evaluation):
        print_lines()
        print_table(*table)
    print_message(
        f"\nWrote {output}." if output else "\nAdd -o report.html for charts and a list of the errors."
    )
    exit_if_inputs_failed(len(evaluation.problems))


@add_shared_options("seed", "cache", "target", *DATASET_OPTIONS)
def check(data: options.Data, output: Report = None, **keywords: Any) -> None:
    """Find bad scans, duplicates, likely mislabels, doubtful trait values and other faults in data."""
    from leafdx.cli.result_table import format_findings

    result = leafdx.check(data, output=output, **keywords)
    print_lines(*format_findings(result, output))
    if output:
        print_message(f"\nWrote {output}.")
    exit_if_inputs_failed(result.unread)


@add_shared_options("quantity", "average")
def convert(
    inputs: options.Inputs,
    output: Annotated[Path, create_output_option("TABLE", "A .csv, .tsv or .xlsx file.")],
    **keywords: Any,
) -> None:
    """Convert instrument files and tables of spectra to one table."""
    from leafdx.spectra.grids import format_wavelength_range

    result = leafdx.convert(inputs, output, **keywords)
    spectra = "1 spectrum" if result.spectra == 1 else f"{result.spectra} spectra"
    bands = f"{len(result.wavelengths)} bands, {format_wavelength_range(result.wavelengths)}"
    print_message(f"Wrote {output}: {spectra} of {bands}.")
    exit_if_inputs_failed(len(result.problems), result.spectra)


@add_shared_options("seed", *DATASET_OPTIONS)
def reproduce(
    paper: Annotated[Literal["siamese", "nir", "lstm"], Argument(help="Whose experiments to run.")],
    data: options.Data,
    output: Annotated[Path, create_output_option("DIR", "Write a page and CSV files here, or resume here.")],
    full: Annotated[bool, Option("--full", help="Run the full grid, which can take hours.")] = False,
    **keywords: Any,
) -> None:
    """Run one of the three papers' experiments on your data."""
    result = leafdx.reproduce(paper, data, output, full=full, **keywords)
    print_message(f"Wrote {result.page}, and CSV files beside it.")
    exit_if_inputs_failed(len(result.problems))
