"""The patch probe: from a patch's tokens to background, healthy tissue or lesion in each quadrant."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdx.photos.vit import TOKEN_WIDTH
from scripts.segmentation.optimization import compute_mask_loss, run_gradient_descent
from scripts.segmentation.scenes import Scenes


class PatchProbe(nn.Module):
    """It reads the first selected block for colour and position, and the last for semantics."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2 * TOKEN_WIDTH, 64), nn.GELU(), nn.Linear(64, 3 * 4))

    def classify_quadrants(self, first: Tensor, last: Tensor) -> Tensor:
        """From two tokens (..., 384) of each patch to log-probabilities (..., 3, 4)."""
        logits = self.layers(torch.cat([first, last], -1).float())
        return logits.view(*logits.shape[:-1], 3, 4).log_softmax(-2)

    def forward(self, tokens: Tensor) -> Tensor:
        """From tokens (n, blocks, 1 + patches, 384) to log-probabilities (n, patches, 3, 4)."""
        return self.classify_quadrants(tokens[:, 0, 1:], tokens[:, -1, 1:])


def reshape_to_map(quadrants: Tensor) -> Tensor:
    """Return the probe's output as an image, shape (n, 3, 2 * grid, 2 * grid)."""
    grid = round(int(quadrants.shape[1]) ** 0.5)
    return functional.pixel_shuffle(quadrants.flatten(2).transpose(1, 2).reshape(-1, 12, grid, grid), 2)


def fit_probe(scenes: Scenes, tokens: Tensor, step_count: int = 1500) -> PatchProbe:
    """Train the probe to predict each quadrant's fractions of the mask values."""
    grid, values = round((tokens.shape[2] - 1) ** 0.5), torch.arange(5)[:, None, None]
    one_hot_masks = ((mask == values).float() for mask in torch.from_numpy(scenes.masks))
    fractions = torch.stack([functional.adaptive_avg_pool2d(mask, 2 * grid) for mask in one_hot_masks])
    fractions = functional.pixel_unshuffle(fractions, 2).view(len(fractions), 5, 4, -1)
    probe = PatchProbe()

    def compute_batch_loss() -> Tensor:
        rows, patches = (torch.randint(count, (1536,)) for count in (len(tokens), grid**2))
        logits = probe.classify_quadrants(tokens[rows, 0, 1 + patches], tokens[rows, -1, 1 + patches])
        return compute_mask_loss(logits, fractions[rows, :, :, patches], lesion_weight=3)

    return run_gradient_descent(probe, compute_batch_loss, step_count, 5e-3, weight_decay=0.1)
