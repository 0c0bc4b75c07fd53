"""Formatting of values, shared by the terminal and the reports."""

import math
import re

# C0 and C1 controls except tab and newline, bidirectional overrides, and surrogates.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_WHITESPACE = dict.fromkeys(b"\t\n\r", " ")


def format_percent(fraction: float | None, interval: tuple[float, float] | None = None) -> str:
    """Format as ``91.3%``, or as ``91.3% (88.0-94.1)`` with ``interval``. None and NaN give a dash."""
    if fraction is None or math.isnan(fraction):
        return "-"
    if interval is None or math.isnan(interval[0]):
        return f"{fraction:.1%}"
    return f"{fraction:.1%} ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})"


def format_decimal(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def format_cell(cell: object) -> str:
    """Format a float with two decimals, a sequence with semicolons, and None as an empty string."""
    if isinstance(cell, float):
        return f"{cell:.2f}"
    if isinstance(cell, tuple | list):
        return "; ".join(map(str, cell))
    return "" if cell is None else str(cell)


def escape_control_characters(text: str) -> str:
    """Replace terminal control codes in users' text by escape sequences, which are also valid in JSON."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def replace_control_characters(text: str) -> str:
    """Return ``text`` on one line, with each control character replaced by its escape sequence."""
    return text if text.isprintable() else escape_control_characters(text.translate(_LINE_WHITESPACE))
