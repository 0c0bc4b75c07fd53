"""`leafdx export --app`."""

import io
import json
import shutil
import zipfile

import pytest

import leafdx
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization import web_runtime
from leafdx.serialization.app_export import build_app_zip
from tests.compatibility.snapshots import FIXTURE_DIRECTORY

pytestmark = pytest.mark.skipif(shutil.which("npm") is None, reason="npm is not on PATH")
SMALL_MODEL_PATH = FIXTURE_DIRECTORY / "photos-lgp-svm.leafdx"


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_starter_app_is_under_50_mb_and_is_replaced_whole(cli, tmp_path, monkeypatch):
    assert "https://" in cli("export", "--app", tmp_path / "app").stderr
    files = read_files(tmp_path / "app")
    assert sum(map(len, files.values())) < 50e6
    assert "Tomato: healthy" in json.loads(files["model.json"])["crops"]["Tomato"]

    (tmp_path / "app" / "CNAME").write_bytes(b"leaves.example")
    monkeypatch.setenv("PATH", "")  # the runtime is cached now
    model = leafdx.export(SMALL_MODEL_PATH, app=tmp_path / "app")
    with zipfile.ZipFile(io.BytesIO(build_app_zip(model))) as archive:
        expected = {name: archive.read(name) for name in archive.namelist()}
    assert read_files(tmp_path / "app") == expected | {"CNAME": b"leaves.example"}


def test_app_holds_no_example_names(drawn_model, tmp_path):
    leafdx.export(drawn_model, app=tmp_path)
    stem = drawn_model.training_set.names[0].rpartition("/")[2].encode()
    assert not any(stem in content for content in read_files(tmp_path).values())


def test_directory_of_other_files_is_refused(tmp_path):
    (tmp_path / "index.html").write_text("a site")
    with pytest.raises(LeafdxError, match="is not an exported app"):
        leafdx.export(SMALL_MODEL_PATH, app=tmp_path)
    assert read_files(tmp_path) == {"index.html": b"a site"}


def test_invalid_requests_are_refused(cli, spectra_model_path, tmp_path):
    assert "a model for photos" in cli("export", spectra_model_path, "--app", tmp_path / "a", status=2).stderr
    for options in ([], ["--app", tmp_path / "a", "-o", tmp_path / "m.onnx"]):
        assert "exactly one of" in cli("export", *options, status=2).stderr
    assert not any(tmp_path.iterdir())


def test_missing_npm_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LeafdxError, match=r"npm is not on PATH\. Install Node\.js"):
        leafdx.export(SMALL_MODEL_PATH, app=tmp_path / "app")
    assert not (tmp_path / "app").exists()


def test_npm_without_network_is_reported(tmp_path, monkeypatch):
    for name, value in {
        "LEAFDX_CACHE": tmp_path,
        "npm_config_cache": tmp_path,
        "npm_config_offline": "true",
    }.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(LeafdxError, match=r"npm cannot fetch .*ENOTCACHED"):
        web_runtime.load_web_runtime()


def test_package_with_another_digest_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAFDX_CACHE", str(tmp_path))
    monkeypatch.setattr(web_runtime, "_PACKAGE_SHA512", "another digest")
    with pytest.raises(LeafdxError, match="not the published one"):
        web_runtime.load_web_runtime()
    assert not any(tmp_path.iterdir())
