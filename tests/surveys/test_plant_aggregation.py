"""One prediction for each plant."""

import tracemalloc

import pytest

import leafdx
from leafdx.inference.result_formatting import format_result
from leafdx.surveys.plant_aggregation import aggregate_by_plant, aggregate_with_sources
from tests.prediction_factories import create_prediction

HEALTHY = {"healthy": 1.0}
DISEASED = {"brown spot": 1.0}


@pytest.fixture(scope="module")
def task(spectra_model_path):
    return leafdx.load(spectra_model_path).pipeline.task


def test_groups_are_aggregated_in_order_of_first_appearance(task):
    groups = ["2", None, "1", "2", None, "02", "1", "2"]
    leaves = [create_prediction(task, HEALTHY, f"row {row}", group) for row, group in enumerate(groups)]
    plants = aggregate_with_sources(task, leaves)
    assert [(plant.sample.source, plant.sample.name, format_result(plant).note) for plant in plants] == [
        (b"row 0", "2", "From 3: 3 healthy."),
        (b"row 1", "row 1", ""),
        (b"row 2", "1", "From 2: 2 healthy."),
        (b"row 4", "row 4", ""),
        (b"row 5", "02", "From 1: 1 healthy."),
    ]


@pytest.mark.parametrize("probabilities", [DISEASED, {"brown spot": 0.6, "deep green": 0.4}])
def test_one_diseased_leaf_makes_healthy_plant_uncertain(task, probabilities):
    healthy_leaves = [create_prediction(task, HEALTHY, group="a")] * 19
    assert [plant.diagnosis for plant in aggregate_by_plant(task, healthy_leaves)] == ["healthy"]
    (plant,) = aggregate_by_plant(
        task, [*healthy_leaves, create_prediction(task, probabilities, "spotted", "a")]
    )
    assert (plant.status, plant.alternatives) == ("uncertain", tuple(probabilities))
    assert "look again at spotted" in format_result(plant).note


def test_novel_leaves_give_unknown_plant_and_ungrouped_leaf_passes_through(task):
    leaves = [create_prediction(task, DISEASED, group="a", novelty_score=2.0)] * 2
    plants = aggregate_by_plant(task, [*leaves, create_prediction(task, DISEASED, "b")])
    assert [(plant.sample.name, plant.status) for plant in plants] == [("a", "unknown"), ("b", "ok")]


def test_peak_memory_is_independent_of_plant_count(task):
    peak_sizes = []
    for plant_count in (150, 1500):
        leaves = (
            create_prediction(task, HEALTHY, f"row {row}", str(row % plant_count))
            for row in range(2 * plant_count)
        )
        tracemalloc.start()
        assert sum(1 for _ in aggregate_with_sources(task, leaves)) == plant_count
        peak_sizes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_sizes[1] < peak_sizes[0] + 200_000
