"""A per-pixel perceptron whose outputs are added to the built-in leaf and lesion margins."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import expit

_HIDDEN_WIDTH = 32
_STEP_COUNT, _BATCH_SIZE = 700, 512
_LEARNING_RATE, _WEIGHT_PENALTY = 0.02, 2e-4
_CERTAIN_MARGIN = 10.0


@dataclass(frozen=True)
class PixelSample:
    """A stratified sample of the pixels of one or more leaves."""

    features: np.ndarray  # float32 (n, feature_count); the first two are the built-in margins
    targets: np.ndarray  # bool (n, 2): whether the mask says leaf, and lesion
    weights: np.ndarray  # the fraction of its leaf's area that each pixel represents
    stripes: np.ndarray  # from 0 to 1: each pixel's position along the leaf

    @classmethod
    def concatenate(cls, samples: Sequence[PixelSample]) -> PixelSample:
        return cls(
            *(np.concatenate([getattr(each, field.name) for each in samples]) for field in fields(cls))
        )

    def compute_affected_fraction(self, labels: np.ndarray) -> float:
        """``labels`` has the shape and meaning of `targets`."""
        return float(self.weights[labels.all(1)].sum()) / max(float(self.weights[labels[:, 0]].sum()), 1e-9)

    def select_rows(self, rows: np.ndarray) -> PixelSample:
        return PixelSample(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Refiner:
    hidden_weights: np.ndarray  # float32 (feature_count, hidden_width)
    hidden_biases: np.ndarray
    output_weights: np.ndarray  # (hidden_width, 2)
    output_biases: np.ndarray
    gains: np.ndarray  # (2,), of the built-in margins

    def predict_margins(self, features: np.ndarray) -> np.ndarray:
        """Return the leaf and lesion margins (n, 2) of ``features`` (n, feature_count)."""
        return self._compute_activations(features)[1]

    def _compute_activations(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_biases, 0)
        return hidden, hidden @ self.output_weights + self.output_biases + self.gains * features[:, :2]

    def compute_gradients(self, features: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        """Return the gradient of the penalized cross-entropy for each field. Only leaf has a lesion loss."""
        hidden, margins = self._compute_activations(features)
        errors = (expit(margins) - targets) / len(features)
        errors[:, 1] *= targets[:, 0]
        hidden_errors = (errors @ self.output_weights.T) * (hidden > 0)
        return [
            features.T @ hidden_errors + _WEIGHT_PENALTY * self.hidden_weights,
            hidden_errors.sum(0),
            hidden.T @ errors + _WEIGHT_PENALTY * self.output_weights,
            errors.sum(0),
            (errors * features[:, :2]).sum(0),
        ]


def fit_refiner(sample: PixelSample, seed: int) -> Refiner:
    """Start from the built-in margins, to which the weight penalty also draws the fit."""
    rng = np.random.default_rng(seed)
    centres, scales = sample.features.mean(0), sample.features.std(0) + np.float32(0.05)
    centres[:2], scales[:2] = 0, 1
    features = (sample.features - centres) / scales
    initial_values = (
        rng.normal(0, 0.2, (len(scales), _HIDDEN_WIDTH)),
        np.zeros(_HIDDEN_WIDTH),
        np.zeros((_HIDDEN_WIDTH, 2)),
        np.zeros(2),
        np.ones(2),
    )
    parameters = [values.astype(np.float32) for values in initial_values]
    refiner = Refiner(*parameters)
    first_moments, second_moments = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    probabilities = np.sqrt(sample.weights, dtype=np.float64)  # so that rare lesions are oversampled
    batches = rng.choice(len(features), (_STEP_COUNT, _BATCH_SIZE), p=probabilities / probabilities.sum())
    for step, rows in enumerate(batches, 1):  # Adam, with a linear decay
        rate = _LEARNING_RATE * (1 - step / _STEP_COUNT) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        gradients = refiner.compute_gradients(features[rows], sample.targets[rows])
        for values, gradient, first, second in zip(
            parameters, gradients, first_moments, second_moments, strict=True
        ):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            values -= rate * first / (np.sqrt(second) + 1e-6)
    weights = refiner.hidden_weights / scales[:, None]
    refiner = replace(
        refiner, hidden_weights=weights, hidden_biases=refiner.hidden_biases - centres @ weights
    )
    return _calibrate_areas(refiner, sample)


def _calibrate_areas(refiner: Refiner, sample: PixelSample) -> Refiner:
    """Shift the margins so that the predicted leaf and lesion areas equal those of the masks."""
    margins, is_leaf = refiner.predict_margins(sample.features), sample.targets[:, 0]
    thresholds = [
        _find_threshold(margins[:, 0], is_leaf, sample.weights),
        _find_threshold(margins[is_leaf, 1], sample.targets[is_leaf, 1], sample.weights[is_leaf]),
    ]
    return replace(refiner, output_biases=refiner.output_biases - np.array(thresholds, np.float32))


def _find_threshold(margins: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """Return the threshold nearest 0 at which the weight of the positive margins is that of ``targets``."""
    if targets.all():
        return -_CERTAIN_MARGIN
    if not targets.any():
        return max(float(margins.max()), 0)
    fraction = weights[~targets].sum() / weights.sum()
    levels = (fraction + 0.01 * min(fraction, 1 - fraction) * np.array([-1, 1])).clip(0, 1)
    return float(np.clip(0, *np.quantile(margins, levels, weights=weights, method="inverted_cdf")))
