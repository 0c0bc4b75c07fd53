"""`leafdx serve` in a subprocess."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from tests.web.api_client import ProjectClient, assert_success, build_multipart_files, read_directory_files


@pytest.fixture
def run_server(tmp_path, spectra_model):
    spectra_model.save(tmp_path / "m.leafdx")
    arguments = ["serve", "-m", tmp_path / "m.leafdx", "--projects", tmp_path / "projects", "--port", "0"]

    @contextmanager
    def run_process(*extra_arguments):
        command = [sys.executable, "-m", "leafdx", *map(str, arguments), *extra_arguments]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
        ) as server:
            try:
                url = httpx.URL(server.stdout.readline().strip())
                with httpx.Client(base_url=url.copy_with(query=None), timeout=60, trust_env=False) as client:
                    yield server, url, client
            finally:
                server.kill()

    run_process.arguments = arguments
    return run_process


def send_partial_request(request, connection):
    header_text = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    connection.sendall(
        f"POST {request.url.path} HTTP/1.1\r\n{header_text}\r\n".encode() + request.read()[:50_000]
    )


def test_kill_during_upload_preserves_committed_items(run_server, photo_directory, test_photos):
    files = read_directory_files(photo_directory)
    with run_server() as (server, url, client):
        assert (url.host, url.query) == ("127.0.0.1", b"")
        project = ProjectClient(client)
        project.add_directory(dict(list(files.items())[:8]))
        request = client.build_request("POST", f"{project.url}/items", files=build_multipart_files(files))
        with socket.create_connection((url.host, url.port)) as upload:
            send_partial_request(request, upload)
            project.get_json()
            server.kill()
    with run_server() as (_, _, client):
        project = ProjectClient(client, project_id=project.id)
        assert project.wait_until_trained()["model"]["examples"] == 8
        summary = project.add_directory(files)
        assert (summary["added"], summary["known"]) == (8, 8)
        project.wait_until_trained()
        assert project.diagnose_files(test_photos["rust"][:1])[0]["result"]["best_match"] == "rust"


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has only one loopback address")
def test_non_loopback_host_prints_token_url_and_qr_code(run_server, cli):
    with run_server("--host", "127.0.0.2") as (server, url, client):
        assert client.get("/api/model").status_code == 401
        assert client.get(url, follow_redirects=True).status_code == 200
        assert assert_success(client.get("/api/model"))["kind"] == "spectra"
        assert "Another `leafdx serve`" in cli(*run_server.arguments, status=2).stderr
        server.terminate()
        stderr = server.communicate()[1]
    assert stderr.count("█") > 100 and "Traceback" not in stderr


def test_termination_during_upload_prints_no_traceback(run_server):
    with run_server() as (server, url, client), socket.create_connection((url.host, url.port)) as upload:
        send_partial_request(
            client.build_request("POST", "/api/diagnose", files=build_multipart_files({"a": bytes(99_000)})),
            upload,
        )
        assert_success(client.get("/api/model"))
        server.terminate()
        assert "Traceback" not in server.communicate()[1]


def test_busy_port_and_corrupt_model_are_reported(run_server, cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "--port" in cli(*run_server.arguments, "--port", listener.getsockname()[1], status=2).stderr
    (tmp_path / "m.leafdx").write_bytes((tmp_path / "m.leafdx").read_bytes()[:500])
    assert "m.leafdx" in cli(*run_server.arguments, status=2).stderr
