import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from leafdx.api.model import Model
from leafdx.data.samples import Sample, Spectrum
from leafdx.graphs.execution import create_session
from leafdx.methods.registry import METHODS, load_method
from leafdx.methods.spectra.discriminants import fit_discriminants
from leafdx.methods.spectra.novelty_embedding import NoveltyEmbedding
from leafdx.methods.spectra.pls import PlsDaEstimator
from leafdx.methods.spectra.svm import SvmEstimator
from leafdx.serialization.model_archive import load_model, serialize_model
from leafdx.serialization.onnx_export import export_model_graph
from leafdx.spectra import pretreatments
from leafdx.spectra.simulated import WAVELENGTHS as NM
from leafdx.spectra.simulated import simulated_samples
from leafdx.training.incremental_training import train_incrementally
from leafdx.training.trainer import Trainer

HELD_OUT = simulated_samples(4, 2, seed=1)


def get_quick_settings(method):
    if method == "cnn":
        pytest.importorskip("torch")
    return {"steps": 60} if method in ("cnn", "bp") else {}


def train_model(samples, method="auto"):
    return Model.from_trained(Trainer("spectra", method, settings=get_quick_settings(method)).fit(samples))


def compute_model_accuracy(model, samples=HELD_OUT):
    return np.mean([r.best_match == s.label for r, s in zip(model.diagnose(samples), samples, strict=True)])


@pytest.fixture(scope="module", params=METHODS["spectra"])
def model(request, scans):
    return train_model(scans, request.param)


def test_held_out_accuracy_exceeds_threshold(model):
    assert compute_model_accuracy(model) >= 0.85


def test_results_are_independent_of_batch_and_serialization(model):
    batch_results = model.diagnose(HELD_OUT)
    loaded = Model.from_trained(load_model(serialize_model(model)))
    for sample, expected in zip(HELD_OUT, batch_results, strict=True):
        (single_result,) = loaded.diagnose([sample])
        assert single_result.probabilities == pytest.approx(expected.probabilities, abs=1.1e-4)
        assert single_result.unknown_score == expected.unknown_score


def test_exported_graph_matches_model(model):
    bands = np.array([sample.source.values for sample in HELD_OUT], dtype=np.float32)
    session = create_session(export_model_graph(model))
    probabilities, unknown = session.run(["probabilities", "unknown_score"], {"bands": bands})
    results = model.diagnose(HELD_OUT)
    np.testing.assert_allclose(probabilities, [list(r.probabilities.values()) for r in results], atol=1e-3)
    np.testing.assert_allclose(unknown, [r.unknown_score for r in results], atol=1e-3)


