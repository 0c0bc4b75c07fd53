"""A project's classes and traits."""

from fastapi import APIRouter

from leafdx.projects import classes, sample_store, traits
from leafdx.web.routes.common import Id, TrainerDependency
from leafdx.web.schemas import projects as schemas
from leafdx.web.schemas.common import NameRequest

router = APIRouter(prefix="/projects", tags=["Classes and traits"])
_CLASS_PATH = "/{project}/classes/{class_id}"


@router.post(
    "/{project}/classes", operation_id="add_a_class_api_projects__project__classes_post", status_code=201
)
def add_class(trainer: TrainerDependency, body: NameRequest) -> schemas.ProjectClass:
    """Another spelling of an existing class, such as `Healthy` for `healthy`, returns that class."""
    return schemas.ProjectClass.model_validate(classes.add_class(trainer.project, body.name))


@router.patch(_CLASS_PATH, operation_id="change_a_class_api_projects__project__classes__class_id__patch")
def update_class(
    trainer: TrainerDependency, class_id: Id, body: schemas.ClassUpdateRequest
) -> schemas.ProjectClass:
    """Set its name, notes or advice, or whether it is the healthy class."""
    changes = body.model_dump(exclude={"expected"}, exclude_none=True)
    with trainer.modify_project() as project:
        record = classes.update_class(project, class_id, changes, body.expected.model_dump())
    return schemas.ProjectClass.model_validate(record)


@router.delete(
    _CLASS_PATH,
    operation_id="delete_a_class_api_projects__project__classes__class_id__delete",
    status_code=204,
)
def delete_class(trainer: TrainerDependency, class_id: Id) -> None:
    """Its examples lose this label, and its results are marked."""
    with trainer.modify_project() as project:
        classes.delete_class(project, class_id)


@router.post(_CLASS_PATH + "/merge", operation_id="merge_class")
def merge_class(trainer: TrainerDependency, class_id: Id, body: schemas.MergeRequest) -> schemas.ProjectClass:
    """Move its examples, results, notes and advice to the class `into`, and return that class."""
    with trainer.modify_project() as project:
        return schemas.ProjectClass.model_validate(classes.merge_class(project, class_id, body.into))


@router.post("/{project}/labels", operation_id="resolve_labels")
def resolve_labels(trainer: TrainerDependency, body: schemas.LabelsRequest) -> list[list[int]]:
    """The class IDs of each label, such as `rust` or `rust+scab`. Missing classes are created."""
    ids_by_label = classes.add_labels(trainer.project, body.labels, body.upload)
    return [ids_by_label[label] for label in body.labels]


@router.post("/{project}/traits", operation_id="add_trait", status_code=201)
def add_trait(trainer: TrainerDependency, body: NameRequest) -> schemas.Trait:
    """A table's column of this name supplies its values, for the present examples and for later uploads."""
    with trainer.modify_project() as project, project.database.lock:
        record = traits.add_trait(project, body.name, sample_store.load_examples(project))
    return schemas.Trait.model_validate(record)


@router.delete("/{project}/traits/{trait_id}", operation_id="delete_trait", status_code=204)
def delete_trait(trainer: TrainerDependency, trait_id: Id) -> None:
    with trainer.modify_project() as project:
        traits.delete_trait(project, trait_id)
