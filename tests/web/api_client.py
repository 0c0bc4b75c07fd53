"""A test client for the requests that the web app sends."""

import time
from pathlib import Path

from leafdx import Model
from leafdx.serialization.model_archive import load_model


def assert_success(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def build_multipart_files(files):
    """Return multipart fields from paths, or from a mapping of names to bytes."""
    entries = files.items() if isinstance(files, dict) else [(path.name, path.read_bytes()) for path in files]
    return [("files", file) for file in entries]


def read_directory_files(directory: Path):
    """Return file contents by relative path, as a browser uploads a directory."""
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory.parent).as_posix(): path.read_bytes() for path in files}


def post_diagnosis(client, files, **fields):
    return assert_success(client.post("/api/diagnose", files=build_multipart_files(files), data=fields))[
        "results"
    ]


class ProjectClient:
    def __init__(self, client, kind="photos", name="Trial", project_id=None):
        self.client, self.kind = client, kind
        self.id = (
            project_id
            or assert_success(client.post("/api/projects", json={"name": name, "kind": kind}))["id"]
        )
        self.url = f"/api/projects/{self.id}"

    def get_json(self, path="", **query):
        return assert_success(self.client.get(self.url + path, params=query))

    def wait_until_trained(self):
        """Return the project's state once its background jobs have finished."""
        deadline = time.monotonic() + 120
        while (state := self.get_json())["learning"]["running"] or state["report"]["running"]:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return state

    def add_files(self, files, **fields):
        return assert_success(
            self.client.post(f"{self.url}/items", files=build_multipart_files(files), data=fields)
        )

    def plan_upload(self, paths, **options):
        body = {"paths": list(paths), "kind": self.kind, "classes": True, **options}
        return assert_success(self.client.post("/api/layout", json=body))

    def add_directory(self, files, **options):
        """Upload ``files`` with the labels and plants that their paths imply."""
        names, planned_files = list(files), self.plan_upload(files, **options)["files"]
        selected_files = {
            names[planned["position"]]: files[names[planned["position"]]] for planned in planned_files
        }
        labels, plants = ([planned[key] or "" for planned in planned_files] for key in ("label", "plant"))
        return self.add_files(selected_files, labels=labels, plants=plants)

    def diagnose_files(self, files, **fields):
        return assert_success(
            self.client.post(f"{self.url}/results", files=build_multipart_files(files), data=fields)
        )

    def label_item(self, item, label):
        return assert_success(self.client.patch(f"{self.url}/items/{item}", json={"label": label}))

    def get_class_counts(self):
        return {row["name"]: row["examples"] for row in self.get_json()["classes"]}

    def get_class_url(self, name):
        (class_row,) = (row for row in self.get_json()["classes"] if row["name"] == name)
        return f"{self.url}/classes/{class_row['id']}"

    def download_model(self, **query):
        response = self.client.get(f"{self.url}/model", params=query).raise_for_status()
        return Model.from_trained(load_model(response.content))
