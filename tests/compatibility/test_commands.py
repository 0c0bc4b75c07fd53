"""The commands keep release 0.2.0's options, JSON keys and table columns."""

import re

import pytest

from tests.compatibility import command_outputs
from tests.compatibility.snapshots import FLOAT32_TOLERANCE, find_differences, load_snapshot

EXPECTED = load_snapshot("commands")


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("outputs")
    command_outputs.write_output_files(directory)
    return directory


@pytest.mark.parametrize("command", EXPECTED["options"])
def test_command_keeps_its_options(command):
    assert set(EXPECTED["options"][command]) - set(command_outputs.collect_options(command)) == set()


def test_info_json_is_unchanged():
    assert find_differences(command_outputs.collect_cli_info(), EXPECTED["info"]) == []


@pytest.mark.parametrize("file_name", EXPECTED["files"])
def test_output_file_keeps_its_schema(file_name, output_directory):
    schema = command_outputs.read_output_schema(output_directory / file_name)
    expected = EXPECTED["files"][file_name]
    if file_name.endswith(".csv"):
        assert schema[: len(expected)] == expected
    else:
        assert sorted(mask_class_names(expected) - mask_class_names(schema)) == []


def test_evaluation_of_saved_model_is_unchanged(output_directory):
    results = command_outputs.read_evaluation_results(output_directory)
    assert find_differences(results, EXPECTED["evaluation"], FLOAT32_TOLERANCE) == []


def mask_class_names(typed_paths):
    """Which class has an undefined precision depends on the method, and is no part of the schema."""
    return {re.sub(r"(?<=\.per_class\.)[^.]+", "*", path) for path in typed_paths}
