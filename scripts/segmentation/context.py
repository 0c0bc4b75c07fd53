"""A coarse network that corrects the mask network's logits from a view of the whole leaf.

The mask network sees about 20 pixels and each pixel's contrast with the leaf's colour. That misses the
inside of a large lesion, the tissue between coalescing spots, a dead leaf and tissue that fills the frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scripts.segmentation.masks import MaskNetwork
from scripts.segmentation.optimization import compute_mask_loss, run_gradient_descent

type Layers = tuple[Tensor, Tensor, Tensor]  # see `MaskNetwork.compute_layers`
_WIDTH, _BATCH_SIZE = 16, 16
# In the loss. They were chosen by the severity error on the train parts of coffee and potato.
_ANNOTATED_LESION_WEIGHT, _GENERATED_LESION_WEIGHT = 0.5, 1.3
_LOSS_PIXELS = np.s_[..., 2::4, 2::4]


class ContextRow(NamedTuple):
    """One scene, in float16. The mask network is frozen, so its outputs are computed once."""

    features: Tensor  # at an eighth of the size
    logits: Tensor  # at a quarter
    targets: Tensor  # at a quarter: the weight of each mask value


def _create_layer(stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(_WIDTH, _WIDTH, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(_WIDTH), nn.ReLU())


def _pool_layers(layers: Layers) -> Tensor:
    logits, first, last = layers
    logits = functional.avg_pool2d(logits, 4)
    probabilities = functional.avg_pool2d((logits[:, ::2] - logits[:, 1:2]).sigmoid(), 2)
    return torch.cat([functional.avg_pool2d(first, 4), functional.avg_pool2d(last, 4), 4 * probabilities], 1)


class ContextNetwork(nn.Module):
    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.near = nn.Sequential(
            nn.Conv2d(feature_count, _WIDTH, 1), nn.BatchNorm2d(_WIDTH), nn.ReLU(), _create_layer()
        )
        self.far = nn.Sequential(_create_layer(stride=2), _create_layer(dilation=3))
        self.whole, self.last = nn.Conv2d(_WIDTH, _WIDTH, 1), _create_layer()
        self.out = nn.Conv2d(_WIDTH, 3, 1)
        for parameter in self.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        """Return the corrections of the logits, at twice the size of ``features``."""
        near = self.near(features)
        far = self.far(near)
        far = far + self.whole(functional.adaptive_avg_pool2d(far, 1))
        corrections = self.out(self.last(near + functional.interpolate(far, scale_factor=2)))
        return functional.interpolate(corrections.contiguous(), scale_factor=2, mode="bilinear")


class CorrectedMaskNetwork(nn.Module):
    """The content of ``masks.onnx``."""

    def __init__(self, mask_network: MaskNetwork, context_network: ContextNetwork) -> None:
        super().__init__()
        self.mask_network, self.context_network = mask_network, context_network

    def forward(self, pixels: Tensor, parts: Tensor) -> Tensor:
        layers = self.mask_network(pixels, parts)
        return layers[0] + functional.interpolate(self.context_network(_pool_layers(layers)), scale_factor=4)


def create_labelled_row(layers: Layers, mask: np.ndarray, is_annotated: bool) -> ContextRow:
    targets = (torch.tensor(mask[_LOSS_PIXELS].copy()) == torch.arange(5)[:, None, None]).float()
    targets[2] *= _ANNOTATED_LESION_WEIGHT if is_annotated else _GENERATED_LESION_WEIGHT
    return _create_row(layers, targets)


def create_unchanged_row(layers: Layers, is_healthy: bool) -> ContextRow:
    """The target is the mask network's own output, without lesions if the leaf ``is_healthy``."""
    targets = functional.pad(layers[0][0][_LOSS_PIXELS].softmax(0), (0, 0, 0, 0, 0, 2))
    if is_healthy:
        targets[:2] += targets[2] / 2
        targets[2] = 0
    return _create_row(layers, targets)


def _create_row(layers: Layers, targets: Tensor) -> ContextRow:
    return ContextRow(_pool_layers(layers)[0].half(), layers[0][0][_LOSS_PIXELS].half(), targets.half())


def fit_context_network(rows: Sequence[ContextRow], step_count: int = 3000) -> ContextNetwork:
    columns = [torch.stack(column) for column in zip(*rows, strict=True)]
    network = ContextNetwork(columns[0].shape[1])

    def compute_batch_loss() -> Tensor:
        indices, orientation = torch.randint(len(rows), (_BATCH_SIZE,)), int(torch.randint(8, ()))
        batches = (column[indices].flip(-1) if orientation > 3 else column[indices] for column in columns)
        features, logits, targets = (batch.rot90(orientation, (2, 3)).float() for batch in batches)
        corrections = network(features.contiguous(memory_format=torch.channels_last))
        return compute_mask_loss(logits + corrections, targets, lesion_weight=1)

    return run_gradient_descent(network, compute_batch_loss, step_count, 1e-2)
