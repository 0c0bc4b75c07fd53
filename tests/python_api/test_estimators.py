"""The estimators follow scikit-learn's contract, and give the numbers of `train`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from PIL import Image
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import leafdx
from leafdx import PhotoClassifier, SpectraClassifier
from leafdx.methods.registry import load_method
from leafdx.photos import backbone_extractor
from leafdx.spectra.simulated import WAVELENGTHS


def stack_probabilities(results, classes):
    return np.array([[result.probabilities[name] for name in classes] for result in results])


def split_table(frame):
    return frame.iloc[:, 2:].to_numpy(), frame.label.to_numpy(), frame.plant.to_numpy()


@parametrize_with_checks([SpectraClassifier()])
def test_spectra_classifier_passes_sklearn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["auto", "plsda"])
def test_spectra_classifier_equals_train(scan_frame, scan_table, method):
    X, y, groups = split_table(scan_frame)
    results = leafdx.train(scan_table, method, seed=3).diagnose(scan_table)
    expected = stack_probabilities(results, np.unique(y))
    for inputs, wavelengths, fit_groups in [
        (scan_frame, None, None),
        (X, WAVELENGTHS, groups),
        (X[:, ::-1], WAVELENGTHS[::-1], groups),
    ]:
        classifier = SpectraClassifier(method, wavelengths=wavelengths, random_state=3)
        classifier.fit(inputs, y, fit_groups)
        np.testing.assert_allclose(classifier.predict_proba(inputs), expected, atol=5.1e-5)
        assert classifier.predict(inputs).tolist() == [result.best_match for result in results]
        assert classifier.predict_status(inputs).tolist() == [result.status for result in results]


def test_dataframe_bands_are_matched_by_heading(scan_frame):
    classifier = SpectraClassifier("plsda").fit(scan_frame, scan_frame.label)
    expected = classifier.predict_proba(scan_frame)
    np.testing.assert_array_equal(classifier.predict_proba(scan_frame.iloc[:, ::-1]), expected)
    np.testing.assert_allclose(classifier.predict_proba(scan_frame.iloc[:, 2:] * 100), expected, atol=1e-4)
    with pytest.raises(ValueError, match="model needs"):
        classifier.predict(scan_frame.iloc[:, :60])
    with pytest.raises(ValueError, match=r"wavelengths has shape \(3,\), but X has 125"):
        SpectraClassifier(wavelengths=[1, 2, 3]).fit(*split_table(scan_frame))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, 2, -1], np.int8),
        np.array([3.0, 1.0, 20.0]),
        np.array([True, False, True]),
        np.array(["rust", "Rust", ""]),
        np.array(["b", "C", "a"], object),
    ],
    ids=str,
)
def test_label_dtype_and_order_are_preserved(scan_frame, labels):
    X, y = split_table(scan_frame)[0], labels.repeat(8)
    classifier = SpectraClassifier("plsda", healthy_class=labels[0]).fit(X, y)
    np.testing.assert_array_equal(classifier.predict(X), y, strict=True)
    np.testing.assert_array_equal(classifier.classes_, np.unique(labels), strict=True)
    assert classifier.model_.healthy_classes == [classifier.diagnose(X[:1])[0].best_match]


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("transformer", [StandardScaler(), PCA(4)], ids=str)
def test_pipeline_trains_on_every_signed_row(scan_frame, transformer, output, tmp_path):
    X, y = scan_frame.iloc[:, 2:], scan_frame.label
    pipeline = make_pipeline(clone(transformer), SpectraClassifier()).set_output(transform=output).fit(X, y)
    assert pipeline[-1].model_.info()["examples"] == 24
    assert pipeline.score(X, y) == 1
    assert "unknown" not in pipeline[-1].predict_status(pipeline[0].transform(X))
    restored = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(restored.predict_proba(X), pipeline.predict_proba(X))


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_splitter_and_fit(scan_frame, routing):
    X, y, groups = split_table(scan_frame)
    pipeline = make_pipeline(FunctionTransformer(), SpectraClassifier("plsda"))
    options = {"params": {"groups": groups}}
    if not routing:
        options = {"params": {"spectraclassifier__groups": groups}, "groups": groups}
    with sklearn.config_context(enable_metadata_routing=routing):
        folds = cross_validate(pipeline, X, y, cv=GroupKFold(4), return_estimator=True, **options)
    assert folds["test_score"].mean() > 0.9
    for fitted, (train, _) in zip(folds["estimator"], GroupKFold(4).split(X, y, groups), strict=True):
        assert fitted[-1].model_.training_set.groups == groups[train].tolist()


def test_grid_search_sets_method_settings(scan_frame):
    X, y, _ = split_table(scan_frame)
    settings = {"pretreatment": "SNV"}
    pipeline = make_pipeline(SpectraClassifier("svm", settings=settings))
    grid = {"spectraclassifier__settings__C": np.array([0.001, 50])}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise").fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    fitted = search.best_estimator_[-1].model_.classifier
    assert (fitted.C, fitted.pretreatment) == (*search.best_params_.values(), "SNV")
    assert settings == {"pretreatment": "SNV"}
    assert search.best_estimator_.get_params()["spectraclassifier__settings__pretreatment"] == "SNV"
    with pytest.raises(leafdx.LeafdxError, match="'depth'"):
        SpectraClassifier().set_params(settings__depth=1).fit(X, y)


def test_photo_classifier_equals_train(drawn_model, photo_paths, drawn_unseen):
    classifier = PhotoClassifier().fit(photo_paths, [path.parent.name for path in photo_paths])
    paths = sorted(drawn_unseen.glob("*/*.jpg"))[::3]
    results = drawn_model.diagnose(paths)
    expected = stack_probabilities(results, classifier.classes_)
    restored = pickle.loads(pickle.dumps(classifier))
    for inputs in (paths, pd.DataFrame({"photo": paths}), np.stack([Image.open(path) for path in paths])):
        np.testing.assert_allclose(restored.predict_proba(inputs), expected, atol=5.1e-5)
    assert classifier.predict_status(paths).tolist() == [result.status for result in results]
    with pytest.raises(ValueError, match=r"X\[1\]: .*not a photo"):
        classifier.predict([paths[0], b"text"])
    assert classifier.predict_status([b"text"]).tolist() == ["error"]


@pytest.mark.parametrize("method", ["auto", "svm"])
def test_photo_features_are_computed_once_for_all_folds(photo_paths, method, monkeypatch):
    extractor_class = load_method("photos", method).extractor_class
    owner, name = (
        (backbone_extractor, "run_backbone") if method == "auto" else (extractor_class, "compute_features")
    )
    original, calls = getattr(owner, name), []
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or original(*arguments))
    X = [Image.open(path).resize((90, 90)) for path in photo_paths[:3] + photo_paths[-3:]]
    y = [0, 0, 0, 1, 1, 1]
    classifier = PhotoClassifier(method).fit(X, y)
    call_count = len(calls)
    assert call_count >= len(X)
    assert cross_val_score(PhotoClassifier(method), X, y, cv=3, error_score="raise").mean() > 0.6
    assert len(calls) == call_count
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(classifier)).predict_proba(X), classifier.predict_proba(X)
    )
