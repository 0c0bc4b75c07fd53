"""The record of what each upload added, and its undoing."""

import secrets
from sqlite3 import Connection
from typing import NamedTuple

from leafdx.projects import items
from leafdx.projects.database import insert_row
from leafdx.projects.project import Project

_SELECT_UPLOADS = """SELECT * FROM (SELECT id, name, created,
    (SELECT count(*) FROM items WHERE upload_id = uploads.id) AS added_count,
    (SELECT count(*) FROM items WHERE upload_id IS NOT uploads.id AND id IN (
        SELECT item_id FROM item_labels WHERE upload_id = uploads.id
        UNION SELECT item_id FROM item_values WHERE upload_id = uploads.id)) AS labelled_count
    FROM uploads) WHERE added_count + labelled_count > 0 ORDER BY id DESC LIMIT ?"""


class UploadRecord(NamedTuple):
    id: int
    name: str
    created_at: str
    added_count: int  # the items that it added, and that still exist
    labelled_count: int  # the earlier items that it labelled


def generate_upload_key() -> str:
    return secrets.token_hex(12)


def get_or_create_upload_id(db: Connection, key: str, file_name: str) -> int:
    if row := db.execute("SELECT id FROM uploads WHERE key = ?", (key,)).fetchone():
        return row["id"]
    return insert_row(db, "INSERT INTO uploads (key, name) VALUES (?, ?)", key, file_name.split("/")[0])


def list_uploads(project: Project, limit: int) -> list[UploadRecord]:
    """Return the uploads that can be undone, newest first."""
    return [UploadRecord(*row) for row in project.database.execute(_SELECT_UPLOADS, limit)]


def undo_upload(project: Project, upload_id: int) -> None:
    """Delete the items that an upload added, its labels of earlier items, and its classes that are empty."""
    with project.database.lock:
        (key,) = project.database.fetch_row("upload", "SELECT key FROM uploads WHERE id = ?", upload_id)
        rows = project.database.execute("SELECT id FROM items WHERE upload_id = ?", upload_id)
        items.delete_items(project, [row["id"] for row in rows])
        with project.database.open_transaction() as db:
            for table in ("item_labels", "item_values"):
                db.execute(f"DELETE FROM {table} WHERE upload_id = ?", (upload_id,))
            is_empty = "notes || advice = '' AND id NOT IN (SELECT class_id FROM item_labels)"
            db.execute(f"UPDATE classes SET is_deleted = 1 WHERE upload_key = ? AND {is_empty}", (key,))
            db.execute("DELETE FROM uploads WHERE id = ?", (upload_id,))
