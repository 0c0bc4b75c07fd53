"""The ``transfer`` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from leafdx.cli.console import exit_if_inputs_failed, print_lines, print_message, print_table, quote_path
from leafdx.cli.options import add_shared_options, create_output_option


@add_shared_options("quantity")
def transfer(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model for spectra.")],
    pairs: Annotated[
        list[Path],
        Argument(
            metavar="PAIRS...",
            help="Scans of the same samples on both instruments: tables with the columns sample and "
            "instrument, or a table or a directory for each instrument.",
        ),
    ],
    output: Annotated[Path, create_output_option("MODEL", "The model file to write. It may be MODEL.")],
    reference: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The instrument that the model knows. Default: by its name, grid or shape."
        ),
    ] = None,
    **keywords: Any,
) -> None:
    """Make a model accept another spectrometer, from about ten samples scanned on both."""
    from leafdx.api.transfer import run_transfer

    outcome = run_transfer(model, pairs, output=output, reference=reference, **keywords)
    print_transfers(outcome.model.info())
    print_message(f"Saved {output}. Next: leafdx diagnose YOUR_SPECTRA -m {quote_path(output)}")
    exit_if_inputs_failed(outcome.excluded_count)


def print_transfers(metadata: dict[str, Any]) -> None:
    """Print the instruments and the expected errors in the return value of `Model.info`, if it has any."""
    if metadata.get("transfers"):
        from leafdx.training.transfer_summary import build_transfer_table, describe_transfers

        print_lines(describe_transfers(metadata), "")
        print_table(*build_transfer_table(metadata))
        print_lines()
