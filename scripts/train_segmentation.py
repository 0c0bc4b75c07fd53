"""Train the networks behind the masks, from the `train` parts of the benchmark data.

    python -m scripts.train_segmentation [--context]

This trains the patch probe and the mask network, and then the context network; `--context` only the last.
The pooling graphs contain the probe, so run `scripts.train_embedding` after training it.
The starter model contains all three, so run `scripts.train_starter` last.
"""

import sys
from functools import cache, partial

import numpy as np
import safetensors.torch
import torch
from PIL import Image

from leafdx.data.labels import is_healthy
from leafdx.data.samples import Sample
from leafdx.methods.networks.training import trace_to_onnx, use_torch_seed
from leafdx.runtime.concurrency import map_in_threads
from scripts.benchmark_data import SHIPPED_DIRECTORY, list_masked_photos
from scripts.embedding.layouts import DEFAULT_LAYOUT
from scripts.embedding.pooling_graph import PROBE_PATH
from scripts.segmentation.context import (
    ContextRow,
    CorrectedMaskNetwork,
    create_labelled_row,
    create_unchanged_row,
    fit_context_network,
)
from scripts.segmentation.mask_scenes import SceneGenerator, list_unmasked_photos
from scripts.segmentation.masks import MaskNetwork, fit_mask_network
from scripts.segmentation.probe import PatchProbe, fit_probe, reshape_to_map
from scripts.segmentation.scenes import generate_scenes, read_scene
from scripts.token_cache import load_all_tokens, load_cached_tokens

MASK_NETWORK_PATH = PROBE_PATH.with_name("mask_network.safetensors")
_SCENE_COUNT = 2000


def train_probe_and_mask_network() -> None:
    scenes = generate_scenes()
    photos = [Image.fromarray(pixels) for pixels in scenes.pixels]
    tokens = torch.from_numpy(load_all_tokens(DEFAULT_LAYOUT.backbone_config, photos))
    with use_torch_seed(0):
        probe = fit_probe(scenes, tokens)
        probe_maps = torch.cat([reshape_to_map(probe(batch)) for batch in tokens.split(64)])
        mask_network = fit_mask_network(scenes, probe_maps)
    safetensors.torch.save_file(probe.state_dict(), PROBE_PATH)
    safetensors.torch.save_file(mask_network.state_dict(), MASK_NETWORK_PATH)


@cache
def load_networks() -> tuple[PatchProbe, MaskNetwork]:
    networks = PatchProbe(), MaskNetwork()
    for network, path in zip(networks, (PROBE_PATH, MASK_NETWORK_PATH), strict=True):
        network.eval().requires_grad_(False).load_state_dict(safetensors.torch.load_file(path))
    return networks


def compute_parts(photo: Image.Image) -> np.ndarray:
    """Return the saved probe's log-probabilities, shape (3, grid_size, grid_size)."""
    config = DEFAULT_LAYOUT.backbone_config
    tokens = torch.tensor(load_cached_tokens(config, config.preprocess_photo(photo)))
    return reshape_to_map(load_networks()[0](tokens))[0].numpy()


def create_inputs(photo: Image.Image) -> dict[str, torch.Tensor]:
    return {
        "pixels": torch.tensor(np.asarray(photo))[None],
        "parts": torch.tensor(compute_parts(photo))[None],
    }


def create_scene_row(generator: SceneGenerator, index: int) -> ContextRow:
    pixels, mask = generator.generate_scene(index)
    layers = load_networks()[1](**create_inputs(Image.fromarray(pixels)))
    return create_labelled_row(layers, mask, generator.is_annotated(index))


def create_photo_row(sample: Sample) -> ContextRow:
    layers = load_networks()[1](**create_inputs(read_scene(sample)))
    return create_unchanged_row(layers, is_healthy(sample.label or ""))


def train_context_network() -> None:
    generator, samples = SceneGenerator(list_masked_photos("train"), compute_parts), list_unmasked_photos()
    rows = list(map_in_threads(partial(create_scene_row, generator), range(_SCENE_COUNT)))
    rows += map_in_threads(create_photo_row, samples)
    with use_torch_seed(0):
        network = CorrectedMaskNetwork(load_networks()[1], fit_context_network(rows))
    graph = trace_to_onnx(network, create_inputs(read_scene(samples[0])), ["logits"])
    (SHIPPED_DIRECTORY / "masks.onnx").write_bytes(graph)


if __name__ == "__main__":
    if "--context" not in sys.argv:
        train_probe_and_mask_network()
    train_context_network()
