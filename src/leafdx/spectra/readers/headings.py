"""Detection of the wavelengths among a table's headings."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import MIN_BANDS, AxisUnit, WavelengthAxis, parse_axis_unit
from leafdx.tables.number_parsing import parse_number

logger = logging.getLogger(__name__)
_BAND_HEADING = re.compile(
    r"(?P<before>\D{0,24}?)(?P<number>\d+(?:[ .,_'’]\d+){0,2}(?:e[-+]?\d+)?)"
    r"(?P<after>\D{0,12}(?:(?<=cm)\^?[-−.]1\W?)?)"
)
AXIS_HEADING_PATTERN = re.compile(
    r"(?i)wave|wvl|lambda|λ|longueur|wellen|onda|波[长長]|golflengte|"
    r"długość fali|длина волны|\b(wl|nm|[uµμ]m|cm)\b"
)
_MIN_NM = 150
_THOUSANDS_NUMBER = re.compile(r"[1-9]\d?[.,]\d{3}")
_RENAMED_HEADING = re.compile(
    r"(?P<original>.*\d\D*?)(?:[._]1|\.\.\.\d+| \(2\))"
)  # by pandas, R or a spreadsheet


@dataclass(frozen=True)
class BandColumns:
    """The headings that are wavelengths."""

    indexes: list[int]
    axis: WavelengthAxis
    affix: str  # their common text around the number

    def warn_mistyped_headings(
        self, headings: Sequence[str], get_values: Callable[[int], np.ndarray]
    ) -> None:
        """Warn of other headings among the wavelengths, or beside them over values like the spectra's."""
        indexes = self.indexes
        mistyped = [i for i in set(range(indexes[0], indexes[-1])) - set(indexes) if headings[i].strip()]
        for edge in ((indexes[0] - 1, *indexes[:2]), (indexes[-1] + 1, indexes[-1], indexes[-2])):
            if 0 <= edge[0] < len(headings) and _continues_spectrum(*map(get_values, edge)):
                mistyped.append(edge[0])
        if mistyped:
            logger.warning(
                "A heading that is not written like the wavelengths beside it is no band: %s. "
                "If it is one, correct it.",
                ", ".join(repr(headings[index].strip()) for index in sorted(mistyped)[:5]),
            )


def _continues_spectrum(outer: np.ndarray, end: np.ndarray, inner: np.ndarray) -> bool:
    """Whether ``outer`` is about as close to the last band ``end`` as the preceding band ``inner`` is."""
    is_finite = np.isfinite(outer) & np.isfinite(end) & np.isfinite(inner)
    if not is_finite.any():
        return False
    outer, end, inner = outer[is_finite], end[is_finite], inner[is_finite]
    if (outer % 1 == 0).all() and (end % 1 != 0).any():  # counts, such as plant numbers
        return False
    tolerance = max(4 * np.median(abs(end - inner)), 0.05 * np.median(abs(end)))
    return bool(np.median(abs(outer - end)) <= tolerance)


def find_band_columns(headings: Sequence[str], caption: str = "") -> BandColumns | None:
    """Return the largest set of headings with one affix that form an axis. ``caption`` may name the unit."""
    matches = [
        _BAND_HEADING.fullmatch(
            unicodedata.normalize("NFKC", heading).strip().lower().replace("1/cm", "cm-1")
        )
        for heading in headings
    ]
    affixes = [match and f"{match['before']} {match['after']}".strip() for match in matches]
    counts = Counter(affix for affix in affixes if affix is not None)
    for affix, _ in counts.most_common(3):
        unit = parse_axis_unit(affix) or parse_axis_unit(caption)
        texts = {
            index: match["number"].replace("_", ".")
            for index, match in enumerate(matches)
            if match and affixes[index] == affix
        }
        indexes, positions = _trim_outliers(parse_positions(texts, unit))
        if _is_axis(positions, unit):
            is_unit_plausible = (unit == "um") == (positions.max() < _MIN_NM)
            return BandColumns(indexes, WavelengthAxis(positions, unit if is_unit_plausible else None), affix)
    return None


def parse_positions(texts: dict[int, str], unit: AxisUnit | None) -> dict[int, float]:
    """Parse each text, where ``9,875`` is 9875 unless the axis is in micrometres."""
    numbers = {index: parse_number(text) for index, text in texts.items()}
    grouped = {index for index, text in texts.items() if _THOUSANDS_NUMBER.fullmatch(text)}
    if unit == "um" or len(grouped) < MIN_BANDS or any(numbers[i] < 30 for i in numbers.keys() - grouped):
        return numbers
    # Up to 3.000, micrometres and nm give the same axis. Beyond it, only 1/cm is near infrared.
    if unit is None and max(numbers[index] for index in grouped) <= 3:
        return numbers
    return {index: round(1000 * number) if index in grouped else number for index, number in numbers.items()}


