"""From the Python objects that the API accepts to paths and samples."""

import io
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from leafdx.data.samples import Dataset, Sample, Spectrum
from leafdx.inputs.columns import get_column_value, get_diagnosis_group
from leafdx.inputs.traversal import format_path
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.column_roles import LABEL_COLUMNS

if TYPE_CHECKING:
    from pandas import DataFrame
    from PIL.Image import Image

type Input = PathLike | Sample | Spectrum | bytes | Image | np.ndarray | DataFrame
type Inputs = Input | Iterable[Input]
type LabelledData = PathLike | Dataset | DataFrame | Iterable[Sample] | Mapping[Any, Inputs]
_MIN_WAVELENGTH_NM = 150


class DataFramePath(Path):
    """A virtual CSV file in the working directory, so that the table readers treat a DataFrame as its CSV."""

    content: bytes

    def with_segments(self, *segments: str | os.PathLike[str]) -> Any:
        return Path(*segments)  # a derived path, such as the parent, is a real one

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return True

    exists = is_file

    def open(self, *arguments: Any, **options: Any) -> Any:
        return io.BytesIO(self.content)


def is_dataframe(value: object) -> bool:
    return _is_instance(value, "pandas", "DataFrame")


def normalize_inputs(inputs: Inputs, name: str = "inputs") -> list[Path | Sample]:
    """Return one input or several as a list. An object in memory is named ``name[index]``."""
    if is_dataframe(inputs):
        return _convert_dataframe(inputs, "DataFrame")
    items: list[Path | Sample] = []
    for index, item in enumerate(_list_items(inputs)):
        if isinstance(item, Path | Sample):
            items.append(item)
        elif isinstance(item, str | os.PathLike):
            items.append(Path(item))
        elif is_dataframe(item):
            items += _convert_dataframe(item, f"{name}[{index}]")
        else:
            items.append(_create_sample(f"{name}[{index}]", item))
    return items


def list_samples(inputs: Inputs, name: str, label: str | None = None) -> list[Sample]:
    """Return exactly one sample for each photo or `Spectrum` of ``inputs``. A path must be a photo's."""
    items = enumerate(_list_items(inputs))
    return [_create_sample(f"{name}[{index}]", item, label) for index, item in items]


def normalize_labelled_data(
    data: LabelledData, label_columns: Sequence[str], needs_labels: bool = True
) -> Path | Dataset:
    """Return the path to read or, if there is none, the samples with their labels."""
    if isinstance(data, Mapping):
        samples = [each for key, inputs in data.items() for each in list_samples(inputs, str(key), str(key))]
    else:
        items = normalize_inputs(data, "data")
        if len(items) == 1 and isinstance(items[0], Path):
            return items[0]
        samples = [item for item in items if isinstance(item, Sample)]
        if is_dataframe(data):  # as for a table: the label is a column, and the groups are chosen later
            samples = [
                replace(each, label=get_column_value(each.columns, *label_columns), group=None)
                for each in samples
            ]
        if len(samples) < len(items) or (needs_labels and not any(s.label or s.targets for s in samples)):
            raise LeafdxError(
                "`data` has no labels. Expected a directory, a table or a DataFrame with a label column, "
                'a mapping such as {"rust": photos, "healthy": photos}, or samples with labels.'
            )
    has_spectra = any(isinstance(sample.source, Spectrum) for sample in samples)
    return Dataset("spectra" if has_spectra else "photos", samples)


def _is_instance(value: object, module_name: str, class_name: str) -> bool:
    """Test for a class without importing its module: no instance can exist before that import."""
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


def _is_photo(value: object) -> bool:
    if isinstance(value, np.ndarray):  # other shapes are a stack of photos, or an array of objects
        return value.ndim in (2, 3) and value.dtype.kind in "biuf"
    return isinstance(value, bytes | bytearray | memoryview) or _is_instance(value, "PIL.Image", "Image")


def _list_items(inputs: Any) -> Iterable[Any]:
    if isinstance(inputs, str | os.PathLike | Sample | Spectrum) or _is_photo(inputs):
        return [inputs]
    if isinstance(inputs, np.ndarray) and inputs.ndim != 4 and inputs.dtype.kind in "biuf":
        return [inputs]
    if isinstance(inputs, Mapping | io.IOBase) or not isinstance(inputs, Iterable):
        raise LeafdxError(
            f"The input has the type {type(inputs).__name__}; expected a path, bytes, a PIL image, "
            "a uint8 array, a DataFrame or a list of these."
        )
    return inputs


def _create_sample(name: str, item: Any, label: str | None = None, **fields: Any) -> Sample:
    if isinstance(item, Sample):
        return replace(item, label=label or item.label)
    if isinstance(item, str | os.PathLike):
        return Sample(format_path(item := Path(item)), item, label, **fields)
    if item is None:
        return Sample(name, None, label, error="The input is None; expected a photo.", **fields)
    return Sample(format_path(getattr(item, "filename", "") or name), item, label, **fields)


def _convert_dataframe(frame: Any, name: str) -> list[Path | Sample]:
    if not _has_row_numbers(frame):
        # The index is a column, as in the CSV. Without the copy, pandas warns that the frame is fragmented.
        names = [level or "" for level in frame.index.names]
        frame = frame.copy().reset_index(names=names, allow_duplicates=True)
    for index, (_, cells) in enumerate(frame.items()):
        if cells.dtype == object and any(map(_is_photo, cells)):
            return _convert_photo_rows(frame, index, name)
    path = DataFramePath(f"{name}.csv")
    path.content = frame.to_csv(index=False).encode(errors="backslashreplace")
    return [path]


def _has_row_numbers(frame: Any) -> bool:
    """Whether the index is unnamed integers other than the wavelengths of one spectrum in each column."""
    from leafdx.spectra.readers.headings import find_band_columns

    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        return False
    is_numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    may_be_axis = is_numeric and frame.index.min() >= _MIN_WAVELENGTH_NM
    return not may_be_axis or find_band_columns(list(map(str, frame.columns))) is not None


def _convert_photo_rows(frame: Any, photo_index: int, name: str) -> list[Path | Sample]:
    """Return a sample for each row of a DataFrame whose column ``photo_index`` holds photos in memory."""
    others = frame.iloc[:, [index for index in range(frame.shape[1]) if index != photo_index]]
    headings = [str(heading) or "index" for heading in others.columns]
    rows = others.astype("string").fillna("").to_numpy()
    samples: list[Path | Sample] = []
    for number, (photo, cells) in enumerate(zip(frame.iloc[:, photo_index], rows, strict=True), 1):
        columns = dict(zip(headings, cells, strict=True))
        label, group = get_column_value(columns, *LABEL_COLUMNS), get_diagnosis_group(columns)
        samples.append(_create_sample(f"{name}#{number}", photo, label, group=group, columns=columns))
    return samples
