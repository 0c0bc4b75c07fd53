"""The HTML report and the CSV files of the LSTM paper's experiments."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from leafdx.experiments.lstm import published_results as paper
from leafdx.experiments.photo_study import PhotoStudy
from leafdx.experiments.report_sections import (
    Sections,
    TableRow,
    build_data_summary,
    format_claim_verdict,
    write_index_page,
    write_result_table,
)
from leafdx.experiments.runner import CompletedTrials, TrialResult
from leafdx.metrics import compute_class_metrics
from leafdx.photos.decoding import read_photo
from leafdx.photos.preprocessing import (
    FILTER_SIZE,
    convert_planes_to_pixels,
    equalize_histogram,
    resize_to_square,
)
from leafdx.reports.charts import plot_lines
from leafdx.reports.html import Block, Gallery, Picture
from leafdx.tables.formatting import format_percent
from leafdx.tables.writers import write_rows

_FIGURE_NUMBERS = dict(
    zip(paper.METRICS, ("5a", "5b", "5c", "5d", "6a", "6b", "6c", "7a", "7b"), strict=True)
)
_CITATION = "Das, Mishra, Tiwar and Panda, Optimal Trained Deep LSTM Model for Detecting Plant Leave Diseases"
_METRIC_DEFINITIONS = (
    "Metrics have their standard definitions, with diseased as positive. For all classes, accuracy is the "
    "fraction of correct predictions, and each other metric is the one-versus-rest mean over the classes. "
    "The paper's rows are as printed, though its FNR equals 1 - accuracy and its FPR 1 - sensitivity, so "
    "some are mislabelled."
)
# Each row's title, its run and start in `_TaskResults`, and its key in `paper.PUBLISHED_RESULTS`.
_PROPOSED_ROW = ("LSTM + SI-BMO", "si-bmo", "gradient", "si-bmo")
_TABLE_2_ROWS = [*((name, name, "", name) for name in paper.BASELINE_METHODS), _PROPOSED_ROW]
_TABLE_3_ROWS = [
    ("LSTM, untrained", "none", "random", ""),
    ("LSTM + SI-BMO from a random start", "si-bmo", "random", ""),
    ("LSTM, no optimisation", "none", "gradient", "none"),
    _PROPOSED_ROW,
]


def compute_paper_metrics(confusion: np.ndarray, binary: bool) -> list[float]:
    """Return the paper's metrics in order. One that is undefined for a tested class counts as 0."""
    class_mask = np.array([False, True]) if binary else confusion.sum(axis=1) > 0
    metrics = compute_class_metrics(confusion)
    means = {name: np.nan_to_num(values[class_mask]).mean() for name, values in metrics.items()}
    means["accuracy"] = np.trace(confusion) / confusion.sum()
    return [float(means[name]) for name in paper.METRICS]


@dataclass(frozen=True)
class _TaskResults:
    """One task's results, by (baseline or optimizer, start, training percent). A baseline's start is ""."""

    name: str
    results: dict[tuple[str, str, int], TrialResult] = field(default_factory=dict)

    def compute_metrics(
        self, run: str, start: str = "", percent: int = paper.TABLE_PERCENTAGE
    ) -> list[float]:
        confusion = np.array(self.results[run, start, percent]["confusion"])
        return compute_paper_metrics(confusion, self.name == paper.BINARY_TASK)


def write_report(study: PhotoStudy, completed_trials: CompletedTrials, directory: Path) -> Path:
    """Write ``index.html``, a CSV file for each table, and the data of Figures 4 to 7."""
    tasks_by_name = {trial["task"]: _TaskResults(trial["task"]) for trial, _ in completed_trials}
    for trial, result in completed_trials:
        run, start = trial["settings"].get("optimizer", trial["method"]), trial["settings"].get("start", "")
        tasks_by_name[trial["task"]].results[run, start, trial["percent"]] = result
    tasks = list(tasks_by_name.values())
    panels = [(task, start) for task in tasks for start in paper.INITIALIZATIONS]
    split_text = "About 60 to 90% of the photos were used for training, and the rest for testing."
    if study.predefined_split:
        split_text = "The data's own test part was kept, and 60 to 90% of its training part was sampled."
    summary = build_data_summary(study, {"Photos": len(study.samples)}, split_text)
    sections: Sections = {
        "Summary": [*summary, *map(_format_verdict, tasks), _METRIC_DEFINITIONS],
        "Table II: other classifiers": [_write_table(task, 2, directory) for task in tasks],
        "Table III: without optimisation": [_write_table(task, 3, directory) for task in tasks],
        "Figure 3: histogram equalisation": _build_equalization_galleries(study),
        "Figure 4: convergence": [_plot_convergence(*panel) for panel in panels],
    }
    for task, start in panels:
        title = f"Figures 5 to 7: {task.name.lower()}, {paper.INITIALIZATIONS[start]}"
        sections[title] = _plot_metrics_by_percent(task, start)
    _write_figure_data(tasks, directory)
    return write_index_page(
        directory, "An LSTM tuned by SI-BMO", _CITATION, "split of PlantVillage", sections
    )


