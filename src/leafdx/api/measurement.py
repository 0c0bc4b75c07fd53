"""Measuring the leaves of scanned sheets and of photos."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leafdx.api.mask_model import MaskModel
from leafdx.api.model import Model
from leafdx.api.model_files import load
from leafdx.api.output_validation import OutputKind, reserve_output, validate_output_directory
from leafdx.data.leaf_measurements import (
    MEASUREMENT_COLUMNS,
    LeafMeasurement,
    MeasurementList,
    build_measurement_header,
    build_measurement_row,
)
from leafdx.inputs.discovery import count_photos, iter_samples, require_existing_input
from leafdx.inputs.in_memory import Input, Inputs, list_samples, normalize_inputs
from leafdx.photos.decoding import read_photo_bytes
from leafdx.photos.sheets.measurement import MeasurementSettings
from leafdx.photos.sheets.picture import paint_labels, read_picture
from leafdx.photos.sheets.segmentation import iter_leaf_masks
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.errors import LeafdxError, NoResultsError, require_extra
from leafdx.runtime.progress import track_progress
from leafdx.surveys.checkpoint import open_checkpoint
from leafdx.surveys.runner import Backend
from leafdx.surveys.sheet_runner import SHEET_CODEC, SheetRows, SheetRunner
from leafdx.tables.writers import write_rows

if TYPE_CHECKING:
    from leafdx.photos.backbone_extractor import BackboneExtractor

MEASUREMENT_OUTPUT = OutputKind(
    "a result of `leafdx measure`", (".csv", ".tsv", ".jsonl", ".xlsx"), MEASUREMENT_COLUMNS
)


def measure(
    inputs: Inputs,
    model: PathLike | Model | None = None,
    *,
    output: PathLike | None = None,
    dpi: float | None = None,
    reference_cm2: float | None = None,
    grades: str | Sequence[float] = (1, 5, 10, 15),
    explain: PathLike | None = None,
    scheduler: str | None = None,
    each: Callable[[LeafMeasurement], object] | None = None,
) -> MeasurementList:
    """Measure the area, holes and lesions of every leaf on scanned sheets or in photos.

    Parameters
    ----------
    inputs : path, bytes, PIL image, uint8 array, DataFrame, Sample or iterable of these
        A path is a file, a directory or a table of photos.
    model : path or Model, optional
        A model for photos, whose masks replace the built-in ones. See ``masks`` of `train`.
    output : path, optional
        A .csv, .tsv, .jsonl or .xlsx file. An interrupted run resumes.
    dpi : float, optional
        The resolution of the scans. By default, the one that a scanner stored in each file.
    reference_cm2 : float, optional
        The area of a square in each picture, which then gives the scale.
    grades : sequence of float or str
        The ascending values of ``affected_percent`` at which grades 1, 2, ... begin.
    explain : path, optional
        A directory for pictures of the numbered leaves and their lesions.
    scheduler : str, optional
        The address of a Dask scheduler.
    each : callable, optional
        Called with each `LeafMeasurement` as it is computed, if there is no ``output``.

    Returns
    -------
    MeasurementList
        A `LeafMeasurement` for each leaf, in reading order, with ``to_dataframe()``.
        With ``output`` or ``each`` it has only its ``counts``, and memory use is constant.
    """
    settings = MeasurementSettings(dpi, reference_cm2, _parse_grades(grades), _load_masks(model))
    items = normalize_inputs(inputs)
    explanation_directory = None if explain is None else Path(explain)
    require_existing_input(items)
    if explanation_directory:
        validate_output_directory(explanation_directory, "--explain", items)
    with reserve_output(output, MEASUREMENT_OUTPUT, [*items, model]):
        backend = _create_backend(settings, scheduler, explanation_directory)
        samples = iter_samples(
            items,
            kind="photos",
            purpose="`leafdx measure`",
            excluded_directory=explanation_directory,
            output=output,
        )
        results, total = MeasurementList(), count_photos(items)
        if output is None:
            deque(map(each or results.append, _count_rows(backend(samples), total, results.counts)), maxlen=0)
            return results
        run_description = {
            "measure": [settings.dpi, settings.reference_cm2, settings.grades],
            "masks": settings.extractor and _compute_mask_digest(settings.extractor),
            "explain": ascii(str(explanation_directory)),
        }
        with open_checkpoint(Path(output), run_description, SHEET_CODEC) as checkpoint:
            last_rows = deque(
                _count_rows(checkpoint.predict_samples(backend, samples), total, results.counts), 1
            )
            if last_rows and results.counts.keys() == {"error"} and Path(output).exists():
                raise NoResultsError(
                    f"No input could be measured, so {output} is unchanged. "
                    f"{last_rows[0].input}: {last_rows[0].note}"
                )
            columns, rows = list(checkpoint.columns), chain.from_iterable(checkpoint.read_predictions())
            write_rows(
                build_measurement_header(columns),
                (build_measurement_row(row, columns) for row in rows),
                output,
            )
        return results


def predict_labels(
    photo: Input, model: PathLike | Model | None = None, *, dpi: float | None = None
) -> np.ndarray:
    """Return the masks of `measure` for the upright photo: 0 background, 1 healthy tissue, 2 lesion."""
    (sample,) = list_samples([photo], "photo")
    picture = read_picture(read_photo_bytes(sample), dpi)
    return paint_labels(picture, list(iter_leaf_masks(picture, _load_masks(model))))


def _load_masks(model: PathLike | Model | None) -> BackboneExtractor | None:
    """Return a copy of the model's extractor that has no session yet, so that it can be pickled."""
    if model is None:
        return None
    from leafdx.photos.backbone_extractor import BackboneExtractor

    loaded = load(model)
    extractor = loaded.extractor if isinstance(loaded, MaskModel) else loaded.pipeline.extractor
    if not isinstance(extractor, BackboneExtractor):
        raise LeafdxError(
            f"The model, of the method {loaded.method} for {loaded.kind}, has no lesion masks. "
            "Omit it, or make one with `leafdx train PHOTOS --masks DIR`."
        )
    return extractor.copy_settings()


def _compute_mask_digest(extractor: BackboneExtractor) -> str:
    graphs = extractor.pooling_graph + extractor.segmentation_graph + (extractor.scan_graph or b"")
    return hashlib.sha256(graphs + repr(extractor.mask_summary).encode()).hexdigest()


def _parse_grades(grades: str | Sequence[float]) -> tuple[float, ...]:
    try:
        return tuple(map(float, grades.split(",") if isinstance(grades, str) else grades))
    except (TypeError, ValueError) as error:
        raise LeafdxError(f"--grades {grades} is invalid; expected numbers, such as 1,5,10,15.") from error


def _create_backend(
    settings: MeasurementSettings, scheduler: str | None, explanation_directory: Path | None
) -> Backend[SheetRows]:
    runner = SheetRunner(settings)
    if explanation_directory:
        from leafdx.reports.sheet_explanation import write_sheet_explanation

        runner = SheetRunner(settings, partial(write_sheet_explanation, explanation_directory.absolute()))
    if scheduler is None:
        return runner.measure_locally
    require_extra("distributed", "cluster", "--scheduler")
    return partial(runner.measure_on_cluster, scheduler)


def _count_rows(
    sheets: Iterable[SheetRows], total: int | None, counts: Counter[str]
) -> Iterator[LeafMeasurement]:
    for rows in track_progress(sheets, "Measuring", total):
        counts.update(row.status for row in rows)
        yield from rows
