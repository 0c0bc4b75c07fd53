"""The default method for the traits of spectra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from leafdx.graphs.operators import ChainSum, Logarithm, OperatorChain, RowNormalization
from leafdx.methods.regression.base import RegressionFit, SpectrumRegressor
from leafdx.methods.regression.ensemble import Kernel, Member, fit_ensemble
from leafdx.methods.spectra.ensemble import build_savitzky_golay_operator

_ZONE_COUNT = 3
# Pretreatment, kernel, whether bands are standardized, and zone of the wavelength range (None for all).
_MEMBERS: list[tuple[str, Kernel, bool, int | None]] = [
    ("none", "linear", False, None),
    ("D1(5)", "linear", False, None),
    ("D1(15)", "linear", False, None),
    ("D1(15)", "linear", True, None),
    ("log + D1(15)", "linear", True, None),
    ("D1(5)", "relevance", True, None),
    ("log + D1(5)", "Matérn", True, None),
    ("SNV + D1(15)", "Matérn", True, None),
    ("SNV + D2(7)", "Matérn", True, None),
    ("log + D2(15)", "Matérn", False, None),
    ("D1(5)", "Matérn", True, 0),
    ("D1(5)", "Matérn", True, 1),
    ("D1(5)", "Matérn", True, 2),
]


@dataclass(eq=False)
class EnsembleRegressor(SpectrumRegressor):
    """``members_`` holds, for each trait, the weight of each selected member by name."""

    stored_keys: ClassVar[Mapping[str, str]] = {"members_": "members_"}

    def fit_grid_chain(
        self, rows: np.ndarray, grid: np.ndarray, targets: np.ndarray, groups: np.ndarray
    ) -> RegressionFit:
        members = list_members(rows, grid)
        chains, out_of_fold, self.members_ = fit_ensemble(members, rows, targets, groups, self.seed)
        return (ChainSum(chains),), out_of_fold


def list_members(rows: np.ndarray, grid: np.ndarray) -> list[Member]:
    """Return the members for ``rows`` (n, len(grid)). Only positive rows get those with logarithms."""
    steps: dict[str, OperatorChain] = {"none": (), "SNV": (RowNormalization(),)}
    for deriv, window in ((1, 5), (1, 15), (2, 7), (2, 15)):
        steps[f"D{deriv}({window})"] = (build_savitzky_golay_operator(grid, window, deriv),)
    if np.quantile(rows, 0.01) > 0:
        steps["log"] = (Logarithm(0.01 * float(np.median(rows))),)
    members = {}
    for pretreatment, kernel, standardize, zone in _MEMBERS:
        names = [name for name in pretreatment.split(" + ") if name in steps]
        low, high = (0, 1) if zone is None else (zone / _ZONE_COUNT, (zone + 1) / _ZONE_COUNT)
        name = f"{' + '.join(names)}: {kernel}" + ("" if standardize else ", unscaled")
        if zone is not None:
            name += ", {:.0f}-{:.0f} nm".format(*np.interp([low, high], [0, 1], grid[[0, -1]]))
        chain = tuple(operator for step in names for operator in steps[step])
        members[name] = Member(name, chain, kernel, standardize, (low, high))
    return list(members.values())
