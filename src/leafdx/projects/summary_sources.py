"""The tables that the web app summarises: a project's results, its measurements, or uploaded files."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from leafdx.data.leaf_measurements import MEASUREMENT_COLUMNS
from leafdx.data.positions import POSITION_COLUMNS
from leafdx.data.results import RESULT_COLUMNS
from leafdx.data.samples import Sample
from leafdx.inputs.in_memory import DataFramePath
from leafdx.projects import results, sample_store
from leafdx.projects.downloads import export_results_table
from leafdx.projects.errors import ProjectError
from leafdx.projects.project import Project
from leafdx.projects.sheets import store
from leafdx.projects.sheets.downloads import export_measurement_table
from leafdx.projects.uploads import Upload
from leafdx.surveys.locations import SampleLocator
from leafdx.surveys.result_tables import get_heading_key, read_result_tables

SummarySource = Literal["results", "measurements", "tables"]
MAX_TABLE_COUNT, MAX_TABLE_MEGABYTES = 20, 50  # of one request's uploaded tables, together
_MAX_FOLDER_DEPTH = 6
_SAMPLED_ROW_COUNT, _EXAMPLE_COUNT = 2000, 3
_NON_GROUPING_COLUMNS = frozenset({*RESULT_COLUMNS, *MEASUREMENT_COLUMNS, *POSITION_COLUMNS, "your_label"})


class GroupingColumn(NamedTuple):
    name: str
    examples: list[str]  # its first distinct values


def collect_tables(
    project: Project, source: SummarySource, uploads: Sequence[Upload], location: bool
) -> list[Path]:
    """Return virtual files. ``location`` adds the EXIF position and time of the project's photos."""
    if source == "tables":
        return _read_uploaded_tables(uploads)
    export_table = _export_results if source == "results" else _export_measurements
    return [_create_virtual_file(f"{source}.csv", export_table(project, location))]


def list_grouping_columns(paths: Sequence[Path]) -> list[GroupingColumn]:
    """Return the columns that all tables have, apart from those that leafdx computes."""
    values_by_key: dict[str, tuple[str, dict[str, None]]] = {}
    shared_keys: set[str] | None = None
    for path in paths:
        for table in read_result_tables(path):
            rows = [cells for _, cells in islice(table.rows, _SAMPLED_ROW_COUNT)]
            columns = {
                name: [cells[index] for cells in rows if index < len(cells)]
                for index, name in enumerate(table.headings)
            }
            inputs = (
                columns[table.headings[index]] if (index := table.find_index("input")) is not None else []
            )
            if "folder_1" not in columns:  # `summarise` derives these two
                columns.setdefault("folder", [Path(name.replace("\\", "/")).parent.name for name in inputs])
            if len(paths) > 1:
                columns.setdefault("table", [path.stem])
            for name, cells in columns.items():
                values_by_key.setdefault(get_heading_key(name), (name, {}))[1].update(
                    dict.fromkeys(filter(None, cells))
                )
            names = (name for name in columns if not name.startswith("predicted_"))
            keys = set(map(get_heading_key, names)) - _NON_GROUPING_COLUMNS
            shared_keys = keys if shared_keys is None else shared_keys & keys
    return [
        GroupingColumn(name, list(islice(values, _EXAMPLE_COUNT)))
        for key, (name, values) in values_by_key.items()
        if key in (shared_keys or ()) and values
    ]


def _read_uploaded_tables(uploads: Sequence[Upload]) -> list[Path]:
    byte_count = sum(upload.stream.seek(0, 2) for upload in uploads)
    if not 0 < len(uploads) <= MAX_TABLE_COUNT or byte_count > MAX_TABLE_MEGABYTES * 10**6:
        raise ProjectError("table_limits", count=MAX_TABLE_COUNT, megabytes=MAX_TABLE_MEGABYTES)
    paths: dict[bytes, Path] = {}  # a file that is chosen twice counts once
    for upload in uploads:
        paths.setdefault(content := upload.read_bytes(), _create_virtual_file(upload.name, content))
    return list(paths.values())


def _create_virtual_file(name: str, content: bytes) -> Path:
    path = DataFramePath(name)
    path.content = content
    return path


def _export_results(project: Project, location: bool) -> bytes:
    with project.database.lock:
        saved_results = results.list_results(project)[::-1]
        item_ids = [saved.item_id for saved in saved_results if location and saved.item_id]
        sources = {key: each.source for key, each in sample_store.load_samples(project, item_ids).items()}
    if not saved_results:
        raise ProjectError("no_results")
    rows = [saved.corrected_result for saved in saved_results]
    samples = [
        Sample(row.input, sources.get(saved.item_id or 0), columns=row.columns)
        for saved, row in zip(saved_results, rows, strict=True)
    ]
    pairs = zip(rows, _derive_columns(samples, location and project.kind == "photos"), strict=True)
    return export_results_table([replace(row, columns=sample.columns) for row, sample in pairs], "csv")


def _export_measurements(project: Project, location: bool) -> bytes:
    if not (sheets := store.list_sheets(project)):
        raise ProjectError("no_sheets")
    samples = [Sample(sheet.name, store.get_file_store(project).get_path(sheet.sha256)) for sheet in sheets]
    rows = [
        replace(row, columns=sample.columns)
        for sheet, sample in zip(sheets, _derive_columns(samples, location), strict=True)
        for row in sheet.measurement.rows
    ]
    return export_measurement_table(rows, "csv")


def _derive_columns(samples: list[Sample], location: bool) -> list[Sample]:
    """Add ``folder_1``, ``folder_2``, ... for the directories of each uploaded path, from the outermost."""

    def add_folder_columns(sample: Sample) -> Sample:
        directories = PurePosixPath(sample.name).parent.parts[:_MAX_FOLDER_DEPTH]
        columns = {f"folder_{depth}": name for depth, name in enumerate(directories, 1)}
        return replace(sample, columns={**columns, **sample.columns})

    extended = map(add_folder_columns, samples)
    return list(SampleLocator().locate_samples(extended) if location else extended)
