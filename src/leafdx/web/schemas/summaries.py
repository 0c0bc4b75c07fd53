"""The bodies for summaries."""

from typing import Literal

from fastapi import UploadFile
from pydantic import Field

from leafdx.projects.summary_sources import SummarySource
from leafdx.surveys.assessment_times import DateOrder
from leafdx.web.schemas.common import Name, Schema

Cell = str | int | float | None


class SummarySourceForm(Schema, title="SummarySourceForm"):
    source: SummarySource = Field(
        description="The project's corrected results, its measurements, or `files`."
    )
    files: list[UploadFile] = Field([], description="Tables of `diagnose` or `measure`. They are not kept.")
    location: bool = Field(
        False, description="Read positions and times from the EXIF data of the project's photos."
    )


class SummaryForm(SummarySourceForm, title="SummaryForm"):
    """The options are those of `leafdx summarise`."""

    by: list[Name] = Field([], max_length=10)
    time: Name | None = None
    healthy_class: list[Name] = Field([], max_length=1000)
    plant_column: Name | None = None
    date_order: DateOrder | None = None


class SummaryViewForm(SummaryForm, title="SummaryViewForm"):
    severity_label: Name = "Mean severity"
    incidence_label: Name = "Incidence"
    latitude_label: Name = "Latitude"
    longitude_label: Name = "Longitude"


class GroupingColumn(Schema, title="GroupingColumn"):
    name: str
    examples: list[str]


class RankedGroup(Schema, title="RankedGroup"):
    rank: int
    group: list[str]
    score: float = Field(description="In percent. An AUDPC is divided by its number of days.")


class Summary(Schema, title="Summary"):
    total: dict[str, Cell] = Field(description="The statistics of all groups and times together.")
    columns: list[str]
    rows: list[list[Cell]] = Field(description="The first 1,000.")
    row_count: int
    group_count: int
    diseases: list[str]
    classes: list[str]
    healthy_classes: list[str]
    plant_columns: list[str]
    ranked_by: Literal["severity", "incidence", "severity_audpc", "incidence_audpc"]
    ranking: list[RankedGroup]
    curves: list[str] = Field(description="SVG images, as data URIs.")
    curve_limit: int = Field(description="With more groups, the first and the last by rank are drawn.")
    maps: list[str] = Field(description="SVG images, as data URIs.")
    located_count: int
    warnings: list[str]
