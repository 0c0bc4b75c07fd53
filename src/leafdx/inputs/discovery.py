"""Lazy reading of the samples to diagnose, in the order given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from leafdx.data.samples import Kind, Quantity, Sample
from leafdx.inputs.columns import assign_groups, get_column_value, get_diagnosis_group
from leafdx.inputs.file_reading import REDUNDANT_EXPORT_WARNING, SampleReader, SampleWithKind
from leafdx.inputs.file_types import has_photo_suffix, is_redundant_export
from leafdx.inputs.in_memory import Inputs, normalize_inputs
from leafdx.inputs.label_columns import assign_labels, get_label_names, validate_categorical_labels
from leafdx.inputs.traversal import format_path, list_subdirectories, walk_directory
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.column_roles import LABEL_COLUMNS

_MAX_LOOKAHEAD = 10_000  # inputs that are examined before the first is yielded


def require_existing_input(items: Sequence[object]) -> None:
    """Raise if every one of ``items`` is a path that does not exist."""
    if items and all(isinstance(item, Path) and not item.exists() for item in items):
        raise LeafdxError(f"There is no file or directory {items[0]}. Check the spelling.")


def iter_samples(
    inputs: Inputs,
    *,
    kind: Kind | None = None,
    quantity: Quantity | None = None,
    excluded_directory: Path | None = None,
    output: PathLike | None = None,
    purpose: str | None = None,
) -> Iterator[Sample]:
    """Yield the samples in files, directories and tables. Raise if there is none of ``kind``.

    A sample that is unreadable or of the other kind has an ``error``. In an input directory, the
    subdirectory ``excluded_directory`` and the file ``output`` are neither read nor reported.
    ``purpose`` names the command or option that needs ``kind``, if no model does.
    """
    items = normalize_inputs(inputs)
    pending: list[Sample] | None = []  # failed samples, buffered until one of the expected kind is found
    mismatch_error = ""
    for actual_kind, sample in _read_inputs(items, SampleReader(kind, quantity), excluded_directory, output):
        if is_mismatch := kind and actual_kind not in (kind, None):
            mismatch_error = f"The model is for {kind}, and the input holds {actual_kind}. "
            mismatch_error += f"Use a model trained on {actual_kind}."
            if purpose:
                mismatch_error = f"{purpose} needs {kind}, and the input holds {actual_kind}."
            sample = Sample(sample.name, None, error=mismatch_error)
        if pending is not None and (is_mismatch or not actual_kind) and len(pending) < _MAX_LOOKAHEAD:
            pending.append(sample)
            continue
        yield from pending or ()
        pending = None
        yield sample
    if pending is not None and mismatch_error:
        raise LeafdxError(mismatch_error)
    if pending == [] and items:
        paths = ", ".join(format_path(item) for item in items if isinstance(item, Path))
        raise LeafdxError(f"There are no {kind or 'photos or spectra'} in {paths}. Check the path.")
    yield from pending or ()


def count_photos(items: list[Path | Sample]) -> int | None:
    """Count the photos in ``items`` by suffix. Return None if there are none, or too many files to list."""
    paths = [item for item in items if isinstance(item, Path)]
    files = (file for path in paths for file in (walk_directory(path) if path.is_dir() else [path]))
    is_photo = [has_photo_suffix(file.name) for file in islice(files, _MAX_LOOKAHEAD)]
    return sum(is_photo) or None if len(is_photo) < _MAX_LOOKAHEAD else None


def read_samples_from_bytes(
    name: str,
    content: bytes,
    *,
    label_column: str | None = None,
    quantity: Quantity | None = None,
    is_explicit: bool = True,
    expected_kind: Kind | None = None,
    for_training: bool = False,
    default_label: str | None = None,
) -> list[Sample]:
    """Return the samples of one uploaded file, with a table's labels and groups. No path is opened.

    A file uploaded within a directory has ``is_explicit=False``, and gives no sample without data.
    With ``for_training``, labels are assigned and validated as in `leafdx.inputs.datasets.load_dataset`.
    """
    reader = SampleReader(expected_kind, quantity, reports_all_skipped=False)
    samples = [sample for _, sample in reader.read_file(name, content, is_explicit=is_explicit)]
    reader.warnings.flush()
    if not for_training:
        names = get_label_names(label_column)
        return assign_groups([replace(s, label=get_column_value(s.columns, *names)) for s in samples])
    samples = assign_groups(assign_labels(samples, label_column, default_label))
    try:
        validate_categorical_labels(samples, label_column)
    except LeafdxError as error:
        return [Sample(name, None, error=str(error))]
    return samples


def _read_inputs(
    items: list[Path | Sample], reader: SampleReader, excluded_directory: Path | None, output: PathLike | None
) -> Iterator[SampleWithKind]:
    explicit_paths = {item for item in items if isinstance(item, Path)}
    output_path = None if output is None else Path(output)

    def read_path(path: Path, plant_directory: Path | None, is_explicit: bool) -> Iterator[SampleWithKind]:
        """Add labels and groups. The plant of a file is its directory; that of a row is in its columns."""
        name = format_path(path)
        if is_redundant_export(path, explicit_paths.__contains__ if is_explicit else Path.is_file):
            reader.warnings.add(name, REDUNDANT_EXPORT_WARNING)
            return
        if plant_directory and not plant_directory.name:
            plant_directory = plant_directory.absolute()
        plant = format_path(plant_directory) if plant_directory else None
        is_only_file = is_explicit and len(explicit_paths) == 1
        for kind, sample in reader.read_file(name, path, is_explicit=is_explicit):
            if reader.expected_kind and kind not in (reader.expected_kind, None):
                yield kind, Sample(name, None)
                return
            # Each table numbers its own plants; single-scan files share the numbering of their directory.
            scope, default_group = (plant, plant) if sample.name == name else (name, None)
            group = get_diagnosis_group(sample.columns, None if is_only_file else scope) or default_group
            label = get_column_value(sample.columns, *LABEL_COLUMNS)
            yield kind, Sample(sample.name, sample.source, label, group, sample.columns, sample.error)

    for item in items:
        if isinstance(item, Sample):
            yield reader.expected_kind or "photos", item
        elif item.is_dir():
            has_plants = bool(list_subdirectories(item))
            for path in walk_directory(item, excluded_directory):
                if output_path and path.name == output_path.name and path.resolve() == output_path.resolve():
                    continue
                plant_directory = None if has_plants and path.parent == item else path.parent
                yield from read_path(path, plant_directory, is_explicit=False)
        else:
            yield from read_path(item, item.parent, is_explicit=True)
    reader.warnings.flush()
