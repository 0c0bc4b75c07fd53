"""Evaluating a method or a model on labelled data, and checking that data."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from leafdx.api.model import Model
from leafdx.api.model_files import load
from leafdx.api.output_validation import DATA_CHECK_OUTPUT, EVALUATION_OUTPUT, reserve_output
from leafdx.data.labels import canonicalize_labels
from leafdx.data.samples import Dataset, Kind, list_traits, warn_excluded_inputs
from leafdx.data_checks.findings import CheckResult
from leafdx.data_checks.runner import check_dataset
from leafdx.evaluation.comparison import compare_methods, score_model
from leafdx.evaluation.scores import Evaluation
from leafdx.evaluation.traits import compare_trait_methods, score_trait_model, select_measured_samples
from leafdx.inputs.datasets import load_dataset
from leafdx.reports.findings_writer import write_findings
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError
from leafdx.training.trainer import Trainer

logger = logging.getLogger(__name__)


def evaluate(
    data: PathLike | Dataset,
    *,
    test: PathLike | Dataset | None = None,
    model: PathLike | Model | None = None,
    method: str | Iterable[str] | None = None,
    shots: int | str | Iterable[int | str | None] | None = None,
    episodes: int = 40,
    seed: int = 0,
    output: PathLike | None = None,
    group_by: str | None = None,
    by: str | None = None,
    settings: Mapping[str, Any] | None = None,
    cache: bool = True,
    **dataset_options: Any,
) -> Evaluation:
    """Test a saved model, or train and test several methods on the same splits.

    Parameters
    ----------
    data : path or Dataset
        Labelled photos or spectra.
    test : path or Dataset, optional
        By default, the test part of ``data``. Without either, grouped cross-validation is used.
    model : path or Model, optional
        A trained model to test. It excludes ``method``, ``shots`` and ``settings``.
    method : str or list of str, default "auto"
    shots : int, str or list, optional
        Training examples per class, such as ``[1, 5]`` or ``"1,5,all"``. By default, all.
    episodes : int
        The number of random draws for each value of ``shots``.
    seed : int
    output : path, optional
        A .html, .json, .csv, .tsv, .jsonl or .xlsx file.
    group_by : str, optional
        A column, no value of which spans a split.
    by : str, optional
        A column, within each value of which the traits are also scored. By default, ``group_by``.
    settings : mapping, optional
        The methods' own settings.
    cache : bool
        Read and fill the cache of photo features.
    **dataset_options
        ``target``, ``label_column``, ``layout``, ``crop``, ``quantity`` and ``average``, as for `train`.

    Returns
    -------
    Evaluation
        Its ``results`` hold one score for each method and value of ``shots``, and its ``traits`` one for
        each method and trait.
    """
    shot_counts = _parse_shot_counts(shots)
    if model is not None and (method is not None or shots is not None or settings):
        raise LeafdxError("--model is already trained. Omit either it, or --method, --shots and --set.")
    if episodes < 1 or seed < 0:
        raise LeafdxError(f"--episodes must be at least 1 and --seed at least 0; got {episodes} and {seed}.")
    with reserve_output(output, EVALUATION_OUTPUT, [data, test, model]) as suffix:
        if model is not None:
            model = load(model, cache=cache)
            dataset_options["preferred_kind"] = model.kind  # a table may hold both photos and spectra
            dataset_options["known_traits"] = model.traits
        dataset = load_dataset(data, group_by=group_by, **dataset_options)
        traits = list_traits(dataset.samples)
        if test is not None:
            test_options: dict[str, Any] = dataset_options | {"target": None, "known_traits": traits}
            dataset = _attach_test_set(dataset, load_dataset(test, group_by=group_by, **test_options))
        if model is not None:
            _validate_model(model, dataset.kind, traits)
        trainers = [
            Trainer(dataset.kind, name, seed=seed, settings=settings, use_cache=cache)
            for name in _parse_list(method) or ["auto"]
            if model is None
        ]
        labelled = _select_labelled_samples(dataset, model) if traits else dataset
        if by and not traits:
            raise LeafdxError("--by breaks down the figures of a trait. Add --target, or use --group-by.")
        if labelled is None and any(shot_counts):
            raise LeafdxError("--shots counts the examples of each class, and the data have only traits.")
        options: dict[str, Any] = {"group_by": group_by, "seed": seed, "cache": cache}
        evaluations = []
        if traits:
            for trainer in trainers:
                trainer.create_regressor(is_sole_estimator=labelled is None)  # validates its settings
            measured = select_measured_samples(dataset, dataset_options.get("label_column") or "label")
            evaluations.append(
                score_trait_model(model, measured, by=by or group_by, **options)
                if model
                else compare_trait_methods(measured, trainers, by=by or group_by, **options)
            )
        if labelled is not None and model:
            evaluations.append(score_model(model, labelled, **options))
        elif labelled is not None:
            options |= {"episodes": episodes, "illustrated": suffix == ".html"}
            evaluations.append(compare_methods(labelled, trainers, shot_counts, **options))
        evaluation = _merge_evaluations(evaluations[0], evaluations[-1])
        warn_excluded_inputs(evaluation.problems)
        for note in evaluation.notes:
            logger.warning("%s", note)
        if output is not None:
            write_findings(evaluation, output, inputs=[data, test])
    return evaluation


def check(
    data: PathLike | Dataset,
    *,
    output: PathLike | None = None,
    seed: int = 0,
    cache: bool = True,
    **dataset_options: Any,
) -> CheckResult:
    """Find unreadable files, bad scans, duplicates, likely mislabels, doubtful values and confounders.

    Parameters
    ----------
    data : path or Dataset
        Photos or spectra, with labels, traits, both or neither. They are not modified.
    output, seed, cache, **dataset_options : optional
        As for `evaluate`, including ``group_by`` and ``target``.

    Returns
    -------
    CheckResult
        Its ``findings`` are in descending order of severity.
    """
    with reserve_output(output, DATA_CHECK_OUTPUT, [data]):
        result = check_dataset(
            load_dataset(data, require_labels=False, **dataset_options), seed=seed, cache=cache
        )
        if output is not None:
            write_findings(result, output, inputs=[data])
    return result


def _validate_model(model: Model, kind: Kind, traits: list[str]) -> None:
    if kind != model.kind:
        raise LeafdxError(f"The model is for {model.kind}, but the data are {kind}. Pass another model.")
    if unknown := [name for name in traits if name not in model.traits]:
        raise LeafdxError(f"The model does not predict {unknown[0]!r}. Omit --target, or --model.")
    if not traits and not model.classes:
        raise LeafdxError(f"The data have no value of the model's traits: {', '.join(model.traits)}.")


def _select_labelled_samples(dataset: Dataset, model: Model | None) -> Dataset | None:
    """Return the labelled samples without their traits, or None if there are no classes to test."""
    train, test = (
        [replace(sample, targets={}) for sample in part if sample.label]
        for part in (dataset.samples, dataset.test or [])
    )
    has_classes = model.classes and (train or test) if model else len({each.label for each in train}) > 1
    if not has_classes or (dataset.test is not None and not test):
        return None
    return Dataset(dataset.kind, train, test or None, dataset.problems)


def _merge_evaluations(of_traits: Evaluation, of_classes: Evaluation) -> Evaluation:
    """Return one evaluation with the scores of both, which may be the same."""
    known_problems = set(of_classes.problems)
    return replace(
        of_classes,
        traits=of_traits.traits,
        trait_samples=of_traits.trait_samples,
        notes=list(dict.fromkeys(of_classes.notes + of_traits.notes)),
        problems=of_classes.problems + [each for each in of_traits.problems if each not in known_problems],
    )


def _parse_list(value: Any) -> list[str]:
    """Return the distinct items of an iterable, a scalar or comma-separated text. A None item is "all"."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = [] if value is None else [value]
    text = ",".join("all" if item is None else str(item) for item in value).lower()
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _parse_shot_counts(shots: Any) -> list[int | None]:
    items = _parse_list(shots) or ["all"]
    if invalid := [item for item in items if item != "all" and not (item.isdecimal() and int(item))]:
        raise LeafdxError(f"--shots takes positive integers or 'all', such as 1,5,all; got {invalid[0]!r}.")
    return [None if item == "all" else int(item) for item in items]


def _attach_test_set(dataset: Dataset, other: Dataset) -> Dataset:
    """Return ``dataset`` with the test part of ``other``, or all of it, with canonical labels."""
    if other.kind != dataset.kind:
        raise LeafdxError(f"The data are {dataset.kind} and --test is {other.kind}; expected the same kind.")
    samples = other.samples if other.test is None else other.test
    known_labels = (sample.label or "" for sample in dataset.samples)
    labels = canonicalize_labels((sample.label or "" for sample in samples), known_labels)
    test = [replace(sample, label=label or None) for sample, label in zip(samples, labels, strict=True)]
    return Dataset(dataset.kind, dataset.samples, test, dataset.problems + other.problems)
