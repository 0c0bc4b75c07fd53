"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

type Command = Callable[..., None]
Data = Annotated[
    Path,
    Argument(metavar="DATA", help="A directory with a subdirectory for each class, or a labelled table."),
]
Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Files, directories or tables.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the method.")]


def create_output_option(metavar: str, description: str) -> Any:
    return Option("--output", "-o", metavar=metavar, help=description)


def create_model_option(description: str) -> Any:
    return Option("--model", "-m", metavar="MODEL", help=description)


def invert_flag(value: bool) -> bool:
    return not value


_Layout = Literal["plants", "classes"] | None
_Quantity = Literal["reflectance", "absorbance"] | None
# Keyword argument of the Python API to its type, default and option.
_SHARED_OPTIONS: dict[str, tuple[Any, Any, Any]] = {
    "seed": (int, 0, Option(metavar="N", min=0, max=2**31, help="The random seed.")),
    "cache": (bool, False, Option("--no-cache", callback=invert_flag, help="Disable the feature cache.")),
    "healthy_class": (
        list[str] | None,
        None,
        Option(metavar="NAME", help="The class without disease. Default: by its name."),
    ),
    "label_column": (
        str | None,
        None,
        Option(metavar="COLUMN", help="The column of classes, if not label, class, disease or diagnosis."),
    ),
    "target": (
        list[str] | None,
        None,
        Option(
            metavar="A,B", help="Columns of numeric traits to predict, such as nitrogen or a severity score."
        ),
    ),
    "group_by": (
        str | None,
        None,
        Option(metavar="COLUMN", help="No value of this column, such as a site or date, spans a split."),
    ),
    "layout": (_Layout, None, Option(help="Whether nested directories are class/plant or crop/class.")),
    "crop": (str | None, None, Option(metavar="NAME", help="Use only the classes named NAME___condition.")),
    "quantity": (_Quantity, None, Option(help="The quantity of spectra whose files do not state it.")),
    "instrument": (
        str | None,
        None,
        Option(metavar="NAME", help="After `transfer`, the instrument of scans whose files do not state it."),
    ),
    "average": (bool, False, Option("--average", help="Average the scans of each leaf or sample.")),
}
DATASET_OPTIONS = ("label_column", "group_by", "layout", "crop", "quantity", "average")


def add_shared_options(*names: str) -> Callable[[Command], Command]:
    """Return a decorator that replaces a command's ``**options`` by the shared options ``names``."""

    def extend_signature(command: Command) -> Command:
        *parameters, _ = inspect.signature(command).parameters.values()
        for name in names:
            value_type, default, option = _SHARED_OPTIONS[name]
            parameter = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            parameters.append(parameter.replace(annotation=Annotated[value_type, option]))
        vars(command)["__signature__"] = inspect.Signature(parameters)
        return command

    return extend_signature


def parse_settings(settings: list[str] | None) -> dict[str, str]:
    """Return the values of ``--set`` by name."""
    return dict(setting.partition("=")[::2] for setting in settings or [])
