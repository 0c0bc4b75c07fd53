"""Measuring sheets, correcting their masks, and learning from the corrections."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, File, Query, Request, Response

from leafdx.projects.project import Project
from leafdx.projects.sheets import downloads, mask_learning, measuring, rendering, store
from leafdx.projects.uploads import Upload
from leafdx.web.routes.common import Count, Id, RepositoryDependency, create_download_response, run_cpu_bound
from leafdx.web.schemas import sheets as schemas
from leafdx.web.schemas.results import TableFormat

router = APIRouter(prefix="/projects/{project}", tags=["Measuring"])


def _get_project(project: str, repository: RepositoryDependency) -> Project:
    return repository.get_project(project)


ProjectDependency = Annotated[Project, Depends(_get_project)]
BoxQuery = Annotated[
    list[int] | None, Query(min_length=4, max_length=4, description="x0, y0, x1 and y1. By default, all.")
]


@router.post("/sheets")
async def add_sheets(
    request: Request, project: ProjectDependency, form: Annotated[schemas.SheetsForm, File()]
) -> list[schemas.Sheet]:
    """Measure and keep each file, as `leafdx measure` would. An unreadable one has an `error` row."""
    uploads = [Upload(file.filename or "upload", file.file) for file in form.files]

    def measure_uploads() -> list[schemas.Sheet]:
        return [
            get_sheet(project, each) for each in measuring.add_sheets(project, uploads, form.to_settings())
        ]

    return await run_cpu_bound(request, measure_uploads)


@router.get("/sheets")
def list_sheets(project: ProjectDependency) -> schemas.SheetList:
    """Newest first."""
    sheets, learned_masks = store.list_sheet_summaries(project), mask_learning.get_learned_masks(project)
    return schemas.SheetList.model_validate({"sheets": sheets, "learned_masks": learned_masks})


@router.get("/sheets.{format}", response_class=Response)
def download_measurements(project: ProjectDependency, format: TableFormat) -> Response:
    """The table of `leafdx measure`, with the corrections."""
    rows = [row for sheet in store.list_sheets(project) for row in sheet.measurement.rows]
    content = downloads.export_measurement_table(rows, format)
    return create_download_response(content, f"{project.name} measurements.{format}")


@router.get("/sheets/{sheet}")
def get_sheet(project: ProjectDependency, sheet: Id) -> schemas.Sheet:
    return schemas.Sheet.model_validate(store.get_sheet(project, sheet))


@router.delete("/sheets/{sheet}", status_code=204)
def delete_sheet(project: ProjectDependency, sheet: Id, version: Count) -> None:
    """Delete its file, its measurements and its corrections."""
    store.delete_sheet(project, sheet, version)


@router.post("/sheets/{sheet}/measurement")
async def remeasure_sheet(
    request: Request, project: ProjectDependency, sheet: Id, body: schemas.MeasurementRequest
) -> schemas.Sheet:
    """Measure again, with the learned masks if there are any. Corrected masks are kept unless discarded."""

    def remeasure() -> schemas.Sheet:
        stored = store.get_sheet(project, sheet, body.version)
        settings = body.settings.to_settings() if body.settings else stored.measurement.settings
        measuring.remeasure_sheet(
            project, stored, settings, stored.is_corrected and not body.discard_corrections
        )
        return get_sheet(project, sheet)

    return await run_cpu_bound(request, remeasure)


@router.post("/sheets/{sheet}/corrections")
async def correct_sheet(
    request: Request, project: ProjectDependency, sheet: Id, body: schemas.CorrectionRequest
) -> schemas.Sheet:
    """Paint on the masks, and measure the leaves that the strokes touch again."""

    def apply_strokes() -> schemas.Sheet:
        measuring.correct_sheet(
            project, store.get_sheet(project, sheet, body.version), body.to_strokes(), body.box
        )
        return get_sheet(project, sheet)

    return await run_cpu_bound(request, apply_strokes)


@router.get("/sheets/{sheet}/mask", response_class=Response)
async def download_mask(request: Request, project: ProjectDependency, sheet: Id) -> Response:
    """The mask at full resolution, as a PNG for `leafdx train --masks`."""

    def create_response() -> Response:
        stored = store.get_sheet(project, sheet)
        filename = f"{PurePosixPath(stored.name).stem}.png"
        return create_download_response(rendering.render_mask_file(project, stored), filename)

    return await run_cpu_bound(request, create_response)


@router.get("/sheets/{sheet}/images/{layer}", response_class=Response)
async def get_sheet_image(
    request: Request,
    project: ProjectDependency,
    sheet: Id,
    layer: Literal["picture", "overlay"],
    box: BoxQuery = None,
) -> Response:
    """A region of the picture, or the overlay of its masks, reduced to at most 2,400 pixels."""
    render_layer = rendering.render_picture if layer == "picture" else rendering.render_overlay

    def render_image() -> bytes:
        stored = store.get_sheet(project, sheet)
        return render_layer(project, stored, measuring.resolve_box(stored, box))

    content = await run_cpu_bound(request, render_image)
    if layer == "overlay":
        return Response(content, media_type="image/png")
    # A sheet's picture never changes, and its ID is never reused.
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@router.post("/mask-model")
async def learn_masks(request: Request, project: ProjectDependency) -> schemas.SheetList:
    """Learn from the newest 20 corrected sheets. Later measurements use the result."""
    await run_cpu_bound(request, lambda: mask_learning.learn_masks(project))
    return await run_cpu_bound(request, lambda: list_sheets(project))


@router.get("/mask-model", response_class=Response)
def download_mask_model(project: ProjectDependency) -> Response:
    """The model file for `leafdx measure -m`. It holds no picture and no mask."""
    return create_download_response(mask_learning.read_mask_model(project), f"{project.name} masks.leafdx")


@router.delete("/mask-model", status_code=204)
def delete_mask_model(project: ProjectDependency) -> None:
    """Return to the built-in masks. The corrections remain."""
    mask_learning.delete_learned_masks(project)
