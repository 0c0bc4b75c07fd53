"""An inference pipeline with the estimator and the examples from which it was fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from leafdx.data.results import PhotoEvidence, Result, SpectrumEvidence
from leafdx.data.samples import Kind, Sample
from leafdx.data.training_set import TrainingSet
from leafdx.inference.explanation import compute_evidence
from leafdx.inference.pipeline import InferencePipeline
from leafdx.inference.trait_explanation import compute_trait_evidence
from leafdx.methods.base import Estimator
from leafdx.training.summary import TrainingSummary


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """The content of a model file. It is immutable, and threads may share it."""

    method: str
    pipeline: InferencePipeline
    classifier: Estimator
    training_set: TrainingSet
    summary: TrainingSummary
    about: dict[str, str] = field(default_factory=dict)  # free text, such as a title and credits
    regressor: Estimator | None = None  # of the traits

    def __repr__(self) -> str:
        return f"<Model {self.method} for {self.kind}: {', '.join(self.classes + list(self.summary.traits))}>"

    @property
    def kind(self) -> Kind:
        return self.pipeline.extractor.kind

    @property
    def classes(self) -> list[str]:
        return self.pipeline.task.classes

    @property
    def traits(self) -> list[str]:
        return self.pipeline.trait_head.task.names if self.pipeline.trait_head else []

    @property
    def healthy_classes(self) -> list[str]:
        return self.pipeline.task.healthy_classes

    @property
    def crops(self) -> list[str]:
        return self.pipeline.task.crops

    @property
    def class_descriptions(self) -> Mapping[str, Mapping[str, str]]:
        return self.pipeline.task.class_descriptions

    def explain_result(self, sample: Sample, result: Result) -> PhotoEvidence | SpectrumEvidence:
        """Return the evidence in ``sample`` for the best match of ``result`` or, without classes, a trait."""
        arguments = self.pipeline, self.training_set, self.summary.class_statistics, sample, result
        if self.classes:
            return compute_evidence(*arguments)
        return compute_trait_evidence(*arguments, getattr(self.regressor, "coef_", None))

    def remove_examples(self) -> Self:
        """Return a copy with the same predictions and no file name, group, thumbnail or feature row."""
        return replace(self, training_set=self.training_set.anonymize())

    def describe_contents(self) -> str:
        """State which of the training data the model file holds."""
        examples, is_photos = self.training_set, self.kind == "photos"
        contents = {
            "file names": any(examples.names),
            "plant names": any(examples.groups),
            "trait values": bool(examples.targets),
            "thumbnails": any(examples.thumbnails or ()),
            "feature vectors" if is_photos else "complete scans": examples.features is not None,
        }
        if listing := ", ".join(name for name, is_present in contents.items() if is_present):
            return f"The model file holds the examples' {listing}."
        derived = "embeddings" if is_photos else "class means and, in kernels, pretreated scans"
        return f"The model file holds no examples, only the values that its answers depend on: {derived}."
