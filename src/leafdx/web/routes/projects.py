"""Projects, and their model and evaluation report."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from leafdx.projects import classes, items, results, traits
from leafdx.projects.downloads import read_evaluation
from leafdx.projects.repository import ProjectRepository
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import serialize_model
from leafdx.web.routes.common import (
    RepositoryDependency,
    TrainerDependency,
    create_app_response,
    create_download_response,
)
from leafdx.web.schemas import projects as schemas
from leafdx.web.schemas.common import NameRequest

router = APIRouter(prefix="/projects", tags=["Projects"])
_REPORT_PATH = "/{project}/report"
# A report has inline styles and images, and no scripts.
_REPORT_CSP = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("", operation_id="list_the_projects_api_projects_get")
def list_projects(repository: RepositoryDependency) -> list[schemas.ProjectSummary]:
    """Newest first."""
    summaries = [_summarize_project(repository, project_id) for project_id in repository.list_project_ids()]
    return sorted(summaries, key=lambda summary: (summary.created, summary.id), reverse=True)


@router.post("", operation_id="create_a_project_api_projects_post", status_code=201)
def create_project(repository: RepositoryDependency, body: schemas.ProjectRequest) -> schemas.ProjectState:
    return get_project_state(repository.create_project(body.name, body.kind, body.task))


@router.get("/{project}", operation_id="describe_a_project_api_projects__project__get")
def get_project_state(trainer: TrainerDependency) -> schemas.ProjectState:
    """Its classes, its model, and the progress of training and of the report."""
    # Read the job states first, so that the output of a job reported as finished is already visible.
    training_state, report_state = trainer.training_job.state, trainer.report_job.state
    project, current = trainer.project, trainer.current
    with project.database.lock:
        example_count, unlabelled_count, _ = items.count_items(project)
        result_count, newest_result_id = results.summarize_results(project)
        return schemas.ProjectState(
            id=project.id,
            name=project.name,
            kind=project.kind,
            task=project.task,
            revision=project.revision,
            classes=list(map(schemas.ProjectClass.model_validate, classes.list_classes(project))),
            traits=list(map(schemas.Trait.model_validate, traits.list_traits(project))),
            examples=example_count,
            unlabelled=unlabelled_count,
            results=result_count,
            newest_result=newest_result_id,
            stale=results.count_stale_results(project, current.revision) if current else 0,
            model=schemas.ModelState.model_validate(current) if current else None,
            learning=schemas.JobState.model_validate(training_state),
            report=schemas.JobState.model_validate(report_state),
            report_ready=project.get_report_path(project.revision).exists(),
        )


@router.patch("/{project}", operation_id="rename_a_project_api_projects__project__patch")
def rename_project(
    trainer: TrainerDependency, body: NameRequest, expected_name: str | None = None
) -> schemas.ProjectState:
    """With `expected_name`, the request fails if the project has another name by now."""
    trainer.project.set_name(body.name, expected_name)
    return get_project_state(trainer)


@router.delete("/{project}", operation_id="delete_a_project_api_projects__project__delete", status_code=204)
def delete_project(project: str, repository: RepositoryDependency) -> None:
    repository.delete_project(project)


@router.get(
    "/{project}/model",
    operation_id="download_the_model_api_projects__project__model_get",
    response_class=Response,
)
def download_model(trainer: TrainerDependency, examples: bool = True) -> Response:
    """A file for `leafdx diagnose -m`. The call blocks until the latest examples are learned.

    With `examples=false` the model gives the same results but cannot be taught.
    """
    model = trainer.wait_for_latest_model().model
    content = serialize_model(model if examples else model.remove_examples())
    return create_download_response(content, f"{trainer.project.name}.leafdx")


@router.get("/{project}/app", operation_id="download_project_app", response_class=Response)
def download_app(trainer: TrainerDependency) -> Response:
    """The phone app for a model of photos, as a ZIP archive of what `leafdx export --app` writes."""
    return create_app_response(trainer.wait_for_latest_model().model, trainer.project.name)


@router.post(
    _REPORT_PATH, operation_id="start_the_report_api_projects__project__report_post", status_code=202
)
def start_report(trainer: TrainerDependency) -> schemas.ProjectState:
    """Evaluate in the background. The project's `report_ready` becomes true on completion."""
    trainer.report_job.start()
    return get_project_state(trainer)


@router.get(
    _REPORT_PATH,
    operation_id="read_the_report_api_projects__project__report_get",
    response_class=HTMLResponse,
)
def get_report(trainer: TrainerDependency) -> Response:
    return HTMLResponse(read_evaluation(trainer.project), headers={"Content-Security-Policy": _REPORT_CSP})


def _summarize_project(repository: ProjectRepository, project_id: str) -> schemas.ProjectSummary:
    summary = schemas.ProjectSummary(id=project_id, name=project_id)
    try:
        project = repository.get_project(project_id)
        summary.examples, _, summary.cover = items.count_items(project)
        summary.classes, summary.task = len(classes.list_classes(project)), project.task
        summary.name, summary.kind, summary.created = project.name, project.kind, project.created_at
    except LeafdxError as error:
        summary.problem = str(error)
    return summary
