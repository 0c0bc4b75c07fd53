"""Gradient descent, and the loss on masks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from leafdx.methods.networks.training import TrainingSchedule
from scripts.segmentation.scenes import UNSPECIFIED_LEAF


def run_gradient_descent[Network: nn.Module](
    network: Network,
    compute_loss: Callable[[], Tensor],
    step_count: int,
    learning_rate: float,
    weight_decay: float = 0.01,
) -> Network:
    """Minimize ``compute_loss``, which samples its own batch, over the trainable parameters."""
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, learning_rate, weight_decay=weight_decay)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, TrainingSchedule(step_count).compute_rate_factor)
    network.train()
    for _ in range(step_count):
        optimizer.zero_grad()
        compute_loss().backward()
        optimizer.step()
        scheduler.step()
    return network.eval().requires_grad_(False)


def compute_mask_loss(logits: Tensor, targets: Tensor, lesion_weight: float) -> Tensor:
    """Return the cross-entropy of ``logits`` (n, 3, ...) against mask value fractions (n, 5, ...)."""
    logs = logits.log_softmax(1)
    labelled = (
        targets[:, 0] * logs[:, 0] + targets[:, 1] * logs[:, 1] + lesion_weight * targets[:, 2] * logs[:, 2]
    )
    return -(labelled + targets[:, UNSPECIFIED_LEAF] * logs[:, 1:].logsumexp(1)).mean()
