"""Matching of mask files with the photos whose names they have."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from leafdx.data.samples import Problem, Sample
from leafdx.inputs.file_types import has_photo_suffix
from leafdx.inputs.traversal import format_path, is_system_file, walk_directory
from leafdx.runtime.errors import LeafdxError

_WORD = r"(?:masks?|labels?|gt|seg|segmentation|lesions?)"
_AFFIX = re.compile(rf"^{_WORD}[-_. ]|[-_. ]{_WORD}$")


def list_mask_files(directory: Path, data: object) -> list[Path]:
    """Return the images below ``directory``; if it contains the directory ``data``, only ``NAME_mask``."""
    if not directory.is_dir():
        raise LeafdxError(f"--masks {format_path(directory)} is not a directory. Check the spelling.")
    paths = [path for path in walk_directory(directory) if is_image_file(path)]
    if isinstance(data, Path) and data.is_dir() and data.resolve().is_relative_to(directory.resolve()):
        root = data.resolve()
        paths = [p for p in paths if _AFFIX.search(_get_stem(p.name)) or not p.resolve().is_relative_to(root)]
    if not paths:
        raise LeafdxError(
            f"--masks {format_path(directory)} holds no masks. Name each one as its photo or, in the "
            "photos' own directory, as NAME_mask.png."
        )
    return paths


def is_image_file(path: Path) -> bool:
    return has_photo_suffix(path.name) and not is_system_file(path.name)


def pair_masks(
    mask_paths: Sequence[Path], samples: Sequence[Sample]
) -> tuple[list[tuple[Sample, Path]], list[Problem]]:
    """Match by name, regardless of case and suffix; among namesakes, by the names of the directories."""
    samples_by_stem = defaultdict(list)
    for sample in samples:
        samples_by_stem[_get_stem(_get_path(sample).name)].append(sample)
    mask_by_sample: dict[Sample, Path] = {}
    problems = []
    for path in mask_paths:
        stem = _get_stem(path.name)
        candidates = samples_by_stem.get(stem) or samples_by_stem.get(_get_stem(_AFFIX.sub("", stem)), [])
        scores = [len(_get_directory_names(path) & _get_directory_names(_get_path(s))) for s in candidates]
        matches = [sample for sample, score in zip(candidates, scores, strict=True) if score == max(scores)]
        if not matches:
            reason = "No photo to learn from has its name. Name it as its photo."
        elif len(matches) > 1:
            reason = (
                f"Both {matches[0].name} and {matches[1].name} have its name. Rename them, or put the mask "
                "in a subdirectory named as its photo's."
            )
        elif (other_path := mask_by_sample.setdefault(matches[0], path)) != path:
            reason = f"{format_path(other_path)} is already the mask of {matches[0].name}."
        else:
            continue
        problems.append(Problem(format_path(path), reason))
    return list(mask_by_sample.items()), problems


def _get_path(sample: Sample) -> Path:
    return sample.source if isinstance(sample.source, Path) else Path(sample.name)


def _get_stem(name: str) -> str:
    """Return ``name`` without case and image suffixes, of which ``leaf.jpg.png`` has two."""
    stem = unicodedata.normalize("NFC", name).casefold().strip()
    while has_photo_suffix(stem):
        stem = stem.rpartition(".")[0]
    return stem


def _get_directory_names(path: Path) -> set[str]:
    return set(map(_get_stem, path.absolute().parts[:-1]))
