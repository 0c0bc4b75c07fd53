import io
import json
import subprocess
import sys
import zipfile
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from leafdx.api.model import Model
from leafdx.data.features import stack_features
from leafdx.graphs.execution import create_session
from leafdx.inputs.datasets import load_dataset
from leafdx.methods.photos.lstm import LstmEstimator
from leafdx.methods.registry import METHODS
from leafdx.metrics import compute_accuracy
from leafdx.optimizers import OPTIMIZERS
from leafdx.photos.synthetic import write_synthetic_photos
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import load_model, serialize_model
from leafdx.serialization.onnx_export import export_model_graph
from leafdx.training.incremental_training import train_incrementally
from leafdx.training.trainer import Trainer

pytest.importorskip("torchvision")

SETTINGS = {
    "siamese": {"steps": 100},
    "lstm": {"steps": 30, "hidden": 8, "evaluations": 48},
    "forest": {},
    "svm": {},
    "cnn": {"steps": 80},
    "lgp-svm": {},
    "dbn": {"steps": 40},
    "gru": {"steps": 30},
    **{name: {"steps": 1} for name in ("resnet", "alexnet", "vgg")},  # too slow to converge in a test
}


@pytest.fixture(scope="module")
def training_samples(drawn_examples):
    return load_dataset(drawn_examples).samples


@pytest.fixture(scope="module")
def held_out_samples(tmp_path_factory):
    return load_dataset(write_synthetic_photos(tmp_path_factory.mktemp("held_out"), 5, seed=1)).samples


@pytest.fixture(scope="module")
def get_model(training_samples):
    return cache(lambda method: train_model(method, training_samples, SETTINGS[method]))


def train_model(method, samples, settings, calibrate=True):
    return Model.from_trained(Trainer("photos", method, settings=settings).fit(samples, calibrate=calibrate))


def reload_model(model):
    return Model.from_trained(load_model(serialize_model(model)))


def predict_labels(model, samples):
    return [result.best_match for result in model.diagnose(samples)]


def get_labels(samples):
    return [sample.label for sample in samples]


def get_probabilities(results):
    return np.array([list(result.probabilities.values()) for result in results])


def compute_embeddings(model, samples):
    return model.pipeline.compute_embeddings(model.pipeline.extract_features(samples))


def test_settings_cover_all_methods():
    assert {*SETTINGS, "auto"} == set(METHODS["photos"])


@pytest.mark.parametrize("method", ["siamese", "lstm", "cnn", "lgp-svm", "dbn", "gru"])
def test_held_out_accuracy_exceeds_threshold(get_model, held_out_samples, method):
    accuracy = compute_accuracy(
        get_labels(held_out_samples), predict_labels(get_model(method), held_out_samples)
    )
    assert accuracy >= 0.7  # chance is 0.25


@pytest.mark.parametrize("method", ["forest", "svm"])
def test_held_out_scores_match_scikit_learn(get_model, training_samples, held_out_samples, method):
    """Raw pixels generalize poorly to rotated leaves, so the reference is an implementation, not a label."""
    model = get_model(method)
    train, test = (
        stack_features(model.pipeline.extract_features(part)) for part in (training_samples, held_out_samples)
    )
    labels, scores = get_labels(training_samples), model.pipeline.predictor.predict_scores(test)[0]
    if method == "forest":
        expected = np.log(
            RandomForestClassifier(random_state=0).fit(train, labels).predict_proba(test) + 0.01
        )
        np.testing.assert_allclose(scores, expected, atol=1e-4)
    else:
        pca = PCA(len(train) - 1, svd_solver="full").fit(train)
        svm = SVC(C=10, gamma=1 / train.var(axis=0).sum(), decision_function_shape="ovo")
        margins = svm.fit(pca.transform(train), labels).decision_function(pca.transform(test))
        np.testing.assert_allclose(scores[:, 0], margins[:, :3].min(axis=1), atol=0.05)


@pytest.mark.parametrize("method", SETTINGS)
def test_saved_and_exported_models_match(get_model, held_out_samples, method):
    model, samples = get_model(method), held_out_samples[:3]
    results = model.diagnose(samples)
    assert reload_model(model).diagnose(samples) == results
    assert model.diagnose(samples[1:2])[0].probabilities == pytest.approx(results[1].probabilities, abs=1e-4)
    session, inputs = (
        create_session(export_model_graph(model)),
        {"pixels": np.asarray(Image.open(samples[0].source))},
    )
    probabilities, novelty_scores = session.run(["probabilities", "unknown_score"], inputs)
    exported = dict(zip(model.classes, probabilities[0], strict=True))
    assert exported == pytest.approx(results[0].probabilities, abs=2e-3)
    assert novelty_scores[0] == pytest.approx(results[0].unknown_score, abs=0.01)


@pytest.mark.parametrize("method", SETTINGS)
def test_non_leaf_photo_is_unknown(get_model, held_out_samples, tmp_path, method):
    colours = np.array([[[90, 140, 230]], [[200, 60, 60]]] * 4, np.uint8)
    Image.fromarray(np.kron(colours, np.ones((32, 256, 1), np.uint8))).save(tmp_path / "stripes.png")
    assert get_model(method).diagnose(tmp_path / "stripes.png")[0].status == "unknown"
    assert any(result.status != "unknown" for result in get_model(method).diagnose(held_out_samples[::3]))


