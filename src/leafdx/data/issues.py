"""Conditions found in a sample or a prediction. `leafdx.inference.result_formatting` holds their text."""

from enum import StrEnum, auto
from typing import NamedTuple


class IssueCode(StrEnum):
    """The kind of an issue. A trailing comment lists its values."""

    UNREADABLE = auto()  # the reader's error message
    READER_WARNING = auto()  # the reader's message
    SMALL_PHOTO = auto()
    DARK_PHOTO = auto()
    BLURRED_PHOTO = auto()
    NO_LEAF = auto()
    NO_LEAF_OUTLINE = auto()
    OTHER_CROP = auto()
    WHITE_REFERENCE = auto()
    FLAT_SCAN = auto()
    SATURATED_SCAN = auto()
    QUANTITY_MISMATCH = auto()  # the model's quantity
    MISSING_VALUE = auto()  # the wavelength in nm
    OTHER_INSTRUMENT = auto()  # the scan's instrument, the model's instruments
    TRANSFERRED_SCAN = auto()  # the scan's instrument
    UNIDENTIFIED_INSTRUMENT = auto()  # the model's instruments
    OUTLIER_SCAN = auto()  # the statistic by which a training scan is far from the others
    SUSPECT_SCAN = auto()  # the same, for a scan that is still trained on
    NOVEL_PHOTO = auto()  # advice
    NOVEL_SCAN = auto()  # advice
    NOVEL_TRAIT_INPUT = auto()
    OUT_OF_RANGE = auto()  # the trait, its lowest and highest example
    AMBIGUOUS_PHOTO = auto()  # the candidate classes
    AMBIGUOUS_SCAN = auto()  # the candidate classes
    ATYPICAL_INPUT = auto()  # the best match
    NO_KNOWN_DISEASE = auto()
    CANDIDATE_SIGN = auto()  # a class, its key sign
    UNEXPECTED_LESIONS = auto()  # the best match
    NO_DISTINCT_LESIONS = auto()
    CANOPY = auto()  # the number of leaves that agree, the number diagnosed
    UNCLEAR_CANOPY = auto()  # the candidate classes
    NO_SEPARATE_LEAF = auto()
    OVERLAPPING_LEAVES = auto()
    SUSPECT_LEAF = auto()  # the leaf's input name
    PLANT_COUNTS = auto()  # the number of inputs, their counts by outcome


class Issue(NamedTuple):
    code: IssueCode
    values: tuple[str | float, ...] = ()


# A region with one of these has features, but is neither trained on nor answered.
INVALID_SCAN_CODES = frozenset(
    {IssueCode.WHITE_REFERENCE, IssueCode.FLAT_SCAN, IssueCode.SATURATED_SCAN, IssueCode.QUANTITY_MISMATCH}
    | {IssueCode.UNIDENTIFIED_INSTRUMENT, IssueCode.OUTLIER_SCAN}
)
