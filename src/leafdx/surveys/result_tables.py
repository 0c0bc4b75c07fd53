"""Streaming reader of the tables that `diagnose` and `measure` write, also after editing or resaving."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from leafdx.runtime.errors import LeafdxError, UnreadableInputError
from leafdx.tables.column_roles import make_unique_column_names
from leafdx.tables.formatting import format_cell
from leafdx.tables.readers import NumberedRow, read_sheets

_HEADER_RECORD_COUNT = 120  # the leading JSON records whose keys are the columns


@dataclass(frozen=True)
class ResultTable:
    """One file or sheet. ``rows`` can be iterated once."""

    name: str
    headings: tuple[str, ...]
    rows: Iterator[NumberedRow]

    def find_index(self, name: str) -> int | None:
        """Return the index of the column ``name``, ignoring case, and spaces against underscores."""
        keys = list(map(get_heading_key, self.headings))
        if name in self.headings:
            return self.headings.index(name)
        return keys.index(key) if (key := get_heading_key(name)) in keys else None

    def find_trait_indexes(self) -> dict[str, int]:
        """Return the index of each column of predicted values, by heading."""
        interval_columns = {f"{name}_{end}" for name in self.headings for end in ("low", "high")}
        return {
            name: index
            for index, name in enumerate(self.headings)
            if name.startswith("predicted_") and name not in interval_columns
        }


def get_heading_key(heading: str) -> str:
    return re.sub(r"[\s_]+", "_", heading.strip().casefold())


def read_result_tables(path: Path) -> Iterator[ResultTable]:
    """Yield each sheet of ``path`` that holds results, or raise if there is none."""
    if not path.is_file():
        cause = "is a directory" if path.is_dir() else "does not exist"
        raise LeafdxError(f"{path} {cause}; expected a table from `leafdx diagnose` or `leafdx measure`.")
    table_count = 0
    with path.open("rb") as stream:
        is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".geojson")
        try:
            for table in _read_json_table(stream, path) if is_json else _read_sheet_tables(stream, path):
                table_count += 1
                yield table
        except UnreadableInputError as error:
            raise LeafdxError(f"{path}: {error}") from error
    if not table_count:
        raise LeafdxError(
            f"{path} is not a table from `leafdx diagnose` or `leafdx measure`: expected a header with "
            "'status', and 'diagnosis' or 'affected_percent'."
        )


def _is_header(cells: Iterable[str]) -> bool:
    keys = set(map(get_heading_key, cells))
    return "status" in keys and not keys.isdisjoint({"diagnosis", "affected_percent"})


def _read_sheet_tables(stream: BinaryIO, path: Path) -> Iterator[ResultTable]:
    for sheet_index, sheet in enumerate(read_sheets(stream, str(path))):
        for index, cells in enumerate(sheet.leading_cells):
            if _is_header(cells):
                name = f"{path}, sheet {sheet.name!r}" if sheet_index else str(path)
                headings = tuple(make_unique_column_names(cells, range(len(cells))).values())
                yield ResultTable(name, headings, sheet.iter_body_rows(index))
                break


def _read_json_table(stream: BinaryIO, path: Path) -> Iterator[ResultTable]:
    text = io.TextIOWrapper(stream, "utf-8-sig")
    records = _iter_json_records(text, path)
    leading_records = list(islice(records, _HEADER_RECORD_COUNT))
    headings = tuple(dict.fromkeys(key for _, record in leading_records for key in record))
    if _is_header(headings):
        rows = (
            (number, [_format_json_value(record.get(name)) for name in headings])
            for part in (leading_records, records)
            for number, record in part
        )
        yield ResultTable(str(path), headings, rows)


def _iter_json_records(text: io.TextIOWrapper, path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    number = 0
    try:
        if path.suffix.lower() == ".geojson":
            for number, feature in enumerate(json.load(text)["features"], 1):
                yield number, {**feature["properties"]}
        else:
            for number, line in enumerate(text, 1):
                if line.strip():
                    yield number, {**json.loads(line)}
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise LeafdxError(f"{path}, row {number or 1} is not a JSON object of results ({error}).") from error


def _format_json_value(value: object) -> str:
    return repr(value) if isinstance(value, float) else format_cell(value)
