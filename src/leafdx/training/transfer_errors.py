"""The error that a transfer adds to a model's answers, from its leave-one-pair-out residuals."""

from dataclasses import replace
from typing import Any

import numpy as np

from leafdx.data.traits import INTERVAL_COVERAGE
from leafdx.spectra.extractor import SpectrumExtractor
from leafdx.spectra.transfers import InstrumentTransfer
from leafdx.training.trained_model import TrainedModel

_MAX_EXAMPLE_COUNT = 200


def estimate_transfer_errors(
    model: TrainedModel, transfer: InstrumentTransfer, references: np.ndarray
) -> InstrumentTransfer:
    """Return ``transfer`` with the errors that its residuals cause on ``references`` (n, band_count).

    The residuals are repeated as needed. Their error and the model's own are taken to be independent.
    """
    from scipy.special import stdtrit

    pipeline, pair_count = model.pipeline, len(transfer.residuals)
    inputs = [
        rows.astype(np.float32)
        for rows in (references, references + np.resize(transfer.residuals, references.shape))
    ]
    errors: dict[str, Any] = {}
    margins = []
    if model.classes:
        expected, actual = (pipeline.predict_features(rows)[0].argmax(axis=1) for rows in inputs)
        agreement, accuracy = float(np.mean(expected == actual)), model.summary.accuracy
        errors |= {"agreement": agreement, "accuracy": None if accuracy is None else accuracy * agreement}
    if head := pipeline.trait_head:
        expected, actual = map(head.predict_values, inputs)
        added_errors = np.sqrt(np.square(actual - expected).mean(axis=0))
        margins = (stdtrit(pair_count, (1 + INTERVAL_COVERAGE) / 2) * added_errors).tolist()
        errors["traits"] = {
            name: {
                "rmse": float(np.hypot(model.summary.traits[name]["rmse"], added_error)),
                "added_rmse": added_error,
                "interval_half_width": float(np.hypot(half_width, margin)),
            }
            for name, added_error, half_width, margin in zip(
                head.task.names, added_errors.tolist(), head.task.half_widths, margins, strict=True
            )
        }
    return replace(transfer, expected_errors=errors, trait_margins=margins)


def refresh_transfer_errors[M: TrainedModel](model: M) -> M:
    """Return a refitted ``model`` with new errors. It keeps no paired scans, so its examples stand in."""
    extractor, examples = model.pipeline.extractor, model.training_set.features
    if not isinstance(extractor, SpectrumExtractor) or not extractor.transfers or examples is None:
        return model
    references = examples[:: 1 + len(examples) // _MAX_EXAMPLE_COUNT]
    transfers = [
        estimate_transfer_errors(
            model,
            each,
            np.resize(references, (max(len(references), len(each.residuals)), references.shape[1])),
        )
        for each in extractor.transfers
    ]
    return replace_extractor(model, extractor.replace_transfers(transfers))


def replace_extractor[M: TrainedModel](model: M, extractor: SpectrumExtractor) -> M:
    return replace(model, pipeline=replace(model.pipeline, extractor=extractor))
