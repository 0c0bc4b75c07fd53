"""Diagnosing files, directories and tables."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from leafdx.api.model import Model, count_statuses
from leafdx.api.model_files import load
from leafdx.api.output_validation import DIAGNOSIS_OUTPUT, reserve_output, validate_output_directory
from leafdx.data.predictions import Prediction, group_by_sample
from leafdx.data.results import Result, ResultList
from leafdx.data.samples import Quantity, Sample
from leafdx.inference.result_formatting import format_issues, format_leaf_result, format_result
from leafdx.inputs.discovery import count_photos, iter_samples, require_existing_input
from leafdx.inputs.in_memory import Inputs, normalize_inputs
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import LeafdxError, NoResultsError, require_extra
from leafdx.runtime.progress import track_progress
from leafdx.serialization.model_archive import serialize_model
from leafdx.surveys.runner import PredictionBackend, create_local_backend
from leafdx.tables.writers import write_results


def diagnose(
    inputs: Inputs,
    model: PathLike | Model | None = None,
    *,
    output: PathLike | None = None,
    explain: PathLike | None = None,
    per_plant: bool = False,
    per_leaf: bool = False,
    scheduler: str | None = None,
    crop: str | None = None,
    cache: bool = True,
    by: str | Sequence[str] | None = None,
    location: bool = False,
    quantity: Quantity | None = None,
    instrument: str | None = None,
    each: Callable[[Result], object] | None = None,
) -> ResultList:
    """Diagnose photos or spectra.

    Parameters
    ----------
    inputs : path, bytes, PIL image, uint8 array, DataFrame, Sample or iterable of these
        A path is a file, a directory or a table. An array is one photo or a stack of them.
    model : path or Model, optional
        By default, the starter model.
    output : path, optional
        A .csv, .tsv, .jsonl, .xlsx, .html or, with ``location``, .geojson file. An interrupted run resumes.
    explain : path, optional
        A directory for pictures of the evidence.
    per_plant : bool
        Give one result for each plant.
    per_leaf : bool
        Find the leaves of each sheet or field photo, and give one result for each, with its ``leaf`` and
        ``box``. With ``per_plant``, a plant's result pools all of its leaves.
    scheduler : str, optional
        The address of a Dask scheduler.
    crop : str, optional
        Exclude the classes of other crops.
    cache : bool
        Read and fill the cache of photo features.
    by : str or list of str, optional
        Columns by which the HTML report is broken down.
    location : bool
        Add ``latitude``, ``longitude`` and ``taken_at`` from EXIF to each result's ``columns``, and a map
        to the HTML report. Without it, no output holds a photo's position.
    quantity : {"reflectance", "absorbance"}, optional
        For spectra whose files do not state it.
    instrument : str, optional
        After `transfer`, the instrument of scans that name no known one.
    each : callable, optional
        Called with each `Result` as it is computed, if there is no ``output``.

    Returns
    -------
    ResultList
        A list of `Result`, with ``to_dataframe()``.
        With ``output`` or ``each`` it has only its ``counts``, and memory use is constant.
    """
    items = normalize_inputs(inputs)
    explanation_directory = None if explain is None else Path(explain)
    require_existing_input(items)
    if explanation_directory:
        validate_output_directory(explanation_directory, "--explain", items)
    with reserve_output(output, DIAGNOSIS_OUTPUT, [*items, model]) as suffix:
        if by and suffix != ".html":
            raise LeafdxError("--by applies to the HTML report. Add -o report.html.")
        if suffix == ".geojson" and not location:
            raise LeafdxError(f"{output} would hold the photos' positions. Add --location to allow that.")
        model = load(model, cache=cache).select_instrument(instrument)
        task = model.pipeline.restrict_to_crop(crop).task
        backend = _create_backend(model, scheduler, crop, per_leaf, explanation_directory)
        samples = iter_samples(
            items, kind=model.kind, quantity=quantity, excluded_directory=explanation_directory, output=output
        )
        total = count_photos(items) if model.kind == "photos" else None
        results = ResultList()
        results.is_located, locator = location, None
        if location:
            from leafdx.surveys.locations import SampleLocator

            locator = SampleLocator(per_plant)
            samples = locator.locate_samples(samples)

        def locate_plants(plants: Iterable[Prediction]) -> Iterable[Prediction]:
            return locator.locate_plants(plants) if locator else plants

        def count_predictions(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
            if per_leaf:  # `total` counts photos
                photos = track_progress(group_by_sample(predictions), "Diagnosing", total)
                predictions = chain.from_iterable(photos)
            else:
                predictions = track_progress(predictions, "Diagnosing", total)
            return _require_any_result(predictions, results.counts, output)

        format_row = format_leaf_result if per_leaf and not per_plant else format_result

        def format_results(predictions: Iterable[Prediction]) -> Iterator[Result]:
            if per_plant:
                from leafdx.surveys.plant_aggregation import aggregate_by_plant

                predictions = locate_plants(aggregate_by_plant(task, predictions))
            return map(format_row, predictions)

        if output is None:
            deque(map(each or results.append, format_results(count_predictions(backend(samples)))), maxlen=0)
            return results

        from leafdx.surveys.checkpoint import open_checkpoint

        digest = hashlib.sha256(serialize_model(model)).hexdigest()
        run_description = {
            "model": digest,
            "crop": crop,
            "per_leaf": per_leaf,
            "explain": ascii(str(explanation_directory)),
        }
        with open_checkpoint(Path(output), run_description) as checkpoint:
            predictions = count_predictions(checkpoint.predict_samples(backend, samples))
            if suffix == ".html":
                from leafdx.reports.diagnosis import write_diagnosis_report
                from leafdx.surveys.plant_aggregation import aggregate_with_sources

                if per_plant:
                    predictions = iter(locate_plants(aggregate_with_sources(task, predictions)))
                pairs = ((prediction.sample, format_row(prediction)) for prediction in predictions)
                write_diagnosis_report(model, pairs, output, by=by, inputs=items, include_map=location)
            else:
                deque(predictions, maxlen=0)  # the header needs every row's columns
                rows = format_results(checkpoint.read_predictions())
                write_results(rows, output, list(checkpoint.columns), is_located=location)
        return results


def _create_backend(
    model: Model, scheduler: str | None, crop: str | None, per_leaf: bool, explanation_directory: Path | None
) -> PredictionBackend:
    backend = create_local_backend(model.pipeline.restrict_to_crop(crop), per_leaf)
    if scheduler is not None:
        require_extra("distributed", "cluster", "--scheduler")
        from leafdx.surveys.dask_backend import predict_on_cluster

        backend = partial(predict_on_cluster, scheduler, model, crop, per_leaf=per_leaf)
    if explanation_directory is None:
        return backend
    from leafdx.reports.explanation import write_explanation

    def explain_sample(predictions: list[Prediction]) -> list[Prediction]:
        first = predictions[0]
        if first.status == "error":
            return predictions
        if per_leaf:
            from leafdx.reports.leaf_explanation import write_leaf_explanation

            leaves = list(map(format_leaf_result, predictions))
            write_leaf_explanation(model, first.sample, leaves, explanation_directory)
        else:
            write_explanation(model, first.sample, format_result(first), explanation_directory)
        return predictions

    def predict_and_explain(samples: Iterable[Sample]) -> Iterator[Prediction]:
        return chain.from_iterable(map_in_threads(explain_sample, group_by_sample(backend(samples))))

    return predict_and_explain


def _require_any_result(
    predictions: Iterable[Prediction], counts: Counter[str], output: PathLike | None
) -> Iterator[Prediction]:
    """Count and yield ``predictions``. If all are errors, raise at the end to keep an existing ``output``."""
    prediction = None
    for prediction in count_statuses(predictions, counts):
        yield prediction
    if prediction and counts["error"] == counts.total() and output is not None and Path(output).exists():
        raise NoResultsError(
            f"No input could be diagnosed, so {output} is unchanged. "
            f"{prediction.sample.name}: {format_issues(prediction.issues)}"
        )