def validate_unique_bands(headings: Sequence[str]) -> None:
    """Raise if wavelength headings repeat as a block, or were renamed as duplicates (``900``, ``900.1``)."""
    names = [heading.strip() for heading in headings]
    unique_names = set(names)
    renamed = {
        name: match["original"]
        for name in names
        if (match := _RENAMED_HEADING.fullmatch(name)) and match["original"] in unique_names
    }
    originals = [name for name in dict.fromkeys(names) if name not in renamed]
    bands = find_band_columns(originals) if renamed or len(unique_names) < 0.7 * len(names) else None
    if bands is None:
        return
    band_names = [originals[index] for index in bands.indexes]
    duplicates = [(name, original) for name, original in renamed.items() if original in band_names]
    # Where other headings have decimals, 900.1 may be a wavelength. 908.1.1 never is.
    if sum(bool(re.search(r"\d\.\d$|\d\.\d\d", name)) for name in band_names) > 0.6 * len(band_names):
        duplicates = [pair for pair in duplicates if not re.fullmatch(r"\D*\d+\.1", pair[0])]
    counts = Counter(names)
    if all(counts[name] > 1 for name in band_names):
        duplicates = [(band_names[0], band_names[0])]
    if duplicates:
        raise UnreadableInputError(
            f"The heading {duplicates[0][0]!r} repeats the wavelength {duplicates[0][1]!r}. "
            "Keep one column for each wavelength, and put each quantity in a table of its own."
        )


def _trim_outliers(numbers: dict[int, float]) -> tuple[list[int], np.ndarray]:
    """Drop numbers at either end, such as a year, that do not continue the others."""
    indexes = [index for index, number in numbers.items() if 0 < number < 1e6]
    positions = np.array([numbers[index] for index in indexes])
    if (positions >= _MIN_NM).any():  # among nm, "1,005" has a thousands separator
        grouped = (positions < 10) & (positions % 1 > 0) | (positions == 1) | (positions == 2)
        ungrouped = np.where(grouped, 1000, 1) * positions
        if grouped.sum() > 2 and abs(np.diff(ungrouped)).max() < 200:
            positions = np.where(grouped, np.round(1000 * positions), positions)
    while len(indexes) > 2 * MIN_BANDS:
        steps = np.abs(np.diff(positions))
        max_step = max(12 * np.quantile(steps, 0.9), 0.02 * np.median(positions))
        if outlier_counts := [count for count in (1, 2, 3) if steps[count - 1] > max_step]:
            indexes, positions = indexes[outlier_counts[-1] :], positions[outlier_counts[-1] :]
        elif outlier_counts := [count for count in (1, 2, 3) if steps[-count] > max_step]:
            indexes, positions = indexes[: -outlier_counts[-1]], positions[: -outlier_counts[-1]]
        else:
            break
    return indexes, positions


def _is_axis(positions: np.ndarray, unit: AxisUnit | None) -> bool:
    """Whether numbers are spaced like wavelengths, and not like measured values or band numbers."""
    distinct = np.unique(positions)
    if len(distinct) < max(MIN_BANDS, 0.7 * len(positions)):
        return False
    rises = np.diff(positions) > 0
    is_ordered = min(rises.sum(), (~rises).sum()) <= min(3, len(rises) // 8)
    steps = np.diff(distinct)
    log_ratios = np.log(steps[1:] / steps[:-1])
    is_regular = (abs(log_ratios) < 0.5).mean() >= 0.75
    if distinct[0] >= _MIN_NM:
        return bool(is_ordered or (is_regular and len(distinct) > 3 * MIN_BANDS))
    # A narrow range could be a row of reflectances, unless its unit is named or its steps are even.
    is_even = len(steps) >= 2 * MIN_BANDS and np.allclose(steps, np.median(steps), rtol=0.25, atol=0)
    is_plausible = unit == "um" or is_even or 1.2 * distinct[0] < distinct[-1]
    is_micrometres = is_plausible and distinct[0] >= 0.15 and distinct[-1] < 30 and (distinct % 1 > 0).any()
    return bool(is_micrometres and is_ordered and is_regular)
