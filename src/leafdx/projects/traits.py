"""The numeric traits of a project, whose values come from table columns or from the user."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from leafdx.data.labels import get_label_key
from leafdx.data.samples import Sample
from leafdx.inputs.columns import list_headings
from leafdx.inputs.target_columns import MAX_TRAIT_COUNT, assign_targets
from leafdx.projects.database import insert_row
from leafdx.projects.errors import ProjectError
from leafdx.projects.project import Project, validate_name
from leafdx.tables.number_parsing import is_number
from leafdx.tasks.regression import MIN_VALUE_COUNT


class TraitRecord(NamedTuple):
    id: int
    name: str
    example_count: int


def list_traits(project: Project) -> list[TraitRecord]:
    """Return the traits in order of creation."""
    query = "SELECT id, name, (SELECT count(*) FROM item_values WHERE trait_id = id) FROM traits ORDER BY id"
    return [TraitRecord(*row) for row in project.database.execute(query)]


def load_trait_names(db: Connection) -> dict[int, str]:
    return dict(db.execute("SELECT id, name FROM traits ORDER BY id").fetchall())


def add_trait(project: Project, name: str, examples: dict[int, Sample]) -> TraitRecord:
    """Return the trait ``name``. A new one takes its values from the columns of ``examples``, by item ID."""
    project.require_task("traits")
    name = validate_name(name, "trait")
    with project.database.lock:
        records = {get_label_key(record.name): record for record in list_traits(project)}
        if existing := records.get(get_label_key(name)):
            return existing
        if len(records) >= MAX_TRAIT_COUNT:
            raise ProjectError("too_many_traits", limit=MAX_TRAIT_COUNT)
        samples = zip(examples, read_trait_columns(list(examples.values()), [name]), strict=True)
        values = [(item_id, sample.targets[name]) for item_id, sample in samples if name in sample.targets]
        with project.database.open_transaction() as db:
            trait_id = insert_row(db, "INSERT INTO traits (name) VALUES (?)", name)
            rows = ((item_id, trait_id, value) for item_id, value in values)
            db.executemany("INSERT INTO item_values (item_id, trait_id, value) VALUES (?, ?, ?)", rows)
    return TraitRecord(trait_id, name, len(values))


def delete_trait(project: Project, trait_id: int) -> None:
    """Delete a trait with its values."""
    project.database.fetch_row("trait", "SELECT 1 FROM traits WHERE id = ?", trait_id)
    project.database.execute("DELETE FROM traits WHERE id = ?", trait_id)


def read_trait_columns(samples: Sequence[Sample], names: Sequence[str]) -> list[Sample]:
    """Return ``samples`` with the columns ``names`` as targets. The columns stay, for traits added later."""
    assigned = assign_targets(samples, None, known_traits=names)
    return [replace(sample, targets=each.targets) for sample, each in zip(samples, assigned, strict=True)]


def select_learnable_values(samples: Sequence[Sample]) -> list[Sample]:
    """Return the samples that have a value of a trait with enough distinct values, and only those values."""
    counts = Counter(name for sample in samples for name in sample.targets)
    distinct_counts = Counter(name for name, _ in {pair for each in samples for pair in each.targets.items()})
    names = {name for name, count in counts.items() if count >= MIN_VALUE_COUNT and distinct_counts[name] > 1}
    return [
        replace(sample, targets=targets)
        for sample in samples
        if (targets := {name: value for name, value in sample.targets.items() if name in names})
    ]


def list_numeric_columns(samples: Sequence[Sample]) -> list[str]:
    """Return the headings whose cells are mostly numbers, apart from empty ones, and are not all equal."""
    columns = {
        heading: [cell for sample in samples if (cell := sample.columns.get(heading))]
        for heading in list_headings(samples)
    }
    return [
        heading
        for heading, cells in columns.items()
        if 2 * sum(map(is_number, cells)) > len(cells) and len(set(cells)) > 1
    ]
