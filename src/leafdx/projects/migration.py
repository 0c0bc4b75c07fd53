"""Migration of a format 1 database. One atomic rename completes it, so a kill leaves either format whole."""

import secrets
from pathlib import Path

from leafdx.projects.database import Database, read_script
from leafdx.projects.permissions import PRIVATE_FILE_MODE, write_private_file
from leafdx.runtime.atomic_files import translate_write_errors

BACKUP_FILENAME = "project.format-1.sqlite"


def migrate_format_1(path: Path) -> None:
    """Copy the database at ``path`` to `BACKUP_FILENAME`, then replace it with its format 2 equivalent."""
    backup_path = path.with_name(BACKUP_FILENAME)
    write_private_file(backup_path, path.read_bytes())
    migrated = Database(path.with_name(f".leafdx-{secrets.token_hex(6)}.sqlite"))
    with translate_write_errors(path):
        try:
            migrated.path.touch(PRIVATE_FILE_MODE)
            migrated.create_schema()
            with migrated.open_transaction() as db:
                db.execute("ATTACH ? AS old", (str(backup_path),))
                db.executescript(f"BEGIN; {read_script('migrate_format_1.sql')} COMMIT;")
            migrated.path.replace(path)
        finally:
            migrated.path.unlink(missing_ok=True)
