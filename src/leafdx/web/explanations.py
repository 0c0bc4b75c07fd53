"""Conversion of a model's evidence to an API response."""

from collections.abc import Iterable

import numpy as np

from leafdx.data.results import PhotoEvidence, Result, SpectrumEvidence
from leafdx.data.samples import Sample, Spectrum
from leafdx.photos.decoding import encode_thumbnail
from leafdx.projects.class_bands import downsample_scan
from leafdx.projects.previews import LARGE_PREVIEW_SIZE, Preview, render_preview
from leafdx.training.trained_model import TrainedModel
from leafdx.web.schemas.results import ClassBand, Explanation, NearestExample, SpectrumExplanation


def build_explanation(model: TrainedModel, sample: Sample, result: Result) -> Explanation:
    """Without a best match, as from a model of traits, the explanation shows only the input."""
    if result.best_match is None and result.status != "error":
        if isinstance(sample.source, Spectrum):
            return Explanation(spectrum=build_spectrum_chart(downsample_scan(sample.source), ()))
        return Explanation(photo=render_preview(sample, LARGE_PREVIEW_SIZE).to_data_uri())
    evidence = model.explain_result(sample, result)
    if isinstance(evidence, PhotoEvidence):
        return _convert_photo_evidence(evidence)
    return Explanation(spectrum=_convert_spectrum_evidence(evidence, result))


def build_spectrum_chart(
    scan: Spectrum | SpectrumEvidence,
    bands: Iterable[tuple[str, tuple[np.ndarray, np.ndarray]]],
    evidence: np.ndarray | None = None,
) -> SpectrumExplanation:
    """``bands`` holds labels, each with a centre and a half-width for each wavelength of ``scan``."""
    return SpectrumExplanation(
        wavelengths=scan.wavelengths.tolist(),
        values=scan.values.tolist(),
        quantity=scan.quantity,
        bands=[
            ClassBand(label=label, low=(centre - width).tolist(), high=(centre + width).tolist())
            for label, (centre, width) in bands
        ],
        evidence=[] if evidence is None else evidence.tolist(),
    )


def _convert_photo_evidence(evidence: PhotoEvidence) -> Explanation:
    from leafdx.reports.explanation import render_overlay

    photo, overlay = (
        Preview(encode_thumbnail(image, LARGE_PREVIEW_SIZE)).to_data_uri()
        for image in (evidence.photo, render_overlay(evidence))
    )
    examples = []
    for example in evidence.look_alikes:
        thumbnail = Preview(example.thumbnail).to_data_uri() if example.thumbnail else None
        examples.append(NearestExample(name=example.name, label=example.label, thumbnail=thumbnail))
    return Explanation(photo=photo, overlay=overlay, look_alikes=examples)


def _convert_spectrum_evidence(evidence: SpectrumEvidence, result: Result) -> SpectrumExplanation:
    top_bands = sorted(evidence.bands.items(), key=lambda band: -result.probabilities.get(band[0], 0))[:2]
    return build_spectrum_chart(evidence, top_bands, evidence.evidence)
