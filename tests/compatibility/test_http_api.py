"""The HTTP API keeps release 0.2.0's contract, and opens that release's projects."""

import pytest

import leafdx
from tests.compatibility import http_outputs
from tests.compatibility.model_outputs import INPUT_PATHS
from tests.compatibility.snapshots import (
    FLOAT32_TOLERANCE,
    INT8_TOLERANCE,
    find_differences,
    list_openapi_constraints,
    load_snapshot,
)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with http_outputs.start_server(tmp_path_factory.mktemp("server")) as client:
        yield client


def test_openapi_keeps_operations_schemas_and_status_codes(client):
    constraints = list_openapi_constraints(http_outputs.get_json(client, "/openapi.json"))
    assert sorted(list_openapi_constraints(load_snapshot("openapi")) - constraints) == []


def test_responses_keep_status_codes_keys_and_types(client):
    schemas = http_outputs.collect_response_schemas(client)
    missing = {
        call: sorted(set(expected) - set(schemas[call]))
        for call, expected in load_snapshot("http_responses").items()
    }
    assert {call: paths for call, paths in missing.items() if paths} == {}


@pytest.mark.parametrize("kind", http_outputs.KINDS)
def test_format_1_project_opens_diagnoses_and_learns(kind, client, tmp_path):
    expected, url = load_snapshot("projects")[kind], f"/api/projects/{kind}"
    assert find_differences(http_outputs.collect_stored_content(client, kind), expected["stored"]) == []

    tolerance = INT8_TOLERANCE if kind == "photos" else FLOAT32_TOLERANCE
    assert find_differences(http_outputs.collect_new_results(client, kind), expected["new"], tolerance) == []

    # The table's own labels apply to the spectra.
    labels = ["blight", "healthy", "rust"] if kind == "photos" else []
    new_class = "rust" if kind == "photos" else "mosaic virus"
    uploads = http_outputs.build_uploads(kind)
    client.post(f"{url}/items", files=uploads, data={"labels": labels}).raise_for_status()
    state = http_outputs.wait_until_idle(client, url)
    stored_counts = {row["name"]: row["examples"] for row in expected["stored"]["project"]["classes"]}
    assert stored_counts.get(new_class, 0) == 0
    assert state["model"]["examples"] == sum(stored_counts.values()) + 3

    (tmp_path / "model.leafdx").write_bytes(client.get(f"{url}/model").content)
    assert leafdx.load(tmp_path / "model.leafdx").diagnose(INPUT_PATHS[kind])[-1].best_match == new_class
    stored_results = expected["stored"]["results"]
    oldest_results = http_outputs.get_json(client, f"{url}/results", offset=3)
    assert find_differences(oldest_results, stored_results) == []
