"""Replicate scans never span a split, and nothing is fitted on a test fold."""

from dataclasses import replace

import numpy as np
import pytest

from leafdx.data.samples import Sample, Spectrum
from leafdx.data.splits import encode_groups
from leafdx.evaluation.protocols import EvaluationProtocol
from leafdx.methods.registry import METHODS
from leafdx.methods.spectra.discriminants import create_inner_folds
from leafdx.serialization.model_archive import serialize_model
from leafdx.spectra.simulated import WAVELENGTHS as NM
from leafdx.spectra.simulated import simulated_samples
from leafdx.training.trainer import Trainer


@pytest.fixture(scope="module")
def shuffled_samples():
    """Plants with highly correlated replicate scans, and random labels."""
    rng, samples = np.random.default_rng(0), []
    for plant, label in enumerate(rng.permutation(["a", "b"] * 20)):
        plant_mean = 0.5 + 0.1 * np.sin(NM[::3] / 100) + rng.normal(0, 0.01, 42)
        for _ in range(3):
            samples.append(
                Sample(
                    "scan", Spectrum(NM[::3], plant_mean + rng.normal(0, 0.003, 42)), str(label), str(plant)
                )
            )
    return samples


@pytest.mark.parametrize("method", ["auto", "svm", "plsda"])
def test_shuffled_group_labels_give_chance_accuracy(shuffled_samples, method):
    trainer, is_correct = Trainer("spectra", method), []
    for train, test in EvaluationProtocol("spectra", shuffled_samples).create_splits(None, 1):
        assert not {shuffled_samples[row].group for row in train} & {
            shuffled_samples[row].group for row in test
        }
        model = trainer.fit([shuffled_samples[row] for row in train], calibrate=False)
        predictions = trainer.predict_samples(model, [shuffled_samples[row] for row in test])
        is_correct += [prediction.best_match == prediction.sample.label for prediction in predictions]
    assert 0.3 < np.mean(is_correct) < 0.7


def test_grouping_prevents_inflated_training_summary(shuffled_samples):
    trainer = Trainer("spectra")
    assert trainer.fit(shuffled_samples).summary.accuracy < 0.7
    assert trainer.fit([replace(sample, group=None) for sample in shuffled_samples]).summary.accuracy > 0.9


@pytest.mark.parametrize("method", METHODS["spectra"])
def test_fitted_state_is_independent_of_test_rows(method):
    if method == "cnn":
        pytest.importorskip("torch")
    trainer = Trainer("spectra", method, settings={"steps": 20} if method in ("cnn", "bp") else {})
    train, test = simulated_samples(3, 1), simulated_samples(2, 1, seed=1)
    changed = [replace(s, source=replace(s.source, values=s.source.values[::-1] / 2)) for s in test]
    states = []
    for rows in (test, changed):
        protocol = EvaluationProtocol("spectra", train, rows)
        ((train_rows, test_rows),) = protocol.create_splits(None, 1)
        model = trainer.fit([protocol.samples[row] for row in train_rows])
        states.append(serialize_model(model))
        trainer.predict_samples(model, [protocol.samples[row] for row in test_rows])
        states.append(serialize_model(model))
    assert len(set(states)) == 1


def test_inner_folds_preserve_groups_and_training_classes():
    samples = simulated_samples(4, 3) + [
        replace(s, label="rare", group="one") for s in simulated_samples(1, 1)
    ]
    labels = np.unique([sample.label for sample in samples], return_inverse=True)[1]
    groups = encode_groups(sample.group for sample in samples)
    folds = create_inner_folds(labels, groups, 0)
    assert sum(len(test) for _, test in folds) == 60
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test]) and len(set(labels[train])) == 6
