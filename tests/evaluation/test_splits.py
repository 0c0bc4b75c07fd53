import hashlib
import io
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageEnhance, ImageOps

from leafdx.api.fitting import group_duplicates
from leafdx.data.samples import Sample, Spectrum
from leafdx.data.splits import create_grouped_folds
from leafdx.evaluation.duplicates.detection import find_duplicates
from leafdx.evaluation.duplicates.exact import (
    compute_content_hash,
    find_exact_duplicates,
)
from leafdx.evaluation.episodes import sample_episodes, sample_grouped_episodes
from leafdx.evaluation.protocols import EvaluationProtocol
from leafdx.photos.synthetic import CONDITIONS, draw_leaf


def create_photo_sample(image, quality=90):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Sample("photo", buffer.getvalue())


def test_folds_are_stratified_grouped_and_seeded():
    groups = np.random.default_rng(0).permutation(np.arange(35).repeat(3))
    labels = np.random.default_rng(1).permutation(np.repeat([0, 1, 2], [20, 10, 5]))[groups]

    def get_test_rows(seed):
        return [test.tolist() for _, test in create_grouped_folds(labels, groups, 5, seed)]

    for seed in range(5):
        assert sorted(np.concatenate(get_test_rows(seed))) == list(range(105))
        for train, test in create_grouped_folds(labels, groups, 5, seed):
            assert np.bincount(labels[test]).tolist() == [12, 6, 3]
            assert not set(groups[train]) & set(groups[test])
    assert get_test_rows(0) == get_test_rows(0) != get_test_rows(1)


def test_episodes_are_seeded_balanced_and_nested():
    labels = np.array(list("abc") * 20)
    five_shot, one_shot = sample_episodes(labels, 5, 8, seed=3), sample_episodes(labels, 1, 8, seed=3)
    assert all(sorted(labels[rows]) == sorted("abc" * 5) for rows in five_shot)
    assert all(set(subset) < set(superset) for subset, superset in zip(one_shot, five_shot, strict=True))
    assert len({tuple(rows) for rows in five_shot}) == 8
    np.testing.assert_array_equal(five_shot, sample_episodes(labels, 5, 8, seed=3))
    assert not np.array_equal(five_shot, sample_episodes(labels, 5, 8, seed=4))


@given(st.integers(2, 6), st.integers(1, 30), st.booleans())
def test_grouped_episodes_have_disjoint_groups(count, shots, is_crossed):
    labels = np.arange(3).repeat(4 * count)
    groups = np.arange(len(labels)) % count + (0 if is_crossed else count * labels)
    for examples, queries in sample_grouped_episodes(labels, groups, shots, episodes=3):
        assert not set(groups[examples]) & set(groups[queries])
        assert set(labels[queries]) == {0, 1, 2}
        assert np.bincount(labels[examples]).tolist() == [min(shots, 4 * count - 4)] * 3


def test_edited_photos_are_near_duplicates():
    images = [draw_leaf(condition, seed) for condition in CONDITIONS for seed in range(2)]
    edits = [
        create_photo_sample(images[0], quality=40),
        create_photo_sample(images[1].resize((120, 120))),
        create_photo_sample(ImageOps.mirror(images[2]).rotate(90)),
        create_photo_sample(ImageEnhance.Brightness(images[3]).enhance(0.8)),
        create_photo_sample(images[4].crop((6, 6, 250, 250))),
        create_photo_sample(images[5]),
    ]
    samples = [*map(create_photo_sample, images), *edits, Sample("broken", b"no")]
    for use_cache in (False, True, True):  # uncached, cache miss, cache hit
        duplicates = find_duplicates("photos", samples, use_cache)
        assert duplicates.list_clusters() == [[index, 8 + index] for index in range(6)]
        assert np.flatnonzero(duplicates.exact != np.arange(15)).tolist() == [13]


def test_rounded_spectrum_is_near_duplicate(create_spectra):
    samples = create_spectra()
    rounded = replace(samples[4].source, values=samples[4].source.values.round(4))
    assert find_duplicates("spectra", [*samples, Sample("copy", rounded)]).list_clusters() == [
        [4, len(samples)]
    ]


@pytest.mark.parametrize("group_by", [None, "site"])
@pytest.mark.parametrize("shots", [None, 5])
def test_splits_share_no_group_or_duplicate(create_spectra, group_by, shots):
    samples = [
        replace(sample, group=sample.columns["site"]) if group_by else sample for sample in create_spectra()
    ]
    samples += [replace(samples[row], name="copy", group=samples[row + 3].group) for row in (0, 18, 36)]
    splits = EvaluationProtocol("spectra", samples, group_by=group_by).create_splits(shots, 20)
    assert len(splits) == (20 if shots else 3 if group_by else 5)
    for train, test in splits:
        for attribute in ("group", "source"):
            assert not {getattr(samples[row], attribute) for row in train} & {
                getattr(samples[row], attribute) for row in test
            }


def test_label_conflict_logs_warning(tmp_path, caplog):
    for name, content in {"a": b"same", "b": b"same", "c": b"else", "d": b"", "e": b""}.items():
        (tmp_path / name).write_bytes(content)
    samples = [Sample(f"{name}.jpg", tmp_path / name, name.upper()) for name in "abcdef"]
    assert find_exact_duplicates(samples) == [[0, 1]]
    group_duplicates("photos", samples)
    assert "a.jpg (A) and b.jpg (B)" in caplog.text


def test_content_hash_is_sha256_of_little_endian_doubles(tmp_path):
    content = struct.pack("<4d", 900, 901, 0.25, 0.5)
    (tmp_path / "photo.jpg").write_bytes(content)
    sources = content, tmp_path / "photo.jpg", Spectrum(np.array([900, 901]), np.float32([0.25, 0.5]))
    assert set(map(compute_content_hash, sources)) == {hashlib.sha256(content).hexdigest()}
