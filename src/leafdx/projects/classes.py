"""A project's classes, with the user's notes and advice."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from typing import Any, NamedTuple

from leafdx.data.labels import get_label_key, is_healthy, split_labels
from leafdx.projects.database import insert_row
from leafdx.projects.errors import ConflictError, NotFoundError, ProjectError, require_expected_value
from leafdx.projects.project import Project, validate_name

_SELECT_CLASSES = """SELECT id, name, notes, advice, is_healthy,
    (SELECT count(*) FROM item_labels WHERE class_id = classes.id) FROM classes WHERE NOT is_deleted"""


class ClassRecord(NamedTuple):
    id: int
    name: str
    notes: str
    advice: str
    is_healthy: bool
    example_count: int


def list_classes(project: Project) -> list[ClassRecord]:
    """Return the classes in order of creation."""
    return [_decode_class(*row) for row in project.database.execute(f"{_SELECT_CLASSES} ORDER BY id")]


def get_class(project: Project, class_id: int) -> ClassRecord:
    return _decode_class(*project.database.fetch_row("class", f"{_SELECT_CLASSES} AND id = ?", class_id))


def list_healthy_names(project: Project) -> list[str]:
    return [record.name for record in list_classes(project) if record.is_healthy]


def load_class_names(db: Connection) -> dict[int, str]:
    return dict(db.execute("SELECT id, name FROM classes WHERE NOT is_deleted").fetchall())


def join_class_names(names: Iterable[str]) -> str | None:
    """Return the label of a leaf with all the classes ``names``, or None if there is none."""
    return "+".join(sorted(names, key=get_label_key)) or None


def get_or_create_label_ids(
    db: Connection, labels: Iterable[str], upload_key: str | None
) -> dict[str, list[int]]:
    """Return the class IDs of each label. A name that matches no class's label key creates a class.

    A label such as ``rust+scab`` is split as in `train`, unless a class has that whole name.
    """
    labels, names = list(dict.fromkeys(labels)), load_class_names(db)
    ids_by_key = {get_label_key(name): class_id for class_id, name in names.items()}
    parts_by_label = split_labels([*names.values(), *labels]) if any("+" in each for each in labels) else {}

    def get_or_create_class_id(name: str) -> int:
        if (key := get_label_key(name := validate_name(name, "class"))) not in ids_by_key:
            statement = "INSERT INTO classes (name, upload_key) VALUES (?, ?)"
            ids_by_key[key] = insert_row(db, statement, name, upload_key)
        return ids_by_key[key]

    def get_parts(label: str) -> tuple[str, ...]:
        return (label,) if get_label_key(label) in ids_by_key else parts_by_label.get(label, (label,))

    return {label: list(map(get_or_create_class_id, get_parts(label))) for label in labels}


def resolve_class_ids(db: Connection, class_ids: Iterable[int]) -> list[int]:
    """Return the sorted IDs of one leaf's classes, following merges. Raise if a class is deleted."""
    query = """SELECT id, name, is_healthy, is_deleted FROM classes
        WHERE id = (SELECT coalesce(merged_into, id) FROM classes WHERE id = ?)"""
    rows = {}
    for class_id in class_ids:
        if (row := db.execute(query, (class_id,)).fetchone()) is None:
            raise NotFoundError("class")
        if row["is_deleted"]:
            raise ConflictError("class_deleted", name=row["name"])
        rows[row["id"]] = row
    healthy_names = [
        row["name"] for row in rows.values() if _is_class_healthy(row["name"], row["is_healthy"])
    ]
    if healthy_names and len(rows) > 1:
        raise ProjectError("healthy_with_disease", name=healthy_names[0])
    return sorted(rows)


def add_labels(
    project: Project, labels: Iterable[str], upload_key: str | None = None
) -> dict[str, list[int]]:
    """Create the classes that ``labels`` name, and return the class IDs of each label."""
    project.require_task("classes")
    with project.database.open_transaction() as db:
        return get_or_create_label_ids(db, labels, upload_key)


def add_class(project: Project, name: str) -> ClassRecord:
    return get_class(project, add_labels(project, [name])[name][-1])


def update_class(
    project: Project, class_id: int, changes: Mapping[str, Any], expected: Mapping[str, Any]
) -> ClassRecord:
    """Set the fields of `ClassRecord` in ``changes``, unless one no longer has its ``expected`` value."""
    changes = dict(changes)
    with project.database.lock:
        record = get_class(project, class_id)
        if "name" in changes:
            changes["name"] = validate_name(changes["name"], "class")
            _require_unused_name(project, class_id, changes["name"])
        for field, value in changes.items():
            require_expected_value(field, getattr(record, field), expected.get(field), value)
        columns = ("name", "notes", "advice", "is_healthy")
        assignments = ", ".join(f"{column} = coalesce(?, {column})" for column in columns)
        statement = f"UPDATE classes SET {assignments} WHERE id = ?"
        project.database.execute(statement, *map(changes.get, columns), class_id)
        return get_class(project, class_id)


def merge_class(project: Project, source_id: int, target_id: int) -> ClassRecord:
    """Move the examples, results, notes and advice of the class ``source_id`` to ``target_id``."""
    if source_id == target_id:
        raise ProjectError("same_class")
    with project.database.lock:
        source, target = get_class(project, source_id), get_class(project, target_id)
        notes, advice = (
            "\n\n".join(dict.fromkeys(filter(None, texts)))
            for texts in ((target.notes, source.notes), (target.advice, source.advice))
        )
        ids = {"source": source_id, "target": target_id}
        with project.database.open_transaction() as db:
            db.execute("UPDATE classes SET notes = ?, advice = ? WHERE id = ?", (notes, advice, target_id))
            db.execute("UPDATE classes SET merged_into = :target WHERE :source IN (id, merged_into)", ids)
            labels = "SELECT item_id, :target, upload_id FROM item_labels WHERE class_id = :source"
            db.execute(f"INSERT OR IGNORE INTO item_labels {labels}", ids)
            _mark_deleted(db, source_id)
        return get_class(project, target_id)


def delete_class(project: Project, class_id: int) -> None:
    """Delete a class. Its items lose this label."""
    get_class(project, class_id)
    with project.database.open_transaction() as db:
        _mark_deleted(db, class_id)


def _mark_deleted(db: Connection, class_id: int) -> None:
    db.execute("DELETE FROM item_labels WHERE class_id = ?", (class_id,))
    db.execute("UPDATE classes SET is_deleted = 1, notes = '', advice = '' WHERE id = ?", (class_id,))


def _require_unused_name(project: Project, class_id: int, name: str) -> None:
    for other in list_classes(project):
        if other.id != class_id and get_label_key(other.name) == get_label_key(name):
            raise ProjectError("class_name_taken", name=other.name, class_id=other.id)


def _is_class_healthy(name: str, stored_flag: int | None) -> bool:
    return is_healthy(name) if stored_flag is None else bool(stored_flag)


def _decode_class(
    class_id: int, name: str, notes: str, advice: str, stored_flag: int | None, example_count: int
) -> ClassRecord:
    return ClassRecord(class_id, name, notes, advice, _is_class_healthy(name, stored_flag), example_count)
