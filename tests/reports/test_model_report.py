"""`leafdx info MODEL -o model.html`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import leafdx
from leafdx.api.model import Model
from leafdx.inference.band_importance import compute_band_importance, list_importance_peaks
from leafdx.spectra.simulated import WAVELENGTHS as NM
from leafdx.spectra.simulated import simulated_samples
from leafdx.training.trainer import Trainer

RELEASED_FILES = Path(__file__).parents[1] / "files" / "version-1"
SPECTRA_SECTIONS = [
    "Overview",
    "Mean spectra",
    "Important wavelengths",
    "PCA scores",
    "Pretreatments",
    "Contents",
]


def render_report(model, directory):
    assert leafdx.info(model, output=directory / "model.html") == leafdx.info(model)
    page = (directory / "model.html").read_text("utf-8")
    return page, re.findall(r"<h2[^>]*>(.*?)</h2>", page)


@pytest.fixture(scope="module")
def model():
    samples = simulated_samples(10, 1, conditions=["healthy", "brown spot"])
    samples = [
        replace(s, label=s.label.replace("spot", "<b>"), targets={"water": s.source.values[87]})
        for s in samples
    ]
    return Model.from_trained(Trainer("spectra").fit(samples))


def test_importance_peaks_where_the_model_looks():
    rows = np.random.default_rng(0).normal(size=(300, len(NM)))
    first, second = compute_band_importance(rows, lambda rows: rows[:, [87, 20]])
    ((wavelength, height, feature),) = list_importance_peaks(NM, first)
    assert (wavelength, height, feature) == (pytest.approx(NM[87], abs=12), 1, "water")
    assert list_importance_peaks(NM, second) == [(pytest.approx(NM[20], abs=12), 1, "")]


def test_report_of_classes_and_traits(model, tmp_path):
    page, sections = render_report(model, tmp_path)
    assert sections == SPECTRA_SECTIONS and page.count("<svg") >= 7
    assert "brown &lt;b&gt;" in page and "brown <b>" not in page and "simulated-0" not in page
    for members in (model.classifier.members_, model.regressor.members_[0]):
        pretreatment, _, estimator = max(members, key=members.get).partition(": ")
        assert f">{pretreatment}<" in page and f">{estimator}<" in page


def test_report_without_examples(model, tmp_path):
    page, sections = render_report(model.remove_examples(), tmp_path)
    assert (
        sections == SPECTRA_SECTIONS and "cannot be shown for its traits" in page and "For classes." in page
    )


@pytest.mark.parametrize(
    ("name", "expected_sections", "text"),
    [
        ("spectra-plsda", SPECTRA_SECTIONS, "SG + D1"),
        ("photos-svm", ["Overview", "PCA scores", "Settings", "Contents"], "rust"),
    ],
)
def test_report_of_released_model(name, expected_sections, text, tmp_path):
    page, sections = render_report(RELEASED_FILES / f"{name}.leafdx", tmp_path)
    assert sections == expected_sections and text in page


def test_other_files_are_not_replaced(model, tmp_path):
    (path := tmp_path / "notes.html").write_text("<title>Notes</title>")
    with pytest.raises(leafdx.LeafdxError, match="is not a result of `leafdx info`"):
        leafdx.info(model, output=path)
    with pytest.raises(leafdx.LeafdxError, match=r"must be one of \.html"):
        leafdx.info(model, output=tmp_path / "model.csv")
