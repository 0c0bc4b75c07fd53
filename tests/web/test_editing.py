"""Classes, labels, corrections and traits of a project, through the API."""

import codecs
import csv
import io
import re
import shutil

import pytest
from fastapi.testclient import TestClient

import leafdx
from leafdx.projects import labelling_queue
from leafdx.projects.background_training import BackgroundTrainer
from leafdx.projects.repository import ProjectRepository
from leafdx.web.app import create_app
from leafdx.web.security import AccessPolicy
from tests.web.api_client import ProjectClient, assert_success, build_multipart_files, post_diagnosis


@pytest.fixture
def client(start_app, spectra_model):
    return start_app(spectra_model)


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory, spectra_model, spectra_table, test_spectra_table):
    repository = ProjectRepository(tmp_path_factory.mktemp("template"))
    app = create_app(repository, spectra_model, AccessPolicy())
    with TestClient(app, base_url="http://127.0.0.1") as client:
        project = ProjectClient(client, "spectra")
        project.add_files([spectra_table])
        project.wait_until_trained()
        project.diagnose_files([test_spectra_table])
        project.wait_until_trained()
    return repository.directory / project.id


@pytest.fixture
def project(client, template_directory, tmp_path):
    """A trained project with a result for each of its classes: healthy, powdery mildew, brown spot."""
    shutil.copytree(template_directory, tmp_path / "projects" / "trial")
    return ProjectClient(client, "spectra", project_id="trial")


@pytest.fixture
def untrained_project(client, monkeypatch):
    monkeypatch.setattr(BackgroundTrainer, "_fit_model", lambda *_: None)
    return ProjectClient(client, "spectra")


def annotate_items(project, item_ids, expected=None, **annotation):
    items = [{"id": item_id, "expected": expected} for item_id in item_ids]
    return project.client.patch(f"{project.url}/items", json={"items": items, **annotation})


def get_counts(project):
    return {row["diagnosis"] or row["status"]: row["count"] for row in project.get_json("/results/counts")}


def test_deleted_class_is_not_confused_with_its_successor(project):
    brown_spot, mildew, _ = (record["result"] for record in project.get_json("/results"))
    assert_success(project.client.delete(project.get_class_url("brown spot")))
    assert_success(project.client.patch(project.get_class_url("powdery mildew"), json={"name": "brown spot"}))
    deleted, renamed, _ = project.get_json("/results")
    assert deleted["matched"] == [{"id": None, "name": "brown spot (deleted)", "deleted": True}]
    assert renamed["matched"] == [{"id": 2, "name": "brown spot", "deleted": False}]
    assert deleted["result"]["probabilities"]["brown spot"] == brown_spot["probabilities"]["powdery mildew"]
    assert renamed["result"]["confidence"] == mildew["confidence"]
    assert project.get_json(f"/results/{deleted['id']}/explanation")["spectrum"]["bands"] == []


def test_merge_moves_examples_results_advice_and_running_uploads(project, test_spectra_table):
    source_url, before = project.get_class_url("brown spot"), project.get_json("/results")[0]["result"]
    project.client.patch(source_url, json={"advice": "Prune"})
    error = project.client.patch(source_url, json={"name": "Powdery Mildew"}).json()
    assert (error["code"], error["values"]) == ("class_name_taken", {"name": "powdery mildew", "class_id": 2})
    merged = assert_success(project.client.post(f"{source_url}/merge", json={"into": 2}))
    assert (merged["examples"], merged["advice"]) == (20, "Prune")
    assert project.get_json("/results")[0]["result"]["probabilities"] == pytest.approx(
        {
            "healthy": before["probabilities"]["healthy"],
            "powdery mildew": 1 - before["probabilities"]["healthy"],
        },
        abs=2e-4,
    )
    assert assert_success(annotate_items(project, [33], class_ids=[3]))[0]["label"] == "powdery mildew"


