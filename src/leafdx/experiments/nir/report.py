"""The HTML report and the CSV files of the NIR paper's experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafdx import metrics
from leafdx.data.splits import Split
from leafdx.experiments.report_sections import (
    Sections,
    TableRow,
    build_data_summary,
    format_claim_verdict,
    write_index_page,
    write_result_table,
)
from leafdx.experiments.study import Study
from leafdx.graphs.operators import apply_chain
from leafdx.methods.spectra.base import PRETREATMENTS
from leafdx.methods.spectra.ensemble import build_savitzky_golay_operator
from leafdx.reports.charts import plot_roc_curves, plot_spectra
from leafdx.reports.html import Block
from leafdx.spectra.extractor import SpectrumExtractor
from leafdx.spectra.grids import fit_working_grid

_CITATION = (
    "Identification of Disease Type of Tobacco Leaves Based on Near Infrared Spectroscopy and "
    "Convolutional Neural Network (2024)"
)
_PUBLISHED_ACCURACIES = {  # training and test, on the paper's own tobacco leaves
    "SVM after SNV": (0.6376, 0.6413),
    "SVM after MSC": (0.6992, 0.6793),
    "SVM after SG": (0.7012, 0.6452),
    "SVM after SG + D1": (0.7427, 0.6793),
    "BP": (0.9167, 0.8587),
    "CNN": (1.0, 0.9891),
}
_PAPER_RUNS = {"SVM": "SVM after SG + D1", "BP": "BP", "CNN": "CNN"}  # by row title
_COMPARED_RUNS = {**_PAPER_RUNS, "PLS-DA": "PLS-DA", "auto": "auto"}
_ACCURACY_COLUMNS = ("Training accuracy", "Test accuracy", "Paper: training", "Paper: test")


@dataclass(frozen=True)
class RunScores:
    true_labels: np.ndarray  # shape (n,)
    scores: np.ndarray  # shape (n, class_count)

    @property
    def label_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return self.true_labels, self.scores.argmax(axis=1)

    @property
    def accuracy(self) -> float:
        return metrics.compute_accuracy(*self.label_pairs)


@dataclass(frozen=True)
class ExperimentResults:
    study: Study
    extractor: SpectrumExtractor
    features: np.ndarray
    scan_count: int  # before averaging
    splits: list[Split]
    scores: Mapping[str, tuple[RunScores, RunScores]]  # by run, on the training and on the test part
    cnn_filter: Sequence[int]  # the Savitzky-Golay window and order selected in the first split

    def get_accuracies(self, run: str) -> TableRow:
        """Return the values of `_ACCURACY_COLUMNS`."""
        return [*(part.accuracy for part in self.scores[run]), *_PUBLISHED_ACCURACIES.get(run, (None, None))]

    def get_roc_inputs(self, run: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return each class's one-versus-rest targets and scores on the test part."""
        test, classes = self.scores[run][1], self.study.classes
        return {
            name: (test.true_labels == index, test.scores[:, index]) for index, name in enumerate(classes)
        }


def write_report(results: ExperimentResults, directory: Path) -> Path:
    """Write ``index.html`` and a CSV file for each table."""
    classes = results.study.classes
    rows: list[TableRow] = [[name, *results.get_accuracies(f"SVM after {name}")] for name in PRETREATMENTS]
    header, caption = ["Pretreatment", *_ACCURACY_COLUMNS], "The SVM after each pretreatment"
    table_2 = write_result_table(directory / "table2.csv", header, rows, caption)
    rows = [
        [title, *(metrics.compute_roc_auc(*pair) for pair in results.get_roc_inputs(run).values())]
        for title, run in _COMPARED_RUNS.items()
    ]
    table_5 = write_result_table(
        directory / "table5.csv", ["Method", *classes], rows, "On the test data", classes
    )
    sections: Sections = {
        "Summary": [
            *_summarize_data(results),
            _write_summary_table(results, directory),
            _format_verdict(results),
        ],
        "Table 2: pretreatments": [table_2],
        "Figure 3: spectra before and after": _plot_pretreatment(results),
        "Table 3: training data": [_write_class_table(results, 0, directory / "table3.csv")],
        "Table 4: test data": [_write_class_table(results, 1, directory / "table4.csv")],
        "Table 5: AUC": [table_5],
        "Figure 4: ROC curves": [plot_roc_curves(results.get_roc_inputs("CNN"), "The CNN on the test data.")],
    }
    return write_index_page(
        directory, "Near-infrared spectra with a CNN", _CITATION, "460 tobacco leaves", sections
    )


