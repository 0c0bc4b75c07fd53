"""From a prediction to the public result row. All text of the ``note`` column is defined here."""

from collections.abc import Iterable

from leafdx.data.features import AFFECTED_PERCENT
from leafdx.data.issues import Issue, IssueCode
from leafdx.data.predictions import Prediction
from leafdx.data.results import LEAF_COLUMNS, Result

# Each template is formatted with the issue's values.
NOTE_TEMPLATES = {
    IssueCode.UNREADABLE: "{}",
    IssueCode.READER_WARNING: "{}",
    IssueCode.SMALL_PHOTO: "The photo is very small: retake it closer, or use the original file.",
    IssueCode.DARK_PHOTO: "The photo is dark: retake it in daylight.",
    IssueCode.BLURRED_PHOTO: "The photo is blurred: hold the camera still, and focus on the leaf.",
    IssueCode.NO_LEAF: "This does not look like a leaf. Photograph one leaf, so that it fills most of "
    "the picture.",
    IssueCode.NO_LEAF_OUTLINE: "No lesion area is given: the leaf cannot be told from its surroundings. "
    "Use a plain background.",
    IssueCode.OTHER_CROP: "The model does not know this crop, so it names no disease. Teach it your own "
    "examples.",
    IssueCode.WHITE_REFERENCE: "This looks like a white reference, not a leaf. Scan the leaf itself.",
    IssueCode.FLAT_SCAN: "The scan is flat. Check that the lamp is on and that the leaf covers the window, "
    "then scan again.",
    IssueCode.SATURATED_SCAN: "The scan is saturated. Shorten the exposure, take a new white reference, "
    "and scan again.",
    IssueCode.QUANTITY_MISMATCH: "The scan is upside down beside the examples (their quantity: {}): "
    "one seems to be absorbance and the other reflectance. Say which with the quantity option.",
    IssueCode.MISSING_VALUE: "The scan has no value at {:g} nm. Export it again.",
    IssueCode.OTHER_INSTRUMENT: "Scanned with {}, but the model learned from {}. Instruments differ: "
    "teach it some scans from this one.",
    IssueCode.TRANSFERRED_SCAN: "Transferred from {}.",
    IssueCode.UNIDENTIFIED_INSTRUMENT: "It is unclear which instrument made this scan: {}. Name it with "
    "--instrument, or in a column 'instrument'.",
    IssueCode.OUTLIER_SCAN: "{} Scan it again. If it is right, name its kind in a column 'species'.",
    IssueCode.SUSPECT_SCAN: "{} Check this scan.",
    IssueCode.NOVEL_PHOTO: "This is unlike the examples: it may be another crop, or a disease that was not "
    "taught. {}",
    IssueCode.NOVEL_SCAN: "This scan is unlike the examples: it may be another material, a bad scan, "
    "or a condition that was not taught. {}",
    IssueCode.NOVEL_TRAIT_INPUT: "This is unlike the examples, so its values and intervals are unreliable. "
    "Measure it, and teach the model the result.",
    IssueCode.OUT_OF_RANGE: "The predicted {} is beyond the trained range, {} to {}, so its interval may "
    "be too narrow.",
    IssueCode.AMBIGUOUS_PHOTO: "It may be {}. Take a closer photo of the symptoms, or teach more examples "
    "of these.",
    IssueCode.AMBIGUOUS_SCAN: "It may be {}. Scan the leaf again, or teach more examples of these.",
    IssueCode.ATYPICAL_INPUT: "It is most like {}, but not typical of its examples. Have it checked, or "
    "teach more examples.",
    IssueCode.NO_KNOWN_DISEASE: "The model knows no disease of this crop, so it cannot confirm that the leaf "
    "is healthy.",
    IssueCode.CANDIDATE_SIGN: "For {}, look for {}.",
    IssueCode.UNEXPECTED_LESIONS: "It is most like the examples of {}, but it shows more lesions. "
    "Have it checked.",
    IssueCode.NO_DISTINCT_LESIONS: "No lesion area is given: a sick leaf may show no distinct lesions.",
    IssueCode.CANOPY: "The photo shows several leaves, and {} of the {} clearest have this disease.",
    IssueCode.UNCLEAR_CANOPY: "The photo shows several leaves, which give no sure answer. It may be {}, or a "
    "disease that was not taught. Photograph one affected leaf from close up.",
    IssueCode.NO_SEPARATE_LEAF: "No separate leaf was found, so this is the answer for the whole photo.",
    IssueCode.OVERLAPPING_LEAVES: "This is a lobed leaf, or leaves that overlap, diagnosed as one.",
    IssueCode.SUSPECT_LEAF: "Most of the plant looks healthy, but look again at {}.",
    IssueCode.PLANT_COUNTS: "From {}: {}.",
}


def format_issues(issues: Iterable[Issue]) -> str:
    return " ".join([NOTE_TEMPLATES[code].format(*values) for code, values in issues])


def format_result(prediction: Prediction) -> Result:
    sample, best_match = prediction.sample, prediction.best_match
    return Result(
        sample.name,
        prediction.status,
        best_match if prediction.status == "ok" else None,
        best_match,
        prediction.confidence,
        prediction.alternatives,
        prediction.measurements.get(AFFECTED_PERCENT),
        format_issues(prediction.issues) if prediction.issues else "",
        prediction.probabilities or {},
        prediction.novelty_score,
        sample.group,
        sample.columns,
        prediction.outputs or {},
    )


def format_leaf_result(prediction: Prediction) -> Result:
    """As `format_result`, with the leaf's number and box, which are empty if the photo has no leaf."""
    result, box = format_result(prediction), prediction.bounding_box
    cells = (prediction.region_index + 1, *box) if box else (None,) * len(LEAF_COLUMNS)
    result.outputs = {**dict(zip(LEAF_COLUMNS, cells, strict=True)), **result.outputs}
    return result
