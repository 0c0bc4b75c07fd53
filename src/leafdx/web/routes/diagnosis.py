"""Stateless diagnosis with the server's own model."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, File, Request, Response

from leafdx.data.issues import Issue, IssueCode
from leafdx.data.labels import parse_crop_name
from leafdx.data.predictions import Prediction, group_by_sample
from leafdx.evaluation.duplicates.exact import compute_content_hash
from leafdx.inference.result_formatting import format_result
from leafdx.projects.downloads import export_results_table
from leafdx.projects.plants import Answer, aggregate_answers
from leafdx.projects.previews import render_preview
from leafdx.projects.uploads import parse_uploads
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import serialize_model
from leafdx.serialization.result_records import RESULT_KEYS, decode_result
from leafdx.training.trained_model import TrainedModel
from leafdx.web.explanations import build_explanation
from leafdx.web.routes.common import create_app_response, create_download_response, run_cpu_bound
from leafdx.web.schemas import results as schemas
from leafdx.web.schemas.common import Problem

router = APIRouter(tags=["Diagnosis without a project"])
_MAX_PREVIEW_COUNT = 300  # of a table's last rows, which the page shows first


@router.get("/model", operation_id="describe_the_model_api_model_get")
def get_model_info(request: Request) -> schemas.ModelInfo:
    """The model given to `leafdx serve -m`, or else the built-in one."""
    info = schemas.ModelInfo.model_validate(request.app.state.model)
    info.class_crops = {name: crop for name in info.classes if (crop := parse_crop_name(name))}
    info.fingerprint = _compute_fingerprint(request.app.state.model)
    return info


@router.get("/app", operation_id="download_app", response_class=Response)
def download_app(request: Request) -> Response:
    """The phone app for this model, as a ZIP archive of what `leafdx export --app` writes."""
    return create_app_response(request.app.state.model, "leafdx")


@router.post("/diagnose", operation_id="diagnose_api_diagnose_post")
async def diagnose_files(
    request: Request, form: Annotated[schemas.DiagnosisForm, File()]
) -> schemas.UploadResults:
    """One result for each photo or spectrum, in order, equal to that of `leafdx diagnose`."""
    return await run_cpu_bound(request, lambda: _diagnose_uploads(request.app.state.model, form))


@router.post("/plants", operation_id="aggregate_results")
def aggregate_results(request: Request, body: schemas.PlantRequest) -> list[schemas.AnnotatedResult]:
    """One verdict for each plant from results of /api/diagnose, as `leafdx diagnose --per-plant` gives."""
    answers = [
        Answer(
            decode_result(each.model_dump(include=set(RESULT_KEYS))),
            [Issue(issue.code, issue.values) for issue in each.issues],
        )
        for each in body.results
    ]
    task = request.app.state.model.pipeline.restrict_to_crop(body.crop).task
    return list(map(schemas.AnnotatedResult.from_answer, aggregate_answers(task, answers)))


@router.post("/explain", operation_id="explain_api_explain_post")
async def explain_file(
    request: Request, form: Annotated[schemas.ExplanationForm, File()]
) -> schemas.Explanation:
    """The evidence for the best match of one photo or spectrum."""
    return await run_cpu_bound(request, lambda: _explain_upload(request.app.state.model, form))


@router.post(
    "/results.{format}", operation_id="make_a_table_api_results__format__post", response_class=Response
)
def export_results(format: schemas.TableFormat, body: schemas.ResultTableRequest) -> Response:
    """Results from /api/diagnose, as a table."""
    results = [decode_result(result.model_dump()) for result in body.results]
    return create_download_response(export_results_table(results, format), f"leafdx results.{format}")


@lru_cache(maxsize=1)
def _compute_fingerprint(model: TrainedModel) -> str:
    return compute_content_hash(serialize_model(model))


def _diagnose_uploads(model: TrainedModel, form: schemas.DiagnosisForm) -> schemas.UploadResults:
    pipeline, response = (
        model.pipeline.restrict_to_crop(form.crop),
        schemas.UploadResults(results=[], notes=[]),
    )
    sample_counts = Counter[int]()  # by file; an archive is parsed as several uploads
    for upload in parse_uploads(form.to_uploads(), model.kind, quantity=form.quantity):
        response.notes += [Problem(input=upload.name, reason=warning) for warning in upload.warnings]
        previewed_samples = set(upload.samples[-_MAX_PREVIEW_COUNT:] if form.previews else ())
        for predictions in group_by_sample(pipeline.predict_samples(upload.samples)):
            for prediction in map(_withhold_class, predictions) if form.other_crop else predictions:
                result = schemas.UploadResult.from_answer(
                    Answer(format_result(prediction), prediction.issues)
                )
                result.file, result.position = upload.upload_index, sample_counts[upload.upload_index]
                if prediction.sample in previewed_samples and prediction.status != "error":
                    result.preview = render_preview(prediction.sample).to_data_uri()
                response.results.append(result)
            sample_counts[upload.upload_index] += 1
    return response


def _explain_upload(model: TrainedModel, form: schemas.ExplanationForm) -> schemas.Explanation:
    uploads = parse_uploads(form.to_uploads()[:1], model.kind, quantity=form.quantity)
    samples = [sample for upload in uploads for sample in upload.samples]
    if form.position >= len(samples):
        raise LeafdxError(f"position={form.position} is out of range: the file has {len(samples)} samples.")
    prediction = next(model.pipeline.restrict_to_crop(form.crop).predict_samples([samples[form.position]]))
    return build_explanation(model, prediction.sample, format_result(prediction))


def _withhold_class(prediction: Prediction) -> Prediction:
    """Return the prediction for a leaf of a crop that the model does not know."""
    if prediction.status in ("error", "not_a_leaf"):
        return replace(prediction, labels=(), confidence=None, probabilities={})
    return Prediction(prediction.sample, "unknown", (Issue(IssueCode.OTHER_CROP),))
