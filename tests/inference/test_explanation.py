"""Lesion areas and attribution maps."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import leafdx
from leafdx.data.features import AFFECTED_PERCENT
from leafdx.data.samples import Dataset
from leafdx.photos.synthetic import draw_leaf
from leafdx.spectra.simulated import simulated_samples
from tests.prediction_factories import create_photo_sample


def test_affected_percent_is_proportional_to_lesion_area(drawn_model):
    leaf = draw_leaf("healthy", 3)
    areas = []
    for radius in (0, 10, 20):
        spotted = leaf.copy()
        ImageDraw.Draw(spotted).circle((128, 128), radius, (95, 60, 35) if radius else None, width=0)
        (extracted,) = drawn_model.pipeline.extract_features([create_photo_sample(spotted)])
        areas.append(extracted.regions[0].measurements[AFFECTED_PERCENT])
    assert areas[0] < 0.3
    assert areas[2] / areas[1] == pytest.approx(4, rel=0.3)


def test_photo_attribution_concentrates_on_lesions(drawn_model):
    leaf = create_photo_sample(draw_leaf("blight", 60))
    evidence = drawn_model.explain_result(leaf, drawn_model.diagnose(leaf)[0])
    attribution = np.asarray(Image.fromarray(evidence.evidence).resize(evidence.lesion.shape))
    assert attribution[evidence.lesion].mean() > 5 * attribution[~evidence.lesion].mean()
    assert [(example.label, example.thumbnail[:2]) for example in evidence.look_alikes] == [
        ("blight", b"\xff\xd8")
    ] * 3


def test_spectrum_attribution_peaks_at_discriminative_band():
    def add_absorption_dip(scan):
        dip = 0.03 * np.exp(-(((scan.source.wavelengths - 1100) / 20) ** 2))
        return replace(scan, label="dip", source=replace(scan.source, values=scan.source.values - dip))

    plain, other, unseen = (simulated_samples(n, 1, seed=n, conditions=["healthy"]) for n in (14, 15, 1))
    model, scan = (
        leafdx.train(Dataset("spectra", plain + [add_absorption_dip(s) for s in other])),
        add_absorption_dip(unseen[0]),
    )
    evidence = model.explain_result(scan, model.diagnose(scan)[0])
    assert evidence.wavelengths[evidence.evidence.argmax()] == pytest.approx(1100, abs=45)
