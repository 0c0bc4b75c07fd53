"""Errors whose message is meant for the user."""

from importlib import import_module
from types import ModuleType


class LeafdxError(Exception):
    """An expected failure. The message names the cause and the remedy."""


class UnreadableInputError(LeafdxError):
    """One input is invalid. Processing continues with the others."""


class NoResultsError(LeafdxError):
    """Every input of a run failed."""


def require_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import ``module``. If it is missing, raise an error with the command that installs ``extra``."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise LeafdxError(
            f'{purpose} needs the "{extra}" extra. In the leafdx directory, run: pip install ".[{extra}]"'
        ) from error
