import shutil
from contextlib import closing
from pathlib import Path

import pytest

from leafdx.projects.repository import ProjectRepository

# Saved by the first release. Do not regenerate them: every later release must open these exact files.
FORMAT_1_DIRECTORY = Path(__file__).parent / "format-1"


@pytest.fixture
def projects_directory(tmp_path):
    return shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "projects")


@pytest.fixture
def repository(projects_directory):
    with closing(ProjectRepository(projects_directory)) as opened_repository:
        yield opened_repository
