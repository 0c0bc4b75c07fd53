"""A verdict for each plant from its leaves' results, by the rule of `leafdx diagnose --per-plant`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from posixpath import dirname
from typing import NamedTuple

from leafdx.data.features import AFFECTED_PERCENT
from leafdx.data.issues import Issue
from leafdx.data.predictions import Prediction
from leafdx.data.results import Result
from leafdx.data.samples import Sample, get_file_name
from leafdx.inference.result_formatting import format_result
from leafdx.inputs.columns import get_diagnosis_group
from leafdx.projects.class_resolution import split_known_label
from leafdx.projects.results import align_outputs
from leafdx.surveys.plant_aggregation import aggregate_by_plant
from leafdx.tasks.classification import ClassificationTask


class Answer(NamedTuple):
    result: Result
    issues: Sequence[Issue]


def find_plants(results: Sequence[Result]) -> list[str | None]:
    """Return each result's plant: from its table's columns, or else the directory that it was uploaded in."""
    file_names = [get_file_name(result.input) for result in results]
    directories = set(map(dirname, file_names))
    # A dropped directory with subdirectories, or a phone's archive, is a field and not a plant.
    fields = {directory.partition("/")[0] for directory in directories if "/" in directory}
    fields |= {directory for directory in directories if ".zip/" in f"{directory}/"}
    is_only_file = len(set(file_names)) == 1
    plants = []
    for result, file_name in zip(results, file_names, strict=True):
        directory = None if (parent := dirname(file_name)) in fields else parent or None
        scope, default = (directory, directory) if result.input == file_name else (file_name, None)
        plants.append(get_diagnosis_group(result.columns, None if is_only_file else scope) or default)
    return plants


def aggregate_answers(task: ClassificationTask, answers: Sequence[Answer]) -> list[Answer]:
    """Return one answer for each plant, in order of first appearance. A leaf without a plant is its own."""
    results = align_outputs([answer.result for answer in answers])
    issue_lists = (answer.issues for answer in answers)
    predictions = map(
        partial(_restore_prediction, task), results, issue_lists, find_plants(results), strict=True
    )
    return [Answer(format_result(each), each.issues) for each in aggregate_by_plant(task, predictions)]


def _restore_prediction(
    task: ClassificationTask, result: Result, issues: Sequence[Issue], plant: str | None
) -> Prediction:
    """A result without a confidence is the user's label. One whose class ``task`` lacks is `unknown`."""
    area = result.affected_percent
    prediction = Prediction(
        Sample(result.input, None, group=plant, columns=result.columns),
        result.status,
        tuple(issues),
        novelty_score=result.unknown_score,
        outputs=result.outputs,
        measurements={} if area is None else {AFFECTED_PERCENT: area},
    )
    if not task.output_names or (result.best_match is None and result.status not in ("ok", "uncertain")):
        return prediction
    if not (labels := split_known_label(task, result.best_match or "")):
        return replace(prediction, status="unknown")
    is_label = result.confidence is None
    probabilities = dict.fromkeys(labels, 1.0) if is_label else result.probabilities
    return replace(
        prediction,
        probabilities={name: probabilities.get(name, 0.0) for name in task.output_names},
        novelty_score=0.0 if is_label else result.unknown_score,
        labels=labels,
        confidence=1.0 if is_label else result.confidence,
        alternatives=tuple(name for name in result.alternatives if name in task.output_names),
    )
