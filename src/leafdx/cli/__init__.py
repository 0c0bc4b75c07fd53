"""The command line. Each command imports what it needs when it runs, to keep start-up fast."""

import atexit
import gc
from typing import Annotated

from typer import Exit, Option, Typer

from leafdx.cli.console import run_app
from leafdx.cli.data_commands import check, convert, evaluate, reproduce
from leafdx.cli.measure_command import measure
from leafdx.cli.model_commands import demo, diagnose, export, info, teach, train
from leafdx.cli.server_command import serve
from leafdx.cli.survey_commands import summarise
from leafdx.cli.transfer_command import transfer

app = Typer(
    name="leafdx",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _command in (
    *(demo, train, teach, transfer, diagnose, measure, summarise),
    *(evaluate, check, convert, reproduce, export, info, serve),
):
    app.command()(_command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"leafdx {version('leafdx')}")
        raise Exit


@app.callback()
def _parse_global_options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Name a crop's leaf diseases from a handful of labelled photos or near-infrared scans.

    New here? Run `leafdx demo`.
    """


def main() -> None:
    """Run the ``leafdx`` entry point."""
    atexit.register(gc.freeze)  # the final garbage collection would add a tenth to a short run
    run_app(app)
