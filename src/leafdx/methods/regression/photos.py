"""The method for the traits of photos, such as a severity score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from leafdx.graphs.operators import Affine, ChainSum
from leafdx.methods.regression.base import RegressionFit, Regressor
from leafdx.methods.regression.ensemble import Member, fit_ensemble

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_MIN_AREA_STD = 0.1  # of either term; a smaller spread is noise


@dataclass(eq=False)
class LesionAreaTerms:
    """Replaces the last column, a percentage or NaN, by the scaled percentage and its square root."""

    default_percent: float  # for a leaf without a clear outline
    factors: np.ndarray  # shape (2,)

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        """Give each term the total variance of the features."""
        percents = rows[~np.isnan(rows[:, -1]), -1]
        default_percent = float(np.median(percents)) if len(percents) else 0.0
        stds = cls(default_percent, np.ones(2))(rows[:, -1:]).std(axis=0)
        factors = np.sqrt(rows[:, :-1].var(axis=0).sum()) / np.maximum(stds, _MIN_AREA_STD)
        return cls(default_percent, factors)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        percents = np.nan_to_num(rows[:, -1:], nan=self.default_percent)
        return np.hstack([rows[:, :-1], np.hstack([percents, np.sqrt(percents)]) * self.factors])

    def add_to_graph(self, graph: GraphBuilder, rows: str) -> str:
        node = graph.add_node
        percents = node("Gather", rows, [-1], axis=1)
        percents = node("Where", node("IsNaN", percents), np.float64(self.default_percent), percents)
        terms = node("Mul", node("Concat", percents, node("Sqrt", percents), axis=1), self.factors)
        return node("Concat", node("Slice", rows, [0], [-1], [1]), terms, axis=1)


@dataclass(eq=False)
class PhotoRegressor(Regressor):
    """Bayesian ridge regressions on the default photo method's features, on the lesion area, and on both.

    ``coef_`` (feature_count, trait_count) holds the features' weights, for explanations.
    """

    stored_keys: ClassVar[Mapping[str, str]] = {"members_": "members_", "coef_": "coef_"}

    def fit_chain(self, rows: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> RegressionFit:
        terms, feature_count = LesionAreaTerms.fit(rows), rows.shape[1] - 1
        boundary = feature_count / (feature_count + 2)
        ranges = {"features": (0, boundary), "lesion area": (boundary, 1), "features and lesion area": (0, 1)}
        members = [Member(name, (), "linear", False, column_range) for name, column_range in ranges.items()]
        chains, out_of_fold, self.members_ = fit_ensemble(members, terms(rows), targets, groups, self.seed)
        matrix = np.sum([each.matrix for (each,) in chains if isinstance(each, Affine)], axis=0)
        self.coef_ = matrix[:feature_count].astype(np.float32)
        return (terms, ChainSum(chains)), out_of_fold
