"""The NIR paper's experiment on any labelled spectra: average, split 6:4, and compare the classifiers."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from leafdx.data.features import stack_features
from leafdx.data.samples import Dataset, Sample
from leafdx.data.splits import Split, create_grouped_folds
from leafdx.experiments.nir.report import ExperimentResults, RunScores, write_report
from leafdx.experiments.runner import TrialResult, run_trials
from leafdx.experiments.study import Study, filter_valid_samples
from leafdx.inputs.averaging import average_scans_by_leaf
from leafdx.methods.registry import load_method
from leafdx.methods.spectra.base import PRETREATMENTS
from leafdx.methods.spectra.cnn import SpectrumCnnEstimator
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.extractor import SpectrumExtractor

_FULL_SPLIT_COUNT = 5
_RUNS: dict[str, tuple[str, dict[str, str]]] = {  # the method and its settings, the slowest first
    "CNN": ("cnn", {}),
    "auto": ("auto", {}),
    "BP": ("bp", {}),
    "PLS-DA": ("plsda", {}),
    **{f"SVM after {name}": ("svm", {"pretreatment": name}) for name in PRETREATMENTS},
}


def reproduce_nir(dataset: Dataset, output_directory: Path, *, seed: int = 0, full: bool = False) -> Path:
    """Write Tables 2 to 5 and Figures 3 and 4, and return the report's path.

    The paper uses one split. With ``full``, the predictions for five splits and seeds are pooled.
    """
    extractor, parts = SpectrumExtractor().fit(dataset.samples), (dataset.samples, dataset.test or [])
    scans = [filter_valid_samples(extractor.extract_features(part), dataset) for part in parts]
    study = Study("spectra", _average_scans(scans[0]), _average_scans(scans[1]), seed)
    features, labels = stack_features(extractor.extract_features(study.samples)), study.labels
    splits = {
        split_seed: study.predefined_split or create_train_test_split(labels, study.groups, split_seed)
        for split_seed in range(seed, seed + (_FULL_SPLIT_COUNT if full else 1))
    }
    trials = [{"run": run, "seed": split_seed} for run in _RUNS for split_seed in splits]
    shared_arguments = extractor, (features, labels, study.groups), splits
    completed_trials = run_trials(_run_trial, trials, output_directory, study.fingerprint, *shared_arguments)

    def pool_scores(run: str, part_index: int) -> RunScores:
        true_labels = [labels[split[part_index]] for split in splits.values()]
        scores = [result["scores"][part_index] for trial, result in completed_trials if trial["run"] == run]
        return RunScores(np.concatenate(true_labels), np.concatenate(scores))

    scores = {run: (pool_scores(run, 0), pool_scores(run, 1)) for run in _RUNS}
    cnn_filter = next(result["filter"] for trial, result in completed_trials if trial["run"] == "CNN")
    scan_count = sum(sample.label in study.classes for part in scans for sample in part)
    results = ExperimentResults(
        study, extractor, features, scan_count, [*splits.values()], scores, cnn_filter
    )
    return write_report(results, output_directory)


def create_train_test_split(labels: np.ndarray, groups: np.ndarray, seed: int) -> Split:
    """Split each class about 60% for training and 40% for testing, with each group on one side."""
    folds = create_grouped_folds(labels, groups, 5, seed)
    for test_folds in combinations(folds, max(1, round(0.4 * len(folds)))):
        test = np.sort(np.concatenate([fold[1] for fold in test_folds]))
        train = np.setdiff1d(np.arange(len(labels)), test)
        if set(labels[train]) == set(labels[test]):
            return train, test
    raise LeafdxError(
        "The scans cannot be split with every class on both sides. Each class needs two or more plants or "
        "groups: add examples, or give the data as train/ and test/ directories."
    )


def _average_scans(samples: list[Sample]) -> list[Sample]:
    try:
        return average_scans_by_leaf(samples)
    except LeafdxError:  # no column identifies the leaves; the report states this
        return samples


def _run_trial(
    extractor: SpectrumExtractor, arrays: Sequence[np.ndarray], splits: dict[int, Split], run: str, seed: int
) -> TrialResult:
    """``arrays`` holds the features, labels and groups."""
    (method, settings), split = _RUNS[run], splits[seed]
    estimator = load_method("spectra", method).create_estimator({"seed": seed, **settings})
    estimator.configure_from_extractor(extractor).fit(*(array[split[0]] for array in arrays))
    scores = log_softmax(estimator.build_predictor().predict_scores(arrays[0])[0].astype(np.float64), axis=1)
    cnn_filter = estimator.filter_ if isinstance(estimator, SpectrumCnnEstimator) else None
    return {"scores": [scores[rows] for rows in split], "filter": cnn_filter}
