"""The summary of predicted traits in the diagnosis report."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from leafdx.data.results import Result
from leafdx.data.traits import format_trait_value, list_trait_columns
from leafdx.reports.chart_rendering import SERIES_COLOURS, Chart, create_axes, create_chart, wrap_label
from leafdx.reports.html import Block, KeyFigures, Table

_MAX_HISTOGRAM_COUNT = 12
_HEADINGS = ("results", "with a value", "mean", "standard deviation", "lowest", "highest")
_CAPTION = "Predicted values of the results whose status is ok or uncertain."


@dataclass
class TraitValues:
    """The predicted values of some results, by trait. Those of an `unknown` input are left out."""

    traits: list[str]
    statuses: Counter[str] = field(default_factory=Counter)
    values: defaultdict[str, array[float]] = field(default_factory=lambda: defaultdict(lambda: array("d")))

    def __post_init__(self) -> None:
        self._columns = {trait: list_trait_columns([trait])[0] for trait in self.traits}

    def add_result(self, result: Result) -> None:
        self.statuses[result.status] += 1
        for trait, column in self._columns.items():
            if result.status != "unknown" and (value := result.outputs[column]) is not None:
                self.values[trait].append(value)


def build_status_figures(total: TraitValues) -> KeyFigures:
    counts = {"results": total.statuses.total(), **dict(total.statuses.most_common())}
    return KeyFigures({name.replace("_", " ").capitalize(): f"{count:,}" for name, count in counts.items()})


def build_trait_summary(total: TraitValues) -> Iterator[Block]:
    """Yield a table of the traits and their histograms, or nothing for a model without traits."""
    if total.traits:
        yield Table(
            ["trait", *_HEADINGS], [[each, *_format_figures(total, each)] for each in total.traits], _CAPTION
        )
    for trait in total.traits[:_MAX_HISTOGRAM_COUNT]:
        if len(total.values[trait]) > 1:
            yield _plot_histogram(trait, np.asarray(total.values[trait]))


def build_trait_breakdown(column: str, groups: Mapping[str, TraitValues]) -> Iterator[Block]:
    """Yield a table for each trait, with a row for each of ``groups``, the values of ``column``."""
    for trait in next((group.traits for group in groups.values()), []):
        rows = [[name, *_format_figures(group, trait)] for name, group in groups.items()]
        yield Table([column, *_HEADINGS], rows, f"{trait}. {_CAPTION}")


def _format_figures(group: TraitValues, trait: str) -> list[str]:
    values = np.asarray(group.values[trait])
    std = values.std(ddof=1) if len(values) > 1 else math.nan
    figures = (values.mean(), std, values.min(), values.max()) if len(values) else (math.nan,) * 4
    return [f"{group.statuses.total():,}", f"{len(values):,}", *map(format_trait_value, figures)]


def _plot_histogram(trait: str, values: np.ndarray) -> Chart:
    with create_axes(3.4, 2.2) as axes:
        axes.hist(values, "sturges", color=SERIES_COLOURS[0], edgecolor="white")
        axes.locator_params("y", integer=True)
        axes.set(xlabel=wrap_label(f"Predicted {trait}"), ylabel="Count")
        return create_chart(axes, "")
