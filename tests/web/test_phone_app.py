"""The phone app's download, and the import of its archives."""

import io
import json
import zipfile

import pytest

from tests.web.api_client import ProjectClient, assert_success, build_multipart_files, post_diagnosis


@pytest.fixture
def archive_files(test_photos):
    """An archive of one photo of each class, of which the user labelled two."""
    buffer, labels = io.BytesIO(), {"healthy": "healthy", "rust": "rust"}
    row = {"field": "North", "latitude": 1.5, "longitude": 32.5, "taken_at": None}
    rows = [row | {"photo": f"photos/{name}.jpg", "your_label": labels.get(name)} for name in test_photos]
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("leafdx-phone.json", json.dumps({"format": 1, "rows": rows}))
        for name, paths in test_photos.items():
            archive.write(paths[0], f"photos/{name}.jpg")
    return {"survey.zip": buffer.getvalue()}


def test_archive_adds_each_photo_with_its_own_label(client, archive_files, test_photos, tmp_path):
    project, truncated = ProjectClient(client), {"cut.zip": archive_files["survey.zip"][:900]}
    summary = project.add_files(archive_files | truncated, labels=["blight"])
    assert (summary["added"], summary["unlabelled"], summary["problems"][0]["input"]) == (4, 2, "cut.zip")
    assert project.get_class_counts() == {"healthy": 1, "rust": 1}
    originals = {path.read_bytes() for path in tmp_path.glob("projects/*/originals/*")}
    assert originals == {paths[0].read_bytes() for paths in test_photos.values()}
    project.wait_until_trained()
    assert [record["result"]["columns"]["field"] for record in project.diagnose_files(archive_files)] == [
        "North"
    ] * 4
    assert len(project.get_json("/results/plants")) == 4, "an archive is not one plant"


def test_each_photo_of_archive_is_explained(client, archive_files, test_photos):
    assert [result["position"] for result in post_diagnosis(client, archive_files)] == [0, 1, 2, 3]
    from_archive, from_file = (
        assert_success(
            client.post("/api/explain", files=build_multipart_files(files), data={"position": index})
        )
        for files, index in ((archive_files, 3), (test_photos["rust"][:1], 0))
    )
    assert from_archive == from_file


def test_app_of_spectra_model_is_refused(start_app, spectra_model):
    response = start_app(spectra_model).get("/api/app")
    assert response.status_code == 422 and "photo" in response.json()["detail"]
