"""Conversion between samples and a project's stored items."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Literal, NamedTuple

import numpy as np

from leafdx.data.samples import Sample, Spectrum, get_file_name
from leafdx.evaluation.duplicates.exact import compute_content_hash
from leafdx.projects import classes, items, traits
from leafdx.projects.database import insert_row
from leafdx.projects.errors import NotFoundError
from leafdx.projects.items import Annotation
from leafdx.projects.project import Project
from leafdx.projects.upload_history import get_or_create_upload_id

type StoreOutcome = Literal["added", "duplicate", "conflict"]  # "conflict" keeps its earlier annotation
_STORED_DTYPE = "<f8"


class StoredSample(NamedTuple):
    sample: Sample
    item_id: int
    outcome: StoreOutcome


class TrainingSnapshot(NamedTuple):
    revision: int
    samples: list[Sample]
    class_ids: dict[str, int]  # by name, for the classes that have examples
    healthy_classes: list[str]


def store_samples(
    project: Project,
    content: bytes,
    samples: Sequence[Sample],
    upload_key: str,
    known_labels: Mapping[str, Sequence[int]] | None = None,
) -> list[StoredSample]:
    """Store an uploaded file and its readable ``samples`` in one transaction.

    ``known_labels`` holds the class IDs of labels that the client addressed by ID, and so survives a rename.
    """
    if not samples:
        return []
    known_labels, labels = known_labels or {}, dict.fromkeys(s.label for s in samples if s.label)
    with project.database.open_transaction() as db:
        ids_by_label = classes.get_or_create_label_ids(
            db, [each for each in labels if each not in known_labels], upload_key
        )
        class_ids = {
            label: classes.resolve_class_ids(db, known_labels.get(label) or ids_by_label[label])
            for label in labels
        }
        digest, stored_samples = project.originals.store_file(content), []
        upload_id = get_or_create_upload_id(db, upload_key, get_file_name(samples[0].name))
        trait_ids = {name: trait_id for trait_id, name in traits.load_trait_names(db).items()}
        for sample in samples:
            values = {trait_ids[name]: value for name, value in sample.targets.items() if name in trait_ids}
            annotation = Annotation(class_ids.get(sample.label or "", ()), values)
            stored_samples.append(
                StoredSample(sample, *_store_sample(db, digest, sample, annotation, upload_id))
            )
        if items.find_unreferenced_files(db, [digest]):
            project.originals.delete_file(digest)
    return stored_samples


def load_samples(project: Project, item_ids: Sequence[int]) -> dict[int, Sample]:
    """Return the samples of those ``item_ids`` that exist, by ascending ID."""
    return _select_samples(project, "id IN (SELECT value FROM json_each(?))", json.dumps(item_ids))


def load_sample(project: Project, item_id: int) -> Sample:
    if samples := load_samples(project, [item_id]):
        return samples[item_id]
    raise NotFoundError(items.ENTITY_NAME)


def load_examples(project: Project) -> dict[int, Sample]:
    return _select_samples(project, "is_example")


def load_training_snapshot(project: Project) -> TrainingSnapshot:
    """Return the current revision with its examples and classes, read atomically."""
    with project.database.lock:
        records = [record for record in classes.list_classes(project) if record.example_count]
        return TrainingSnapshot(
            project.revision,
            list(load_examples(project).values()),
            {record.name: record.id for record in records},
            [record.name for record in records if record.is_healthy],
        )


def _store_sample(
    db: Connection, digest: str, sample: Sample, annotation: Annotation, upload_id: int
) -> tuple[int, StoreOutcome]:
    scan = sample.source if isinstance(sample.source, Spectrum) else None
    fingerprint = compute_content_hash(scan) if scan else digest
    if row := db.execute("SELECT * FROM annotated_items WHERE fingerprint = ?", (fingerprint,)).fetchone():
        return row["id"], _update_duplicate(db, row, sample, annotation, upload_id)
    item_id = insert_row(
        db,
        """INSERT INTO items (fingerprint, original, name, plant, columns, upload_id)
        VALUES (?, ?, ?, ?, ?, ?)""",
        *(fingerprint, digest, sample.name, sample.group, json.dumps(dict(sample.columns)), upload_id),
    )
    items.insert_annotation(db, item_id, annotation, upload_id)
    if scan:
        axis, readings = (array.astype(_STORED_DTYPE).tobytes() for array in (scan.wavelengths, scan.values))
        db.execute("INSERT OR IGNORE INTO axes (wavelengths) VALUES (?)", (axis,))
        statement = "INSERT INTO spectra SELECT ?, id, ?, ?, ? FROM axes WHERE wavelengths = ?"
        db.execute(statement, (item_id, readings, scan.quantity, scan.instrument, axis))
    return item_id, "added"


def _update_duplicate(
    db: Connection, row: Row, sample: Sample, annotation: Annotation, upload_id: int
) -> StoreOutcome:
    """Give the item ``row`` the quantity of ``sample``, and the part of ``annotation`` that it lacks."""
    if isinstance(sample.source, Spectrum) and sample.source.quantity != "not stated":
        statement = "UPDATE spectra SET quantity = :quantity WHERE item_id = :id AND quantity != :quantity"
        if db.execute(statement, {"quantity": sample.source.quantity, "id": row["id"]}).rowcount:
            db.execute("UPDATE project SET revision = revision + 1")
    stored = Annotation.from_row(row)
    labels_differ = stored.class_ids and annotation.class_ids and stored.class_ids != annotation.class_ids
    if labels_differ or any(
        stored.values.get(key, value) != value for key, value in annotation.values.items()
    ):
        return "conflict"
    new_values = {key: value for key, value in annotation.values.items() if key not in stored.values}
    if (missing := Annotation(() if stored.class_ids else annotation.class_ids, new_values)).is_empty:
        return "duplicate"
    items.insert_annotation(db, row["id"], missing, upload_id)
    if stored.is_empty:
        db.execute("UPDATE items SET plant = ? WHERE id = ?", (sample.group, row["id"]))
    return "added"


def _select_samples(project: Project, condition: str, *parameters: object) -> dict[int, Sample]:
    query = f"SELECT * FROM annotated_items LEFT JOIN spectra ON item_id = id WHERE {condition} ORDER BY id"
    with project.database.open_transaction() as db:
        axes = {key: np.frombuffer(blob, _STORED_DTYPE) for key, blob in db.execute("SELECT * FROM axes")}
        class_names, trait_names = classes.load_class_names(db), traits.load_trait_names(db)
        rows = db.execute(query, parameters).fetchall()

    def decode_sample(row: Row) -> Sample:
        if project.kind == "photos":
            source: Path | Spectrum = project.originals.get_path(row["original"])
        else:
            values = np.frombuffer(row["readings"], _STORED_DTYPE)
            source = Spectrum(axes[row["axis_id"]], values, row["quantity"], row["instrument"])
        annotation = Annotation.from_row(row)
        targets = {trait_names[trait_id]: value for trait_id, value in sorted(annotation.values.items())}
        label = annotation.format_label(class_names)
        return Sample(row["name"], source, label, row["plant"], json.loads(row["columns"]), targets=targets)

    return {row["id"]: decode_sample(row) for row in rows}
