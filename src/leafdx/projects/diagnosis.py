"""Diagnosis with a project's model, which saves the inputs and the results."""

from collections.abc import Iterable
from dataclasses import replace

from leafdx.data.samples import Problem
from leafdx.projects import results, sample_store
from leafdx.projects.background_training import BackgroundTrainer
from leafdx.projects.results import SavedResult
from leafdx.projects.uploads import ParsedUpload

_REFRESH_BATCH_SIZES = {"photos": 16, "spectra": 2000}


def diagnose_and_save(
    trainer: BackgroundTrainer, uploads: Iterable[ParsedUpload], upload_key: str
) -> tuple[list[SavedResult], list[Problem]]:
    """Return a result for each sample, and the readers' warnings. Two copies of a file share their results.

    Readable samples are stored without labels, until the user confirms or corrects their results.
    """
    current, warnings = trainer.get_ready_model(), list[Problem]()
    saved_ids: list[tuple[int | None, int]] = []  # the item ID and the result ID of each prediction
    with trainer.modify_project() as project:
        for upload in uploads:
            warnings += [Problem(upload.name, warning) for warning in upload.warnings]
            samples = [replace(sample, label=None) if sample.label else sample for sample in upload.samples]
            predictions = list(current.model.pipeline.predict_samples(samples))
            readable = [prediction.sample for prediction in predictions if prediction.status != "error"]
            with project.database.lock:
                stored_samples = sample_store.store_samples(project, upload.content, readable, upload_key)
                item_ids = {stored.sample: stored.item_id for stored in stored_samples}
                rows = [(item_ids.get(prediction.sample), prediction) for prediction in predictions]
                result_ids = results.save_results(project, current.classes, rows)
            saved_ids += zip((item_id for item_id, _ in rows), result_ids, strict=True)
    by_id = {saved.id: saved for saved in results.get_results(project, [pair[1] for pair in saved_ids])}
    by_item = {saved.item_id: saved for saved in by_id.values() if saved.item_id}
    found = (by_id.get(result_id) or by_item.get(item_id or 0) for item_id, result_id in saved_ids)
    return [saved for saved in found if saved], warnings


def refresh_stale_results(trainer: BackgroundTrainer) -> int:
    """Recompute one batch of the results of earlier models, and return how many remain."""
    project, current = trainer.project, trainer.get_ready_model()
    with project.database.lock:
        stale = results.list_stale_results(project, current.revision, _REFRESH_BATCH_SIZES[project.kind])
        samples = sample_store.load_samples(project, [saved.item_id for saved in stale if saved.item_id])
    result_ids = {
        replace(samples[saved.item_id], name=saved.result.input, columns=saved.result.columns): saved.id
        for saved in stale
        if saved.item_id
    }
    predictions = current.model.pipeline.predict_samples(result_ids)
    results.update_results(project, current.classes, {result_ids[each.sample]: each for each in predictions})
    return results.count_stale_results(project, current.revision)
