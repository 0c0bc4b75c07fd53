-- Copies a format 1 database, attached as `old`, into an empty format 2 database.
INSERT INTO classes (id, name, notes, advice) SELECT id, name, notes, advice FROM old.classes;

-- Format 1 recorded no uploads, so each table of spectra becomes one.
INSERT INTO uploads (key, name, created)
SELECT original, rtrim(rtrim(min(name), '0123456789'), '#'), min(added) FROM old.items
GROUP BY original HAVING count(*) > 1 ORDER BY min(id);

INSERT INTO items (id, fingerprint, original, name, plant, columns, added, upload_id)
SELECT id, fingerprint, original, name, plant, columns, added, (SELECT id FROM uploads WHERE key = original)
FROM old.items;

INSERT INTO item_labels (item_id, class_id) SELECT id, class_id FROM old.items WHERE class_id IS NOT NULL;
INSERT INTO axes SELECT * FROM old.axes;
INSERT INTO spectra SELECT * FROM old.spectra;

-- An item that was added together with its result can only have been labelled after it.
INSERT INTO results (id, item_id, revision, made, answer, is_reviewed)
SELECT result.id, item_id, revision, made,
    replace(answer, '"unknown_score": NaN', '"unknown_score": null'),  -- invalid JSON before SQLite 3.42
    class_id IS NOT NULL AND strftime('%s', made) - strftime('%s', added) <= 1
FROM old.results AS result LEFT JOIN old.items AS item ON item.id = item_id;

-- The ID of a deleted row is never reused.
DELETE FROM sqlite_sequence WHERE name IN (SELECT name FROM old.sqlite_sequence);
INSERT INTO sqlite_sequence SELECT * FROM old.sqlite_sequence;

-- Format 1 renamed classes within the answers, so any other name is that of a deleted class.
CREATE TEMPORARY TABLE answered_names AS
SELECT DISTINCT revision, key AS name FROM main.results, json_each(answer, '$.probabilities');

INSERT INTO classes (name, is_deleted)
SELECT DISTINCT name, 1 FROM answered_names WHERE name NOT IN (SELECT name FROM old.classes);

INSERT INTO model_classes SELECT revision, name, id FROM answered_names JOIN main.classes USING (name);

-- Last, so that no trigger changes the revision, which names the saved model.
INSERT INTO project (name, kind, created, revision) SELECT name, kind, created, revision FROM old.project;
