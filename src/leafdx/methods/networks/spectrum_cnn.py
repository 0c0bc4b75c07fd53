"""The one-dimensional convolutional network for spectra."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from leafdx.methods.networks.training import TrainingSchedule, export_network, train_network, use_torch_seed


class SpectrumCnn(nn.Module):
    """Two convolutions, each with pooling, and two fully connected layers."""

    def __init__(self, band_count: int, class_count: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv1d(1, 8, 7, padding=3), nn.ELU(), nn.AvgPool1d(2, ceil_mode=True)),
            *(nn.Conv1d(8, 16, 5, padding=2), nn.ELU(), nn.AvgPool1d(2, ceil_mode=True)),
            *(nn.Flatten(), nn.Linear(16 * math.ceil(band_count / 4), 48), nn.ELU()),
        )
        self.head = nn.Linear(48, class_count)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(rows[:, None])
        return self.head(hidden), hidden


def fit_spectrum_cnn(rows: np.ndarray, labels: np.ndarray, steps: int, l2: float, seed: int) -> bytes:
    """Train on normalized ``rows`` (n, band_count) with an L2 penalty, and return the ONNX graph."""
    with use_torch_seed(seed):
        network = SpectrumCnn(rows.shape[1], int(labels.max()) + 1)
        matrices = [weights for weights in network.parameters() if weights.ndim > 1]

        def compute_loss(scores: Tensor, batch_labels: Tensor) -> Tensor:
            penalty = torch.stack([weights.square().sum() for weights in matrices]).sum()
            return nn.functional.cross_entropy(scores, batch_labels, label_smoothing=0.1) + l2 * penalty

        schedule = TrainingSchedule(steps, learning_rate=5e-3, weight_decay=0, balanced=True)
        return export_network(train_network(network, rows, labels, schedule, compute_loss), rows)
