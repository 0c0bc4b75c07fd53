import numpy as np
import pytest

from leafdx.optimizers import OPTIMIZERS, SearchState, minimise
from leafdx.optimizers.blue_monkey import iterate_logistic_map, sample_levy_steps
from leafdx.runtime.errors import LeafdxError

SHIFT = np.random.default_rng(0).uniform(-3, 3, 10)
BOUND = np.full(10, 5.12)
METAHEURISTICS = [name for name in OPTIMIZERS if name != "random-search"]


def compute_sphere(x):
    return np.square(x - SHIFT).sum(axis=-1)


def compute_rastrigin(x):
    return compute_sphere(x) + (10 - 10 * np.cos(2 * np.pi * (x - SHIFT))).sum(axis=-1)


@pytest.mark.parametrize("cost", [compute_sphere, compute_rastrigin])
@pytest.mark.parametrize("method", METAHEURISTICS)
def test_cost_is_below_random_search_at_equal_budget(method, cost):
    def compute_mean_cost(name):
        results = [minimise(cost, -BOUND, BOUND, method=name, evaluations=3000, seed=s) for s in range(5)]
        return np.mean([result.cost for result in results])

    assert compute_mean_cost(method) < 0.8 * compute_mean_cost("random-search")


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_evaluations_respect_bounds_and_budget(method):
    batches = []

    def compute_cost(positions):
        batches.append(positions.copy())
        return compute_sphere(positions)

    result = minimise(compute_cost, BOUND + 1, BOUND + 2, method=method, population=13, evaluations=200)
    assert [len(batch) for batch in batches] == [13] * 15 + [5]
    evaluated = np.vstack(batches)
    assert (evaluated >= BOUND + 1).all() and (evaluated <= BOUND + 2).all()
    assert result.cost == compute_sphere(evaluated).min() == compute_sphere(result.best)
    assert result.history.tolist() == [
        compute_sphere(evaluated[:count]).min() for count in result.evaluations
    ]


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_seed_determines_batched_and_unbatched_results(method):
    def find_best_position(**options):
        return minimise(
            compute_sphere, -BOUND, BOUND, method=method, evaluations=150, **options
        ).best.tolist()

    assert (
        find_best_position(seed=1) == find_best_position(seed=1, batched=False) != find_best_position(seed=2)
    )


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_start_is_retained_and_nan_is_ignored(method):
    def compute_cost(positions):
        assert positions.dtype == np.float32
        return np.where(positions[:, 0] > SHIFT[0] + 1, np.nan, compute_sphere(positions))

    bound = BOUND.astype(np.float32)
    assert minimise(compute_cost, -bound, bound, method=method, evaluations=90, start=SHIFT).cost < 1e-9


def test_levy_steps_are_heavy_tailed_and_halve():
    search = SearchState(compute_sphere, -BOUND, BOUND, 100, seed=0)
    early = np.abs(sample_levy_steps(search, 100_000))
    search.evaluation_count = 100
    assert np.median(np.abs(sample_levy_steps(search, 100_000))) / np.median(early) == pytest.approx(
        0.5, abs=0.02
    )
    assert (early > 10).sum() / (early > 40).sum() == pytest.approx(4**1.5, rel=0.25)


def test_logistic_map_escapes_fixed_points():
    orbit = iterate_logistic_map(SearchState(compute_sphere, -BOUND, BOUND, 100, seed=0), 3)
    next(orbit)[:] = [0.5, 0.25, 0.1]  # the first two lead to 0 and to 0.75
    first, second = next(orbit), next(orbit)
    assert first[2] == pytest.approx(0.36)
    assert second == pytest.approx(4 * first * (1 - first))
    assert (np.abs(second - first) > 0.01).all()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"method": "pso"}, "Choose from: si-bmo"),
        ({"population": 5}, "at least 12"),
        ({"evaluations": 20}, "at most evaluations=20"),
        ({"upper": BOUND[:3]}, r"got \(10,\) and \(3,\)"),
        ({"upper": -2 * BOUND}, "lower <= upper"),
        ({"upper": BOUND * np.inf}, "finite"),
        ({"start": 2 * BOUND}, "within the bounds"),
        ({"cost": np.sum}, "batched=False"),
        ({"cost": lambda x: compute_sphere(x) * np.nan}, "NaN"),
    ],
)
def test_invalid_argument_raises(overrides, message):
    with pytest.raises(LeafdxError, match=message):
        minimise(**{"cost": compute_sphere, "lower": -BOUND, "upper": BOUND, "evaluations": 60} | overrides)
