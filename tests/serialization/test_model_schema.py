"""A new method is stored by the keys that it declares."""

import io
import json
import zipfile

import numpy as np
import pytest
import safetensors.numpy

import leafdx
from leafdx.serialization.model_archive import serialize_model


def test_registered_method_trains_saves_and_loads(register_method, cli, spectra_table, tmp_path):
    register_method("centroid")
    path = tmp_path / "m.leafdx"
    cli("train", spectra_table, "-o", path, "--method", "centroid", "--set", "scale=50")
    expected, loaded = leafdx.train(spectra_table, "centroid", settings={"scale": 50.0}), leafdx.load(path)
    assert (loaded.method, loaded.classifier.scale) == ("centroid", 50)
    assert loaded.diagnose(spectra_table) == expected.diagnose(spectra_table)
    with zipfile.ZipFile(io.BytesIO(serialize_model(loaded))) as archive:
        assert json.loads(archive.read("manifest.json"))["classifier"] == {"scale": 50, "seed": 0}
        arrays = safetensors.numpy.load(archive.read("classifier/arrays.safetensors"))
    assert list(arrays) == ["centroids"]
    np.testing.assert_array_equal(arrays["centroids"], expected.classifier.centroids_)


def test_undeclared_fitted_attribute_is_rejected_on_saving(spectra_model_path, tmp_path):
    model = leafdx.load(spectra_model_path)
    model.classifier.offsets_ = np.zeros(3)
    with pytest.raises(TypeError, match=r"stored_keys does not declare the attributes \['offsets_'\]"):
        model.save(tmp_path / "m.leafdx")
    assert list(tmp_path.iterdir()) == []
