"""Gradient training that is reproducible on the CPU, and uses a GPU if one is available."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from leafdx.graphs.builder import OPSET
from leafdx.runtime.errors import LeafdxError
from leafdx.runtime.progress import track_progress

_RANDOM_STATE_LOCK = threading.RLock()  # PyTorch's random state is global to the process


@dataclass(frozen=True)
class TrainingSchedule:
    """AdamW, with a linear warm-up over a tenth of the steps and a cosine decay."""

    steps: int
    batch_size: int = 32
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    balanced: bool = False  # sample every class equally often

    def compute_rate_factor(self, step: int) -> float:
        """Return the factor of `learning_rate` at ``step``."""
        return min(1.0, 10 * (step + 1) / self.steps) * (1 + math.cos(math.pi * step / self.steps)) / 2


def select_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def use_torch_seed(seed: int) -> Iterator[None]:
    """Seed PyTorch within the block, and restore the caller's random state after it."""
    with _RANDOM_STATE_LOCK, torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def train_network[Network: nn.Module](
    network: Network,
    features: np.ndarray,
    labels: np.ndarray,
    schedule: TrainingSchedule,
    compute_loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.cross_entropy,
    augment_batch: Callable[[Tensor], Tensor] | None = None,
) -> Network:
    """Train ``network``, which maps float32 rows to ``(scores, embeddings)``, in place.

    ``compute_loss`` takes a batch's scores and labels. Return the network on the CPU, in evaluation mode.
    """
    device = select_device()
    parameters = list(network.to(device).train().parameters())
    matrix_group = {"params": [p for p in parameters if p.ndim > 1], "weight_decay": schedule.weight_decay}
    bias_group = {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0}
    optimizer = torch.optim.AdamW([matrix_group, bias_group], fused=True)
    batches = _generate_batches(labels, schedule)
    for step in track_progress(range(schedule.steps), "Training the network"):
        rows = next(batches)
        batch = torch.from_numpy(features[rows]).to(device).float()
        scores, _ = network(augment_batch(batch) if augment_batch else batch)
        loss = compute_loss(scores, torch.from_numpy(labels[rows]).to(device).long())
        for group in optimizer.param_groups:
            group["lr"] = schedule.learning_rate * schedule.compute_rate_factor(step)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise LeafdxError("Training diverged to non-finite weights. Try another --seed, or --method auto.")
    return network.cpu().eval()


def train_on_features(network: nn.Module, features: np.ndarray, labels: np.ndarray, steps: int) -> nn.Module:
    """Run `train_network` with the schedule and the loss for handcrafted features."""
    schedule = TrainingSchedule(steps, batch_size=64, learning_rate=6e-3, weight_decay=0.3)
    compute_loss = partial(nn.functional.cross_entropy, label_smoothing=0.05)
    return train_network(network, features, labels, schedule, compute_loss)


def _generate_batches(labels: np.ndarray, schedule: TrainingSchedule) -> Iterator[np.ndarray]:
    """Yield batches of row indices indefinitely."""
    strata = labels if schedule.balanced else np.zeros_like(labels)
    samplers = [_cycle_shuffled(np.flatnonzero(strata == stratum)) for stratum in np.unique(strata)]
    # Rows of one class are drawn in runs, so that a batch has positive pairs even with many classes.
    run_length = max(1, min(4, schedule.batch_size // 4))
    sampler_indices = _cycle_shuffled(np.arange(len(samplers)))
    rows = (next(samplers[index]) for index in sampler_indices for _ in range(run_length))
    while True:
        yield np.fromiter(rows, np.int64, schedule.batch_size)


def _cycle_shuffled(items: np.ndarray) -> Iterator[int]:
    while True:
        yield from items[torch.randperm(len(items)).numpy()].tolist()


def export_network(
    network: nn.Module, features: np.ndarray, outputs: Sequence[str] = ("scores", "embedding")
) -> bytes:
    """Trace ``network`` on a row of ``features``, and return an ONNX graph with the named ``outputs``."""
    inputs = {"features": torch.from_numpy(features[:1].astype(np.float32))}
    dynamic_axes = {name: {0: "n"} for name in ("features", *outputs)}
    return trace_to_onnx(network, inputs, outputs, dynamic_axes=dynamic_axes)


def trace_to_onnx(
    network: nn.Module, inputs: Mapping[str, Tensor], output_names: Sequence[str], **options: Any
) -> bytes:
    """Return the ONNX graph of ``network`` on example ``inputs``. ``options`` go to `torch.onnx.export`."""
    # The tracing exporter is ten times faster than the dynamo one, and needs no further package.
    options.update(dynamo=False, opset_version=OPSET, input_names=[*inputs], output_names=[*output_names])
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.eval(), tuple(inputs.values()), buffer, **options)  # type: ignore[arg-type]
    return buffer.getvalue()
