"""The sections of the HTML report of `evaluate` for numeric traits."""

from collections.abc import Iterator

import numpy as np

from leafdx.data.traits import format_trait_value
from leafdx.evaluation.scores import Evaluation
from leafdx.evaluation.trait_scores import TraitScore
from leafdx.reports import evaluation_tables
from leafdx.reports.chart_rendering import (
    SERIES_COLOURS,
    Chart,
    add_legend,
    create_axes,
    create_chart,
    get_series_style,
    wrap_label,
)
from leafdx.reports.html import Block, Section, Table

_LARGEST_ERROR_COUNT = 5
_MAX_POINT_COUNT = 1500


def build_trait_overview(evaluation: Evaluation) -> list[Block]:
    caption = (
        "Bias is the mean of predicted minus measured. RPD is the standard deviation of the measured values "
        "over the error. Coverage is the share of measured values within their 90% intervals. Every "
        "prediction counts, whatever its status. Brackets hold 95% intervals."
    )
    return [Table(*evaluation_tables.build_trait_table(evaluation), caption)] if evaluation.traits else []


def build_trait_sections(evaluation: Evaluation) -> Iterator[Section]:
    has_several_methods = len({score.method for score in evaluation.traits}) > 1
    for score in evaluation.traits:
        blocks: list[Block] = [plot_predicted_against_measured(score)]
        if score.per_group:
            caption = (
                f"Within each value of {score.by}. An R² near or below 0 means that the group's own mean "
                "would predict as well."
            )
            blocks.append(Table(*evaluation_tables.build_trait_group_table(evaluation, [score]), caption))
        blocks.append(_tabulate_largest_errors(evaluation, score))
        yield Section(score.trait + f": {score.method}" * has_several_methods, blocks)


def plot_predicted_against_measured(score: TraitScore) -> Chart:
    """Plot the predictions, with a series for each group if there are few enough groups to tell apart."""
    arrays = score.predictions
    is_shown = np.random.default_rng(0).permutation(len(arrays.rows)) < _MAX_POINT_COUNT
    names = list(score.per_group) if len(score.per_group) <= len(SERIES_COLOURS) else []
    values = np.concatenate([arrays.measured, arrays.predicted])
    limits = np.array([values.min(), values.max()]) + np.array([-0.04, 0.04]) * (np.ptp(values) or 1)
    half_width = float((arrays.highs - arrays.predicted).mean())
    with create_axes(3.6, 3.6) as axes:
        for index, mask in enumerate([score.group_names == name for name in names] or [is_shown]):
            style = get_series_style(index, linestyle="", alpha=0.75, markeredgewidth=0)
            axes.plot(arrays.measured[mask & is_shown], arrays.predicted[mask & is_shown], **style)
        axes.plot(limits, limits, color="#555555", linewidth=0.9, zorder=1)
        axes.fill_between(limits, limits - half_width, limits + half_width, color="#EBEBEB", zorder=0)
        axes.set(xlim=limits, ylim=limits, aspect="equal")
        axes.set(xlabel=wrap_label(f"Measured {score.trait}"), ylabel=wrap_label(f"Predicted {score.trait}"))
        if names:
            add_legend(axes, names)
        caption = "Predicted against measured. The band has the mean width of the 90% intervals."
        return create_chart(axes, caption + f" {_MAX_POINT_COUNT:,} random points." * (not is_shown.all()))


def _tabulate_largest_errors(evaluation: Evaluation, score: TraitScore) -> Table:
    arrays = score.predictions
    indices = np.argsort(-abs(arrays.predicted - arrays.measured), kind="stable")[:_LARGEST_ERROR_COUNT]
    rows = [
        [
            evaluation.trait_samples[arrays.rows[index]].name,
            *(format_trait_value(values[index]) for values in (arrays.measured, arrays.predicted)),
        ]
        for index in indices
    ]
    return Table(
        ["input", "measured", "predicted"], rows, "The largest errors. Check these reference values."
    )
