"""Scoring of several methods on the same splits, or of a trained model."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from leafdx.data.features import ExtractedSample
from leafdx.data.labels import canonicalize_labels
from leafdx.data.samples import Dataset, Problem, Sample, Spectrum
from leafdx.data.splits import Split
from leafdx.evaluation.combined_labels import OTHER_COMBINATION, add_combinations, describe_combined_labels
from leafdx.evaluation.duplicates.detection import find_duplicates
from leafdx.evaluation.protocols import EvaluationProtocol, create_class_mismatch_error, format_class_list
from leafdx.evaluation.scores import Evaluation, PredictionArrays, Score, compute_score
from leafdx.inference.result_formatting import format_issues
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress
from leafdx.training.sample_collection import build_training_set, partition_valid_samples
from leafdx.training.trained_model import TrainedModel
from leafdx.training.trainer import Trainer

_LEARNING_CURVE_SHOTS = (1, 2, 5, 10, 20)
_LEARNING_CURVE_EPISODE_COUNT = 5
_MAX_EMBEDDING_COUNT = 600  # for the t-SNE plot


def compare_methods(
    dataset: Dataset,
    trainers: Sequence[Trainer],
    shots: Sequence[int | None] = (None,),
    *,
    episodes: int = 40,
    group_by: str | None = None,
    seed: int = 0,
    cache: bool = True,
    illustrated: bool = False,
) -> Evaluation:
    """Score each trainer's method. ``illustrated`` adds the embeddings and the learning curve."""
    problems = list(dataset.problems)
    train = select_valid_samples(trainers, dataset.samples, problems)
    test = None if dataset.test is None else select_valid_samples(trainers, dataset.test, problems)
    protocol = EvaluationProtocol(dataset.kind, train, test, group_by=group_by, seed=seed, use_cache=cache)
    splits = {count: protocol.create_splits(count, episodes) for count in shots}
    evaluators = [_MethodEvaluator(trainer, protocol) for trainer in trainers]
    scores = [evaluator.score_splits(count, splits[count]) for evaluator in evaluators for count in shots]
    problems += dict.fromkeys(problem for evaluator in evaluators for problem in evaluator.problems)
    evaluation = _build_evaluation(protocol, protocol.name, protocol.describe_splits(), scores, problems)
    for count in filter(None, shots):
        class_counts = [Counter(protocol.labels[rows].tolist()) for rows, _ in splits[count]]
        minima = {
            name: min(counts[name] for counts in class_counts)
            for name in protocol.classes
            if name != OTHER_COMBINATION
        }
        if listing := ", ".join(f"{name} ({size})" for name, size in minima.items() if size < count):
            evaluation.notes.append(f"Classes that could not spare {count} examples gave fewer: {listing}.")
    if illustrated:
        evaluation.labelled_embeddings = evaluators[0].compute_embeddings()
    if illustrated and not any(shots):
        for evaluator in evaluators:
            evaluation.learning_curve += evaluator.compute_learning_curve()
    return evaluation


