"""Prediction and measurement on a Dask cluster whose workers share the client's storage."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, Scheduler, WorkerPlugin, get_worker
from distributed.client import ClosedClientError
from distributed.utils import silence_logging_cmgr
from pydantic_core import from_json

from leafdx.data.predictions import Prediction
from leafdx.data.samples import Sample
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import load_model, serialize_model
from leafdx.serialization.result_records import encode_json
from leafdx.surveys.runner import PREDICTION_CODEC, Backend, RecordCodec, create_local_backend
from leafdx.training.trained_model import TrainedModel

logger = logging.getLogger(__name__)
PENDING_TASKS_PER_THREAD = 4
WORKER_POLL_SECONDS = 5.0
PLUGIN_NAME_PREFIX = "leafdx-"  # followed by the id of the client that registered it


class BackendPlugin[T](WorkerPlugin):
    """The scheduler sends this once to each worker, including those that join later."""

    def __init__(self, load_backend: Callable[[], Backend[T]], codec: RecordCodec[T]) -> None:
        self.load_backend, self.codec, self.release = load_backend, codec, version("leafdx")

    @cached_property
    def backend(self) -> Backend[T]:
        if version("leafdx") != self.release:
            raise LeafdxError(
                f"A worker has leafdx {version('leafdx')}. Install {self.release} on all of them."
            )
        return self.load_backend()


def predict_on_cluster(
    address: str, model: TrainedModel, crop: str | None, samples: Iterable[Sample], per_leaf: bool = False
) -> Iterator[Prediction]:
    """Yield what `create_local_backend` would, in order."""
    load_backend = partial(
        _load_model_backend, serialize_model(model), model.pipeline.use_cache, crop, per_leaf
    )
    plugin = BackendPlugin(load_backend, PREDICTION_CODEC)
    yield from run_on_cluster(address, plugin, model.pipeline.extractor.task_size, samples)


def _load_model_backend(
    content: bytes, use_cache: bool, crop: str | None, per_leaf: bool
) -> Backend[Prediction]:
    pipeline = load_model(content, use_cache).pipeline.restrict_to_crop(crop)
    return create_local_backend(pipeline, per_leaf) if per_leaf else pipeline.predict_samples


def run_on_cluster[T](
    address: str, plugin: BackendPlugin[T], task_size: int, samples: Iterable[Sample]
) -> Iterator[T]:
    """Yield the items of the plugin's backend, in order. Dask reschedules the tasks of a lost worker."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LeafdxError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed, "
            "such as tcp://HOST:8786."
        ) from error
    plugin_name = PLUGIN_NAME_PREFIX + client.id
    try:
        _register_plugin(client, plugin_name, plugin)
        batches = batched(samples, task_size)
        for batch, future in _submit_batches(client, plugin_name, batches):
            for sample, records in zip(batch, _fetch_records(client, batch, future), strict=True):
                yield from (plugin.codec.decode(record, sample) for record in records)
    except (OSError, CancelledError, ClosedClientError) as error:
        raise LeafdxError(
            f"The connection to the cluster at {address} was lost. See that it is running, and try again."
        ) from error
    finally:
        with silence_logging_cmgr(logging.CRITICAL):  # closing a lost connection logs tracebacks
            if client.status == "running":
                _unregister_plugin(client, plugin_name)
            client.close()


def _register_plugin(client: Client, name: str, plugin: BackendPlugin[Any]) -> None:
    try:
        for orphan_name in client.run_on_scheduler(_list_orphaned_plugins):
            _unregister_plugin(client, orphan_name)
        client.register_plugin(plugin, name=name)
    except (ImportError, AttributeError) as error:  # from unpickling without leafdx, or with another release
        raise LeafdxError(
            f"Install leafdx {plugin.release} on the scheduler and on every worker ({error})."
        ) from error


def _list_orphaned_plugins(dask_scheduler: Scheduler) -> list[str]:
    """Dask retains a plug-in indefinitely, even if its client was killed."""
    names = (name for name in dask_scheduler.worker_plugins if name.startswith(PLUGIN_NAME_PREFIX))
    return [name for name in names if name.removeprefix(PLUGIN_NAME_PREFIX) not in dask_scheduler.clients]


def _unregister_plugin(client: Client, name: str) -> None:
    with suppress(OSError, ValueError, KeyError):  # the scheduler or a worker does not have it
        client.unregister_worker_plugin(name)


class _BatchTask:
    """A callable that hides its samples from Dask's traversal of task arguments."""

    def __init__(self, plugin_name: str, samples: Sequence[Sample]) -> None:
        self.plugin_name = plugin_name
        self.samples = [
            replace(sample, source=sample.source.absolute()) if isinstance(sample.source, Path) else sample
            for sample in samples
        ]

    def __call__(self) -> tuple[bytes, list[Path]]:
        """Return each sample's encoded items, and the paths that this worker cannot read."""
        plugin = get_worker().plugins[self.plugin_name]
        assert isinstance(plugin, BackendPlugin)
        groups = plugin.codec.group_by_sample(plugin.backend(self.samples))
        records = [list(map(plugin.codec.encode, group)) for group in groups]
        sources = (sample.source for sample in self.samples)
        return encode_json(records), [
            path for path in sources if isinstance(path, Path) and not os.access(path, os.R_OK)
        ]


def _submit_batches(
    client: Client, plugin_name: str, batches: Iterable[Sequence[Sample]]
) -> Iterator[tuple[Sequence[Sample], Future]]:
    """Yield each batch with its future, in order, with a bounded number of tasks pending."""
    pending: deque[tuple[Sequence[Sample], Future]] = deque()
    max_pending = 1
    for index, batch in enumerate(batches):
        if index % max_pending == 0:  # the number of workers may change
            max_pending = PENDING_TASKS_PER_THREAD * max(2, sum(client.nthreads().values()))
        future = client.submit(_BatchTask(plugin_name, batch), key=f"leafdx-{uuid4().hex}", priority=-index)
        pending.append((batch, future))
        while pending and (len(pending) >= max_pending or pending[0][1].done()):
            yield pending.popleft()
    yield from pending


def _fetch_records(client: Client, batch: Sequence[Sample], future: Future) -> list[list[list[object]]]:
    while not future.done():  # Dask would wait silently for as long as there is no worker
        with suppress(TimeoutError):
            future.exception(WORKER_POLL_SECONDS)
        if not future.done() and not client.nthreads():
            logger.warning("The cluster has no workers. Waiting for one to be started with `dask worker`.")
            break
    try:
        records, unreadable_paths = future.result()
    except KilledWorker as error:
        raise LeafdxError(
            f"Several workers died on the inputs from {batch[0].name} to {batch[-1].name}. "
            "Raise their --memory-limit, or look at those inputs."
        ) from error
    if local_paths := [path for path in unreadable_paths if os.access(path, os.R_OK)]:
        raise LeafdxError(
            f"A worker cannot see {local_paths[0]}. Put the photos on storage that every worker may read, "
            "at the same path."
        )
    return from_json(records)
