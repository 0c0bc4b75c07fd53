import numpy as np
import pytest
from PIL import Image, ImageFilter

from leafdx.graphs.builder import GraphBuilder
from leafdx.graphs.execution import create_session
from leafdx.photos.handcrafted import (
    HandcraftedExtractor,
    compute_colour_histograms,
    compute_gradient_patterns,
    compute_plane_statistics,
)
from leafdx.photos.preprocessing import (
    EqualizedPixelExtractor,
    FilteredPixelExtractor,
    apply_median_filter,
    equalize_histogram,
)
from leafdx.photos.synthetic import draw_leaf

NOISE = np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8)


def test_median_filter_matches_pillow():
    pixels = NOISE[:40, :23]
    assert np.array_equal(
        apply_median_filter(pixels), Image.fromarray(pixels).filter(ImageFilter.MedianFilter(3))
    )


def test_gradient_patterns_of_known_patches():
    assert compute_gradient_patterns(np.array([[100, 110, 90], [95, 100, 140], [105, 60, 100]])).item() == 40
    assert compute_gradient_patterns(np.full((3, 3), 7)).item() == 255


@pytest.mark.parametrize("radius", [1, 2])
def test_gradient_patterns_follow_the_definition(radius):
    grey = NOISE[:12, :9, 0] // 32
    offsets = radius * np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])
    codes = compute_gradient_patterns(grey, radius)
    assert codes.shape == (12 - 2 * radius, 9 - 2 * radius)
    for index, code in np.ndenumerate(codes):
        centre = np.add(index, radius)
        gradients = np.abs(grey[*(centre + offsets).T].astype(int) - grey[*centre])
        assert code == (gradients >= gradients.mean()) @ 2 ** np.arange(8)


def test_equalization_flattens_luma_and_preserves_chroma():
    pixels = NOISE // 4 + 90
    planes = equalize_histogram(Image.fromarray(pixels))
    assert np.quantile(planes[3], [0.25, 0.5, 0.75]) == pytest.approx([64, 128, 191], abs=9)
    unclipped = ((planes > 0) & (planes < 255)).all(axis=0)
    assert np.array_equal(
        (planes[0] - planes[1])[unclipped], (pixels[..., 0].astype(int) - pixels[..., 1])[unclipped]
    )


def test_statistics_and_colour_histograms_match_definitions():
    planes = equalize_histogram(draw_leaf("rust", 0))
    values = planes.reshape(4, -1) / 255
    expected = np.concatenate([values.mean(axis=1), np.median(values, axis=1), values.std(axis=1)])
    assert compute_plane_statistics(planes) == pytest.approx(expected, abs=0.002)
    joint, regional = np.split(compute_colour_histograms(planes), [480])
    assert [joint.sum(), *regional.reshape(3, -1).sum(axis=1)] == pytest.approx([1] * 4)
    assert np.array_equal(
        compute_colour_histograms(np.rot90(planes, axes=(1, 2))), compute_colour_histograms(planes)
    )


@pytest.mark.parametrize(
    "extractor", [FilteredPixelExtractor(), EqualizedPixelExtractor(), HandcraftedExtractor()], ids=type
)
def test_exported_graph_matches_extractor(extractor):
    graph = GraphBuilder()
    graph.add_output("features", extractor.add_to_graph(graph), np.float32, [1, None])
    session = create_session(graph.serialize())

    def measure_relative_error(photo):
        expected = extractor.compute_features(photo)
        return np.abs(session.run(None, {"pixels": np.asarray(photo)})[0][0] - expected) / expected.max()

    for photo in (draw_leaf("blight", 1), Image.fromarray(NOISE), Image.new("RGB", (256, 256), (1, 1, 1))):
        assert measure_relative_error(photo).max() < 1e-4
    assert measure_relative_error(draw_leaf("blight", 1, 400).crop((0, 50, 400, 350))).mean() < 0.01
