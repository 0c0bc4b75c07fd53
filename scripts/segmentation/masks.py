"""A small network that refines the probe's patches to per-pixel masks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from scripts.segmentation.backgrounds import SCENE_SIZE
from scripts.segmentation.optimization import compute_mask_loss, run_gradient_descent
from scripts.segmentation.scenes import Scenes

_CHANNEL_COUNT = 16
_CROP_SIZE = 40  # at half size
_NOISE_STD = 0.45  # added to the probe's output, which is overfitted to the training scenes
_LESION_WEIGHT = 1.9  # at which the area is about unbiased on held-out leaves


def _create_layer(dilation: int = 1) -> nn.Module:
    """Return a separable convolution, which is as accurate here as a full one and four times as fast."""
    return nn.Sequential(
        nn.Conv2d(
            _CHANNEL_COUNT,
            _CHANNEL_COUNT,
            3,
            padding=dilation,
            dilation=dilation,
            groups=_CHANNEL_COUNT,
            bias=False,
        ),
        nn.Conv2d(_CHANNEL_COUNT, _CHANNEL_COUNT, 1, bias=False),
        nn.BatchNorm2d(_CHANNEL_COUNT),
        nn.ReLU(),
    )


class MaskNetwork(nn.Module):
    """Its inputs, at half size, are the leaf's colour, each pixel's contrast with it, and the probe's map."""

    def __init__(self) -> None:
        super().__init__()
        self.contrast = nn.Conv2d(3, _CHANNEL_COUNT, 2, 2, bias=False)
        self.tone = nn.Conv2d(3, _CHANNEL_COUNT, 1, bias=False)
        self.norm = nn.BatchNorm2d(_CHANNEL_COUNT)
        self.probe_projection = nn.Conv2d(3, _CHANNEL_COUNT, 1)
        self.near, self.far, self.last = _create_layer(), _create_layer(3), _create_layer()
        self.out = nn.ConvTranspose2d(_CHANNEL_COUNT, 3, 2, 2)

    def forward(self, pixels: Tensor, parts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From uint8 (n, side, side, 3) and the probe's log-probabilities to `compute_layers`."""
        planes = pixels.permute(0, 3, 1, 2).float()
        return self.compute_layers(planes, *self.compute_context(planes, parts))

    @staticmethod
    def compute_context(planes: Tensor, parts: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean colour of healthy tissue (n, 3, 1, 1), and the probe's map at half size."""
        weights = (2 * parts[:, 1:2]).exp() + 1e-6
        coarse = functional.interpolate(planes, parts.shape[2:], mode="bilinear")
        colour = (coarse * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)
        half_size = (SCENE_SIZE // 2, SCENE_SIZE // 2)
        return colour, functional.interpolate(parts.clamp(min=-8) / 3 + 1, half_size, mode="bilinear")

    def compute_layers(
        self, planes: Tensor, colour: Tensor, probe_map: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits (n, 3, side, side), and the first and last hidden layers, at half size."""
        relative = (planes - colour) * (2 / (colour.mean(1, keepdim=True) + 20))
        # ONNX Runtime resizes several times as fast as it broadcasts.
        tone = functional.interpolate(self.tone(colour / 64 - 2), scale_factor=int(planes.shape[2]) // 2)
        first = self.norm(self.contrast(relative) + tone).relu() + self.probe_projection(probe_map)
        near = self.near(first)
        last = self.last(self.far(near) + near) + first
        return self.out(last), first, last


def fit_mask_network(scenes: Scenes, parts: Tensor, step_count: int = 7000) -> MaskNetwork:
    """Train on random crops. Half come from the annotated photos, in proportion to their lesion area."""
    network = MaskNetwork()
    pixels, masks = torch.from_numpy(scenes.pixels).permute(0, 3, 1, 2), torch.from_numpy(scenes.masks)
    batches = [
        network.compute_context(a.float(), b) for a, b in zip(pixels.split(64), parts.split(64), strict=True)
    ]
    colours, probe_maps = (torch.cat(part) for part in zip(*batches, strict=True))
    is_annotated, lesion_areas = torch.from_numpy(scenes.is_annotated), (masks == 2).sum((1, 2)) + 200
    scene_weights = torch.where(
        is_annotated, lesion_areas / lesion_areas[is_annotated].sum(), 1 / (~is_annotated).sum()
    )
    patch_weights = parts[:, 2].exp().flatten(1) + 0.03 * parts[:, 1].exp().flatten(1) + 0.02
    grid = parts.shape[-1]

    def compute_batch_loss() -> Tensor:
        rows = torch.multinomial(scene_weights, 12)
        patches = torch.multinomial(patch_weights[rows], 1)[:, 0]
        positions = torch.stack([patches // grid, patches % grid], 1) + torch.rand(len(rows), 2)
        centres = positions * SCENE_SIZE / 2 / grid
        corners = (centres - _CROP_SIZE / 2).long().clamp(0, SCENE_SIZE // 2 - _CROP_SIZE).tolist()
        orientation = int(torch.randint(8, ()))

        def crop_batch(source: Tensor, scale: int) -> Tensor:
            windows = [
                [slice(scale * origin, scale * (origin + _CROP_SIZE)) for origin in corner]
                for corner in corners
            ]
            crops = torch.stack([source[row][..., y, x] for row, (y, x) in zip(rows, windows, strict=True)])
            return (crops.flip(-1) if orientation > 3 else crops).rot90(orientation, (-2, -1))

        planes = crop_batch(pixels, 2).float().contiguous(memory_format=torch.channels_last)
        noise = functional.interpolate(torch.randn(len(rows), 3, 4, 4), _CROP_SIZE, mode="bilinear")
        logits = network.compute_layers(
            planes, colours[rows], crop_batch(probe_maps, 1) + _NOISE_STD * noise
        )[0]
        targets = crop_batch(masks, 2)[:, None] == torch.arange(5)[:, None, None]
        return compute_mask_loss(logits, targets.float(), _LESION_WEIGHT)

    return run_gradient_descent(network, compute_batch_loss, step_count, 1.5e-2)
