"""Samples and labelled datasets."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from leafdx.runtime.errors import UnreadableInputError

if TYPE_CHECKING:
    import numpy as np

Kind = Literal["photos", "spectra"]
Quantity = Literal["reflectance", "absorbance", "not stated"]
_MIN_RANGE_LENGTH = 10  # more consecutive spectra than this are reported as a range
logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class Spectrum:
    """One scan. The rows of a table share one ``wavelengths`` array."""

    wavelengths: np.ndarray  # nm, strictly ascending
    values: np.ndarray  # reflectance as a fraction, absorbance as measured
    quantity: Quantity = "not stated"
    instrument: str = ""
    notes: tuple[str, ...] = ()  # defects that the reader found, such as a saturation flag


_STORED_SOURCE_TYPES = (Spectrum, Path, bytes, type(None))


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """One photo or one spectrum, with its metadata.

    ``source`` may also be given as a string path, a PIL image or a uint8 array of shape (height, width) or
    (height, width, channels). An image or an array is stored as the content of a file.
    """

    name: str  # the `input` column of the results
    source: Path | bytes | Spectrum | None  # a photo's path or bytes, a scan, or None if unreadable
    label: str | None = None
    group: str | None = None  # samples of one group are never split; None is a group of one
    columns: Mapping[str, str] = field(default_factory=dict)  # passed through to the results
    error: str = ""  # why `source` is None
    split_group: str | None = None  # `group` merged with duplicates and bursts; see `assign_split_groups`
    targets: Mapping[str, float] = field(default_factory=dict)  # measured traits by name, without blanks

    def __post_init__(self) -> None:
        if not isinstance(self.source, _STORED_SOURCE_TYPES):
            self._convert_source(self.source)

    def _convert_source(self, source: object) -> None:
        from leafdx.data.photo_encoding import encode_photo

        try:
            source = Path(source) if isinstance(source, str | os.PathLike) else encode_photo(source)
        except UnreadableInputError as error:
            source = None
            object.__setattr__(self, "error", str(error))
        object.__setattr__(self, "source", source)


@dataclass(frozen=True, slots=True)
class Problem:
    """An excluded input, and the reason for its exclusion."""

    input: str
    reason: str


@dataclass(slots=True)
class Dataset:
    """Labelled samples of one kind. ``test`` is set if the data is split into ``train/`` and ``test/``."""

    kind: Kind
    samples: list[Sample]
    test: list[Sample] | None = None
    problems: list[Problem] = field(default_factory=list)


def list_traits(samples: Iterable[Sample]) -> list[str]:
    """Return the names of the samples' traits, in an order that blank cells do not change."""
    ordered = sorted((sample.targets for sample in samples), key=len, reverse=True)
    return list(dict.fromkeys(name for targets in ordered for name in targets))


def get_file_name(sample_name: str) -> str:
    """Return ``sample_name`` without the ``#3`` that numbers a spectrum within its file."""
    return re.sub(r"#\d+$", "", sample_name)


def warn_excluded_inputs(problems: Iterable[Problem]) -> None:
    """Log a warning for each input, or one for consecutive spectra with the same file and reason."""
    for (file_name, reason), group in groupby(
        problems, lambda each: (get_file_name(each.input), each.reason)
    ):
        first, *rest = (problem.input for problem in group)
        suffixes = [name.removeprefix(file_name) or name for name in rest]
        names = ", ".join([first, *suffixes])
        if len(rest) >= _MIN_RANGE_LENGTH and first != file_name:
            start = int(first.rpartition("#")[2])
            if suffixes == [f"#{start + offset}" for offset in range(1, len(rest) + 1)]:
                names = f"{first} to {suffixes[-1]}"
        logger.warning("%s %s left out. %s", names, "were" if rest else "was", reason)
