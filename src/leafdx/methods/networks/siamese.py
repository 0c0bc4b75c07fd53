"""The Siamese paper's network, its training on pairs, and the visualization of its filters."""

import math
from collections import OrderedDict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdx.methods.networks import EMBEDDING_WIDTH
from leafdx.methods.networks.layers import PixelsToPlanes, augment_pixels
from leafdx.methods.networks.training import TrainingSchedule, train_network, use_torch_seed
from leafdx.photos.preprocessing import DOWNSAMPLED_SIZE

_OUTPUT_STD = 0.2  # with much larger outputs, the softmax suppresses all but one of them
_MOMENTUM = 0.03
_VISUALIZATION_SIZE = 32
_CONV1_TO_BN2 = slice(1, 7)


class Attention(nn.Module):
    """Multiplies the outputs by their own softmax."""

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs * outputs.softmax(dim=1)


def build_subnetwork() -> nn.Sequential:
    """Build the paper's Table 1. ReLU commutes with max pooling, and is cheaper after it."""
    layers: OrderedDict[str, nn.Module] = OrderedDict(input=PixelsToPlanes())
    for depth, (in_channels, out_channels) in enumerate(((3, 32), (32, 64)), start=1):
        layers[f"conv{depth}"] = nn.Conv2d(in_channels, out_channels, 3, padding=1)
        layers[f"bn{depth}"] = nn.BatchNorm2d(out_channels, momentum=_MOMENTUM)
        layers[f"pool{depth}"] = nn.MaxPool2d(4)
        layers[f"relu{depth}"] = nn.ReLU()
    layers.update(dropout1=nn.Dropout(0.05), flatten=nn.Flatten(), output=nn.Linear(1024, EMBEDDING_WIDTH))
    layers.update(dropout2=nn.Dropout(0.03), attention=Attention())
    return nn.Sequential(layers)


