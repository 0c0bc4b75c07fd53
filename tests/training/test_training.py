"""Training and teaching, in Python and from the command line."""

import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import leafdx
from leafdx.data.training_set import TrainingSet
from leafdx.methods.photos.ridge import RidgeEstimator
from leafdx.methods.ridge import RidgeSolver, compute_balanced_weights
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.training.fitting import fit_model


def copy_classes(source, target, classes, count=5):
    for name in classes:
        (target / name).mkdir(parents=True)
        for photo in sorted((source / name).iterdir())[:count]:
            shutil.copy(photo, target / name)
    return target


@pytest.mark.parametrize("width", [5, 60])
def test_ridge_fit_and_leave_one_group_out_match_scikit_learn(width):
    rng = np.random.default_rng(0)
    rows, labels, groups = rng.normal(size=(24, width)), rng.integers(3, size=24), rng.integers(9, size=24)
    weights, targets = compute_balanced_weights(labels), np.eye(3)[labels]
    solver = RidgeSolver(rows, weights, 0.3)
    centre = np.average(rows, axis=0, weights=weights)
    alpha = 0.3 * np.average(np.square(rows - centre).sum(axis=1), weights=weights)
    coefficients, intercepts = solver.solve(targets)
    expected = Ridge(alpha).fit(rows, targets, weights).predict(rows)
    np.testing.assert_allclose(rows @ coefficients + intercepts, expected, atol=1e-8)
    out_of_fold_scores = solver.predict_leave_one_group_out(targets, groups)
    for group in np.unique(groups):
        is_train = groups != group
        expected = (
            Ridge(alpha).fit(rows[is_train], targets[is_train], weights[is_train]).predict(rows[~is_train])
        )
        np.testing.assert_allclose(out_of_fold_scores[~is_train], expected, atol=1e-8)


def test_results_are_independent_of_batch_and_interface(cli, drawn_model, drawn_unseen, tmp_path):
    drawn_model.save(tmp_path / "m.leafdx")
    model = leafdx.load(tmp_path / "m.leafdx", cache=False)
    batch_results = model.diagnose(drawn_unseen)
    assert [result.best_match in result.input for result in batch_results] == [True] * 8
    assert [model.diagnose(result.input)[0] for result in batch_results] == batch_results
    cli("diagnose", drawn_unseen, "-m", tmp_path / "m.leafdx", "-o", tmp_path / "out.csv", "--no-cache")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as table:
        assert [float(row["confidence"]) for row in csv.DictReader(table)] == [
            r.confidence for r in batch_results
        ]


def test_teaching_without_original_files_equals_full_training(
    drawn_model, drawn_examples, drawn_unseen, tmp_path
):
    old = copy_classes(drawn_examples, tmp_path / "old", ["blight", "healthy", "leaf spot"])
    leafdx.train(old).save(tmp_path / "m.leafdx")
    shutil.rmtree(old)
    taught = leafdx.teach(tmp_path / "m.leafdx", copy_classes(drawn_examples, tmp_path / "new", ["rust"]))
    assert taught.diagnose(drawn_unseen) == drawn_model.diagnose(drawn_unseen)


def test_teaching_known_example_relabels_it(drawn_model, drawn_examples, tmp_path, caplog):
    (copy_classes(drawn_examples, tmp_path, ["rust"], 1) / "rust").rename(tmp_path / "Blight ")
    counts = leafdx.teach(drawn_model, tmp_path).summary.counts
    assert counts == {"blight": 6, "healthy": 5, "leaf spot": 5, "rust": 4}
    assert "is now blight" in caplog.text


def test_single_class_raises_and_one_shot_training_succeeds(drawn_examples, drawn_unseen, tmp_path):
    with pytest.raises(leafdx.LeafdxError, match="only one class, 'rust'"):
        leafdx.train(copy_classes(drawn_examples, tmp_path, ["rust"], 1))
    model = leafdx.train(copy_classes(drawn_examples, tmp_path, ["healthy"], 1))
    assert [result.best_match for result in model.diagnose(drawn_unseen / "rust")] == ["rust", "rust"]
    assert model.summary.accuracy is None
    assert "Add examples of healthy" in model.summary.advice[0]


def test_unreadable_example_is_excluded_with_warning(cli, drawn_examples, tmp_path):
    data = copy_classes(drawn_examples, tmp_path / "data", ["healthy", "rust"])
    (data / "rust" / "broken.jpg").touch()
    process = cli("train", data, "-o", tmp_path / "m.leafdx", status=1)
    assert "broken.jpg was left out" in process.stderr
    assert "Cross-validated accuracy: 100.0%" in process.stdout
    assert json.loads(cli("info", tmp_path / "m.leafdx", "--json").stdout)["classes"] == {
        "healthy": 5,
        "rust": 5,
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "plsda"}, "Choose from: auto, siamese"),
        ({"settings": {"depth": "3"}}, "no setting 'depth'"),
        ({"settings": {"strength": "much"}}, "cannot be 'much'"),
        ({"settings": {"strength": "-1"}}, "strength"),
    ],
)
def test_invalid_method_or_setting_raises(options, message, drawn_examples):
    with pytest.raises(leafdx.LeafdxError, match=message):
        leafdx.train(drawn_examples, **options)


def test_diagnose_imports_no_training_library(drawn_model, drawn_unseen, tmp_path):
    drawn_model.save(tmp_path / "m.leafdx")
    script = "import sys, leafdx; leafdx.diagnose(*sys.argv[1:], cache=False); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, drawn_unseen / "rust", tmp_path / "m.leafdx"]
    )
    assert b"onnxruntime" in loaded.split()
    assert not {b"torch", b"sklearn", b"scipy", b"matplotlib", b"onnx"} & set(loaded.split())


@pytest.mark.parametrize("width", [20, 2100])
def test_single_precision_ridge_matches_scikit_learn(width):
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(2000, width)), np.eye(2)[rng.integers(2, size=2000)]
    coefficients, _ = RidgeSolver(rows, np.ones(2000), 0.3).solve(targets)
    expected = Ridge(0.3 * rows.var(axis=0).sum()).fit(rows, targets).coef_.T
    np.testing.assert_allclose(coefficients, expected, atol=1e-5)


def test_one_example_class_keeps_recall_under_imbalance():
    rng = np.random.default_rng(0)
    centres, counts = 0.4 * rng.normal(size=(3, 300)), np.array([1, 20, 20])
    labels, true_labels = np.repeat(range(3), counts), np.repeat(range(3), 100)
    names = [str(row) for row in range(len(labels))]
    features = centres[labels] + rng.normal(size=(len(labels), 300))
    examples = TrainingSet(
        names, ["abc"[label] for label in labels], names, names, [None] * len(names), features
    )
    classifier = fit_model("auto", BackboneExtractor(), RidgeEstimator(), examples).classifier
    is_correct = classifier.predict(centres[true_labels] + rng.normal(size=(300, 300))) == true_labels
    assert is_correct.reshape(3, -1).mean(axis=1).min() > 0.8
