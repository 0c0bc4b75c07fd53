"""Inference of labels and plants from the relative paths of files, before they are uploaded."""

import mimetypes
from typing import NamedTuple

from leafdx.data.samples import Kind, Problem
from leafdx.inputs.directory_layouts import (
    DirectoryParts,
    Layout,
    get_file_split,
    infer_directory_roles,
    select_training_splits,
)
from leafdx.inputs.file_types import has_photo_suffix
from leafdx.inputs.traversal import is_system_file
from leafdx.projects.errors import MESSAGE_TEMPLATES
from leafdx.runtime.errors import LeafdxError

_LAYOUTS: tuple[Layout, ...] = ("classes", "plants")


class PlannedFile(NamedTuple):
    path_index: int
    label: str | None
    plant: str | None


class UploadPlan(NamedTuple):
    """The files to upload, in order; or, if the layout is ambiguous, the labels that each layout implies."""

    files: list[PlannedFile]
    skipped: list[Problem]
    labels_by_layout: dict[Layout, list[str]] | None = None


def plan_upload(
    paths: list[str], kind: Kind, infer_labels: bool, layout: Layout | None, label: str | None
) -> UploadPlan:
    """With ``infer_labels``, directories name classes as in `train`; otherwise every file gets ``label``."""
    directories, skipped = _filter_paths(paths, kind)
    if not infer_labels:
        plants = {i: f"{label or ''}/{parts[0]}" for i, parts in directories.items() if parts}
        return UploadPlan([PlannedFile(index, label, plants.get(index)) for index in directories], skipped)
    unique_directories, files = set(directories.values()), []
    try:
        roles = infer_directory_roles(unique_directories, layout)
    except LeafdxError:
        return UploadPlan([], [], {name: _list_labels(unique_directories, name) for name in _LAYOUTS})
    splits = {i: get_file_split(paths[i], parts, roles[parts], kind) for i, parts in directories.items()}
    training_splits = select_training_splits(set(splits.values()))
    for index, directory in directories.items():
        if splits[index] in training_splits:
            role = roles[directory]
            files.append(PlannedFile(index, role.label, "/".join(role.plant) if role.plant else None))
        else:
            skipped.append(
                Problem(paths[index], MESSAGE_TEMPLATES["test_split" if splits[index] else "no_split"])
            )
    return UploadPlan(files, skipped)


def _filter_paths(paths: list[str], kind: Kind) -> tuple[dict[int, DirectoryParts], list[Problem]]:
    """Return the directory of each input file by path index, and the files to report as skipped."""
    directories, skipped = {}, []
    for index, path in sorted(enumerate(paths), key=lambda entry: entry[1].split("/")):
        *parents, name = path.split("/")
        if any(map(is_system_file, parents)):
            continue
        if is_system_file(name):
            if has_photo_suffix(name) and not name.startswith("._"):
                skipped.append(Problem(path, MESSAGE_TEMPLATES["hidden_file"]))
        elif parents and kind == "photos" and _has_non_image_suffix(name):
            skipped.append(Problem(path, MESSAGE_TEMPLATES["not_a_photo"]))
        else:
            directories[index] = tuple(parents)
    if len({directory[:1] for directory in directories.values()}) == 1:  # strip the common root
        directories = {index: directory[1:] for index, directory in directories.items()}
    return directories, skipped


def _has_non_image_suffix(name: str) -> bool:
    return not has_photo_suffix(name) and not (mimetypes.guess_type(name)[0] or "image").startswith("image")


def _list_labels(directories: set[DirectoryParts], layout: Layout) -> list[str]:
    return sorted({role.label for role in infer_directory_roles(directories, layout).values() if role.label})
