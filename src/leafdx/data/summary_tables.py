"""The public result of `summarise`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from leafdx.data.results import create_dataframe

if TYPE_CHECKING:
    from pandas import DataFrame


class SummaryTable(list[dict[str, Any]]):
    """One dict for each group and time, with the keys ``columns``. An empty cell is None."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]] = ()) -> None:
        super().__init__(dict(zip(columns, row, strict=True)) for row in rows)
        self.columns = list(columns)

    def list_rows(self) -> list[list[Any]]:
        """Return the cells of each row, in the order of ``columns``."""
        return [list(row.values()) for row in self]

    def to_dataframe(self) -> DataFrame:
        """Return the table that ``output`` would hold. It needs pandas."""
        return create_dataframe(self.columns, self.list_rows())

    def _repr_html_(self) -> str:
        from leafdx.data.html_views import render_table, render_view

        return render_view(f"Summary: {len(self):,} rows", render_table(self.columns, self.list_rows()))
