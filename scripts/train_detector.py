"""Learn the leaf detector from the `train` parts of PlantDoc's and beans-canopy's boxes.

    python -m scripts.train_detector [--without-beans]

It writes src/leafdx/shipped/detector.onnx or, without beans, a detector for the benchmark in build/.
Tokens are cached, so an interrupted run loses little.
"""

import sys
from collections.abc import Sequence
from itertools import batched

import torch
from torch import Tensor

from leafdx.methods.networks.training import use_torch_seed
from leafdx.runtime.concurrency import map_in_threads
from scripts.benchmark_data import SHIPPED_DIRECTORY
from scripts.detection.graph import build_detector_graph
from scripts.detection.network import DetectionHead, TokenProjection, assign_patches, compute_detection_loss
from scripts.detection.scenes import (
    BACKBONE_CONFIG,
    HELD_OUT_DETECTOR_PATH,
    Scene,
    generate_scenes,
    generate_synthetic_scenes,
)
from scripts.segmentation.optimization import run_gradient_descent
from scripts.token_cache import load_cached_tokens

_STEP_COUNT, _BATCH_SIZE = 1000, 8


def project_scenes(scenes: Sequence[Scene]) -> tuple[TokenProjection, Tensor]:
    """Return a projection that is fitted to a sample of ``scenes``, and its output for all of them."""

    def load_tokens(subset: Sequence[Scene]) -> Tensor:
        tokens = map_in_threads(lambda scene: load_cached_tokens(BACKBONE_CONFIG, scene.pixels), subset)
        return torch.cat([torch.tensor(each) for each in tokens])

    projection = TokenProjection(load_tokens(scenes[::12]))
    return projection, torch.cat([projection(load_tokens(batch)) for batch in batched(scenes, 64)])


def fit_head(scenes: Sequence[Scene], components: Tensor, step_count: int = _STEP_COUNT) -> DetectionHead:
    head, (targets, distances) = DetectionHead(), assign_patches([scene.boxes for scene in scenes])
    weights = torch.tensor([1.0 + len(scene.boxes) for scene in scenes]).sqrt()

    def compute_loss() -> Tensor:
        rows = torch.multinomial(weights, _BATCH_SIZE)
        return compute_detection_loss(head(components[rows]), targets[rows], distances[rows])

    return run_gradient_descent(head, compute_loss, step_count, learning_rate=5e-3, weight_decay=0.1)


def train_detector(include_beans: bool) -> None:
    scenes = [*generate_scenes("plantdoc"), *generate_synthetic_scenes()]
    if include_beans:
        scenes += generate_scenes("beans-canopy")
    with use_torch_seed(0):
        projection, components = project_scenes(scenes)
        head = fit_head(scenes, components)
    path = SHIPPED_DIRECTORY / "detector.onnx" if include_beans else HELD_OUT_DETECTOR_PATH
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(build_detector_graph(projection, head))
    print(f"Wrote {path}", file=sys.stderr)


if __name__ == "__main__":
    train_detector(include_beans="--without-beans" not in sys.argv)
