"""The optimizers with which the LSTM paper compares SI-BMO, and random search."""

import math
from collections.abc import Iterator

import numpy as np

from leafdx.optimizers.search import SearchState

_MUTATION_PROBABILITY = 0.06  # for each coordinate, in Poor and Rich Optimization
_MUTATION_STD = 0.05  # as a fraction of the bounds' width


def run_cat_and_mouse(search: SearchState, positions: np.ndarray, costs: np.ndarray) -> Iterator[None]:
    """The Cat and Mouse Based Optimizer (CMBO).

    Each of the worse half (cats) moves toward one of the better half (mice). A mouse moves toward a random
    member if that is better, and otherwise away from it.
    """
    count, mouse_count = len(positions), len(positions) // 2
    while True:
        order = costs.argsort()
        positions, costs = positions[order], costs[order]
        mouse_targets = search.rng.integers(count, size=mouse_count)
        targets = np.concatenate([mouse_targets, search.rng.integers(mouse_count, size=count - mouse_count)])
        signs = np.where(costs[targets] <= costs, 1, -1).astype(positions.dtype)[:, None]
        intensity = search.rng.integers(1, 3, size=(count, 1)).astype(positions.dtype)
        directions = positions[targets] - intensity * positions
        candidates = positions + search.sample_uniform(*positions.shape) * directions * signs
        candidate_costs = search.evaluate_positions(candidates)
        is_better = candidate_costs < costs
        positions[is_better], costs[is_better] = candidates[is_better], candidate_costs[is_better]
        yield


def run_poor_and_rich(search: SearchState, positions: np.ndarray, costs: np.ndarray) -> Iterator[None]:
    """Poor and Rich Optimization (PRO): the better half (rich) moves away from the rest, which follows it."""
    count, shape = len(positions), positions.shape
    while True:
        survivors = costs.argsort(kind="stable")[:count]
        positions, costs = positions[survivors], costs[survivors]
        rich, poor = np.split(positions, [count // 2])
        pattern = (rich[0] + rich.mean(axis=0) + rich[-1]) / 3
        candidates = positions + search.sample_uniform(*shape) * np.vstack([rich - poor[0], pattern - poor])
        noise = search.sample_normal(*shape) * _MUTATION_STD * (search.upper - search.lower)
        candidates += noise * (search.sample_uniform(*shape) < _MUTATION_PROBABILITY)
        costs = np.concatenate([costs, search.evaluate_positions(candidates)])
        positions = np.vstack([positions, candidates])
        yield


def run_salp_swarm(search: SearchState, positions: np.ndarray, costs: np.ndarray) -> Iterator[None]:
    """The Salp Swarm Algorithm, which is our interpretation of the paper's "SSO".

    Leaders are sampled around the best position in a shrinking radius; each follower averages its position
    with its predecessor's.
    """
    leader_count = len(positions) // 2
    while True:
        radius = 2 * math.exp(-((4 * search.progress) ** 2))
        signs = np.sign(search.sample_uniform(leader_count, positions.shape[1]) - 0.5)
        # The published step, (ub - lb) r + lb, for the same bounds centred on zero.
        steps = (search.upper - search.lower) * (search.sample_uniform(*signs.shape) - 0.5)
        positions[:leader_count] = search.best_position + signs * radius * steps
        for index in range(leader_count, len(positions)):
            positions[index] = (positions[index] + positions[index - 1]) / 2
        search.evaluate_positions(positions)
        yield


def run_random_search(search: SearchState, positions: np.ndarray, costs: np.ndarray) -> Iterator[None]:
    while True:
        search.evaluate_positions(search.sample_positions(len(positions)))
        yield
