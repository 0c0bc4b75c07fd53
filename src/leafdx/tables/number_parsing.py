"""Locale-independent parsing of numbers."""

import math
import re
import unicodedata

_GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def parse_number(text: str) -> float:
    """Return the number in ``text``, or NaN. A single comma is a decimal mark, and ``43.5%`` is 0.435."""
    try:
        return float(text or "nan")
    except ValueError:
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().removeprefix("'")
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    grouped = _GROUPED_NUMBER.fullmatch(text)
    if grouped and (grouped[2] or grouped[3] or grouped[1] not in ".,"):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", ".")) / divisor
    except ValueError:
        return math.nan


def is_number(text: str) -> bool:
    return math.isfinite(parse_number(text))
