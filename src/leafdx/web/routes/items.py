"""Adding, listing and deleting a project's photos or spectra."""

from typing import Annotated, Literal

from fastapi import APIRouter, File, Query, Response

from leafdx.projects import items, previews, upload_history
from leafdx.projects.class_bands import compare_with_classes
from leafdx.projects.upload_planning import plan_upload
from leafdx.projects.uploads import add_uploads, label_uploads, parse_uploads
from leafdx.web.explanations import build_spectrum_chart
from leafdx.web.routes.common import Count, Id, RepositoryDependency, TrainerDependency
from leafdx.web.schemas import items as schemas
from leafdx.web.schemas.common import MAX_INTEGER
from leafdx.web.schemas.results import SpectrumExplanation

router = APIRouter(tags=["Photos and spectra"])
_ITEMS_PATH, _UPLOADS_PATH = "/projects/{project}/items", "/projects/{project}/uploads"
_ITEM_PATH = _ITEMS_PATH + "/{item}"
ClassFilter = Annotated[int | None, Query(ge=0, le=MAX_INTEGER, description="Omit for unlabelled items.")]


@router.post("/layout", operation_id="sort_a_folder_api_layout_post")
def infer_layout(body: schemas.LayoutRequest) -> schemas.UploadPlan:
    """From relative paths, the files to upload, each with its plant and, with `classes`, its class."""
    plan = plan_upload(body.paths, body.kind, body.classes, body.layout, body.label)
    return schemas.UploadPlan.model_validate(plan)


@router.post(_ITEMS_PATH, operation_id="add_items_api_projects__project__items_post")
def add_items(
    trainer: TrainerDependency, form: Annotated[schemas.ItemsForm, File()]
) -> schemas.UploadSummary:
    """Add examples or unlabelled items, and start training. A duplicate is stored once."""
    with trainer.modify_project() as project:
        files = form.to_uploads(form.labels or (), form.plants or ())
        files, known_labels = label_uploads(project, files, form.parse_class_ids())
        options = {"quantity": form.quantity, "label_column": form.label_column}
        has_labels = project.task == "classes" and not form.unlabelled
        uploads = parse_uploads(files, project.kind, for_training=has_labels, **options)
        upload_key = form.upload or upload_history.generate_upload_key()
        summary = add_uploads(project, uploads, upload_key, form.unlabelled, known_labels)
    return schemas.UploadSummary.model_validate(summary)


@router.get(_ITEMS_PATH, operation_id="list_the_items_api_projects__project__items_get")
def list_items(
    trainer: TrainerDependency, class_id: ClassFilter = None, limit: Count = 100, offset: Count = 0
) -> list[schemas.Item]:
    """Newest first."""
    return list(map(schemas.Item.model_validate, items.list_items(trainer.project, class_id, limit, offset)))


@router.get(
    _ITEM_PATH + "/preview",
    operation_id="picture_an_item_api_projects__project__items__item__preview_get",
    response_class=Response,
)
def get_item_preview(
    project: str, repository: RepositoryDependency, item: Id, size: Literal["small", "large"] = "small"
) -> Response:
    pixel_size = previews.SMALL_PREVIEW_SIZE if size == "small" else previews.LARGE_PREVIEW_SIZE
    content, media_type = previews.get_item_preview(repository.get_project(project), item, pixel_size)
    return Response(content, media_type=media_type, headers={"Cache-Control": "private, max-age=600"})


@router.get(_ITEM_PATH + "/spectrum", operation_id="get_item_spectrum")
def get_item_spectrum(trainer: TrainerDependency, item: Id) -> SpectrumExplanation:
    """The scan, with the bands of up to four of the nearest classes."""
    scan, bands = compare_with_classes(trainer.project, item)
    return build_spectrum_chart(scan, bands.items())


@router.delete(
    _ITEM_PATH, operation_id="delete_an_item_api_projects__project__items__item__delete", status_code=204
)
def delete_item(trainer: TrainerDependency, item: Id) -> None:
    with trainer.modify_project() as project:
        items.delete_items(project, [items.get_item(project, item).id])


@router.post(_ITEMS_PATH + "/delete", operation_id="delete_items")
def delete_items(trainer: TrainerDependency, body: schemas.DeletionRequest) -> schemas.DeletionSummary:
    """Delete exactly these items, with their results."""
    with trainer.modify_project() as project:
        return schemas.DeletionSummary(deleted=items.delete_items(project, body.ids, body.unlabelled_only))


@router.get(_UPLOADS_PATH, operation_id="list_uploads")
def list_uploads(trainer: TrainerDependency, limit: Count = 20) -> list[schemas.UploadRecord]:
    """The uploads that can be undone, newest first."""
    return list(map(schemas.UploadRecord.model_validate, upload_history.list_uploads(trainer.project, limit)))


@router.delete(_UPLOADS_PATH + "/{upload}", operation_id="undo_upload", status_code=204)
def undo_upload(trainer: TrainerDependency, upload: Id) -> None:
    """Delete the items that it added, and the labels that it gave to earlier items."""
    with trainer.modify_project() as project:
        upload_history.undo_upload(project, upload)
