"""The rows of a CSV file or a workbook, as text."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, starmap
from typing import BinaryIO, NamedTuple

import numpy as np

from leafdx.runtime.errors import UnreadableInputError
from leafdx.tables.number_parsing import is_number

logger = logging.getLogger(__name__)
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"})
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
MAX_TABLE_BYTES = 4 << 30
MAX_COLUMNS = 50_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LEADING_ROW_COUNT = 120  # the header must be among these
_BLOCK_SIZE = 16 << 20
_BLOCK_CELL_COUNT = 1 << 16  # of a `NumericBlock`
# With more code pages as candidates, Western accents are misread.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252 (not Windows-1250 or 1254)"}
_ENCODING_ADVICE = 'Save the table as XLSX or as "CSV UTF-8".'

NumberedRow = tuple[int, list[str]]  # the row number that a spreadsheet shows, and the cells


class NumericBlock(NamedTuple):
    """Consecutive rows of a table."""

    first_row_number: int
    other_cells: list[list[str]]  # of each row, without the numeric columns
    values: np.ndarray  # shape (row_count, numeric_column_count)


class Sheet:
    """The non-blank rows of a table. The leading rows are buffered; the others can be iterated once."""

    def __init__(self, name: str, rows: Iterable[list[str]]) -> None:
        self.name = name
        self._remaining_rows = _number_nonblank_rows(rows)
        self.leading_rows = list(islice(self._remaining_rows, _LEADING_ROW_COUNT))
        self.leading_cells = [cells for _, cells in self.leading_rows]

    def iter_rows(self, start: int) -> Iterator[NumberedRow]:
        return chain(self.leading_rows[start:], self._remaining_rows)

    def iter_body_rows(self, header_index: int) -> Iterator[NumberedRow]:
        """Yield the rows below a header, without its repetitions in concatenated tables."""
        header = self.leading_cells[header_index]
        return (row for row in self.iter_rows(header_index + 1) if row[1] != header)

    def iter_body_blocks(
        self, header_index: int, numeric_columns: range
    ) -> Iterator[NumberedRow | NumericBlock]:
        """As `iter_body_rows`, but runs of rows may come as blocks with ``numeric_columns`` parsed."""
        return self.iter_body_rows(header_index)


class _TextSheet(Sheet):
    """A delimited text file. NumPy parses a run of plain rows several times as fast as Python splits them."""

    def __init__(self, lines: Iterator[str]) -> None:
        leading_lines = list(islice(lines, _LEADING_ROW_COUNT))
        line_prefixes = [line[:400] for line in leading_lines if line.strip()]
        self._delimiter = max("\t;,| ", key=lambda candidate: _score_delimiter(line_prefixes, candidate))
        self._lines = chain(leading_lines, lines)
        super().__init__("", self._split_lines(self._lines))

    def iter_body_blocks(
        self, header_index: int, numeric_columns: range
    ) -> Iterator[NumberedRow | NumericBlock]:
        header, next_number = self.leading_cells[header_index], self.leading_rows[-1][0] + 1
        yield from (row for row in self.leading_rows[header_index + 1 :] if row[1] != header)
        while lines := list(islice(self._lines, max(1, _BLOCK_CELL_COUNT // len(header)))):
            if block := self._parse_block(lines, next_number, header, numeric_columns):
                yield block
                next_number += len(lines)
            else:
                rows = list(self._split_lines(iter(lines)))
                yield from (row for row in _number_nonblank_rows(rows, next_number) if row[1] != header)
                next_number += len(rows)

    def _parse_block(
        self, lines: list[str], row_number: int, header: list[str], columns: range
    ) -> NumericBlock | None:
        """Return None unless every line is unquoted, as wide as ``header``, and numeric in ``columns``."""
        delimiter, trailing_count = self._delimiter, len(header) - columns.stop
        if delimiter == " " or not columns or trailing_count < 0 or delimiter.join(header) in lines:
            return None
        rows = [line.split(delimiter, columns.start) for line in lines if '"' not in line]
        numbers = [cells.pop() for cells in rows]
        if trailing_count:
            for index, cells in enumerate(rows):
                numbers[index], *trailing_cells = numbers[index].rsplit(delimiter, trailing_count)
                cells += trailing_cells
        if len(rows) < len(lines) or not all(numbers):
            return None
        try:
            values = np.loadtxt(numbers, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        return NumericBlock(row_number, rows, values) if values.shape == (len(lines), len(columns)) else None

    def _split_lines(self, lines: Iterator[str]) -> Iterator[list[str]]:
        for line in lines:
            if '"' in line or self._delimiter == " ":
                try:  # a quoted cell may span several lines
                    yield next(
                        _parse_csv(chain([line], lines, self._lines), self._delimiter, strict=True), []
                    )
                except csv.Error as error:
                    raise UnreadableInputError(
                        f"A quote is left open in the row that starts {line[:40].strip()!r}. "
                        "Close or remove it."
                    ) from error
            else:
                yield line.split(self._delimiter)


def read_sheets(stream: BinaryIO, file_name: str | None = None) -> Iterator[Sheet]:
    """Yield a workbook's sheets, or the one sheet of a text file.

    If ``file_name`` is given, text in an encoding other than UTF-8 is reported in a warning.
    """
    if stream.seek(0, io.SEEK_END) > MAX_TABLE_BYTES:
        raise UnreadableInputError(f"The table is larger than {MAX_TABLE_BYTES >> 30} GB. Split it.")
    stream.seek(0)
    signature = stream.read(4)
    stream.seek(0)
    if signature in _WORKBOOK_SIGNATURES:
        from leafdx.tables.workbooks import read_workbook

        yield from starmap(Sheet, read_workbook(stream))
    else:
        yield _TextSheet(_decode_lines(stream, file_name))


def unescape_cell(cell: str) -> str:
    """Strip whitespace, and the apostrophe that escapes a formula prefix."""
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and cell.startswith(FORMULA_PREFIXES, 1) else cell


def get_cell(cells: Sequence[str], index: int) -> str:
    """Return the cell at ``index``, or an empty string past the end of the row."""
    return cells[index] if index < len(cells) else ""


def get_row_width(cells: Sequence[str]) -> int:
    """Count the cells of a row, without trailing empty ones."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _number_nonblank_rows(rows: Iterable[list[str]], start: int = 1) -> Iterator[NumberedRow]:
    for row_number, cells in enumerate(rows, start):
        if len(cells) > MAX_COLUMNS:
            raise UnreadableInputError(f"The table has more than {MAX_COLUMNS:,} columns. Split it.")
        if any(map(str.strip, cells)):
            yield row_number, cells


