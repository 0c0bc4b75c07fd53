"""Summaries of a trial or survey. Nothing here is stored."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, File, Request, Response

from leafdx.projects import summaries, summary_sources
from leafdx.projects.project import Project
from leafdx.projects.uploads import Upload
from leafdx.web.routes.common import create_download_response, run_cpu_bound
from leafdx.web.routes.sheets import ProjectDependency
from leafdx.web.schemas import summaries as schemas
from leafdx.web.schemas.results import TableFormat

router = APIRouter(prefix="/projects/{project}/summary", tags=["Summaries"])


@router.post("/columns")
async def list_grouping_columns(
    request: Request, project: ProjectDependency, form: Annotated[schemas.SummarySourceForm, File()]
) -> list[schemas.GroupingColumn]:
    """The choices for `by`, `time` and `plant_column`."""
    columns = await run_cpu_bound(
        request, lambda: summary_sources.list_grouping_columns(_collect_tables(project, form))
    )
    return list(map(schemas.GroupingColumn.model_validate, columns))


@router.post("")
async def get_summary(
    request: Request, project: ProjectDependency, form: Annotated[schemas.SummaryViewForm, File()]
) -> schemas.Summary:
    """The table of `leafdx summarise`, with its ranking, progress curves and maps."""
    labels = {name.removesuffix("_label"): value for name, value in form if name.endswith("_label")}

    def build_view() -> schemas.Summary:
        view = summaries.build_summary_view(
            _collect_tables(project, form), _get_options(project, form), labels
        )
        return schemas.Summary.model_validate(view)

    return await run_cpu_bound(request, build_view)


@router.post(".{format}", response_class=Response)
async def download_summary(
    request: Request,
    project: ProjectDependency,
    format: Literal[TableFormat, "html"],
    form: Annotated[schemas.SummaryForm, File()],
) -> Response:
    """The file that `leafdx summarise` writes."""

    def create_response() -> Response:
        content = summaries.export_summary(
            _collect_tables(project, form), _get_options(project, form), format
        )
        return create_download_response(content, f"{project.name} summary.{format}")

    return await run_cpu_bound(request, create_response)


def _collect_tables(project: Project, form: schemas.SummarySourceForm) -> list[Path]:
    uploads = [Upload(file.filename or "upload", file.file) for file in form.files]
    return summary_sources.collect_tables(project, form.source, uploads, form.location)


def _get_options(project: Project, form: schemas.SummaryForm) -> summaries.SummaryOptions:
    healthy_classes = form.healthy_class
    if form.source == "results" and not healthy_classes:
        healthy_classes = summaries.list_healthy_options(project)
    return summaries.SummaryOptions(form.by, form.time, healthy_classes, form.plant_column, form.date_order)