def _format_verdict(task: _TaskResults) -> str:
    def format_accuracy(run: str, start: str) -> str:
        return format_percent(task.compute_metrics(run, start)[0])

    results = {run: task.results[run, "random", paper.TABLE_PERCENTAGE] for run in paper.COMPARED_OPTIMIZERS}
    proposed, accuracy = results.pop("si-bmo"), task.compute_metrics("si-bmo", "gradient")[0]
    better_methods = [run for run in paper.BASELINE_METHODS if task.compute_metrics(run)[0] >= accuracy]
    better_optimizers = [run for run in results if results[run]["history"][-1] <= proposed["history"][-1]]
    test_counts = np.sum(proposed["confusion"], axis=1)
    return (
        f"{task.name}: gradient training alone gives {format_accuracy('none', 'gradient')}, and refining it "
        f"by SI-BMO {format_percent(accuracy)}. From a random start, with no gradients, SI-BMO gives "
        f"{format_accuracy('si-bmo', 'random')}, against {format_accuracy('none', 'random')} for the "
        f"untrained network and {format_percent(test_counts.max() / test_counts.sum())} for the majority "
        f"class. The paper's claim that its LSTM beats every baseline {format_claim_verdict(better_methods)}"
        ". Its claim that SI-BMO reaches the lowest cost, judged from a random start, "
        f"{format_claim_verdict(better_optimizers)}. "
        f"This is one seed and {test_counts.sum()} test photos, so small gaps may be chance."
    )


def _write_table(task: _TaskResults, number: int, directory: Path) -> Block:
    is_binary, rows = task.name == paper.BINARY_TASK, list[TableRow]()
    for title, run, start, published_key in _TABLE_2_ROWS if number == 2 else _TABLE_3_ROWS:
        rows.append([title, *task.compute_metrics(run, start)])
        if is_binary and published_key:
            rows.append([f"Paper: {title}", *paper.PUBLISHED_RESULTS[published_key]])
    remark = (
        "SI-BMO refines gradient training" if number == 2 else "No optimisation is gradient training alone"
    )
    caption = f"{task.name}, with {paper.TABLE_PERCENTAGE}% for training. {remark}"
    path = directory / f"table{number}{'' if is_binary else '-all-classes'}.csv"
    return write_result_table(path, ["Method", *paper.METRICS.values()], rows, caption, ["MCC"])


def _build_equalization_galleries(study: PhotoStudy) -> list[Block]:
    first_rows, originals, equalized = np.unique(study.labels, return_index=True)[1], [], []
    for row in np.unique(first_rows[[0, len(first_rows) // 2, -1]]):
        photo = resize_to_square(read_photo(study.samples[row], FILTER_SIZE))
        originals.append(Picture(photo, text=study.samples[row].label or ""))
        equalized.append(Picture(Image.fromarray(convert_planes_to_pixels(equalize_histogram(photo)))))
    return [
        Gallery(originals, "Original leaves.", 180),
        Gallery(equalized, "After equalising the luma.", 180),
    ]


def _plot_convergence(task: _TaskResults, start: str) -> Block:
    results = {run: task.results[run, start, paper.TABLE_PERCENTAGE] for run in paper.COMPARED_OPTIMIZERS}
    lines = {run: (result["evaluations"], result["history"]) for run, result in results.items()}
    caption = f"{task.name}, {paper.INITIALIZATIONS[start]}."
    return plot_lines(lines, "Evaluations", "Lowest cross-entropy", caption)


def _plot_metrics_by_percent(task: _TaskResults, start: str) -> list[Block]:
    percents, charts = paper.TRAINING_PERCENTAGES, list[Block]()
    runs = {run: run for run in paper.COMPARED_OPTIMIZERS} | {"no search": "none"}
    tables = {name: np.array([task.compute_metrics(runs[name], start, p) for p in percents]) for name in runs}
    for column, (metric, title) in enumerate(paper.METRICS.items()):
        lines = {name: (percents, table[:, column]) for name, table in tables.items()}
        caption = f"Figure {_FIGURE_NUMBERS[metric]}: {title} by training percentage."
        charts.append(plot_lines(lines, "Percent for training", title, caption, percent=metric != "mcc"))
    return charts


def _write_figure_data(tasks: list[_TaskResults], directory: Path) -> None:
    header = ["Task", "Optimiser", "Start", "Training percent"]
    lstm_runs = [(task, key, result) for task in tasks for key, result in task.results.items() if key[1]]
    metrics = ([task.name, *key, *task.compute_metrics(*key)] for task, key, _ in lstm_runs)
    write_rows([*header, *paper.METRICS.values()], metrics, directory / "figures5-7.csv")
    points = (
        [task.name, *key, *point]
        for task, key, result in lstm_runs
        for point in zip(result.get("evaluations", ()), result.get("history", ()), strict=True)
    )
    write_rows([*header, "Evaluations", "Lowest cross-entropy"], points, directory / "figure4.csv")
