"""The public results of `measure`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from leafdx.data.results import Status, build_result_header, create_dataframe

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(slots=True)
class LeafMeasurement:
    """One leaf, or a picture without any. Every field but ``columns`` is a column of the results table."""

    input: str
    leaf: int | None = None  # from 1, in reading order
    status: Status = "ok"
    x0: int | None = None  # the bounding box, in pixels of the upright original; x1 and y1 are exclusive
    y0: int | None = None
    x1: int | None = None
    y1: int | None = None
    leaf_area_px: int | None = None  # includes lesions, excludes holes
    leaf_area_cm2: float | None = None
    hole_area_cm2: float | None = None
    lesion_area_cm2: float | None = None
    affected_percent: float | None = None
    lesion_count: int | None = None
    grade: int | None = None  # the number of grade thresholds that `affected_percent` reaches
    note: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # the input table's other columns


MEASUREMENT_COLUMNS = tuple(each.name for each in fields(LeafMeasurement))[:-1]
_INTEGER_COLUMNS = ("leaf", "x0", "y0", "x1", "y1", "leaf_area_px", "lesion_count", "grade")


class MeasurementList(list[LeafMeasurement]):
    """The rows of a run. ``counts`` holds the number of rows by status."""

    def __init__(self, rows: Iterable[LeafMeasurement] = ()) -> None:
        super().__init__(rows)
        self.counts: Counter[str] = Counter()

    def to_dataframe(self) -> DataFrame:
        """Return the table that ``output`` would hold. It needs pandas. Empty cells are missing values."""
        header, rows = _build_table(self)
        dtypes = {name: "float64" if name in MEASUREMENT_COLUMNS[3:-1] else "str" for name in header}
        return create_dataframe(header, rows).astype(dtypes | dict.fromkeys(_INTEGER_COLUMNS, "Int64"))

    def _repr_html_(self) -> str:
        from leafdx.data.html_views import MAX_ROW_COUNT, render_table, render_view

        return render_view("Leaves", render_table(*_build_table(self[:MAX_ROW_COUNT]), len(self)))


def build_measurement_header(columns: Sequence[str]) -> list[str]:
    return build_result_header(columns, MEASUREMENT_COLUMNS)


def build_measurement_row(row: LeafMeasurement, columns: Sequence[str] = ()) -> list[Any]:
    return [*(getattr(row, name) for name in MEASUREMENT_COLUMNS), *map(row.columns.get, columns)]


def _build_table(rows: Sequence[LeafMeasurement]) -> tuple[list[str], list[list[Any]]]:
    columns = list(dict.fromkeys(name for row in rows for name in row.columns))
    cells = [[None if cell == "" else cell for cell in build_measurement_row(row, columns)] for row in rows]
    return build_measurement_header(columns), cells
