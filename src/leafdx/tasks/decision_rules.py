"""Ordered tables of comparisons. NumPy evaluates one in `diagnose`, and an exported graph holds the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import reduce
from typing import TYPE_CHECKING, Literal

import numpy as np

from leafdx.data.issues import IssueCode
from leafdx.data.results import Status

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

_NUMPY_OPERATORS = {"Greater": np.greater, "Less": np.less}


class Signal(StrEnum):
    """A number for each region. A comparison with NaN, which marks a missing value, is false."""

    CONFIDENCE = auto()
    NOVELTY_SCORE = auto()
    AFFECTED_PERCENT = auto()
    DISEASE_PROBABILITY = auto()  # of the likeliest class that is not healthy
    FAILS_LEAF_TEST = auto()  # 0 or 1
    IS_INVALID_SCAN = auto()  # 0 or 1
    IS_OUT_OF_RANGE = auto()  # 0 or 1: whether a predicted trait is beyond its examples
    IS_OK = auto()  # 0 or 1


@dataclass(frozen=True)
class Comparison:
    """``operator`` is an ONNX operator's name. A list of thresholds has one for each class."""

    signal: Signal
    operator: Literal["Greater", "Less"]
    threshold: float | list[float]


type Condition = Sequence[Comparison]  # true if all its comparisons are


@dataclass(frozen=True)
class StatusRule:
    condition: Condition
    status: Status
    reason: IssueCode | None = None
    lists_alternatives: bool = True


def find_first_match(
    conditions: Sequence[Condition], signals: Mapping[Signal, np.ndarray], class_indices: np.ndarray
) -> np.ndarray:
    """Return the index of each row's first true condition, or ``len(conditions)``. All shapes are (n,)."""

    def compare(comparison: Comparison) -> np.ndarray:
        threshold = np.asarray(comparison.threshold)
        row_thresholds = threshold[class_indices] if threshold.ndim else threshold
        return _NUMPY_OPERATORS[comparison.operator](signals[comparison.signal], row_thresholds)

    matches = np.full(len(class_indices), len(conditions))
    for index, condition in reversed(list(enumerate(conditions))):
        matches[reduce(np.logical_and, map(compare, condition))] = index
    return matches


def add_first_match(
    graph: GraphBuilder, conditions: Sequence[Condition], signals: Mapping[Signal, str], class_indices: str
) -> str:
    """Add the nodes of `find_first_match`, for float32 signals. A signal that is not given is missing."""

    def compare(comparison: Comparison) -> str:
        threshold = graph.add_constant(np.asarray(comparison.threshold, np.float32))
        if isinstance(comparison.threshold, list):
            threshold = graph.add_node("Gather", threshold, class_indices)
        return graph.add_node(comparison.operator, signals[comparison.signal], threshold)

    matches = graph.add_node("Expand", len(conditions), graph.add_node("Shape", class_indices))
    for index, condition in reversed(list(enumerate(conditions))):
        if all(comparison.signal in signals for comparison in condition):
            is_match = reduce(lambda left, right: graph.add_node("And", left, right), map(compare, condition))
            matches = graph.add_node("Where", is_match, index, matches)
    return matches
