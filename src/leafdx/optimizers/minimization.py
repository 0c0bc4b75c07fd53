"""The entry point `minimise`, and the registry of optimizers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from leafdx.optimizers.baselines import (
    run_cat_and_mouse,
    run_poor_and_rich,
    run_random_search,
    run_salp_swarm,
)
from leafdx.optimizers.blue_monkey import run_blue_monkey, run_si_bmo
from leafdx.optimizers.search import SearchState
from leafdx.runtime.errors import LeafdxError

# A rule takes the search state, the initial positions (n, d) and their costs (n,),
# and yields after each generation.
UpdateRule = Callable[[SearchState, np.ndarray, np.ndarray], Iterator[None]]

OPTIMIZERS: dict[str, UpdateRule] = {
    "si-bmo": run_si_bmo,
    "blue-monkey": run_blue_monkey,
    "salp-swarm": run_salp_swarm,
    "cat-and-mouse": run_cat_and_mouse,
    "poor-and-rich": run_poor_and_rich,
    "random-search": run_random_search,
}
MIN_POPULATION_SIZE = 12  # two monkeys in each of six teams


@dataclass(frozen=True)
class OptimizationResult:
    """The best position found, and how the search converged."""

    best: np.ndarray  # shape (d,)
    cost: float
    history: np.ndarray  # the lowest cost so far, after the initial population and after each generation
    evaluations: np.ndarray  # the cumulative number of evaluations at each entry of `history`


def minimise(
    cost: Callable[[np.ndarray], Any],
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    method: str = "si-bmo",
    population: int = 30,
    evaluations: int = 6000,
    seed: int = 0,
    start: ArrayLike | None = None,
    batched: bool = True,
) -> OptimizationResult:
    """Minimise a function within box bounds.

    Parameters
    ----------
    cost : callable
        Maps positions (n, d) to costs (n,) or, if not ``batched``, one position (d,) to its cost.
    lower, upper : array-like of shape (d,)
        Float32 bounds give float32 positions.
    method : str
        A key of `OPTIMIZERS`.
    population, evaluations : int
        The number of positions evaluated in each generation, and in total.
    seed : int
    start : array-like of shape (d,), optional
        A member of the initial population, so the result's cost is never higher than its cost.
    batched : bool

    Returns
    -------
    OptimizationResult
    """
    if method not in OPTIMIZERS:
        raise LeafdxError(f"There is no optimizer {method!r}. Choose from: {', '.join(OPTIMIZERS)}.")
    validate_budget(population, evaluations)
    batched_cost = cost if batched else partial(np.apply_along_axis, cost, 1)
    search = SearchState(batched_cost, *_validate_bounds(lower, upper), evaluations, seed)
    positions = search.sample_positions(population)
    if start is not None:
        start = np.asarray(start)
        if start.shape != search.lower.shape or not np.all((search.lower <= start) & (start <= search.upper)):
            raise LeafdxError(f"start must have the shape {search.lower.shape} and lie within the bounds.")
        positions[0] = start
    generations = OPTIMIZERS[method](search, positions, search.evaluate_positions(positions))
    history, counts = [search.best_cost], [search.evaluation_count]
    while search.evaluation_count < evaluations:
        next(generations)
        history.append(search.best_cost)
        counts.append(search.evaluation_count)
    if search.best_cost == np.inf:
        raise LeafdxError("cost was NaN or infinite at every evaluated position. Check it and the bounds.")
    return OptimizationResult(search.best_position, search.best_cost, np.array(history), np.array(counts))


def validate_budget(population: int, evaluations: int) -> None:
    if not MIN_POPULATION_SIZE <= population <= evaluations:
        raise LeafdxError(
            f"population={population} must be at least {MIN_POPULATION_SIZE}, "
            f"and at most evaluations={evaluations}."
        )


def _validate_bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.atleast_1d(lower), np.atleast_1d(upper)
    dtype = np.float32 if low.dtype == high.dtype == np.float32 else np.float64
    low, high = low.astype(dtype), high.astype(dtype)
    if low.shape != high.shape or low.ndim != 1 or not low.size:
        raise LeafdxError(f"lower and upper must have one shape (d,); got {low.shape} and {high.shape}.")
    if not (np.isfinite(high - low).all() and (low <= high).all()):
        raise LeafdxError("The bounds must be finite, with lower <= upper in every dimension.")
    return low, high
