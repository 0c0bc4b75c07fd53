"""The ``.partial`` file, from which an interrupted run resumes.

It holds JSON Lines: a description of the run, then a fingerprint and the results of each sample.
"""

import logging
import time
import zlib
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from pydantic_core import from_json

from leafdx.data.samples import Sample, Spectrum
from leafdx.runtime.atomic_files import translate_write_errors
from leafdx.runtime.errors import NoResultsError
from leafdx.serialization.result_records import encode_json
from leafdx.surveys.runner import PREDICTION_CODEC, Backend, RecordCodec

logger = logging.getLogger(__name__)
FLUSH_INTERVAL_SECONDS = 0.005


class Checkpoint[T]:
    """Records in input order. One is reused only for the same run, and while its input is unchanged."""

    def __init__(self, stream: BinaryIO, run_description: dict[str, Any], codec: RecordCodec[T]) -> None:
        self._stream, self._codec = stream, codec
        self._header = encode_json({**run_description, "version": codec.version}) + b"\n"
        self.columns: dict[str, None] = {}  # the passthrough columns, in order of first appearance
        self._reusable_size: int | None = 0  # in bytes; None once the remainder is truncated

    def predict_samples(self, backend: Backend[T], samples: Iterable[Sample]) -> Iterator[T]:
        """Yield the stored predictions that are still valid, and then those of ``backend`` for the rest."""
        remaining = iter(samples)
        first_pending = yield from self._replay_records(remaining)
        fingerprints: deque[int] = deque()  # computed before a file is read, in case it changes afterwards

        def iter_fingerprinted_samples() -> Iterator[Sample]:
            for sample in chain(first_pending, remaining):
                fingerprints.append(self._register_sample(sample))
                yield sample

        next_flush_time = 0.0
        for predictions in self._codec.group_by_sample(backend(iter_fingerprinted_samples())):
            self._truncate_stale_records()
            self._stream.write(
                encode_json([fingerprints.popleft(), *map(self._codec.encode, predictions)]) + b"\n"
            )
            if time.monotonic() > next_flush_time:
                self._stream.flush()
                next_flush_time = time.monotonic() + FLUSH_INTERVAL_SECONDS
            yield from predictions

    def read_predictions(self) -> Iterator[T]:
        """Yield every stored prediction. Their samples have no source."""
        self._truncate_stale_records()
        self._stream.seek(len(self._header))
        while lines := self._stream.readlines(1 << 18):
            for _, *records in from_json(b"[%b]" % b",".join(lines)):
                yield from (self._codec.decode(record, None) for record in records)

    def _truncate_stale_records(self) -> None:
        """Deferred until the first write, so that a mistyped command loses no record."""
        if self._reusable_size is not None:
            self._stream.seek(self._reusable_size)
            self._stream.truncate()
            if not self._reusable_size:
                self._stream.write(self._header)
            self._reusable_size = None

    def _register_sample(self, sample: Sample) -> int:
        """Record the sample's columns, and return its fingerprint."""
        if not self.columns.keys() >= sample.columns.keys():
            self.columns.update(dict.fromkeys(sample.columns))
        return _compute_fingerprint(sample)

    def _replay_records(self, samples: Iterator[Sample]) -> Generator[T, None, list[Sample]]:
        """Yield the reusable predictions; return the sample, if any, that was consumed without a match."""
        stream, replayed_count, pending = self._stream, 0, []
        stream.seek(0)
        if (header := stream.readline()) != self._header:
            if header:
                logger.warning(
                    "The unfinished run had another model or other options, so this one starts anew."
                )
            return []
        self._reusable_size = stream.tell()
        for sample in samples:
            line = _parse_line(stream.readline())
            if line is None or line[0] != self._register_sample(sample):
                if line is not None:
                    logger.warning(
                        "The inputs have changed from %s on, so those are done again.", sample.name
                    )
                pending.append(sample)
                break
            self._reusable_size = stream.tell()
            replayed_count += 1
            yield from (self._codec.decode(record, sample) for record in line[1:])
        if replayed_count:
            logger.info("Resuming after the %d rows that are done.", replayed_count)
        return pending


@contextmanager
def open_checkpoint(
    output: Path, run_description: dict[str, Any], codec: RecordCodec[Any] = PREDICTION_CODEC
) -> Iterator[Checkpoint[Any]]:
    """Open the checkpoint of ``output``, whose lock the caller holds. It is deleted if the block succeeds."""
    path = output.with_name(f"{output.name}.partial")
    with translate_write_errors(output):
        try:
            # The checkpoint holds the same data as the output, so it gets the same permissions.
            path.touch(output.stat().st_mode & 0o666 | 0o600 if output.exists() else 0o666)
            with path.open("a+b") as stream:
                yield Checkpoint(stream, run_description, codec)
            path.unlink()
        except NoResultsError:
            path.unlink()
            raise
        finally:
            _report_or_delete(path)


def _compute_fingerprint(sample: Sample) -> int:
    """Return a value that changes whenever the sample's prediction might."""
    source = sample.source
    state: tuple[object, ...] = (sample.name, sample.group, sample.columns, sample.error)
    content = source if isinstance(source, bytes) else b""
    if isinstance(source, Path):
        with suppress(OSError):
            status = source.stat()
            state += (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    elif isinstance(source, Spectrum):
        state += (source.quantity, source.instrument)
        content = source.wavelengths.tobytes() + source.values.tobytes()
    return zlib.crc32(encode_json(state)) << 31 ^ zlib.crc32(content)


def _report_or_delete(path: Path) -> None:
    """After a failure, log how to resume, or delete a checkpoint that has no record."""
    if path.is_file():
        with path.open("rb") as stream:
            has_records = bool(stream.readline() and stream.readline())
        if has_records:
            logger.info("The rows so far are kept in %s. Run the same command again to go on.", path)
        else:
            path.unlink()


def _parse_line(line: bytes) -> list[Any] | None:
    """Return the line's values, or None at the end of the file or for a truncated line."""
    try:
        values = from_json(line)
    except ValueError:
        return None
    return values if line.endswith(b"\n") and isinstance(values, list) and len(values) > 1 else None
