"""The table `sheets`, and the files of its pictures."""

import json
from dataclasses import asdict, dataclass, field
from sqlite3 import Row
from typing import NamedTuple

from leafdx.data.leaf_measurements import LeafMeasurement
from leafdx.data.results import Status
from leafdx.evaluation.duplicates.exact import compute_content_hash
from leafdx.photos.sheets.scale import Scale
from leafdx.projects.database import insert_row
from leafdx.projects.errors import ConflictError, ProjectError
from leafdx.projects.project import OriginalFileStore, Project
from leafdx.projects.sheets.leaves import SheetLeaf, decode_leaves, encode_leaves

MAX_SHEET_COUNT = 5000  # in one project
_ENTITY_NAME = "sheet"
_SHEET_COLUMNS = "id, name, sha256, version, is_corrected, measurement"


@dataclass(frozen=True)
class SheetSettings:
    dpi: float | None = None
    reference_cm2: float | None = None
    grades: tuple[float, ...] = (1, 5, 10, 15)


@dataclass(frozen=True)
class SheetMeasurement:
    """The column `measurement`. An unreadable file has one row, and neither a size nor a scale."""

    settings: SheetSettings
    model_digest: str | None  # of the learned masks that found the leaves; None for the built-in ones
    rows: list[LeafMeasurement]
    size: tuple[int, int] = (0, 0)
    scale: Scale = field(default_factory=lambda: Scale(None, ""))


class Sheet(NamedTuple):
    id: int
    name: str
    sha256: str
    version: int
    is_corrected: bool
    measurement: SheetMeasurement


class SheetSummary(NamedTuple):
    id: int
    name: str
    version: int
    is_corrected: bool
    status: Status  # of the first row
    leaf_count: int
    has_scale: bool
    model_digest: str | None


def get_file_store(project: Project) -> OriginalFileStore:
    return OriginalFileStore(project.database.path.parent / "sheets", project.derived_path / "sheets")


def list_sheet_summaries(project: Project) -> list[SheetSummary]:
    """Return the sheets, newest first, without decoding their rows."""
    query = """
        SELECT id, name, version, is_corrected, json_extract(measurement, '$.rows[0].status'),
            json_array_length(measurement, '$.rows') * (json_type(measurement, '$.rows[0].leaf') = 'integer'),
            json_type(measurement, '$.scale.pixel_area_cm2') != 'null',
            json_extract(measurement, '$.model_digest')
        FROM sheets ORDER BY id DESC"""
    return [SheetSummary(*row) for row in project.database.execute(query)]


def list_sheets(project: Project) -> list[Sheet]:
    """Return the sheets, oldest first."""
    return list(
        map(_decode_sheet, project.database.execute(f"SELECT {_SHEET_COLUMNS} FROM sheets ORDER BY id"))
    )


def get_sheet(project: Project, sheet_id: int, expected_version: int | None = None) -> Sheet:
    """Raise `ConflictError` if ``expected_version`` is given and is not the stored one."""
    query = f"SELECT {_SHEET_COLUMNS} FROM sheets WHERE id = ?"
    sheet = _decode_sheet(project.database.fetch_row(_ENTITY_NAME, query, sheet_id))
    if expected_version not in (None, sheet.version):
        raise ConflictError("sheet_conflict", name=sheet.name)
    return sheet


def find_sheet(project: Project, name: str, content: bytes) -> Sheet | None:
    query = f"SELECT {_SHEET_COLUMNS} FROM sheets WHERE name = ? AND sha256 = ?"
    return next(
        map(_decode_sheet, project.database.execute(query, name, compute_content_hash(content))), None
    )


def load_leaves(project: Project, sheet_id: int) -> list[SheetLeaf]:
    query = "SELECT masks FROM sheets WHERE id = ?"
    return decode_leaves(project.database.fetch_row(_ENTITY_NAME, query, sheet_id)[0])


def require_capacity(project: Project, new_count: int) -> None:
    if project.database.fetch_value("SELECT count(*) FROM sheets") + new_count > MAX_SHEET_COUNT:
        raise ProjectError("too_many_sheets", limit=MAX_SHEET_COUNT)


def insert_sheet(
    project: Project, name: str, content: bytes, measurement: SheetMeasurement, leaves: list[SheetLeaf]
) -> int:
    """Store a sheet, in place of any unreadable file of that name. An unreadable file is not kept."""
    masks, digest = encode_leaves(leaves), compute_content_hash(content)
    with project.database.open_transaction() as db:
        db.execute(
            "DELETE FROM sheets WHERE name = ? AND json_extract(measurement, '$.size[0]') = 0", (name,)
        )
        if existing := db.execute(
            "SELECT id FROM sheets WHERE name = ? AND sha256 = ?", (name, digest)
        ).fetchone():
            return existing[0]  # from a simultaneous upload
        if all(measurement.size):
            get_file_store(project).store_file(content)
        statement = "INSERT INTO sheets (name, sha256, measurement, masks) VALUES (?, ?, ?, ?)"
        return insert_row(db, statement, name, digest, json.dumps(asdict(measurement)), masks)


def update_sheet(
    project: Project, sheet: Sheet, measurement: SheetMeasurement, leaves: list[SheetLeaf], is_corrected: bool
) -> None:
    """Raise `ConflictError` if the sheet has changed since ``sheet`` was read."""
    values = is_corrected, json.dumps(asdict(measurement)), encode_leaves(leaves), sheet.id
    assignments = "version = version + 1, is_corrected = ?, measurement = ?, masks = ?"
    with project.database.lock:
        get_sheet(project, sheet.id, sheet.version)
        project.database.execute(f"UPDATE sheets SET {assignments} WHERE id = ?", *values)


def delete_sheet(project: Project, sheet_id: int, expected_version: int | None) -> None:
    with project.database.lock:
        digest = get_sheet(project, sheet_id, expected_version).sha256
        project.database.execute("DELETE FROM sheets WHERE id = ?", sheet_id)
        if not project.database.execute("SELECT 1 FROM sheets WHERE sha256 = ?", digest):
            get_file_store(project).delete_file(digest)


def _decode_sheet(row: Row) -> Sheet:
    record = json.loads(row["measurement"])
    measurement = SheetMeasurement(
        SheetSettings(**record["settings"] | {"grades": tuple(record["settings"]["grades"])}),
        record["model_digest"],
        [LeafMeasurement(**each) for each in record["rows"]],
        tuple(record["size"]),
        Scale(**record["scale"]),
    )
    return Sheet(
        row["id"], row["name"], row["sha256"], row["version"], bool(row["is_corrected"]), measurement
    )
