-- Version 2 of a project's database. Later releases must go on opening it: see docs/web-app.md.
PRAGMA application_id = 1818649720;  -- "lfdx"
PRAGMA user_version = 2;

CREATE TABLE project (
    name     TEXT NOT NULL,
    kind     TEXT NOT NULL CHECK (kind IN ('photos', 'spectra')),
    task     TEXT NOT NULL DEFAULT 'classes' CHECK (task IN ('classes', 'traits')),
    created  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    revision INTEGER NOT NULL DEFAULT 0  -- rises whenever what a model would learn changes
);

-- A deleted or merged class keeps its row, so that results and running uploads still resolve its ID.
CREATE TABLE classes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL,
    notes       TEXT NOT NULL DEFAULT '',
    advice      TEXT NOT NULL DEFAULT '',
    is_healthy  INTEGER,  -- NULL: inferred from the name
    is_deleted  INTEGER NOT NULL DEFAULT 0,
    merged_into INTEGER REFERENCES classes,
    upload_key  TEXT  -- of the upload that created it, if any
);
CREATE UNIQUE INDEX classes_by_name ON classes (name) WHERE NOT is_deleted;

CREATE TABLE traits (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE
);

-- The unit of undo: the files of one drop, which may arrive in several requests with one key.
CREATE TABLE uploads (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    key     TEXT NOT NULL UNIQUE,
    name    TEXT NOT NULL,  -- of its first file, or of that file's root directory
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);

-- One photo or one spectrum. It is an example once it has a label or a trait value.
CREATE TABLE items (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint TEXT NOT NULL UNIQUE,  -- SHA-256 of a photo's file, or of a spectrum's wavelengths and values
    original    TEXT NOT NULL,         -- SHA-256 of the file that it came in, which is that file's name
    name        TEXT NOT NULL,         -- as uploaded; only ever shown
    plant       TEXT,                  -- items of one plant stay on one side of every split
    columns     TEXT NOT NULL DEFAULT '{}',  -- JSON: the other columns of its table
    added       TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    upload_id   INTEGER REFERENCES uploads ON DELETE SET NULL
);
CREATE INDEX items_by_original ON items (original);
CREATE INDEX items_by_upload ON items (upload_id);

-- A leaf with several diseases has several rows.
CREATE TABLE item_labels (
    item_id   INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    class_id  INTEGER NOT NULL REFERENCES classes,
    upload_id INTEGER REFERENCES uploads ON DELETE SET NULL,  -- the upload that supplied the label, if any
    PRIMARY KEY (item_id, class_id)
) WITHOUT ROWID;
CREATE INDEX item_labels_by_class ON item_labels (class_id);
CREATE INDEX item_labels_by_upload ON item_labels (upload_id);

CREATE TABLE item_values (
    item_id   INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    trait_id  INTEGER NOT NULL REFERENCES traits ON DELETE CASCADE,
    value     REAL NOT NULL,
    upload_id INTEGER REFERENCES uploads ON DELETE SET NULL,
    PRIMARY KEY (item_id, trait_id)
) WITHOUT ROWID;
CREATE INDEX item_values_by_trait ON item_values (trait_id);
CREATE INDEX item_values_by_upload ON item_values (upload_id);

-- Each item with its JSON list of class IDs, and its JSON object of values by trait ID.
CREATE VIEW annotated_items AS SELECT *,
    (SELECT json_group_array(class_id) FROM item_labels WHERE item_id = items.id) AS class_ids,
    (SELECT json_group_object(CAST(trait_id AS TEXT), json(printf('%!.17g', value))) FROM item_values
        WHERE item_id = items.id) AS trait_values,
    EXISTS (SELECT 1 FROM item_labels WHERE item_id = items.id)
        OR EXISTS (SELECT 1 FROM item_values WHERE item_id = items.id) AS is_example
FROM items;

-- Spectra are kept as they were read, so that a label never depends on reading a file again.
CREATE TABLE axes (
    id          INTEGER PRIMARY KEY,
    wavelengths BLOB NOT NULL UNIQUE  -- nm, ascending; little-endian float64
);
CREATE TABLE spectra (
    item_id    INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    axis_id    INTEGER NOT NULL REFERENCES axes,
    readings   BLOB NOT NULL,  -- little-endian float64
    quantity   TEXT NOT NULL,
    instrument TEXT NOT NULL
);

-- An answer names classes as its model did; `model_classes` maps those names to IDs.
CREATE TABLE results (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    item_id     INTEGER REFERENCES items ON DELETE CASCADE,  -- NULL for an input that could not be read
    revision    INTEGER NOT NULL,  -- that the answering model had learned
    made        TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    answer      TEXT NOT NULL,  -- JSON: the columns of a results table, and the probabilities
    issues      TEXT NOT NULL DEFAULT '[]',  -- JSON: the code and the values of each sentence of its note
    is_reviewed INTEGER NOT NULL DEFAULT 0   -- whether the item was labelled after this answer
);
CREATE INDEX results_by_item ON results (item_id);

CREATE TABLE model_classes (
    revision INTEGER NOT NULL,
    name     TEXT NOT NULL,
    class_id INTEGER NOT NULL REFERENCES classes,
    PRIMARY KEY (revision, name)
) WITHOUT ROWID;

-- A picture of leaves to measure. Its file is in sheets/, unless it could not be read.
CREATE TABLE sheets (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL,
    sha256       TEXT NOT NULL,
    version      INTEGER NOT NULL DEFAULT 0,  -- rises with each change, which detects conflicting edits
    is_corrected INTEGER NOT NULL DEFAULT 0,  -- whether the user has corrected or checked the masks
    measurement  TEXT NOT NULL,  -- JSON: the settings, the size, the scale and the rows of `measure`
    masks        BLOB NOT NULL,  -- .npz: a JSON record for each leaf, then each leaf's labels as uint8
    UNIQUE (name, sha256)
);

-- The masks learned from the corrected sheets. The model file is in sheets/.
CREATE TABLE mask_model (
    id             INTEGER PRIMARY KEY CHECK (id = 1),
    sha256         TEXT NOT NULL,
    summary        TEXT NOT NULL,  -- JSON: the errors of the taught and of the built-in masks
    sheet_versions TEXT NOT NULL   -- JSON: the ID and version of each sheet that it learned from
);

CREATE TRIGGER label_added AFTER INSERT ON item_labels
BEGIN UPDATE project SET revision = revision + 1; END;

CREATE TRIGGER label_removed AFTER DELETE ON item_labels
BEGIN UPDATE project SET revision = revision + 1; END;

CREATE TRIGGER value_added AFTER INSERT ON item_values
BEGIN UPDATE project SET revision = revision + 1; END;

CREATE TRIGGER value_removed AFTER DELETE ON item_values
BEGIN UPDATE project SET revision = revision + 1; END;

CREATE TRIGGER class_changed AFTER UPDATE OF name, is_healthy ON classes
WHEN (NEW.name IS NOT OLD.name OR NEW.is_healthy IS NOT OLD.is_healthy)
    AND EXISTS (SELECT 1 FROM item_labels WHERE class_id = NEW.id)
BEGIN UPDATE project SET revision = revision + 1; END;
