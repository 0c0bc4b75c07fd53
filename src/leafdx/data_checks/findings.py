"""The return type of `check`, and its published keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

from leafdx.data.results import create_dataframe
from leafdx.data.samples import Kind, Sample

if TYPE_CHECKING:
    from pandas import DataFrame

# The published finding names, by descending severity.
ADVICE_BY_FINDING = {
    "unreadable": "These inputs are left out of training. Replace or remove them.",
    "bad scan": "These are far from the other scans, and are left out of training.",
    "conflicting labels": "The same picture or scan has several labels. Keep only the right one.",
    "in train and test": "These test inputs repeat training inputs. `evaluate` does not test on them.",
    "likely mislabel": "The other examples speak against these labels. Look at each one again.",
    "doubtful value": "The other examples speak against these trait values. Look each one up again.",
    "unusual scan": "These are still learned from. Remove any that went wrong.",
    "background": "A model may learn it and fail elsewhere. Photograph every class in the same places.",
    "column": "A model may learn this and not the disease. Spread each class over its values, and test with "
    "`evaluate --group-by`. A column that measures the disease itself is harmless.",
    "thin class": "Add examples from other plants: 5 to 10 a class work well.",
    "poor input": "These are still learned from. Better ones would teach more.",
    "duplicate": "Copies teach nothing new. `evaluate` keeps them on one side of a split.",
    "near duplicate": "Each was saved or taken twice. `evaluate` keeps the two on one side of a split.",
}
FINDING_COLUMNS = ("finding", "input", "label", "suggested_label", "related_input", "note")


@dataclass(frozen=True)
class Finding:
    """One detected fault. Each of `FINDING_COLUMNS` is a documented attribute."""

    finding: str  # a key of `ADVICE_BY_FINDING`
    input: str | None = None
    label: str | None = None
    suggested_label: str | None = None
    related_input: str | None = None  # the sample that this one duplicates
    note: str = ""
    samples: tuple[Sample, ...] = field(default=(), repr=False, compare=False)  # input, then related_input

    def __str__(self) -> str:
        subject = f"{self.input} ({self.label})" if self.input and self.label else self.input or self.label
        return f"{subject}: {self.note}" if subject else self.note


@dataclass(frozen=True)
class CheckResult:
    """The findings on a data set, by descending severity."""

    kind: Kind
    counts: dict[str, int]  # valid samples of each class
    findings: list[Finding]
    unlabelled_count: int = 0  # of valid samples, which may have traits

    @property
    def unread(self) -> int:
        return sum(finding.finding == "unreadable" for finding in self.findings)

    def to_dict(self) -> dict[str, object]:
        """Return the content of the JSON output."""
        records = [{key: getattr(finding, key) for key in FINDING_COLUMNS} for finding in self.findings]
        return {"kind": self.kind, "classes": self.counts, "findings": records}

    def to_table(self) -> tuple[Sequence[str], list[list[str | None]]]:
        """Return the header and rows of the table outputs."""
        rows = [[getattr(finding, key) for key in FINDING_COLUMNS] for finding in self.findings]
        return FINDING_COLUMNS, rows

    def to_dataframe(self) -> DataFrame:
        """Return one row for each finding, with the columns of the CSV output. It requires pandas."""
        return create_dataframe(*self.to_table())

    def group_by_kind(self) -> dict[str, list[Finding]]:
        return {kind: list(group) for kind, group in groupby(self.findings, lambda finding: finding.finding)}

    def describe(self) -> str:
        listing = ", ".join(f"{name}: {len(findings)}" for name, findings in self.group_by_kind().items())
        classes = f"{len(self.counts)} classes" if len(self.counts) > 1 else "one class"
        prefix = f"Checked {sum(self.counts.values()) + self.unlabelled_count} {self.kind}"
        prefix += f" in {classes}." if self.counts else " without labels."
        return f"{prefix} Found {listing}." if listing else f"{prefix} Nothing was found to mend."
