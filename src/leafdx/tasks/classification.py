"""Single-label classification: temperature scaling, and the rule that assigns a status."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leafdx.data.features import AFFECTED_PERCENT
from leafdx.data.issues import INVALID_SCAN_CODES, Issue, IssueCode
from leafdx.data.labels import get_label_key, parse_crop_name
from leafdx.data.predictions import Prediction
from leafdx.data.samples import Kind
from leafdx.data.training_set import TrainingSet
from leafdx.methods.base import CalibrationPrior, OutOfFoldScores
from leafdx.runtime.errors import LeafdxError
from leafdx.tasks.base import Task
from leafdx.tasks.calibration import (
    compute_softmax,
    estimate_confidence_thresholds,
    estimate_inverse_temperature,
)
from leafdx.tasks.decision_rules import (
    Comparison,
    Condition,
    Signal,
    StatusRule,
    add_first_match,
    find_first_match,
)

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

MIN_ALTERNATIVE_PROBABILITY = 0.05
CANDIDATE_COUNT = 3  # classes that a model with descriptions lists when the status is not `ok`
# Lesion areas, in percent of the leaf.
NEGLIGIBLE_LESION_PERCENT = 0.2
LESION_FREE_CLASS_PERCENT = 1.0  # a class with a lower median has no lesions to measure
DISTINCT_LESION_PERCENT = 3.0  # more than dirt or segmentation errors explain
DEFAULT_NOVELTY_ADVICE = "Have it checked, and teach the model what it was."
_OK_RULE = StatusRule((), "ok")
_NOVELTY_CODES = {"photos": IssueCode.NOVEL_PHOTO, "spectra": IssueCode.NOVEL_SCAN}
_AMBIGUITY_CODES = {"photos": IssueCode.AMBIGUOUS_PHOTO, "spectra": IssueCode.AMBIGUOUS_SCAN}


@dataclass(frozen=True, eq=False)
class ClassificationTask(Task):
    """Probabilities are ``softmax(inverse_temperature * scores)`` over the allowed classes."""

    kind: Kind
    classes: list[str]
    healthy_classes: list[str]
    median_lesion_percents: Mapping[str, float]  # of each class's training examples
    inverse_temperature: float = 1.0
    confidence_thresholds: list[float] = field(default_factory=list)  # for `ok`, one for each class
    novelty_advice: str = DEFAULT_NOVELTY_ADVICE
    allowed_classes: np.ndarray | None = None  # boolean, shape (class_count,); None allows all
    max_ok_novelty_score: float = 1.0  # between this and 1, the status is `uncertain`
    class_descriptions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by class, then field

    @property
    def crops(self) -> list[str]:
        """The crops in class names such as ``Tomato: late blight``."""
        return sorted({crop for name in self.classes if (crop := parse_crop_name(name))})

    @property
    def output_names(self) -> list[str]:
        """The name of each probability."""
        return self.classes

    @property
    def output_thresholds(self) -> list[float]:
        """The minimum confidence for `ok`, for each of `output_names`."""
        return self.confidence_thresholds

    def find_class_index(self, best_match: str) -> int:
        """Return the index of the class that explains ``best_match``."""
        return self.classes.index(best_match)

    def restrict_to_crop(self, crop: str) -> Self:
        """Return a copy that excludes the classes of every other crop."""
        crop_keys = [get_label_key(parse_crop_name(name) or "") for name in self.classes]
        if get_label_key(crop) not in crop_keys:
            known = f"It knows: {', '.join(self.crops)}." if self.crops else "Its classes name no crops."
            raise LeafdxError(f"The model does not know the crop {crop!r}. {known} Train your own for it.")
        return replace(self, allowed_classes=np.array(crop_keys) == get_label_key(crop))

    def encode_targets(self, training_set: TrainingSet) -> np.ndarray:
        class_to_index = {name: index for index, name in enumerate(self.classes)}
        return np.array([class_to_index[label] for label in training_set.labels], dtype=np.int64)

    def fit_calibration(
        self, targets: np.ndarray, folds: Sequence[OutOfFoldScores], prior: CalibrationPrior
    ) -> Self:
        is_healthy = [name in self.healthy_classes for name in self.classes]
        return replace(
            self,
            inverse_temperature=estimate_inverse_temperature(targets, folds, prior),
            confidence_thresholds=estimate_confidence_thresholds(targets, folds, prior, is_healthy),
        )

    def calibrate_scores(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self._mask_excluded_classes(scores)
        return compute_softmax(self.inverse_temperature * scores), scores.argmax(axis=1)

    def compute_margins(self, scores: np.ndarray) -> np.ndarray:
        ordered = np.sort(self._mask_excluded_classes(scores), axis=1)
        return ordered[:, -1] - ordered[:, -2]

    @cached_property
    def status_rules(self) -> list[StatusRule]:
        """The first rule whose condition is true sets the status; without one it is `ok`."""
        is_atypical = Comparison(Signal.NOVELTY_SCORE, "Greater", min(self.max_ok_novelty_score, 1))
        fails_leaf_test = Comparison(Signal.FAILS_LEAF_TEST, "Greater", 0)
        is_novel = Comparison(Signal.NOVELTY_SCORE, "Greater", 1)
        is_ambiguous = Comparison(Signal.CONFIDENCE, "Less", self.output_thresholds)
        # A threshold above 1 marks a healthy class whose crop has no other class.
        unreachable_thresholds = [threshold * (threshold > 1) for threshold in self.output_thresholds]
        has_no_known_disease = Comparison(Signal.CONFIDENCE, "Less", unreachable_thresholds)
        lesion_limits = [self.get_lesion_limit(name) for name in self.output_names]
        has_lesions = Comparison(Signal.AFFECTED_PERCENT, "Greater", lesion_limits)
        return [
            StatusRule([Comparison(Signal.IS_INVALID_SCAN, "Greater", 0)], "unknown", None, False),
            StatusRule([is_atypical, fails_leaf_test], "not_a_leaf", IssueCode.NO_LEAF, False),
            StatusRule([is_novel], "unknown", _NOVELTY_CODES[self.kind]),
            StatusRule([has_no_known_disease], "uncertain", IssueCode.NO_KNOWN_DISEASE),
            StatusRule([is_ambiguous], "uncertain", _AMBIGUITY_CODES[self.kind]),
            StatusRule([is_atypical], "uncertain", IssueCode.ATYPICAL_INPUT),
            StatusRule([has_lesions], "uncertain", IssueCode.UNEXPECTED_LESIONS),
        ]

    @cached_property
    def _withholding_conditions(self) -> list[Condition]:
        """An area that meets only the second would read as healthy for a leaf that may be diseased."""
        is_systemic = [
            name not in self.healthy_classes and self._is_lesion_free(name) for name in self.output_names
        ]
        minimums = [DISTINCT_LESION_PERCENT if flag else NEGLIGIBLE_LESION_PERCENT for flag in is_systemic]
        has_no_disease = Comparison(Signal.DISEASE_PROBABILITY, "Less", MIN_ALTERNATIVE_PROBABILITY)
        return [
            [Comparison(Signal.IS_OK, "Greater", 0), has_no_disease],
            [Comparison(Signal.AFFECTED_PERCENT, "Less", minimums)],
        ]

    @cached_property
    def _is_disease(self) -> np.ndarray:
        return np.array([name not in self.healthy_classes for name in self.output_names])

    def apply_decision_rules(self, predictions: Sequence[Prediction], outputs: np.ndarray) -> None:
        outputs, rules = outputs.round(4), [*self.status_rules, _OK_RULE]
        rankings = np.argsort(-outputs, axis=1, kind="stable")
        label_counts, confidences = self._count_labels(outputs)
        signals = collect_signals(predictions) | {Signal.CONFIDENCE: confidences}
        matches = find_first_match([rule.condition for rule in self.status_rules], signals, rankings[:, 0])
        signals[Signal.IS_OK] = matches == len(self.status_rules)
        signals[Signal.DISEASE_PROBABILITY] = (outputs * self._is_disease).max(axis=1)
        is_withheld = find_first_match(self._withholding_conditions, signals, rankings[:, 0]) == 1
        likely_counts = (outputs >= MIN_ALTERNATIVE_PROBABILITY).sum(axis=1)
        output_names = self.output_names
        names = np.array(output_names, object)[rankings]
        columns = (outputs, names, label_counts, likely_counts, confidences, matches, is_withheld)
        rows = zip(predictions, *(column.tolist() for column in columns), strict=True)
        for prediction, output, ranking, label_count, likely_count, confidence, match, withholds in rows:
            rule = rules[match]
            prediction.probabilities = dict(zip(output_names, output, strict=True))
            prediction.status, prediction.confidence = rule.status, confidence
            prediction.labels = tuple(sorted(ranking[:label_count], key=output_names.index))
            prediction.alternatives = tuple(ranking[label_count:likely_count])
            if rule is not _OK_RULE or withholds or prediction.issues:
                self._explain_status(prediction, rule, ranking, withholds)

    def get_lesion_limit(self, name: str) -> float:
        """Return the largest lesion area, in percent, with which the class ``name`` can be `ok`.

        If no class is known to be healthy, the limit applies to each class whose examples have no lesions.
        """
        if name in self.healthy_classes if self.healthy_classes else self._is_lesion_free(name):
            return DISTINCT_LESION_PERCENT + 2 * self.median_lesion_percents.get(name, 0)
        return np.inf

    def add_to_graph(self, graph: GraphBuilder, scores: str) -> tuple[str, str]:
        probabilities = self._add_probabilities(graph, scores)
        graph.add_output("probabilities", probabilities, np.float32, [None, len(self.output_names)])
        return probabilities, graph.add_node("ArgMax", scores, axis=1, keepdims=1)

    def add_decision_to_graph(
        self, graph: GraphBuilder, outputs: str, signals: Mapping[Signal, str]
    ) -> dict[str, str]:
        node, best = graph.add_node, graph.add_node("ArgMax", outputs, axis=1, keepdims=0)
        label_counts, confidences = self._add_label_counts(graph, outputs)
        novelty_scores = signals[Signal.NOVELTY_SCORE]
        signals = {
            **signals,
            Signal.CONFIDENCE: confidences,
            Signal.NOVELTY_SCORE: node("Where", node("IsNaN", novelty_scores), np.inf, novelty_scores),
        }
        matches = add_first_match(graph, [rule.condition for rule in self.status_rules], signals, best)
        signals[Signal.IS_OK] = graph.add_cast(node("Equal", matches, len(self.status_rules)), np.float32)
        disease_outputs = node("Mul", outputs, self._is_disease.astype(np.float32))
        signals[Signal.DISEASE_PROBABILITY] = node("ReduceMax", disease_outputs, [1], keepdims=0)
        withholding_matches = add_first_match(graph, self._withholding_conditions, signals, best)
        return {
            "rule": matches,
            "label_count": label_counts,
            "confidence": confidences,
            "is_area_withheld": node("Equal", withholding_matches, 1),
        }

    def get_decision_metadata(self) -> dict[str, Any]:
        rules = [
            {"status": rule.status, "reason": rule.reason, "lists_alternatives": rule.lists_alternatives}
            for rule in [*self.status_rules, _OK_RULE]
        ]
        return {"rules": rules, "min_alternative_probability": MIN_ALTERNATIVE_PROBABILITY}

    def _add_probabilities(self, graph: GraphBuilder, scores: str) -> str:
        return graph.add_node("Softmax", graph.add_node("Mul", scores, self.inverse_temperature))

    def _count_labels(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the number of classes in each row's best match, and its confidence; both of shape (n,)."""
        return np.ones(len(outputs), np.int64), outputs.max(axis=1)

    def _add_label_counts(self, graph: GraphBuilder, outputs: str) -> tuple[str, str]:
        """Add the nodes of `_count_labels`."""
        confidences = graph.add_node("ReduceMax", outputs, [1], keepdims=0)
        return graph.add_node("Expand", 1, graph.add_node("Shape", confidences)), confidences

    def _explain_status(
        self, prediction: Prediction, rule: StatusRule, ranking: list[str], withholds_area: bool
    ) -> None:
        """Set the alternatives and the issues, with the rule's reason first."""
        label_count = len(prediction.labels)
        if not rule.lists_alternatives:
            prediction.alternatives = ()
        elif rule.status == "uncertain" and label_count == 1 and not prediction.alternatives:
            prediction.alternatives = tuple(ranking[1:2])
        reasons = [] if rule.reason is None else [self._create_reason(prediction, rule.reason)]
        if self.class_descriptions and rule.status in ("uncertain", "unknown"):
            prediction.alternatives = tuple(self._describe_candidates(prediction, ranking)[label_count:])
        issues = [issue for issue in prediction.issues if issue.code != IssueCode.NO_LEAF]
        if rule.status == "not_a_leaf":
            issues = [issue for issue in issues if issue.code != IssueCode.NO_LEAF_OUTLINE]
            prediction.measurements = {}
        elif withholds_area:
            issues.append(Issue(IssueCode.NO_DISTINCT_LESIONS))
            prediction.measurements = {}
        prediction.issues = (*reasons, *issues)

    def _create_reason(self, prediction: Prediction, code: IssueCode) -> Issue:
        if code in (IssueCode.NO_LEAF, IssueCode.NOVEL_TRAIT_INPUT, IssueCode.NO_KNOWN_DISEASE):
            return Issue(code)
        if code in _NOVELTY_CODES.values():
            return Issue(code, (self.novelty_advice,))
        if code in _AMBIGUITY_CODES.values():
            return Issue(code, (" or ".join(self._format_candidates(prediction)),))
        return Issue(code, (prediction.best_match or "",))

    def _format_candidates(self, prediction: Prediction) -> list[str]:
        return [*prediction.labels, *prediction.alternatives]

    def _describe_candidates(self, prediction: Prediction, ranked_classes: list[str]) -> list[str]:
        """Add the key signs of the likeliest allowed classes to the issues, and return those classes."""
        is_allowed = [True] * len(self.classes) if self.allowed_classes is None else self.allowed_classes
        candidates = [name for name in ranked_classes if is_allowed[self.classes.index(name)]][
            :CANDIDATE_COUNT
        ]
        signs = [self.class_descriptions[name]["key_sign"] for name in candidates]
        pairs = zip(candidates, signs, strict=True)
        prediction.issues = (*(Issue(IssueCode.CANDIDATE_SIGN, pair) for pair in pairs), *prediction.issues)
        return candidates

    def _mask_excluded_classes(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.allowed_classes is None else np.where(self.allowed_classes, scores, -np.inf)

    def _is_lesion_free(self, name: str) -> bool:
        return self.median_lesion_percents.get(name, np.inf) < LESION_FREE_CLASS_PERCENT


def collect_signals(predictions: Sequence[Prediction]) -> dict[Signal, np.ndarray]:
    """Return the signals that do not depend on the classes, each of shape (n,)."""
    novelty_scores = np.array([prediction.novelty_score or 0 for prediction in predictions], np.float64)
    affected_percents = [prediction.measurements.get(AFFECTED_PERCENT, np.nan) for prediction in predictions]
    fails_leaf_test, is_invalid_scan, is_out_of_range = np.zeros((3, len(predictions)), bool)
    for row, prediction in enumerate(predictions):
        for issue in prediction.issues:
            fails_leaf_test[row] |= issue.code == IssueCode.NO_LEAF
            is_invalid_scan[row] |= issue.code in INVALID_SCAN_CODES
            is_out_of_range[row] |= issue.code == IssueCode.OUT_OF_RANGE
    return {
        Signal.NOVELTY_SCORE: np.nan_to_num(novelty_scores, nan=np.inf),
        Signal.AFFECTED_PERCENT: np.array(affected_percents),
        Signal.FAILS_LEAF_TEST: fails_leaf_test,
        Signal.IS_INVALID_SCAN: is_invalid_scan,
        Signal.IS_OUT_OF_RANGE: is_out_of_range,
    }


def compute_median_lesion_percents(training_set: TrainingSet) -> dict[str, float]:
    """Return the median lesion area of each class that has a measured example."""
    percents_by_class = defaultdict(list)
    for label, percent in zip(training_set.labels, training_set.affected_percents, strict=True):
        if percent is not None:
            percents_by_class[label].append(percent)
    return {label: float(np.median(percents)) for label, percents in percents_by_class.items()}
