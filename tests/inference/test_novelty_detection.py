"""The statuses of inputs that are far from the training examples."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import leafdx
from leafdx.data.samples import Dataset
from leafdx.photos.synthetic import draw_leaf
from tests.prediction_factories import create_photo_sample


@pytest.mark.parametrize("count", [1, 5])
def test_non_leaf_images_get_not_a_leaf_status(count):
    leaves = [
        create_photo_sample(draw_leaf(name, seed), name)
        for name in ("healthy", "rust")
        for seed in range(count)
    ]
    page = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(page).text((10, 10), "Field notes\nplot 7\n" * 6, "black", font_size=22)
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8))
    images = [page, noise, Image.new("RGB", (256, 256), "green"), Image.linear_gradient("L")]
    for result in leafdx.train(Dataset("photos", leaves)).diagnose(map(create_photo_sample, images)):
        assert (result.status, result.diagnosis, result.affected_percent) == ("not_a_leaf", None, None)
        assert result.best_match and "Photograph one leaf" in result.note


def test_untrained_class_gets_unknown_status():
    leaves = [
        create_photo_sample(draw_leaf(name, seed), name) for name in ("healthy", "rust") for seed in range(10)
    ]
    model = leafdx.train(Dataset("photos", leaves))
    statuses = {
        name: [
            r.status for r in model.diagnose(create_photo_sample(draw_leaf(name, 50 + n)) for n in range(4))
        ]
        for name in ("blight", "healthy")
    }
    assert statuses == {"blight": ["unknown"] * 4, "healthy": ["ok"] * 4}
