"""Diagnosis with a project's model, and the saved results."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, File, Request, Response

from leafdx.data.results import Status
from leafdx.projects import diagnosis, downloads, result_outcomes, results, sample_store
from leafdx.projects.class_resolution import split_known_label
from leafdx.projects.plants import Answer, aggregate_answers
from leafdx.projects.upload_history import generate_upload_key
from leafdx.projects.uploads import parse_uploads
from leafdx.runtime.errors import LeafdxError
from leafdx.web.explanations import build_explanation
from leafdx.web.routes.common import Count, Id, TrainerDependency, create_download_response, run_cpu_bound
from leafdx.web.schemas import results as schemas
from leafdx.web.schemas.common import Problem

router = APIRouter(prefix="/projects/{project}/results", tags=["Diagnosis in a project"])


@router.post("", operation_id="diagnose_and_keep_api_projects__project__results_post")
async def create_results(
    request: Request, trainer: TrainerDependency, form: Annotated[schemas.SavedDiagnosisForm, File()]
) -> list[schemas.SavedResult]:
    """Diagnose with the latest trained model, and save the results, which replace the inputs' earlier ones.

    To correct a result, label its `item`.
    """
    uploads = parse_uploads(form.to_uploads(), trainer.project.kind, quantity=form.quantity)
    key = form.upload or generate_upload_key()
    saved, warnings = await run_cpu_bound(request, lambda: diagnosis.diagnose_and_save(trainer, uploads, key))
    if records := list(map(schemas.SavedResult.model_validate, saved)):
        records[0].notes = list(map(Problem.model_validate, warnings))
    return records


@router.get("", operation_id="list_the_results_api_projects__project__results_get")
def list_results(
    trainer: TrainerDependency,
    limit: Count = 100,
    offset: Count = 0,
    status: Status | None = None,
    diagnosis: str | None = None,
) -> list[schemas.SavedResult]:
    """Newest first. For `status` and `diagnosis`, a labelled result is `ok` and has its label's classes."""
    if status or diagnosis:
        found = result_outcomes.filter_results(trainer.project, status, diagnosis, limit, offset)
    else:
        found = results.list_results(trainer.project, limit, offset)
    return list(map(schemas.SavedResult.model_validate, found))


@router.get("/counts", operation_id="count_results")
def count_results(trainer: TrainerDependency) -> list[schemas.OutcomeCount]:
    """By status and class, with the user's corrections. A leaf with two diseases counts under each."""
    return list(map(schemas.OutcomeCount.model_validate, result_outcomes.count_outcomes(trainer.project)))


@router.get("/plants", operation_id="list_plant_results")
def list_plant_results(trainer: TrainerDependency) -> list[schemas.AnnotatedResult]:
    """One verdict for each plant, as `leafdx diagnose --per-plant` gives, with the user's corrections."""
    task = trainer.wait_for_latest_model().model.pipeline.task
    saved_results = reversed(results.list_results(trainer.project))
    answers = [Answer(saved.corrected_result, () if saved.label else saved.issues) for saved in saved_results]
    return list(map(schemas.AnnotatedResult.from_answer, aggregate_answers(task, answers)))


@router.get(
    ".{format}",
    operation_id="download_the_results_api_projects__project__results__format__get",
    response_class=Response,
)
def download_results(trainer: TrainerDependency, format: Literal[schemas.TableFormat, "html"]) -> Response:
    """A table, with the user's corrections as `your_label`; or a report with counts and images."""
    if format == "html":
        content = downloads.render_saved_results_page(trainer.project, trainer.wait_for_latest_model().model)
    else:
        content = downloads.export_saved_results(trainer.project, format)
    return create_download_response(content, f"{trainer.project.name} results.{format}")


@router.get(
    "/{result}/explanation",
    operation_id="explain_a_result_api_projects__project__results__result__explanation_get",
)
async def explain_result(request: Request, trainer: TrainerDependency, result: Id) -> schemas.Explanation:
    """The latest model's evidence for the result's best match."""
    return await run_cpu_bound(request, lambda: _explain_saved_result(trainer, result))


@router.post("/renew", operation_id="diagnose_again_api_projects__project__results_renew_post")
def refresh_results(trainer: TrainerDependency) -> dict[str, int]:
    """Recompute a batch of unlabelled results from an earlier model. Repeat until `remaining` is 0."""
    return {schemas.REMAINING_COUNT_KEY: diagnosis.refresh_stale_results(trainer)}


@router.delete("", operation_id="clear_the_results_api_projects__project__results_delete", status_code=204)
def delete_results(trainer: TrainerDependency) -> None:
    """The photos and spectra remain."""
    results.delete_results(trainer.project)


def _explain_saved_result(trainer: TrainerDependency, result_id: int) -> schemas.Explanation:
    saved = results.get_result(trainer.project, result_id)
    if saved.item_id is None:
        raise LeafdxError(f"{saved.result.input} cannot be explained. {saved.result.note}")
    sample, current = sample_store.load_sample(trainer.project, saved.item_id), trainer.get_ready_model()
    # The model may predate a rename, so its names are found by class ID.
    model_names = {class_id: name for name, class_id in current.classes.class_ids.items()}
    label = "+".join(model_names.get(each.id or 0, each.name) for each in saved.matched_classes)
    is_deleted = any(each.is_deleted for each in saved.matched_classes)
    is_known = not is_deleted and split_known_label(current.model.pipeline.task, label)
    return build_explanation(
        current.model, sample, replace(saved.result, best_match=label if is_known else None)
    )
