"""Tables that list photos by path, or by file name without the suffix."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from leafdx.data.samples import Sample
from leafdx.inputs.file_types import has_photo_suffix
from leafdx.inputs.traversal import format_path, list_subdirectories
from leafdx.runtime.errors import UnreadableInputError
from leafdx.tables.column_roles import is_summary_row, make_unique_column_names
from leafdx.tables.number_parsing import is_number
from leafdx.tables.readers import TABLE_SUFFIXES, Sheet, get_cell, get_row_width, read_sheets, unescape_cell

logger = logging.getLogger(__name__)
LEADING_SAMPLE_COUNT = 120  # spectra whose columns are searched for photos
_PATH_COLUMNS = ("path", "filepath", "file", "photo", "image", "filename", "input")
_PHOTO_HEADING = re.compile(r"(?i)path|file|photo|foto|image|img|picture|bild")
_MAX_ID_COLUMNS = 50  # leading columns that are searched for photo identifiers


class _PhotoResolver:
    """Resolves the paths and identifiers in one table to files."""

    def __init__(self, table_path: Path) -> None:
        self._table_path = table_path
        self._base_directories = [table_path.parent]
        self._subdirectories = list_subdirectories(table_path.parent)
        self._stem_indexes: dict[Path, dict[str, list[Path]]] = {}

    def is_photo_id(self, cell: str) -> bool:
        """Whether ``cell`` names a photo in the table's directory or in a subdirectory."""
        return any(self._find_files(cell, base) for base in (self._table_path.parent, *self._subdirectories))

    def select_base_directories(self, cells: Iterable[str]) -> None:
        """Use other directories than the table's only if no relative path in ``cells`` exists in that."""
        table_directory = self._table_path.parent
        candidates = [Path(), *self._subdirectories]
        is_under_cwd = table_directory.resolve().is_relative_to(Path.cwd())
        has_relative_path = False
        for cell in cells:
            if not cell or Path(cell).is_absolute():
                continue
            if self._find_files(cell, table_directory):
                return
            has_relative_path = True
            candidates = [base for base in candidates if self._find_files(cell, base)]
            # Cameras reuse file names, so a bare name in an unrelated directory is no evidence.
            if Path() in candidates and not is_under_cwd and "/" not in cell.replace("\\", "/"):
                candidates.remove(Path())
        if not has_relative_path:
            return
        if candidates == [Path()]:
            logger.warning(
                "The paths in %s do not exist in its directory, so they are read from the working directory.",
                format_path(self._table_path),
            )
        subdirectories = [base for base in candidates if base != Path()]
        self._base_directories = subdirectories or candidates or [table_directory, *self._subdirectories]

    def create_sample(self, cell: str, columns: dict[str, str], row_name: str) -> Sample:
        """Return the sample for the one file that ``cell`` names, or a sample with an error."""
        paths = list(
            dict.fromkeys(p for base in self._base_directories for p in self._find_files(cell, base))
        )
        if len(paths) == 1:
            return Sample(format_path(paths[0]), paths[0], columns=columns)
        if not cell:
            error = "This row names no photo. Fill in its path."
        elif paths:
            error = f"Both {paths[0]} and {paths[1]} exist. Put the full path in the table."
        else:
            error = f"There is no such photo. Write its path relative to {self._table_path.parent.resolve()}."
        return Sample(format_path(cell or row_name), None, columns=columns, error=format_path(error))

    def _find_files(self, cell: str, base: Path) -> list[Path]:
        posix_path = cell.replace("\\", "/")
        for spelling in (cell, *(unicodedata.normalize(form, posix_path) for form in ("NFC", "NFD"))):
            if os.path.isfile(base / spelling):  # noqa: PTH113
                return [base / spelling]
        if not cell or has_photo_suffix(cell):
            return []
        path = base / posix_path
        return self._get_stem_index(path.parent).get(unicodedata.normalize("NFC", path.name), [])

    def _get_stem_index(self, directory: Path) -> dict[str, list[Path]]:
        if directory not in self._stem_indexes:
            index = self._stem_indexes[directory] = {}
            with suppress(OSError, ValueError):
                for path in sorted(directory.iterdir()):
                    if has_photo_suffix(path.name):
                        index.setdefault(unicodedata.normalize("NFC", path.stem), []).append(path)
        return self._stem_indexes[directory]


def find_photo_column(path: Path, spectra: Sequence[Sample]) -> str | None:
    """Return the heading of the column that names photos in the table of ``spectra`` at ``path``."""
    cells = [item for sample in spectra[:LEADING_SAMPLE_COUNT] for item in sample.columns.items()]
    if heading := next((heading for heading, cell in cells if has_photo_suffix(cell)), None):
        return heading
    resolver = _PhotoResolver(path)
    identifiers = [(name, cell) for name, cell in cells if _PHOTO_HEADING.search(name) and "." not in cell]
    return next((heading for heading, cell in identifiers if resolver.is_photo_id(cell)), None)


