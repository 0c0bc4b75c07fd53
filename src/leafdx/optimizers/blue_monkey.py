"""Blue Monkey Optimization (Mahmood and Al-Khateeb 2019), and the LSTM paper's self-improved SI-BMO."""

from collections.abc import Iterator

import numpy as np

from leafdx.optimizers.search import SearchState

_ADULT_TEAM_COUNT = 5
_INERTIA = 0.7
_MIN_WEIGHT, _MAX_WEIGHT = 4.0, 6.0
_LEVY_BETA, _LEVY_SIGMA = 1.5, 0.6965745
_LEVY_SCALE = 0.01  # of the bounds' width


def run_blue_monkey(search: SearchState, positions: np.ndarray, costs: np.ndarray) -> Iterator[None]:
    """Five teams of adults and one of children. Each member accelerates toward its team's best position."""
    return _run_generations(search, positions, costs, is_improved=False)


def run_si_bmo(search: SearchState, positions: np.ndarray, costs: np.ndarray) -> Iterator[None]:
    """Blue Monkey with a Lévy step for the adults, and a logistic map for the children's random numbers."""
    return _run_generations(search, positions, costs, is_improved=True)


def sample_levy_steps(search: SearchState, *shape: int) -> np.ndarray:
    """Sample heavy-tailed steps by Mantegna's method. Their scale halves over the search."""
    divisors = np.maximum(np.abs(search.sample_normal(*shape)), 1e-12) ** (1 / _LEVY_BETA)
    return (2 - search.progress) * _LEVY_SIGMA * search.sample_normal(*shape) / divisors


def iterate_logistic_map(search: SearchState, *shape: int) -> Iterator[np.ndarray]:
    """Yield chaotic numbers in (0, 1) indefinitely. An orbit that reaches a fixed point is reinitialized."""
    state = search.sample_uniform(*shape)
    while True:
        state = 4 * state * (1 - state)
        is_degenerate = (state <= 0) | (state >= 1) | (state == 0.75)
        state[is_degenerate] = 0.01 + 0.2 * search.sample_uniform(int(is_degenerate.sum()))
        yield state


def _run_generations(
    search: SearchState, positions: np.ndarray, costs: np.ndarray, is_improved: bool
) -> Iterator[None]:
    *adult_teams, children = teams = np.array_split(np.arange(len(positions)), _ADULT_TEAM_COUNT + 1)
    adult_count, dimension_count = children[0], positions.shape[1]
    width = search.upper - search.lower
    velocities = search.sample_uniform(*positions.shape)
    chaotic_numbers = iterate_logistic_map(search, len(children), dimension_count)
    # Each team's leader is its best position so far, the paper's "Current Best".
    leaders, leader_costs = positions.copy(), np.full(len(teams), np.inf)
    weights = np.empty((len(positions), 1), positions.dtype)
    while True:
        for team in adult_teams:
            swap = [team[costs[team].argmax()], children[costs[children].argmin()]]
            if costs[swap[1]] < costs[swap[0]]:
                for values in (positions, costs, velocities):
                    values[swap] = values[swap[::-1]]
        for team_index, team in enumerate(teams):
            ranked = team[costs[team].argsort(kind="stable")]
            if costs[ranked[0]] < leader_costs[team_index]:
                leaders[team], leader_costs[team_index] = positions[ranked[0]], costs[ranked[0]]
            # Weights fall with rank, and the leader's is the maximum, so that no member is repelled.
            weights[ranked, 0] = _MIN_WEIGHT + (_MAX_WEIGHT - _MIN_WEIGHT) / np.arange(2, len(team) + 2)
        attractions, step_sizes = search.sample_uniform(2, *positions.shape)
        if is_improved:
            attractions[adult_count:], step_sizes[adult_count:] = next(chaotic_numbers), next(chaotic_numbers)
        velocities = _INERTIA * velocities + (_MAX_WEIGHT - weights) * attractions * (leaders - positions)
        positions = positions + velocities * step_sizes
        if is_improved:
            positions[:adult_count] += (
                _LEVY_SCALE * width * sample_levy_steps(search, int(adult_count), dimension_count)
            )
        costs = search.evaluate_positions(positions)
        yield
