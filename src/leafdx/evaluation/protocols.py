"""Training and test splits that no group and no duplicate cluster spans."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from leafdx.data.labels import get_label_key
from leafdx.data.samples import Kind, Sample
from leafdx.data.splits import Split, create_grouped_folds, encode_groups
from leafdx.evaluation.combined_labels import add_combinations
from leafdx.evaluation.duplicates.detection import assign_split_groups, find_duplicates
from leafdx.evaluation.episodes import sample_episodes, sample_grouped_episodes
from leafdx.inputs.columns import get_plant_id
from leafdx.runtime.errors import LeafdxError
from leafdx.training.validation import VALIDATION_FOLD_COUNT

_MAX_LEAVE_ONE_OUT_GROUP_COUNT = 12
_MAX_LISTED_CLASS_COUNT = 8


class EvaluationProtocol:
    """The splits of one evaluation, as indices into ``samples``, and ``notes`` on possible leakage.

    ``name`` is "held-out test" if ``test`` is given, "groups left out" if ``group_by`` names the
    column that supplied the samples' groups, and otherwise "cross-validation".
    """

    def __init__(
        self,
        kind: Kind,
        train: Sequence[Sample],
        test: Sequence[Sample] | None = None,
        *,
        group_by: str | None = None,
        seed: int = 0,
        use_cache: bool = True,
    ) -> None:
        self.kind, self.group_by, self.seed = kind, group_by, seed
        self.samples = [*train, *(test or ())]
        self.labels = np.array([sample.label for sample in self.samples])
        classes = sorted({sample.label or "" for sample in train}, key=get_label_key)
        self.classes = add_combinations(classes, [sample.label or "" for sample in self.samples])
        self.notes: list[str] = []
        duplicates = find_duplicates(kind, self.samples, use_cache)
        self._original_rows, self.groups = duplicates.near, duplicates.merge_groups(self.samples)
        self.train_rows = np.arange(len(train))
        self.test_rows: np.ndarray | None = None
        if test is not None:
            self.name, self.test_rows = "held-out test", self._select_unseen_test_rows()
            self.note_shared_groups((sample.group for sample in train), self.test_rows)
        elif group_by:
            # One duplicate must not merge two sites, so `create_splits` drops such training rows instead.
            self.name, self.groups = "groups left out", encode_groups(sample.group for sample in train)
            self._note_plants_spanning_groups()
        else:
            self.name = "cross-validation"
            self.samples = assign_split_groups(kind, self.samples, duplicates=duplicates)
            self.groups = encode_groups(sample.split_group for sample in self.samples)
        self._note_duplicates(duplicates.list_clusters())

    def create_splits(self, shots: int | None, episodes: int) -> list[Split]:
        """Return episodes of ``shots`` examples a class or, for None, the held-out split or the folds."""
        if len(self.classes) < 2:
            raise LeafdxError(f"The training data have only one class, {self.classes[0]!r}; add another.")
        if self.test_rows is not None and not np.isin(self.labels[self.test_rows], self.classes).any():
            raise create_class_mismatch_error(self.classes, self.labels[self.test_rows])
        splits = self.list_splits(shots, episodes)
        splits = [(train, test) for train, test in splits if len(test) and len(set(self.labels[train])) > 1]
        if not any(np.isin(self.labels[test], self.labels[train]).any() for train, test in splits):
            unit = f"values of {self.group_by}" if self.group_by else f"plants, or distinct {self.kind}"
            raise LeafdxError(
                f"No split has test samples: a class requires two or more {unit}. "
                "Add examples, or pass a test set with --test."
            )
        return splits

    def list_splits(self, shots: int | None = None, episodes: int = 1) -> list[Split]:
        """As `create_splits`, without regard to whether a split's classes can be learned and tested."""
        if self.test_rows is not None:
            draws = sample_episodes(self.labels[self.train_rows], shots, episodes, self.seed) if shots else []
            splits = [(rows, self.test_rows) for rows in draws or [self.train_rows]]
        elif shots:
            splits = sample_grouped_episodes(self.labels, self.groups, shots, episodes, self.seed)
        elif self.group_by and len(groups := np.unique(self.groups)) <= _MAX_LEAVE_ONE_OUT_GROUP_COUNT:
            splits = [
                (np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in self.groups != groups[:, None]
            ]
        else:
            splits = create_grouped_folds(self.labels, self.groups, VALIDATION_FOLD_COUNT, self.seed)
        originals = self._original_rows
        return [(train[~np.isin(originals[train], originals[test])], test) for train, test in splits]

    def select_samples(self, rows: Iterable[int]) -> list[Sample]:
        return [self.samples[row] for row in rows]

    def describe_splits(self) -> str:
        if self.test_rows is not None:
            train_count, test_count = len(self.train_rows), len(self.test_rows)
            return f"Held-out test: {train_count} {self.kind} to learn from and {test_count} to test."
        scheme = f"Whole groups of {self.group_by} left out" if self.group_by else "Cross-validation"
        group_count = len(np.unique(self.groups))
        suffix = f" in {group_count} groups" if group_count < len(self.samples) else ""
        return f"{scheme} on {len(self.samples)} {self.kind}{suffix}."

    def note_training_examples(self, is_example: np.ndarray, has_no_others: bool | np.bool) -> bool:
        """Add a note on the test samples that a saved model learned; return whether to leave them out."""
        if has_no_others:
            self.notes.append(
                f"The model was trained on these very {self.kind}, so the figures are too good. "
                "Test on others, or leave out the model to cross-validate."
            )
        elif count := is_example.sum():
            self.notes.append(f"Left out of the test because the model was trained on them: {count}.")
        return not has_no_others

    def note_shared_groups(self, train_groups: Iterable[str | None], test_rows: Iterable[int]) -> None:
        """Add a note if a group of ``test_rows`` is among ``train_groups``."""
        test_groups = (self.samples[row].group for row in test_rows)
        if shared := sorted(set(filter(None, train_groups)).intersection(test_groups)):
            self.notes.append(
                f"Plants or groups named in both the training and the test data: {len(shared)}, such as "
                f"{shared[0]}. If they are the same ones, the figures are too good: keep each on one side."
            )

    def _select_unseen_test_rows(self) -> np.ndarray:
        """Return the test rows that duplicate no training row."""
        rows = np.arange(len(self.train_rows), len(self.samples))
        is_duplicate = self._original_rows[rows] < len(self.train_rows)
        if is_duplicate.all():
            raise LeafdxError(
                f"All {len(rows)} test {self.kind} are also training {self.kind}. "
                "Pass other test data, or omit the test set to cross-validate."
            )
        if is_duplicate.any():
            row = rows[is_duplicate][0]
            self.notes.append(
                f"Left out of the test as duplicates of training {self.kind}: {is_duplicate.sum()}, such as "
                f"{self.samples[row].name} (like {self.samples[self._original_rows[row]].name})."
            )
        return rows[~is_duplicate]

    def _note_plants_spanning_groups(self) -> None:
        pairs = {(get_plant_id(sample.columns), sample.group) for sample in self.samples}
        group_counts = Counter(plant for plant, _ in pairs)
        if shared := sorted(plant for plant, count in group_counts.items() if plant and count > 1):
            self.notes.append(
                f"Plants named under several values of {self.group_by}, and so both learned from and tested: "
                f"{len(shared)}, such as {shared[0]}. If they are the same ones, expect less on new plants."
            )

    def _note_duplicates(self, clusters: list[list[int]]) -> None:
        if clusters and self.test_rows is None:
            self.notes.append(
                f"Sets of duplicates, each kept on one side of every split: {len(clusters)}. "
                "`leafdx check` lists them."
            )
        if conflicts := [rows for rows in clusters if len(set(self.labels[rows])) > 1]:
            names = {sample.label: sample.name for sample in self.select_samples(conflicts[0])}
            self.notes.append(
                f"Sets of duplicates with different labels: {len(conflicts)}, such as "
                f"{' and '.join(names.values())}. `leafdx check` lists them."
            )


def create_class_mismatch_error(classes: Sequence[str], test_labels: np.ndarray) -> LeafdxError:
    return LeafdxError(
        f"No test class ({format_class_list(np.unique(test_labels).tolist())}) matches a training class "
        f"({format_class_list(classes)}). Rename the directories or labels so that they match."
    )


def format_class_list(names: Sequence[str]) -> str:
    omitted_count = len(names) - _MAX_LISTED_CLASS_COUNT
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(names[:_MAX_LISTED_CLASS_COUNT]) + suffix
