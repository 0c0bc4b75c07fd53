"""Permissions of project files, and the contents of model downloads."""

import io
import os
import stat
import zipfile

import pytest

from leafdx.projects.permissions import write_private_file
from tests.web.api_client import ProjectClient, read_directory_files


def list_shared_paths(directory):
    """Return the paths in ``directory``, itself included, that have group or other permissions."""
    return [path for path in [directory, *directory.rglob("*")] if path.stat().st_mode & 0o077]


@pytest.fixture
def permissive_umask():
    previous = os.umask(0o002)
    yield
    os.umask(previous)


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
@pytest.mark.usefixtures("permissive_umask")
def test_project_files_are_owner_only(start_app, photo_directory, tmp_path):
    project = ProjectClient(start_app())
    project.add_directory(read_directory_files(photo_directory))
    project.wait_until_trained()
    assert project.client.get(f"{project.url}/items/1/preview").is_success
    directory = tmp_path / "projects" / project.id
    assert len(list((directory / "originals").iterdir())) == 16
    assert list_shared_paths(directory) == []

    for path in [directory, *directory.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)
    external_file = tmp_path / "external.txt"
    external_file.touch(0o644)
    (directory / "link").symlink_to(external_file)
    assert ProjectClient(start_app(), project_id=project.id).wait_until_trained()["model"]["examples"] == 16
    assert list_shared_paths(directory) == [directory / "link"]
    assert stat.S_IMODE(external_file.stat().st_mode) == 0o644


def test_private_write_replaces_symlink_without_modifying_target(tmp_path):
    (tmp_path / "external.txt").write_bytes(b"external")
    (tmp_path / "link").symlink_to(tmp_path / "external.txt")
    write_private_file(tmp_path / "link", b"model")
    assert [(tmp_path / name).read_bytes() for name in ("link", "external.txt")] == [b"model", b"external"]


def test_model_without_examples_omits_names_and_keeps_results(client, photo_directory, test_photos):
    project = ProjectClient(client)
    project.add_directory(read_directory_files(photo_directory))
    full, stripped = (client.get(f"{project.url}/model{query}").content for query in ("", "?examples=false"))
    file_name = next((photo_directory / "rust").iterdir()).name.encode()
    for content, expects_examples in ((full, True), (stripped, False)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            assert any(file_name in archive.read(name) for name in archive.namelist()) == expects_examples
    expected = project.download_model().diagnose(test_photos["rust"])
    assert project.download_model(examples=False).diagnose(test_photos["rust"]) == expected
