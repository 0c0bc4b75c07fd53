"""Download of the backbone's weights with the real client, from a mock hub on loopback."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import safetensors.numpy

from leafdx.photos.weights import WeightSource, load_weights
from leafdx.runtime.errors import LeafdxError

CONTENT = safetensors.numpy.save({"weight": np.arange(500_000, dtype=np.float32)})
SOURCE = WeightSource("some/backbone", "a" * 40, hashlib.sha256(CONTENT).hexdigest())
PROGRAM = f"""
from leafdx.cli.console import run_app
from leafdx.photos.weights import WeightSource, load_weights
run_app(lambda: print(load_weights({SOURCE!r})["weight"][-1]))
"""


class MockHubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if self.path.endswith("model.safetensors") and self.server.failures:
            self.server.failures.pop()(self)
            return
        self.send_response(401 if "Authorization" in self.headers else 200)
        self.send_header("X-Repo-Commit", SOURCE.revision)
        self.send_header("ETag", f'"{SOURCE.sha256}"')
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        if not self.path.endswith("model.safetensors"):
            self.send_error(404)
            return
        self.do_HEAD()
        self.wfile.write(CONTENT[: len(CONTENT) // 2])
        self.server.half_sent.set()
        self.server.resumed.wait()
        self.wfile.write(CONTENT[len(CONTENT) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    server = ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler)
    server.half_sent, server.resumed = threading.Event(), threading.Event()
    server.resumed.set()
    server.failures = []  # handlers for the next HEAD requests
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.resumed.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def start_download(hub, tmp_path):
    def start_process(**variables):
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("HF_", "LEAFDX_"))
        }
        overrides = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hub")}
        return subprocess.Popen(
            [sys.executable, "-c", PROGRAM],
            env=inherited | overrides | {"no_proxy": "127.0.0.1"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    return start_process


def assert_weights_loaded(process):
    assert process.communicate(timeout=120)[0].strip().endswith("499999.0")


def test_download_recovers_after_kill(hub, start_download):
    hub.resumed.clear()
    with start_download() as process:
        assert hub.half_sent.wait(120)
        process.kill()
    hub.resumed.set()
    assert_weights_loaded(start_download())


def test_concurrent_downloads_succeed_with_expired_token(start_download):
    for process in (start_download(), start_download(HF_TOKEN="hf_expired")):
        assert_weights_loaded(process)


def test_download_is_repeated_only_if_corrupt(hub, start_download, tmp_path):
    assert_weights_loaded(start_download())
    (cached_path,) = tmp_path.rglob("snapshots/*/model.safetensors")
    cached_path.resolve().chmod(0o644)
    cached_path.write_bytes(CONTENT[:1000])
    assert_weights_loaded(start_download())
    hub.half_sent.clear()
    assert_weights_loaded(start_download())
    assert not hub.half_sent.is_set()


@pytest.mark.parametrize("fault", ["no network", "unwritable cache"])
def test_download_error_includes_offline_instructions(fault, hub, start_download, tmp_path):
    if fault == "no network":
        hub.shutdown()
        hub.server_close()
    else:
        (tmp_path / "hub").write_text("a file where the cache should be")
    process = start_download()
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 2 and "Traceback" not in output
    assert re.search(r"model\.safetensors.*LEAFDX_BACKBONE", output)


def test_connection_failure_is_not_retried(hub, start_download):
    hub.failures = [lambda handler: None] * 3  # closes the connection without a response
    process = start_download()
    assert "could not be downloaded" in process.communicate(timeout=120)[0]
    assert len(hub.failures) == 2


def test_server_error_is_retried(hub, start_download):
    hub.failures = [lambda handler: handler.send_error(503)] * 2
    assert_weights_loaded(start_download())


def test_local_weights_are_verified_and_loaded(monkeypatch, tmp_path):
    monkeypatch.setenv("LEAFDX_BACKBONE", str(tmp_path))
    with pytest.raises(LeafdxError, match="has no model"):
        load_weights(SOURCE)
    (tmp_path / "model.safetensors").write_bytes(CONTENT[:-1000])
    with pytest.raises(LeafdxError, match="SHA-256"):
        load_weights(SOURCE)
    (tmp_path / "model.safetensors").write_bytes(CONTENT)
    assert load_weights(SOURCE)["weight"][7] == 7