class SiameseNetwork(nn.Module):
    """The subnetwork in training: it embeds a batch once, and scores every pair in it.

    Two linear reparameterizations make training fast and stable: Conv1 learns on whitened patches, and the
    outputs are standardized. `fuse_subnetwork` multiplies both into the weights, which leaves Table 1.
    """

    def __init__(self, features: np.ndarray) -> None:
        super().__init__()
        self.layers: Any = build_subnetwork().to(memory_format=torch.channels_last)
        subset = torch.from_numpy(features[:: 1 + len(features) // 200]).float()
        variances, axes = torch.linalg.eigh(_extract_patches(PixelsToPlanes()(subset)).T.cov())
        self.whitening = nn.Buffer(axes * (variances + 0.003).rsqrt() @ axes.T)
        self.output_norm = nn.BatchNorm1d(EMBEDDING_WIDTH, momentum=_MOMENTUM, affine=False)
        self.log_slope = nn.Parameter(torch.tensor(math.log(6 / _OUTPUT_STD)))
        self.offset = nn.Parameter(torch.tensor(5.0))

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of all pairs (n, n), and the feature vectors (n, EMBEDDING_WIDTH)."""
        outputs = self.layers[4:-2](self._apply_first_block(self.layers.input(rows)))
        vectors = self.layers[-2:](self.output_norm(outputs) * _OUTPUT_STD)
        distances = (vectors[:, None] - vectors).abs().sum(dim=2)
        return self.offset - self.log_slope.exp() * distances, vectors

    @torch.no_grad()
    def fuse_subnetwork(self) -> nn.Sequential:
        """Return the plain subnetwork that computes the same vectors. It modifies the weights in place."""
        self.layers.conv1.weight.copy_(self._compute_filters().view(-1, 3, 3, 3))
        norm, output = self.output_norm, self.layers.output
        assert norm.running_mean is not None and norm.running_var is not None
        gain = _OUTPUT_STD * (norm.running_var + norm.eps).rsqrt()
        output.weight.mul_(gain[:, None])
        output.bias.sub_(norm.running_mean).mul_(gain)
        return self.layers.eval()

    def _compute_filters(self) -> Tensor:
        return self.layers.conv1.weight.flatten(1) @ self.whitening

    def _apply_first_block(self, planes: Tensor) -> Tensor:
        """Apply Conv1, BN1 and Pool1. Deriving BN1's statistics from the patches' halves the step time."""
        norm, bias, filters = self.layers.bn1, self.layers.conv1.bias, self._compute_filters()
        mean, variance = norm.running_mean, norm.running_var
        if self.training:
            patches = _extract_patches(planes)
            mean = filters @ patches.mean(dim=0) + bias
            variance = (filters @ patches.T.cov() * filters).sum(dim=1)
            norm.running_mean.lerp_(mean.detach(), _MOMENTUM)
            norm.running_var.lerp_(variance.detach(), _MOMENTUM)
        gain = norm.weight * (variance + norm.eps).rsqrt()
        kernel = (filters * gain[:, None]).view(-1, 3, 3, 3).contiguous(memory_format=torch.channels_last)
        pooled = self.layers.pool1(functional.conv2d(planes, kernel, padding=1))
        return pooled + (norm.bias + gain * (bias - mean))[:, None, None]


class DihedralAverage(nn.Module):
    """Averages the feature vectors of a photo's eight flips and rotations."""

    def __init__(self, layers: nn.Sequential) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, rows: Tensor) -> Tensor:
        images = rows.view(-1, DOWNSAMPLED_SIZE, DOWNSAMPLED_SIZE, 3)
        images = torch.cat([images, images.flip(1)])
        images = torch.cat([images, images.flip(2)])
        images = torch.cat([images, images.transpose(1, 2)])
        return self.layers(images).view(8, -1, EMBEDDING_WIDTH).mean(dim=0)


def fit_siamese_network(features: np.ndarray, labels: np.ndarray, steps: int, seed: int) -> SiameseNetwork:
    schedule = TrainingSchedule(steps, batch_size=16, learning_rate=4e-3, weight_decay=0.05, balanced=True)
    with use_torch_seed(seed):
        network = SiameseNetwork(features)
        return train_network(network, features, labels, schedule, compute_pair_loss, augment_pixels)


def compute_pair_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the binary cross-entropy of all pairs; positive and negative pairs have equal total weight."""
    targets = (labels[:, None] == labels).float()
    positive, negative = targets - torch.eye(len(labels), device=labels.device), 1 - targets
    weights = (positive / positive.sum().clamp(min=1) + negative / negative.sum().clamp(min=1)) / 2
    return functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")


def _extract_patches(planes: Tensor) -> Tensor:
    """Return the 3 x 3 patches at a stride of 4, shape (patch_count, 27)."""
    return planes.permute(0, 2, 3, 1).unfold(1, 3, 4).unfold(2, 3, 4).reshape(-1, 27)


def visualize_filters(layers: nn.Sequential, seed: int) -> np.ndarray:
    """Maximize each Conv2 filter's activation by gradient ascent; return uint8 images (64, 32, 32, 3)."""
    indices = torch.arange(len(layers.get_parameter("conv2.bias")))
    with use_torch_seed(seed):
        images = (0.01 * torch.randn(len(indices), 3, *2 * [_VISUALIZATION_SIZE])).requires_grad_()
    for _ in range(20):
        (gradient,) = torch.autograd.grad(layers[_CONV1_TO_BN2](images)[indices, indices].sum(), images)
        images = images + 0.05 * gradient / (gradient.std(dim=(1, 2, 3), keepdim=True) + 1e-12)
    normalized = 128 + 48 * images / images.std(dim=(1, 2, 3), keepdim=True)
    return normalized.detach().clamp(0, 255).byte().permute(0, 2, 3, 1).numpy()


@torch.no_grad()
def compute_activation_maps(layers: nn.Sequential, rows: np.ndarray) -> np.ndarray:
    """Return the norm of Conv2's activations, shape (n, 16, 16), scaled to the range 0 to 1."""
    norms = layers[_CONV1_TO_BN2](layers[0](torch.from_numpy(rows).float())).relu().square().sum(dim=1).sqrt()
    norms -= norms.amin(dim=(1, 2), keepdim=True)
    return (norms / (norms.max() + 1e-12)).numpy()
