"""Keys, eviction, corruption and concurrent use of the feature cache."""

import os
import pickle
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from leafdx.data.samples import Sample
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.runtime import feature_cache


@pytest.fixture
def cache_directory(monkeypatch, tmp_path, drawn_model):
    """A cache with the backbone and no embeddings."""
    shutil.copytree(
        feature_cache.get_cache_directory(), tmp_path / "cache", ignore=shutil.ignore_patterns("embeddings")
    )
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def encoded_photos(monkeypatch):
    """The photos that the networks have encoded, one for each cache miss."""
    photos, encode_photo = [], BackboneExtractor.encode_photo

    def record_call(self, photo):
        photos.append(photo)
        return encode_photo(self, photo)

    monkeypatch.setattr(BackboneExtractor, "encode_photo", record_call)
    return photos


def extract_region(extractor, path, use_cache=True):
    (extracted,) = extractor.extract_features([Sample(path.name, path)], use_cache)
    return extracted.regions[0]


def test_key_depends_on_content_and_settings(cache_directory, encoded_photos, drawn_unseen, tmp_path):
    first, second = sorted(drawn_unseen.glob("rust/*"))
    computed = extract_region(BackboneExtractor(), first)
    cached = extract_region(BackboneExtractor(), shutil.copy(first, tmp_path / "renamed.jpg"))
    assert len(encoded_photos) == 1
    np.testing.assert_array_equal(cached.features, computed.features)
    assert (cached.issues, cached.measurements) == (computed.issues, computed.measurements)
    assert cached.measurements["affected_percent"] > 0
    extract_region(BackboneExtractor(), shutil.copy(second, tmp_path / "renamed.jpg"))
    other = BackboneExtractor()
    other.decode_size = 512
    extract_region(other, first)
    extract_region(BackboneExtractor(), first, use_cache=False)
    assert len(encoded_photos) == 4


def test_oldest_entries_are_evicted_at_size_limit(monkeypatch, tmp_path):
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path))
    cache = feature_cache.FeatureCache(size_limit=300_000)
    for index in range(100):
        cache.put(str(index), os.urandom(10_000))
    assert cache.get("99") and not cache.get("0")
    assert sum(bool(cache.get(str(index))) for index in range(100)) <= 30


def test_corrupt_database_is_bypassed_then_recreated(cache_directory, encoded_photos, drawn_unseen, caplog):
    photo = next(drawn_unseen.glob("rust/*"))
    (cache_directory / "embeddings").mkdir()
    (cache_directory / "embeddings" / "entries.sqlite").write_bytes(b"corrupt" * 1000)
    first, *others = (extract_region(BackboneExtractor(), photo).features for _ in range(3))
    np.testing.assert_array_equal(others, [first, first])
    assert len(encoded_photos) == 2
    assert caplog.text.count("without the cache") == 1


@pytest.mark.parametrize(
    "statement",
    [
        *(
            f"UPDATE entries SET value = {value} WHERE key = 'a'"
            for value in ("NULL", "7", "1.5", "CAST(x'ff' AS TEXT)", "substr(value, 2)", "x''")
        ),
        f"UPDATE entries SET value = x'{pickle.dumps(b'first').hex()}' WHERE key = 'a'",
        "UPDATE OR REPLACE entries SET key = 'a' WHERE key = 'b'",
        "ALTER TABLE entries RENAME value TO other",
        "DROP TABLE entries",
    ],
)
def test_altered_field_is_a_cache_miss(statement, monkeypatch, tmp_path):
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path))
    cache = feature_cache.FeatureCache()
    cache.put("a", b"first")
    cache.put("b", b"second")
    assert cache.get("a") == b"first"
    with closing(sqlite3.connect(tmp_path / "embeddings" / "entries.sqlite", autocommit=True)) as connection:
        connection.execute(statement)
    assert cache.get("a") is None
    feature_cache.FeatureCache().put("a", b"recomputed")
    assert feature_cache.FeatureCache().get("a") == b"recomputed"


def test_unwritable_cache_does_not_change_results(cli, drawn_model, drawn_unseen, tmp_path):
    drawn_model.save(tmp_path / "m.leafdx")
    (tmp_path / "file").touch()
    command = ("diagnose", drawn_unseen / "rust", "-m", tmp_path / "m.leafdx")
    uncached = cli(*command, env=os.environ | {"LEAFDX_CACHE": str(tmp_path / "file" / "cache")})
    assert uncached.stdout == cli(*command).stdout
    assert "LEAFDX_CACHE" in uncached.stderr


def test_concurrent_processes_share_new_cache(cli, cache_directory, drawn_examples, tmp_path):
    shutil.rmtree(cache_directory)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda name: cli("train", drawn_examples, "-o", tmp_path / name), "ab"))
    assert not any("Warning" in run.stderr for run in runs)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
