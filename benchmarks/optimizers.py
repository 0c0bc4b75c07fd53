"""The optimizers against random search, the speed-up of batched costs, and handcrafted feature speed.

    python -m benchmarks.optimizers

Speeds are in CPU time on one core.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from leafdx.cli.console import print_table
from leafdx.methods.networks.recurrent import RecurrentNetwork, WeightObjective
from leafdx.optimizers import OPTIMIZERS, minimise
from leafdx.photos.decoding import read_photo
from leafdx.photos.handcrafted import HandcraftedExtractor
from scripts.benchmark_data import load_crop_photos

SEEDS = range(10)


def compute_sphere(shift: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.square(x - shift).sum(axis=-1)


def compute_rastrigin(shift: np.ndarray, x: np.ndarray) -> np.ndarray:
    return compute_sphere(shift, x) + (10 - 10 * np.cos(2 * np.pi * (x - shift))).sum(axis=-1)


OBJECTIVES = {"sphere": compute_sphere, "rastrigin": compute_rastrigin}


def measure_cpu_seconds(function: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(function, timer=time.process_time, number=number, repeat=3)) / number


def measure_mean_cost(method: str, objective_name: str, dimensions: int) -> str:
    bound, costs = np.full(dimensions, 5.12), []
    for seed in SEEDS:
        shift = np.random.default_rng([seed, 1]).uniform(-3, 3, dimensions)
        objective = partial(OBJECTIVES[objective_name], shift)
        costs.append(minimise(objective, -bound, bound, method=method, seed=seed).cost)
    return f"{np.mean(costs):.3g}"


def measure_batching(
    name: str, cost: Callable[[np.ndarray], object], positions: np.ndarray, number: int
) -> list[str]:
    batched_seconds = measure_cpu_seconds(lambda: cost(positions), number)
    loop_seconds = measure_cpu_seconds(lambda: [cost(member) for member in positions[:, None]], number)
    return [
        name,
        str(len(positions)),
        f"{1000 * batched_seconds:.3g}",
        f"{loop_seconds / batched_seconds:.1f}x",
    ]


def measure_lstm_batching(hidden_size: int, population_size: int) -> list[str]:
    """Append the fraction of a call spent in the one matrix product that batching cannot avoid."""
    rng = np.random.default_rng(0)
    features, labels = rng.random((1536, 1620), np.float32), np.arange(1536) % 2
    objective = WeightObjective(
        RecurrentNetwork("lstm", features, 2, hidden_size), features, labels, refine=False
    )
    positions = rng.uniform(-5, 5, (population_size, len(objective.scales))).astype(np.float32)
    sequence = objective.sequence.cpu().flatten(0, 1)
    weights = torch.rand(population_size * 4 * hidden_size, sequence.shape[1])
    fraction = measure_cpu_seconds(lambda: weights @ sequence.T) / measure_cpu_seconds(
        lambda: objective(positions)
    )
    return [*measure_batching(f"LSTM, {hidden_size} units", objective, positions, 1), f"{fraction:.0%}"]


def main() -> None:
    torch.set_num_threads(1)
    cases = [(name, dimensions) for name in OBJECTIVES for dimensions in (10, 30)]
    print(f"Mean lowest cost over {len(SEEDS)} seeds and shifts, after 6000 evaluations:")
    header = ["optimiser", *(f"{name}, {dimensions}-D" for name, dimensions in cases)]
    print_table(
        header, [[method, *(measure_mean_cost(method, *case) for case in cases)] for method in OPTIMIZERS]
    )
    shift, points = np.ones(10), np.random.default_rng(0).uniform(-5, 5, (30, 10))
    rows = [
        [*measure_batching(name, partial(cost, shift), points, 200), "-"] for name, cost in OBJECTIVES.items()
    ]
    rows += [measure_lstm_batching(4, 60), measure_lstm_batching(64, 24)]
    print_table(["cost", "members", "ms a population", "faster than a loop", "matrix product's share"], rows)
    samples, extractor = load_crop_photos("apple", "train")[:200], HandcraftedExtractor()
    decoded = [read_photo(sample, extractor.decode_size) for sample in samples]
    feature_rate = len(samples) / measure_cpu_seconds(lambda: list(map(extractor.compute_features, decoded)))
    total_rate = len(samples) / measure_cpu_seconds(lambda: list(extractor.extract_features(samples)))
    print(f"Handcrafted features at 256 px: {feature_rate:.0f} photos/s; {total_rate:.0f} with decoding.")


if __name__ == "__main__":
    main()
