"""The outcome of learning lesion masks, as a model stores it."""

from typing import Literal, TypedDict

NO_CLASSES_MESSAGE = (
    "has lesion masks but no classes, so it serves only `leafdx measure -m`. To diagnose too, train with "
    "--masks on a directory that has a subdirectory for each class."
)


class MaskSummary(TypedDict):
    """An error is the mean absolute error of ``affected_percent``. Taught figures are cross-validated."""

    kept: Literal["taught", "built-in"]
    mask_count: int
    builtin_error: float
    taught_error: float
    builtin_iou: float  # of the lesions
    taught_iou: float
    fills_frame: bool  # whether tissue fills most of the masked pictures


def describe_mask_summary(summary: MaskSummary) -> str:
    is_close = summary["kept"] == "built-in" and summary["taught_error"] < summary["builtin_error"]
    return (
        "Masks: the {kept} ones are kept. On {mask_count} masked {noun}, affected_percent is off by "
        "{taught_error:.2f} points with taught masks (cross-validated) and by {builtin_error:.2f} with the "
        "built-in ones; lesion IoU is {taught_iou:.2f} and {builtin_iou:.2f}."
    ).format(
        noun="picture" if summary["mask_count"] == 1 else "pictures", **summary
    ) + is_close * " That gain may be chance; mask more pictures."
