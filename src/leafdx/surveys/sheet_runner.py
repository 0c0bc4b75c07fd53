"""The backends and the record format of `measure`. An item is the list of one sample's rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any

from leafdx.data.leaf_measurements import LeafMeasurement, build_measurement_row
from leafdx.data.samples import Sample
from leafdx.photos.sheets.measurement import MeasurementSettings, SheetObserver, measure_sample
from leafdx.runtime.concurrency import map_in_threads
from leafdx.surveys.runner import Backend, RecordCodec

type SheetRows = list[LeafMeasurement]
_RECORD_VERSION = 2  # increase it when the record or the measurements change, to invalidate checkpoints
_TASK_SIZE = 2


@dataclass(frozen=True)
class SheetRunner:
    """It is pickled for Dask workers, which call ``observer`` themselves."""

    settings: MeasurementSettings
    observer: SheetObserver | None = None

    def measure_locally(self, samples: Iterable[Sample]) -> Iterator[SheetRows]:
        return map_in_threads(partial(measure_sample, self.settings, self.observer), samples)

    def measure_on_cluster(self, address: str, samples: Iterable[Sample]) -> Iterator[SheetRows]:
        from leafdx.surveys.dask_backend import BackendPlugin, run_on_cluster

        return run_on_cluster(
            address, BackendPlugin(self._create_worker_backend, SHEET_CODEC), _TASK_SIZE, samples
        )

    def _create_worker_backend(self) -> Backend[SheetRows]:
        return partial(map, partial(measure_sample, self.settings, self.observer))


def _encode_rows(rows: SheetRows) -> list[list[Any]]:
    return [[*build_measurement_row(row), row.columns] for row in rows]


def _decode_rows(record: list[Any], sample: Sample | None) -> SheetRows:
    return [LeafMeasurement(*values) for values in record]


SHEET_CODEC = RecordCodec[SheetRows](_RECORD_VERSION, partial(batched, n=1), _encode_rows, _decode_rows)
