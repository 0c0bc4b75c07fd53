import pytest


@pytest.fixture(autouse=True)
def isolated_working_directory(temporary_working_directory):
    """The file factories write relative paths."""
