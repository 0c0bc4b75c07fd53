"""A peer: an ImageNet ResNet-18 whose last stage and head are fine-tuned on the examples."""

import copy
from collections.abc import Sequence
from functools import cache, partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch import nn
from torchvision.models import ResNet18_Weights, resnet18

from benchmarks.peers import load_or_compute
from leafdx.data.samples import Sample

_STEP_COUNT, _BATCH_SIZE = 40, 12


@cache
def _load_network() -> nn.Module:
    network = resnet18()
    network.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    return network.eval()


@torch.no_grad()
def _run_frozen_stages(paths: Sequence[Path], rotation: int = 0) -> np.ndarray:
    stages, preprocess = (
        nn.Sequential(*list(_load_network().children())[:7]),
        ResNet18_Weights.DEFAULT.transforms(),
    )
    batches = map(torch.stack, batched((preprocess(Image.open(path).convert("RGB")) for path in paths), 8))
    return torch.cat([stages(batch.rot90(rotation, (2, 3))).half() for batch in batches]).numpy()


def predict_with_fine_tuned_resnet(examples: Sequence[Sample], queries: Sequence[Sample]) -> np.ndarray:
    """Fine-tune on ``examples`` and their 180° rotations, and return the labels of ``queries``."""
    torch.manual_seed(0)
    classes, labels = np.unique([sample.label or "" for sample in examples], return_inverse=True)
    activations = [
        load_or_compute(f"resnet-{rotation}", partial(_run_frozen_stages, rotation=rotation), examples)
        for rotation in (0, 2)
    ]
    maps, targets = (
        torch.from_numpy(np.concatenate(activations)).float(),
        torch.from_numpy(np.tile(labels, 2)),
    )
    stage, head = copy.deepcopy(list(_load_network().children())[7]), nn.Linear(512, len(classes))
    network = nn.Sequential(stage, nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
    network.eval()  # freezes the batch norm statistics
    optimizer = torch.optim.AdamW(
        [{"params": stage.parameters(), "lr": 3e-4}, {"params": head.parameters(), "lr": 1e-2}], fused=True
    )
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEP_COUNT)
    for _ in range(_STEP_COUNT):
        rows = torch.randperm(len(maps))[:_BATCH_SIZE]
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(maps[rows]), targets[rows]).backward()
        optimizer.step()
        scheduler.step()
    with torch.no_grad():
        query_maps = torch.from_numpy(load_or_compute("resnet-0", _run_frozen_stages, queries))
        return classes[torch.cat([network(rows.float()).argmax(1) for rows in query_maps.split(32)]).numpy()]
