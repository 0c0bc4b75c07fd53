"""Training a model, and adding examples to one."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from leafdx.api.backups import save_with_backup
from leafdx.api.fitting import fit_samples, group_duplicates
from leafdx.api.model import Model
from leafdx.api.model_files import load
from leafdx.api.output_validation import MODEL_OUTPUT, reserve_output
from leafdx.data.labels import select_healthy_classes
from leafdx.data.samples import Dataset, warn_excluded_inputs
from leafdx.inputs.datasets import load_dataset
from leafdx.inputs.discovery import iter_samples
from leafdx.inputs.in_memory import Inputs, LabelledData
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError
from leafdx.training.doubtful_values import warn_doubtful_values
from leafdx.training.incremental_training import train_incrementally
from leafdx.training.trainer import Trainer
from leafdx.training.transfer import select_instrument
from leafdx.training.transfer_errors import refresh_transfer_errors
from leafdx.training.validation import cross_validate_model

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingOutcome:
    model: Model
    excluded_count: int  # of inputs that could not be used


def train(data: LabelledData, method: str = "auto", **options: Any) -> Model:
    """Train a model on labelled photos or spectra.

    Parameters
    ----------
    data : path, DataFrame, mapping, iterable of Sample or Dataset
        A directory with a subdirectory for each class, a table or a DataFrame with a label column, or a
        mapping from each label to its photos.
    method : str
    output : path, optional
        Where to save the model.
    target : str or list of str, optional
        The columns of numeric traits to predict, as a list or joined by commas. Labels are then optional.
    masks : path, optional
        A directory of lesion masks, named as their photos. ``data`` may then have no classes, which gives
        a model for `measure` alone.
    unlabelled : inputs, optional
        More photos or spectra of the same crop, for self-training.
    healthy_class : str or list of str, optional
        The classes without disease. By default they are inferred from their names.
    seed : int, default 0
    settings : mapping, optional
        The method's own settings.
    thumbnails, cache : bool, default True
        Whether to store thumbnails in the model, and to use the cache of photo features.
    label_column, group_by, layout, crop, quantity, average : optional
        How ``data`` is read; see `leafdx.inputs.datasets.load_dataset`.
    """
    return run_training(data, method, **options).model


def teach(model: PathLike | Model, data: LabelledData, **options: Any) -> Model:
    """Return a new model that has also learned ``data``, without the original examples' files.

    Parameters
    ----------
    model : path or Model
    data : path, DataFrame, mapping, iterable of Sample or Dataset
        Labelled examples, which may be of new classes. The columns of the model's traits are read too.
    target : str or list of str, optional
        The columns of further traits.
    output, healthy_class, cache, label_column, group_by, layout, crop, quantity, average : optional
        As for `train`.
    instrument : str, optional
        After `transfer`, the instrument of scans that name no known one.
    """
    return run_teaching(model, data, **options).model


def run_training(
    data: LabelledData,
    method: str = "auto",
    *,
    output: PathLike | None = None,
    masks: PathLike | None = None,
    unlabelled: Inputs | None = None,
    healthy_class: str | Iterable[str] | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    thumbnails: bool = True,
    cache: bool = True,
    **dataset_options: Any,
) -> TrainingOutcome:
    """As `train`, and also count the excluded inputs."""
    with reserve_output(output, MODEL_OUTPUT, [data]):
        extractor = None
        if masks is None:
            dataset = _load_training_data(data, dataset_options)
        else:
            from leafdx.api import mask_training

            data = list(data) if isinstance(data, Iterator) else data
            if not dataset_options.get("target") and not mask_training.has_classes(
                data, masks, dataset_options
            ):
                return TrainingOutcome(*mask_training.train_mask_model(data, masks, output, seed))
            dataset = _load_training_data(data, dataset_options)
            extractor = mask_training.learn_dataset_masks(dataset, data, masks, method, seed)
        if healthy_class:  # validated before the features are extracted
            select_healthy_classes(
                sorted({sample.label for sample in dataset.samples if sample.label}), healthy_class
            )
        trainer = Trainer(
            dataset.kind,
            method,
            seed=seed,
            settings=settings,
            use_cache=cache,
            store_thumbnails=thumbnails,
            extractor=extractor,
        )
        pool = (
            []
            if unlabelled is None
            else list(iter_samples(unlabelled, kind=dataset.kind, quantity=dataset_options.get("quantity")))
        )
        warn_excluded_inputs(dataset.problems)
        model, problems = fit_samples(trainer, dataset.samples, unlabelled=pool, healthy_class=healthy_class)
        warn_excluded_inputs(problems)
        if output is not None:
            save_with_backup(model, output)
    return TrainingOutcome(Model.from_trained(model), len(dataset.problems) + len(problems))


def run_teaching(
    model: PathLike | Model,
    data: LabelledData,
    *,
    output: PathLike | None = None,
    healthy_class: str | Iterable[str] | None = None,
    cache: bool = True,
    instrument: str | None = None,
    **dataset_options: Any,
) -> TrainingOutcome:
    """As `teach`, and also count the excluded inputs."""
    with reserve_output(output, MODEL_OUTPUT, [data]):
        model = load(model, cache=cache)
        dataset = _load_training_data(
            data, {**dataset_options, "preferred_kind": model.kind, "known_traits": model.traits}
        )
        if dataset.kind != model.kind:
            raise LeafdxError(f"The model is for {model.kind}, but these examples are {dataset.kind}.")
        samples = group_duplicates(dataset.kind, dataset.samples, cache)
        updated, problems = train_incrementally(select_instrument(model, instrument), samples, healthy_class)
        warn_doubtful_values(updated)
        updated = refresh_transfer_errors(cross_validate_model(select_instrument(updated, instrument and "")))
        warn_excluded_inputs([*dataset.problems, *problems])
        if output is not None:
            save_with_backup(updated, output)
    return TrainingOutcome(Model.from_trained(updated), len(dataset.problems) + len(problems))


def _load_training_data(data: LabelledData, dataset_options: dict[str, Any]) -> Dataset:
    dataset = load_dataset(data, **dataset_options)
    if dataset.test is not None:
        logger.info("Learning from the train part only. `leafdx evaluate` uses the test part.")
    return dataset
