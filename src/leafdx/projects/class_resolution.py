"""Translation of the class names in stored answers, through class IDs, to the classes' current names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from sqlite3 import Connection
from typing import NamedTuple

from leafdx.data.issues import Issue
from leafdx.data.labels import get_label_key
from leafdx.data.results import Result
from leafdx.inference.result_formatting import format_issues
from leafdx.projects.classes import load_class_names
from leafdx.tasks.classification import ClassificationTask

_SELECT_MODEL_CLASSES = """SELECT revision, model_classes.name, current.id, current.name, current.is_deleted
    FROM model_classes JOIN classes AS original ON original.id = class_id
    JOIN classes AS current ON current.id = coalesce(original.merged_into, original.id)"""


def split_known_label(task: ClassificationTask, label: str) -> tuple[str, ...]:
    """Return the outputs of ``task`` that ``label`` names, or () if it names one that ``task`` lacks."""
    names = (label,) if label in task.output_names else tuple(label.split("+"))
    return names if set(names) <= set(task.output_names) else ()


class ResolvedClass(NamedTuple):
    id: int | None  # None if the class is deleted, or was never one of the project's
    name: str
    is_deleted: bool = False


class ClassResolver:
    """A snapshot of the classes that each revision's model knew."""

    def __init__(self, db: Connection) -> None:
        self.class_names = load_class_names(db)
        used_keys = set(map(get_label_key, self.class_names.values()))
        self._classes: dict[tuple[int, str], ResolvedClass] = {}
        self._changed_revisions: set[int] = set()
        for revision, model_name, class_id, name, is_deleted in db.execute(_SELECT_MODEL_CLASSES):
            if is_deleted and get_label_key(name) in used_keys:
                name = f"{name} (deleted)"
            self._classes[revision, model_name] = ResolvedClass(
                None if is_deleted else class_id, name, bool(is_deleted)
            )
            if name != model_name:
                self._changed_revisions.add(revision)
        self.resolve_label = cache(self._resolve_label)

    def rename_label(self, revision: int, label: str) -> str:
        return "+".join(each.name for each in self.resolve_label(revision, label))

    def rename_answer(
        self, revision: int, result: Result, issues: Sequence[Issue]
    ) -> tuple[Result, Sequence[Issue]]:
        """Return ``result`` and ``issues`` with current names. Merged classes sum their probabilities."""
        if revision not in self._changed_revisions or not result.best_match:
            return result, issues

        def rename_value(value: str | float) -> str | float:
            if not isinstance(value, str):
                return value
            labels = [value] if (revision, value) in self._classes else value.split(" or ")
            return " or ".join(dict.fromkeys(self.rename_label(revision, label) for label in labels))

        totals = defaultdict[str, float](float)
        for name, probability in result.probabilities.items():
            totals[self.rename_label(revision, name)] += probability
        best_match = self.rename_label(revision, result.best_match)
        alternatives = dict.fromkeys(self.rename_label(revision, name) for name in result.alternatives)
        issues = [Issue(code, tuple(map(rename_value, values))) for code, values in issues]
        renamed = replace(
            result,
            diagnosis=result.diagnosis and best_match,
            best_match=best_match,
            alternatives=tuple(name for name in alternatives if name != best_match),
            probabilities={name: min(round(total, 4), 1.0) for name, total in totals.items()},
            note=format_issues(issues) or result.note,
        )
        return renamed, issues

    def _resolve_label(self, revision: int, label: str | None) -> tuple[ResolvedClass, ...]:
        """Return the distinct classes of ``label``, which is one class's name or several joined by ``+``."""
        if label is None:
            return ()
        names = [label] if (revision, label) in self._classes else label.split("+")
        resolved = (self._classes.get((revision, name), ResolvedClass(None, name)) for name in names)
        return tuple(dict.fromkeys(resolved))
