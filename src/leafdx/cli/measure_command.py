"""The ``measure`` command."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import leafdx
from leafdx.cli import options
from leafdx.cli.console import exit_if_inputs_failed, print_lines, print_message
from leafdx.cli.options import create_model_option, create_output_option
from leafdx.tables.formatting import replace_control_characters

if TYPE_CHECKING:
    from leafdx.data.leaf_measurements import LeafMeasurement

_NUMBER_FORMATS = {
    "leaf": "d",
    "leaf_area_px": "d",
    "leaf_area_cm2": ".2f",
    "hole_area_cm2": ".2f",
    "lesion_area_cm2": ".2f",
    "affected_percent": ".2f",
    "lesion_count": "d",
    "grade": "d",
}


def measure(
    inputs: options.Inputs,
    model: Annotated[
        Path | None, create_model_option("A model from `train --masks`. Default: the built-in masks.")
    ] = None,
    output: Annotated[
        Path | None, create_output_option("FILE", "A .csv, .jsonl or .xlsx file. An interrupted run resumes.")
    ] = None,
    dpi: Annotated[
        float | None, Option(metavar="N", help="The scans' resolution. Default: what the scanner stored.")
    ] = None,
    reference_cm2: Annotated[
        float | None, Option(metavar="AREA", help="The area of a square in each picture, for the scale.")
    ] = None,
    grades: Annotated[
        str, Option(metavar="PERCENTS", help="The affected percentages at which grades 1, 2, ... begin.")
    ] = "1,5,10,15",
    explain: Annotated[
        Path | None, Option(metavar="DIR", help="Save an image of the numbered leaves and their lesions.")
    ] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Measure the area, holes and lesions of every leaf on a sheet. It needs no model."""
    keywords: dict[str, Any] = {"dpi": dpi, "reference_cm2": reference_cm2, "grades": grades}
    counts = leafdx.measure(
        inputs,
        model,
        output=output,
        explain=explain,
        scheduler=scheduler,
        each=_RowPrinter().print_row,
        **keywords,
    ).counts
    listing = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    print_message(f"Wrote {output}: {listing}." if output else f"{listing}.")
    if explain and counts.total() > counts["error"]:
        print_message(f"The images are in {explain}.")
    exit_if_inputs_failed(counts["error"], counts.total() - counts["error"])


def print_measurements(rows: Iterable[LeafMeasurement]) -> None:
    printer = _RowPrinter()
    for row in rows:
        printer.print_row(row)


class _RowPrinter:
    """Streams a small table for each input. A note is printed below its row, unless it repeats."""

    def __init__(self) -> None:
        self._previous_note = ""

    def print_row(self, row: LeafMeasurement) -> None:
        name = replace_control_characters(row.input)
        if row.leaf is None:
            print_lines(f"{name}: {row.status}. {row.note}")
            return
        if row.leaf == 1:
            print_lines(name, "  " + "  ".join(_NUMBER_FORMATS))
            self._previous_note = ""
        cells = (
            ("" if (value := getattr(row, column)) is None else format(value, spec)).rjust(len(column))
            for column, spec in _NUMBER_FORMATS.items()
        )
        print_lines("  " + "  ".join(cells))
        if row.note:
            print_lines(f"        {'As above.' if row.note == self._previous_note else row.note}")
        self._previous_note = row.note
