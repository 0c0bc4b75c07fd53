"""Collect the HTTP API's responses from a `leafdx serve` process that holds two format 1 projects."""

import csv
import io
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from tests.compatibility.model_outputs import INPUT_PATHS
from tests.compatibility.snapshots import FIXTURE_DIRECTORY, list_typed_paths

PROJECT_FIXTURES = Path(__file__).parents[1] / "projects" / "format-1"
KINDS = ("photos", "spectra")  # also the project identifiers


@contextmanager
def start_server(directory):
    """Yield a client. Each project gets a released model as its saved one, so no default can affect it."""
    projects_directory = shutil.copytree(PROJECT_FIXTURES, directory / "projects")
    for kind in KINDS:
        with closing(sqlite3.connect(projects_directory / kind / "project.sqlite")) as database:
            (revision,) = database.execute("SELECT revision FROM project").fetchone()
        model_path = projects_directory / kind / "derived" / f"model-{revision}.leafdx"
        model_path.parent.mkdir()
        shutil.copy(FIXTURE_DIRECTORY / f"{kind}-auto.leafdx", model_path)
    command = [sys.executable, "-m", "leafdx", "serve", "--port", "0", "--projects", projects_directory]
    command += ["-m", FIXTURE_DIRECTORY / "photos-auto.leafdx"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = next(line for line in process.stdout if line.startswith("http")).strip()
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


def build_uploads(kind):
    paths = sorted(INPUT_PATHS[kind].glob("*/*.jpg")) if kind == "photos" else [INPUT_PATHS[kind]]
    return [("files", (f"{path.parent.name}-{path.name}", path.read_bytes())) for path in paths]


def get_json(client, url, **query):
    return client.get(url, params=query).raise_for_status().json()


def wait_until_idle(client, url, timeout=120):
    """Return the project's state once its background jobs have finished."""
    deadline = time.monotonic() + timeout
    while (state := get_json(client, url))["learning"]["running"] or state["report"]["running"]:
        assert time.monotonic() < deadline, f"{url} is still busy after {timeout} s"
        time.sleep(0.02)
    return state


def collect_stored_content(client, kind):
    """Return all that the project's database holds, as the API shows it."""
    url = f"/api/projects/{kind}"
    state = wait_until_idle(client, url)
    table = client.get(f"{url}/results.csv").content.decode("utf-8-sig")
    return {
        "project": {key: state[key] for key in ("id", "name", "kind", "classes", "unlabelled", "results")},
        "unlabelled_items": get_json(client, f"{url}/items"),
        "labelled_items": [get_json(client, f"{url}/items", class_id=row["id"]) for row in state["classes"]],
        "results": get_json(client, f"{url}/results"),
        "results_table": list(csv.DictReader(io.StringIO(table))),
    }


def collect_new_results(client, kind):
    """Diagnose the test inputs with the project's saved model, and explain the last result."""
    url = f"/api/projects/{kind}/results"
    records = client.post(url, files=build_uploads(kind)).raise_for_status().json()
    explanation = get_json(client, f"{url}/{records[-1]['id']}/explanation")
    return {
        "results": [record["result"] for record in records],
        "spectrum": explanation["spectrum"],
        "nearest_labels": [example["label"] for example in explanation["look_alikes"]],
    }


def collect_response_schemas(client):
    """Call the API on a new project. Return each call's status code, media type and typed JSON paths."""
    schemas = {}

    def send_request(method, template, *, case="", **options):
        response = client.request(method, template.format(**identifiers), **options)
        media_type = response.headers.get("content-type", "").partition(";")[0] if response.content else ""
        body = response.json() if media_type == "application/json" else None
        schema = {f"status {response.status_code}", f"media type {media_type}", *list_typed_paths(body)}
        schemas[f"{method} {template} {case}".strip()] = sorted(schema)
        return body

    identifiers, url = {}, "/api/projects/{project}"
    photos, unreadable = build_uploads("photos"), [("files", ("broken.jpg", b"not an image"))]
    send_request("GET", "/docs")
    send_request("GET", "/api/model")
    body = send_request("POST", "/api/diagnose", files=photos + unreadable, data={"previews": "true"})
    send_request("POST", "/api/diagnose", case="unknown crop", files=photos, data={"crop": "Tomato"})
    send_request("POST", "/api/diagnose", case="no files")
    send_request("POST", "/api/results.csv", json=body)
    send_request("POST", "/api/explain", files=photos[:1])
    layout = {"paths": ["set/rust/a.jpg", "set/healthy/b.jpg"], "kind": "photos", "classes": True}
    send_request("POST", "/api/layout", json=layout)
    send_request("GET", "/api/projects/missing")

    project = send_request("POST", "/api/projects", json={"name": "Trial", "kind": "spectra"})
    identifiers["project"], scans = project["id"], build_uploads("spectra")
    send_request("POST", f"{url}/results", case="no model", files=scans)
    send_request("GET", f"{url}/report", case="no report")
    training_table = ("files", ("scans.csv", (FIXTURE_DIRECTORY / "training" / "scans.csv").read_bytes()))
    send_request("POST", f"{url}/items", files=[training_table, *unreadable])
    wait_until_idle(client, url.format(**identifiers))
    send_request("GET", url)
    send_request("GET", "/api/projects")
    send_request("PATCH", url, json={"name": "Renamed"})
    record = send_request("POST", f"{url}/results", files=scans)[0]
    identifiers |= {"result": record["id"], "item": record["item"]}
    for path in ("results", "results.csv", "results.jsonl", "results.xlsx", "model", "items", "queue"):
        send_request("GET", f"{url}/{path}")
    send_request("GET", url + "/results/{result}/explanation")
    send_request("GET", url + "/items/{item}/preview")
    send_request("POST", f"{url}/results/renew")
    identifiers["class_id"] = send_request("POST", f"{url}/classes", json={"name": "scab"})["id"]
    send_request("PATCH", url + "/classes/{class_id}", json={"notes": "Olive spots", "advice": "Prune"})
    send_request("PATCH", url + "/items/{item}", json={"label": "healthy"})
    for path in ("/classes/{class_id}", "/items/{item}", "/queue", "/results", ""):
        send_request("DELETE", url + path)
    return schemas
