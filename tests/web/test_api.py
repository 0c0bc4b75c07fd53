import csv
import io
import json
import threading

import openpyxl
import pytest

import leafdx
from leafdx.runtime.progress import track_progress
from leafdx.serialization.result_records import RESULT_KEYS
from leafdx.training.trainer import Trainer
from leafdx.web.schemas import results as schemas
from tests.web.api_client import (
    ProjectClient,
    assert_success,
    build_multipart_files,
    post_diagnosis,
    read_directory_files,
)

COMPARED_KEYS = (
    "status",
    "best_match",
    "confidence",
    "affected_percent",
    "probabilities",
    "unknown_score",
    "note",
)


def select_compared_values(results):
    """Return the values that must be equal across the API, the CLI and Python."""
    return [[r[key] if isinstance(r, dict) else getattr(r, key) for key in COMPARED_KEYS] for r in results]


def create_project_without_blight(client, photo_directory):
    project, files = ProjectClient(client), read_directory_files(photo_directory)
    project.add_directory({name: content for name, content in files.items() if "blight" not in name})
    return project


@pytest.fixture
def trained_project(client, photo_directory):
    project = ProjectClient(client)
    project.add_directory(read_directory_files(photo_directory))
    project.wait_until_trained()
    return project


def test_stateless_diagnosis_matches_cli(client, cli, photo_model, test_photos, tmp_path):
    photos = [paths[0] for paths in test_photos.values()]
    photo_model.save(tmp_path / "m.leafdx")
    cli("diagnose", *photos, "-m", tmp_path / "m.leafdx", "-o", tmp_path / "cli.jsonl")
    batch_results = post_diagnosis(client, photos)
    assert select_compared_values(batch_results) == select_compared_values(
        post_diagnosis(client, [photo])[0] for photo in photos
    )
    assert select_compared_values(batch_results) == select_compared_values(photo_model.diagnose(photos))
    table = client.post("/api/results.jsonl", json={"results": batch_results}).text
    web_rows, cli_rows = (
        [json.loads(line) | {"input": ""} for line in text.splitlines()]
        for text in (table, (tmp_path / "cli.jsonl").read_text("utf-8"))
    )
    assert web_rows == cli_rows and len(web_rows) == 4


def test_result_schema_declares_every_record_key():
    assert tuple(schemas.Result.model_fields) == RESULT_KEYS


def test_empty_form_fields_take_their_defaults(client, test_photos):
    results = post_diagnosis(client, test_photos["rust"], crop="", quantity="", previews="")
    assert results == post_diagnosis(client, test_photos["rust"])
    assert [(result["file"], result["preview"]) for result in results] == [(0, None), (1, None)]


def test_stateless_diagnosis_writes_no_files(client, test_photos, tmp_path):
    post_diagnosis(client, test_photos["rust"], previews=True)
    assert [path.name for path in (tmp_path / "projects").iterdir() if path.name != ".lock"] == []


def test_crop_excludes_other_crops(start_app, photo_directory, test_photos, tmp_path):
    names = {"rust": "Bean___rust", "healthy": "Bean___healthy", "blight": "Pea___blight"}
    for condition, name in names.items():
        (tmp_path / "crops" / name).mkdir(parents=True)
        for photo in (photo_directory / condition).iterdir():
            (tmp_path / "crops" / name / photo.name).write_bytes(photo.read_bytes())
    client = start_app(leafdx.train(tmp_path / "crops"))
    assert assert_success(client.get("/api/model"))["crops"] == ["Bean", "Pea"]
    assert post_diagnosis(client, test_photos["blight"][:1])[0]["best_match"] == "Pea___blight"
    assert post_diagnosis(client, test_photos["blight"][:1], crop="Bean")[0]["diagnosis"] != "Pea___blight"
    response = client.post(
        "/api/diagnose", files=build_multipart_files(test_photos["rust"]), data={"crop": "Maize"}
    )
    assert response.status_code == 422 and "Bean, Pea" in response.json()["detail"]


def test_photo_project_matches_trained_model(trained_project, photo_model, test_photos):
    photos = [paths[0] for paths in test_photos.values()]
    expected = select_compared_values(photo_model.diagnose(photos))
    assert (
        select_compared_values(record["result"] for record in trained_project.diagnose_files(photos))
        == expected
    )
    downloaded = trained_project.download_model()
    assert select_compared_values(downloaded.diagnose(photos)) == expected


