"""The bodies of diagnoses, saved results and explanations."""
# ruff: noqa: RUF012 (pydantic copies defaults)

from typing import Annotated, Literal, Self

from pydantic import AliasPath, Field, model_validator

from leafdx.data.issues import IssueCode
from leafdx.data.results import Status
from leafdx.data.samples import Kind
from leafdx.inference.result_formatting import NOTE_TEMPLATES
from leafdx.projects.plants import Answer
from leafdx.serialization.result_records import encode_result
from leafdx.web.schemas.common import Problem, Schema, UploadForm, UploadKey

REMAINING_COUNT_KEY = "remaining"
TableFormat = Literal["csv", "xlsx", "jsonl"]
Crop = Annotated[str | None, Field(description="One of the model's crops, to exclude the others.")]


class DiagnosisForm(UploadForm, title="Body_diagnose_api_diagnose_post"):
    crop: Crop = None
    previews: bool = Field(False, description="Add a thumbnail to each result.")
    other_crop: bool = Field(False, description="The crop is none of the model's, so no class is named.")


class ExplanationForm(UploadForm, title="Body_explain_api_explain_post"):
    crop: Crop = None
    position: int = Field(0, ge=0, description="The index of the spectrum in its file.")


class SavedDiagnosisForm(UploadForm, title="Body_diagnose_and_keep_api_projects__project__results_post"):
    upload: UploadKey = None


class Issue(Schema, title="Issue"):
    """One sentence of a result's `note`."""

    code: IssueCode
    values: tuple[str | float, ...]

    @model_validator(mode="after")
    def validate_values(self) -> Self:
        try:
            NOTE_TEMPLATES[self.code].format(*self.values)
        except IndexError as error:
            raise ValueError(f"{self.code} needs more than {len(self.values)} values") from error
        return self


class Result(Schema, title="Result"):
    input: str
    status: Status
    diagnosis: str | None = None
    best_match: str | None = None
    confidence: float | None = None
    alternatives: tuple[str, ...] = ()
    affected_percent: float | None = None
    note: str = ""
    probabilities: dict[str, float] = {}
    unknown_score: float | None = None
    group: str | None = None
    columns: dict[str, str] = {}
    outputs: dict[str, float | None] = Field({}, description="The predicted traits, with their intervals.")


class ResultTableRequest(Schema, title="Body_make_a_table_api_results__format__post"):
    results: list[Result]


class AnnotatedResult(Result, title="AnnotatedResult"):
    issues: list[Issue] = []

    @classmethod
    def from_answer(cls, answer: Answer) -> Self:
        return cls.model_validate({**encode_result(answer.result), "issues": answer.issues})


class PlantRequest(Schema, title="PlantRequest"):
    results: list[AnnotatedResult]
    crop: Crop = None


class UploadResult(AnnotatedResult, title="Answer"):
    file: int = Field(0, description="The index of its file in the request.")
    position: int = Field(0, description="The index of its sample in that file.")
    preview: str | None = None


class UploadResults(Schema, title="Answers"):
    results: list[UploadResult]
    notes: list[Problem] = Field([], description="The readers' warnings, and the files that gave no result.")


class MatchedClass(Schema, title="MatchedClass"):
    id: int | None
    name: str
    deleted: bool = Field(validation_alias="is_deleted")


class SavedResult(Schema, title="Record"):
    id: int
    item: int | None = Field(validation_alias="item_id", description="Null for an unreadable input.")
    made: str = Field(validation_alias="created_at")
    label: str | None = Field(description="The user's label of the item.")
    class_ids: list[int] = Field(validation_alias=AliasPath("annotation", "class_ids"))
    values: dict[int, float] = Field(validation_alias=AliasPath("annotation", "values"))
    reviewed: bool = Field(
        validation_alias="is_reviewed", description="The label was given after the answer."
    )
    result: Result
    issues: list[Issue]
    matched: list[MatchedClass] = Field(validation_alias="matched_classes", description="Of `best_match`.")
    notes: list[Problem] = Field([], description="The readers' warnings, on the first record of an upload.")


class OutcomeCount(Schema, title="OutcomeCount"):
    status: Status
    diagnosis: str | None
    count: int = Field(validation_alias="result_count")


class NearestExample(Schema, title="Similar"):
    name: str
    label: str
    thumbnail: str | None


class ClassBand(Schema, title="Band"):
    label: str = Field(description="Empty for a band of all the examples.")
    low: list[float] = Field(description="The class's mean minus one standard deviation.")
    high: list[float]


class SpectrumExplanation(Schema, title="Curves"):
    wavelengths: list[float]
    values: list[float]
    quantity: str
    bands: list[ClassBand] = Field(description="Of the two most probable classes.")
    evidence: list[float] = Field(description="From 0 to 1, for each wavelength.")


class Explanation(Schema, title="Explanation"):
    """For a photo, images as data URIs; for a spectrum, curves."""

    photo: str | None = None
    overlay: str | None = None
    look_alikes: list[NearestExample] = []
    spectrum: SpectrumExplanation | None = None


class ModelInfo(Schema, title="About"):
    kind: Kind
    classes: list[str]
    crops: list[str]
    about: dict[str, str]
    descriptions: dict[str, dict[str, str]] = Field(validation_alias="class_descriptions")
    healthy_classes: list[str]
    fingerprint: str = Field("", description="The SHA-256 of the model.")
    class_crops: dict[str, str] = Field({}, description="The crop of each class that names one.")
