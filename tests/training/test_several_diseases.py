"""Labels such as `rust+scab`, from training to every output."""

import csv
import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import leafdx
from leafdx.data.labels import canonicalize_labels, split_labels
from leafdx.data.samples import Sample, Spectrum
from leafdx.inference.result_formatting import format_result
from leafdx.spectra.simulated import WAVELENGTHS, write_spectra_table
from tests.inference.decision_graphs import assert_graph_decides_as_numpy
from tests.prediction_factories import create_prediction

BAND_CENTRES = {"mildew": 1050, "rust": 1300, "scab": 1550}
TAUGHT_LABELS = ["healthy", "mildew", "rust", "scab", "Scab + rust"]


def simulate_scans(labels, count, seed=0):
    """Each disease adds its own absorption band."""
    rng, samples = np.random.default_rng(seed), []
    for label in labels:
        centres = [centre for name, centre in BAND_CENTRES.items() if name in label.lower()]
        for index in range(count):
            values = 0.5 + 0.2 * np.sin(WAVELENGTHS / 200) + rng.normal(0, 0.002, len(WAVELENGTHS))
            for centre in centres:
                values -= rng.normal(0.05, 0.004) * np.exp(-(((WAVELENGTHS - centre) / 40) ** 2))
            name = f"{label} {seed} {index}"
            samples.append(Sample(name, Spectrum(WAVELENGTHS, values.round(5), "reflectance"), label, name))
    return samples


@pytest.fixture(scope="module")
def model():
    return leafdx.train(simulate_scans(TAUGHT_LABELS, 8), "plsda")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["rust", "rust+scab"], ("rust", "scab")),
        (["miner+rust", "scab + Rust"], ("rust", "scab")),
        (["Apple: rust", "Apple: scab+rust"], ("Apple: rust", "Apple: scab")),
        (["healthy", "N+P"], ("N+P",)),
        (["N+P", "P+N"], ("P+N",)),
        (["K", "K+"], ("K+",)),
        (["control", "control+water"], ("control+water",)),
    ],
)
def test_plus_separates_only_parts_that_recur(labels, expected):
    assert split_labels(labels)[labels[-1]] == expected


def test_spellings_of_a_combination_are_one_label():
    assert canonicalize_labels(["Rust", "scab + rust", "RUST+scab"]) == ["Rust", "Rust+scab", "Rust+scab"]
    assert canonicalize_labels(["rust+scab"], ["rust", "scab+rust"]) == ["scab+rust"]


def test_diagnosis_joins_diseases_and_probabilities_has_each(model):
    results = model.diagnose(simulate_scans(["healthy", "rust", "rust+scab"], 5, seed=1))
    assert [result.best_match for result in results] == ["healthy"] * 5 + ["rust"] * 5 + ["rust+scab"] * 5
    assert "rust+scab" in [result.diagnosis for result in results]
    assert list(results[-1].probabilities) == ["healthy", "mildew", "rust", "scab"]
    assert min(results[-1].probabilities[name] for name in ("rust", "scab")) > 0.9


def test_pair_without_an_example_is_named(model):
    results = model.diagnose(simulate_scans(["mildew+rust", "mildew+scab"], 10, seed=1))
    expected = ["mildew+rust"] * 10 + ["mildew+scab"] * 10
    assert np.mean([result.best_match for result in results] == np.array(expected)) >= 0.8
    assert all(result.diagnosis in (None, label) for result, label in zip(results, expected, strict=True))


def test_single_labels_keep_probabilities_that_sum_to_one():
    single = leafdx.train(simulate_scans(["healthy", "rust", "N+P"], 5), "plsda")
    (result,) = single.diagnose(simulate_scans(["rust+scab"], 1))
    assert list(result.probabilities) == ["healthy", "N+P", "rust"]
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-3)


def test_teaching_a_combination_to_a_single_label_model():
    single = leafdx.train(simulate_scans(TAUGHT_LABELS[:-1], 8), "plsda")
    taught = leafdx.teach(single, simulate_scans(["scab+rust"], 8))
    assert [each.best_match for each in taught.diagnose(simulate_scans(["rust+scab"], 3, 1))] == [
        "rust+scab"
    ] * 3


