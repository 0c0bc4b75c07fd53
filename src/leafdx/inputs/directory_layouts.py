"""The roles of a data set's directories: splits, crops, classes and plants."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from leafdx.data.labels import get_label_key, is_healthy
from leafdx.data.samples import Kind
from leafdx.runtime.errors import LeafdxError

Layout = Literal["plants", "classes"]
DirectoryParts = tuple[str, ...]  # the path components below the data set's root
type DirectoryRoles = dict[DirectoryParts, DirectoryRole]

_SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_NAMES |= dict.fromkeys(("val", "valid", "validation"), "validation")
_DISEASE_NAME = re.compile(
    r"blight|rust|spot|mildew|scab|mosaic|virus|wilt|canker|mou?ld|curl|anthracnose|blast|smut|scorch|mite"
    r"|miner|greening|disease|infected|sick|bacteri|septoria|cercospora|deficien|(?<![a-z])rot(?![a-z])|病"
)
_PLANT_NAME = re.compile(r"\d|plant|leaf|leaves|tree|vine|bush|plot|pot|row|sample|rep|^.{1,2}$|[ _-].$")


@dataclass(frozen=True)
class DirectoryRole:
    """The split, label and plant of the files in a directory."""

    split: str | None  # "train", "validation" or "test"; None where the data is not split
    label: str | None
    plant: DirectoryParts | None


def infer_directory_roles(directories: Collection[DirectoryParts], layout: Layout | None) -> DirectoryRoles:
    """Return the role of each of ``directories``. Raise if ``layout`` is None and they are ambiguous."""
    if layout not in (None, "plants", "classes"):
        raise LeafdxError(f"There is no layout {layout!r}. Choose 'plants' or 'classes'.")
    split_depth = _find_split_depth(directories)
    splits = {
        d: _parse_split_name(d[split_depth]) if 0 <= split_depth < len(d) else None for d in directories
    }
    depths = {d: [i for i in range(len(d)) if i != split_depth or not splits[d]] for d in directories}
    paths = {d: tuple(d[i] for i in depths[d]) for d in directories}  # without the split's component
    if layout is None:
        _validate_unambiguous_layout({path[:2] for path in paths.values() if path})
    has_one_crop = len({path[0] for path in paths.values() if path}) == 1
    class_depth = 2 if layout == "classes" else 1
    roles = {}
    for directory, path in paths.items():
        label = "___".join(path[:class_depth][-1:] if has_one_crop else path[:class_depth])
        plant = directory[: depths[directory][class_depth] + 1] if len(path) > class_depth else None
        roles[directory] = DirectoryRole(splits[directory], label or None, plant)
    return roles


def _find_split_depth(directories: Collection[DirectoryParts]) -> int:
    """Return 0 for ``train/CLASS``, 1 for ``CLASS/train`` beside a held-out split, and -1 for no split."""
    outer, inner = ({_parse_split_name(d[depth]) for d in directories if len(d) > depth} for depth in (0, 1))
    if "train" in outer:
        return 0
    return 1 if "train" in inner and inner & {"test", "validation"} else -1


def _parse_split_name(name: str) -> str | None:
    """Return the split that a name such as ``Train`` or ``test_set`` denotes."""
    return _SPLIT_NAMES.get(re.sub(r"[ _-]?(set|data|images)$", "", get_label_key(name)))


def get_file_split(name: str, directory: DirectoryParts, role: DirectoryRole, kind: Kind) -> str | None:
    """Return a file's split. Tables named ``train.csv`` and ``test.csv`` in the root are splits too."""
    is_root_table = kind == "spectra" and not directory
    return role.split or (_parse_split_name(PurePath(name).stem) if is_root_table else None)


def select_training_splits(splits: Collection[str | None]) -> list[str | None]:
    """Return the splits to train on. The validation split is held out if there is no test split."""
    if "train" not in splits:
        return list(splits)
    return ["train", "validation"] if "test" in splits and "validation" in splits else ["train"]


def _is_condition(name: str) -> bool:
    return is_healthy(name) or _DISEASE_NAME.search(name) is not None


def _validate_unambiguous_layout(paths: set[DirectoryParts]) -> None:
    pairs = sorted(path for path in paths if len(path) == 2)
    inner_names = {pair: get_label_key(pair[1]).replace(get_label_key(pair[0]), "") for pair in pairs}
    ambiguous = [pair for pair, name in inner_names.items() if _is_condition(name) and not name[-1].isdigit()]
    outer_are_classes = any(_is_condition(get_label_key(path[0])) for path in paths)
    if not outer_are_classes and not any(not n or _PLANT_NAME.search(n) for n in inner_names.values()):
        ambiguous = ambiguous or pairs
    if ambiguous:
        outer, inner = ambiguous[0]
        raise LeafdxError(
            f"The directory {outer}/{inner} is ambiguous. If {inner!r} is a class, such as a disease of "
            f"the crop {outer!r}, add --layout classes, or pass the directory of one crop. If it is "
            f"one plant or leaf of the class {outer!r}, add --layout plants."
        )
