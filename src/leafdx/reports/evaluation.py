"""The HTML report of `evaluate`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from leafdx.evaluation.scores import Evaluation, Score
from leafdx.reports import charts, evaluation_tables
from leafdx.reports.evaluation_traits import build_trait_overview, build_trait_sections
from leafdx.reports.html import Block, Gallery, KeyFigures, Note, Section, Table, load_pictures, write_page
from leafdx.reports.relative_paths import RelativePaths
from leafdx.runtime.atomic_files import PathLike
from leafdx.tables.formatting import format_decimal, format_percent

_MAX_MISTAKE_COUNT = 24
_MAX_PROBLEM_COUNT = 200


def write_evaluation_report(evaluation: Evaluation, path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Write the report, with paths relative to ``inputs``."""
    problems = [(problem.input, problem.reason) for problem in evaluation.problems]
    names = [sample.name for sample in evaluation.samples + evaluation.trait_samples]
    paths, overview = RelativePaths(names + list(dict(problems)), inputs), build_trait_overview(evaluation)
    if evaluation.results:
        sections = [*_build_class_sections(evaluation, paths), Section("Traits", overview)]
    else:
        sections = [Section("Summary", [*map(Note, evaluation.notes), *overview])]
    sections += build_trait_sections(evaluation)
    if problems:
        caption = f"Inputs that could not be used: {len(problems)}."
        table = Table(["input", "reason"], problems[:_MAX_PROBLEM_COUNT], caption)
        sections.append(Section("Left out", [table]))
    write_page(path, "Evaluation report", sections, evaluation.description, paths)


def _build_class_sections(evaluation: Evaluation, paths: RelativePaths) -> list[Section]:
    """Each method is detailed at its most shots."""
    scores_by_shots = sorted(evaluation.results, key=lambda score: score.shots or np.inf)
    scores = list({score.method: score for score in scores_by_shots}.values())
    suffixes = [f": {_format_name(score)}" if len(scores) > 1 or score.shots else "" for score in scores]
    summary = [*_build_summary(evaluation, scores, suffixes[0]), *_plot_learning_curve(evaluation)]
    sections = [Section("Summary", summary)]
    for score, suffix in zip(scores, suffixes, strict=True):
        sections.append(Section(f"Classes{suffix}", list(_build_class_blocks(score))))
    sections.append(Section("Confidence and separation", list(_build_confidence_blocks(evaluation, scores))))
    for score, suffix in zip(scores, suffixes, strict=True):
        sections.append(Section(f"Mistakes{suffix}", [_build_mistakes(evaluation, score, paths)]))
    return sections


def _format_name(score: Score) -> str:
    return score.method + (f", {score.shots} a class" if score.shots else "")


def _build_summary(evaluation: Evaluation, scores: list[Score], title_suffix: str) -> Iterator[Block]:
    first = scores[0]
    key_figures = {
        f"Balanced accuracy{title_suffix}": format_percent(first.balanced_accuracy),
        "Answered with status ok": format_percent(first.statuses["ok"]),
        "Of those, right": format_percent(first.ok_accuracy),
        "AUC": format_decimal(first.auc),
    }
    yield KeyFigures(key_figures)
    yield from map(Note, evaluation.notes)
    yield Table(*evaluation_tables.build_overview_table(evaluation.results))
    yield (
        "Accuracy counts the best match, whatever the status. Balanced accuracy gives each class the same "
        "weight. Brackets hold 95% intervals."
        + (" With a few examples a class, they are those of the mean over the draws." if first.shots else "")
    )
    if len(scores) > 1:
        values = {score.method: [score.balanced_accuracy, score.accuracy] for score in scores}
        bounds = {each.method: [each.balanced_accuracy_interval, each.accuracy_interval] for each in scores}
        caption = "The methods side by side, on the same splits."
        categories = ["Balanced accuracy", "Accuracy"]
        yield charts.plot_bars(categories, values, "", caption, percent=True, intervals=bounds)


