"""Detection of small, dark and blurred photos."""

import numpy as np
from PIL import Image

from leafdx.data.issues import Issue, IssueCode

MIN_SIZE = 96  # pixels on the shorter side
MIN_BRIGHTNESS = 45  # at BRIGHTNESS_QUANTILE of the grey levels
MIN_SHARPNESS = 0.25
GREY_SIZE = 128
BRIGHTNESS_QUANTILE, BRIGHTNESS_STEP = 0.95, 4


def find_quality_issues(photo: Image.Image) -> tuple[Issue, ...]:
    """Return the first issue that applies, if any."""
    if min(photo.size) < MIN_SIZE:
        return (Issue(IssueCode.SMALL_PHOTO),)
    grey = np.asarray(
        photo.convert("L").resize((GREY_SIZE, GREY_SIZE), Image.Resampling.BOX), dtype=np.float32
    )
    if np.quantile(grey[::BRIGHTNESS_STEP, ::BRIGHTNESS_STEP], BRIGHTNESS_QUANTILE) < MIN_BRIGHTNESS:
        return (Issue(IssueCode.DARK_PHOTO),)
    if measure_sharpness(grey) < MIN_SHARPNESS:
        return (Issue(IssueCode.BLURRED_PHOTO),)
    return ()


def measure_sharpness(grey: np.ndarray) -> float:
    """Return the ratio of the L4 norms of second and first differences, which is contrast-invariant."""
    curvature = slope = 1e-6
    for lines in (grey, grey.T):
        curvature += _compute_fourth_moment(lines[2:] - 2 * lines[1:-1] + lines[:-2])
        slope += _compute_fourth_moment(lines[4:] - lines[:-4])
    return float((curvature / slope) ** 0.25)


def _compute_fourth_moment(values: np.ndarray) -> float:
    squares = values * values
    return float((squares * squares).mean())
