"""ONNX Runtime Web, fetched with the npm client and cached. leafdx ships no copy of it."""

import base64
import hashlib
import io
import logging
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from leafdx.runtime.atomic_files import write_atomically
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.feature_cache import append_checksum, get_cache_directory, verify_checksum

logger = logging.getLogger(__name__)
PACKAGE = "onnxruntime-web@1.31.1"
_PACKAGE_SHA512 = "5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
_FILE_NAMES = ("ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm")
_NPM_TIMEOUT_SECONDS = 600


class WebRuntime(NamedTuple):
    script: bytes  # an ES module
    wasm: bytes


def load_web_runtime() -> WebRuntime:
    """Return the runtime's files from the cache, or else from the registry that npm is configured for."""
    paths = [get_cache_directory() / PACKAGE / name for name in _FILE_NAMES]
    with suppress(OSError):
        script, wasm = (verify_checksum(path.read_bytes()) for path in paths)
        if script and wasm:
            return WebRuntime(script, wasm)
    with tarfile.open(fileobj=io.BytesIO(_fetch_package())) as package:
        contents = {
            Path(member.name).name: stream.read()
            for member in package
            if Path(member.name).name in _FILE_NAMES and (stream := package.extractfile(member))
        }
    try:
        for path in paths:
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(append_checksum(contents[path.name]))
    except LeafdxError as error:
        logger.warning("%s Set LEAFDX_CACHE to a writable directory to cache ONNX Runtime Web.", error)
    return WebRuntime(*(contents[name] for name in _FILE_NAMES))


def _fetch_package() -> bytes:
    """Return the verified tarball. `npm pack` installs nothing and runs no script of the package."""
    if (npm_path := shutil.which("npm")) is None:
        raise LeafdxError(
            f"The phone app needs ONNX Runtime Web ({PACKAGE}), which leafdx fetches once with npm, but npm "
            "is not on PATH. Install Node.js from https://nodejs.org, and export again."
        )
    logger.info("Fetching %s with npm (35 MB, once).", PACKAGE)
    with tempfile.TemporaryDirectory() as directory:
        command = [npm_path, "pack", PACKAGE, "--ignore-scripts", "--loglevel=error", "--no-update-notifier"]
        try:
            process = subprocess.run(
                command, cwd=directory, capture_output=True, errors="replace", timeout=_NPM_TIMEOUT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise LeafdxError(f"npm cannot fetch {PACKAGE}: {error}") from error
        tarballs = list(Path(directory).glob("*.tgz"))
        if process.returncode or not tarballs:
            cause = " ".join(process.stderr.splitlines()[:3])
            raise LeafdxError(f"npm cannot fetch {PACKAGE} ({cause}). Check the network and npm's registry.")
        content = tarballs[0].read_bytes()
    if base64.b64encode(hashlib.sha512(content).digest()).decode() != _PACKAGE_SHA512:
        raise LeafdxError(f"The SHA-512 digest of {PACKAGE} is not the published one. Check npm's registry.")
    return content
