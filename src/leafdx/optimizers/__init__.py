"""Metaheuristics that minimise any function, evaluating a whole population in one call.

>>> result = minimise(lambda x: ((x - 1) ** 2).sum(axis=1), [-5, -5], [5, 5], method="si-bmo")
>>> result.best.round(1)
array([1., 1.])
"""

from leafdx.optimizers.minimization import OPTIMIZERS, OptimizationResult, minimise
from leafdx.optimizers.search import SearchState

__all__ = ["OPTIMIZERS", "OptimizationResult", "SearchState", "minimise"]
