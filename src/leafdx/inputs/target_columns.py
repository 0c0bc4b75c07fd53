"""The values of numeric traits, from the columns that ``--target`` names."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median

from leafdx.data.labels import get_label_key
from leafdx.data.samples import Sample
from leafdx.inputs.columns import list_headings
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.column_roles import fold_text
from leafdx.tables.number_parsing import is_number, parse_number

type TargetNames = str | Iterable[str] | None

MAX_TRAIT_COUNT = 50
MAX_MAGNITUDE = 1e15
# Matched against a cell's letters alone, in lower case and without diacritics, so `n.d.` is `nd`.
_MISSING_WORD = re.compile(
    r"|na|nan|nd|nm|nr|ns|nt|nv|nb|ka|sd|null|none|nil|missing|unknown|nodata|blank|empty|sindatos?|semdados?"
    r"|not(available|measured|determined|recorded|analy[sz]ed)|manquante?|fehlt|div|value|valor|valeur|wert"
)
_MISSING_CODES = frozenset({-999.0, -9999.0, -99999.0, -999.9})
_GROUPED_INTEGER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 1,250 is 1.25 or 1250


def parse_target_names(target: TargetNames, headings: Sequence[str] = ()) -> list[str]:
    """Return the distinct names in ``target``. Commas separate names, except within one of ``headings``."""
    keys, names = set(map(get_label_key, headings)), dict[str, None]()
    for item in [target] if isinstance(target, str) else target or ():
        parts = str(item).split(",")
        while parts:
            count = next(
                (n for n in range(len(parts), 1, -1) if get_label_key(",".join(parts[:n])) in keys), 1
            )
            name, parts = ",".join(parts[:count]).strip(), parts[count:]
            names.setdefault(name, None)
    return [name for name in names if name]


def assign_targets(
    samples: Sequence[Sample], target: TargetNames, known_traits: Sequence[str] = ()
) -> list[Sample]:
    """Move the columns that ``target`` names to the samples' ``targets``, under their headings.

    The columns named in ``known_traits``, a model's, are moved if present, and keep the model's spelling.
    """
    headings = list_headings(samples)
    given = {name for sample in samples for name in sample.targets}
    name_by_heading = {}
    for name in [*parse_target_names(target, headings), *known_traits]:
        matches = [each for each in headings if get_label_key(each) == get_label_key(name)]
        if not matches and name not in given and name not in known_traits:
            hint = (
                f"The columns are: {', '.join(headings[:30])}." if headings else "Pass a table that has it."
            )
            raise LeafdxError(f"--target: there is no column {name!r}. {hint}")
        for heading in [name] if name in matches else matches:
            name_by_heading[heading] = name if name in (*known_traits, *matches) else matches[0]
    if len(name_by_heading) > MAX_TRAIT_COUNT:
        raise LeafdxError(f"--target names {len(name_by_heading)} columns; the limit is {MAX_TRAIT_COUNT}.")
    if not name_by_heading:
        return list(samples)
    values = {heading: _parse_column(samples, heading) for heading in name_by_heading}
    for heading, column in values.items():
        if name_by_heading[heading] not in known_traits and all(map(math.isnan, column)):
            raise LeafdxError(f"--target: the column {heading!r} has no values. Fill it in, or omit it.")
    assigned = []
    for row, sample in enumerate(samples):
        targets = {
            name_by_heading[h]: column[row] for h, column in values.items() if not math.isnan(column[row])
        }
        columns = {heading: cell for heading, cell in sample.columns.items() if heading not in values}
        assigned.append(replace(sample, targets={**sample.targets, **targets}, columns=columns))
    return assigned


def _parse_column(samples: Sequence[Sample], heading: str) -> list[float]:
    """Return each sample's value, or NaN for a blank cell. ``12%`` is 12, the number that a reader sees."""
    cells = [sample.columns.get(heading, "").strip().removesuffix("%").rstrip() for sample in samples]
    separator = _find_thousands_separator(cells)
    values = []
    for sample, cell in zip(samples, cells, strict=True):
        is_grouped = separator and separator in cell and _GROUPED_INTEGER.fullmatch(cell)
        value = parse_number(cell.replace(separator, "") if is_grouped else cell)
        if not abs(value) < MAX_MAGNITUDE and not _is_missing_marker(cell):
            raise LeafdxError(
                f"{sample.name} has {sample.columns[heading][:40]!r} in the column {heading!r}; expected a "
                "number, or an empty cell or NA where it was not measured."
            )
        values.append(math.nan if value in _MISSING_CODES else value)
    return values


def _is_missing_marker(cell: str) -> bool:
    text = fold_text(cell).replace("/0!", "")  # a spreadsheet's #DIV/0!
    return _MISSING_WORD.fullmatch(re.sub(r"[\W_]", "", text)) is not None


def _find_thousands_separator(cells: list[str]) -> str:
    """Return the mark that occurs only in cells such as ``1,250`` beside ``980`` or ``980.5``, or ""."""
    for mark in ",.":
        marked = [cell for cell in cells if mark in cell and not _is_missing_marker(cell)]
        others = [abs(parse_number(cell)) for cell in cells if mark not in cell and is_number(cell)]
        is_grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+((?!\{mark})[.,]\d+)?").fullmatch
        if marked and all(map(is_grouped, marked)):
            # Smaller numbers have no separator, so a column of 4,125 and 5 has decimals.
            decimals = [abs(parse_number(cell)) for cell in marked]
            if max(others, default=0) > 20 * median(decimals) or max(decimals) >= 1000:
                return mark
    return ""