def test_inference_imports_no_training_library(model, tmp_path):
    model.save(tmp_path / "m.leafdx")
    code = """
import sys, leafdx
from leafdx.spectra.simulated import simulated_samples
assert leafdx.load(sys.argv[1]).diagnose(simulated_samples(1, 1))[0].best_match
print(*sorted({"torch", "sklearn", "scipy", "pydantic"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.leafdx"]).strip() == b""


@pytest.mark.parametrize("method", METHODS["spectra"])
@pytest.mark.parametrize(("rows", "band_count"), [([0, 15], 125), ([0, 1, 15, 18, 21], 3), ([0, 0, 0, 0], 8)])
def test_degenerate_data_gives_finite_scores(method, rows, band_count, arrays):
    features, groups = arrays[0][rows, :band_count], arrays[2][rows]
    labels = (np.arange(len(rows)) >= len(rows) // 2).astype(int)
    classifier = (
        load_method("spectra", method)
        .estimator_class(**get_quick_settings(method))
        .fit(features, labels, groups)
    )
    scores, embedding = classifier.build_predictor().predict_scores(arrays[0][:, :band_count])
    assert scores.shape == (75, 2) and np.isfinite(scores).all() and np.isfinite(embedding).all()


@pytest.mark.parametrize(("plants", "min_accuracy"), [(1, 0.6), (3, 0.85)])
def test_auto_few_shot_accuracy_exceeds_threshold(plants, min_accuracy):
    assert compute_model_accuracy(train_model(simulated_samples(plants, 1))) >= min_accuracy


def test_auto_without_folds_is_never_confident():
    model = train_model(simulated_samples(1, 4))
    assert model.summary.accuracy is None
    assert "ok" not in {result.status for result in model.diagnose(HELD_OUT)}


def test_auto_adds_class_from_one_plant():
    known = simulated_samples(4, 2, conditions=["healthy", "deep green"])
    added = simulated_samples(1, 3, seed=5, conditions=["brown spot"])
    model = Model.from_trained(train_incrementally(train_model(known), added)[0])
    assert (
        compute_model_accuracy(model, [sample for sample in HELD_OUT if sample.label in model.classes]) >= 0.9
    )


def test_auto_ignores_noisy_bands():
    nm, rng = np.arange(909.0, 1676), np.random.default_rng(0)

    def add_water_band_noise(sample):
        values = np.interp(nm, NM, sample.source.values) + rng.normal(0, 2, len(nm)) * (abs(nm - 1380) < 25)
        return replace(sample, source=Spectrum(nm, values, "reflectance"))

    model = train_model([*map(add_water_band_noise, simulated_samples(5, 2))])
    held_out = [*map(add_water_band_noise, HELD_OUT)]
    assert compute_model_accuracy(model, held_out) >= 0.9
    assert np.mean([result.status == "ok" for result in model.diagnose(held_out)]) >= 0.8


@pytest.mark.parametrize("class_count", [2, 5])
@pytest.mark.parametrize(
    ("name", "transformer"),
    [
        ("SG + D1", pretreatments.SavitzkyGolay(9, 2, 1)),
        ("SG", pretreatments.SavitzkyGolay(9, 2)),
        ("SNV", pretreatments.StandardNormalVariate()),
        ("MSC", pretreatments.MultiplicativeScatterCorrection()),
    ],
)
def test_svm_margins_match_scikit_learn(arrays, class_count, name, transformer):
    features, labels, groups = arrays[0], arrays[1] % class_count, arrays[2]
    estimator = SvmEstimator(pretreatment=name, window=9).fit(features, labels, groups)
    scores = estimator.build_predictor().predict_scores(features)[0]
    pretreated = scale(transformer.fit_transform(features))
    margins = (
        SVC(C=10, gamma=0.01, decision_function_shape="ovo")
        .fit(pretreated, labels)
        .decision_function(pretreated)
    )
    np.testing.assert_allclose(
        scores[:, 0], -margins if class_count == 2 else margins[:, :4].min(axis=1), atol=5e-3
    )


def test_plsda_scores_match_scikit_learn(arrays):
    features, labels, _ = arrays
    plsda = PlsDaEstimator(window=9).fit(*arrays)
    pretreated = scale(pretreatments.SavitzkyGolay(9, 2, 1).fit_transform(features))
    expected = (
        PLSRegression(plsda.components_, scale=False).fit(pretreated, np.eye(5)[labels]).predict(pretreated)
    )
    np.testing.assert_allclose(plsda.build_predictor().predict_scores(features)[0], expected, atol=1e-4)


def test_unregularized_discriminant_matches_lda():
    labels = np.arange(300) % 3
    rows = np.random.default_rng(0).normal(size=(300, 4)) + labels[:, None] * [1, 0, 0.5, 0]
    actual = fit_discriminants(rows, labels, labels, [], [1e-9])[0][0](rows)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(rows, labels).decision_function(rows)
    np.testing.assert_allclose(np.diff(actual), np.diff(expected), atol=1e-5)


def test_graph_embedding_matches_numpy(arrays):
    features, labels, _ = arrays
    expected = NoveltyEmbedding.fit(features.astype(np.float64), labels)(features.astype(np.float64))
    np.testing.assert_allclose(
        PlsDaEstimator().fit(*arrays).build_predictor().predict_scores(features)[1],
        expected,
        atol=1e-4,
    )


def test_novelty_detection_separates_other_materials_from_leaves(scan_model):
    leaf, rng = HELD_OUT[0].source.values, np.random.default_rng(0)
    novel_scans = {
        "soil": np.linspace(0.45, 0.3, 125),
        "plastic": leaf - 0.06 * np.exp(-(((NM - 1210) / 15) ** 2)),
        "noisy": leaf + rng.normal(0, 0.01, 125),
        "dim": leaf / 20,
    }
    results = scan_model.diagnose([Sample(k, Spectrum(NM, v, "reflectance")) for k, v in novel_scans.items()])
    assert {result.input: result.status for result in results} == dict.fromkeys(novel_scans, "unknown")
    assert np.mean([result.status == "unknown" for result in scan_model.diagnose(HELD_OUT)]) <= 0.07
