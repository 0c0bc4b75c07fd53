"""The bodies of projects and their classes."""

from typing import Annotated

from pydantic import AliasPath, Field, computed_field

from leafdx.data.samples import Kind
from leafdx.projects.project import ProjectTask
from leafdx.training.advice import parse_advice
from leafdx.web.schemas.common import MAX_LIST_LENGTH, Name, NameRequest, Problem, RowId, Schema, UploadKey

_SUMMARY_PATH = ("model", "summary")  # attributes from a `TrainedRevision` to its `TrainingSummary`
Text = Annotated[str, Field(max_length=20_000)]


class ProjectRequest(NameRequest, title="Body_create_a_project_api_projects_post"):
    kind: Kind = "photos"
    task: ProjectTask = "classes"


class ClassFields(Schema, title="ClassFields"):
    name: Name | None = None
    notes: Text | None = None
    advice: Text | None = None
    is_healthy: bool | None = Field(default=None, alias="healthy")


class ClassUpdateRequest(ClassFields, title="ClassChange"):
    expected: ClassFields = Field(
        ClassFields(), description="The request fails if a field has another value."
    )


class MergeRequest(Schema, title="MergeRequest"):
    into: RowId


class LabelsRequest(Schema, title="LabelsRequest"):
    labels: list[Name] = Field(max_length=MAX_LIST_LENGTH)
    upload: UploadKey = None


class ProjectClass(Schema, title="Class"):
    id: int
    name: str
    notes: str
    advice: str
    examples: int = Field(validation_alias="example_count")
    healthy: bool = Field(validation_alias="is_healthy")


class Trait(Schema, title="Trait"):
    id: int
    name: str
    examples: int = Field(validation_alias="example_count")


class TraitScores(Schema, title="TraitScores"):
    """Out-of-fold figures."""

    rmse: float | None
    r2: float | None


class ProjectSummary(Schema, title="Listing"):
    """A project that cannot be opened has only an `id`, a `name` and a `problem`."""

    id: str
    name: str
    kind: Kind | None = None
    task: ProjectTask = "classes"
    created: str = ""
    classes: int = 0
    examples: int = 0
    cover: int | None = None  # the ID of the item whose preview represents the project
    problem: str = ""


class JobState(Schema, title="JobState"):
    running: bool = Field(False, validation_alias="is_running")
    what: str = Field("", validation_alias="description")
    done: int = Field(0, validation_alias="completed_count")
    total: int | None = Field(None, validation_alias="total_count")
    problem: str = Field("", validation_alias="error")


class ModelState(Schema, title="ModelState"):
    """The current model. Its cross-validated accuracy and 95% interval are null with too few examples."""

    revision: int
    classes: list[str] = Field(validation_alias=AliasPath("model", "pipeline", "task", "output_names"))
    examples: int = Field(validation_alias="example_count")
    accuracy: float | None = Field(validation_alias=AliasPath(*_SUMMARY_PATH, "accuracy"))
    balanced_accuracy: float | None = Field(validation_alias=AliasPath(*_SUMMARY_PATH, "balanced_accuracy"))
    accuracy_interval: list[float] | None = Field(
        validation_alias=AliasPath(*_SUMMARY_PATH, "accuracy_interval")
    )
    confusions: list[tuple[str, str, int]] = Field(validation_alias=AliasPath(*_SUMMARY_PATH, "confusions"))
    traits: dict[str, TraitScores] = Field(validation_alias=AliasPath(*_SUMMARY_PATH, "traits"))
    advice: list[str]
    left_out: list[Problem] = Field(validation_alias="exclusions")

    @computed_field(description="The code and the values of each sentence of `advice`.")  # type: ignore[prop-decorator]
    @property
    def advice_codes(self) -> list[tuple[str | None, dict[str, str]]]:
        return list(map(parse_advice, self.advice))


class ProjectState(Schema, title="ProjectState"):
    """A project. Its model is up to date when `learning.running` is false."""

    id: str
    name: str
    kind: Kind
    task: ProjectTask
    revision: int
    classes: list[ProjectClass]
    traits: list[Trait]
    examples: int
    unlabelled: int
    results: int
    newest_result: int = Field(description="Its ID, or 0.")
    stale: int = Field(description="The number of results from an earlier model.")
    model: ModelState | None
    learning: JobState
    report: JobState
    report_ready: bool
