"""Reduction of result tables to one `SurveySummary` for each group and time, in one pass."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from pathlib import Path, PureWindowsPath
from typing import get_args

from leafdx.data.labels import get_label_key, normalize_label
from leafdx.data.results import Status
from leafdx.inputs.columns import find_matching_columns, get_column_value
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress
from leafdx.surveys.assessment_times import AssessmentTime, DateOrder, parse_times, strip_time_of_day
from leafdx.surveys.result_tables import ResultTable, read_result_tables
from leafdx.surveys.summary import (
    WITH_LESIONS,
    WITHOUT_LESIONS,
    Outcome,
    SurveySummary,
    get_plant_key,
    list_plant_columns,
    split_column_names,
)
from leafdx.tables.column_roles import is_summary_row
from leafdx.tables.coordinates import find_position_columns, parse_position
from leafdx.tables.number_parsing import parse_number
from leafdx.tables.readers import unescape_cell

type Group = tuple[str, ...]
type CellGetter = Callable[[list[str]], str]

MAX_ROW_COUNT = 5_000_000
MAX_GROUP_COUNT = 100_000  # combinations of group and time
MAX_CLASS_COUNT = 1000
logger = logging.getLogger(__name__)
_STATUSES = frozenset(get_args(Status))
_TRAIT_STATUSES = ("ok", "uncertain")  # omitting values beyond the trained range would bias a mean
_ALLELES = re.compile(r"(?i)(([a-z]\d?)/?\2[ /]?)+")  # AA, Aa and aa are different genotypes


@dataclass
class Trial:
    """The reduced rows. ``summaries`` is keyed by group and time; a missing time is None."""

    group_columns: list[str]
    time_column: str | None
    summaries: dict[tuple[Group, AssessmentTime | None], SurveySummary]
    class_names: list[str]  # every class that the tables mention, diagnosed or not
    plant_columns: list[str]
    trait_columns: list[str]  # of the predicted values, without those of their intervals


@dataclass
class TrialReader:
    """Accumulates tables. ``by``, ``time`` and ``plant_column`` are as in `leafdx.summarise`."""

    by: str | Sequence[str] | None = None
    time: str | None = None
    plant_column: str | None = None
    keep_positions: bool = False
    _group_columns: list[str] = field(default_factory=list)
    _plant_columns: dict[str, None] = field(default_factory=dict)
    # By group, time cell, and whether the rows are from `measure`.
    _summaries: dict[tuple[Group, str, bool], SurveySummary] = field(default_factory=dict)
    _time_origins: dict[str, str] = field(default_factory=dict)
    _class_names: dict[str, str] = field(default_factory=dict)  # by label key
    _spellings: dict[tuple[int, str], str] = field(default_factory=dict)  # by group column and label key
    _other_statuses: Counter[str] = field(default_factory=Counter)
    _row_count: int = 0

    def read_trial(self, paths: Iterable[Path], date_order: DateOrder | None = None) -> Trial:
        for path in paths:
            for table in read_result_tables(path):
                self._add_table(table, path)
        if not self._summaries:
            raise LeafdxError("The tables have a header but no results.")
        for status, count in self._other_statuses.most_common(5):
            logger.warning(f"{count:,} rows have the status {status!r}, and are counted as unanswered.")
        times = parse_times(self._time_origins, self.time or "", date_order)
        diagnosed, measured = (
            defaultdict[tuple[Group, AssessmentTime | None], SurveySummary](SurveySummary) for _ in range(2)
        )
        for (group, time_cell, is_measured), summary in self._summaries.items():
            (measured if is_measured else diagnosed)[group, times.get(time_cell)].merge(summary)
        if shared_keys := diagnosed.keys() & measured.keys():
            logger.warning(
                f"{len(shared_keys):,} groups have rows from both `diagnose` and `measure`. Their counts and "
                "incidence come from `diagnose`, and their severity from `measure`."
            )
        for key in shared_keys:
            diagnosed[key].measured_counts = measured[key].measured_counts
            diagnosed[key].area_sums = measured[key].area_sums
        classes, plant_columns = list(self._class_names.values()), list(self._plant_columns)
        summaries = {**measured, **diagnosed}
        trait_columns = list(dict.fromkeys(name for each in summaries.values() for name in each.trait_counts))
        return Trial(self._group_columns, self.time, summaries, classes, plant_columns, trait_columns)

    def _add_table(self, table: ResultTable, path: Path) -> None:
        names = split_column_names(self.by, table.headings)
        group_getters = dict(_create_getter(table, path, name, "--by") for name in names)
        self._group_columns = self._group_columns or list(group_getters)
        get_time: CellGetter = _get_empty_cell
        if self.time:
            heading, get_time = _create_getter(table, path, self.time, "--time")
            if heading in group_getters:
                raise LeafdxError(f"{heading!r} is given to both --by and --time. Remove it from --by.")
            self.time = self.time if self._summaries else heading
        get_input, get_status, get_diagnosis, get_best_match, get_area, get_lesion_count = (
            _create_optional_getter(table, name)
            for name in ("input", "status", "diagnosis", "best_match", "affected_percent", "lesion_count")
        )
        get_correction = _create_optional_getter(table, "your_label")  # from the web app or the phone app
        plant_indexes = self._find_plant_indexes(table)
        trait_indexes = table.find_trait_indexes()
        position_headings = find_position_columns(table.headings) if self.keep_positions else ()
        position_indexes = list(map(table.headings.index, position_headings))
        if get_diagnosis is _get_empty_cell:  # the column was deleted; they are equal in an `ok` row
            get_diagnosis = get_best_match
        is_measured, width = get_diagnosis is _get_empty_cell, len(table.headings)
        is_per_leaf = table.find_index("x0") is not None
        get_group, get_class = lru_cache(1 << 17)(self._get_group), lru_cache(4096)(self._register_class)

        for row_number, cells in track_progress(table.rows, "Reading results"):
            if len(cells) < width:
                cells = cells + [""] * (width - len(cells))
            if (status := get_status(cells)) not in _STATUSES:
                status = get_label_key(status).replace(" ", "_")
                if status not in _STATUSES:
                    if _is_footer(cells, get_input(cells), status):
                        continue
                    self._other_statuses[status] += 1
                    status = "unknown"
            area = _parse_area(get_area(cells), table, row_number)
            get_class(get_best_match(cells))
            outcome: Outcome = (status, "")
            if corrected_name := get_class(get_correction(cells)):
                outcome = ("ok", corrected_name)
            elif status == "ok":
                name = _classify_leaf(get_lesion_count(cells), area) if is_measured else ""
                name = name or get_class(get_diagnosis(cells))
                outcome = (
                    ("ok", name) if name or (trait_indexes and not get_best_match(cells)) else ("unknown", "")
                )
            time_cell = strip_time_of_day(get_time(cells))
            key = (get_group(*[get(cells) for get in group_getters.values()]), time_cell, is_measured)
            if (summary := self._summaries.get(key)) is None:
                summary = self._create_summary(key, f"{table.name}, row {row_number}")
            plant = get_plant_key([cells[index] for index in plant_indexes])
            position = parse_position(*[cells[i] for i in position_indexes]) if position_indexes else None
            summary.add_sample(outcome, area, plant or (is_per_leaf and get_input(cells)) or None, position)
            for column, index in trait_indexes.items():
                if status in _TRAIT_STATUSES and math.isfinite(value := parse_number(cells[index])):
                    summary.add_trait_value(column, value)
            self._row_count += 1
            if self._row_count > MAX_ROW_COUNT:
                raise LeafdxError(f"The tables have over {MAX_ROW_COUNT:,} rows. Summarise them in parts.")

    def _find_plant_indexes(self, table: ResultTable) -> list[int]:
        headings, plant = table.headings, None
        if self.plant_column:
            plant = _find_heading(table, self.plant_column, "--plant-column")
        elif table.find_index("x0") is not None:  # `leaf` only numbers the leaves of one photo
            headings = tuple(name for name in headings if name != "leaf")
        names = list_plant_columns(headings, plant)
        self._plant_columns.update(dict.fromkeys(names))
        return list(map(table.headings.index, names))

    def _create_summary(self, key: tuple[Group, str, bool], origin: str) -> SurveySummary:
        if len(self._summaries) >= MAX_GROUP_COUNT:
            raise LeafdxError(f"--by and --time give over {MAX_GROUP_COUNT:,} groups. Use coarser columns.")
        if time_cell := key[1]:
            self._time_origins.setdefault(time_cell, origin)
        return self._summaries.setdefault(key, SurveySummary())

    def _get_group(self, *cells: str) -> Group:
        """Return the first spelling of each cell, so that ``North`` and ``north `` are one group."""
        values = (normalize_label(unescape_cell(cell)) for cell in cells)
        return tuple(
            self._spellings.setdefault(
                (index, text if _ALLELES.fullmatch(text) else get_label_key(text)), text
            )
            for index, text in enumerate(values)
        )

    def _register_class(self, cell: str) -> str:
        """Return the first spelling of a class, or "" for a missing value."""
        if not (name := get_column_value({"diagnosis": unescape_cell(cell)}, "diagnosis")):
            return ""
        if len(self._class_names) > MAX_CLASS_COUNT:
            raise LeafdxError(f"The diagnosis columns have over {MAX_CLASS_COUNT:,} distinct values.")
        return self._class_names.setdefault(get_label_key(name), name)


def _get_empty_cell(cells: list[str]) -> str:
    return ""


def _create_optional_getter(table: ResultTable, name: str) -> CellGetter:
    index = table.find_index(name)
    return _get_empty_cell if index is None else itemgetter(index)


def _find_heading(table: ResultTable, name: str, option: str) -> str:
    if (index := table.find_index(name)) is not None:
        return table.headings[index]
    if headings := find_matching_columns(table.headings, (name,)):
        return headings[0]
    raise LeafdxError(
        f"{option}: {table.name} has no column {name!r}. Its columns are: {', '.join(table.headings[:40])}."
    )


def _create_getter(table: ResultTable, path: Path, name: str, option: str) -> tuple[str, CellGetter]:
    """Return the heading and getter of a column. ``folder`` and ``table`` are derived if they are absent."""
    if table.find_index(name) is None:
        if name.casefold() == "table":
            return "table", lambda cells: path.stem
        if name.casefold() == "folder":
            get_input = _create_optional_getter(table, "input")
            return "folder", lambda cells: PureWindowsPath(get_input(cells)).parent.name
    heading = _find_heading(table, name, option)
    return heading, itemgetter(table.headings.index(heading))


def _is_footer(cells: list[str], input_cell: str, status: str) -> bool:
    """Whether a row without a valid status is a total or a remark, and not a sample."""
    texts = [text for cell in cells if (text := cell.strip())]
    is_remark = len(texts) == 1 and not re.search(r"\.\w{3,4}(#\d+)?$", input_cell)
    return is_remark or is_summary_row(texts[:1]) or not (input_cell.strip() or status)


def _parse_area(cell: str, table: ResultTable, row_number: int) -> float | None:
    if not cell:
        return None
    area = parse_number(cell.strip().removesuffix("%"))
    if 0 <= area <= 100:
        return area
    if math.isnan(area) and get_column_value({"area": cell}, "area") is None:
        return None
    raise LeafdxError(
        f"{table.name}, row {row_number}: affected_percent is {cell!r}; expected a number from 0 to 100."
    )


def _classify_leaf(lesion_count: str, area: float | None) -> str:
    """Return the class of a row of `measure`, or "" if it has no measurement."""
    if math.isnan(amount := parse_number(lesion_count)):
        if area is None:
            return ""
        amount = area
    return WITH_LESIONS if amount > 0 else WITHOUT_LESIONS
