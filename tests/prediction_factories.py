"""Predictions and samples with chosen values."""

import io

import numpy as np

from leafdx.data.features import AFFECTED_PERCENT
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample


def create_prediction(task, probabilities, name="leaf", group=None, novelty_score=0.5, affected_percent=None):
    """Apply the decision rule of ``task``. Classes missing from ``probabilities`` get 0."""
    prediction = Prediction(
        Sample(name, name.encode(), group=group),
        "ok",
        novelty_score=novelty_score,
        measurements={} if affected_percent is None else {AFFECTED_PERCENT: affected_percent},
    )
    task.apply_decision_rules(
        [prediction], np.array([[probabilities.get(name, 0.0) for name in task.output_names]])
    )
    return prediction


def create_photo_sample(image, label=None):
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return Sample("picture.png", buffer.getvalue(), label)