class _MethodEvaluator:
    """Trains and scores one method under one protocol."""

    def __init__(self, trainer: Trainer, protocol: EvaluationProtocol) -> None:
        self.trainer, self.protocol = trainer, protocol
        self.problems: list[Problem] = []  # test samples that a fitted model could not read
        # The model with the most training examples, and its test rows.
        self._largest_fit: tuple[TrainedModel, np.ndarray] | None = None

    def score_splits(self, shots: int | None, splits: Sequence[Split], *, calibrate: bool = True) -> Score:
        method = self.trainer.method_name
        progress = track_progress(splits, f"Testing {method}" + (f" with {shots} a class" if shots else ""))
        predictions = [self._predict_split(*split, calibrate) for split in progress]
        _validate_predictions(PredictionArrays.concatenate(predictions), self.protocol, self.problems)
        return compute_score(method, shots, predictions, self.protocol)

    def compute_learning_curve(self) -> list[Score]:
        """Score a few episodes at each size below the median class size, unless fitting is slow."""
        protocol, scores = self.protocol, []
        median_size = np.median(np.unique(protocol.labels[protocol.train_rows], return_counts=True)[1])
        for shots in _LEARNING_CURVE_SHOTS:
            if shots < median_size and self.trainer.estimator.supports_refit:
                with suppress(LeafdxError):  # too few examples for this method, or no group left to test
                    splits = protocol.create_splits(shots, _LEARNING_CURVE_EPISODE_COUNT)
                    scores.append(self.score_splits(shots, splits, calibrate=False))
        return scores

    def compute_embeddings(self) -> tuple[np.ndarray, list[str]]:
        """Embed the held-out test samples with one model or, since a fold has few, all samples."""
        assert self._largest_fit is not None
        (model, rows), protocol = self._largest_fit, self.protocol
        if protocol.test_rows is None:
            failed_names = {problem.input for problem in self.problems}
            rows = np.flatnonzero([sample.name not in failed_names for sample in protocol.samples])
        rows = np.random.default_rng(protocol.seed).permutation(rows)[:_MAX_EMBEDDING_COUNT]
        embeddings = self.trainer.compute_embeddings(model, protocol.select_samples(rows))
        return embeddings, protocol.labels[rows].tolist()

    def _predict_split(
        self, train_rows: np.ndarray, test_rows: np.ndarray, calibrate: bool
    ) -> PredictionArrays:
        protocol = self.protocol
        model = self.trainer.fit(protocol.select_samples(train_rows), calibrate=calibrate)
        samples, pipeline = protocol.select_samples(test_rows), model.pipeline
        if calibrate and protocol.test_rows is not None:  # a held-out test scores what `diagnose` answers
            predictions = list(
                pipeline.predict_with_fallback(self.trainer.extract_features(pipeline.extractor, samples))
            )
        else:
            predictions = self.trainer.predict_samples(model, samples)
        errors = (prediction for prediction in predictions if prediction.status == "error")
        self.problems += [Problem(error.sample.name, format_issues(error.issues)) for error in errors]
        arrays = PredictionArrays.from_predictions(predictions, test_rows, protocol.labels, protocol.classes)
        if self._largest_fit is None or len(model.training_set) > len(self._largest_fit[0].training_set):
            self._largest_fit = model, arrays.rows
        return arrays


def score_model(
    model: TrainedModel, dataset: Dataset, *, group_by: str | None = None, seed: int = 0, cache: bool = True
) -> Evaluation:
    """Score ``model`` on ``dataset.test`` or, if that is None, on ``dataset.samples``."""
    train, test = ([], dataset.samples) if dataset.test is None else (dataset.samples, dataset.test)
    protocol = EvaluationProtocol(dataset.kind, train, test, group_by=group_by, seed=seed, use_cache=cache)
    assert protocol.test_rows is not None
    labels = canonicalize_labels(protocol.labels.tolist(), model.classes)
    protocol.labels, protocol.classes = np.array(labels), model.classes
    if model.pipeline.task.output_names != model.classes:
        protocol.classes = add_combinations(model.classes, labels)
    stream = model.pipeline.extract_features(protocol.select_samples(protocol.test_rows))
    extracted_samples = list(track_progress(stream, f"Reading {model.kind}", len(protocol.test_rows)))
    rows = protocol.test_rows[[extracted.is_trainable for extracted in extracted_samples]]
    valid, problems = partition_valid_samples(extracted_samples)
    predictions = PredictionArrays.from_predictions(
        list(model.pipeline.predict_with_fallback(valid)), rows, protocol.labels, protocol.classes
    )
    _validate_predictions(predictions, protocol, problems)
    is_example = find_training_examples(model, valid, cache)
    if protocol.note_training_examples(is_example, is_example[predictions.true_labels >= 0].all()):
        predictions = predictions.select_entries(~is_example)
        if not train:
            protocol.note_shared_groups(model.training_set.groups, predictions.rows)
    scores = [compute_score(model.method, None, [predictions], protocol)]
    description = f"A saved model, tested on {len(predictions.rows)} {model.kind}."
    evaluation = _build_evaluation(protocol, "saved model", description, scores, dataset.problems + problems)
    indices = np.random.default_rng(seed).permutation(len(rows))[:_MAX_EMBEDDING_COUNT]
    embeddings = model.pipeline.compute_embeddings(valid[index] for index in indices)
    evaluation.labelled_embeddings = embeddings, protocol.labels[rows[indices]].tolist()
    return evaluation


