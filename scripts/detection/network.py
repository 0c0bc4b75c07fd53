"""The detector's head and its loss: each patch predicts a score and the distances to its leaf's box.

It follows FCOS (Tian et al., 2019, arXiv:1904.01355), with the predicted box's IoU as the target score.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from leafdx.photos.vit import PATCH_SIZE
from scripts.detection.scenes import BACKBONE_CONFIG

GRID_SIZE = BACKBONE_CONFIG.side // PATCH_SIZE
COMPONENT_COUNT = 256
_WIDTH, _EMBEDDING_WIDTH, _MOMENT_COUNT = 64, 32, 5
_POSITIVE_RADIUS = 0.65  # of the ellipse that is inscribed in a box
_UNLABELLED_WEIGHT = 0.4  # of a patch outside every box, which may show a leaf that has no box
_STEPS = (torch.arange(GRID_SIZE) + 0.5) / GRID_SIZE
_CENTRES = torch.cartesian_prod(_STEPS, _STEPS).flip(1)  # x and y of each patch


class TokenProjection(nn.Module):
    """The principal components of the concatenated tokens of each patch, partly whitened."""

    def __init__(self, tokens: Tensor) -> None:
        super().__init__()
        rows = self._concatenate_blocks(tokens.float()).flatten(0, 1)
        variances, vectors = torch.linalg.eigh(torch.cov(rows.T))
        variances, vectors = variances[-COMPONENT_COUNT:], vectors[:, -COMPONENT_COUNT:]
        matrix = vectors / (variances**0.25 * variances.sqrt().mean().sqrt())
        self.matrix, self.mean = nn.Buffer(matrix.half()), nn.Buffer(rows.mean(0))

    def forward(self, tokens: Tensor) -> Tensor:
        """From (n, block_count, 1 + patch_count, 384) to (n, patch_count, COMPONENT_COUNT)."""
        return (self._concatenate_blocks(tokens.float()) - self.mean) @ self.matrix.float()

    @staticmethod
    def _concatenate_blocks(tokens: Tensor) -> Tensor:
        return tokens[:, :, 1:].transpose(1, 2).flatten(2)


class DetectionHead(nn.Module):
    """A learned affinity marks the patches of the same leaf. Its moments join the convolutions' input."""

    def __init__(self) -> None:
        super().__init__()
        self.centres = nn.Buffer(_CENTRES)  # as a constant, their distances would be stored in the graph
        self.dropout = nn.Dropout1d(0.1)
        self.stem = nn.Linear(COMPONENT_COUNT, _WIDTH)
        self.embedding = nn.Linear(COMPONENT_COUNT, _EMBEDDING_WIDTH)
        self.affinity_weights = nn.Parameter(torch.tensor([0.8, 0.8, -0.3]))  # cosine, distance, bias
        self.moment_projection = nn.Linear(_MOMENT_COUNT, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.BatchNorm2d(_WIDTH), nn.ReLU(), nn.Conv2d(_WIDTH, _WIDTH, 3, 1, dilation, dilation)
            )
            for dilation in (1, 2, 4, 1)
        )
        self.output = nn.Sequential(nn.BatchNorm2d(_WIDTH), nn.ReLU(), nn.Conv2d(_WIDTH, 5, 1))
        self.bias = nn.Parameter(torch.tensor([-2.0] + [-1.8] * 4))

    def forward(self, components: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return score logits (n, patch_count), boxes (n, patch_count, 4) and pairwise affinity logits."""
        components = self.dropout(components.transpose(1, 2)).transpose(1, 2)
        embeddings = functional.normalize(self.embedding(components), dim=2)
        cosine_gain, distance_gain, bias = 10 * self.affinity_weights
        distances = (self.centres[:, None] - self.centres).square().sum(2).sqrt()
        affinities = (cosine_gain * embeddings) @ embeddings.transpose(1, 2) + (
            bias - distance_gain * distances
        )
        sums = affinities.sigmoid() @ torch.cat([_CENTRES, _CENTRES**2, torch.ones(len(_CENTRES), 1)], 1)
        means, squares, masses = sums[..., :2] / sums[..., 4:], sums[..., 2:4] / sums[..., 4:], sums[..., 4:]
        deviations = (squares - means**2 + 1e-4).sqrt()
        moments = torch.cat([(means - _CENTRES) / deviations, deviations.log() + 2.3, masses.log() - 3], 2)
        hidden = self.stem(components) + self.moment_projection(moments)
        hidden = hidden.reshape(-1, GRID_SIZE, GRID_SIZE, _WIDTH).permute(0, 3, 1, 2)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        outputs = self.output(hidden).flatten(2).transpose(1, 2) + self.bias
        extents = outputs[..., 1:].exp()
        boxes = torch.cat([_CENTRES - extents[..., :2], _CENTRES + extents[..., 2:]], 2)
        return outputs[..., 0], boxes, affinities


def assign_patches(scene_boxes: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    """Return each patch's nearest box (n, patch_count, 4), and its distance in units of the box's radii."""
    assigned, distances = torch.zeros(len(scene_boxes), len(_CENTRES), 4), []
    for index, array in enumerate(scene_boxes):
        if not len(array):
            distances.append(torch.full([len(_CENTRES)], torch.inf))
            continue
        boxes = torch.from_numpy(array).float()
        radii = ((boxes[:, 2:] - boxes[:, :2]) / 2).clamp(min=1 / GRID_SIZE)
        nearest = ((_CENTRES[:, None] - (boxes[:, :2] + boxes[:, 2:]) / 2) / radii).norm(dim=2).min(1)
        assigned[index] = boxes[nearest.indices]
        distances.append(nearest.values)
    return assigned, torch.stack(distances)


def compute_detection_loss(
    outputs: tuple[Tensor, Tensor, Tensor], targets: Tensor, distances: Tensor
) -> Tensor:
    """Sum the losses of scores, boxes and affinities. The other arguments are from `assign_patches`."""
    logits, boxes, affinities = outputs
    is_positive = distances < _POSITIVE_RADIUS
    predicted, expected = boxes[is_positive], targets[is_positive]
    overlaps, hulls = (
        (select(predicted[:, 2:], expected[:, 2:]) - opposite(predicted[:, :2], expected[:, :2]))
        .clamp(min=0)
        .prod(1)
        for select, opposite in ((torch.minimum, torch.maximum), (torch.maximum, torch.minimum))
    )
    unions = _compute_areas(predicted) + _compute_areas(expected) - overlaps
    # A large leaf has more patches, so each of them weighs less.
    weights = torch.where(distances < 1, (0.1 / (_compute_areas(targets) + 0.01)).sqrt(), _UNLABELLED_WEIGHT)
    weights = torch.where(distances.isinf(), 1, weights)
    positive_weights = weights[is_positive]
    total_weight = positive_weights.sum() + 1
    box_loss = (positive_weights * (2 - overlaps / unions - unions / hulls)).sum()
    scores = torch.zeros_like(logits).masked_scatter(is_positive, (overlaps / unions).detach())
    errors = functional.binary_cross_entropy_with_logits(logits, scores, reduction="none")
    is_ignored = ~is_positive & (distances < 0.85)
    score_loss = (errors * weights * ~is_ignored).sum()
    scene_indices = is_positive.nonzero()[:, 0]
    is_same = (targets[scene_indices, :, 0] == expected[:, :1]) & (
        targets[scene_indices, :, 3] == expected[:, 3:]
    )
    is_same &= distances[scene_indices] < 0.95
    is_outside = ((expected[:, None, :2] > _CENTRES) | (expected[:, None, 2:] < _CENTRES)).any(2)
    errors = functional.binary_cross_entropy_with_logits(
        affinities[is_positive], is_same.float(), reduction="none"
    )
    affinity_loss = (
        positive_weights * (errors * (is_same | is_outside)).sum(1) / (is_same.sum(1) + 10)
    ).sum()
    return (2 * box_loss + 0.5 * score_loss + 0.5 * affinity_loss) / total_weight


def _compute_areas(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
