"""Labels from a table's label column or one-hot columns, and the rejection of numeric traits."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from leafdx.data.labels import normalize_label
from leafdx.data.samples import Sample
from leafdx.inputs.columns import find_matching_columns, get_column_value, list_headings
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.column_roles import LABEL_COLUMNS
from leafdx.tables.number_parsing import is_number, parse_number

logger = logging.getLogger(__name__)
_TRUE_VALUES = frozenset({"1", "1.0", "1,0", "true", "yes", "x", "wahr", "vrai", "verdadero", "verdadeiro"})
_FALSE_VALUES = frozenset({"0", "0.0", "0,0", "false", "no", "", "falsch", "faux", "falso"})
_MIN_ONE_HOT_FRACTION = 0.7  # of rows with exactly one flag set
_MIN_MEAN_CLASS_SIZE = 4  # beside traits; smaller classes are the replicates of an identifier
_MAX_GRADE_COUNT = 12  # the Horsfall-Barratt scale, the longest in common use


def get_label_names(label_column: str | None) -> tuple[str, ...]:
    return (label_column,) if label_column else LABEL_COLUMNS


def assign_labels(
    samples: list[Sample], label_column: str | None, default_label: str | None = None
) -> list[Sample]:
    """Label one file's samples from the label column, or else ``default_label``, or else one-hot columns."""
    names = get_label_names(label_column)
    has_labels = label_column or default_label or find_matching_columns(list_headings(samples), names)
    if not has_labels and (decoded := _decode_one_hot(samples)):
        return decoded
    return [replace(s, label=get_column_value(s.columns, *names) or default_label) for s in samples]


def _decode_one_hot(samples: list[Sample]) -> list[Sample] | None:
    """Return ``samples`` labelled from their one-hot columns, or None if there are no such columns."""
    flags = {}
    for name in list_headings(samples):
        cells = [sample.columns.get(name, "").casefold() for sample in samples]
        if set(cells) <= _TRUE_VALUES | _FALSE_VALUES and any(cells) and not set(cells) <= _TRUE_VALUES:
            flags[name] = [cell in _TRUE_VALUES for cell in cells]

    def count_one_hot_rows(names: list[str]) -> int:
        return sum(sum(row) == 1 for row in zip(*(flags[name] for name in names), strict=True))

    names = list(flags)
    while len(names) > 2:  # drop binary columns that are not classes, such as `irrigated`
        subset = max(([n for n in names if n != dropped] for dropped in names), key=count_one_hot_rows)
        if count_one_hot_rows(subset) <= count_one_hot_rows(names):
            break
        names = subset
    if len(names) < 2 or count_one_hot_rows(names) < _MIN_ONE_HOT_FRACTION * len(samples):
        return None
    logger.info("The classes are read from the one-hot columns %s.", ", ".join(names))
    decoded = []
    for index, sample in enumerate(samples):
        labels = [name for name in names if flags[name][index]]
        columns = {name: cell for name, cell in sample.columns.items() if name not in names}
        if len(labels) == 1:
            decoded.append(replace(sample, label=normalize_label(labels[0]), columns=columns))
        else:
            error = f"It is marked as {' and '.join(labels) or 'no class'}. Mark exactly one class."
            decoded.append(replace(sample, source=None, error=sample.error or error))
    return decoded


def drop_noncategorical_labels(samples: list[Sample]) -> list[Sample]:
    """Remove labels that are identifiers or measurements, which a table of traits may call ``label``."""
    labels = [sample.label for sample in samples if sample.label]
    try:
        validate_categorical_labels(samples, None)
        if len(set(labels)) <= max(len(labels) / _MIN_MEAN_CLASS_SIZE, _MAX_GRADE_COUNT):
            return samples
    except LeafdxError:
        pass
    logger.info("The labels have %d different values, so they are not learned as classes.", len(set(labels)))
    return [replace(sample, label=None) for sample in samples]


def validate_categorical_labels(samples: Sequence[Sample], label_column: str | None) -> None:
    """Raise if the label column holds measurements, as opposed to class numbers or the grades of a scale."""
    headings = find_matching_columns(list_headings(samples), get_label_names(label_column))
    labels = [sample.label for sample in samples if sample.label]
    distinct = set(labels)
    numbers = {parse_number(label) for label in distinct if is_number(label)}
    if not headings or len(numbers) < 5 or sum(map(is_number, distinct)) < 0.9 * len(distinct):
        return
    is_mostly_unique = 2 * len(numbers) > len(labels)
    if any(number % 0.5 for number in numbers):
        is_trait = is_mostly_unique or len(numbers) > _MAX_GRADE_COUNT
    else:
        is_consecutive = max(numbers) - min(numbers) + 1 == len(numbers) and min(numbers) in (0, 1)
        is_trait = is_mostly_unique and len(numbers) > _MAX_GRADE_COUNT and not is_consecutive
    if is_trait:
        raise LeafdxError(
            f"The column {headings[0]!r} is a numeric trait: {len(numbers)} different values from "
            f"{min(numbers):g} to {max(numbers):g} in {len(labels)} rows. To predict it, pass it to "
            "--target. For classes, bin the values into 'low' and 'high', or choose another label column."
        )