def find_training_examples(model: TrainedModel, valid: list[ExtractedSample], use_cache: bool) -> np.ndarray:
    """Return a mask (n,) of the samples that are exact or near duplicates of the model's examples."""
    training_set, test_set = model.training_set, build_training_set(valid)
    if model.kind == "photos":
        examples = [Sample("", thumbnail) for thumbnail in training_set.thumbnails or () if thumbnail]
        samples = [extracted.sample for extracted in valid]
    else:  # a spectrum's features are its values on the model's grid
        examples, samples = _wrap_spectra(training_set.features), _wrap_spectra(test_set.features)
    is_identical = np.isin(test_set.digests, training_set.digests)
    if not examples or is_identical.all():
        return is_identical
    original_rows = find_duplicates(model.kind, examples + samples, use_cache).near
    return is_identical | (original_rows[len(examples) :] < len(examples))


def _wrap_spectra(features: np.ndarray | None) -> list[Sample]:
    return [] if features is None else [Sample("", Spectrum(np.arange(len(row)), row)) for row in features]


def select_valid_samples(
    trainers: Sequence[Trainer], samples: list[Sample], problems: list[Problem]
) -> list[Sample]:
    """Return the samples that are valid for every trainer, and append the others to ``problems``."""
    for trainer in trainers:
        samples, new_problems = trainer.partition_samples(samples) if samples else ([], [])
        problems += new_problems
    _validate_sample_count(len(samples), "training or none of the test", problems)
    return samples


def _validate_predictions(
    predictions: PredictionArrays, protocol: EvaluationProtocol, problems: list[Problem]
) -> None:
    _validate_sample_count(len(predictions.rows), "test", problems)
    if (predictions.true_labels < 0).all():
        raise create_class_mismatch_error(protocol.classes, protocol.labels[predictions.rows])


def _validate_sample_count(count: int, split_name: str, problems: Sequence[Problem]) -> None:
    if not count:
        reason = f" {problems[-1].input}: {problems[-1].reason}" if problems else ""
        raise LeafdxError(f"None of the {split_name} inputs can be used.{reason}")


def _build_evaluation(
    protocol: EvaluationProtocol, name: str, description: str, scores: list[Score], problems: list[Problem]
) -> Evaluation:
    """Assemble the result, with notes on the classes that only training or only the test contains."""
    predictions = PredictionArrays.concatenate([score.predictions for score in scores])
    labels, is_untrained = protocol.labels[predictions.rows], predictions.true_labels < 0
    classes, notes = protocol.classes, list(protocol.notes)
    if untrained := format_class_list(np.unique(labels[is_untrained]).tolist()):
        ok_rate = (predictions.statuses[is_untrained] == "ok").mean()
        notes.append(
            f"Test samples of {untrained} had no examples of their class to learn from, so the figures "
            f"leave them out. {ok_rate:.0%} of them wrongly got the status ok."
        )
    if untested := format_class_list(
        [name for name in classes if name not in labels and name != OTHER_COMBINATION]
    ):
        notes.append(f"Taught but not tested, so the figures say nothing of them: {untested}.")
    for score in scores if OTHER_COMBINATION in classes else ():
        tested = score.predictions.select_trained_classes()
        prefix = f"{score.method}{f', {score.shots} a class' * bool(score.shots)}: " * (len(scores) > 1)
        notes += (
            prefix + note
            for note in describe_combined_labels(
                classes, protocol.labels[tested.rows].tolist(), tested.best_matches.tolist(), tested.statuses
            )
        )
    return Evaluation(
        protocol.kind, name, description, protocol.seed, classes, scores, notes, problems, protocol.samples
    )
