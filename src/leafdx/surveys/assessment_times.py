"""Parsing of a time column: dates as people type them, or counts of days or weeks."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal

from leafdx.inputs.columns import get_scope_values
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.column_roles import fold_text, get_column_role
from leafdx.tables.number_parsing import is_number, parse_number

type DateOrder = Literal["dmy", "mdy", "ymd"]

DATE_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
logger = logging.getLogger(__name__)
# English, Spanish, Portuguese, French, German, Italian and Dutch, without diacritics.
_MONTH_NAMES = (
    "january enero janeiro janvier januar gennaio januari",
    "february febrero fevereiro fevrier februar febbraio februari",
    "march marzo marco mars marz mrz maart mrt",
    "april abril avril aprile",
    "may mayo maio mai maggio mei",
    "june junio junho juin juni giugno",
    "july julio julho juillet juli luglio",
    "august agosto aout augustus",
    "september septiembre setiembre setembro septembre settembre",
    "october octubre outubro octobre oktober ottobre",
    "november noviembre novembro novembre",
    "december diciembre dezembro decembre dezember dicembre",
)
_FILLER_WORD = re.compile(
    r"st|nd|rd|th|er|o|of|the|at|del?|[年月日]|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
)
_UNIT_PATTERNS = {  # by length in days; weeks are tested before the "d" of days
    7.0: r"w|wks?|weeks?|wpi|wa[ipst]|semanas?|semaines?|wochen?|settiman[ae]",
    1 / 24: r"h|hrs?|hours?|hpi|hai",
    365.25 / 12: r"months?|mes(es)?|mois|monate?",
    365.25: r"years?|anos?|annees?|jahre?",
    1.0: r"d|days?|dpi|da[eipst]|doy|dias?|jours?|tage?|giorn[oi]",
}
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_SERIAL_RANGE = range(30_000, 80_000)  # 1982 to 2119


class AmbiguousDateError(LeafdxError):
    """The dates are valid in several orders of day, month and year."""


@dataclass(frozen=True, order=True)
class AssessmentTime:
    days: float  # since an arbitrary origin
    value: str | float  # an ISO date, or the number as given


@lru_cache(maxsize=4096)
def strip_time_of_day(cell: str) -> str:
    """Return ``cell`` without its time of day, or "" for a missing value such as ``NA``."""
    cell = re.sub(r"^(\d{4}):(\d\d):(\d\d)\b", r"\1-\2-\3", cell.strip())  # EXIF's notation
    return get_scope_values({"date": cell})[0]


def parse_times(
    origins: Mapping[str, str], column: str, date_order: DateOrder | None = None
) -> dict[str, AssessmentTime]:
    """Parse the distinct cells of ``column``. ``origins`` maps each cell to its file and row, for errors."""
    candidates = {cell: _parse_date(cell, date_order) for cell in origins}
    if any(candidates.values()) or not origins:
        for cell, dates in candidates.items():
            if not dates:
                raise _create_parse_error(cell, origins[cell], column)
        order = _infer_date_order(candidates, origins, column)
        days = {cell: dates[order] for cell, dates in candidates.items()}
        return {cell: AssessmentTime(day.toordinal(), day.isoformat()) for cell, day in days.items()}
    durations = {cell: _parse_duration(cell, origin, column) for cell, origin in origins.items()}
    units = {unit for _, unit in durations.values() if unit}
    if not (default_unit := _find_unit(column) or min(units, default=None)):
        logger.warning(f"--time: the numbers in {column!r} are read as days. Name it 'week' for weeks.")
        default_unit = 1.0
    display_unit = default_unit if units <= {default_unit} else 1.0
    elapsed = {cell: count * (unit or default_unit) for cell, (count, unit) in durations.items()}
    return {cell: AssessmentTime(days, _simplify(days / display_unit)) for cell, days in elapsed.items()}


def _simplify(number: float) -> float:
    number = round(number, 6)
    return int(number) if number.is_integer() else number


def _create_parse_error(cell: str, origin: str, column: str) -> LeafdxError:
    return LeafdxError(
        f"{origin}: {column} is {cell!r}; expected a valid date with a year, such as 2025-06-30, in every "
        "row, or a number of days in every row."
    )


def _find_unit(text: str) -> float | None:
    words = re.findall(r"[^\W\d_]+", fold_text(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
    units = (days for word in words for days, names in _UNIT_PATTERNS.items() if re.fullmatch(names, word))
    return next(units, {"day": 1.0, "week": 7.0}.get(get_column_role(text) or ""))


def _parse_duration(cell: str, origin: str, column: str) -> tuple[float, float | None]:
    """Return the number in a cell such as ``14``, ``14 dpi`` or ``week 2``, and its unit in days."""
    if is_number(cell):
        return parse_number(cell), None
    numbers = re.findall(r"(?:^-)?\d+(?:[.,]\d+)?", cell)
    if len(numbers) != 1 or not (unit := _find_unit(cell)):
        raise _create_parse_error(cell, origin, column)
    return parse_number(numbers[0]), unit


def _find_month(word: str) -> int | None:
    months = {
        month
        for month, names in enumerate(_MONTH_NAMES, 1)
        if len(word) >= 3 and any(name.startswith(word) for name in names.split())
    }
    return months.pop() if len(months) == 1 else None


def _parse_date(cell: str, date_order: DateOrder | None) -> dict[DateOrder, date]:
    """Return the date that ``cell`` denotes under each order that is valid for it."""
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", fold_text(cell))
    if text.isdecimal() and len(text) == 5 and int(text) in _SERIAL_RANGE:
        return dict.fromkeys(DATE_ORDERS, _SPREADSHEET_EPOCH + timedelta(int(text)))
    tokens = [token for token in re.findall(r"\d+|[^\W\d_]+", text) if not _FILLER_WORD.fullmatch(token)]
    if len(tokens) != 3:
        return {}
    fixed_order = None
    if len(tokens[0]) == 4 and tokens[0].isdecimal():
        fixed_order = "ymd"
    elif not tokens[0].isdecimal():
        fixed_order = "mdy"
    elif not tokens[1].isdecimal():
        fixed_order = "ymd" if date_order == "ymd" and len(tokens[2]) < 4 else "dmy"
    dates: dict[DateOrder, date] = {}
    for order in [date_order] if date_order else DATE_ORDERS:
        fields = dict(zip(fixed_order or order, tokens, strict=True))
        with suppress(ValueError, OverflowError):
            year, month = int(fields["y"]), _find_month(fields["m"]) or int(fields["m"])
            if len(fields["y"]) in (2, 4):
                century = 0 if year > 99 else 1900 if year > 68 else 2000
                dates[order] = date(century + year, month, int(fields["d"]))
    return dates


def _infer_date_order(
    candidates: Mapping[str, Mapping[DateOrder, date]], origins: Mapping[str, str], column: str
) -> DateOrder:
    """Return the one order that is valid for the whole column, or raise with the cells that prevent it."""
    orders, decisive_cell = list(DATE_ORDERS), ""
    for cell, dates in candidates.items():
        if not (remaining := [order for order in orders if order in dates]):
            raise LeafdxError(
                f"The column {column!r} mixes day-first and month-first dates: {decisive_cell!r} in "
                f"{origins[decisive_cell]}, and {cell!r} in {origins[cell]}. Write them as YYYY-MM-DD."
            )
        if remaining != orders:
            orders, decisive_cell = remaining, cell
    # With two-digit years, a leading year is plausible only if the first field varies less than the last.
    year_counts = {order: len({dates[order].year for dates in candidates.values()}) for order in orders}
    if "ymd" in orders and year_counts["ymd"] >= year_counts[orders[0]] and len(orders) > 1:
        orders.remove("ymd")
    for cell, dates in candidates.items():
        is_dotted = "dmy" in orders and re.fullmatch(
            r"\d+\. ?\d+\. ?\d{4}\.?", cell
        )  # day-first by convention
        if len(readings := sorted({dates[order] for order in orders})) > 1 and not is_dotted:
            raise AmbiguousDateError(
                f"{origins[cell]}: the {column} {cell!r} is ambiguous: it may be "
                f"{' or '.join(f'{day.day} {day:%B %Y}' for day in readings)}. Pass --date-order "
                f"{' or '.join(orders)} (day, month, year), or write dates as YYYY-MM-DD."
            )
    return orders[0]
