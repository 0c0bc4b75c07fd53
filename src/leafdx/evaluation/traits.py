"""Scoring of numeric traits: of several methods on the same splits, or of a trained model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leafdx.data.labels import canonicalize_spellings
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Dataset, Problem, Sample, list_traits
from leafdx.evaluation.comparison import find_training_examples, select_valid_samples
from leafdx.evaluation.protocols import EvaluationProtocol
from leafdx.evaluation.scores import Evaluation
from leafdx.evaluation.trait_scores import TraitArrays, TraitScore, compute_trait_score
from leafdx.inference.result_formatting import format_issues
from leafdx.inputs.columns import find_matching_columns, get_column_value, list_headings, require_column
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress
from leafdx.training.sample_collection import partition_valid_samples
from leafdx.training.trained_model import TrainedModel
from leafdx.training.trainer import Trainer

type RowPredictions = list[tuple[int, Prediction]]  # each with its index into the protocol's samples


def select_measured_samples(dataset: Dataset, label_column: str) -> Dataset:
    """Return the samples that have a trait value. A label becomes a cell of ``label_column``."""

    def convert_samples(samples: list[Sample]) -> list[Sample]:
        return [
            replace(each, label="", columns={label_column: each.label, **each.columns})
            if each.label
            else replace(each, label="")
            for each in samples
            if each.targets
        ]

    test = None if dataset.test is None else convert_samples(dataset.test)
    return Dataset(dataset.kind, convert_samples(dataset.samples), test, dataset.problems)


def compare_trait_methods(
    dataset: Dataset,
    trainers: Sequence[Trainer],
    *,
    by: str | None = None,
    group_by: str | None = None,
    seed: int = 0,
    cache: bool = True,
) -> Evaluation:
    """Score each trainer's method on ``dataset``, from `select_measured_samples`."""
    problems = list(dataset.problems)
    train = select_valid_samples(trainers, dataset.samples, problems)
    test = None if dataset.test is None else select_valid_samples(trainers, dataset.test, problems)
    protocol = EvaluationProtocol(dataset.kind, train, test, group_by=group_by, seed=seed, use_cache=cache)
    cells, scores = _read_breakdown(protocol, by), []
    splits = [split for split in protocol.list_splits() if all(map(len, split))]
    if not splits:
        unit = f"values of {group_by}" if group_by else f"plants, or distinct {dataset.kind}"
        raise LeafdxError(f"Cross-validation requires two or more {unit}. Add examples, or pass --test.")
    for trainer in trainers:
        predictions: RowPredictions = []
        for train_rows, test_rows in track_progress(splits, f"Testing {trainer.method_name}"):
            try:
                model = trainer.fit(protocol.select_samples(train_rows))
            except LeafdxError as error:
                raise LeafdxError(
                    f"Training on {len(train_rows)} of the {dataset.kind} failed. {error}"
                ) from error
            fold = trainer.predict_samples(model, protocol.select_samples(test_rows))
            predictions += zip(test_rows.tolist(), fold, strict=True)
        unanswered = (each for _, each in predictions if None in each.outputs.values())
        problems += [Problem(each.sample.name, format_issues(each.issues)) for each in unanswered]
        scores += _score_traits(list_traits(train), trainer.method_name, predictions, protocol, by, cells)
    return _build_evaluation(protocol, protocol.name, protocol.describe_splits(), scores, problems)


def score_trait_model(
    model: TrainedModel,
    dataset: Dataset,
    *,
    by: str | None = None,
    group_by: str | None = None,
    seed: int = 0,
    cache: bool = True,
) -> Evaluation:
    """Score the traits of ``model`` on ``dataset.test`` or, if that is None, on ``dataset.samples``."""
    test = dataset.samples if dataset.test is None else dataset.test
    protocol = EvaluationProtocol(dataset.kind, [], test, group_by=group_by, seed=seed, use_cache=cache)
    cells, stream = _read_breakdown(protocol, by), model.pipeline.extract_features(protocol.samples)
    extracted_samples = list(track_progress(stream, f"Reading {model.kind}", len(test)))
    rows = np.flatnonzero([extracted.is_trainable for extracted in extracted_samples])
    valid, problems = partition_valid_samples(extracted_samples)
    predictions = list(zip(rows.tolist(), model.pipeline.predict_extracted_samples(valid), strict=True))
    if not valid:
        raise LeafdxError(f"None of the test inputs can be used. {problems[0].input}: {problems[0].reason}")
    is_example = find_training_examples(model, valid, cache)
    if protocol.note_training_examples(is_example, is_example.all()):
        predictions = [pair for pair, flag in zip(predictions, is_example, strict=True) if not flag]
        protocol.note_shared_groups(model.training_set.groups, rows[~is_example])
    scores = _score_traits(model.traits, model.method, predictions, protocol, by, cells)
    description = f"A saved model, tested on {len(predictions)} {model.kind}."
    return _build_evaluation(protocol, "saved model", description, scores, dataset.problems + problems)


def _read_breakdown(protocol: EvaluationProtocol, by: str | None) -> np.ndarray:
    """Return each sample's cell of the column ``by``, shape (sample_count,)."""
    if not by:
        return np.full(len(protocol.samples), "")
    require_column(protocol.samples, [by], "Pass one of them to --by.")
    (heading,) = find_matching_columns(list_headings(protocol.samples), (by,))
    cells = (get_column_value(sample.columns, heading) or "(empty)" for sample in protocol.samples)
    return np.array(canonicalize_spellings(cells))


def _score_traits(
    traits: list[str],
    method: str,
    predictions: RowPredictions,
    protocol: EvaluationProtocol,
    by: str | None,
    cells: np.ndarray,
) -> list[TraitScore]:
    scores = []
    for trait in traits:
        if len((arrays := TraitArrays.from_predictions(trait, predictions)).rows):
            scores.append(compute_trait_score(trait, method, arrays, protocol.groups, by, cells))
        else:
            protocol.notes.append(f"No test sample has a value of {trait}, so it has no figures.")
    if not scores:
        raise LeafdxError(f"No usable test sample has a value of {' or '.join(traits)}.")
    return scores


def _build_evaluation(
    protocol: EvaluationProtocol,
    name: str,
    description: str,
    scores: list[TraitScore],
    problems: list[Problem],
) -> Evaluation:
    notes, problems = list(dict.fromkeys(protocol.notes)), list(dict.fromkeys(problems))
    evaluation = Evaluation(protocol.kind, name, description, protocol.seed, [], [], notes, problems, [])
    return replace(evaluation, traits=scores, trait_samples=protocol.samples)
