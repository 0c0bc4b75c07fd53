"""Loading of labelled data from class directories or a table."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from leafdx.data.labels import get_label_key
from leafdx.data.samples import Dataset, Kind, Problem, Quantity, Sample
from leafdx.inputs import directory_layouts as layouts
from leafdx.inputs.columns import (
    assign_groups,
    find_matching_columns,
    require_column,
    warn_ungrouped_replicates,
)
from leafdx.inputs.file_reading import REDUNDANT_EXPORT_WARNING, SampleReader, SampleWithKind
from leafdx.inputs.file_types import has_photo_suffix, is_redundant_export, read_file_header
from leafdx.inputs.in_memory import LabelledData, normalize_labelled_data
from leafdx.inputs.label_columns import (
    assign_labels,
    drop_noncategorical_labels,
    get_label_names,
    validate_categorical_labels,
)
from leafdx.inputs.phone_archive import is_phone_archive, select_labelled_photos
from leafdx.inputs.photo_tables import find_photo_column
from leafdx.inputs.target_columns import TargetNames, assign_targets
from leafdx.inputs.traversal import format_path, list_subdirectories, walk_directory
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress

type _TargetReader = Callable[[Sequence[Sample]], list[Sample]]
logger = logging.getLogger(__name__)


def load_dataset(
    data: LabelledData,
    *,
    label_column: str | None = None,
    group_by: str | None = None,
    layout: layouts.Layout | None = None,
    crop: str | None = None,
    quantity: Quantity | None = None,
    average: bool = False,
    preferred_kind: Kind | None = None,
    target: TargetNames = None,
    known_traits: Sequence[str] = (),
    require_labels: bool = True,
) -> Dataset:
    """Read labelled photos or spectra. Unusable inputs are listed in ``problems``; photos are not opened.

    Parameters
    ----------
    data : path, DataFrame, mapping, samples or Dataset
        A directory of class directories, a table, or labelled inputs in memory.
    label_column, group_by : str, optional
        The columns that hold the class and the group.
    layout : {"plants", "classes"}, optional
        What the second level of directories denotes.
    crop : str, optional
        Keep only the classes named ``Crop___condition``.
    quantity : {"reflectance", "absorbance"}, optional
        The quantity of spectra that state none.
    average : bool, default False
        Whether to average the scans of each leaf.
    preferred_kind : {"photos", "spectra"}, optional
        What to read from a table that has both; by default, the spectra.
    target : str or list of str, optional
        The columns of numeric traits. A sample then needs a label or a value.
    known_traits : list of str, optional
        A model's traits, which are read where the data have their columns.
    require_labels : bool, default True
        If False, data without any label or trait are returned whole.
    """
    read_targets = partial(assign_targets, target=target, known_traits=known_traits)
    if isinstance(data, Dataset):
        return replace(data, samples=read_targets(data.samples), test=data.test and read_targets(data.test))
    has_traits = bool(target or known_traits)
    needs_labels = require_labels and not has_traits
    source = normalize_labelled_data(data, get_label_names(label_column), needs_labels)
    if isinstance(source, Dataset):
        dataset = replace(source, samples=read_targets(source.samples))
    elif source.is_dir():
        dataset = _read_class_directories(source, label_column, layout, quantity, needs_labels, read_targets)
    else:
        reader = SampleReader(preferred_kind, quantity)
        dataset = _read_table(source, label_column, reader, needs_labels, read_targets)
    if label_column:
        require_column(dataset.samples, [label_column], "Pass one of them to --label-column.")
    if target and not label_column:
        dataset = replace(dataset, samples=drop_noncategorical_labels(dataset.samples))
    splits, problems = [dataset.samples, dataset.test or []], dataset.problems
    if crop:
        splits = _filter_by_crop(splits, crop)
    is_unlabelled = not require_labels and not any(map(_has_targets, dataset.samples))
    if has_traits and not is_unlabelled:
        splits = _drop_blank_rows(splits, known_traits)

    def is_usable(sample: Sample) -> bool:
        return sample.source is not None and (is_unlabelled or _has_targets(sample))

    problems += [_describe_problem(s) for split in splits for s in split if not is_usable(s)]
    train, test = (list(filter(is_usable, split)) for split in splits)
    if not train:
        first_problem = f" {problems[0].input}: {problems[0].reason}" if problems else ""
        name = format_path(source) if isinstance(source, Path) else "The data"
        raise LeafdxError(f"{name} has no usable labelled sample.{first_problem}")
    samples = assign_groups(train + test, group_by)
    validate_categorical_labels(samples, label_column)
    samples = [_drop_label_column(sample, label_column) for sample in samples]
    warn_ungrouped_replicates(samples)
    train, test = samples[: len(train)], samples[len(train) :]
    if average:
        from leafdx.inputs.averaging import average_scans_by_leaf

        train, test = average_scans_by_leaf(train), average_scans_by_leaf(test)
    return Dataset(dataset.kind, train, test or None, problems)


def _read_class_directories(
    root: Path,
    label_column: str | None,
    layout: layouts.Layout | None,
    quantity: Quantity | None,
    needs_labels: bool,
    read_targets: _TargetReader,
) -> Dataset:
    """Read the samples below ``root``, labelled by their directories unless a table has its own labels."""
    kind, samples_by_path = _read_majority_kind(root, quantity)
    stream = iter(read_targets([sample for samples in samples_by_path.values() for sample in samples]))
    samples_by_path = {path: list(islice(stream, len(samples))) for path, samples in samples_by_path.items()}
    directories = {p: tuple(map(format_path, p.relative_to(root).parts[:-1])) for p in samples_by_path}
    roles = layouts.infer_directory_roles(set(directories.values()), layout)
    splits: dict[str | None, list[Sample]] = {}
    # Groups are saved in the model. The directory's name separates them from another data set's in `teach`.
    root_name = format_path(root.resolve().name)
    for path, samples in samples_by_path.items():
        role = roles[directories[path]]
        group = "/".join((root_name, *role.plant)) if role.plant else None
        split = splits.setdefault(layouts.get_file_split(path.name, directories[path], role, kind), [])
        split += (replace(sample, group=group) for sample in assign_labels(samples, label_column, role.label))
    if needs_labels and not any(sample.label for samples in splits.values() for sample in samples):
        raise LeafdxError(
            f"{format_path(root)} has no class directories. Put the {kind} of each class in a subdirectory "
            "named after it, even for one class, or pass a table that has their labels."
        )
    _warn_empty_classes(root, kind, roles)
    problems = []
    if "train" in splits:
        reason = "It is in neither the train nor the test directory. Move it into one."
        problems = [Problem(sample.name, reason) for sample in splits.get(None, [])]
        if "test" in splits and not any(map(_has_targets, splits["test"])):
            logger.warning("The test split has no class directories and is left out. Use `leafdx diagnose`.")
            del splits["test"]
    training_splits = layouts.select_training_splits(splits)
    if "validation" in training_splits:
        logger.info("The validation split is added to the train split.")
    train = [sample for name in training_splits for sample in splits.pop(name)]
    return Dataset(kind, train, splits.get("test") or splits.get("validation"), problems)


def _read_majority_kind(root: Path, quantity: Quantity | None) -> tuple[Kind, dict[Path, list[Sample]]]:
    """Return the kind of most files below ``root``, and the samples of the files not of the other kind."""
    paths = list(walk_directory(root))
    reader = SampleReader("photos" if any(has_photo_suffix(p.name) for p in paths) else "spectra", quantity)
    contents = _read_files(paths, reader)
    counts = Counter(samples[0][0] for samples in contents.values())
    kind: Kind = "photos" if counts["photos"] > counts["spectra"] else "spectra"
    if kind != reader.expected_kind:  # whether an unreadable table is an error depends on the kind
        reader = SampleReader(kind, quantity)
        contents = _read_files(paths, reader)
    for path in [path for path, samples in contents.items() if samples[0][0] not in (kind, None)]:
        warning = f"left out. {format_path(root)} holds photos and spectra. The {kind} are used."
        reader.warnings.add(format_path(path), warning)
        del contents[path]
    reader.warnings.flush()
    if not contents:
        raise LeafdxError(f"There are no photos or spectra in {format_path(root)}. Check the path.")
    return kind, {path: [sample for _, sample in samples] for path, samples in contents.items()}


def _read_files(paths: list[Path], reader: SampleReader) -> dict[Path, list[SampleWithKind]]:
    contents = {}
    for path in track_progress(paths, "Reading"):
        if is_redundant_export(path, Path.is_file):
            reader.warnings.add(format_path(path), REDUNDANT_EXPORT_WARNING)
        elif samples := list(reader.read_file(format_path(path), path, is_explicit=False)):
            contents[path] = samples
    return contents


def _warn_empty_classes(root: Path, kind: Kind, roles: layouts.DirectoryRoles) -> None:
    """Warn of each sibling of a class directory that holds no sample."""
    nonempty = {parts[:depth] for parts in roles for depth in range(1, len(parts) + 1)}
    classes = {role.plant[:-1] if role.plant else parts for parts, role in roles.items() if role.label}
    for parent in sorted({parts[:-1] for parts in classes}):
        class_keys = {get_label_key(parts[-1]) for parts in nonempty if parts[:-1] == parent}
        for directory in list_subdirectories(root.joinpath(*parent)):
            if get_label_key(name := format_path(directory.name)) not in class_keys:
                logger.warning(f"The class {name!r} is left out: {format_path(directory)} holds no {kind}.")


def _read_table(
    path: Path,
    label_column: str | None,
    reader: SampleReader,
    needs_labels: bool,
    read_targets: _TargetReader,
) -> Dataset:
    name = format_path(path)
    contents = list(reader.read_file(name, path, is_explicit=True))
    reader.warnings.flush()
    kind, last_sample = contents[-1]
    if kind is None or (last_sample.source is None and len(contents) == 1):
        raise LeafdxError(f"Cannot read {name}. {last_sample.error}")
    samples = assign_labels(read_targets([sample for _, sample in contents]), label_column)
    if needs_labels and is_phone_archive(read_file_header(path)):
        return Dataset(kind, select_labelled_photos(samples, name))
    if len(samples) == 1 and not _has_targets(samples[0]):
        raise LeafdxError(
            f"{name} is one sample with no label. Pass a directory with a subdirectory for each class, "
            "or a table with a label column."
        )
    if kind == "spectra" and not reader.expected_kind and (photo_column := find_photo_column(path, samples)):
        logger.warning(
            f"{name} has wavelengths, and photos in the column {photo_column!r}. The spectra are used. "
            "To use the photos, save the table without its wavelength columns."
        )
    if needs_labels and not any(sample.label for sample in samples):
        advice = "Pass one to --label-column, or a numeric one to --target, or add one."
        require_column(samples, get_label_names(label_column), advice)
    return Dataset(kind, samples)


def _has_targets(sample: Sample) -> bool:
    return sample.label is not None or bool(sample.targets)


def _drop_blank_rows(splits: list[list[Sample]], known_traits: Sequence[str]) -> list[list[Sample]]:
    """A trait is often measured on only some samples, so a readable row without any is no problem."""
    if known_traits and not any(_has_targets(sample) for split in splits for sample in split):
        columns = " or ".join(map(repr, known_traits))
        raise LeafdxError(f"The data have no value of the model's traits. Expected a column {columns}.")
    retained = [[s for s in split if s.source is None or _has_targets(s)] for split in splits]
    if count := sum(map(len, splits)) - sum(map(len, retained)):
        logger.info("Rows without a trait value or a label, which are skipped: %d.", count)
    return retained


def _describe_problem(sample: Sample) -> Problem:
    advice = "Fill one in." if sample.columns else "Move it into a class directory."
    return Problem(sample.name, sample.error or f"It has no label. {advice}")


def _drop_label_column(sample: Sample, label_column: str | None) -> Sample:
    if sample.label is None:
        return sample
    headings = find_matching_columns(tuple(sample.columns), get_label_names(label_column))[:1]
    return replace(sample, columns={k: v for k, v in sample.columns.items() if k not in headings})


def _filter_by_crop(splits: list[list[Sample]], crop: str) -> list[list[Sample]]:
    labels = {sample.label or "" for split in splits for sample in split}
    crops = {label: label.split("___")[0] for label in labels if "___" in label}
    selected = {label for label, name in crops.items() if _split_words(crop) <= _split_words(name)}
    if not selected:
        choices = ", ".join(sorted(set(crops.values())))
        advice = f"Choose from: {choices}." if crops else "No class is named Crop___condition; omit --crop."
        raise LeafdxError(f"There is no crop {crop!r} in the data. {advice}")
    return [[sample for sample in split if sample.label in selected] for split in splits]


def _split_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", get_label_key(name)))
