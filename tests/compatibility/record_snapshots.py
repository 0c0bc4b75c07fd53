"""Record the snapshots. Run it only with release 0.2.0, from the repository root:

PYTHONPATH=RELEASE/src python -m tests.compatibility.record_snapshots
"""

import json
import tempfile
from pathlib import Path

import leafdx
from tests.compatibility import command_outputs, http_outputs, model_outputs
from tests.compatibility.snapshots import FIXTURE_DIRECTORY, SNAPSHOT_DIRECTORY


def write_snapshot(name, content):
    SNAPSHOT_DIRECTORY.mkdir(exist_ok=True)
    (SNAPSHOT_DIRECTORY / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def collect_model_outputs(path, directory):
    model = leafdx.load(path, cache=False)
    try:
        taught_outputs = model_outputs.collect_taught_outputs(model_outputs.teach_new_class(model))
    except leafdx.LeafdxError:
        taught_outputs = None
    explanation_paths = model_outputs.write_explanations(model, directory / path.stem)
    return {
        "results": model_outputs.collect_results(model),
        "info": model_outputs.collect_info(model),
        "taught": taught_outputs,
        "export": model_outputs.collect_export(model, directory),
        "explanation_suffixes": [image_path.suffix for image_path in explanation_paths],
    }


def record_models(directory):
    paths = sorted(FIXTURE_DIRECTORY.glob("*.leafdx"))
    write_snapshot("models", {path.stem: collect_model_outputs(path, directory) for path in paths})


def record_commands(directory):
    command_outputs.write_output_files(directory)
    paths = sorted(path for path in directory.iterdir() if path.is_file())
    snapshot = {
        "options": {
            command: command_outputs.collect_options(command) for command in command_outputs.COMMANDS
        },
        "info": command_outputs.collect_cli_info(),
        "files": {path.name: command_outputs.read_output_schema(path) for path in paths},
        "evaluation": command_outputs.read_evaluation_results(directory),
    }
    write_snapshot("commands", snapshot)


def record_http_api(directory):
    with http_outputs.start_server(directory) as client:
        write_snapshot("openapi", http_outputs.get_json(client, "/openapi.json"))
        write_snapshot("http_responses", http_outputs.collect_response_schemas(client))
        projects = {
            kind: {
                "stored": http_outputs.collect_stored_content(client, kind),
                "new": http_outputs.collect_new_results(client, kind),
            }
            for kind in http_outputs.KINDS
        }
        write_snapshot("projects", projects)


if __name__ == "__main__":
    for record_snapshot in (record_http_api, record_commands, record_models):
        with tempfile.TemporaryDirectory() as temporary_directory:
            record_snapshot(Path(temporary_directory))
