"""Background retraining of a project's model, and ranking of its unlabelled items."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

from leafdx.api.fitting import fit_samples
from leafdx.data.samples import Problem
from leafdx.projects import classes, items, sample_store, traits
from leafdx.projects.active_learning import RankingReason, rank_unlabelled_samples
from leafdx.projects.downloads import write_evaluation
from leafdx.projects.errors import NotReadyError
from leafdx.projects.jobs import BackgroundJob
from leafdx.projects.labelling_queue import ItemLeases
from leafdx.projects.project import Project
from leafdx.projects.results import ModelClasses
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import load_model, serialize_model
from leafdx.training.summary import list_trait_advice
from leafdx.training.trained_model import TrainedModel
from leafdx.training.trainer import Trainer

logger = logging.getLogger(__name__)
_MAX_POOL_SIZE = 5000  # the newest unlabelled items that are scored after each fit
_RANKING_SIZE = 200


@dataclass(frozen=True)
class TrainedRevision:
    """A model, and the project revision on which it was trained."""

    model: TrainedModel
    classes: ModelClasses
    trainer: Trainer  # extracts this model's features; a saved model's may differ from the default's
    exclusions: tuple[Problem, ...] = ()

    @property
    def revision(self) -> int:
        return self.classes.revision

    @property
    def advice(self) -> list[str]:
        return self.model.summary.advice + list_trait_advice(self.model.summary.traits)

    @property
    def example_count(self) -> int:
        return sum(self.model.summary.counts.values()) or len(self.model.training_set)


class BackgroundTrainer:
    """An open project. Its current model serves requests while the next one is trained."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.current = self._load_saved_model()
        self.training_job = BackgroundJob(self._train_and_rank)
        self.report_job = BackgroundJob(partial(write_evaluation, project))
        self.leases = ItemLeases()
        self._is_saved = True
        self.ranking: dict[int, RankingReason] = {}  # by item ID, the most informative first
        self.training_job.start()

    def stop_jobs(self) -> None:
        self.training_job.stop()
        self.report_job.stop()

    @contextmanager
    def modify_project(self) -> Iterator[Project]:
        """Start training when the block exits, also on an exception: it may have committed changes."""
        try:
            yield self.project
        finally:
            self.training_job.start()

    def get_ready_model(self) -> TrainedRevision:
        """Return the current model without waiting, or raise `NotReadyError`."""
        if (current := self.current) is not None:
            return current
        if (state := self.training_job.state).is_running:
            raise NotReadyError("model_training")
        if state.error:
            raise NotReadyError("training_failed", reason=state.error)
        if self.project.task == "traits":
            raise NotReadyError("no_trait_model")
        names = [record.name for record in classes.list_classes(self.project) if record.example_count]
        hint = f': so far only "{names[0]}" has any' if len(names) == 1 else ""
        raise NotReadyError("no_model", hint=hint)

    def wait_for_latest_model(self) -> TrainedRevision:
        """Block until the model is trained on the project's current revision."""
        if (current := self.current) is None or current.revision != self.project.revision:
            self.training_job.wait()
        return self.get_ready_model()

    def list_queue_ids(self) -> list[int]:
        """Return the IDs of the unlabelled items: first by rank, then the unranked by age."""
        ranking, unlabelled = self.ranking, dict.fromkeys(items.list_unlabelled_ids(self.project))
        return [item_id for item_id in {**ranking, **unlabelled} if item_id in unlabelled]

    @cached_property
    def _default_trainer(self) -> Trainer:
        return Trainer(self.project.kind, store_thumbnails=True)

    def _train_and_rank(self) -> None:
        if (current := self._update_model()) is None:
            self.ranking = {}
            return
        try:
            if not self._is_saved:
                path = self.project.get_model_path(current.revision)
                self.project.save_derived_file(path, serialize_model(current.model))
                self._is_saved = True
        finally:  # also when the disk is full
            if current.revision == self.project.revision:
                pool_ids = items.list_unlabelled_ids(self.project)[-_MAX_POOL_SIZE:]
                pool = sample_store.load_samples(self.project, pool_ids)
                self.ranking = rank_unlabelled_samples(current.trainer, current.model, pool, _RANKING_SIZE)

    def _update_model(self) -> TrainedRevision | None:
        snapshot = sample_store.load_training_snapshot(self.project)
        revision, samples = snapshot.revision, snapshot.samples
        if (current := self.current) is None or current.revision != revision:
            current = None
            try:
                current = self._fit_model(snapshot)
            finally:  # the previous model is no fallback: it may contain deleted classes and photos
                self.current, self._is_saved = current, False
                self.project.delete_derived_files(revision)
        elif current.example_count < len(samples) and not current.exclusions:
            # A model file does not store why samples were excluded.
            self.current = replace(current, exclusions=tuple(current.trainer.partition_samples(samples)[1]))
        return self.current

    def _fit_model(self, snapshot: sample_store.TrainingSnapshot) -> TrainedRevision | None:
        samples, model_classes = snapshot.samples, ModelClasses(snapshot.revision, snapshot.class_ids)
        if self.project.task == "traits":
            if not (samples := traits.select_learnable_values(samples)):
                return None
            model, exclusions = fit_samples(self._default_trainer, samples)
            return TrainedRevision(model, model_classes, self._default_trainer, tuple(exclusions))
        if len({sample.label for sample in samples}) < 2:
            return None
        trainer = self._default_trainer
        valid_samples, exclusions = trainer.partition_samples(samples)
        # Omit a class without valid samples, so that one invalid scan does not make training fail.
        if len(labels := {sample.label for sample in valid_samples}) > 1:
            samples = [sample for sample in samples if sample.label in labels]
        healthy_classes = [name for name in snapshot.healthy_classes if name in labels]
        model = fit_samples(trainer, samples, healthy_class=healthy_classes)[0]
        return TrainedRevision(model, model_classes, trainer, tuple(exclusions))

    def _load_saved_model(self) -> TrainedRevision | None:
        revision = self.project.revision
        if not (path := self.project.get_model_path(revision)).exists():
            return None
        try:
            model = load_model(path)
        except LeafdxError as error:
            logger.warning("Retraining the project %r. %s", self.project.name, error)
            return None
        trainer = Trainer(model.kind, model.method, extractor=model.pipeline.extractor)
        class_ids = {record.name: record.id for record in classes.list_classes(self.project)}
        return TrainedRevision(model, ModelClasses(revision, class_ids), trainer)
