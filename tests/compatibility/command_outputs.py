"""Collect the command line's options, and the keys and columns of the files that each verb writes."""

import csv
import json
import re
import shutil
import subprocess
import sys

import leafdx
from tests.compatibility.model_outputs import INPUT_PATHS
from tests.compatibility.snapshots import FIXTURE_DIRECTORY, list_typed_paths

COMMANDS = (
    *("demo", "train", "teach", "diagnose", "evaluate", "check"),
    *("convert", "reproduce", "export", "info", "serve"),
)
TRAINING_TABLE = FIXTURE_DIRECTORY / "training" / "scans.csv"


def run_command(*arguments):
    command = [sys.executable, "-m", "leafdx", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def collect_options(command):
    """Return the spellings of each option in the command's help, such as `-o` and `--output`."""
    declarations = re.findall(r"^  (-.*?)(?:  |$)", run_command(command, "--help"), re.MULTILINE)
    return sorted(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(declarations)))


def collect_cli_info():
    return json.loads(run_command("info", FIXTURE_DIRECTORY / "spectra-auto.leafdx", "--json"))


def write_output_files(directory):
    """Run `diagnose`, `evaluate`, `check` and `convert` once for each text format, into `directory`."""
    photo_directory = shutil.copytree(FIXTURE_DIRECTORY / "training" / "photos", directory / "photos")
    shutil.copy(min(photo_directory.glob("rust/*")), photo_directory / "healthy" / "duplicate.jpg")
    (photo_directory / "rust" / "broken.jpg").write_bytes(b"not an image")
    for suffix in ("csv", "jsonl"):
        for kind, inputs in INPUT_PATHS.items():
            model_path = FIXTURE_DIRECTORY / f"{kind}-auto.leafdx"
            leafdx.diagnose(inputs, model_path, output=directory / f"diagnose-{kind}.{suffix}")
        leafdx.diagnose(inputs, model_path, per_plant=True, output=directory / f"diagnose-plants.{suffix}")
    for suffix in ("csv", "jsonl", "json"):
        leafdx.check(photo_directory, output=directory / f"check.{suffix}")
        model_path = FIXTURE_DIRECTORY / "spectra-plsda.leafdx"
        leafdx.evaluate(TRAINING_TABLE, model=model_path, output=directory / f"evaluate-model.{suffix}")
    leafdx.evaluate(photo_directory, shots=[1], episodes=2, output=directory / "evaluate-shots.json")
    leafdx.evaluate(
        TRAINING_TABLE, method="plsda", group_by="plant", output=directory / "evaluate-groups.json"
    )
    leafdx.convert(INPUT_PATHS["spectra"], directory / "convert.csv")


def read_output_schema(path):
    """Return a CSV file's columns in order, or the sorted typed paths of a JSON or JSON Lines file."""
    text = path.read_text("utf-8-sig")
    if path.suffix == ".csv":
        return next(csv.reader(text.splitlines()))
    documents = text.splitlines() if path.suffix == ".jsonl" else [text]
    return sorted(set().union(*(list_typed_paths(json.loads(document)) for document in documents)))


def read_evaluation_results(directory):
    return json.loads((directory / "evaluate-model.json").read_bytes())["results"]
