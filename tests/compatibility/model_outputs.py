"""Collect what a saved model outputs, as JSON values."""

import csv
import json
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

import leafdx
from tests.compatibility.snapshots import FIXTURE_DIRECTORY, FLOAT32_TOLERANCE, INT8_TOLERANCE

INPUT_PATHS = {"photos": FIXTURE_DIRECTORY / "photos", "spectra": FIXTURE_DIRECTORY / "spectra" / "scans.csv"}
_RESULT_ATTRIBUTES = (
    *("status", "diagnosis", "best_match", "confidence", "affected_percent"),
    *("probabilities", "unknown_score"),
)


def get_tolerance(model):
    return INT8_TOLERANCE if (model.kind, model.method) == ("photos", "auto") else FLOAT32_TOLERANCE


def collect_results(model):
    return [
        {"input": Path(result.input).name, "group": result.group and Path(result.group).name}
        | {name: getattr(result, name) for name in _RESULT_ATTRIBUTES}
        for result in model.diagnose(INPUT_PATHS[model.kind])
    ]


def collect_info(model):
    return json.loads(json.dumps(model.info()))


def teach_new_class(model):
    """Teach the three test inputs, of which one has a class that no fixture model knows."""
    return leafdx.teach(model, INPUT_PATHS[model.kind], cache=False)


def collect_taught_outputs(model):
    return {
        "classes": model.classes,
        "class_counts": model.info()["classes"],
        "results": collect_results(model),
    }


def write_explanations(model, output_directory):
    photo_path = INPUT_PATHS["photos"] / "rust" / "leaf.jpg"
    inputs = photo_path if model.kind == "photos" else INPUT_PATHS["spectra"]
    leafdx.diagnose(inputs, model, explain=output_directory, cache=False)
    return sorted(path for path in output_directory.rglob("*") if path.is_file())


def collect_export(model, output_directory):
    """Export to ONNX. Return the graph's signature, its metadata, and its outputs for the test inputs."""
    leafdx.export(model, output_directory / "model.onnx")
    session = onnxruntime.InferenceSession(output_directory / "model.onnx")
    if model.kind == "photos":
        photo_paths = sorted(INPUT_PATHS["photos"].glob("*/*.jpg"))
        feeds = [{"pixels": np.asarray(Image.open(path).convert("RGB"))} for path in photo_paths]
    else:
        _, *rows = csv.reader(INPUT_PATHS["spectra"].read_text("utf-8").splitlines())
        feeds = [{"bands": np.array([row[2:]], np.float32)} for row in rows]
    output_names = [output.name for output in session.get_outputs()]
    return {
        "inputs": [[tensor.name, *_describe_tensor(tensor)] for tensor in session.get_inputs()],
        "outputs": {tensor.name: _describe_tensor(tensor) for tensor in session.get_outputs()},
        "metadata": {
            key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()
        },
        "values": [
            {
                name: array[0].tolist()
                for name, array in zip(output_names, session.run(None, feed), strict=True)
            }
            for feed in feeds
        ],
    }


def _describe_tensor(tensor):
    return [tensor.type, [size if isinstance(size, int) else None for size in tensor.shape]]
