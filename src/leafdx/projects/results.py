"""A project's saved results."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from sqlite3 import Connection, Row
from typing import NamedTuple

from pydantic_core import from_json

from leafdx.data.issues import Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.results import Result
from leafdx.inference.result_formatting import format_result
from leafdx.projects.class_resolution import ClassResolver, ResolvedClass
from leafdx.projects.database import insert_row
from leafdx.projects.errors import NotFoundError
from leafdx.projects.items import Annotation
from leafdx.projects.project import Project
from leafdx.serialization.result_records import decode_result, encode_json, encode_result

RESULTS_WITH_ITEMS = "results LEFT JOIN annotated_items AS item ON item.id = item_id"
# A stale result comes from another revision's model, and its item has no label.
_IS_STALE = "revision != ? AND NOT is_example"


class ModelClasses(NamedTuple):
    """The revision that a model learned, and the ID of each of its class names."""

    revision: int
    class_ids: Mapping[str, int]


class SavedResult(NamedTuple):
    id: int
    item_id: int | None  # None if the input was unreadable
    created_at: str
    label: str | None  # the item's classes, joined
    annotation: Annotation
    is_reviewed: bool  # whether the annotation confirms or corrects this answer, as opposed to preceding it
    result: Result  # with the classes' current names
    issues: Sequence[Issue]
    matched_classes: tuple[ResolvedClass, ...]  # of `result.best_match`

    @property
    def corrected_result(self) -> Result:
        """The result with the user's label, if there is one, as its diagnosis."""
        if self.label is None:
            return self.result
        label = self.label
        return replace(
            self.result,
            status="ok",
            diagnosis=label,
            best_match=label,
            confidence=None,
            alternatives=(),
            note="",
        )


def align_outputs(results: Sequence[Result]) -> list[Result]:
    """Return ``results`` with equal output columns, although their models may have known different traits."""
    blanks = dict.fromkeys(name for result in results for name in result.outputs)
    return [replace(result, outputs={**blanks, **result.outputs}) if blanks else result for result in results]


def save_results(
    project: Project, model: ModelClasses, rows: Sequence[tuple[int | None, Prediction]]
) -> list[int]:
    """Store one file's pairs of an item ID and a prediction, and return the result IDs.

    They replace the earlier results of these items, and the errors of unreadable inputs of these names.
    """
    with project.database.open_transaction() as db:
        _save_model_classes(db, model)
        db.executemany("DELETE FROM results WHERE item_id = ?", ((item_id,) for item_id, _ in rows))
        names = json.dumps([prediction.sample.name for _, prediction in rows])
        is_named = "json_extract(answer, '$.input') IN (SELECT value FROM json_each(?))"
        db.execute(f"DELETE FROM results WHERE item_id IS NULL AND {is_named}", (names,))
        statement = "INSERT INTO results (item_id, revision, answer, issues) VALUES (?, ?, ?, ?)"
        return [
            insert_row(db, statement, item_id, model.revision, *_encode_prediction(prediction))
            for item_id, prediction in rows
        ]


def update_results(
    project: Project, model: ModelClasses, predictions_by_id: Mapping[int, Prediction]
) -> None:
    assignments = "revision = ?, answer = ?, issues = ?, made = strftime('%Y-%m-%dT%H:%M:%SZ')"
    with project.database.open_transaction() as db:
        _save_model_classes(db, model)
        db.executemany(
            f"UPDATE results SET {assignments} WHERE id = ?",
            ((model.revision, *_encode_prediction(each), key) for key, each in predictions_by_id.items()),
        )


def list_results(project: Project, limit: int = -1, offset: int = 0) -> list[SavedResult]:
    """Return the results, newest first."""
    return _select_results(project, "1 ORDER BY results.id DESC LIMIT ? OFFSET ?", limit, offset)


def list_corrected_results(project: Project) -> list[Result]:
    """Return the results, oldest first, with the user's labels as their diagnoses."""
    return align_outputs([saved.corrected_result for saved in reversed(list_results(project))])


def get_results(project: Project, result_ids: Sequence[int]) -> list[SavedResult]:
    """Return the results of those ``result_ids`` that exist, in that order."""
    condition = "results.id IN (SELECT value FROM json_each(?))"
    found = {saved.id: saved for saved in _select_results(project, condition, json.dumps(result_ids))}
    return [found[result_id] for result_id in result_ids if result_id in found]


def get_result(project: Project, result_id: int) -> SavedResult:
    if found := get_results(project, [result_id]):
        return found[0]
    raise NotFoundError("result")


def summarize_results(project: Project) -> tuple[int, int]:
    """Return the result count, and the newest result's ID or 0."""
    return tuple(project.database.execute("SELECT count(*), coalesce(max(id), 0) FROM results")[0])


def count_stale_results(project: Project, revision: int) -> int:
    return project.database.fetch_value(
        f"SELECT count(*) FROM {RESULTS_WITH_ITEMS} WHERE {_IS_STALE}", revision
    )


def list_stale_results(project: Project, revision: int, limit: int) -> list[SavedResult]:
    return _select_results(project, f"{_IS_STALE} LIMIT ?", revision, limit)


def delete_results(project: Project) -> None:
    with project.database.open_transaction() as db:
        db.execute("DELETE FROM results")
        db.execute("DELETE FROM model_classes")


def _save_model_classes(db: Connection, model: ModelClasses) -> None:
    rows = ((model.revision, name, class_id) for name, class_id in model.class_ids.items())
    db.executemany("INSERT OR IGNORE INTO model_classes VALUES (?, ?, ?)", rows)


def _encode_prediction(prediction: Prediction) -> tuple[str, str]:
    """Return the columns `answer` and `issues`."""
    answer = encode_result(format_result(prediction))
    return encode_json(answer).decode(), encode_json(prediction.issues).decode()


def _select_results(project: Project, condition: str, *parameters: object) -> list[SavedResult]:
    query = f"SELECT results.*, class_ids, trait_values FROM {RESULTS_WITH_ITEMS} WHERE {condition}"
    with project.database.open_transaction() as db:
        resolver, rows = ClassResolver(db), db.execute(query, parameters).fetchall()
    return [_decode_row(row, resolver) for row in rows]


def _decode_row(row: Row, resolver: ClassResolver) -> SavedResult:
    annotation, result = Annotation.from_row(row), decode_result(json.loads(row["answer"]))
    issues = [Issue(IssueCode(code), tuple(values)) for code, values in from_json(row["issues"])]
    return SavedResult(
        row["id"],
        row["item_id"],
        row["made"],
        annotation.format_label(resolver.class_names),
        annotation,
        bool(row["is_reviewed"]) and not annotation.is_empty,
        *resolver.rename_answer(row["revision"], result, issues),
        resolver.resolve_label(row["revision"], result.best_match),
    )
