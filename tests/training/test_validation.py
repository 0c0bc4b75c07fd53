"""`train` reports the estimate of `evaluate`, and keeps duplicates and bursts in one fold."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

import leafdx
from leafdx.data.samples import Dataset, Sample
from leafdx.data.splits import encode_groups
from leafdx.evaluation.duplicates.detection import assign_split_groups
from leafdx.photos.synthetic import draw_leaf
from leafdx.spectra.simulated import simulated_samples
from tests.prediction_factories import create_photo_sample


def create_noisy_dataset(kind):
    """Return samples of which a third are mislabelled, so that the accuracy depends on the folds."""
    if kind == "photos":
        conditions = ["rust", "blight"] * 10
        samples = [
            create_photo_sample(draw_leaf(name, seed, 128), name) for seed, name in enumerate(conditions)
        ]
    else:
        samples = simulated_samples(4, 2)
    labels = [sample.label for sample in samples]
    labels[::3] = np.random.default_rng(0).permutation(labels[::3]).tolist()
    return [replace(sample, label=label) for sample, label in zip(samples, labels, strict=True)]


@pytest.mark.parametrize("kind", ["photos", "spectra"])
def test_train_reports_the_estimate_and_interval_of_evaluate(kind):
    samples = create_noisy_dataset(kind)
    (score,) = leafdx.evaluate(Dataset(kind, samples)).results
    metadata = leafdx.train(Dataset(kind, samples[::-1])).info()
    assert score.accuracy < 1
    for key in ("accuracy", "balanced_accuracy", "accuracy_interval", "balanced_accuracy_interval"):
        assert metadata[key] == pytest.approx(getattr(score, key))


def create_noise_photo(seed, name, label="rust", time=None):
    exif, buffer = Image.Exif(), io.BytesIO()
    if time:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
    pixels = np.random.default_rng(seed).integers(256, size=(48, 48, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(buffer, "JPEG", exif=exif)
    return Sample(name, buffer.getvalue(), label)


def list_clusters(samples):
    groups = encode_groups(sample.split_group for sample in assign_split_groups("photos", samples))
    return sorted(np.flatnonzero(groups == group).tolist() for group in np.unique(groups))


@pytest.mark.parametrize(
    ("names", "times"),
    [
        (
            "abcd",
            ["2026:05:01 10:00:58", "2026:05:01 10:01:04", "2026:05:01 10:01:30", "0000:00:00 00:00:00"],
        ),
        (["IMG_20260501_100058", "IMG_20260501_100104", "IMG_20260501_100130", "x"], [None] * 4),
        (["1777629658000.jpg", "1777629664000.jpg", "1777629690000.jpg", "1.jpg"], [None] * 4),
        (["IMG_0101.jpg", "IMG_0102.jpg", "IMG_0110.jpg", "DSC_0103.jpg"], [None] * 4),
    ],
)
def test_photos_taken_seconds_apart_share_a_split_group(names, times):
    samples = [
        create_noise_photo(seed, name, time=time)
        for seed, (name, time) in enumerate(zip(names, times, strict=True))
    ]
    samples += [create_noise_photo(9, names[0], "blight", times[0]), replace(samples[2], name="copy")]
    assert list_clusters(samples) == [[0, 1], [2, 5], [3], [4]]


def test_class_that_is_one_burst_is_cut_into_consecutive_blocks():
    samples = [create_noise_photo(index, f"IMG_{index:04}.jpg") for index in range(10)]
    assert list_clusters(samples) == [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]


def test_teaching_keeps_an_old_and_a_new_scan_of_one_plant_together():
    samples = simulated_samples(3, 2)
    model = leafdx.teach(
        leafdx.train(Dataset("spectra", samples[::2]), "plsda"), Dataset("spectra", samples[1::2])
    )
    examples = model.training_set
    assert len(set(zip(examples.groups, examples.split_groups, strict=True))) == len(set(examples.groups))
    assert model.summary.accuracy_interval[0] < model.summary.accuracy <= model.summary.accuracy_interval[1]
