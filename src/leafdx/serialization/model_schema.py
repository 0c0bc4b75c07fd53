"""The keys of a model file, each mapped to the attribute that it stores.

A key never changes; an attribute may be renamed. Extractors and estimators declare theirs in ``stored_keys``.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from leafdx.data.features import FeatureExtractor
from leafdx.data.labels import select_healthy_classes
from leafdx.data.training_set import TrainingSet
from leafdx.inference.canopy import CanopyFallback
from leafdx.inference.novelty_detection import NoveltyDetector
from leafdx.inference.pipeline import InferencePipeline
from leafdx.inference.trait_head import TraitHead
from leafdx.methods.registry import load_method, load_one_class_estimator, load_regressor
from leafdx.tasks.classification import (
    DEFAULT_NOVELTY_ADVICE,
    ClassificationTask,
    compute_median_lesion_percents,
)
from leafdx.tasks.multilabel import MultilabelTask
from leafdx.tasks.one_class import OneClassTask
from leafdx.tasks.regression import RegressionTask
from leafdx.training.summary import TrainingSummary
from leafdx.training.trained_model import TrainedModel

MASKS_KIND = "masks"  # of a model without classes, which is only the default photo extractor
type ModelContent = TrainedModel | FeatureExtractor
type State = dict[str, Any]  # file key to an array, an ONNX graph as bytes, or a JSON value

# The part "trust" holds the keys of the pipeline, the task and the novelty detector.
PIPELINE_KEYS = {"exit_margin": "exit_margin"}
TASK_KEYS = {
    "sharpness": "inverse_temperature",
    "sure": "confidence_thresholds",
    "max_ok_unknown_score": "max_ok_novelty_score",
    "descriptions": "class_descriptions",
}
MULTILABEL_KEYS = {key: key for key in ("class_counts", "set_parameters", "naming_threshold")}
NOVELTY_KEYS = {
    "references": "references",
    "reference_labels": "reference_labels",
    "reference_rows": "reference_rows",
    "neighbours": "neighbour_count",
    "radii": "radii",
    "score_weight": "score_weight",
    "symptom_width": "symptom_width",
    "symptom_weight": "symptom_weight",
}
TRAINING_SET_KEYS = {
    "names": "names",
    "labels": "labels",
    "groups": "groups",
    "split_groups": "split_groups",
    "digests": "digests",
    "affected": "affected_percents",
    "features": "features",
    "thumbnails": "thumbnails",
    "extra_views": "view_features",
    "views": "augmented_features",
    "view_digests": "augmented_digests",
    "unlabelled": "unlabelled_features",
    "targets": "targets",
}
SUMMARY_KEYS = {
    "counts": "counts",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "accuracy_interval": "accuracy_interval",
    "balanced_accuracy_interval": "balanced_accuracy_interval",
    "confusions": "confusions",
    "advice": "advice",
    "bands": "class_statistics",
    "traits": "traits",
}
TRAIT_KEYS = {key: key for key in ("names", "means", "stds", "minimums", "maximums", "half_widths")}
CANOPY_KEYS = {"detector": "detector_graph"} | {
    key: key for key in ("crop_direction", "canopy_direction", "min_canopy_score")
}
PART_NAMES = ("step", "classifier", "trust", "examples", "summary", "regressor", "traits", "canopy")


def encode_model(model: ModelContent) -> tuple[State, dict[str, State]]:
    """Return the manifest's top-level values, and the state of each part."""
    if isinstance(model, FeatureExtractor):
        return {"kind": MASKS_KIND}, {"step": _encode_component(model)}
    pipeline = model.pipeline
    header = {
        "kind": model.kind,
        "method": model.method,
        "classes": model.classes,
        "about": model.about,
        "healthy_classes": model.healthy_classes,
    }
    parts = {
        "step": _encode_component(pipeline.extractor),
        "classifier": _encode_component(model.classifier),
        "trust": _get_state(pipeline, PIPELINE_KEYS)
        | _get_state(pipeline.task, _get_task_keys(type(pipeline.task)))
        | _get_state(pipeline.novelty_detector, NOVELTY_KEYS),
        "examples": _get_state(model.training_set, TRAINING_SET_KEYS),
        "summary": _get_state(model.summary, SUMMARY_KEYS),
    }
    if pipeline.trait_head:
        parts["regressor"] = _encode_component(model.regressor)
        parts["traits"] = _get_state(pipeline.trait_head.task, TRAIT_KEYS)
    if pipeline.canopy:
        parts["canopy"] = _get_state(pipeline.canopy, CANOPY_KEYS)
    return header, parts