def _decode_lines(stream: BinaryIO, file_name: str | None) -> Iterator[str]:
    """Yield the lines of a text file of any size, without line terminators."""
    from charset_normalizer import from_bytes

    reported_encodings = {"utf_8"}
    while block := stream.read(_BLOCK_SIZE) + stream.readline(_BLOCK_SIZE):
        if len(block) == 2 * _BLOCK_SIZE:
            raise UnreadableInputError(f"A line is longer than {_BLOCK_SIZE >> 20} MB. {_ENCODING_ADVICE}")
        # Names are sparse among numbers, so one long chunk is analysed: short chunks miss them.
        matches = from_bytes(block, steps=1, chunk_size=1 << 20, threshold=0.5, cp_isolation=[*_ENCODINGS])
        text = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
        if text is None:
            raise UnreadableInputError(f"The text encoding cannot be determined. {_ENCODING_ADVICE}")
        if file_name and text.encoding not in reported_encodings:
            reported_encodings.add(text.encoding)
            logger.warning(
                f"{file_name} is not UTF-8, and is read as {_ENCODINGS[text.encoding]}. "
                'If names look wrong, save it as XLSX or as "CSV UTF-8".'
            )
        yield from str(text).replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def _parse_csv(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = map(str.strip, lines)
    unpadded = (re.sub(r'" +(?=[\t;,|]|$)', '"', line) + "\n" for line in lines)
    return csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _score_delimiter(lines: list[str], delimiter: str) -> float:
    """Score how well ``delimiter`` splits ``lines`` into intact numbers and into rows of equal width."""
    rows = [next(_parse_csv([line.replace("\0", "")], delimiter), []) for line in lines]
    character_count = sum(map(len, lines)) or 1
    numeric_fraction = sum(len(cell) + 1 for row in rows for cell in row if is_number(cell)) / character_count
    if delimiter == " " and (
        numeric_fraction < 0.5 or any(re.search(r"[\t;]|, | ,", line) for line in lines[-2:])
    ):
        return -1.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return 4 * numeric_fraction + max(widths.values(), default=0) / max(len(rows), 1)
