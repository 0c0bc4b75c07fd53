"""Extra views of a photo, the early exit, and the `views` setting."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import ImageDraw

import leafdx
from leafdx.data.samples import Sample
from leafdx.methods.base import OutOfFoldScores
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.photos.synthetic import draw_leaf
from leafdx.tasks.calibration import compute_softmax
from leafdx.training.fitting import combine_views
from tests.prediction_factories import create_photo_sample


def test_answer_averages_exactly_the_views_before_the_exit(drawn_model):
    pipeline, sample = (
        replace(drawn_model.pipeline, use_cache=False),
        create_photo_sample(draw_leaf("rust", 77)),
    )
    (extracted,) = pipeline.extract_features([sample])
    (region,) = extracted.regions
    pipeline.predict_outputs([extracted])
    assert region.extra_views == []  # an unambiguous photo costs one pass
    views = [region.features, *pipeline.extractor.iter_extra_views(sample, region, False)]
    scores = pipeline.predictor.predict_scores(np.stack(views))[0]
    for exit_margin, view_count in ((9.0, 3), (0.0, 1)):  # memoized views do not alter the second answer
        mean_scores = np.average(scores[:view_count], axis=0, weights=[1, 2, 1][:view_count])
        expected = compute_softmax(pipeline.task.inverse_temperature * mean_scores)
        (outputs,) = replace(pipeline, exit_margin=exit_margin).predict_outputs([extracted])
        np.testing.assert_allclose(outputs, expected, rtol=1e-6)


def test_out_of_fold_scores_follow_the_exit_rule(drawn_model):
    scores = np.zeros((10, 4))  # three views of three examples, then an augmented row
    scores[:9, 0] = [0.5, 0.1, 0.1, 9.0, 0.04, 0.01, 9.0, 9.0, 0.4]
    fold = OutOfFoldScores((np.arange(10), np.arange(10)), scores)
    combined = combine_views(fold, 3, [1, 2, 1], drawn_model.pipeline.task, exit_margin=0.15)
    np.testing.assert_allclose(combined.scores[:, 0], [0.5, 0.06, 0.13])


def test_single_view_setting_survives_saving_and_teaching(small_photo_directory, drawn_unseen, tmp_path):
    leafdx.train(small_photo_directory, settings={"views": "1"}, output=tmp_path / "fast.leafdx")
    taught = leafdx.teach(tmp_path / "fast.leafdx", drawn_unseen)
    assert taught.pipeline.extractor.view_count == 1 and taught.training_set.view_features is None
    with pytest.raises(leafdx.LeafdxError, match="views"):
        leafdx.train(small_photo_directory, settings={"views": "0"})


@pytest.mark.parametrize("centre", [(100, 156), (156, 100)])
def test_lesion_view_contains_the_lesion(centre):
    photo = draw_leaf("healthy", 3)
    ImageDraw.Draw(photo).circle(centre, 12, (95, 60, 35))
    offset = np.array(centre) / 256 * 24 - BackboneExtractor().encode_photo(photo).lesion_origin
    assert (abs(offset - 6) <= 3).all()


def test_photo_removed_before_its_second_view_is_an_error_row(drawn_model, tmp_path):
    draw_leaf("rust", 78).save(path := tmp_path / "leaf.png")
    pipeline = replace(drawn_model.pipeline, exit_margin=9.0)
    extracted_samples = list(pipeline.extract_features([Sample("leaf.png", path)]))
    path.unlink()
    assert [each.status for each in pipeline.predict_extracted_samples(extracted_samples)] == ["error"]
