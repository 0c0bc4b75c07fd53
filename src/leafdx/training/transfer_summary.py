"""The text and the table of a model's transfers, from the return value of `Model.info`."""

from collections.abc import Mapping
from typing import Any

from leafdx.data.traits import format_trait_value
from leafdx.tables.formatting import format_percent


def describe_transfers(metadata: Mapping[str, Any]) -> str:
    added = ", ".join(f"{each['instrument']} ({each['pairs']} pairs)" for each in metadata["transfers"])
    own_name = " or ".join(metadata["instruments"])
    return (
        f"The model accepts its own instrument, {own_name}, and by transfer {added}. "
        "The expected errors come from cross-validating the pairs."
    )


def build_transfer_table(metadata: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows: one for each figure, with a column for each instrument."""
    transfers, rows = metadata["transfers"], []
    if metadata["classes"]:
        rows += [
            ["accuracy", *(format_percent(each["accuracy"]) for each in (metadata, *transfers))],
            ["same best match", "-", *(format_percent(each["agreement"]) for each in transfers)],
        ]
    for name, own in (metadata.get("traits") or {}).items():
        figures = [own, *(each["traits"][name] for each in transfers)]
        rows += [
            [f"{name}: RMSE", *(format_trait_value(each["rmse"], 3) for each in figures)],
            [
                f"{name}: 90% interval",
                *(f"± {format_trait_value(each['interval_half_width'], 3)}" for each in figures),
            ],
        ]
    own_name = " or ".join(metadata["instruments"])
    return ["expected", own_name, *(each["instrument"] for each in transfers)], rows