def test_renamed_healthy_class_keeps_lesion_limit(trained_project):
    assert_success(
        trained_project.client.patch(trained_project.get_class_url("healthy"), json={"name": "plot 7"})
    )
    model = trained_project.download_model()
    assert 0 < model.pipeline.task.get_lesion_limit("plot 7") < 6


def test_spectra_project_matches_trained_model(client, spectra_table, test_spectra_table, spectra_model):
    project = ProjectClient(client, "spectra")
    assert project.add_files([spectra_table])["added"] == 30
    project.wait_until_trained()
    records = project.diagnose_files([test_spectra_table])
    assert select_compared_values(record["result"] for record in records) == select_compared_values(
        spectra_model.diagnose(test_spectra_table)
    )
    assert project.wait_until_trained()["unlabelled"] == 3, "diagnosis must ignore the table's labels"
    curves = project.get_json(f"/results/{records[0]['id']}/explanation")["spectrum"]
    assert curves["bands"][0]["label"] == records[0]["result"]["best_match"]
    assert len(curves["evidence"]) == len(curves["wavelengths"]) == 125


def test_correction_retrains_and_refresh_updates_stale_results(client, photo_directory, test_photos):
    project = create_project_without_blight(client, photo_directory)
    project.wait_until_trained()
    first, second = project.diagnose_files(test_photos["blight"])
    assert second["result"]["best_match"] != "blight"
    project.label_item(first["item"], "blight")
    assert project.wait_until_trained()["stale"] == 1
    assert assert_success(client.post(f"{project.url}/results/renew")) == {"remaining": 0}
    refreshed, corrected = project.get_json("/results")
    assert refreshed["result"]["best_match"] == "blight"
    assert (corrected["label"], corrected["result"]) == ("blight", first["result"])
    rows = list(
        csv.DictReader(io.StringIO(client.get(f"{project.url}/results.csv").content.decode("utf-8-sig")))
    )
    assert [row["your_label"] for row in rows] == ["blight", ""]


def test_training_reports_progress_without_blocking_diagnosis(trained_project, test_photos, monkeypatch):
    fit_started, fit_released, fit = threading.Event(), threading.Event(), Trainer.fit

    def fit_after_release(*arguments, **options):
        for step in track_progress(range(2), "Fitting"):
            if step:
                fit_started.set()
                fit_released.wait(60)
        return fit(*arguments, **options)

    monkeypatch.setattr(Trainer, "fit", fit_after_release)
    trained_project.add_files(test_photos["rust"][:1], labels=["rust"])
    try:
        assert fit_started.wait(60)
        assert (
            trained_project.diagnose_files(test_photos["blight"][:1])[0]["result"]["best_match"] == "blight"
        )
        state = trained_project.get_json()
        assert state["learning"] == {"running": True, "what": "Fitting", "done": 1, "total": 2, "problem": ""}
        assert state["model"]["examples"] == 16
    finally:
        fit_released.set()
    assert trained_project.wait_until_trained()["model"]["examples"] == 17


def test_queue_ranks_novel_class_first(client, photo_directory, test_photos):
    project = create_project_without_blight(client, photo_directory)
    project.add_files(
        [*test_photos["healthy"], *test_photos["rust"], test_photos["blight"][0]], unlabelled=True
    )
    project.wait_until_trained()
    queue = project.get_json("/queue")
    assert len(queue) == 5 and queue[0]["name"].startswith("blight") and queue[0]["reason"]


def test_class_rename_updates_model_and_results(trained_project, test_photos):
    trained_project.diagnose_files(test_photos["rust"][:1])
    url = trained_project.get_class_url("rust")
    assert trained_project.client.patch(url, json={"name": "HEALTHY"}).status_code == 422
    assert_success(trained_project.client.patch(url, json={"advice": "Spray"}))
    assert assert_success(trained_project.client.patch(url, json={"name": "Roya"}))["advice"] == "Spray"
    assert trained_project.wait_until_trained()["model"]["classes"] == [
        "blight",
        "healthy",
        "leaf spot",
        "Roya",
    ]
    (record,) = trained_project.get_json("/results")
    assert record["result"]["best_match"] == "Roya" and "rust" not in record["result"]["probabilities"]
    assert (
        trained_project.get_json(f"/results/{record['id']}/explanation")["look_alikes"][0]["label"] == "Roya"
    )


