"""The backbone against its reference implementation, and the cache of its graph."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from leafdx.graphs.execution import create_session
from leafdx.photos.backbone import BackboneConfig, build_backbone_graph, load_backbone_graph
from leafdx.photos.backbone_extractor import PACKAGE_DATA_DIRECTORY
from leafdx.photos.synthetic import draw_leaf
from leafdx.photos.weights import DINOV2_SMALL

SMALL_CONFIG = BackboneConfig(28, (1,))


def compute_tokens(config, pixels):
    return create_session(build_backbone_graph(config)).run(None, {"pixels": pixels})[0][0]


def test_float_and_int8_graphs_match_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    config = BackboneConfig(196, (4, 8, 12), int8=False)
    pixels = config.preprocess_photo(draw_leaf("rust", 3))
    reference = transformers.AutoModel.from_pretrained(
        DINOV2_SMALL.repository, revision=DINOV2_SMALL.revision
    )
    scaled = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        states = reference(torch.tensor(scaled).float().permute(2, 0, 1)[None], output_hidden_states=True)
        expected = torch.cat([states.hidden_states[block] for block in config.blocks])
        expected = torch.nn.functional.layer_norm(expected, [384], eps=1e-6).numpy()
    np.testing.assert_allclose(compute_tokens(config, pixels), expected, atol=5e-3)
    assert (compute_tokens(BackboneConfig(196, config.blocks), pixels) * expected).mean(
        axis=(1, 2)
    ).min() > 0.97


def test_smoothing_outliers_reduces_the_int8_error():
    config = BackboneConfig(112, (3,))
    pixels = config.preprocess_photo(draw_leaf("rust", 3))
    expected = compute_tokens(replace(config, int8=False, smooth_outliers=False), pixels)
    plain_error = np.std(compute_tokens(replace(config, smooth_outliers=False), pixels) - expected)
    assert np.std(compute_tokens(config, pixels) - expected) < 0.75 * plain_error


def test_config_round_trips_through_the_stored_keys():
    settings = json.loads((PACKAGE_DATA_DIRECTORY / "recipe.json").read_bytes())
    config = BackboneConfig.from_json(settings)
    assert config == BackboneConfig(168, (3, 5, 7), True, DINOV2_SMALL)
    assert json.loads(json.dumps(asdict(config))) | {"deep_blocks": [12]} == settings


def test_graph_is_cached_and_rebuilt_if_corrupt(monkeypatch, tmp_path):
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path))
    graph = load_backbone_graph(SMALL_CONFIG)
    (cache_path,) = tmp_path.iterdir()
    content = cache_path.read_bytes()
    cache_path.write_bytes(content[:5000] + b"\0" * 50 + content[5050:])
    assert load_backbone_graph(SMALL_CONFIG) == graph
    monkeypatch.setenv("LEAFDX_BACKBONE", str(tmp_path / "missing"))
    assert load_backbone_graph(SMALL_CONFIG) == graph
