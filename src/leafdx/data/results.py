"""The public results of a diagnosis, and the evidence for them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal

from leafdx.data.positions import POSITION_COLUMNS
from leafdx.runtime.errors import LeafdxError

if TYPE_CHECKING:
    import numpy as np
    from pandas import DataFrame
    from PIL.Image import Image

Status = Literal["ok", "uncertain", "unknown", "not_a_leaf", "error"]
RESULT_COLUMNS = (
    "input",
    "status",
    "diagnosis",
    "best_match",
    "confidence",
    "alternatives",
    "affected_percent",
    "note",
)
LEAF_COLUMNS = ("leaf", "x0", "y0", "x1", "y1")  # the `Result.outputs` of `per_leaf=True`
_get_result_cells = attrgetter(*RESULT_COLUMNS)


@dataclass(slots=True)
class Result:
    """The diagnosis of one input. The first eight fields are the columns of every results table."""

    input: str
    status: Status
    diagnosis: str | None = None  # the class, when the status is "ok"
    best_match: str | None = None
    confidence: float | None = None
    alternatives: tuple[str, ...] = ()
    affected_percent: float | None = None
    note: str = ""
    probabilities: Mapping[str, float] = field(default_factory=dict)
    unknown_score: float | None = None  # the novelty score; above 1, the status is not `ok`
    group: str | None = None  # the plant or leaf that the input belongs to
    columns: Mapping[str, str] = field(default_factory=dict)  # the input table's other columns
    outputs: Mapping[str, float | None] = field(
        default_factory=dict
    )  # further columns, the same in every row

    @property
    def leaf(self) -> int | None:
        """With ``per_leaf``, the leaf's number in its photo, from 1."""
        number = self.outputs.get("leaf")
        return None if number is None else int(number)

    @property
    def box(self) -> tuple[int, ...] | None:
        """With ``per_leaf``, the leaf's x0, y0, x1 and y1, in pixels of the upright original."""
        return None if self.leaf is None else tuple(int(self.outputs[name] or 0) for name in LEAF_COLUMNS[1:])

    def _repr_html_(self) -> str:
        from leafdx.data.html_views import render_paragraphs, render_table, render_view

        headline = self.diagnosis or (self.best_match and f"best match {self.best_match}")
        area = None if self.affected_percent is None else f"{self.affected_percent:.1f}%"
        details = {"affected area": area, "group": self.group, **self.columns, **self.outputs}
        return render_view(
            self.input,
            render_paragraphs([": ".join(filter(None, [self.status, headline])), self.note]),
            render_table(("class", "probability"), Counter(self.probabilities).most_common()),
            render_table((), [pair for pair in details.items() if pair[1]]),
        )


class ResultList(list[Result]):
    """The results of a run. ``counts`` holds the number of inputs by status, before any aggregation."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        super().__init__(results)
        self.counts: Counter[str] = Counter()
        self.is_located = False  # whether the results have the columns of `location=True`

    def to_dataframe(self, *, probabilities: bool = False) -> DataFrame:
        """Return the table that ``output`` would hold, with a row for each result. It needs pandas.

        Parameters
        ----------
        probabilities : bool
            Append the columns ``unknown_score`` and, for each class, ``probability_CLASS``.

        Returns
        -------
        pandas.DataFrame
            The result columns, then the passthrough columns as text. Empty cells are missing values.
        """
        header, rows = _build_table(self)
        dtypes = dict.fromkeys(header, "str") | dict.fromkeys(("confidence", "affected_percent"), "float64")
        for name in list_fixed_columns(self)[len(RESULT_COLUMNS) :]:
            dtypes[name] = "Int64" if name in LEAF_COLUMNS else "float64"
        if self.is_located:
            dtypes |= {name: "float64" for name in POSITION_COLUMNS if name in dtypes}
        frame = create_dataframe(header, rows).astype(dtypes)
        if not probabilities:
            return frame
        classes = list(dict.fromkeys(name for result in self for name in result.probabilities))
        scores = create_dataframe(
            ["unknown_score", *(f"probability_{name}" for name in classes)],
            ([result.unknown_score, *map(result.probabilities.get, classes)] for result in self),
        )
        return frame.rename(columns={name: f"input_{name}" for name in scores}).join(scores.astype("float64"))

    def _repr_html_(self) -> str:
        from leafdx.data.html_views import MAX_ROW_COUNT, render_table, render_view

        counts = Counter(result.status for result in self) or self.counts
        statuses = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
        return render_view(
            f"Results: {statuses or 'none'}", render_table(*_build_table(self[:MAX_ROW_COUNT]), len(self))
        )


def list_fixed_columns(results: Sequence[Result]) -> list[str]:
    """Return the names of the columns that precede the passthrough ones."""
    return [*RESULT_COLUMNS, *(results[0].outputs if results else ())]


def list_passthrough_columns(results: Iterable[Result]) -> list[str]:
    """Return the names of the input tables' columns, in order of first appearance."""
    return list(dict.fromkeys(name for result in results for name in result.columns))


def build_result_header(columns: Sequence[str], fixed_columns: Sequence[str] = RESULT_COLUMNS) -> list[str]:
    """Return ``fixed_columns``, then the passthrough ``columns``, prefixed where a name is taken."""
    header = list(fixed_columns)
    for name in columns:
        while name in header or name.lower() in fixed_columns:
            name = f"input_{name}"
        header.append(name)
    return header


def build_result_row(result: Result, columns: Sequence[str]) -> list[Any]:
    return [*_get_result_cells(result), *result.outputs.values(), *map(result.columns.get, columns)]


def create_dataframe(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> DataFrame:
    """Return a pandas DataFrame. This is the package's only import of pandas."""
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise LeafdxError("to_dataframe() needs pandas. Run: pip install pandas") from error
    return pandas.DataFrame(list(rows), columns=list(header))


def _build_table(results: Sequence[Result]) -> tuple[list[str], list[list[Any]]]:
    """Return the header and the rows, with alternatives joined as in a CSV file and None for empty text."""
    columns = list_passthrough_columns(results)
    rows = (build_result_row(result, columns) for result in results)
    joined = (["; ".join(cell) if isinstance(cell, tuple) else cell for cell in row] for row in rows)
    header = build_result_header(columns, list_fixed_columns(results))
    return header, [[None if cell == "" else cell for cell in row] for row in joined]


@dataclass(frozen=True, slots=True)
class NearestExample:
    """A training photo that is near the diagnosed one in the embedding."""

    name: str
    label: str
    thumbnail: bytes | None  # JPEG; None if the model keeps no thumbnails


@dataclass(frozen=True, slots=True)
class PhotoEvidence:
    """The attribution of a photo's best match. Each map covers the whole photo, at its own resolution."""

    photo: Image  # upright RGB, without metadata
    evidence: np.ndarray  # 0 to 1: each patch's contribution to the best match
    leaf: np.ndarray | None  # boolean, lesions included; None if segmentation failed
    lesion: np.ndarray | None
    look_alikes: tuple[NearestExample, ...]


@dataclass(frozen=True, slots=True)
class SpectrumEvidence:
    """The attribution of a spectrum's best match. Each array has one value for each wavelength."""

    wavelengths: np.ndarray
    values: np.ndarray
    quantity: str
    bands: Mapping[str, tuple[np.ndarray, np.ndarray]]  # each class's mean and standard deviation
    evidence: np.ndarray  # 0 to 1: each wavelength's contribution to the best match
