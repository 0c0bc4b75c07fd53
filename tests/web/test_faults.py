"""API responses to filesystem and database errors."""

import errno
import sqlite3
import tempfile
from pathlib import Path

from tests.web.api_client import ProjectClient, assert_success, build_multipart_files


def create_failing_function(error):
    def raise_error(*arguments, **options):
        raise error

    return raise_error


def test_upload_spool_failure_returns_507(client, monkeypatch):
    disk_full_error = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", create_failing_function(disk_full_error))
    response = client.post("/api/diagnose", files=build_multipart_files({"large.jpg": bytes(2_000_000)}))
    assert response.status_code == 507 and "No space left" in response.json()["detail"]


def test_full_database_rolls_back_and_retry_succeeds(client, spectra_table, test_spectra_table, monkeypatch):
    project, connect = ProjectClient(client, "spectra"), sqlite3.connect
    project.add_files([test_spectra_table])
    before = project.wait_until_trained()["classes"]

    def connect_with_page_limit(path):
        db = connect(path)
        db.execute("PRAGMA max_page_count = 1")  # clamped to the current page count
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_with_page_limit)
        response = client.post(f"{project.url}/items", files=build_multipart_files([spectra_table]))
        assert (
            "disk is full" in response.json()["detail"] and project.wait_until_trained()["classes"] == before
        )
    assert project.add_files([spectra_table])["added"] == 30


def test_failed_directory_rename_preserves_project(client, test_photos, monkeypatch):
    project = ProjectClient(client)
    project.add_files(test_photos["rust"], labels=["rust", "rust"])
    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "rename", create_failing_function(PermissionError(errno.EACCES, "Access is denied"))
        )
        assert "no other program has the file open" in client.delete(project.url).json()["detail"]
    assert project.get_class_counts() == {"rust": 2}
    assert_success(client.delete(project.url))
