"""The model file: a zip of a JSON manifest, arrays and ONNX graphs. docs/model-format.md describes it."""

import hashlib
import io
import json
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from leafdx.data.mask_summary import NO_CLASSES_MESSAGE
from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_schema import PART_NAMES, ModelContent, decode_model, encode_model
from leafdx.training.trained_model import TrainedModel

FORMAT_NAME = "leafdx-model"
FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2 << 30
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, safetensors.SafetensorError),
    *(LookupError, ValueError, TypeError, AttributeError, OverflowError, OSError),
)


def serialize_model(model: ModelContent) -> bytes:
    """Return the content of the model's file. It is deterministic."""
    header, parts = encode_model(model)
    manifest: dict[str, Any] = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **header}
    members: dict[str, bytes] = {}
    for part, state in parts.items():
        manifest[part], arrays = {}, {}
        for key, value in sorted(state.items()):
            if isinstance(value, np.ndarray):
                arrays[key] = np.asarray(value, order="C")
            elif isinstance(value, bytes):
                members[f"{part}/{key}.onnx"] = value
            elif key == "thumbnails" and value is not None:
                members |= {f"{part}/thumbnails/{row}.jpg": jpeg for row, jpeg in enumerate(value)}
            else:
                manifest[part][key] = value
        if arrays:
            members[f"{part}/arrays.safetensors"] = safetensors.numpy.save(arrays)
    members["manifest.json"] = json.dumps(manifest, default=np.generic.item).encode()
    if sum(map(len, members.values())) > MAX_UNPACKED_BYTES - 64:
        raise LeafdxError("The model would be larger than 2 GB. Train on fewer examples.")
    members["sha256"] = _compute_digest(members)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            compression = zipfile.ZIP_DEFLATED if name == "manifest.json" else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def save_model(model: ModelContent, path: PathLike) -> None:
    with write_atomically(path) as temporary:
        temporary.write_bytes(serialize_model(model))


def load_model(source: PathLike | bytes, use_cache: bool = True) -> TrainedModel:
    """As `load_content`, for a model that must have classes."""
    if not isinstance(model := load_content(source, use_cache), TrainedModel):
        raise LeafdxError(f"The model {NO_CLASSES_MESSAGE}")
    return model


def load_content(source: PathLike | bytes, use_cache: bool = True) -> ModelContent:
    """Open a model file from its path or its content."""
    name = "The model file" if isinstance(source, bytes) else str(source)
    if not isinstance(source, bytes) and not Path(source).is_file():
        raise LeafdxError(f"There is no model file {name}. Make one with `leafdx train`.")
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise LeafdxError(f"{name} unpacks to more than 2 GB, which no leafdx model does.")
            members = {member: archive.read(member) for member in archive.namelist() if member[-1] != "/"}
        return _decode_members(members, name, use_cache)
    except PermissionError as error:
        raise LeafdxError(f"{name} cannot be read: {error.strerror}.") from error
    except _CORRUPTION_ERRORS as error:
        raise LeafdxError(
            f"{name} is not a leafdx model, or is truncated or damaged ({error}). "
            "Copy it again, or train it again."
        ) from error


def _compute_digest(members: dict[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(name.encode())
        digest.update(members[name])
    return digest.hexdigest().encode()


def _decode_members(members: dict[str, bytes], name: str, use_cache: bool) -> ModelContent:
    manifest = json.loads(members["manifest.json"])
    if manifest["format"] != FORMAT_NAME:
        raise ValueError(f"its format is {manifest['format']!r}")
    if manifest["version"] > FORMAT_VERSION:
        raise LeafdxError(
            f"{name} comes from a newer release of leafdx (format {manifest['version']}; this reads up to "
            f"{FORMAT_VERSION}). Upgrade leafdx to open it."
        )
    if members.pop("sha256") != _compute_digest(members):
        raise ValueError("it was changed after it was saved")
    parts = {part: manifest[part] for part in PART_NAMES if part in manifest}
    for member, content in members.items():
        part, _, entry = member.partition("/")
        if entry == "arrays.safetensors":
            parts[part] |= safetensors.numpy.load(content)
        elif entry.endswith(".onnx"):
            parts[part][entry.removesuffix(".onnx")] = content
    if "examples" in parts and "thumbnails" not in parts["examples"]:
        rows = range(len(parts["examples"]["names"]))
        parts["examples"]["thumbnails"] = [members[f"examples/thumbnails/{row}.jpg"] for row in rows]
    return decode_model(manifest, parts, use_cache)