def test_shuffled_leaf_tiles_are_unknown(get_model, training_samples, tmp_path):
    tiles = np.asarray(Image.open(training_samples[0].source).resize((256, 256))).reshape(32, 8, 32, 8, 3)
    shuffled = np.random.default_rng(0).permutation(tiles.swapaxes(1, 2).reshape(-1, 8, 8, 3))
    mosaic = shuffled.reshape(32, 32, 8, 8, 3).swapaxes(1, 2).reshape(256, 256, 3)
    Image.fromarray(mosaic).save(tmp_path / "mosaic.png")
    assert get_model("svm").diagnose(tmp_path / "mosaic.png")[0].status == "unknown"


def assert_no_local_path(content):
    for directory in (sys.prefix, "site-packages", files("leafdx")):
        assert str(directory).encode() not in content
    # Exporters store stack traces in these two fields, whichever machine they ran on.
    graph = onnx.load_from_string(content).graph
    assert not [item.name for item in (graph, *graph.node) if item.doc_string or item.metadata_props]


def read_graphs(model_bytes):
    with zipfile.ZipFile(io.BytesIO(model_bytes)) as archive:
        return [archive.read(name) for name in archive.namelist() if name.endswith(".onnx")]


@pytest.mark.parametrize("method", SETTINGS)
def test_saved_and_exported_graphs_contain_no_local_path(get_model, method):
    graphs = read_graphs(serialize_model(get_model(method)))
    assert graphs
    for content in (*graphs, export_model_graph(get_model(method))):
        assert_no_local_path(content)


def test_shipped_graphs_contain_no_local_path():
    shipped = files("leafdx") / "shipped"
    graphs = [path.read_bytes() for path in shipped.iterdir() if path.name.endswith(".onnx")]
    assert graphs
    for content in (*graphs, *read_graphs((shipped / "starter.leafdx").read_bytes())):
        assert_no_local_path(content)


def test_teaching_preserves_saved_siamese_embedding(training_samples, held_out_samples):
    model = load_model(Path(__file__).parents[1] / "files/version-1/photos-siamese.leafdx")
    taught, samples = train_incrementally(model, training_samples)[0], held_out_samples[::4]
    assert np.array_equal(compute_embeddings(taught, samples), compute_embeddings(model, samples))


def test_inference_imports_no_training_library(get_model, held_out_samples, tmp_path):
    for method in SETTINGS:
        (tmp_path / method).write_bytes(serialize_model(get_model(method)))
    script = """
import json, pathlib, sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "sklearn", "onnx", "pydantic"]))
import leafdx
paths = pathlib.Path(sys.argv[1]).iterdir()
print(json.dumps({path.name: leafdx.load(path).diagnose(sys.argv[2])[0].confidence for path in paths}))
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path, held_out_samples[0].source])
    expected = {name: get_model(name).diagnose(held_out_samples[:1])[0].confidence for name in SETTINGS}
    assert json.loads(output) == expected


@pytest.mark.parametrize("method", ["siamese", "lstm", "cnn", "dbn", "gru", "forest"])
def test_seed_determines_probabilities(training_samples, held_out_samples, method):
    def predict_with_seed(seed):
        settings = SETTINGS[method] | ({"trees": 5} if method == "forest" else {"steps": 3}) | {"seed": seed}
        model = train_model(method, training_samples[::2], settings, calibrate=False)
        return get_probabilities(model.diagnose(held_out_samples[::4])).tolist()

    assert predict_with_seed(1) == predict_with_seed(1) != predict_with_seed(2)


def test_siamese_adds_class_without_torch(training_samples, monkeypatch):
    added = [sample for sample in training_samples if sample.label == "blight"]
    initial = [sample for sample in training_samples if sample.label != "blight"]
    model = reload_model(train_model("siamese", initial, {"steps": 5}, calibrate=False))
    monkeypatch.setitem(sys.modules, "torch", None)
    taught = reload_model(train_incrementally(model, added)[0])
    assert predict_labels(taught, training_samples) == get_labels(training_samples)
    assert np.array_equal(compute_embeddings(taught, initial), compute_embeddings(model, initial))
    assert "blight" not in model.diagnose(added)[0].probabilities


@pytest.mark.parametrize("method", [name for name in SETTINGS if "steps" in SETTINGS[name]])
def test_missing_torch_error_names_extra(monkeypatch, method):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, "torchvision", None)
    with pytest.raises(LeafdxError, match=f'--method {method} needs the "torch" extra'):
        Trainer("photos", method)


@pytest.mark.parametrize("method", ["siamese", "lstm", "forest", "svm", "cnn", "lgp-svm", "dbn"])
def test_fit_accepts_one_photo_per_class(training_samples, method):
    samples = training_samples[::5][:2]
    settings = SETTINGS[method] | ({"steps": 60} if "steps" in SETTINGS[method] else {})
    assert predict_labels(train_model(method, samples, settings), samples) == get_labels(samples)


@pytest.mark.parametrize("optimizer", [name for name in OPTIMIZERS if name != "random-search"])
def test_weight_search_converges_without_gradients(optimizer, monkeypatch):
    monkeypatch.delattr("torch.Tensor.backward")
    rng, labels = np.random.default_rng(0), np.arange(100) % 2
    train, test = (rng.normal(size=(2, 100, 6)) + 1.5 * labels[:, None]).astype(np.float32)
    lstm = LstmEstimator(start="random", optimizer=optimizer, evaluations=1200).fit(train, labels, labels)
    assert compute_accuracy(labels, lstm.predict(test)) > 0.85
    scores = lstm.build_predictor().predict_scores(train)[0]
    losses = np.logaddexp(*scores.T) - scores[np.arange(100), labels]
    assert losses.mean() == pytest.approx(lstm.history_[-1], abs=1e-4)
    assert lstm.history_[-1] < lstm.history_[0]
