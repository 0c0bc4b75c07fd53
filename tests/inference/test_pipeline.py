"""`InferencePipeline` with an extractor that yields several regions for one sample."""

import numpy as np

import leafdx
from leafdx.data.predictions import group_by_sample
from leafdx.data.samples import Dataset, Sample
from leafdx.spectra.simulated import simulated_samples


def test_each_region_is_predicted_from_its_own_features(register_method):
    register_method("segments")
    examples, (first, *others) = simulated_samples(3, 1), simulated_samples(2, 1, seed=1)
    model = leafdx.train(Dataset("spectra", examples), "segments")
    assert model.training_set.names == [sample.name for sample in examples for _ in range(3)]
    unreadable = Sample("unreadable", None, error="The file is empty.")
    predictions_by_sample = list(
        group_by_sample(model.pipeline.predict_samples([first, unreadable, *others]))
    )
    (error,) = predictions_by_sample.pop(1)
    assert (error.sample, error.status) == (unreadable, "error")
    for sample, predictions in zip([first, *others], predictions_by_sample, strict=True):
        assert [(each.sample, each.region_index) for each in predictions] == [
            (sample, index) for index in range(3)
        ]
        probabilities, novelty_scores = model.pipeline.predict_features(
            sample.source.values[:120].reshape(3, 40)
        )
        np.testing.assert_allclose(
            [list(each.probabilities.values()) for each in predictions], probabilities, atol=1e-4
        )
        np.testing.assert_allclose([each.novelty_score for each in predictions], novelty_scores, atol=1e-4)
        assert [each.measurements["affected_percent"] for each in predictions] == [5, 45, 85]
