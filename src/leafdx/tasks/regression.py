"""Numeric traits: their scale, their prediction intervals and their trained range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leafdx.data.issues import INVALID_SCAN_CODES, Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.training_set import TrainingSet
from leafdx.data.traits import INTERVAL_COVERAGE, format_trait_value, get_decimal_count, list_trait_columns
from leafdx.runtime.errors import LeafdxError

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

MIN_VALUE_COUNT = 5
_MIN_CONFORMAL_COUNT = 19  # with fewer residuals, the quantile would be the largest one or beyond it


@dataclass(frozen=True, eq=False)
class RegressionTask:
    """Each field has one entry for each trait. An estimator's targets and scores are standardized values."""

    names: list[str]
    means: list[float]
    stds: list[float]
    minimums: list[float]
    maximums: list[float]
    half_widths: list[float] = field(default_factory=list)  # of the prediction interval

    @classmethod
    def from_training_set(cls, training_set: TrainingSet) -> Self:
        """Return the uncalibrated task. Raise if a trait cannot be learned."""
        names, values = list(training_set.targets), training_set.stack_targets()
        if len(set(columns := list_trait_columns(names))) < len(columns):
            column = next(each for each in columns if columns.count(each) > 1)
            raise LeafdxError(f"Two traits would share the result column {column!r}. Rename one of them.")
        for name, cells in zip(names, values.T, strict=True):
            present = cells[~np.isnan(cells)]
            if len(present) < MIN_VALUE_COUNT:
                raise LeafdxError(
                    f"The trait {name!r} has {len(present)} usable values; expected at least "
                    f"{MIN_VALUE_COUNT}, and 50 or more for a useful model."
                )
            if not np.ptp(present):
                raise LeafdxError(f"Every value of the trait {name!r} is {present[0]:g}; expected a range.")
        statistics = (np.nanmean, np.nanstd, np.nanmin, np.nanmax)
        return cls(names, *(function(values, axis=0).tolist() for function in statistics))

    @cached_property
    def columns(self) -> list[str]:
        return list_trait_columns(self.names)

    @cached_property
    def _floors(self) -> np.ndarray:
        """A trait without negative examples gets no negative value or bound."""
        return np.where(np.array(self.minimums) < 0, -np.inf, 0)

    def encode_targets(self, training_set: TrainingSet) -> np.ndarray:
        """Return the standardized values, shape (example_count, trait_count), with NaN for a blank."""
        return (training_set.stack_targets() - self.means) / self.stds

    def calibrate_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return the values of ``scores`` (n, trait_count), in the traits' units."""
        return np.maximum(scores * np.array(self.stds) + self.means, self._floors)

    def fit_calibration(self, residuals: np.ndarray) -> Self:
        """Return a copy with the intervals of out-of-fold ``residuals`` (n, trait_count), NaN for a blank."""
        columns = (column[~np.isnan(column)] for column in residuals.T)
        return replace(self, half_widths=list(map(_estimate_half_width, columns)))

    def compute_intervals(
        self, values: np.ndarray, margins: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return both ends of the intervals of ``values`` (n, trait_count); see `Region.trait_margins`."""
        half_widths = np.hypot(self.half_widths, margins)
        return np.maximum(values - half_widths, self._floors), values + half_widths

    def apply_decision_rules(
        self, predictions: Sequence[Prediction], values: np.ndarray, margins: np.ndarray | float = 0.0
    ) -> None:
        """Set each prediction's ``outputs`` from its row of ``values``, and flag one beyond the range."""
        cells = np.stack([values, *self.compute_intervals(values, margins)], axis=2)
        for index, std in enumerate(self.stds):
            cells[:, index] = cells[:, index].round(get_decimal_count(std))
        for prediction, row in zip(predictions, cells.reshape(len(cells), -1).tolist(), strict=True):
            prediction.outputs = dict(zip(self.columns, row, strict=True))
        for row, index in np.argwhere((values < self.minimums) | (values > self.maximums)).tolist():
            limits = map(format_trait_value, (self.minimums[index], self.maximums[index]))
            predictions[row].issues += (Issue(IssueCode.OUT_OF_RANGE, (self.names[index], *limits)),)

    def withhold_outputs(self, predictions: Sequence[Prediction]) -> None:
        """Empty the outputs of each prediction that is not of a readable leaf."""
        for prediction in predictions:
            if prediction.status in ("error", "not_a_leaf") or (
                prediction.issues and any(issue.code in INVALID_SCAN_CODES for issue in prediction.issues)
            ):
                prediction.outputs = dict.fromkeys(self.columns)
                prediction.issues = tuple(i for i in prediction.issues if i.code != IssueCode.OUT_OF_RANGE)

    def add_to_graph(self, graph: GraphBuilder, scores: str, margins: str | None = None) -> str:
        """Add the values and the intervals as graph outputs; return whether a row is out of range (n,)."""
        node, floors = graph.add_node, self._floors.astype(np.float32)
        values = node("Max", node("Add", node("Mul", scores, self.stds), self.means), floors)
        half_widths = graph.add_constant(self.half_widths)
        if margins:
            squares = node("Mul", half_widths, half_widths), node("Mul", margins, margins)
            half_widths = node("Sqrt", node("Add", *squares))
        lows = node("Max", node("Sub", values, half_widths), floors)
        for suffix, value in {
            "": values,
            "_low": lows,
            "_high": node("Add", values, half_widths),
        }.items():
            graph.add_output(f"traits{suffix}", value, np.float32, [None, len(self.names)])
        is_outside = node("Or", node("Less", values, self.minimums), node("Greater", values, self.maximums))
        return node("ReduceMax", graph.add_cast(is_outside, np.float32), [1], keepdims=0)

    def get_metadata(self) -> dict[str, Any]:
        """Return the JSON values that a program needs to interpret `add_to_graph`'s outputs."""
        return {
            "traits": self.names,
            "trait_ranges": list(zip(self.minimums, self.maximums, strict=True)),
            "trait_decimals": list(map(get_decimal_count, self.stds)),
        }


def _estimate_half_width(residuals: np.ndarray) -> float:
    """Return the conformal quantile of the absolute ``residuals`` or, if they are few, Student's."""
    if (count := len(residuals)) >= _MIN_CONFORMAL_COUNT:
        return float(np.sort(abs(residuals))[math.ceil(INTERVAL_COVERAGE * (count + 1)) - 1])
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + INTERVAL_COVERAGE) / 2) * np.sqrt(np.square(residuals).mean()))
