"""The statistics of `summarise`: one row for each group and time, and a ranking of the groups."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from leafdx.data.summary_tables import SummaryTable
from leafdx.surveys.assessment_times import AssessmentTime
from leafdx.surveys.progress_curves import Curve, compute_cumulative_audpc, compute_mean_levels, rank_scores
from leafdx.surveys.summary import SurveySummary
from leafdx.surveys.trial_reading import Group, Trial
from leafdx.training.intervals import Interval, compute_grouped_interval

_STATISTIC_COLUMNS = (
    *("sample_count", "plant_count", "unanswered_percent"),
    *("incidence_percent", "incidence_percent_low", "incidence_percent_high"),
    *("possible_percent_low", "possible_percent_high"),
)


def compute_incidence_interval(summary: SurveySummary, diagnoses: Collection[str]) -> Interval | None:
    """Return the 95% interval of the answered fraction with one of ``diagnoses``, with plants as clusters."""
    plants = summary.count_plants(diagnoses)
    return _compute_cached_interval(tuple(sorted(plants.items()))) if plants else None


@lru_cache(maxsize=1 << 14)
def _compute_cached_interval(plants: tuple[tuple[tuple[int, int], int], ...]) -> Interval:
    """``plants`` pairs each (case count, sample count) with the number of plants that have it."""
    cases, sizes = np.repeat([pair for pair, _ in plants], [count for _, count in plants], axis=0).T
    groups = np.repeat(np.arange(len(sizes)), sizes)
    is_case = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups] < cases[groups]
    return compute_grouped_interval(is_case, groups)


@dataclass(frozen=True)
class Ranking:
    """``scores`` are in percent, by group, from the least diseased. A group without a score is absent."""

    quantity: str  # "severity" or "incidence"
    is_audpc: bool  # whether a score is an AUDPC per day
    common_days: float | None  # the period that the AUDPCs cover, if all groups share one
    scores: dict[Group, float]
    ranks: dict[Group, int]


class TrialStatistics:
    """Overall incidence requires ``healthy_classes``; without any, only each class has an incidence."""

    def __init__(self, trial: Trial, healthy_classes: Collection[str]) -> None:
        self.trial, self.healthy_classes = trial, healthy_classes
        self.total = SurveySummary()
        self.series = defaultdict[Group, dict[AssessmentTime | None, SurveySummary]](dict)
        for group, time in sorted(trial.summaries, key=_get_sort_key):
            self.series[group][time] = trial.summaries[group, time]
            self.total.merge(trial.summaries[group, time])
        self.diagnoses_by_disease = self.total.group_diagnoses(healthy_classes)
        self.diseased = frozenset(self.total.list_diseased_diagnoses(healthy_classes))
        self.curves = {
            "severity": self._build_curves(SurveySummary.compute_severity),
            "incidence": self._build_curves(self.compute_incidence),
        }
        self.ranking = self._rank_groups()

    def compute_incidence(self, summary: SurveySummary) -> float | None:
        return summary.compute_incidence(self.diseased).estimate if self.healthy_classes else None

    def build_table(self) -> SummaryTable:
        """Return the rows, with percentages rounded to four decimals."""
        trial, rows = self.trial, []
        statistic_columns = [*self._list_statistic_columns(), "audpc", "incidence_audpc", "rank"]
        key_columns = [*trial.group_columns, *filter(None, [trial.time_column])]
        for group, series in self.series.items():
            audpcs = [compute_cumulative_audpc(curves[group]) for curves in self.curves.values()]
            for time, summary in series.items():
                time_cells = [time and time.value] if trial.time_column else []
                areas = [_round_value(audpc.get(time.days) if time else None) for audpc in audpcs]
                cells = [*self._compute_statistics(summary), *areas, self.ranking.ranks.get(group)]
                rows.append([*(value or None for value in group), *time_cells, *cells])
        key_columns = [f"input_{name}" if name in statistic_columns else name for name in key_columns]
        return SummaryTable([*key_columns, *statistic_columns], rows)

    def build_total_row(self) -> dict[str, Any]:
        """Return the statistics of all groups and times together."""
        return dict(zip(self._list_statistic_columns(), self._compute_statistics(self.total), strict=True))

    def _list_statistic_columns(self) -> list[str]:
        disease_columns = (f"incidence_{disease}_percent" for disease in self.diagnoses_by_disease)
        trait_columns = (f"mean_{column}" for column in self.trial.trait_columns)
        return [
            *_STATISTIC_COLUMNS,
            *disease_columns,
            *trait_columns,
            "measured_count",
            "mean_severity_percent",
        ]

    def _compute_statistics(self, summary: SurveySummary) -> list[Any]:
        fractions: list[float | None] = [summary.unanswered_fraction]
        if self.healthy_classes:
            incidence = summary.compute_incidence(self.diseased)
            interval = compute_incidence_interval(summary, self.diseased) or (None, None)
            fractions += [incidence.estimate, *interval, incidence.low, incidence.high]
        else:
            fractions += [None] * 5
        for diagnoses in self.diagnoses_by_disease.values():
            fractions.append(summary.compute_incidence(diagnoses).estimate if summary.is_diagnosed else None)
        return [
            *(summary.sample_count, summary.count_plants(()).total()),
            *(_round_value(fraction, 100) for fraction in fractions),
            *(_round_mean(summary.compute_trait_mean(column)) for column in self.trial.trait_columns),
            *(summary.measured_counts.total(), _round_value(summary.compute_severity(), 100)),
        ]

    def _build_curves(self, compute_fraction: Callable[[SurveySummary], float | None]) -> dict[Group, Curve]:
        return {
            group: {
                time.days: 100 * fraction
                for time, summary in series.items()
                if time and (fraction := compute_fraction(summary)) is not None
            }
            for group, series in self.series.items()
        }

    def _rank_groups(self) -> Ranking:
        quantity = "severity" if self.total.measured_counts else "incidence"
        scores, common_days = compute_mean_levels(self.curves[quantity])
        if not (is_audpc := bool(scores)):
            for group, series in self.series.items():
                pooled = SurveySummary()
                for summary in series.values():
                    pooled.merge(summary)
                value = (
                    pooled.compute_severity() if quantity == "severity" else self.compute_incidence(pooled)
                )
                if value is not None:
                    scores[group] = 100 * value
        scores = {group: scores[group] for group in sorted(scores, key=scores.__getitem__) if any(group)}
        ranks = dict(zip(scores, rank_scores(list(scores.values())), strict=True))
        return Ranking(quantity, is_audpc, common_days, scores, ranks)


def _round_value(value: float | None, factor: float = 1) -> float | None:
    return None if value is None else round(factor * value, 4) + 0.0  # the addition normalizes -0.0


def _round_mean(value: float | None) -> float | None:
    """Keep six significant digits, since a trait may have any scale."""
    return None if value is None else float(f"{value:.6g}")


def _get_sort_key(key: tuple[Group, AssessmentTime | None]) -> tuple[Any, ...]:
    """Sort ``G2`` before ``G10``, and missing values last."""
    group, time = key
    padded = [(not text, re.sub(r"\d+", lambda match: match[0].zfill(20), text.casefold())) for text in group]
    return padded, group, time is None, time
