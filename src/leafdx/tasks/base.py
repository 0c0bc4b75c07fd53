"""The interface between a predictor's scores and a prediction's status."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leafdx.data.predictions import Prediction
from leafdx.data.training_set import TrainingSet
from leafdx.methods.base import CalibrationPrior, OutOfFoldScores
from leafdx.tasks.decision_rules import Signal

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


class Task(ABC):
    """Encodes targets for an estimator, calibrates its scores, and decides each prediction's status."""

    @abstractmethod
    def encode_targets(self, training_set: TrainingSet) -> np.ndarray:
        """Return the estimator's targets, with one row for each example."""

    @abstractmethod
    def fit_calibration(
        self, targets: np.ndarray, folds: Sequence[OutOfFoldScores], prior: CalibrationPrior
    ) -> Self:
        """Return a copy whose calibration is estimated from the out-of-fold scores."""

    @abstractmethod
    def calibrate_scores(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Calibrate a predictor's scores.

        Parameters
        ----------
        scores : ndarray of shape (n, output_count)

        Returns
        -------
        outputs : ndarray of shape (n, output_count)
        reference_labels : ndarray of shape (n,)
            Which of the novelty detector's reference sets each row is compared with.
        """

    @abstractmethod
    def compute_margins(self, scores: np.ndarray) -> np.ndarray:
        """Return the distance of each row of ``scores`` (n, output_count) from a different decision."""

    @abstractmethod
    def apply_decision_rules(self, predictions: Sequence[Prediction], outputs: np.ndarray) -> None:
        """Set each prediction's values, status and issues from its row of ``outputs`` (n, output_count)."""

    @abstractmethod
    def add_to_graph(self, graph: GraphBuilder, scores: str) -> tuple[str, str]:
        """Add the nodes and graph outputs of `calibrate_scores`; return its two value names."""

    @abstractmethod
    def add_decision_to_graph(
        self, graph: GraphBuilder, outputs: str, signals: Mapping[Signal, str]
    ) -> dict[str, str]:
        """Add the nodes of `apply_decision_rules`, for float32 ``signals`` of shape (n,).

        Return value names, each of shape (n,). ``rule`` indexes the ``rules`` of `get_decision_metadata`.
        """

    @abstractmethod
    def get_decision_metadata(self) -> dict[str, Any]:
        """Return the JSON values that a program needs to interpret `add_decision_to_graph`'s values."""