def decode_model(header: State, parts: Mapping[str, State], use_cache: bool) -> ModelContent:
    """Invert `encode_model`."""
    if header["kind"] == MASKS_KIND:
        return _decode_component(load_method("photos", "auto").extractor_class, parts["step"])
    method = load_method(header["kind"], header["method"])
    classes, about = list(header["classes"]), dict(header["about"])
    estimator_class = method.estimator_class if classes else load_one_class_estimator(header["kind"])
    estimator, regressor, trait_head = _decode_component(estimator_class, parts["classifier"]), None, None
    if "traits" in parts:
        regressor = _decode_component(load_regressor(header["kind"], header["method"]), parts["regressor"])
        regression = RegressionTask(**_get_attributes(parts["traits"], TRAIT_KEYS))
        trait_head = TraitHead(regressor.build_predictor(), regression, header["kind"])
    training_set = TrainingSet(**_get_attributes(parts["examples"], TRAINING_SET_KEYS))
    task_class = ClassificationTask if classes else OneClassTask
    if MULTILABEL_KEYS.keys() <= parts["trust"].keys():
        task_class = MultilabelTask
    task = task_class(
        header["kind"],
        classes,
        list(header.get("healthy_classes", select_healthy_classes(classes))),
        compute_median_lesion_percents(training_set),
        novelty_advice=about.get("when_unknown", DEFAULT_NOVELTY_ADVICE),
        **_get_attributes(parts["trust"], _get_task_keys(task_class)),
    )
    pipeline = InferencePipeline(
        _decode_component(method.extractor_class, parts["step"]),
        estimator.build_predictor(),
        task,
        NoveltyDetector(**_get_attributes(parts["trust"], NOVELTY_KEYS)),
        use_cache,
        trait_head=trait_head,
        canopy=CanopyFallback(**_get_attributes(parts["canopy"], CANOPY_KEYS)) if "canopy" in parts else None,
        **_get_attributes(parts["trust"], PIPELINE_KEYS),
    )
    summary = TrainingSummary(**_get_attributes(parts["summary"], SUMMARY_KEYS))
    return TrainedModel(header["method"], pipeline, estimator, training_set, summary, about, regressor)


def _get_task_keys(task_class: type) -> Mapping[str, str]:
    return TASK_KEYS | (MULTILABEL_KEYS if task_class is MultilabelTask else {})


def _get_state(instance: object, keys: Mapping[str, str]) -> State:
    return {key: getattr(instance, attribute) for key, attribute in keys.items()}


def _get_attributes(state: State, keys: Mapping[str, str]) -> dict[str, Any]:
    return {attribute: state[key] for key, attribute in keys.items() if key in state}


def _get_component_keys(component_class: type) -> dict[str, str]:
    """Return the settings, whose names are published by ``--set``, and the ``stored_keys`` of every base."""
    settings = fields(component_class) if is_dataclass(component_class) else ()
    keys = {setting.name: setting.name for setting in settings}
    for base in reversed(component_class.__mro__):
        keys |= vars(base).get("stored_keys", {})
    return keys


def _encode_component(component: object) -> State:
    attribute_to_key = {attribute: key for key, attribute in _get_component_keys(type(component)).items()}
    attributes = {name: value for name, value in vars(component).items() if not name.startswith("_")}
    if undeclared := sorted(attributes.keys() - attribute_to_key.keys()):
        raise TypeError(
            f"{type(component).__name__}.stored_keys does not declare the attributes {undeclared}."
        )
    return vars(component).get("_undeclared_state", {}) | {
        attribute_to_key[name]: value for name, value in attributes.items()
    }


def _decode_component[T](component_class: type[T], state: State) -> T:
    component, keys = object.__new__(component_class), _get_component_keys(component_class)
    vars(component).update(_get_attributes(state, keys))
    # Values that the saving release stored and this one does not use are written back unchanged.
    vars(component)["_undeclared_state"] = {key: value for key, value in state.items() if key not in keys}
    return component