def read_photo_column(path: Path, spectra: Iterable[Sample], heading: str) -> Iterator[Sample]:
    """Yield the photo that each of ``spectra`` names in the column ``heading``, with the other columns."""
    rows = [(sample.name, dict(sample.columns)) for sample in spectra]
    resolver = _PhotoResolver(path)
    resolver.select_base_directories(columns[heading] for _, columns in rows)
    return (resolver.create_sample(columns.pop(heading), columns, name) for name, columns in rows)


def read_photo_table(path: Path, no_spectra_reason: str) -> Iterator[Sample]:
    """Yield a sample for each row of the first sheet that names photos. Raise if no sheet does."""
    resolver = _PhotoResolver(path)
    longest_rows: list[list[str]] = []
    with path.open("rb") as stream:
        for sheet_index, sheet in enumerate(read_sheets(stream)):
            for is_photo in (has_photo_suffix, resolver.is_photo_id):
                if not (counts := _count_photo_cells(sheet.leading_cells, is_photo)):
                    continue
                header_index, column, names = _find_layout(sheet.leading_cells, counts, is_photo)
                with closing(_read_column(path, sheet_index, header_index, column)) as cells:
                    resolver.select_base_directories(cells)
                for row_number, row in _read_rows(sheet, header_index):
                    columns = {name: get_cell(row, index) for index, name in names.items()}
                    yield resolver.create_sample(get_cell(row, column), columns, f"row {row_number}")
                return
            longest_rows = max(longest_rows, sheet.leading_cells, key=len)
    default_reason = f"{no_spectra_reason} A table of photos needs a column of their paths."
    raise UnreadableInputError(_explain_missing_photos(path, longest_rows) or default_reason)


def _count_photo_cells(rows: list[list[str]], is_photo: Callable[[str], bool]) -> Counter[int]:
    """Count the photos that each column names. Identifiers must be distinct and fill a third of the rows."""
    if is_photo is has_photo_suffix:
        return Counter(index for row in rows for index, cell in enumerate(row) if is_photo(cell))
    cells = {(index, unescape_cell(cell)) for row in rows for index, cell in enumerate(row[:_MAX_ID_COLUMNS])}
    counts = Counter(index for index, cell in sorted(cells) if is_photo(cell))
    return Counter({index: count for index, count in counts.items() if 3 * count >= len(rows)})


def _find_layout(
    rows: list[list[str]], counts: Counter[int], is_photo: Callable[[str], bool]
) -> tuple[int | None, int, dict[int, str]]:
    """Return the header's row index (None with no header), the photo column, and the other columns' names."""
    column = counts.most_common(1)[0][0]
    start = next(index for index, row in enumerate(rows) if is_photo(unescape_cell(get_cell(row, column))))
    width = max(map(get_row_width, rows[start:]))
    # The header is the fullest row above the first photo: titles are shorter, and so are rows with no path.
    header_index = max(
        range(start), key=lambda i: (sum(map(bool, rows[i])), -i if width > 1 else i), default=None
    )
    header = rows[header_index] if header_index is not None else []
    width = max(width, get_row_width(header))
    names = make_unique_column_names(header + [""] * width, range(width))
    index_by_key = {names[index].casefold(): index for index, _ in counts.most_common() if index in names}
    preferred = [index_by_key[key] for key in _PATH_COLUMNS if key in index_by_key]
    if is_photo is not has_photo_suffix:  # plant numbers may match numbered photos too
        preferred += [
            index for key, index in index_by_key.items() if _PHOTO_HEADING.search(key) or key == "id"
        ]
    column = next(iter(preferred), column)
    del names[column]
    return header_index, column, names


def _read_rows(sheet: Sheet, header_index: int | None) -> Iterator[tuple[int, list[str]]]:
    for row_number, row in sheet.iter_rows(0) if header_index is None else sheet.iter_body_rows(header_index):
        cells = list(map(unescape_cell, row))
        if not is_summary_row(cell for cell in cells if not is_number(cell)):
            yield row_number, cells


def _read_column(path: Path, sheet_index: int, header_index: int | None, column: int) -> Generator[str]:
    """Yield a column's cells from a separate pass over the file, so that memory use stays constant."""
    with path.open("rb") as stream:
        sheet = next(islice(read_sheets(stream), sheet_index, None))
        yield from (get_cell(cells, column) for _, cells in _read_rows(sheet, header_index))


def _explain_missing_photos(path: Path, rows: list[list[str]]) -> str | None:
    """Return the cause for a file with too few numbers to be a table of spectra, if it is evident."""
    cells = [cell for row in rows for cell in row if cell.strip()]
    if 2 * sum(map(is_number, cells)) > len(cells):
        return None
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return "This is a text file, not a photo, a spectrum or a list of photos. Leave it out."
    if len(rows) <= 1:
        return "The table has a header but no rows. Add a row for each photo or spectrum."
    heading = next((cell.strip() for cell in rows[0] if _PHOTO_HEADING.search(cell)), None)
    return heading and (
        f"No cell of the column {heading!r} names a photo in or below the table's directory. "
        "Write each photo's path, with its suffix."
    )
