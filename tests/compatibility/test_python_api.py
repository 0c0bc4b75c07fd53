"""The import paths, keyword arguments and settings that release 0.2.0 documents keep working."""

import inspect
import pkgutil
from annotationlib import Format

import numpy as np
import pytest

import leafdx
from tests.compatibility.command_outputs import TRAINING_TABLE
from tests.compatibility.model_outputs import INPUT_PATHS
from tests.compatibility.snapshots import FIXTURE_DIRECTORY

MODEL_PATH, TEST_TABLE = FIXTURE_DIRECTORY / "spectra-auto.leafdx", INPUT_PATHS["spectra"]
CLASS_COUNTS = {"brown spot": 8, "healthy": 8, "powdery mildew": 8}
READING_OPTIONS = {
    "label_column": "label",
    "group_by": "plant",
    "layout": None,
    "crop": None,
    "quantity": "reflectance",
    "average": False,
}
# Each callable's leading positional parameters, then its other keywords.
SIGNATURES = {
    "leafdx:demo": ("output", ""),
    "leafdx:export": ("model output", ""),
    "leafdx:info": ("model", ""),
    "leafdx:load": ("path", "cache"),
    "leafdx:train": ("data method", ""),
    "leafdx:teach": ("model data", ""),
    "leafdx:diagnose": ("inputs model", "explain scheduler"),
    "leafdx:convert": ("inputs output", "quantity average"),
    "leafdx:reproduce": ("paper data output", f"seed full {' '.join(READING_OPTIONS)}"),
    "leafdx:Model.save": ("self path", ""),
    "leafdx:Model.diagnose": ("self inputs", "per_plant crop"),
    "leafdx.data.samples:Sample": ("name source label group", "columns"),
    "leafdx.data.samples:Dataset": ("kind samples", "test"),
    "leafdx.data.samples:Spectrum": ("wavelengths values quantity", "instrument"),
    "leafdx.optimizers:minimise": ("cost lower upper", "method population evaluations seed start batched"),
    "leafdx.spectra.simulated:simulated_samples": ("plants scans", "seed conditions"),
    "leafdx.spectra.pretreatments:SavitzkyGolay": ("window_length polyorder deriv wavelengths mode", ""),
    "leafdx.spectra.pretreatments:StandardNormalVariate": ("", ""),
    "leafdx.spectra.pretreatments:MultiplicativeScatterCorrection": ("", ""),
    "leafdx.spectra.pretreatments:Resample": ("wavelengths target", ""),
    "leafdx.spectra.pretreatments:WavelengthRange": ("wavelengths low high", ""),
    "leafdx.spectra.pretreatments:ScanAverage.transform": ("self X", "leaves"),
}
SETTING_NAMES = {
    **dict.fromkeys(
        [f"photos {name}" for name in ("siamese", "resnet", "alexnet", "vgg", "cnn", "dbn", "gru")], "steps"
    ),
    "photos forest": "trees",
    "photos svm": "components",
    "photos lgp-svm": "components",
    "photos lstm": "optimizer start hidden population evaluations",
    "spectra auto": "kernels",
    "spectra cnn": "steps l2 pretreatment window polyorder",
    "spectra svm": "C gamma pretreatment window polyorder",
    "spectra bp": "hidden steps pretreatment window polyorder",
    "spectra plsda": "most_components",
}


@pytest.mark.parametrize("import_path", SIGNATURES)
def test_callable_keeps_its_parameters(import_path):
    positional_names, keyword_names = map(str.split, SIGNATURES[import_path])
    signature = inspect.signature(pkgutil.resolve_name(import_path), annotation_format=Format.STRING)
    arguments = signature.bind(*positional_names, **dict.fromkeys(keyword_names)).arguments
    assert {name: arguments.get(name) for name in positional_names} == {
        name: name for name in positional_names
    }


@pytest.mark.parametrize("kind_and_method", SETTING_NAMES)
def test_unknown_setting_error_lists_the_documented_settings(kind_and_method):
    kind, method = kind_and_method.split()
    data = FIXTURE_DIRECTORY / "training" / "photos" if kind == "photos" else TRAINING_TABLE
    with pytest.raises(leafdx.LeafdxError) as raised:
        leafdx.train(data, method, settings={"nonexistent": 1})
    for name in SETTING_NAMES[kind_and_method].split():
        raised.match(rf"\b{name}\b")


