"""The files of the phone app: its sources, a model's graph and metadata, and ONNX Runtime Web."""

import base64
import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from leafdx.data.labels import get_label_key, parse_crop_name
from leafdx.inference.result_formatting import NOTE_TEMPLATES
from leafdx.photos.decoding import MAX_PIXELS
from leafdx.photos.extractors import OCCLUSION_GRID_SIZE, PhotoExtractor
from leafdx.runtime.atomic_files import translate_write_errors, write_atomically
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.onnx_export import export_app_graph
from leafdx.serialization.web_runtime import load_web_runtime
from leafdx.tasks.classification import CANDIDATE_COUNT
from leafdx.training.trained_model import TrainedModel

SERVICE_WORKER_PATH = "service-worker.js"
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SOURCE_SUFFIXES = (".css", ".html", ".js", ".json", ".png", ".svg")
_WEB_APP_PATTERNS = ("shared/**/*", "js/dom.js", "icon.svg")
_RELEASE_PREFIX = b"const RELEASE = "
# An interrupted download keeps its finished chunks, and no file exceeds a static host's size limit.
_CHUNK_SIZE = 1 << 21
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; worker-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'"
)


def build_app_model(model: TrainedModel) -> tuple[bytes, dict[str, Any]]:
    """Return the graph, and the values of ``ModelMetadata`` in types.d.ts that depend on ``model``."""
    extractor, task = model.pipeline.extractor, model.pipeline.task
    if not isinstance(extractor, PhotoExtractor):
        raise LeafdxError(f"The phone app needs a model for photos, and this one is for {model.kind}.")
    graph, metadata = export_app_graph(model)
    crop_keys = {
        name: get_label_key(parse_crop_name(name) or "") for name in task.classes + task.output_names
    }
    metadata |= {
        "score_classes": task.classes,
        "healthy_classes": model.healthy_classes,
        "crops": {
            crop: [name for name, key in crop_keys.items() if key == get_label_key(crop)]
            for crop in model.crops
        },
        "descriptions": model.class_descriptions,
        "candidate_count": CANDIDATE_COUNT,
        "novelty_advice": task.novelty_advice,
        "decode_size": extractor.decode_size,
    }
    return graph, metadata | {
        "id": hashlib.sha256(graph + json.dumps(metadata).encode()).hexdigest()[:8],
        "exported_on": date.today().isoformat(),
        "note_templates": NOTE_TEMPLATES,
        "max_pixel_count": MAX_PIXELS,
        "occlusion_grid_size": OCCLUSION_GRID_SIZE,
    }


def build_app_files(model: TrainedModel) -> dict[str, bytes]:
    """Return the content of each file by its relative path. The service worker is last."""
    graph, metadata = build_app_model(model)
    runtime = load_web_runtime()
    graph_chunks, runtime_chunks = _split_chunks("model", graph), _split_chunks("runtime", runtime.wasm)
    metadata |= {"graph_chunks": list(graph_chunks), "runtime_chunks": list(runtime_chunks)}
    files = _read_sources("phone_app", ("**/*",)) | _read_sources("web/static", _WEB_APP_PATTERNS)
    service_worker = files.pop(SERVICE_WORKER_PATH)
    files["index.html"] = files["index.html"].replace(b"$policy", _CONTENT_SECURITY_POLICY.encode())
    # Some servers give .mjs a media type that browsers refuse for modules.
    files |= {"model.json": json.dumps(metadata).encode(), "runtime/ort.js": runtime.script}
    files |= runtime_chunks | graph_chunks
    digests = {path: base64.b64encode(hashlib.sha256(data).digest()).decode() for path, data in files.items()}
    release_id = hashlib.sha256(json.dumps(digests).encode() + service_worker).hexdigest()[:16]
    release = json.dumps({"id": release_id, "policy": _CONTENT_SECURITY_POLICY, "files": digests})
    return files | {SERVICE_WORKER_PATH: _RELEASE_PREFIX + release.encode() + b";\n" + service_worker}


def build_app_zip(model: TrainedModel) -> bytes:
    """Return a ZIP file with the app's files at its root."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, content in build_app_files(model).items():
            archive.writestr(path, content)
    return buffer.getvalue()


def write_app_files(files: Mapping[str, bytes], directory: Path) -> None:
    """Write ``files``, then delete those of an earlier export that they do not replace.

    Phones update only when the service worker changes, which is after every file that it lists.
    """
    obsolete_paths = set(_list_app_files(directory)) - set(files)
    for path, content in files.items():
        with write_atomically(directory / path) as temporary_path:
            temporary_path.write_bytes(content)
    with translate_write_errors(directory):
        for file_path in directory.rglob("*"):
            if file_path.relative_to(directory).as_posix() in obsolete_paths:
                file_path.unlink()


def validate_app_directory(directory: Path) -> None:
    """Raise if ``directory`` holds files, other than hidden ones, and no earlier export."""
    if any(directory.glob("[!.]*")) and not _list_app_files(directory):
        raise LeafdxError(
            f"--app {directory} is not empty and is not an exported app, so it is not replaced. "
            "Choose a new directory."
        )


def _list_app_files(directory: Path) -> list[str]:
    """Return the paths of the app that was exported to ``directory``, or none."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        first_line = (directory / SERVICE_WORKER_PATH).read_bytes().partition(b";\n")[0]
        return [*json.loads(first_line.removeprefix(_RELEASE_PREFIX))["files"], SERVICE_WORKER_PATH]
    return []


def _read_sources(directory_name: str, patterns: tuple[str, ...]) -> dict[str, bytes]:
    directory = _PACKAGE_DIRECTORY / directory_name
    paths = sorted(path for pattern in patterns for path in directory.glob(pattern))
    # Text mode gives LF on Windows too, so that publishing through Git changes no digest.
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        if path.suffix == ".png"
        else path.read_text("utf-8").encode()
        for path in paths
        if path.suffix in _SOURCE_SUFFIXES
    }


def _split_chunks(directory_name: str, content: bytes) -> dict[str, bytes]:
    """Return consecutive parts of ``content``, each named by its index and its digest."""
    chunks = (content[start : start + _CHUNK_SIZE] for start in range(0, len(content), _CHUNK_SIZE))
    return {
        f"{directory_name}/{index:02}-{hashlib.sha256(chunk).hexdigest()[:12]}.bin": chunk
        for index, chunk in enumerate(chunks)
    }
