"""The backbone's published weights: downloaded once, and verified by SHA-256."""

import hashlib
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from leafdx.runtime.errors import LeafdxError

_FILENAME = "model.safetensors"
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class WeightSource:
    """A Hugging Face repository at one commit, and the digest of its weights file."""

    repository: str
    revision: str
    sha256: str


DINOV2_SMALL = WeightSource(  # 88 MB, Apache-2.0
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)


def load_weights(source: WeightSource) -> dict[str, np.ndarray]:
    """Load the weights from the path in ``LEAFDX_BACKBONE``, or else from Hugging Face or its local cache."""
    instructions = _format_offline_instructions(source)
    if local_path := os.environ.get("LEAFDX_BACKBONE"):
        path = Path(local_path) if Path(local_path).is_file() else Path(local_path) / _FILENAME
        if not path.is_file():
            raise LeafdxError(f"LEAFDX_BACKBONE={local_path} has no {_FILENAME}. {instructions}")
    else:
        path = _download_weights(source, force=False)
        if _compute_sha256(path) != source.sha256:
            path = _download_weights(source, force=True)
    if (digest := _compute_sha256(path)) != source.sha256:
        raise LeafdxError(f"The SHA-256 of {path} is {digest}; expected {source.sha256}. {instructions}")
    return safetensors.numpy.load_file(path)


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download_weights(source: WeightSource, force: bool) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.errors import HfHubHTTPError

    repository, revision = source.repository, source.revision
    cached_path = try_to_load_from_cache(repository, _FILENAME, revision=revision)
    if isinstance(cached_path, str) and not force:
        return Path(cached_path)
    logger.info("Downloading the backbone %s. This happens once.", repository)
    try:
        # `hf_hub_download` retries a failed connection for 24 s; this request fails on the first attempt.
        # An HTTP error shows that the hub is reachable, and is left to the retries.
        with suppress(HfHubHTTPError):
            get_hf_file_metadata(hf_hub_url(repository, _FILENAME, revision=revision), token=False)
        # The file is public, and the hub rejects an expired stored token, so none is sent.
        return Path(
            hf_hub_download(repository, _FILENAME, revision=revision, force_download=force, token=False)
        )
    except Exception as error:  # the exception types depend on the hub client's HTTP library
        instructions, cause = _format_offline_instructions(source), str(error).partition("\n")[0]
        raise LeafdxError(f"The backbone could not be downloaded. {instructions}\nCause: {cause}") from error


def _format_offline_instructions(source: WeightSource) -> str:
    return (
        f"On a machine with a network, download https://huggingface.co/{source.repository}/resolve/"
        f"{source.revision}/{_FILENAME}, copy it to a directory on this machine, and set the environment "
        "variable LEAFDX_BACKBONE to that directory."
    )
