"""Which class is healthy, and the checks that depend on it."""

from dataclasses import replace

import pytest

import leafdx
from leafdx.data.labels import is_healthy
from leafdx.data.samples import Dataset
from leafdx.inputs.datasets import load_dataset
from leafdx.spectra.simulated import simulated_samples
from tests.prediction_factories import create_prediction

HEALTHY_NAMES = (
    "HealthyLeaf, healthy_leaves, Tomato___healthy, uninfected, mock, mock-inoculated, no disease, "
    "disease-free, negative control, non-inoculated control, Control 2, saudável, sin síntomas, témoin, "
    "gesunde Blätter, zdrowy liść, sağlıklı, здоровый лист, 健康叶片, "
    "Healthy, Bean: healthy, control, 健康, feuille saine"
)
OTHER_NAMES = (
    "inoculated control, positive_control, untreated control, un-healthy, UnHealthy, not healthy, "
    "nicht gesund, no sano, não saudável, tidak sehat, abnormal, asymptomatic infected, rust, 不健康, "
    "sağlıklı değil, Healthy Farms: rust, unhealthy"
)


def test_healthy_names_are_recognised():
    assert [name for name in HEALTHY_NAMES.split(", ") if not is_healthy(name)] == []
    assert [name for name in OTHER_NAMES.split(", ") if is_healthy(name)] == []


def rename_healthy(samples):
    return [replace(sample, label=sample.label.replace("healthy", "type 0")) for sample in samples]


def test_explicit_healthy_class_is_saved_and_affects_plant_aggregation(tmp_path):
    dataset = Dataset(
        "spectra", rename_healthy(simulated_samples(4, 3, conditions=["healthy", "brown spot"]))
    )
    leaves = simulated_samples(3, 3, seed=1, conditions=["healthy"])
    plant = [replace(leaf, group="P1") for leaf in leaves + dataset.samples[-1:]]
    assert leafdx.train(dataset).diagnose(plant, per_plant=True)[0].diagnosis == "type 0"
    leafdx.train(dataset, healthy_class="Type 0", output=tmp_path / "m.leafdx")
    assert leafdx.diagnose(plant, tmp_path / "m.leafdx", per_plant=True)[0].status == "uncertain"
    additional = Dataset("spectra", simulated_samples(2, 2, conditions=["powdery mildew"]))
    assert leafdx.teach(tmp_path / "m.leafdx", additional).info()["healthy_classes"] == ["type 0"]
    with pytest.raises(leafdx.LeafdxError, match=r"'type 1' is not a class. Classes: brown spot, type 0"):
        leafdx.train(dataset, healthy_class="type 1")


def test_lesion_limit_uses_class_medians_without_healthy_class(drawn_examples):
    model = leafdx.train(Dataset("photos", rename_healthy(load_dataset(drawn_examples).samples)))
    assert model.healthy_classes == []

    def get_status(best_match, affected_percent):
        return create_prediction(
            model.pipeline.task, {best_match: 1.0}, affected_percent=affected_percent
        ).status

    assert [get_status("type 0", 0.3), get_status("type 0", 6), get_status("blight", 60)] == [
        "ok",
        "uncertain",
        "ok",
    ]
