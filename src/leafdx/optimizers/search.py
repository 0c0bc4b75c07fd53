"""The state that every optimizer works on: bounds, a random generator and an evaluation budget."""

from collections.abc import Callable

import numpy as np

from leafdx.runtime.errors import LeafdxError

CostFunction = Callable[[np.ndarray], np.ndarray]  # from positions (n, d) to costs (n,)


class SearchState:
    """Evaluates populations, counts the evaluations and tracks the best position."""

    def __init__(
        self, cost: CostFunction, lower: np.ndarray, upper: np.ndarray, budget: int, seed: int
    ) -> None:
        self._compute_costs, self.lower, self.upper = cost, lower, upper
        self.budget, self.evaluation_count = budget, 0
        self.rng = np.random.default_rng(seed)
        self.best_position, self.best_cost = lower, np.inf

    @property
    def progress(self) -> float:
        """The fraction of the budget that is used: the papers' t / T."""
        return self.evaluation_count / self.budget

    def sample_uniform(self, *shape: int) -> np.ndarray:
        return self.rng.random(shape, dtype=self.lower.dtype)

    def sample_normal(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape, dtype=self.lower.dtype)

    def sample_positions(self, count: int) -> np.ndarray:
        return self.lower + self.sample_uniform(count, len(self.lower)) * (self.upper - self.lower)

    def evaluate_positions(self, positions: np.ndarray) -> np.ndarray:
        """Clip ``positions`` (n, d) to the bounds, in place, and return their costs (n,) from one call.

        A NaN cost, and the cost of a position beyond the budget, is infinity.
        """
        np.clip(positions, self.lower, self.upper, out=positions)
        costs = np.full(len(positions), np.inf)
        if count := min(len(positions), self.budget - self.evaluation_count):
            batch = positions[:count]
            batch.flags.writeable = False
            batch_costs = np.asarray(self._compute_costs(batch), dtype=np.float64)
            if batch_costs.shape != (count,):
                raise LeafdxError(
                    f"cost returned the shape {batch_costs.shape} for {count} positions. "
                    "Return one cost for each row, or pass batched=False."
                )
            costs[:count] = np.where(np.isnan(batch_costs), np.inf, batch_costs)
            self.evaluation_count += count
        if costs[best_index := costs.argmin()] < self.best_cost:
            self.best_position, self.best_cost = positions[best_index].copy(), float(costs[best_index])
        return costs
