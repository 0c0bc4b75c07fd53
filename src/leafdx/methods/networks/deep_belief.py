"""A deep belief network: restricted Boltzmann machines, pretrained one layer at a time."""

import numpy as np
import torch
from torch import Tensor, nn

from leafdx.methods.networks.layers import ClassifierNetwork, Standardization
from leafdx.methods.networks.training import select_device

_LAYER_WIDTHS = (256, 64)
_BATCH_SIZE = 64


def pretrain_deep_belief_network(features: np.ndarray, class_count: int, steps: int) -> nn.Module:
    """Return a classifier whose hidden layers were trained without labels, for fine-tuning."""
    standardization = Standardization(features)
    body = nn.Sequential(standardization, nn.Dropout(0.15))
    visible = standardization(torch.from_numpy(features).float()).to(select_device())
    for depth, width in enumerate(_LAYER_WIDTHS):
        rbm = RestrictedBoltzmannMachine(visible.shape[1], width, is_gaussian=depth == 0).to(visible.device)
        rbm.fit(visible, steps)
        visible = rbm.compute_hidden_means(visible)
        body.extend([rbm.linear.requires_grad_(), nn.Sigmoid()])
    return ClassifierNetwork(body, nn.Linear(_LAYER_WIDTHS[-1], class_count))


class RestrictedBoltzmannMachine(nn.Module):
    """The hidden units are binary, and the visible units Gaussian or binary."""

    def __init__(self, visible_count: int, hidden_count: int, is_gaussian: bool) -> None:
        super().__init__()
        self.is_gaussian = is_gaussian
        self.linear = nn.Linear(visible_count, hidden_count).requires_grad_(False)
        self.visible_bias = nn.Buffer(torch.zeros(visible_count))

    def compute_hidden_means(self, visible: Tensor) -> Tensor:
        return self.linear(visible).sigmoid()

    def compute_visible_means(self, hidden: Tensor) -> Tensor:
        activations = hidden @ self.linear.weight + self.visible_bias
        return activations if self.is_gaussian else activations.sigmoid()

    def fit(self, rows: Tensor, steps: int) -> None:
        """Run contrastive divergence, with one step of Gibbs sampling."""
        rate = (0.01 if self.is_gaussian else 0.1) / _BATCH_SIZE
        for _ in range(steps):
            visible = rows[torch.randint(len(rows), (_BATCH_SIZE,), device=rows.device)]
            hidden = self.compute_hidden_means(visible)
            negative_visible = self.compute_visible_means(hidden.bernoulli())
            negative_hidden = self.compute_hidden_means(negative_visible)
            self.linear.weight.addmm_(hidden.T, visible, alpha=rate)
            self.linear.weight.addmm_(negative_hidden.T, negative_visible, alpha=-rate)
            self.linear.bias.add_((hidden - negative_hidden).sum(dim=0), alpha=rate)
            self.visible_bias.add_((visible - negative_visible).sum(dim=0), alpha=rate)
