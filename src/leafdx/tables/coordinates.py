"""The latitude and longitude columns of a table."""

import re
from collections.abc import Mapping
from functools import lru_cache

from leafdx.data.positions import Position, create_position
from leafdx.tables.column_roles import fold_text
from leafdx.tables.number_parsing import parse_number

_HEADING_PATTERNS = (r"lat(itude?)?", r"lon(g|gitude?)?|lng")
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"([-NSEW]?)\s*{_NUMBER}\s*[°º]?\s*(?:{_NUMBER}\s*['′’])?\s*(?:{_NUMBER}\s*(?:[\"″”]|''))?\s*([NSEW]?)"
)


@lru_cache(maxsize=256)
def find_position_columns(headings: tuple[str, ...]) -> tuple[str, ...]:
    """Return the latitude and longitude headings, or () unless both exist. The last match is preferred."""
    keys = {name: re.sub(r"\(.*\)|gps|decimal|[\W_]", "", fold_text(name)) for name in headings}
    matches = [[name for name in headings if re.fullmatch(each, keys[name])] for each in _HEADING_PATTERNS]
    return tuple(names[-1] for names in matches) if all(matches) else ()


def parse_position(latitude: str, longitude: str) -> Position | None:
    """Parse decimal degrees, or degrees, minutes and seconds such as ``12°30'15"S``."""
    return create_position(_parse_angle(latitude), _parse_angle(longitude))


def get_position(columns: Mapping[str, str]) -> Position | None:
    """Return the position in a row's ``columns``, if they hold a valid one."""
    headings = find_position_columns(tuple(columns))
    return parse_position(columns[headings[0]], columns[headings[1]]) if headings else None


def _parse_angle(text: str) -> float:
    if (value := parse_number(text)) == value or not (match := _ANGLE.fullmatch(text.strip().upper())):
        return value
    prefix, *parts, suffix = match.groups("0")
    sign = -1 if {prefix, suffix} & {"-", "S", "W"} else 1
    return sign * sum(parse_number(part) / 60**power for power, part in enumerate(parts))
