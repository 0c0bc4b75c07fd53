"""The input of every experiment: valid samples, their classes and groups, and notes for the report."""

import logging
from collections.abc import Iterable

import numpy as np

from leafdx.data.features import ExtractedSample
from leafdx.data.samples import Dataset, Kind, Sample
from leafdx.evaluation.protocols import EvaluationProtocol
from leafdx.experiments.runner import compute_data_fingerprint
from leafdx.runtime.errors import LeafdxError
from leafdx.training.sample_collection import partition_valid_samples

logger = logging.getLogger(__name__)


class Study:
    """``labels`` and ``groups`` hold an index for each sample. ``predefined_split`` is the data's, if any."""

    def __init__(self, kind: Kind, train: list[Sample], test: list[Sample], seed: int) -> None:
        self.seed, self.notes = seed, list[str]()
        training_labels = {sample.label for sample in train}
        if len(training_labels) < 2:
            subject = f"only {train[0].label!r} has" if train else "none has"
            raise LeafdxError(
                f"An experiment needs two classes or more, and {subject} valid training {kind}. "
                "Add examples, or run `leafdx check` on them."
            )
        if test_only := sorted({str(sample.label) for sample in test if sample.label not in training_labels}):
            self.add_note(f"Excluded from the test, having no training {kind}: {', '.join(test_only)}.")
        test = [sample for sample in test if sample.label in training_labels]
        protocol = EvaluationProtocol(kind, train, test or None, seed=seed)
        self.predefined_split = protocol.create_splits(None, 1)[0] if test else None
        self.samples, self.classes, self.groups = protocol.samples, protocol.classes, protocol.groups
        self.labels = np.array([self.classes.index(label) for label in protocol.labels])
        self.fingerprint = compute_data_fingerprint(train, test)
        for text in protocol.notes:
            self.add_note(text)

    def add_note(self, text: str) -> None:
        """Log ``text``, and retain it for the report."""
        logger.info("%s", text)
        self.notes.append(text)


def filter_valid_samples(extracted_samples: Iterable[ExtractedSample], dataset: Dataset) -> list[Sample]:
    """Return the samples that can be trained on, and append the others to ``dataset.problems``."""
    valid, problems = partition_valid_samples(extracted_samples)
    dataset.problems.extend(problems)
    return [extracted.sample for extracted in valid]
