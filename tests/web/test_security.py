import re
from pathlib import Path
from types import SimpleNamespace

import ifaddr
import pytest

import leafdx.web
from leafdx.web.security import AccessPolicy
from tests.web.api_client import ProjectClient, assert_success, build_multipart_files

NETWORK_POLICY = AccessPolicy.for_host("0.0.0.0")  # no socket is bound: the tests call the app in process


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(host, 200) for host in ("127.0.0.1:8642", "localhost", "LOCALHOST:80", "[::1]:8642")],
        *[(host, 400) for host in ("other.example", "localhost.other.example:8642", "localhost:1@x", "")],
    ],
)
def test_host_header_is_validated(client, host, status):
    assert client.get("/api/projects", headers={"host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_cross_origin_request_is_rejected(client, headers):
    assert client.post("/api/projects", json={"name": "x"}, headers=headers).status_code == 403
    assert assert_success(client.get("/api/projects", headers={"origin": "http://127.0.0.1:8642"})) == []


def test_non_loopback_hosts_get_distinct_tokens():
    assert AccessPolicy.for_host("127.0.0.1").token is None
    tokens = {AccessPolicy.for_host(host).token for host in ("0.0.0.0", "::", "", "192.0.2.7", "127.0.0.2")}
    assert len(tokens) == 5 and all(len(token) >= 24 for token in tokens)


def test_missing_token_is_rejected(start_app):
    client = start_app(host="192.0.2.7", access=NETWORK_POLICY)
    for path in ("/", "/docs", "/openapi.json", "/static/icon.svg", "/api/projects", "/?token=é", "/?token="):
        assert client.get(path).status_code == 401
    assert client.get("/api/model", headers={"authorization": "Bearer wrong"}).status_code == 401
    bearer = {"authorization": f"Bearer {NETWORK_POLICY.token}"}
    assert client.get("/api/model", headers=bearer).status_code == 200
    assert client.get("/api/model", headers=bearer | {"host": "other.example"}).status_code == 400


def test_token_url_sets_cookie_and_redirects(start_app):
    client = start_app(host="192.0.2.7", access=NETWORK_POLICY)
    page = client.get(f"/?token={NETWORK_POLICY.token}")
    assert (page.status_code, page.url.query) == (200, b"")
    assert re.search("HttpOnly.*SameSite=lax", page.history[0].headers["set-cookie"])
    assert client.get("/api/projects").status_code == 200


def test_urls_list_wifi_address_first(monkeypatch):
    addresses = ["127.0.0.1", "172.17.0.1", ("fe80::1", 0, 2), "169.254.3.3", "192.168.1.5"]
    adapters = [SimpleNamespace(ips=[SimpleNamespace(ip=address)]) for address in addresses]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: adapters)
    assert NETWORK_POLICY.list_urls(80) == [
        f"http://{ip}:80/?token={NETWORK_POLICY.token}" for ip in ("192.168.1.5", "172.17.0.1")
    ]
    assert AccessPolicy.for_host("::1").list_urls(80) == ["http://[::1]:80/"]


def test_oversized_body_is_rejected_with_or_without_content_length(start_app):
    client = start_app(access=AccessPolicy(max_request_bytes=50_000))
    request = client.build_request(
        "POST", "/api/diagnose", files=build_multipart_files({"a.jpg": bytes(60_000)})
    )
    headers = {"content-type": request.headers["content-type"]}
    for body in (request.read(), iter([request.read()])):
        response = client.post("/api/diagnose", content=body, headers=headers)
        assert response.status_code == 413 and "0.05 MB" in response.json()["detail"]


def test_file_count_limit_is_reported(client):
    response = client.post(
        "/api/diagnose", files=build_multipart_files({f"{number}.jpg": b"" for number in range(1001)})
    )
    assert response.status_code == 400 and "1000" in response.json()["detail"]


def test_uploaded_names_never_become_paths(client, test_photos, tmp_path):
    project = ProjectClient(client, name="../../project")
    photos = [path.read_bytes() for paths in test_photos.values() for path in paths]
    names = ["../../up.jpg", str(tmp_path / "absolute.jpg"), "CON", "x" * 400 + ".jpg", "/"]
    assert project.add_files(dict(zip(names, photos, strict=False)), labels=["../class"] * 5)["added"] == 5
    project.wait_until_trained()
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    allowed = rf"projects/(\.lock|{project.id}/(project\.sqlite|originals/[0-9a-f]{{64}}))"
    assert [name for name in files if not re.fullmatch(allowed, name)] == []
    assert client.delete("/api/projects/%2e%2e").status_code == 404


def test_pages_load_no_external_resources(client):
    for path in ("/", "/docs", "/api/projects"):
        policy = client.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
    for asset in (Path(leafdx.web.__file__).parent / "static").rglob("*.*"):
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)|innerHTML", asset.read_text("utf-8")), asset
