"""The public model class."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any, Self

from leafdx.api.backups import save_with_backup
from leafdx.api.output_validation import MODEL_OUTPUT, reserve_output
from leafdx.data.predictions import Prediction
from leafdx.data.results import ResultList
from leafdx.inference.result_formatting import format_leaf_result, format_result
from leafdx.inputs.discovery import iter_samples
from leafdx.inputs.in_memory import Inputs
from leafdx.runtime.atomic_files import PathLike
from leafdx.serialization.model_archive import load_model, serialize_model
from leafdx.surveys.runner import create_local_backend
from leafdx.training.summary import build_trait_table, format_accuracy, list_trait_advice
from leafdx.training.trained_model import TrainedModel


class Model(TrainedModel):
    """A trained model. It is immutable, and threads may share it.

    Attributes
    ----------
    kind : {"photos", "spectra"}
    method : str
    classes, healthy_classes, crops, traits : list of str
    classifier : Estimator
        The method's settings and fitted attributes.
    """

    @classmethod
    def from_trained(cls, model: TrainedModel) -> Self:
        return cls(*(getattr(model, field.name) for field in fields(model)))

    def diagnose(
        self, inputs: Inputs, *, per_plant: bool = False, per_leaf: bool = False, crop: str | None = None
    ) -> ResultList:
        """Diagnose photos or spectra.

        Parameters
        ----------
        inputs : path, bytes, PIL image, uint8 array, DataFrame, Sample or iterable of these
            A path is a file, a directory or a table. An array is one photo or a stack of them.
        per_plant : bool
            Return one result for each plant.
        per_leaf : bool
            Return one result for each leaf of a photo, with its ``leaf`` and ``box``.
        crop : str, optional
            Exclude the classes of other crops.

        Returns
        -------
        ResultList
            A list of `Result`, with ``counts`` and ``to_dataframe()``.
        """
        pipeline = self.pipeline.restrict_to_crop(crop)
        backend = create_local_backend(pipeline, per_leaf) if per_leaf else pipeline.predict_samples
        results = ResultList()
        predictions = count_statuses(backend(iter_samples(inputs, kind=self.kind)), results.counts)
        if per_plant:
            from leafdx.surveys.plant_aggregation import aggregate_by_plant

            predictions = aggregate_by_plant(pipeline.task, predictions)
        results.extend(map(format_leaf_result if per_leaf and not per_plant else format_result, predictions))
        return results

    def select_instrument(self, name: str | None) -> Self:
        """Return a model for which scans that name no known instrument are from ``name``."""
        if name is None:
            return self
        from leafdx.training.transfer import select_instrument

        return select_instrument(self, name)

    def save(self, path: PathLike) -> None:
        """Write the model file to ``path``. A file of another kind is never replaced."""
        with reserve_output(path, MODEL_OUTPUT):
            save_with_backup(self, path)

    def info(self) -> dict[str, Any]:
        """Return the method, the classes and the cross-validated accuracy, as JSON values."""
        return {
            **self.about,
            "kind": self.kind,
            "method": self.method,
            "classes": self.summary.counts,
            "examples": len(self.training_set),
            "accuracy": self.summary.accuracy,
            "balanced_accuracy": self.summary.balanced_accuracy,
            "accuracy_interval": self.summary.accuracy_interval,
            "balanced_accuracy_interval": self.summary.balanced_accuracy_interval,
            "confusions": self.summary.confusions,
            "advice": self.summary.advice + list_trait_advice(self.summary.traits),
            "traits": self.summary.traits,
            "healthy_classes": self.healthy_classes,
            "descriptions": self.class_descriptions,
            "contents": self.describe_contents(),
            **self.pipeline.extractor.get_metadata(),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the content of the model file, which holds no session, lock or connection."""
        return _unpickle_model, (serialize_model(self), self.pipeline.use_cache)

    def _repr_html_(self) -> str:
        from leafdx.data.html_views import render_paragraphs, render_table, render_view

        summary = self.summary
        rows = [
            (name, count, "yes" * (name in self.healthy_classes)) for name, count in summary.counts.items()
        ]
        facts = [f"{len(rows)} classes, {len(self.training_set):,} examples."]
        if summary.accuracy is not None and summary.balanced_accuracy is not None:
            facts += [format_accuracy(summary.accuracy, summary.balanced_accuracy, summary.accuracy_interval)]
        return render_view(
            f"leafdx model for {self.kind}, method {self.method}",
            render_paragraphs([*self.about.values(), " ".join(facts)]),
            render_table(("class", "examples", "healthy"), rows),
            render_table(*build_trait_table(summary.traits)),
            render_table(("advice",), [(advice,) for advice in self.info()["advice"]]),
        )


def count_statuses(predictions: Iterable[Prediction], counts: Counter[str]) -> Iterator[Prediction]:
    """Yield ``predictions``, and add each one's status to ``counts``."""
    for prediction in predictions:
        counts[prediction.status] += 1
        yield prediction


def _unpickle_model(content: bytes, use_cache: bool) -> Model:
    return Model.from_trained(load_model(content, use_cache))
