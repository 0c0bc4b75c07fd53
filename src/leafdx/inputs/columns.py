"""Lookup of descriptive columns, and the plants and groups that they define."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

from leafdx.data.labels import canonicalize_labels, canonicalize_spellings, get_label_key, normalize_label
from leafdx.data.samples import Sample
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.column_roles import GROUP_COLUMNS, get_column_role

logger = logging.getLogger(__name__)
_LOCATION_COLUMNS = ("site", "field", "block", "plot", "group")  # plant numbering may restart within these
# A plant number is unique only within these, and one diagnosis covers one point in time.
_SCOPE_COLUMNS = (
    *("trial", *_LOCATION_COLUMNS, "bed", "species", "variety", "genotype", "treatment", "inoculum"),
    *("year", "month", "week", "date", "day", "time"),
)
_TIME_OF_DAY = re.compile(
    r"(?i)[T\s_]*(?<!\d)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?\s*(Z|UTC|[-+][\d:]+)?"
)
_MISSING_VALUES = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "?"})


@lru_cache(maxsize=256)
def find_matching_columns(headings: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the ``headings`` that match ``names`` by spelling or by role, as ``Plant ID`` does "plant"."""
    heading_by_key = {get_column_role(heading): heading for heading in reversed(headings)}
    heading_by_key |= {get_label_key(heading): heading for heading in reversed(headings)}
    return tuple(heading_by_key[key] for key in map(get_label_key, names) if key in heading_by_key)


@lru_cache(maxsize=4096)
def _normalize_cell(cell: str) -> str | None:
    cell = cell.replace("\0", "")
    return None if get_label_key(cell) in _MISSING_VALUES else normalize_label(cell)


def get_column_value(columns: Mapping[str, str], *names: str) -> str | None:
    """Return the cell of the first of ``names`` that ``columns`` has, or None if it is empty."""
    headings = find_matching_columns(tuple(columns), names)
    return _normalize_cell(columns[headings[0]]) if headings else None


def get_plant_id(columns: Mapping[str, str]) -> str | None:
    """Return a row's plant identifier, prefixed with its location columns."""
    cells = [_normalize_cell(columns[heading]) for heading in _find_plant_columns(tuple(columns))]
    return "/".join(filter(None, cells)) if cells and cells[-1] else None


@lru_cache(maxsize=256)
def _find_plant_columns(headings: tuple[str, ...]) -> tuple[str, ...]:
    """Return the location columns followed by the plant column, or () if there is no plant column."""
    plant = find_matching_columns(headings, ("plant", "sample", "leaf", "group"))[:1]
    locations = [name for name in find_matching_columns(headings, _LOCATION_COLUMNS) if name not in plant]
    return plant and (*locations, *plant)


def get_diagnosis_group(columns: Mapping[str, str], source_name: str | None = None) -> str | None:
    """Return the key by which rows are pooled into one diagnosis: a plant at one date. None with no plant.

    ``source_name`` is the table's path, where several tables may each number their plants from 1.
    """
    headings = _find_plant_columns(tuple(columns))
    if not headings or not (plant := _normalize_scope_value(columns[headings[-1]], "plant")):
        return None
    return "/".join(filter(None, [source_name, *get_scope_values(columns, exclude=headings[-1]), plant]))


def get_scope_values(columns: Mapping[str, str], exclude: str = "") -> list[str]:
    """Return the cells of the scope columns other than ``exclude``. Timestamps are truncated to dates."""
    headings = _find_scope_columns(tuple(columns))
    return [_normalize_scope_value(columns[name], role) for name, role in headings if name != exclude]


@lru_cache(maxsize=256)
def _find_scope_columns(headings: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(name, role) for role in _SCOPE_COLUMNS for name in headings if get_column_role(name) == role]


@lru_cache(maxsize=4096)
def _normalize_scope_value(cell: str, role: str) -> str:
    text = re.sub(r"^(\d+)\.0$", r"\1", _normalize_cell(cell) or "")
    if role not in ("date", "time"):
        return text
    if re.fullmatch(r"\d{10}(\d{3})?(\.\d+)?", text):  # Unix time, in seconds or milliseconds
        return datetime.fromtimestamp(int(text[:10]), UTC).date().isoformat()
    # The fraction of a spreadsheet's serial date is its time of day.
    return re.sub(r"^(\d{5})[.,]\d+$", r"\1", _TIME_OF_DAY.sub("", text).strip(" ,"))