def test_train_and_teach_accept_their_keywords(tmp_path):
    model = leafdx.train(
        data=TRAINING_TABLE,
        method="plsda",
        output=tmp_path / "trained.leafdx",
        unlabelled=None,
        seed=1,
        settings={"most_components": 3},
        thumbnails=False,
        cache=False,
        **READING_OPTIONS,
    )
    assert isinstance(model, leafdx.Model)
    assert (model.kind, model.method, model.classes, model.crops) == ("spectra", "plsda", [*CLASS_COUNTS], [])
    assert leafdx.info(model=tmp_path / "trained.leafdx")["classes"] == CLASS_COUNTS
    leafdx.teach(
        model=model, data=TEST_TABLE, output=tmp_path / "taught.leafdx", cache=False, **READING_OPTIONS
    )
    assert leafdx.info(tmp_path / "taught.leafdx")["examples"] == 27


def test_diagnose_accepts_its_keywords(tmp_path):
    results = []
    options = {"per_plant": True, "crop": None, "cache": False, "by": None, "quantity": "reflectance"}
    leafdx.diagnose(inputs=TEST_TABLE, model=MODEL_PATH, each=results.append, **options)
    assert all(isinstance(result, leafdx.Result) for result in results)
    assert [result.diagnosis for result in results] == ["healthy", "brown spot", "healthy"]
    assert results == leafdx.load(path=MODEL_PATH).diagnose(inputs=TEST_TABLE, per_plant=True, crop=None)
    assert leafdx.diagnose(TEST_TABLE, MODEL_PATH, output=tmp_path / "results.csv").counts["ok"] == 3
    assert leafdx.diagnose(TEST_TABLE, MODEL_PATH)[0].columns["label"] == "healthy"


def test_evaluate_and_check_accept_their_keywords():
    options = {"data": TRAINING_TABLE, "output": None, "seed": 1, "cache": False, **READING_OPTIONS}
    (score,) = leafdx.evaluate(
        test=None,
        model=None,
        method="plsda",
        shots=[2],
        episodes=2,
        settings={"most_components": 2},
        **options,
    ).results
    assert (score.method, score.shots, score.episodes) == ("plsda", 2, 2)
    assert (
        score.balanced_accuracy_interval[0] <= score.balanced_accuracy <= score.balanced_accuracy_interval[1]
    )
    assert "unreadable" not in [finding.finding for finding in leafdx.check(**options).findings]


def test_spectra_auto_lists_its_members():
    members = leafdx.load(MODEL_PATH).classifier.members_
    assert (len(members), members["SNV: LDA"]) == (15, 0.064)


def test_in_memory_spectrum_matches_its_table_row():
    from leafdx.data.samples import Sample, Spectrum
    from leafdx.spectra.simulated import WAVELENGTHS

    values = np.loadtxt(TEST_TABLE, delimiter=",", skiprows=1, usecols=range(2, 2 + len(WAVELENGTHS)))[0]
    model = leafdx.load(MODEL_PATH)
    (result,) = model.diagnose(Sample("scan", Spectrum(WAVELENGTHS, values, "reflectance")))
    assert result.probabilities == pytest.approx(model.diagnose(TEST_TABLE)[0].probabilities, abs=1e-4)


@pytest.mark.parametrize(
    "method", ["si-bmo", "blue-monkey", "salp-swarm", "cat-and-mouse", "poor-and-rich", "random-search"]
)
def test_optimizer_keeps_its_name_and_result_attributes(method):
    from leafdx.optimizers import minimise

    result = minimise(lambda x: ((x - 1) ** 2).sum(axis=1), [-5, -5], [5, 5], method=method, evaluations=1500)
    assert result.best == pytest.approx([1, 1], abs=0.5)
    assert result.cost == pytest.approx(((result.best - 1) ** 2).sum())
    assert (result.evaluations[-1], result.history[-1]) == (1500, result.cost)
