"""The status of a model without classes: whether an input is like the examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from leafdx.data.issues import IssueCode
from leafdx.data.predictions import Prediction
from leafdx.tasks.classification import ClassificationTask, collect_signals
from leafdx.tasks.decision_rules import Comparison, Signal, StatusRule, add_first_match, find_first_match

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder


@dataclass(frozen=True, eq=False)
class OneClassTask(ClassificationTask):
    """All examples form one unnamed class. The predictor has one score, which is zero."""

    classes: list[str] = field(default_factory=list)
    healthy_classes: list[str] = field(default_factory=list)
    median_lesion_percents: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def status_rules(self) -> list[StatusRule]:
        is_novel = Comparison(Signal.NOVELTY_SCORE, "Greater", 1)
        fails_leaf_test = Comparison(Signal.FAILS_LEAF_TEST, "Greater", 0)
        return [
            StatusRule([Comparison(Signal.IS_INVALID_SCAN, "Greater", 0)], "unknown", None, False),
            StatusRule([is_novel, fails_leaf_test], "not_a_leaf", IssueCode.NO_LEAF, False),
            StatusRule([is_novel], "unknown", IssueCode.NOVEL_TRAIT_INPUT, False),
            StatusRule([Comparison(Signal.IS_OUT_OF_RANGE, "Greater", 0)], "uncertain", None, False),
        ]

    def calibrate_scores(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return scores[:, :0], np.zeros(len(scores), np.int64)

    def compute_margins(self, scores: np.ndarray) -> np.ndarray:
        return np.full(len(scores), np.inf)

    def apply_decision_rules(self, predictions: Sequence[Prediction], outputs: np.ndarray) -> None:
        rules = [*self.status_rules, StatusRule((), "ok")]
        conditions, labels = [rule.condition for rule in self.status_rules], np.zeros(len(outputs), np.int64)
        matches = find_first_match(conditions, collect_signals(predictions), labels)
        for prediction, match in zip(predictions, matches.tolist(), strict=True):
            prediction.status = rules[match].status
            if prediction.status != "ok" or prediction.issues:
                self._explain_status(prediction, rules[match], [], withholds_area=False)

    def add_to_graph(self, graph: GraphBuilder, scores: str) -> tuple[str, str]:
        return scores, graph.add_node("ArgMax", scores, axis=1, keepdims=1)

    def add_decision_to_graph(
        self, graph: GraphBuilder, outputs: str, signals: Mapping[Signal, str]
    ) -> dict[str, str]:
        labels = graph.add_node("ArgMax", outputs, axis=1, keepdims=0)
        return {
            "rule": add_first_match(graph, [each.condition for each in self.status_rules], signals, labels)
        }
