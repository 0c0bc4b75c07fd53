"""The test predictions of one numeric trait, and their published figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from leafdx.data.predictions import Prediction
from leafdx.data.traits import list_trait_columns
from leafdx.metrics import compute_regression_metrics
from leafdx.training.intervals import Interval

GROUP_FIGURE_KEYS = ("tested", "rmse", "r2", "bias", "rpd", "coverage")
TRAIT_SCORE_KEYS = (
    *("trait", "method", *GROUP_FIGURE_KEYS, "rmse_interval", "interval_width", "ok"),
    *("by", "within_group_r2", "per_group"),
)
_BOOTSTRAP_COUNT = 500


class TraitArrays(NamedTuple):
    """Parallel arrays of shape (n,), one entry for each tested value."""

    rows: np.ndarray  # indices into the protocol's samples
    measured: np.ndarray
    predicted: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    is_ok: np.ndarray

    @classmethod
    def from_predictions(cls, trait: str, predictions: Sequence[tuple[int, Prediction]]) -> Self:
        """Convert the (row, prediction) pairs that have both a measured and a predicted value."""
        columns = list_trait_columns([trait])
        records = [
            (row, each.sample.targets[trait], *map(each.outputs.get, columns), each.status == "ok")
            for row, each in predictions
            if trait in each.sample.targets and each.outputs.get(columns[0]) is not None
        ]
        rows, measured, predicted, lows, highs, is_ok = np.array(records, np.float64).reshape(-1, 6).T
        return cls(rows.astype(np.int64), measured, predicted, lows, highs, is_ok > 0)

    @property
    def is_covered(self) -> np.ndarray:
        return (self.lows <= self.measured) & (self.measured <= self.highs)


@dataclass(repr=False)
class TraitScore:
    """The figures of one trait and one method. They count every predicted value, whatever its status."""

    trait: str
    method: str
    tested: int
    rmse: float  # RMSECV or, on a test set, RMSEP
    r2: float
    bias: float  # the mean of predicted minus measured
    rpd: float
    coverage: float  # of the 90% intervals
    rmse_interval: Interval  # 95%, by a bootstrap over independent groups
    interval_width: float  # the mean
    ok: float  # the share of the status `ok`
    predictions: TraitArrays
    group_names: np.ndarray  # each prediction's cell of the column `by`, shape (n,)
    by: str | None = None
    within_group_r2: float = math.nan  # against predicting each group's own mean
    per_group: dict[str, dict[str, float]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<TraitScore {self.trait}, {self.method}: RMSE {self.rmse:.4g}, R² {self.r2:.3f}>"

    def list_records(self) -> list[dict[str, Any]]:
        """Return the rows of the table outputs: all values, and then each group."""
        names = {"trait": self.trait, "method": self.method}
        overall = names | {"group": None} | {key: getattr(self, key) for key in GROUP_FIGURE_KEYS}
        overall["rmse_low"], overall["rmse_high"] = self.rmse_interval
        overall |= {key: getattr(self, key) for key in ("interval_width", "ok", "within_group_r2")}
        return [overall, *(names | {"group": name} | figures for name, figures in self.per_group.items())]


def compute_trait_score(
    trait: str, method: str, arrays: TraitArrays, groups: np.ndarray, by: str | None, cells: np.ndarray
) -> TraitScore:
    """Score ``arrays``. The split ``groups`` and the ``cells`` of the column ``by`` are indexed by row."""
    names = cells[arrays.rows]
    score = TraitScore(
        trait,
        method,
        **_compute_figures(arrays),
        rmse_interval=_bootstrap_rmse(arrays.predicted - arrays.measured, groups[arrays.rows]),
        interval_width=float((arrays.highs - arrays.lows).mean()),
        ok=float(arrays.is_ok.mean()),
        predictions=arrays,
        group_names=names,
    )
    if by:
        within_squares = 0.0
        for name in np.unique(names).tolist():
            subset = TraitArrays(*(array[names == name] for array in arrays))
            score.per_group[name] = _compute_figures(subset)
            within_squares += np.square(subset.measured - subset.measured.mean()).sum() * bool(
                np.ptp(subset.measured)
            )
        score.by = by
        score.within_group_r2 = float(1 - score.tested * score.rmse**2 / (within_squares or math.nan))
    return score


def _compute_figures(arrays: TraitArrays) -> dict[str, Any]:
    metrics = compute_regression_metrics(arrays.measured, arrays.predicted)
    return {"tested": len(arrays.rows), **metrics, "coverage": float(arrays.is_covered.mean())}


def _bootstrap_rmse(errors: np.ndarray, groups: np.ndarray) -> Interval:
    indices = np.unique(groups, return_inverse=True)[1]
    squares, sizes = np.bincount(indices, np.square(errors)), np.bincount(indices)
    if len(sizes) < 2:
        return math.nan, math.nan
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(_BOOTSTRAP_COUNT))
    low, high = np.sqrt(
        np.quantile([squares[draw].sum() / sizes[draw].sum() for draw in draws], [0.025, 0.975])
    )
    return float(low), float(high)