def _summarize_data(results: ExperimentResults) -> list[Block]:
    (train, test), (spectrum_count, band_count) = results.splits[0], results.features.shape
    counts = {"Bands": band_count, "Training spectra": len(train), "Test spectra": len(test)}
    text = "No two scans are marked as one leaf or sample, so none were averaged."
    if results.scan_count > spectrum_count:
        text = (
            f"The {results.scan_count} scans were averaged by leaf or sample into {spectrum_count} spectra."
        )
    text += (
        " The data's own split was kept." if results.study.predefined_split else " The split is about 6:4."
    )
    if len(results.splits) > 1:
        text += f" The tables pool the predictions of {len(results.splits)} runs."
    return build_data_summary(results.study, counts, text)


def _write_summary_table(results: ExperimentResults, directory: Path) -> Block:
    rows: list[TableRow] = []
    for title, run in _COMPARED_RUNS.items():
        balanced_accuracy = metrics.compute_balanced_accuracy(*results.scores[run][1].label_pairs)
        rows.append([title, *results.get_accuracies(run), balanced_accuracy])
    header = ["Method", *_ACCURACY_COLUMNS, "Balanced test accuracy"]
    caption = "The paper's three methods, PLS-DA and leafdx's default"
    return write_result_table(directory / "summary.csv", header, rows, caption)


def _format_verdict(results: ExperimentResults) -> str:
    accuracies = {title: results.scores[run][1].accuracy for title, run in _PAPER_RUNS.items()}
    verdict = format_claim_verdict([name for name in ("SVM", "BP") if accuracies[name] >= accuracies["CNN"]])
    return (
        f"The paper finds the CNN more accurate than the SVM and the BP network. That {verdict}. One test "
        f"spectrum is worth {100 / len(results.splits[0][1]):.1f} points, so small gaps may be chance."
    )


def _write_class_table(results: ExperimentResults, part_index: int, path: Path) -> Block:
    header = ["Method", "Class", "Spectra", "Right", "False positives"]
    header += ["Precision", "Sensitivity", "Specificity", "F1", "Overall accuracy"]
    rows: list[TableRow] = []
    for title, run in _PAPER_RUNS.items():
        part = results.scores[run][part_index]
        confusion = metrics.compute_confusion_matrix(*part.label_pairs, len(results.study.classes))
        counts = [confusion.sum(axis=1), confusion.diagonal(), confusion.sum(axis=0) - confusion.diagonal()]
        class_metrics = metrics.compute_class_metrics(confusion)
        columns = [*counts, *(class_metrics[m] for m in ("precision", "sensitivity", "specificity", "f1"))]
        for index, name in enumerate(results.study.classes):
            rows.append([title, name, *(column[index].item() for column in columns), part.accuracy])
    return write_result_table(path, header, rows, "Each class against the rest", ["F1"])


def _plot_pretreatment(results: ExperimentResults) -> list[Block]:
    extractor, features, (window, order) = results.extractor, results.features, results.cnn_filter
    names = np.array(results.study.classes)[results.study.labels]
    quantity = "Value" if extractor.quantity == "not stated" else extractor.quantity.capitalize()
    resampling, grid = fit_working_grid(features, extractor.wavelengths)
    derivatives = apply_chain((*resampling, build_savitzky_golay_operator(grid, window, 1, order)), features)
    captions = (
        "(a) As measured: each class's mean and standard deviation.",
        f"(b) After SG + D1, with a window of {window} bands and order {order}, chosen on the training data.",
    )
    return [
        plot_spectra(extractor.wavelengths, features, names, quantity, captions[0]),
        plot_spectra(grid, derivatives, names, f"{quantity} per nm", captions[1]),
    ]
