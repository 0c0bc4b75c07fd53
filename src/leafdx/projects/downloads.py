"""Result tables and reports as bytes, from the writers that the CLI uses."""

import codecs
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from leafdx.data.results import Result
from leafdx.data.samples import Dataset, Sample
from leafdx.projects import sample_store, traits
from leafdx.projects.class_resolution import split_known_label
from leafdx.projects.errors import NotReadyError
from leafdx.projects.project import Project
from leafdx.projects.results import SavedResult, align_outputs, list_results
from leafdx.tables.writers import write_results
from leafdx.training.trained_model import TrainedModel


def export_results_table(results: Sequence[Result], suffix: str) -> bytes:
    return capture_output(suffix, lambda path: write_results(align_outputs(results), path))


def export_saved_results(project: Project, suffix: str) -> bytes:
    """Return the project's results, oldest first, with the user's label or values as extra columns."""
    return export_results_table(_add_user_columns(project, list_results(project)[::-1]), suffix)


def render_saved_results_page(project: Project, model: TrainedModel) -> bytes:
    """Return the diagnosis report of the project's corrected results, with evidence from ``model``."""
    from leafdx.reports.diagnosis import write_diagnosis_report

    with project.database.lock:
        saved_results = list_results(project)[::-1]
        samples = sample_store.load_samples(project, [each.item_id for each in saved_results if each.item_id])

    def get_explainable_sample(saved: SavedResult, result: Result) -> Sample:
        is_known = result.best_match and split_known_label(model.pipeline.task, result.best_match)
        return samples[saved.item_id] if saved.item_id and is_known else Sample(result.input, None)

    corrected = [saved._replace(result=saved.corrected_result) for saved in saved_results]
    results = align_outputs(_add_user_columns(project, corrected))
    pairs = zip(map(get_explainable_sample, saved_results, results, strict=True), results, strict=True)
    return capture_output("html", lambda path: write_diagnosis_report(model, pairs, path))


def write_evaluation(project: Project) -> None:
    """Evaluate the default method on the project's examples, unless this revision has a report."""
    from leafdx.api.evaluation import evaluate

    revision, samples, *_ = sample_store.load_training_snapshot(project)
    if not (path := project.get_report_path(revision)).exists():
        page = capture_output("html", lambda output: evaluate(Dataset(project.kind, samples), output=output))
        project.save_derived_file(path, page)


def read_evaluation(project: Project) -> bytes:
    if not (path := project.get_report_path(project.revision)).exists():
        raise NotReadyError("no_report")
    return path.read_bytes()


def capture_output(suffix: str, write_file: Callable[[Path], object]) -> bytes:
    """Return what ``write_file`` writes. Excel reads a CSV file as UTF-8 only after a byte order mark."""
    with TemporaryDirectory() as directory:
        write_file(path := Path(directory, f"download.{suffix}"))
        content = path.read_bytes()
    return codecs.BOM_UTF8 + content if suffix == "csv" and not content.isascii() else content


def _add_user_columns(project: Project, saved_results: Sequence[SavedResult]) -> list[Result]:
    """Return the results with the column `your_label` or, for each trait, `your_NAME`."""
    trait_records = traits.list_traits(project)

    def add_columns(saved: SavedResult) -> Result:
        cells = {f"your_{name}": str(saved.annotation.values.get(key, "")) for key, name, _ in trait_records}
        if project.task == "classes":
            cells["your_label"] = saved.label or ""
        return replace(saved.result, columns=cells | dict(saved.result.columns) | cells)

    return list(map(add_columns, saved_results))
