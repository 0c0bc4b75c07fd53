"""The HTML report of `diagnose`. It counts every result, and displays a bounded number of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress, groupby, islice, zip_longest
from operator import itemgetter
from pathlib import PurePath

from leafdx.data.labels import get_label_key
from leafdx.data.results import (
    RESULT_COLUMNS,
    PhotoEvidence,
    Result,
    SpectrumEvidence,
    build_result_header,
    build_result_row,
    list_fixed_columns,
    list_passthrough_columns,
)
from leafdx.data.samples import Sample
from leafdx.data.traits import format_outputs
from leafdx.reports import explanation
from leafdx.reports.chart_rendering import Chart, create_axes, create_chart
from leafdx.reports.charts import draw_spectrum_evidence
from leafdx.reports.html import Block, Gallery, Picture, Section, Table, write_page
from leafdx.reports.maps import build_maps
from leafdx.reports.relative_paths import RelativePaths
from leafdx.reports.survey_blocks import build_breakdown, build_summary, sort_problems_first
from leafdx.reports.trait_blocks import (
    TraitValues,
    build_status_figures,
    build_trait_breakdown,
    build_trait_summary,
)
from leafdx.runtime.atomic_files import PathLike
from leafdx.runtime.concurrency import map_in_threads
from leafdx.runtime.errors import LeafdxError, UnreadableInputError
from leafdx.runtime.progress import track_progress
from leafdx.surveys.summary import Outcome, SurveySummary, get_outcome, split_column_names
from leafdx.tables.formatting import format_cell
from leafdx.training.trained_model import TrainedModel

type DiagnosedSample = tuple[Sample, Result]
type DiagnosedPhoto = tuple[Sample, list[Result]]  # with a result for each leaf

_GALLERY_SIZES = {"photos": 72, "spectra": 8}
_PHOTO_SIZE = 300
_LEAF_MAP_COUNT = 24
_MAX_ROW_COUNT = 1000
_MAX_GROUP_COUNT = 500  # per breakdown; further groups share one summary


def write_diagnosis_report(
    model: TrainedModel,
    pairs: Iterable[DiagnosedSample],
    path: PathLike,
    by: str | Sequence[str] | None = None,
    inputs: Iterable[object] = (),
    include_map: bool = False,
) -> None:
    """Write the report, with paths relative to ``inputs`` and a breakdown by each column, or by directory."""
    stream = iter(pairs)
    head = list(islice(stream, _MAX_ROW_COUNT))
    listed_results = [result for _, result in head]
    columns = list_passthrough_columns(listed_results)
    breakdowns = [_Breakdown(column, model.traits) for column in _resolve_columns(by, columns)]
    breakdowns = breakdowns or [_Breakdown(None, model.traits)]
    total, candidates = SurveySummary(), defaultdict[Outcome, list[DiagnosedSample]](list)
    trait_values = TraitValues(model.traits)
    for sample, result in chain(head, stream):
        trait_values.add_result(result)
        total.add_result(result, keep_position=include_map)
        pairs_of_outcome = candidates[get_outcome(result)]
        is_answered = result.best_match if model.classes else None not in result.outputs.values()
        if is_answered and sample.source and len(pairs_of_outcome) < _GALLERY_SIZES[model.kind]:
            pairs_of_outcome.append((sample, result))
        for breakdown in breakdowns:
            breakdown.add_result(result)
    names = chain(
        (text for result in listed_results for text in (result.input, *result.columns.values())),
        (result.input for _, result in chain(*candidates.values())),
        *(breakdown.first_names for breakdown in breakdowns),
    )
    paths, count = RelativePaths(names, inputs), total.sample_count
    summary = (
        build_summary(total, model.healthy_classes, model.classes)
        if model.classes
        else [build_status_figures(trait_values)]
    )
    sections = [Section("Summary", [*summary, *build_trait_summary(trait_values)])] if count else []
    for breakdown in breakdowns:
        if breakdown.column or len(breakdown.summaries) > 1:  # a single directory would repeat the summary
            title, summaries = breakdown.column or "folder", dict(sorted(breakdown.summaries.items()))
            blocks = build_breakdown(title, summaries, total, model.healthy_classes, paths, model.classes)
            trait_blocks = build_trait_breakdown(title, dict(sorted(breakdown.trait_values.items())))
            sections.append(Section(f"By {title}", [*(blocks if model.classes else ()), *trait_blocks]))
    diseased = total.list_diseased_diagnoses(model.healthy_classes) if model.healthy_classes else None
    sections.append(Section("Map", list(build_maps({"": total}, diseased))))
    outcomes = sort_problems_first(total.list_outcomes(), model.healthy_classes)
    ranked_candidates = [candidates[outcome] for outcome in outcomes]
    if any(result.box for result in listed_results):
        sections.append(Section("Leaves", _build_leaf_maps(model, head, paths)))
    sections.append(Section("Evidence", _build_evidence(model, ranked_candidates, count, paths)))
    sections.append(Section("Results", [_tabulate_results(listed_results, columns, count)]))
    contents = ", ".join([f"{len(model.classes)} classes"] * bool(model.classes) + model.traits)
    description = f"a model of {contents} ({model.kind}, {model.method})"
    write_page(path, "Diagnosis report", sections, f"{count:,} results from {description}.", paths)


class _Breakdown:
    """One summary for each value of ``column``, or for each input directory if ``column`` is None."""

    def __init__(self, column: str | None, traits: list[str]) -> None:
        self.column, self.summaries = column, defaultdict[str, SurveySummary](SurveySummary)
        self.trait_values = defaultdict[str, TraitValues](lambda: TraitValues(traits))
        self.first_names: list[str] = []  # the first input or cell of each group, for `RelativePaths`

    def add_result(self, result: Result) -> None:
        name = result.columns.get(self.column) or "(empty)" if self.column else result.input
        key = name if self.column else str(PurePath(name).parent)
        if key not in self.summaries:
            if len(self.summaries) < _MAX_GROUP_COUNT:
                self.first_names.append(name)
            else:
                key = "(all others)"
        self.summaries[key].add_result(result)
        self.trait_values[key].add_result(result)


def _resolve_columns(by: str | Sequence[str] | None, columns: list[str]) -> list[str]:
    """Return the distinct ``columns`` that ``by`` names."""
    columns_by_key = {get_label_key(column): column for column in reversed(columns)}
    names = split_column_names(by, columns)
    if missing := [name for name in names if get_label_key(name) not in columns_by_key]:
        hint = f"Choose from: {', '.join(columns)}." if columns else "Only inputs from a table have columns."
        raise LeafdxError(f"--by: the inputs have no column {missing[0]!r}. {hint}")
    return list(dict.fromkeys(columns_by_key[get_label_key(name)] for name in names))


def _build_leaf_maps(model: TrainedModel, pairs: list[DiagnosedSample], paths: RelativePaths) -> list[Block]:
    """Draw the numbered boxes of the first photos that have leaves."""
    from leafdx.reports.leaf_explanation import BOX_LEGEND, draw_leaf_boxes

    def draw_photo(photo: DiagnosedPhoto) -> Picture:
        sample, results = photo
        counts = Counter(result.diagnosis or result.status.replace("_", " ") for result in results)
        title = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        try:
            image = draw_leaf_boxes(model, sample, results, 2 * _PHOTO_SIZE)
        except UnreadableInputError:  # the file was removed after its diagnosis
            image = None
        return Picture(image, title, paths.shorten_path(sample.name))

    groups = groupby((pair for pair in pairs if pair[1].box), itemgetter(0))
    photos = [(sample, [result for _, result in group]) for sample, group in groups]
    prefix = f"The first {_LEAF_MAP_COUNT} photos are shown. " * (len(photos) > _LEAF_MAP_COUNT)
    pictures = list(map_in_threads(draw_photo, photos[:_LEAF_MAP_COUNT]))
    return [Gallery(pictures, prefix + BOX_LEGEND, width=_PHOTO_SIZE)]


def _build_evidence(
    model: TrainedModel, candidates: list[list[DiagnosedSample]], result_count: int, paths: RelativePaths
) -> list[Block]:
    """Explain ``candidates``, one list an outcome, selected round-robin so that rare outcomes appear."""
    explain_result: Callable[[Sample, Result], PhotoEvidence | SpectrumEvidence] = model.explain_result
    if any(result.box for _, result in chain(*candidates)):
        from leafdx.reports.leaf_explanation import create_leaf_explainer

        explain_result = create_leaf_explainer(model)

    def render_evidence(pair: DiagnosedSample) -> Chart | Picture | None:
        sample, result = pair
        try:
            evidence = explain_result(sample, result)
        except UnreadableInputError:  # the file was removed after its diagnosis
            return None
        headline, name = explanation.format_headline(result), paths.shorten_path(result.input)
        name += f", leaf {result.leaf}" * bool(result.leaf)
        if not isinstance(evidence, SpectrumEvidence):
            return Picture(explanation.render_photo_pair(evidence, _PHOTO_SIZE, gap=4), headline, name)
        with create_axes(4.6, 2.6) as axes:
            draw_spectrum_evidence(axes, evidence, result)
            return create_chart(axes, f"{headline}: {name}")

    selected_ids = set(
        map(id, islice(filter(None, chain(*zip_longest(*candidates))), _GALLERY_SIZES[model.kind]))
    )
    pairs = [pair for pair in chain(*candidates) if id(pair) in selected_ids]
    rendered = track_progress(map_in_threads(render_evidence, pairs), "Drawing the report", len(pairs))
    if not (items := list(filter(None, rendered))):
        return []
    prefix, legend = "", explanation.get_legend(model.kind, pairs[0][1])
    if len(items) < result_count:
        prefix = f"{len(items)} of {result_count:,} are shown: the first of each kind. "
    if pictures := [item for item in items if isinstance(item, Picture)]:
        return [Gallery(pictures, prefix + legend, width=_PHOTO_SIZE)]
    return [prefix + legend, *(item for item in items if isinstance(item, Chart))]


def _tabulate_results(results: list[Result], columns: list[str], total_count: int) -> Table:
    """Tabulate ``results`` without the columns that are empty in every row."""
    header = [
        name.replace("_", " ") if name in RESULT_COLUMNS else name
        for name in build_result_header(columns, list_fixed_columns(results))
    ]
    rows = [list(map(format_cell, build_result_row(result, columns))) for result in results]
    for row, result in zip(rows, results, strict=True):
        row[len(RESULT_COLUMNS) : len(RESULT_COLUMNS) + len(result.outputs)] = format_outputs(result.outputs)
    mask = list(map(any, zip(*rows, strict=True)))
    caption = f"The first {len(rows):,} of {total_count:,}. Write a .csv or .xlsx file for all."
    rows = [list(compress(row, mask)) for row in rows]
    return Table(list(compress(header, mask)), rows, caption if total_count > len(rows) else "")
