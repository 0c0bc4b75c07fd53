"""Counts and filters of a project's results by outcome, in which the user's label overrides the answer."""

from collections import Counter
from typing import NamedTuple

from leafdx.data.results import Status
from leafdx.projects.class_resolution import ClassResolver
from leafdx.projects.items import Annotation
from leafdx.projects.project import Project
from leafdx.projects.results import RESULTS_WITH_ITEMS, SavedResult, get_results

_SELECT_OUTCOMES = f"""SELECT results.id, revision, class_ids, '{{}}' AS trait_values,
    json_extract(answer, '$.status') AS status, json_extract(answer, '$.diagnosis') AS diagnosis
    FROM {RESULTS_WITH_ITEMS} ORDER BY results.id DESC"""


class OutcomeCount(NamedTuple):
    status: Status
    diagnosis: str | None  # one class; a leaf with two diseases is counted under each
    result_count: int


def count_outcomes(project: Project) -> list[OutcomeCount]:
    """Return the count of each outcome, in descending order."""
    counts = Counter(
        (status, name) for status, names in _load_outcomes(project).values() for name in names or [""]
    )
    return [OutcomeCount(status, name or None, count) for (status, name), count in counts.most_common()]


def filter_results(
    project: Project, status: Status | None, diagnosis: str | None, limit: int, offset: int
) -> list[SavedResult]:
    """Return the results with ``status`` and the class ``diagnosis``, newest first. None matches any."""
    result_ids = [
        result_id
        for result_id, (actual_status, names) in _load_outcomes(project).items()
        if status in (None, actual_status) and diagnosis in (None, *names)
    ]
    return get_results(project, result_ids[offset : offset + limit])


def _load_outcomes(project: Project) -> dict[int, tuple[Status, list[str]]]:
    """Return each result's status and diagnosed class names, by descending ID."""
    with project.database.open_transaction() as db:
        resolver, rows = ClassResolver(db), db.execute(_SELECT_OUTCOMES).fetchall()
    outcomes: dict[int, tuple[Status, list[str]]] = {}
    for row in rows:
        if row["class_ids"] not in (None, "[]"):
            outcomes[row["id"]] = "ok", [resolver.class_names[i] for i in Annotation.from_row(row).class_ids]
        else:
            matched_classes = resolver.resolve_label(row["revision"], row["diagnosis"])
            outcomes[row["id"]] = row["status"], [each.name for each in matched_classes]
    return outcomes
