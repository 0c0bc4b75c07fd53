"""Writers of CSV, JSON Lines, GeoJSON and XLSX, which never let text become a formula."""

import csv
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from leafdx.data.positions import POSITION_COLUMNS
from leafdx.data.results import (
    Result,
    build_result_header,
    build_result_row,
    list_fixed_columns,
    list_passthrough_columns,
)
from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.tables.formatting import format_cell
from leafdx.tables.json_values import convert_to_json_value
from leafdx.tables.number_parsing import is_number, parse_number
from leafdx.tables.readers import FORMULA_PREFIXES

Rows = Iterable[Sequence[Any]]
_GEOJSON_PREFIX = '{"type": "FeatureCollection", "features": ['


def write_rows(header: Sequence[str], rows: Rows, path: PathLike) -> None:
    """Write a table in the format of its suffix, a row at a time. None and NaN are empty cells."""
    with write_atomically(path) as temporary:
        _WRITERS[Path(path).suffix.lower()](header, rows, temporary)


def write_results(
    results: Iterable[Result], path: PathLike, columns: Sequence[str] | None = None, is_located: bool = False
) -> None:
    """Write ``results`` and their passthrough ``columns``. If those are given, memory use is constant.

    ``is_located`` means that the results have `POSITION_COLUMNS`, which are then written as numbers.
    """
    if columns is None:
        results = list(results)
        columns = list_passthrough_columns(results)
    remaining = iter(results)
    head = list(islice(remaining, 1))
    header = build_result_header(columns, list_fixed_columns(head))
    rows: Rows = (build_result_row(result, columns) for result in chain(head, remaining))
    if is_located:
        flags = [name in POSITION_COLUMNS for name in header]
        rows = (
            [parse_number(cell or "") if flag else cell for flag, cell in zip(flags, row, strict=True)]
            for row in rows
        )
    write_rows(header, rows, path)


def _escape_csv_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return f"'{cell}" if cell.startswith(FORMULA_PREFIXES) and not is_number(cell) else cell
    if isinstance(cell, (tuple, list)):
        return _escape_csv_cell(format_cell(cell)) if cell else ""
    return cell if cell == cell else None


def _write_csv(header: Sequence[str], rows: Rows, path: Path, delimiter: str = ",") -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerow(map(_escape_csv_cell, header))
        # Most cells are empty or plain text, and skip the function call.
        writer.writerows(
            [
                cell
                if cell is None or (type(cell) is str and cell[:1] not in FORMULA_PREFIXES)
                else _escape_csv_cell(cell)
                for cell in row
            ]
            for row in rows
        )


def _write_jsonl(header: Sequence[str], rows: Rows, path: Path) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
        for row in rows:
            stream.write(encode(dict(zip(header, map(convert_to_json_value, row), strict=True))) + "\n")


def _write_geojson(header: Sequence[str], rows: Rows, path: Path) -> None:
    """Write one feature a line. A row without a position has a null geometry, as RFC 7946 allows."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
        stream.write(_GEOJSON_PREFIX)
        for index, row in enumerate(rows):
            properties = dict(zip(header, map(convert_to_json_value, row), strict=True))
            coordinates = [properties["longitude"], properties["latitude"]]
            geometry = None if None in coordinates else {"type": "Point", "coordinates": coordinates}
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            stream.write((",\n" if index else "\n") + encode(feature))
        stream.write("\n]}\n")


def _write_xlsx(header: Sequence[str], rows: Rows, path: Path) -> None:
    from leafdx.tables.xlsx_writer import write_workbook

    write_workbook(header, (map(convert_to_json_value, row) for row in rows), path)


_WRITERS: dict[str, Callable[[Sequence[str], Rows, Path], None]] = {
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, delimiter="\t"),
    ".jsonl": _write_jsonl,
    ".geojson": _write_geojson,
    ".xlsx": _write_xlsx,
}
