"""The scikit-learn estimator for photos."""

import hashlib
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from leafdx.api.embedding import InvalidInputError
from leafdx.api.estimators.base import SampleClassifier
from leafdx.data.features import Region
from leafdx.data.samples import Kind, Sample
from leafdx.inputs.in_memory import is_dataframe, list_samples
from leafdx.methods.registry import load_method
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.training.trainer import Trainer

MAX_MEMO_BYTES = 512 << 20  # of features, for each extractor class


class PhotoClassifier(SampleClassifier):
    """A scikit-learn classifier of leaf photos, with the same results as `leafdx.train`.

    ``X`` is a sequence of paths, bytes, PIL images or uint8 arrays, a uint8 array of shape
    (n_samples, height, width, channels), or a DataFrame with one column of photos.

    Parameters
    ----------
    method : str, default "auto"
    settings : mapping, optional
        The method's own settings. `set_params` and searches address each as ``settings__NAME``.
    healthy_class : label or list of labels, optional
        The classes without disease. By default they are inferred from their names.
    random_state : int, RandomState or None, default 0
        The ``seed`` of `leafdx.train`.
    thumbnails : bool, default False
        Store thumbnails of the examples in ``model_``.
    cache : bool, default True
        Compute each photo's features once, for all fits and folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    model_ : Model
    """

    _kind: ClassVar[Kind] = "photos"

    def __init__(
        self,
        method: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        healthy_class: Any = None,
        random_state: int | np.random.RandomState | None = 0,
        thumbnails: bool = False,
        cache: bool = True,
    ) -> None:
        self.method = method
        self.settings = settings
        self.healthy_class = healthy_class
        self.random_state = random_state
        self.thumbnails = thumbnails
        self.cache = cache

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array, tags.input_tags.string = False, True, True
        return tags

    def _create_samples(self, X: Any, *, reset: bool = False) -> list[Sample]:
        if is_dataframe(X) or (isinstance(X, np.ndarray) and X.ndim == 2):
            if X.shape[1] != 1:
                raise InvalidInputError(f"X has shape {X.shape}; expected one photo in each row.")
            X = np.asarray(X)[:, 0]
        if not (samples := list_samples(X, "X")):
            raise InvalidInputError("X is empty; expected at least one photo.")
        return samples

    def _create_trainer(self, **options: Any) -> Trainer:
        extractor_class = load_method("photos", self.method).extractor_class
        if self.cache and not issubclass(extractor_class, BackboneExtractor):  # that one has a cache on disk
            extractor_class = _create_memoizing_class(extractor_class)
        return super()._create_trainer(
            extractor=extractor_class(), use_cache=self.cache, store_thumbnails=self.thumbnails
        )


@cache
def _create_memoizing_class(extractor_class: Any) -> Any:
    """Return a subclass whose instances share a memo, since cross-validation clones the estimator."""
    region_by_digest: dict[bytes, Region] = {}

    class MemoizingExtractor(extractor_class):
        def extract_region(self, content: bytes, use_cache: bool) -> Region:
            if (region := region_by_digest.get(digest := hashlib.sha256(content).digest())) is None:
                region = super().extract_region(content, use_cache)
                if len(region_by_digest) * region.features.nbytes > MAX_MEMO_BYTES:
                    region_by_digest.clear()
                region_by_digest[digest] = region
            return region

    return MemoizingExtractor
