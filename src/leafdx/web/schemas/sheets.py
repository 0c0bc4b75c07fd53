"""The bodies for measuring sheets and correcting their masks."""

from typing import Annotated, Literal

from fastapi import UploadFile
from pydantic import AliasPath, Field, model_validator

from leafdx.data.mask_summary import MaskSummary
from leafdx.data.results import Status
from leafdx.projects.sheets import brush, store
from leafdx.web.schemas.common import RowId, Schema

MAX_POINT_COUNT, MAX_BRUSH_RADIUS = 20_000, 1000  # of one correction; in pixels
_LABELS = ("background", "leaf", "lesion")  # by value
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Version = Annotated[RowId, Field(description="The sheet's `version` as you last read it. Another gives 409.")]


class SheetSettings(Schema, title="SheetSettings"):
    dpi: float | None = Field(None, description="By default, the resolution that a scanner stored.")
    reference_cm2: float | None = Field(None, description="The area of a square in each picture.")
    grades: list[float] = Field([1, 5, 10, 15], max_length=100, description="Where grades 1, 2, ... begin.")

    def to_settings(self) -> store.SheetSettings:
        return store.SheetSettings(self.dpi, self.reference_cm2, tuple(self.grades))


class SheetsForm(SheetSettings, title="SheetsForm"):
    files: list[UploadFile] = Field(description="Scans, or photos of leaves on a plain background.")


class MeasurementRequest(Schema, title="MeasurementRequest"):
    version: Version
    settings: SheetSettings | None = Field(None, description="By default, the sheet's own.")
    discard_corrections: bool = False


class Stroke(Schema, title="Stroke"):
    label: Literal["background", "leaf", "lesion"]
    radius: float = Field(ge=0.5, le=MAX_BRUSH_RADIUS)
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, description="x and y in the original.")
    only_on_leaves: bool = Field(False, description="Leave the background unchanged.")


class CorrectionRequest(Schema, title="CorrectionRequest"):
    version: Version
    strokes: list[Stroke] = Field(description="In order. An empty list marks the masks as checked.")
    box: tuple[int, int, int, int] | None = Field(None, description="Clips the strokes: x0, y0, x1, y1.")

    @model_validator(mode="after")
    def _validate_point_count(self) -> CorrectionRequest:
        if (count := sum(len(stroke.points) for stroke in self.strokes)) > MAX_POINT_COUNT:
            raise ValueError(f"The strokes have {count} points; the limit is {MAX_POINT_COUNT}")
        return self

    def to_strokes(self) -> list[brush.Stroke]:
        return [
            brush.Stroke(_LABELS.index(each.label), each.radius, each.points, each.only_on_leaves)
            for each in self.strokes
        ]


class Leaf(Schema, title="Leaf"):
    """A row of `leafdx measure`."""

    leaf: int | None
    status: Status
    x0: int | None
    y0: int | None
    x1: int | None
    y1: int | None
    leaf_area_px: int | None
    leaf_area_cm2: float | None
    hole_area_cm2: float | None
    lesion_area_cm2: float | None
    affected_percent: float | None
    lesion_count: int | None
    grade: int | None
    note: str


class Sheet(Schema, title="Sheet"):
    id: int
    name: str
    version: int
    is_corrected: bool
    size: tuple[int, int] = Field(validation_alias=AliasPath("measurement", "size"))
    settings: SheetSettings = Field(validation_alias=AliasPath("measurement", "settings"))
    pixel_area_cm2: float | None = Field(validation_alias=AliasPath("measurement", "scale", "pixel_area_cm2"))
    scale_note: str = Field(validation_alias=AliasPath("measurement", "scale", "description"))
    rows: list[Leaf] = Field(validation_alias=AliasPath("measurement", "rows"))


class SheetSummary(Schema, title="SheetSummary"):
    id: int
    name: str
    version: int
    is_corrected: bool
    status: Status
    leaf_count: int
    has_scale: bool
    model_digest: str | None = Field(description="The `digest` of the learned masks that measured it.")


class LearnedMasks(Schema, title="LearnedMasks"):
    digest: str
    summary: MaskSummary
    is_stale: bool = Field(description="The corrected sheets have changed since.")


class SheetList(Schema, title="SheetList"):
    sheets: list[SheetSummary]
    learned_masks: LearnedMasks | None
