"""Layers and augmentation that several networks use."""

import numpy as np
import torch
from torch import Tensor, nn

from leafdx.photos.handcrafted import compute_feature_scales
from leafdx.photos.preprocessing import DOWNSAMPLED_SIZE

_MAX_SHIFT = 6.5  # pixels


class Standardization(nn.Module):
    """Centres and scales each feature by its statistics in the training ``features``."""

    def __init__(self, features: np.ndarray) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.from_numpy(features.mean(axis=0)).float())
        self.scale = nn.Buffer(torch.from_numpy(compute_feature_scales(features)))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) * self.scale


class PixelsToPlanes(nn.Module):
    """Maps rows of pixel values, 0 to 255, to centred planes (n, 3, 64, 64)."""

    def forward(self, rows: Tensor) -> Tensor:
        return (rows.view(-1, DOWNSAMPLED_SIZE, DOWNSAMPLED_SIZE, 3).permute(0, 3, 1, 2) - 128) / 64


class ClassifierNetwork(nn.Module):
    """A body that embeds rows, and a head that scores the embeddings."""

    def __init__(self, body: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.body, self.head = body, head

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.body(rows)
        return self.head(embeddings), embeddings


def augment_pixels(rows: Tensor) -> Tensor:
    """Apply a random flip, rotation, shift and colour jitter to each row of pixels (n, 64 * 64 * 3)."""

    def sample_uniform(limit: float, *shape: int) -> Tensor:
        return (torch.rand(len(rows), *shape, device=rows.device) * 2 - 1) * limit

    # Right angles and whole pixels only: interpolation would blur the smallest lesions.
    size, last = DOWNSAMPLED_SIZE, DOWNSAMPLED_SIZE - 1
    indices = torch.arange(size, device=rows.device) + sample_uniform(_MAX_SHIFT, 2, 1).round().long()
    indices = last - (last - indices.abs()).abs()  # reflected at the edges
    y, x = torch.where(sample_uniform(1, 2, 1) > 0, indices, last - indices).unbind(dim=1)
    y, x = y[:, :, None], x[:, None]
    sources = torch.where(sample_uniform(1, 1, 1) > 0, y * size + x, x * size + y)
    pixels = rows.view(len(rows), -1, 3).gather(1, sources.view(len(rows), -1, 1).expand(-1, -1, 3))
    saturation, contrast = 1 + sample_uniform(0.08, 2, 1, 1).transpose(0, 1)
    mixing = saturation * torch.eye(3, device=rows.device) + (1 - saturation) / 3
    mixing = mixing * contrast * (sample_uniform(0.2, 1, 1) + sample_uniform(0.03, 1, 3)).exp()
    return torch.baddbmm(120 * (1 - contrast), pixels, mixing).clamp_(0, 255).flatten(1)
