"""Parallel, resumable execution of an experiment's trials."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config

from leafdx.data.samples import Sample
from leafdx.evaluation.duplicates.exact import compute_content_hash
from leafdx.runtime.atomic_files import write_atomically
from leafdx.runtime.concurrency import get_cpu_count
from leafdx.runtime.progress import track_progress

Trial = Mapping[str, Any]  # a trial's keyword arguments, as JSON values
TrialResult = dict[str, Any]  # JSON values; arrays are read back as lists
TrialFunction = Callable[..., TrialResult]
CompletedTrials = Sequence[tuple[Trial, TrialResult]]

logger = logging.getLogger(__name__)


def compute_data_fingerprint(*parts: Iterable[Sample]) -> str:
    """Hash each sample's content, label, group, order and part, but not its path or its group's name."""
    records = []
    for part_index, part in enumerate(parts):
        group_indices: dict[str | None, int] = {None: 0}
        for sample in part:
            group_index = group_indices.setdefault(sample.group, len(group_indices))
            records.append(
                [part_index, sample.label, group_index, compute_content_hash(sample.source or b"")]
            )
    return compute_content_hash(json.dumps(records).encode())


def run_trials(
    function: TrialFunction,
    trials: Sequence[Trial],
    output_directory: Path,
    data_key: str,
    *shared_arguments: Any,
    parallel: bool = True,
) -> CompletedTrials:
    """Pair each trial with ``function(*shared_arguments, **trial)``, in order.

    Each result is saved under ``output_directory/trials`` at once, and is reused by a later run with the
    same function, trial and ``data_key``, which must identify ``shared_arguments``. With ``parallel``,
    trials run in one single-threaded process for each core; list the slowest first.
    """
    directory = output_directory.resolve() / "trials"  # reused workers keep their initial working directory
    keys = ([function.__module__, function.__name__, dict(trial), data_key] for trial in trials)
    digests = (compute_content_hash(json.dumps(key, sort_keys=True).encode()) for key in keys)
    paths = [directory / f"{digest[:20]}.json" for digest in digests]
    pending = {path: trial for path, trial in zip(paths, trials, strict=True) if not _is_complete(path)}
    if completed_count := len(set(paths)) - len(pending):
        logger.info("Resuming: %d of %d trials are already done.", completed_count, len(set(paths)))
    worker_count = max(1, min(get_cpu_count(), len(pending))) if parallel else 1
    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(worker_count, return_as="generator_unordered", batch_size=1)
        jobs = pool(delayed(_run_trial)(function, shared_arguments, *item) for item in pending.items())
        list(track_progress(jobs, "Running trials", len(pending)))
    return list(zip(trials, (json.loads(path.read_bytes())["result"] for path in paths), strict=True))


def _is_complete(path: Path) -> bool:
    try:
        return "result" in json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return False


def _run_trial(function: TrialFunction, shared_arguments: Sequence[Any], path: Path, trial: Trial) -> None:
    record = {"trial": dict(trial), "result": function(*shared_arguments, **trial)}
    with write_atomically(path) as temporary:
        temporary.write_text(json.dumps(record, default=lambda value: np.asarray(value).tolist()), "utf-8")
