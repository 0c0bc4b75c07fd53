"""Feature vectors of photos and spectra, for use outside leafdx."""

from collections.abc import Iterable, Iterator
from itertools import batched

import numpy as np

from leafdx.api.model import Model
from leafdx.api.model_files import load
from leafdx.data.features import ExtractedSample, stack_features
from leafdx.data.samples import Kind, Quantity, Spectrum
from leafdx.inference.result_formatting import format_issues
from leafdx.inputs.discovery import iter_samples
from leafdx.inputs.in_memory import Inputs, normalize_inputs
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress


class InvalidInputError(LeafdxError, ValueError):
    """An argument is invalid. It is a ValueError, as scikit-learn expects."""


def embed(
    inputs: Inputs,
    model: PathLike | Model | None = None,
    *,
    cache: bool = True,
    quantity: Quantity | None = None,
) -> np.ndarray:
    """Return a vector for each photo or spectrum, in the order of `diagnose`.

    Parameters
    ----------
    inputs : path, bytes, PIL image, uint8 array, DataFrame, Sample or iterable of these
    model : path or Model, optional
        Gives the embedding in which that model measures distances to its examples. Without it, a photo
        gives the features of the default method, and a spectrum its values on the inputs' common grid.
    cache : bool
        Read and fill the cache of photo features.
    quantity : {"reflectance", "absorbance"}, optional
        For spectra whose files do not state it.

    Returns
    -------
    float32 ndarray of shape (input_count, embedding_width)

    Raises
    ------
    LeafdxError
        If an input cannot be read. The message names it.
    """
    if not (items := normalize_inputs(inputs)):
        raise InvalidInputError("inputs is empty; expected at least one photo or spectrum.")
    if model is not None:
        pipeline = load(model, cache=cache).pipeline
        samples = iter_samples(items, kind=pipeline.extractor.kind, quantity=quantity)
        extracted_samples, compute_rows = pipeline.extract_features(samples), pipeline.compute_embeddings
    else:
        extracted_samples, compute_rows = _extract_default_features(items, cache, quantity), stack_features
    batches = batched(track_progress(require_regions(extracted_samples), "Embedding"), 1024)
    return np.concatenate([compute_rows(batch) for batch in batches], dtype=np.float32)


def require_regions(extracted_samples: Iterable[ExtractedSample]) -> Iterator[ExtractedSample]:
    """Yield ``extracted_samples``, and raise for one without features, since an array cannot omit a row."""
    for extracted in extracted_samples:
        if not extracted.regions:
            raise InvalidInputError(f"{extracted.sample.name}: {format_issues(extracted.issues)}")
        yield extracted


def _extract_default_features(
    inputs: Inputs, use_cache: bool, quantity: Quantity | None
) -> Iterator[ExtractedSample]:
    """Extract with the default method for the kind of the first readable input."""
    from leafdx.methods.registry import load_method

    sources = (each.source for each in iter_samples(inputs, quantity=quantity) if each.source is not None)
    kind: Kind = "spectra" if isinstance(next(sources, None), Spectrum) else "photos"
    samples = list(iter_samples(inputs, kind=kind, quantity=quantity))
    return load_method(kind, "auto").extractor_class().fit(samples).extract_features(samples, use_cache)
