"""Listing, labelling and deletion of a project's photos or spectra."""

import json
from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection, Row
from typing import NamedTuple

from pydantic_core import from_json

from leafdx.projects import classes
from leafdx.projects.errors import ConflictError, NotFoundError
from leafdx.projects.project import Project

ENTITY_NAME = "photo or spectrum"
_IS_LISTED = "id IN (SELECT value FROM json_each(?))"


class Annotation(NamedTuple):
    """What the user has stated about an item: its classes, or its values by trait ID."""

    class_ids: Sequence[int] = ()
    values: Mapping[int, float] = {}

    @classmethod
    def from_row(cls, row: Row) -> Annotation:
        """``row`` has the columns of `annotated_items`, which are NULL if an outer join found no item."""
        values = from_json(row["trait_values"] or "{}")
        class_ids = sorted(from_json(row["class_ids"] or "[]"))
        return cls(class_ids, {int(trait_id): value for trait_id, value in values.items()})

    @property
    def is_empty(self) -> bool:
        return not self.class_ids and not self.values

    def is_equivalent(self, other: Annotation) -> bool:
        return (set(self.class_ids), self.values) == (set(other.class_ids), other.values)

    def format_label(self, class_names: Mapping[int, str]) -> str | None:
        return classes.join_class_names(class_names[class_id] for class_id in self.class_ids)


class Item(NamedTuple):
    id: int
    name: str
    label: str | None
    annotation: Annotation


def list_items(project: Project, class_id: int | None, limit: int = -1, offset: int = 0) -> list[Item]:
    """Return the items of a class, newest first; with None, the unlabelled items."""
    if class_id is None:
        return _select_items(project, "NOT is_example", (), limit, offset)
    condition = "id IN (SELECT item_id FROM item_labels WHERE class_id = ?)"
    return _select_items(project, condition, (class_id,), limit, offset)


def list_examples(project: Project, limit: int = -1, offset: int = 0) -> list[Item]:
    """Return the items that have a label or a value, newest first."""
    return _select_items(project, "is_example", (), limit, offset)


def list_unlabelled_ids(project: Project) -> list[int]:
    """Return the IDs in ascending order."""
    query = "SELECT id FROM annotated_items WHERE NOT is_example ORDER BY id"
    return [row["id"] for row in project.database.execute(query)]


def get_items(project: Project, item_ids: Sequence[int]) -> list[Item]:
    """Return the items of ``item_ids``, in that order. Raise if one does not exist."""
    found = {item.id: item for item in _select_items(project, _IS_LISTED, (json.dumps(item_ids),))}
    if len(found) < len(set(item_ids)):
        raise NotFoundError(ENTITY_NAME)
    return [found[item_id] for item_id in item_ids]


def get_item(project: Project, item_id: int) -> Item:
    return get_items(project, [item_id])[0]


def count_items(project: Project) -> tuple[int, int, int | None]:
    """Return the example count, the unlabelled count and the ID of the first example."""
    columns = "total(is_example), total(NOT is_example), min(CASE WHEN is_example THEN id END)"
    example_count, unlabelled_count, first_id = project.database.execute(
        f"SELECT {columns} FROM annotated_items"
    )[0]
    return int(example_count), int(unlabelled_count), first_id


def annotate_items(
    project: Project, item_ids: Sequence[int], annotation: Annotation, expected: Sequence[Annotation | None]
) -> list[Item]:
    """Give each item ``annotation``. If one differs from its ``expected`` annotation, none is changed."""
    with project.database.lock:
        stored_items = get_items(project, item_ids)
        with project.database.open_transaction() as db:
            annotation = annotation._replace(class_ids=classes.resolve_class_ids(db, annotation.class_ids))
            for item, expected_annotation in zip(stored_items, expected, strict=True):
                if expected_annotation and not item.annotation.is_equivalent(expected_annotation):
                    raise ConflictError("label_conflict", name=item.name)
                if not item.annotation.is_equivalent(annotation):
                    for table in ("item_labels", "item_values"):
                        db.execute(f"DELETE FROM {table} WHERE item_id = ?", (item.id,))
                    insert_annotation(db, item.id, annotation)
                is_reviewed = not annotation.is_empty
                db.execute("UPDATE results SET is_reviewed = ? WHERE item_id = ?", (is_reviewed, item.id))
        return get_items(project, item_ids)


def relabel_item(project: Project, item_id: int, label: str | None) -> Item:
    """Label an item by class name, and create the class if necessary. None removes the label."""
    with project.database.lock:
        get_item(project, item_id)
        class_ids = [] if label is None else classes.add_labels(project, [label])[label]
        return annotate_items(project, [item_id], Annotation(class_ids), [None])[0]


def insert_annotation(
    db: Connection, item_id: int, annotation: Annotation, upload_id: int | None = None
) -> None:
    for class_id in annotation.class_ids:
        db.execute("INSERT INTO item_labels VALUES (?, ?, ?)", (item_id, class_id, upload_id))
    for trait_id, value in annotation.values.items():
        statement = "INSERT INTO item_values SELECT ?, id, ?, ? FROM traits WHERE id = ?"
        if not db.execute(statement, (item_id, value, upload_id, trait_id)).rowcount:
            raise NotFoundError("trait")


def delete_items(project: Project, item_ids: Iterable[int], unlabelled_only: bool = False) -> int:
    """Delete items with their results and files, and return their number. Missing IDs are ignored."""
    condition = f"{_IS_LISTED} AND NOT is_example" if unlabelled_only else _IS_LISTED
    query = f"SELECT id, original FROM annotated_items WHERE {condition}"
    with project.database.lock:
        with project.database.open_transaction() as db:
            rows = db.execute(query, (json.dumps(list(item_ids)),)).fetchall()
            db.executemany("DELETE FROM items WHERE id = ?", ((row["id"],) for row in rows))
            digests = find_unreferenced_files(db, {row["original"] for row in rows})
        for digest in digests:
            project.originals.delete_file(digest)
    return len(rows)


def find_unreferenced_files(db: Connection, digests: Iterable[str]) -> list[str]:
    query = "SELECT 1 FROM items WHERE original = ?"
    return [digest for digest in digests if not db.execute(query, (digest,)).fetchone()]


def _select_items(
    project: Project, condition: str, parameters: Sequence[object], limit: int = -1, offset: int = 0
) -> list[Item]:
    query = f"""SELECT id, name, class_ids, trait_values FROM annotated_items WHERE {condition}
        ORDER BY id DESC LIMIT ? OFFSET ?"""
    with project.database.open_transaction() as db:
        class_names = classes.load_class_names(db)
        rows = db.execute(query, (*parameters, limit, offset)).fetchall()
    pairs = ((row, Annotation.from_row(row)) for row in rows)
    return [Item(row["id"], row["name"], each.format_label(class_names), each) for row, each in pairs]
