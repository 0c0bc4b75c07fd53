"""The bodies of uploads, items and labels."""
# ruff: noqa: RUF012 (pydantic copies defaults)

from typing import Annotated

from pydantic import AliasPath, Field, FiniteFloat

from leafdx.data.results import Status
from leafdx.data.samples import Kind
from leafdx.inputs.directory_layouts import Layout
from leafdx.projects import items
from leafdx.web.schemas.common import (
    MAX_LIST_LENGTH,
    Name,
    Problem,
    RowId,
    RowIds,
    Schema,
    UploadForm,
    UploadKey,
)

JoinedIds = Annotated[str, Field(pattern=r"^(\d{1,15}(\+\d{1,15})*)?$")]


class ItemsForm(UploadForm, title="Body_add_items_api_projects__project__items_post"):
    labels: list[str] | None = Field(None, description="A class for each file. A table's labels override it.")
    plants: list[str] | None = Field(None, description="A plant for each file.")
    label_column: str | None = Field(None, description="The table's label column.")
    unlabelled: bool = Field(False, description="Ignore all labels.")
    class_ids: list[JoinedIds] | None = Field(None, description="Replaces `labels`: IDs, such as 3 or 3+5.")
    upload: UploadKey = None

    def parse_class_ids(self) -> list[list[int]]:
        return [[int(part) for part in text.split("+") if part] for text in self.class_ids or ()]


class Annotation(Schema, title="Annotation"):
    """An item's classes, or its measured values by trait ID. With neither, it is unlabelled."""

    class_ids: RowIds = []
    values: dict[RowId, FiniteFloat] = {}

    def to_annotation(self) -> items.Annotation:
        return items.Annotation(self.class_ids, self.values)


class LabelRequest(Schema, title="Labelled"):
    label: Name | None


class ItemReference(Schema, title="ItemReference"):
    id: RowId
    expected: Annotation | None = Field(None, description="The request fails if the item has another one.")


class AnnotationRequest(Annotation, title="AnnotationRequest"):
    items: list[ItemReference] = Field(max_length=MAX_LIST_LENGTH)


class DeletionRequest(Schema, title="DeletionRequest"):
    ids: RowIds
    unlabelled_only: bool = Field(False, description="Keep the items that have a label by now.")


class DeletionSummary(Schema, title="DeletionSummary"):
    deleted: int


class LeaseRequest(Schema, title="LeaseRequest"):
    client: Name = Field(description="Any text that identifies one person's page.")
    count: int = Field(1, ge=0, le=10, description="0 releases the client's items.")
    held: RowIds = Field([], description="The items to keep, first.")
    skipped: RowIds = Field([], description="The items to offer last.")


class LayoutRequest(Schema, title="Dropped"):
    paths: list[str] = Field(max_length=MAX_LIST_LENGTH)
    kind: Kind
    classes: bool = False
    layout: Layout | None = None
    label: str | None = None


class PlannedFile(Schema, title="Placed"):
    position: int = Field(validation_alias="path_index")
    label: str | None
    plant: str | None


class UploadPlan(Schema, title="Plan"):
    """The files to upload; or, if the layout is ambiguous, a `question` with the classes of each layout."""

    files: list[PlannedFile] = []
    skipped: list[Problem] = []
    question: dict[Layout, list[str]] | None = Field(None, validation_alias="labels_by_layout")


class UploadSummary(Schema, title="Added"):
    added: int = Field(0, validation_alias=AliasPath("outcome_counts", "added"))
    known: int = Field(0, validation_alias=AliasPath("outcome_counts", "duplicate"))
    unlabelled: int = Field(0, validation_alias="unlabelled_count")
    columns: list[str] = Field([], validation_alias="candidate_label_columns")
    problems: list[Problem] = Field([], validation_alias="exclusions")
    notes: list[Problem] = Field([], validation_alias="warnings")


class UploadRecord(Schema, title="UploadRecord"):
    id: int
    name: str
    created: str = Field(validation_alias="created_at")
    added: int = Field(validation_alias="added_count")
    labelled: int = Field(validation_alias="labelled_count", description="Earlier items that it labelled.")


class Item(Schema, title="Item"):
    id: int
    name: str
    label: str | None
    class_ids: list[int] = Field(validation_alias=AliasPath("annotation", "class_ids"))
    values: dict[int, float] = Field(validation_alias=AliasPath("annotation", "values"))


class QueuedItem(Item, title="Queued"):
    reason: str = Field("", description="Why to label it. Empty until it is ranked.")
    status: Status | None = Field(None, description="Of the model's answer, from which `reason` follows.")
    candidates: list[str] = []