def list_headings(samples: Iterable[Sample]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(heading for sample in samples for heading in sample.columns))


def warn_ungrouped_replicates(samples: Sequence[Sample]) -> None:
    """If no sample has a group, name the first column whose repeated values resemble plant identifiers."""
    if any(sample.group for sample in samples):
        return
    has_labels = any(sample.label for sample in samples)
    labels = [sample.label if has_labels else str(sample.targets) for sample in samples]
    min_count = 2 * len(set(labels)) if has_labels else max(2, len(set(labels)))
    for heading in list_headings(samples):
        cells = [sample.columns.get(heading, "") for sample in samples]
        if (
            _is_nested(cells, labels)
            and min_count <= len(set(cells)) <= len(samples) / 2
            and (has_labels or samples[0].targets)
        ):
            scope = "within one class" if has_labels else "with one trait value"
            logger.warning(
                f"The column {heading!r} has {len(set(cells))} repeated values, each {scope}. If it "
                "identifies plants, rename it 'plant' or pass it to --group-by, or accuracy is overestimated."
            )
            return


def require_column(samples: Iterable[Sample], names: Sequence[str], advice: str) -> None:
    """Raise unless ``samples`` have a column that matches one of ``names``."""
    headings = list_headings(samples)
    if not find_matching_columns(headings, tuple(names)):
        details = f"The columns are: {', '.join(headings[:30])}. {advice}"
        if not headings:
            details = "The data has no descriptive columns. Use a table that has this one."
        raise LeafdxError(f"There is no column {' or '.join(map(repr, names))}. {details}")


def assign_groups(samples: Sequence[Sample], group_by: str | None = None) -> list[Sample]:
    """Give each class one spelling, and set groups from the column ``group_by`` or the coarsest grouping."""
    labels = [label or None for label in canonicalize_labels(sample.label or "" for sample in samples)]
    if group_by:
        require_column(samples, [group_by], "Pass one of them to --group-by.")
        groups = _get_column_cells(samples, group_by)
        if _is_one_to_one(groups, labels):
            raise LeafdxError(
                f"The column {group_by!r} has one value for each class, so holding out a group would hold "
                "out its whole class. Pass another column to --group-by."
            )
    else:
        groups = _find_coarsest_groups(samples, labels)
    return [replace(s, label=label, group=g) for s, label, g in zip(samples, labels, groups, strict=True)]


def _find_coarsest_groups(samples: Sequence[Sample], labels: list[str | None]) -> list[str | None]:
    groups = [sample.group for sample in samples]
    selected_name = "directory" if any(groups) else ""
    for name in GROUP_COLUMNS:
        cells = _get_column_cells(samples, name)
        if not any(cells) or (selected_name and len(set(cells)) == 1):
            continue
        is_coarser = len(set(cells)) < len(set(groups)) and _is_nested(groups, cells)
        pairs = zip(cells, labels, strict=True)
        repeats_label = all(get_label_key(cell or "") == get_label_key(label or "") for cell, label in pairs)
        if repeats_label or (name == "group" and _is_one_to_one(cells, labels)):
            logger.warning(
                "The column %r only repeats the label, so it is no grouping. To keep the scans or photos of "
                "one plant together, add a 'plant' column.",
                find_matching_columns(list_headings(samples), (name,))[0],
            )
        elif not selected_name or (is_coarser and (name, selected_name) != ("leaf", "plant")):
            groups, selected_name = [new or old for new, old in zip(cells, groups, strict=True)], name
        else:  # the finer column groups the rows in which the coarser one is empty
            groups = [old or (new and f"{name} {new}") for new, old in zip(cells, groups, strict=True)]
    return groups


def _get_column_cells(samples: Sequence[Sample], name: str) -> list[str | None]:
    cells = (get_column_value(sample.columns, name) or "" for sample in samples)
    return [cell or None for cell in canonicalize_spellings(cells)]


def _is_nested(inner: Sequence[str | None], outer: Sequence[str | None]) -> bool:
    """Whether each value of ``inner`` occurs with only one value of ``outer``."""
    return len(set(inner)) == len(set(zip(inner, outer, strict=True)))


def _is_one_to_one(groups: Sequence[str | None], labels: Sequence[str | None]) -> bool:
    return 1 < len(set(groups)) == len(set(labels)) < len(labels) and _is_nested(groups, labels)