def test_corrections_count_in_totals_filters_plants_and_report(project):
    records = project.get_json("/results")
    assert_success(annotate_items(project, [record["item"] for record in records], class_ids=[2]))
    assert get_counts(project) == {"powdery mildew": 3}
    assert len(project.get_json("/results", status="ok", diagnosis="powdery mildew")) == 3
    assert project.get_json("/results", diagnosis="healthy") == []
    assert [plant["diagnosis"] for plant in project.get_json("/results/plants")] == ["powdery mildew"] * 3
    report = re.sub(r"(?s)<svg.*?</svg>|<[^>]+>", " ", project.client.get(f"{project.url}/results.html").text)
    assert re.search(r"powdery mildew\s+3\s", report) and not re.search(
        r"\bok\s+(healthy|brown spot)", report
    )


def test_repeated_diagnosis_gives_one_unconfirmed_row(project, test_spectra_table):
    newest = project.get_json("/results")[0]
    project.label_item(newest["item"], newest["result"]["best_match"])
    assert [record["reviewed"] for record in project.get_json("/results")] == [True, False, False]
    files = {
        "a.csv": test_spectra_table.read_bytes(),
        "b.csv": test_spectra_table.read_bytes(),
        "empty.csv": b"",
    }
    for _ in range(2):
        assert len(project.diagnose_files(files)) == 7
    assert [(record["label"], record["reviewed"]) for record in project.get_json("/results")] == [
        (None, False),
        ("brown spot", False),
        (None, False),
        (None, False),
    ]


def test_plants_match_per_plant_diagnosis(project, spectra_table, spectra_model):
    expected = [
        (r.input, r.status, r.probabilities, r.note)
        for r in spectra_model.diagnose(spectra_table, per_plant=True)
    ]
    assert_success(project.client.delete(f"{project.url}/results"))
    results = post_diagnosis(project.client, [spectra_table])
    plants = assert_success(project.client.post("/api/plants", json={"results": results}))
    assert [(p["input"], p["status"], p["probabilities"], p["note"]) for p in plants] == expected
    project.diagnose_files([spectra_table])
    assert [plant["input"] for plant in project.get_json("/results/plants")] == [row[0] for row in expected]


def test_chosen_healthy_class_reaches_model(project):
    for name, is_healthy in (("healthy", False), ("brown spot", True)):
        assert_success(project.client.patch(project.get_class_url(name), json={"healthy": is_healthy}))
    assert project.download_model().healthy_classes == ["brown spot"]


def test_several_diseases_are_learned_and_counted_under_each(project):
    item_id = project.get_json("/results")[0]["item"]
    assert project.label_item(item_id, "Powdery mildew + brown spot")["class_ids"] == [2, 3]
    assert project.get_class_counts() == {"healthy": 10, "powdery mildew": 11, "brown spot": 11}
    assert get_counts(project)["brown spot"] == 1
    assert project.download_model().summary.counts["brown spot+powdery mildew"] == 1
    model = project.wait_until_trained()["model"]
    assert model["classes"] == ["brown spot", "healthy", "powdery mildew"]
    values = {"name": "brown spot+powdery mildew", "count": "1", "recommended": "5"}
    assert ["few_examples", values] in model["advice_codes"]
    assert annotate_items(project, [item_id], class_ids=[1, 2]).json()["code"] == "healthy_with_disease"


def test_csv_with_non_latin_names_has_byte_order_mark(project):
    assert project.client.get(f"{project.url}/results.csv").content.startswith(b"input,")
    project.client.patch(project.get_class_url("brown spot"), json={"name": "褐斑病 пятно"})
    content = project.client.get(f"{project.url}/results.csv").content
    # Excel assumes the system's legacy code page unless the file starts with the mark.
    text = content.decode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "cp1252", "replace")
    assert list(csv.DictReader(io.StringIO(text)))[-1]["best_match"] == "褐斑病 пятно"


def test_conflicting_edits_change_nothing(untrained_project, test_spectra_table):
    project = untrained_project
    project.add_files([test_spectra_table])
    before = project.wait_until_trained()
    responses = [
        annotate_items(project, [1, 2], expected={"class_ids": [1]}, class_ids=[3]),
        project.client.patch(
            project.get_class_url("healthy"), json={"name": "x", "notes": "y", "expected": {"notes": "z"}}
        ),
        project.client.patch(project.url, params={"expected_name": "Old"}, json={"name": "New"}),
    ]
    assert [(each.status_code, each.json()["code"]) for each in responses] == [
        (409, "label_conflict"),
        *[(409, "edit_conflict")] * 2,
    ]
    assert project.wait_until_trained() == before