def test_deletion_removes_files_and_models(trained_project, tmp_path):
    directory = tmp_path / "projects" / trained_project.id
    for name in ("rust", "blight", "leaf spot"):
        assert_success(trained_project.client.delete(trained_project.get_class_url(name)))
    state = trained_project.wait_until_trained()
    assert (state["model"], state["unlabelled"], list(directory.glob("derived/model*"))) == (None, 12, [])
    item = trained_project.get_json("/queue")[0]["id"]
    assert (
        trained_project.client.get(f"{trained_project.url}/items/{item}/preview").content[:2] == b"\xff\xd8"
    )
    assert_success(trained_project.client.delete(f"{trained_project.url}/items/{item}"))
    assert len(list(directory.glob("originals/*"))) == 15 and not list(directory.glob("derived/previews/*"))
    assert_success(trained_project.client.delete(f"{trained_project.url}/queue"))
    assert len(list(directory.glob("originals/*"))) == 4
    assert_success(trained_project.client.delete(trained_project.url))
    assert not directory.exists() and trained_project.client.get(trained_project.url).status_code == 404


def test_report_is_invalidated_by_new_examples(trained_project, test_photos):
    assert trained_project.client.get(f"{trained_project.url}/report").status_code == 409
    assert_success(trained_project.client.post(f"{trained_project.url}/report"))
    state = trained_project.wait_until_trained()
    assert state["report_ready"], state["report"]
    page = trained_project.client.get(f"{trained_project.url}/report")
    assert "leaf spot" in page.text and "sandbox" in page.headers["content-security-policy"]
    trained_project.add_files(test_photos["rust"], labels=["rust", "rust"])
    assert not trained_project.wait_until_trained()["report_ready"]


def test_downloads_escape_user_text(trained_project, test_photos):
    assert_success(
        trained_project.client.patch(trained_project.get_class_url("rust"), json={"name": "=cmd()<script>"})
    )
    trained_project.wait_until_trained()
    trained_project.diagnose_files({"@SUM(1).jpg": test_photos["rust"][0].read_bytes(), "empty.jpg": b""})
    csv_file, xlsx, page = (
        trained_project.client.get(f"{trained_project.url}/results.{suffix}")
        for suffix in ("csv", "xlsx", "html")
    )
    row = next(csv.DictReader(io.StringIO(csv_file.content.decode("utf-8-sig"))))
    assert (row["input"], row["best_match"]) == ("'@SUM(1).jpg", "'=cmd()<script>")
    cell = openpyxl.load_workbook(io.BytesIO(xlsx.content)).active["D2"]
    assert (cell.value, cell.data_type) == ("=cmd()<script>", "s")
    assert "=cmd()&lt;script&gt;" in page.text and "<script>" not in page.text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "expected_message"),
    [
        ("GET", "/model", None, 409, "Add examples of two classes"),
        ("PATCH", "", {"name": "  "}, 422, "1 to 120 characters"),
        ("POST", "/classes", {"name": "x" * 121}, 422, "1 to 120 characters"),
        ("POST", "/classes", {"name": "\ud800"}, 422, "name"),
        ("POST", "/classes", {}, 422, "name: Field required"),
        ("DELETE", "/classes/7", None, 404, "class does not exist"),
        ("PATCH", "/items/7", {"label": "new"}, 404, "does not exist"),
        ("DELETE", f"/items/{10**30}", None, 422, "item"),
        ("GET", "/results/7/explanation", None, 404, "result does not exist"),
        ("GET", "/results.exe", None, 422, "'csv'"),
    ],
)
def test_invalid_request_returns_error_without_changes(client, method, path, body, status, expected_message):
    project = ProjectClient(client)
    before = project.wait_until_trained()
    headers = {"content-type": "application/json"}
    response = client.request(
        method, project.url + path, content=None if body is None else json.dumps(body), headers=headers
    )
    assert (response.status_code, expected_message in response.json()["detail"]) == (status, True), (
        response.text
    )
    assert project.wait_until_trained() == before
