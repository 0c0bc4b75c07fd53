"""Labels and measured values of a project's items, and the queue of unlabelled items."""

from collections.abc import Sequence

from fastapi import APIRouter

from leafdx.projects import items
from leafdx.projects.background_training import BackgroundTrainer
from leafdx.web.routes.common import Count, Id, TrainerDependency
from leafdx.web.schemas import items as schemas

router = APIRouter(prefix="/projects/{project}", tags=["Labelling"])


@router.patch("/items/{item}", operation_id="label_an_item_api_projects__project__items__item__patch")
def label_item(trainer: TrainerDependency, item: Id, body: schemas.LabelRequest) -> schemas.Item:
    """Label by name, such as `rust` or `rust+scab`. A new name creates a class; null removes the label."""
    with trainer.modify_project() as project:
        return schemas.Item.model_validate(items.relabel_item(project, item, body.label))


@router.patch("/items", operation_id="annotate_items")
def annotate_items(trainer: TrainerDependency, body: schemas.AnnotationRequest) -> list[schemas.Item]:
    """Give all `items` these classes or values. If one is not as `expected`, none changes (status 409)."""
    item_ids = [reference.id for reference in body.items]
    expected = [
        reference.expected.to_annotation() if reference.expected else None for reference in body.items
    ]
    with trainer.modify_project() as project:
        annotated_items = items.annotate_items(project, item_ids, body.to_annotation(), expected)
    return list(map(schemas.Item.model_validate, annotated_items))


@router.get("/examples", operation_id="list_examples")
def list_examples(trainer: TrainerDependency, limit: Count = 100, offset: Count = 0) -> list[schemas.Item]:
    """The items that have a label or a value, newest first."""
    return list(map(schemas.Item.model_validate, items.list_examples(trainer.project, limit, offset)))


@router.get("/queue", operation_id="list_what_to_label_api_projects__project__queue_get")
def get_labelling_queue(trainer: TrainerDependency, limit: Count = 100) -> list[schemas.QueuedItem]:
    """Unlabelled items, the most informative first."""
    with trainer.project.database.lock:
        return _describe_queued_items(trainer, trainer.list_queue_ids()[:limit])


@router.post("/queue/lease", operation_id="lease_items")
def lease_items(trainer: TrainerDependency, body: schemas.LeaseRequest) -> list[schemas.QueuedItem]:
    """The next items for one person. For 30 seconds, or until the next call, no other client gets them."""
    with trainer.project.database.lock:
        ranked_ids = trainer.list_queue_ids()
        item_ids = trainer.leases.acquire_items(body.client, ranked_ids, body.held, body.skipped, body.count)
        return _describe_queued_items(trainer, item_ids)


@router.delete(
    "/queue", operation_id="delete_the_unlabelled_api_projects__project__queue_delete", status_code=204
)
def delete_unlabelled_items(trainer: TrainerDependency) -> None:
    items.delete_items(trainer.project, items.list_unlabelled_ids(trainer.project), unlabelled_only=True)


def _describe_queued_items(trainer: BackgroundTrainer, item_ids: Sequence[int]) -> list[schemas.QueuedItem]:
    queued_items = list(map(schemas.QueuedItem.model_validate, items.get_items(trainer.project, item_ids)))
    for item in queued_items:
        if reason := trainer.ranking.get(item.id):
            item.reason, item.status, item.candidates = reason.text, reason.status, reason.candidates
    return queued_items