@pytest.mark.parametrize(
    ("probabilities", "status", "best_match", "note"),
    [
        ({"rust": 1.0, "scab": 0.95}, "ok", "rust+scab", ""),
        ({"rust": 1.0, "scab": 0.4}, "uncertain", "rust", "It may be rust or rust+scab."),
        ({"rust": 0.72, "scab": 1.0}, "uncertain", "rust+scab", "It may be rust+scab or scab."),
        ({"healthy": 0.5, "rust": 0.5}, "uncertain", "healthy", "It may be healthy or rust."),
        ({"rust": 0.55, "scab": 0.45}, "uncertain", "rust", "It may be rust or scab."),
    ],
)
def test_possible_second_disease_is_uncertain(model, probabilities, status, best_match, note):
    result = format_result(create_prediction(model.pipeline.task, probabilities))
    assert (result.status, result.best_match) == (status, best_match)
    assert result.note.startswith(note)


def test_graph_decides_as_numpy_does(model):
    assert_graph_decides_as_numpy(model.pipeline.task)


def test_named_crop_excludes_the_other_crops_sets():
    scans = simulate_scans(TAUGHT_LABELS, 6)
    crops = {"healthy": "Pear", "mildew": "Pear"}
    scans = [replace(scan, label=f"{crops.get(scan.label, 'Apple')}: {scan.label}") for scan in scans]
    model, queries = leafdx.train(scans, "plsda"), simulate_scans(["rust+scab"], 1, seed=1)
    assert model.diagnose(queries)[0].best_match == "Apple: rust+Apple: scab"
    probabilities = model.diagnose(queries, crop="pear")[0].probabilities
    assert probabilities["Apple: rust"] == probabilities["Apple: scab"] == 0


def test_saved_and_exported_models_answer_alike(model, tmp_path):
    queries = simulate_scans(["rust", "rust+scab", "mildew+scab"], 2, seed=1)
    expected = model.diagnose(queries)
    model.save(tmp_path / "model.leafdx")
    assert leafdx.load(tmp_path / "model.leafdx").diagnose(queries) == expected
    leafdx.export(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    values = np.stack([query.source.values for query in queries]).astype(np.float32)
    (probabilities,) = session.run(["probabilities"], {session.get_inputs()[0].name: values})
    names = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    np.testing.assert_allclose(
        probabilities, [[result.probabilities[name] for name in names] for result in expected], atol=2e-3
    )


def test_evaluate_agrees_with_train_and_scores_unseen_pairs(model):
    examples = simulate_scans(TAUGHT_LABELS, 8)
    assert leafdx.evaluate(examples, method="plsda").results[0].accuracy == pytest.approx(
        model.summary.accuracy
    )
    queries = simulate_scans(["scab+mildew", "rust", "rust+blight"], 5, seed=1)
    evaluation = leafdx.evaluate(queries, model=model)
    (score,) = evaluation.results
    assert (score.tested, score.untaught) == (10, 5)
    named_fraction = np.mean([result.best_match == "mildew+scab" for result in model.diagnose(queries[:5])])
    assert score.per_class["mildew+scab"]["sensitivity"] == pytest.approx(named_fraction)
    assert any("the best match named all for" in note for note in evaluation.notes)


def test_reports_explain_and_count_each_disease(cli, model, tmp_path):
    model.save(tmp_path / "model.leafdx")
    table = write_spectra_table(
        simulate_scans(["healthy", "rust+scab", "mildew+scab"], 3, 1), tmp_path / "new.csv"
    )
    for name in ("results.csv", "results.html"):
        cli("diagnose", table, "-m", tmp_path / "model.leafdx", "-o", tmp_path / name)
    cli("diagnose", table, "-m", tmp_path / "model.leafdx", "--per-plant", "--explain", tmp_path / "pictures")
    cli("evaluate", table, "-m", tmp_path / "model.leafdx", "-o", tmp_path / "evaluation.html")
    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        assert {row["best_match"] for row in csv.DictReader(file)} == {"healthy", "rust+scab", "mildew+scab"}
    assert "rust+scab" in (tmp_path / "results.html").read_text(encoding="utf-8")
    assert len(list((tmp_path / "pictures").iterdir())) == 9


def test_scikit_learn_classifier_keeps_a_combination_as_one_class():
    scans = simulate_scans(TAUGHT_LABELS, 5)
    X, y = np.stack([scan.source.values for scan in scans]), [scan.label for scan in scans]
    classifier = leafdx.SpectraClassifier(method="plsda").fit(X, y)
    assert classifier.predict(X).tolist() == y
    np.testing.assert_allclose(classifier.predict_proba(X).sum(axis=1), 1)
