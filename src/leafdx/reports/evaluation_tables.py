"""An evaluation as formatted tables, for the terminal and the HTML report."""

from collections.abc import Mapping, Sequence

from leafdx.data.traits import format_trait_value
from leafdx.evaluation.scores import Evaluation, Score
from leafdx.evaluation.trait_scores import GROUP_FIGURE_KEYS, TraitScore
from leafdx.tables.formatting import format_decimal, format_percent

type TextTable = tuple[list[str], list[list[str]]]  # header and rows
_MAX_PRINTED_GROUP_COUNT = 30  # of a trait; the output files have all


def format_heading(evaluation: Evaluation) -> str:
    """Return the text above the tables of `build_summary_tables`."""
    episode_count = max((score.episodes or 0 for score in evaluation.results), default=0)
    suffix = f"; with few examples, of the mean over {episode_count} draws" if episode_count else ""
    return f"{evaluation.description}\nBrackets hold 95% intervals{suffix}."


def build_summary_tables(evaluation: Evaluation) -> list[TextTable]:
    """Return the overview and, if there is only one score, its class and group tables; then the traits."""
    tables = [build_overview_table(scores := evaluation.results)]
    if len(scores) == 1:
        tables += [build_class_table(scores[0], brief=True), build_group_table(scores[0])]
    grouped = [score for score in evaluation.traits if len(score.per_group) <= _MAX_PRINTED_GROUP_COUNT]
    tables += [build_trait_table(evaluation), build_trait_group_table(evaluation, grouped)]
    return [table for table in tables if table[1]]


def build_overview_table(scores: Sequence[Score]) -> TextTable:
    return ["method", "per class", "balanced accuracy", "accuracy", "ok", "ok is right"], [
        [
            score.method,
            str(score.shots or "all"),
            format_percent(score.balanced_accuracy, score.balanced_accuracy_interval),
            format_percent(score.accuracy, score.accuracy_interval),
            format_percent(score.statuses["ok"]),
            format_percent(score.ok_accuracy),
        ]
        for score in scores
    ]


def build_calibration_table(scores: Sequence[Score]) -> TextTable:
    return ["method", "per class", *scores[0].statuses, "AUC", "calibration error"], [
        [
            score.method,
            str(score.shots or "all"),
            *map(format_percent, score.statuses.values()),
            *map(format_decimal, (score.auc, score.calibration_error)),
        ]
        for score in scores
    ]


def build_class_table(score: Score, *, brief: bool = False) -> TextTable:
    rate_keys = ["sensitivity", "precision"] + ([] if brief else ["specificity"])
    decimal_headings = [] if brief else ["F1", "MCC", "AUC"]
    return ["class", "tested", *rate_keys, *decimal_headings], [
        [
            name,
            str(values["tested"]),
            *(format_percent(values[key], values[f"{key}_interval"]) for key in rate_keys),
            *(format_decimal(values[heading.lower()]) for heading in decimal_headings),
        ]
        for name, values in score.per_class.items()
    ]


def build_group_table(score: Score) -> TextTable:
    return ["group", "tested", "balanced accuracy", "accuracy"], [
        [name, str(values["tested"]), *map(format_percent, (values["balanced_accuracy"], values["accuracy"]))]
        for name, values in score.per_group.items()
    ]


def build_trait_table(evaluation: Evaluation) -> TextTable:
    by, rows = next((score.by for score in evaluation.traits), None), []
    for score in evaluation.traits:
        tested, rmse, *others = _format_trait_figures({key: getattr(score, key) for key in GROUP_FIGURE_KEYS})
        rmse += " ({}-{})".format(*(format_trait_value(bound, 3) for bound in score.rmse_interval))
        within = [format_decimal(score.within_group_r2)] * bool(by)
        rows.append([score.trait, score.method, tested, rmse.removesuffix(" (---)"), *others, *within])
    return ["trait", "method", *_list_trait_headings(evaluation), *[f"R² within {by}"] * bool(by)], rows


def build_trait_group_table(evaluation: Evaluation, scores: Sequence[TraitScore]) -> TextTable:
    by = next((score.by for score in scores), None) or ""
    return ["trait", "method", by, *_list_trait_headings(evaluation)], [
        [score.trait, score.method, name, *_format_trait_figures(figures)]
        for score in scores
        for name, figures in score.per_group.items()
    ]


def _list_trait_headings(evaluation: Evaluation) -> list[str]:
    return ["tested", "RMSECV" if evaluation.is_cross_validated else "RMSEP", "R²", "bias", "RPD", "coverage"]


def _format_trait_figures(figures: Mapping[str, float]) -> list[str]:
    return [
        str(figures["tested"]),
        format_trait_value(figures["rmse"], 3),
        format_decimal(figures["r2"]),
        format_trait_value(figures["bias"], 2),
        format_trait_value(figures["rpd"], 3),
        format_percent(figures["coverage"]),
    ]
