"""Learning lesion masks from a directory of masks, or from label arrays."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from leafdx.api.backups import save_with_backup
from leafdx.api.mask_model import MaskModel
from leafdx.data.samples import Dataset, Problem, Sample, warn_excluded_inputs
from leafdx.inputs.discovery import iter_samples
from leafdx.inputs.in_memory import Input, LabelledData, list_samples
from leafdx.inputs.mask_pairing import is_image_file, list_mask_files, pair_masks
from leafdx.inputs.traversal import format_path, walk_directory
from leafdx.methods.registry import load_method
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.photos.decoding import read_photo_bytes
from leafdx.photos.sheets.measurement import limit_concurrency
from leafdx.photos.sheets.picture import LESION, read_picture
from leafdx.photos.taught_masks.examples import MaskExample, create_example, select_view_size
from leafdx.photos.taught_masks.mask_decoding import align_labels, decode_mask, infer_convention
from leafdx.photos.taught_masks.training import train_masks
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import LeafdxError, UnreadableInputError
from leafdx.runtime.progress import track_progress

MAX_MASK_COUNT = 500
type _LazyPair = tuple[str, Sample, Callable[[], np.ndarray]]  # a name for messages, a photo and its labels


def fit_mask_model(
    pairs: Iterable[tuple[Input, np.ndarray]], *, dpi: float | None = None, seed: int = 0
) -> MaskModel:
    """Learn masks from photos and their label arrays: 0 for background, 1 for healthy tissue, 2 for lesion.

    A label array without a 1 marks only lesions. ``dpi`` is as for `measure`. One pair suffices.
    """
    lazy_pairs: list[_LazyPair] = []
    for index, (photo, labels) in enumerate(pairs):
        if (
            labels.ndim != 2
            or not labels.size
            or labels.dtype.kind not in "iu"
            or not 0 <= labels.min() <= labels.max() <= LESION
        ):
            raise LeafdxError(
                f"The labels of pairs[{index}] have dtype {labels.dtype} and shape {labels.shape}; "
                "expected the integers 0, 1 and 2 with shape (height, width)."
            )
        (sample,) = list_samples([photo], f"pairs[{index}]")
        lazy_pairs.append((sample.name, sample, partial(labels.astype, np.uint8)))
    _validate_mask_count(len(lazy_pairs))
    return MaskModel(_learn_masks(lazy_pairs, [], dpi, seed))


def has_classes(data: LabelledData, masks: PathLike, dataset_options: Mapping[str, Any]) -> bool:
    """Whether ``data`` has labels or, apart from the masks, photos in several directories."""
    if isinstance(data, Mapping | Dataset) or any(dataset_options.values()):
        return True
    if isinstance(data, str | os.PathLike) and Path(data).is_dir():
        mask_paths = {path.resolve() for path in list_mask_files(Path(masks), Path(data))}
        paths = filter(is_image_file, walk_directory(Path(data)))
        return len({path.parent for path in paths if path.resolve() not in mask_paths}) > 1
    return any(sample.label for sample in iter_samples(data))


def train_mask_model(data: Any, masks: PathLike, output: PathLike | None, seed: int) -> tuple[MaskModel, int]:
    """Learn from photos without classes. Return the model and the number of excluded masks."""
    dataset = Dataset("photos", list(iter_samples(data, kind="photos", purpose="--masks")))
    extractor = learn_dataset_masks(dataset, data, masks, "auto", seed)
    warn_excluded_inputs(dataset.problems)
    if output is not None:
        save_with_backup(extractor, output)
    return MaskModel(extractor), len(dataset.problems)


def learn_dataset_masks(
    dataset: Dataset, data: object, masks: PathLike, method: str, seed: int
) -> BackboneExtractor:
    """Return an extractor with the masks. Mask files leave ``dataset``; unusable ones join its problems."""
    if dataset.kind != "photos":
        raise LeafdxError(f"--masks needs photos, and the data holds {dataset.kind}.")
    if load_method("photos", method).extractor_class is not BackboneExtractor:
        raise LeafdxError(f"The method {method} measures no lesions. Omit either --method or --masks.")
    mask_paths = list_mask_files(Path(masks), Path(data) if isinstance(data, str | os.PathLike) else None)
    resolved_paths = {path.resolve() for path in mask_paths}
    dataset.samples = [
        sample
        for sample in dataset.samples
        if not (isinstance(sample.source, Path) and sample.source.resolve() in resolved_paths)
    ]
    pairs, problems = pair_masks(mask_paths, dataset.samples)
    _validate_mask_count(len(pairs))
    convention = infer_convention(_iter_readable_contents(path for _, path in pairs))

    def read_labels(path: Path) -> np.ndarray:
        return decode_mask(read_photo_bytes(Sample(format_path(path), path)), convention)

    lazy_pairs: list[_LazyPair] = [
        (format_path(path), sample, partial(read_labels, path)) for sample, path in pairs
    ]
    extractor = _learn_masks(lazy_pairs, problems, None, seed)
    dataset.problems = dataset.problems + problems
    return extractor


def _validate_mask_count(count: int) -> None:
    if count > MAX_MASK_COUNT:
        raise LeafdxError(f"There are {count} masks; the limit is {MAX_MASK_COUNT}, and about ten suffice.")


def _iter_readable_contents(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in paths:
        with suppress(UnreadableInputError):
            yield read_photo_bytes(Sample(format_path(path), path))


def _learn_masks(
    pairs: Sequence[_LazyPair], problems: list[Problem], dpi: float | None, seed: int
) -> BackboneExtractor:
    """Train on the usable ``pairs``, and append the others to ``problems``."""
    size = select_view_size([sample for _, sample, _ in pairs])

    def read_example(pair: _LazyPair) -> MaskExample | Problem:
        name, sample, read_labels = pair
        try:
            content = read_photo_bytes(sample)
            with limit_concurrency(content):
                picture = read_picture(content, dpi)
                return create_example(picture, align_labels(read_labels(), picture), size)
        except UnreadableInputError as error:
            return Problem(name, str(error))

    outcomes = list(track_progress(map_in_threads(read_example, pairs), "Reading masks", len(pairs)))
    problems += [each for each in outcomes if isinstance(each, Problem)]
    if not (examples := [each for each in outcomes if isinstance(each, MaskExample)]):
        cause = f" {problems[-1].input}: {problems[-1].reason}" if problems else ""
        raise LeafdxError(f"There is no usable mask.{cause}")
    return train_masks(examples, size, seed)