def test_upload_to_deleted_class_is_refused(untrained_project, test_spectra_table):
    project = untrained_project
    project.client.post(f"{project.url}/classes", json={"name": "rust"})
    project.client.delete(project.get_class_url("rust"))
    files = build_multipart_files([test_spectra_table])
    response = project.client.post(f"{project.url}/items", files=files, data={"class_ids": ["1"]})
    assert (response.status_code, response.json()["code"], project.get_class_counts()) == (
        409,
        "class_deleted",
        {},
    )


def test_undo_removes_only_what_upload_added(untrained_project, spectra_table, test_spectra_table, tmp_path):
    project = untrained_project
    project.add_files([test_spectra_table], unlabelled=True)
    for table in (spectra_table, test_spectra_table):
        project.add_files([table], upload="one drop")
    newest, _ = project.get_json("/uploads")
    assert (newest["name"], newest["added"], newest["labelled"]) == ("scans.csv", 30, 3)
    assert_success(project.client.delete(f"{project.url}/uploads/{newest['id']}"))
    state = project.get_json()
    assert (state["examples"], state["unlabelled"], state["classes"]) == (0, 3, [])
    assert len(list(tmp_path.glob("projects/*/originals/*"))) == 1


def test_lease_is_exclusive_until_released_or_expired(untrained_project, test_spectra_table, monkeypatch):
    def lease_items(client, **body):
        url = f"{untrained_project.url}/queue/lease"
        return [
            item["id"] for item in untrained_project.client.post(url, json={"client": client, **body}).json()
        ]

    untrained_project.add_files([test_spectra_table], unlabelled=True)
    assert (lease_items("a", count=2, skipped=[1]), lease_items("b", count=2)) == ([2, 3], [1])
    assert (lease_items("a", count=0), lease_items("b", count=2, held=[3])) == ([], [3, 1])
    monkeypatch.setattr(labelling_queue, "LEASE_DURATION", 0)
    assert lease_items("b", count=3) == lease_items("a", count=3) == [1, 2, 3]


def test_trait_added_later_takes_values_from_stored_columns(client, trait_table, test_spectra_table):
    body = {"name": "Traits", "kind": "spectra", "task": "traits"}
    project = ProjectClient(client, project_id=assert_success(client.post("/api/projects", json=body))["id"])
    assert client.post(f"{project.url}/classes", json={"name": "rust"}).json()["code"] == "wrong_task"
    assert_success(client.post(f"{project.url}/traits", json={"name": "nitrogen"}))
    invalid = re.sub(rb"(\n[^,]*),[^,]*", rb"\1,high", trait_table.read_bytes(), count=1)
    summary = project.add_files({"a.csv": trait_table.read_bytes(), "b.csv": invalid})
    assert summary["added"] == 30 and "'high' in the column 'nitrogen'" in summary["problems"][0]["reason"]
    project.wait_until_trained()
    project.diagnose_files([test_spectra_table])
    assert assert_success(client.post(f"{project.url}/traits", json={"name": "water"}))["examples"] == 30
    expected = leafdx.train(trait_table, target="nitrogen,water")
    assert (
        project.wait_until_trained()["model"]["traits"]["water"]["rmse"]
        == expected.summary.traits["water"]["rmse"]
    )
    project.diagnose_files([trait_table])
    rows = list(csv.DictReader(io.StringIO(client.get(f"{project.url}/results.csv").text)))
    assert [bool(row["predicted_water"]) for row in rows] == [False] * 3 + [True] * 30
    assert all(float(row["your_water"]) == float(row["water"]) for row in rows[3:])
    assert "predicted" in client.get(f"{project.url}/results.html").text
    assert project.get_json("/results/plants")[-1]["outputs"]["predicted_water"] > 0


def test_incomplete_results_are_no_server_error(client):
    result = {"input": "plant/a.csv", "status": "ok"}
    assert assert_success(client.post("/api/plants", json={"results": [result]}))[0]["status"] == "unknown"
    result["issues"] = [{"code": "missing_value", "values": []}]
    assert client.post("/api/plants", json={"results": [result]}).status_code == 422
