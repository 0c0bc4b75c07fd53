"""Calls of the phone app's core modules in Node.js, and records to pass to them."""

import base64
import json
import shutil
import subprocess
import zlib
from pathlib import Path

import pytest

import leafdx

CORE_DIRECTORY = Path(leafdx.__file__).parent / "phone_app" / "js" / "core"
requires_node = pytest.mark.skipif(shutil.which("node") is None, reason="Node.js is not on PATH")


def run_javascript(function_source, *arguments):
    """Call a function with every export of the core modules in scope. Bytes become a Uint8Array, and back."""
    urls = [path.as_uri() for path in sorted(CORE_DIRECTORY.glob("*.js"))]
    script = f"""
        for (const url of {json.dumps(urls)}) Object.assign(globalThis, await import(url));
        const text = (await import("node:fs")).readFileSync(0, "utf8");
        const decode = (_, value) => (value?.bytes ? Uint8Array.fromBase64(value.bytes) : value);
        const encode = (_, value) => (value instanceof Uint8Array ? {{ bytes: value.toBase64() }} : value);
        console.log(JSON.stringify(await ({function_source})(...JSON.parse(text, decode)), encode));
    """
    text = json.dumps(arguments, default=lambda value: {"bytes": base64.b64encode(value).decode()})
    command = ["node", "--input-type=module", "--eval", script]
    process = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stderr
    return json.loads(
        process.stdout,
        object_hook=lambda value: base64.b64decode(value["bytes"]) if "bytes" in value else value,
    )


def create_label(name):
    return name and {"classes": name.split("+"), "isHealthy": name == "healthy"}


def create_record(index, status="ok", best_match="rust", correction=None, area=None, photo=b"", **fields):
    result = {"modelId": "m1", "status": status, "bestMatch": create_label(best_match), "confidence": 0.9}
    return {
        "id": f"id{index}",
        "name": "image.jpg",
        "size": len(photo),
        "checksum": zlib.crc32(photo),
        "takenAt": "2026-05-01T10:00:00+03:00",
        "field": "north",
        "crop": "",
        "position": None,
        "result": result | {"alternatives": [], "affectedPercent": area, "traits": [], "issues": []},
        "correction": create_label(correction),
    } | fields


def create_archive(photos, corrections):
    """Return the app's archive of ``photos``, which are file contents. A correction may be None."""
    pairs = enumerate(zip(photos, corrections, strict=True))
    records = [create_record(index, correction=name, photo=photo) for index, (photo, name) in pairs]
    source = "(records, photos) => createArchive(records, photos.map((bytes) => new Blob([bytes]))).bytes()"
    return run_javascript(source, records, photos)
