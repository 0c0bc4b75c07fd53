"""Timing of whole processes, and generation of their inputs."""

import io
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from leafdx.data.samples import Sample

LEAFDX_COMMAND = (sys.executable, "-m", "leafdx")


@dataclass(frozen=True, order=True)
class ResourceUsage:
    seconds: float  # wall time
    cpu_seconds: float = 0
    megabytes: float = 0  # peak resident memory, sampled every 20 ms


def measure_command(*command: object, environment: Mapping[str, str] | None = None) -> ResourceUsage:
    """Run ``command`` in a new process, and exit if it fails."""
    arguments, peak_bytes = list(map(str, command)), 0

    def sample_memory() -> None:  # `ru_maxrss` would include the memory inherited from this process
        nonlocal peak_bytes
        with suppress(psutil.Error):
            child = psutil.Process(process.pid)
            while process.returncode is None:
                peak_bytes = max(peak_bytes, child.memory_info().rss)
                time.sleep(0.02)

    start, start_cpu = time.perf_counter(), _get_child_cpu_seconds()
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment)
    threading.Thread(target=sample_memory, daemon=True).start()
    stderr = process.communicate()[1].decode(errors="replace")
    if process.returncode:
        sys.exit(f"{' '.join(arguments)} exited with status {process.returncode}:\n{stderr}")
    return ResourceUsage(time.perf_counter() - start, _get_child_cpu_seconds() - start_cpu, peak_bytes / 1e6)


def measure_leafdx(*arguments: object, environment: Mapping[str, str] | None = None) -> ResourceUsage:
    return measure_command(*LEAFDX_COMMAND, *arguments, environment=environment)


def measure_leafdx_median(*arguments: object, run_count: int = 5) -> ResourceUsage:
    return sorted(measure_leafdx(*arguments) for _ in range(run_count))[run_count // 2]


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def create_phone_photo(path: Path, noise_level: int = 9) -> bytes:
    """Return a 12-megapixel JPEG. The default ``noise_level`` gives the file size of a phone's photo."""
    pixels = np.asarray(Image.open(path).resize((4000, 3000), Image.Resampling.BICUBIC), dtype=np.int16)
    noise = np.random.default_rng(0).integers(-noise_level, noise_level + 1, (3000, 4000, 1), dtype=np.int16)
    buffer = io.BytesIO()
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


def write_class_directories(samples: Sequence[Sample], count: int, directory: Path) -> Path:
    """Write ``count`` photos, evenly spaced in ``samples``. Beyond their number, write random crops."""
    rng = np.random.default_rng(0)
    for index in range(count):
        sample = samples[index * len(samples) // count if count <= len(samples) else index % len(samples)]
        path = directory / (sample.label or "") / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if index < len(samples):
            path.write_bytes(Path(sample.name).read_bytes())
        else:
            photo = Image.open(sample.name).convert("RGB").rotate(90 * int(rng.integers(4)), expand=True)
            left, top, right, bottom = rng.uniform(0, 0.1, 4) * np.tile(photo.size, 2)
            box = (left, top, photo.width - right, photo.height - bottom)
            photo.resize(photo.size, Image.Resampling.BILINEAR, box).save(path, quality=90)
    return directory