def _plot_learning_curve(evaluation: Evaluation) -> Iterator[Block]:
    scores = [score for score in evaluation.results + evaluation.learning_curve if score.shots]
    if len({score.shots for score in scores}) > 1:
        points = defaultdict(list)
        for score in scores:
            low, high = score.balanced_accuracy_interval
            points[score.method].append((score.shots, score.balanced_accuracy, low, high))
        lines = {method: list(np.transpose(sorted(rows))) for method, rows in points.items()}
        caption = (
            f"The mean of {scores[0].episodes} random draws of examples, with its 95% interval. "
            "Where the line still rises, more examples will help."
        )
        yield charts.plot_lines(lines, "Examples a class", "Balanced accuracy", caption, percent=True)


def _build_class_blocks(score: Score) -> Iterator[Block]:
    predictions, classes = score.predictions.select_trained_classes(), list(score.per_class)
    caption = (
        "Sensitivity is the share of a class that was found, precision the share of answers with its name "
        "that were right, and specificity the share of other samples that were not given its name."
        + (f" Figures are means over {score.episodes} draws, and counts are sums." if score.shots else "")
    )
    yield Table(*evaluation_tables.build_class_table(score), caption)
    if score.per_group:
        yield Table(*evaluation_tables.build_group_table(score), "Each group, when it was the one tested.")
    suffix = f" All {score.episodes} draws together." if score.shots else ""
    yield charts.plot_confusion_matrix(np.array(score.confusion), classes, f"Confusion matrix.{suffix}")
    labels, probabilities = predictions.true_labels, predictions.probabilities
    series = {name: (labels == index, probabilities[:, index]) for index, name in enumerate(classes)}
    yield charts.plot_roc_curves(series, f"ROC curves, each class against the rest.{suffix}")


def _build_confidence_blocks(evaluation: Evaluation, scores: list[Score]) -> Iterator[Block]:
    caption = "The share of each status, among samples of taught classes."
    yield Table(*evaluation_tables.build_calibration_table(evaluation.results), caption)
    predictions = {_format_name(score): score.predictions.select_trained_classes() for score in scores}
    series = {name: (arrays.confidences, arrays.is_correct) for name, arrays in predictions.items()}
    caption = "Calibration in ten equal bins. On the diagonal, a confidence of 0.9 is right 9 times in 10."
    if scores[0].shots:
        caption += " Here all draws are pooled; the table has the mean of their errors."
    yield charts.plot_calibration(series, caption)
    if evaluation.labelled_embeddings and len(evaluation.labelled_embeddings[1]) >= 4:
        caption = f"t-SNE of how {scores[0].method} sees the samples. Mingled classes get confused."
        if evaluation.is_cross_validated:
            caption += " It includes the samples that this model learned from."
        yield charts.plot_tsne(*evaluation.labelled_embeddings, caption, evaluation.seed)


def _build_mistakes(evaluation: Evaluation, score: Score, paths: RelativePaths) -> Block:
    """List wrong best matches, and `ok` for an untrained class: `ok` first, then by descending confidence."""
    predictions = score.predictions
    is_counted = (predictions.true_labels >= 0) | (predictions.statuses == "ok")
    mistakes = predictions.select_entries(is_counted & ~predictions.is_correct)
    if not len(mistakes.rows):
        return "Every best match was right."
    mistakes = mistakes.select_entries(np.lexsort((-mistakes.confidences, mistakes.statuses != "ok")))
    first_indices = np.sort(np.unique(mistakes.rows, return_index=True)[1])  # episodes repeat samples
    mistakes = mistakes.select_entries(first_indices[:_MAX_MISTAKE_COUNT])
    rows, items = [], []
    for row, _, predicted_label, status, probabilities, best_match in zip(*mistakes, strict=True):
        sample, confidence = evaluation.samples[row], probabilities[predicted_label]
        rows.append((sample.name, sample.label, best_match, status, f"{confidence:.2f}"))
        text = f"Taken for {best_match} ({status}, {confidence:.2f})\n{paths.shorten_path(sample.name)}"
        items.append((sample, f"Labelled {sample.label}", text))
    caption = (
        f"{len(rows)} of the {len(first_indices)} mistaken {evaluation.kind}, the most confident first. "
        "A confident mistake may be a wrong label."
    )
    if evaluation.kind == "spectra":
        return Table(["input", "label", "best match", "status", "confidence"], rows, caption)
    return Gallery(load_pictures(items), caption)
