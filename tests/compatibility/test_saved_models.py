"""A model of every method, saved by release 0.2.0, behaves as it did in that release.

Never save the model files again. Release 0.2.0 trained them on drawn leaves and simulated scans with few
steps. For `resnet`, `alexnet`, `vgg`, `cnn` and `dbn` on photos its layer widths were reduced, which changes
only the size of the opaque `graph_` member. `record_snapshots` wrote the expected values.
"""

import json
import zipfile
from functools import cache

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

import leafdx
from tests.compatibility import model_outputs
from tests.compatibility.snapshots import FIXTURE_DIRECTORY, find_differences, load_snapshot

EXPECTED = load_snapshot("models")
TEACHABLE_NAMES = [name for name, outputs in EXPECTED.items() if outputs["taught"]]
for_each_model = pytest.mark.parametrize("name", EXPECTED)


@cache
def load_model(name):
    return leafdx.load(FIXTURE_DIRECTORY / f"{name}.leafdx")


def read_archive(path):
    """Return a model file's manifest, and its other members with each array as an entry of its own."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name != "sha256"}
    for name in [name for name in members if name.endswith(".safetensors")]:
        for key, array in safetensors.numpy.load(members.pop(name)).items():
            members[f"{name}:{key}"] = (array.dtype, array.shape, array.tobytes())
    manifest = json.loads(members.pop("manifest.json"))
    del manifest["version"]
    return manifest, members


def test_fixtures_cover_all_17_methods():
    assert len({(load_model(name).kind, load_model(name).method) for name in EXPECTED}) == 17


@for_each_model
def test_results_are_unchanged(name):
    model = load_model(name)
    results = model_outputs.collect_results(model)
    assert find_differences(results, EXPECTED[name]["results"], model_outputs.get_tolerance(model)) == []


@for_each_model
def test_info_is_unchanged(name):
    assert find_differences(model_outputs.collect_info(load_model(name)), EXPECTED[name]["info"]) == []


@for_each_model
def test_saving_preserves_every_key_array_and_member(name, tmp_path):
    model, path = load_model(name), tmp_path / "model.leafdx"
    model.save(path)
    manifest, members = read_archive(path)
    expected_manifest, expected_members = read_archive(FIXTURE_DIRECTORY / f"{name}.leafdx")
    assert find_differences(manifest, expected_manifest) == []
    assert [key for key, content in expected_members.items() if members.get(key) != content] == []
    assert model_outputs.collect_results(leafdx.load(path)) == model_outputs.collect_results(model)


@pytest.mark.parametrize("name", TEACHABLE_NAMES)
def test_taught_model_matches_release(name, tmp_path):
    model = load_model(name)
    model_outputs.teach_new_class(model).save(tmp_path / "taught.leafdx")
    outputs = model_outputs.collect_taught_outputs(leafdx.load(tmp_path / "taught.leafdx"))
    assert set(outputs["classes"]) > set(model.classes)
    assert find_differences(outputs, EXPECTED[name]["taught"], model_outputs.get_tolerance(model)) == []

    manifest, members = read_archive(tmp_path / "taught.leafdx")
    original_manifest, original_members = read_archive(FIXTURE_DIRECTORY / f"{name}.leafdx")
    original_names = original_manifest["examples"]["names"]
    assert manifest["examples"]["names"][: len(original_names)] == original_names
    assert all(members[key] == content for key, content in original_members.items() if key.endswith(".jpg"))


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in TEACHABLE_NAMES])
def test_teaching_without_stored_features_raises(name):
    with pytest.raises(leafdx.LeafdxError, match="train"):
        model_outputs.teach_new_class(load_model(name))


@for_each_model
def test_export_matches_release_and_diagnosis(name, tmp_path):
    model = load_model(name)
    export, tolerance = model_outputs.collect_export(model, tmp_path), model_outputs.get_tolerance(model)
    assert find_differences(export, EXPECTED[name]["export"], tolerance) == []
    for outputs, result in zip(export["values"], EXPECTED[name]["results"], strict=True):
        probabilities = dict(zip(export["metadata"]["classes"], outputs["probabilities"], strict=True))
        assert probabilities == pytest.approx(result["probabilities"], abs=tolerance)


@for_each_model
def test_explanation_writes_one_image_per_input(name, tmp_path):
    paths = model_outputs.write_explanations(load_model(name), tmp_path)
    assert [path.suffix for path in paths] == EXPECTED[name]["explanation_suffixes"]
    for path in paths:
        with Image.open(path) as image:
            assert min(image.size) >= 128 and np.asarray(image.convert("L")).std() > 10
