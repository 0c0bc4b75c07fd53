"""Survey statistics over a stream of results: counts, incidence and severity. Nothing here renders."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from leafdx.data.labels import get_label_key
from leafdx.data.positions import Position
from leafdx.data.results import Result
from leafdx.inputs.columns import find_matching_columns, get_column_value
from leafdx.tables.column_roles import get_column_role
from leafdx.tables.coordinates import get_position

type Outcome = tuple[str, str]  # a status, and the diagnosis if that status is "ok" and the model has classes

# The classes of a leaf that was measured and not diagnosed.
WITH_LESIONS, WITHOUT_LESIONS = "(with lesions)", "(without lesions)"
_PLANT_ROLES = ("plant", "sample", "leaf", "group")  # in order of preference
_NON_SCOPE_ROLES = frozenset(
    {None, "plant", "sample", "leaf", "date", "time", "day", "week", "month", "year"}
)
_DISEASE_SEPARATOR = re.compile(r"(?<=[^\s+])(?:\+| \+ )(?=[^\s+])")


def split_column_names(by: str | Sequence[str] | None, headings: Sequence[str]) -> list[str]:
    """Return the names in the value of ``--by``. An item that is no heading is split at commas."""
    keys = set(map(get_label_key, headings))
    items = [by] if isinstance(by, str) else by or ()
    names = (name for item in items for name in ([item] if get_label_key(item) in keys else item.split(",")))
    return list(filter(None, map(str.strip, names)))


@lru_cache(maxsize=256)
def list_plant_columns(headings: tuple[str, ...], plant_column: str | None = None) -> tuple[str, ...]:
    """Return the columns within which plant numbers may restart, then the plant column; () without one.

    Time columns are excluded: a plant that is assessed twice is still one plant.
    """
    plant = (plant_column,) if plant_column else find_matching_columns(headings, _PLANT_ROLES)[:1]
    scope = [name for name in headings if get_column_role(name) not in _NON_SCOPE_ROLES and name not in plant]
    return plant and (*scope, *plant)


def get_plant_key(cells: Sequence[str]) -> Hashable:
    """Return the key of the plant with these cells of `list_plant_columns`, or None if it is not given."""
    return tuple(map(_get_cell_key, cells)) if cells and _get_cell_key(cells[-1]) else None


@lru_cache(maxsize=1 << 16)
def _get_cell_key(cell: str) -> str:
    return get_label_key(get_column_value({"plant": cell}, "plant") or "")


def get_outcome(result: Result) -> Outcome:
    return result.status, result.diagnosis or ""


@dataclass(frozen=True)
class Incidence:
    """The fraction of samples with a condition, and the bounds that the unanswered samples allow.

    The bounds are not a confidence interval: they exclude sampling error and wrong diagnoses.
    """

    case_count: int
    estimate: float | None  # cases over answered samples; None if no sample was answered
    low: float  # if no unanswered sample is a case
    high: float  # if every unanswered sample is a case


@dataclass
class SurveySummary:
    """Per-outcome counts and `affected_percent` sums. Fractions require at least one result.

    A result is answered if its status is "ok". Every other status may hide a diseased leaf.
    """

    counts: Counter[Outcome] = field(default_factory=Counter)
    measured_counts: Counter[Outcome] = field(default_factory=Counter)
    area_sums: defaultdict[Outcome, float] = field(default_factory=lambda: defaultdict(float))
    plant_counts: Counter[tuple[Hashable, str]] = field(default_factory=Counter)  # by plant and diagnosis
    positions: dict[Outcome, array[float]] = field(default_factory=dict)  # latitudes and longitudes, in pairs
    trait_counts: Counter[str] = field(default_factory=Counter)  # by result column
    trait_sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add_sample(
        self, outcome: Outcome, area: float | None, plant: Hashable = None, position: Position | None = None
    ) -> None:
        """Count a sample. One without a ``plant`` is independent of all others."""
        self.counts[outcome] += 1
        if area is not None:
            self.measured_counts[outcome] += 1
            self.area_sums[outcome] += area
        if outcome[0] == "ok":
            self.plant_counts[plant, outcome[1]] += 1
        if position:
            self.positions.setdefault(outcome, array("d")).extend(position)

    def add_result(self, result: Result, keep_position: bool = False) -> None:
        columns = result.columns
        plant = get_plant_key([columns[name] for name in list_plant_columns(tuple(columns))])
        if plant is None and result.leaf:  # the leaves of one photo are not independent
            plant = result.input
        position = get_position(columns) if keep_position else None
        self.add_sample(get_outcome(result), result.affected_percent, plant, position)

    def add_trait_value(self, column: str, value: float) -> None:
        self.trait_counts[column] += 1
        self.trait_sums[column] += value

    def compute_trait_mean(self, column: str) -> float | None:
        return self.trait_sums[column] / count if (count := self.trait_counts[column]) else None

    def merge(self, other: SurveySummary) -> None:
        """Add the samples of ``other``."""
        self.counts.update(other.counts)
        self.measured_counts.update(other.measured_counts)
        self.plant_counts.update(other.plant_counts)
        self.trait_counts.update(other.trait_counts)
        for column, total in other.trait_sums.items():
            self.trait_sums[column] += total
        for outcome, area in other.area_sums.items():
            self.area_sums[outcome] += area
        for outcome, values in other.positions.items():
            self.positions.setdefault(outcome, array("d")).extend(values)

    @property
    def is_diagnosed(self) -> bool:
        """Whether any sample has a diagnosis, as opposed to only a measurement."""
        return any(name not in ("", WITH_LESIONS, WITHOUT_LESIONS) for _, name in self.counts)

    @property
    def sample_count(self) -> int:
        return self.counts.total()

    @property
    def unanswered_count(self) -> int:
        return sum(count for (status, _), count in self.counts.items() if status != "ok")

    @property
    def unanswered_fraction(self) -> float:
        return self.unanswered_count / self.sample_count

    def list_outcomes(self) -> list[Outcome]:
        """Return the diagnoses by descending count, then the other statuses, with errors last."""
        return sorted(
            self.counts, key=lambda key: (key[0] != "ok", key[0] == "error", -self.counts[key], key)
        )

    def list_diseased_diagnoses(self, healthy_classes: Collection[str]) -> list[str]:
        """Return the diagnoses that are not in ``healthy_classes``, by descending count."""
        return [name for _, name in self.list_outcomes() if name and name not in healthy_classes]

    def group_diagnoses(self, healthy_classes: Collection[str]) -> dict[str, set[str]]:
        """Return the diagnoses that include each disease: ``rust+scab`` is under ``rust`` and ``scab``."""
        spellings: dict[str, str] = {}
        diagnoses, healthy_keys = defaultdict[str, set[str]](set), set(map(get_label_key, healthy_classes))
        for diagnosis in self.list_diseased_diagnoses({*healthy_classes, WITH_LESIONS, WITHOUT_LESIONS}):
            for name in _DISEASE_SEPARATOR.split(diagnosis):
                if (key := get_label_key(name)) not in healthy_keys:
                    diagnoses[spellings.setdefault(key, name)].add(diagnosis)
        return dict(diagnoses)

    def count_plants(self, class_names: Collection[str]) -> Counter[tuple[int, int]]:
        """Count the plants by their number of samples in ``class_names``, and of answered samples."""
        plants, cases, sizes = Counter[tuple[int, int]](), Counter[Hashable](), Counter[Hashable]()
        for (plant, diagnosis), count in self.plant_counts.items():
            is_case = diagnosis in class_names
            if plant is None:
                plants[int(is_case), 1] += count
            else:
                cases[plant] += count * is_case
                sizes[plant] += count
        plants.update((cases[plant], size) for plant, size in sizes.items())
        return plants

    def compute_incidence(self, class_names: Collection[str]) -> Incidence:
        """Return the incidence of a diagnosis in ``class_names``."""
        case_count = sum(count for (_, name), count in self.counts.items() if name in class_names)
        answered_count = self.sample_count - self.unanswered_count
        return Incidence(
            case_count,
            estimate=case_count / answered_count if answered_count else None,
            low=case_count / self.sample_count,
            high=(case_count + self.unanswered_count) / self.sample_count,
        )

    def compute_severity(self, outcomes: Collection[Outcome] | None = None) -> float | None:
        """Return the mean affected fraction of the measured leaves, or None if there is none.

        Healthy and unanswered leaves are included unless ``outcomes`` restricts the mean.
        """
        included = self.measured_counts if outcomes is None else outcomes
        measured_count = sum(self.measured_counts[key] for key in included)
        return sum(self.area_sums[key] for key in included) / measured_count / 100 if measured_count else None
