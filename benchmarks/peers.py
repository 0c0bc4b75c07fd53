"""The peers: DINOv2-small through `transformers`, with its standard preprocessing, and classifiers on it.

`python -m benchmarks.peers DIRECTORY` embeds a directory's photos; the speed benchmark times it.
"""

import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from leafdx.data.samples import Sample
from leafdx.photos.weights import DINOV2_SMALL
from leafdx.runtime.feature_cache import get_cache_directory


@cache
def _load_network() -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModel

    name, revision = DINOV2_SMALL.repository, DINOV2_SMALL.revision
    processor = AutoImageProcessor.from_pretrained(name, revision=revision)
    return processor, AutoModel.from_pretrained(name, revision=revision)


def embed_photos(paths: Sequence[Path]) -> np.ndarray:
    """Return class tokens, shape (photo_count, 384), computed in float32 on all cores in batches of 8."""
    import torch

    processor, network = _load_network()
    with torch.inference_mode():
        batches = ([Image.open(path).convert("RGB") for path in batch] for batch in batched(paths, 8))
        outputs = [network(**processor(batch, return_tensors="pt")).pooler_output for batch in batches]
    return torch.cat(outputs).numpy()


def load_or_compute(
    name: str, compute: Callable[[Sequence[Path]], np.ndarray], samples: Sequence[Sample]
) -> np.ndarray:
    """Return ``compute`` of the photos' paths, cached on disk by content."""
    paths = [Path(sample.name) for sample in samples]
    digests = b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths)
    digest = hashlib.sha256(digests).hexdigest()
    cache_path = get_cache_directory() / "benchmark-peers" / f"{name}-{digest[:16]}.npy"
    if not cache_path.exists():
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        np.save(cache_path, compute(paths))
    return np.load(cache_path)


def predict_with_logistic_regression(
    examples: np.ndarray, labels: np.ndarray, queries: np.ndarray
) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=1000).fit(examples, labels).predict(queries)


def predict_with_svm(examples: np.ndarray, labels: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Standardize, then apply an RBF SVM, as AutoGluon's few-shot mode does."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    return make_pipeline(StandardScaler(), SVC(gamma="auto")).fit(examples, labels).predict(queries)


def predict_with_simpleshot(examples: np.ndarray, labels: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return the class whose mean has the highest cosine similarity."""
    classes = np.unique(labels)
    means = np.stack([examples[labels == label].mean(axis=0) for label in classes])
    return classes[(queries @ means.T / np.linalg.norm(means, axis=1)).argmax(axis=1)]


if __name__ == "__main__":
    print(embed_photos(sorted(path for path in Path(sys.argv[1]).rglob("*") if path.is_file())).shape)
