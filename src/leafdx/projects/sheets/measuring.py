"""Measures a project's sheets through the code of `leafdx measure`, and applies corrections to them."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from PIL import Image

from leafdx.data.leaf_measurements import LeafMeasurement
from leafdx.data.samples import Sample
from leafdx.photos.sheets.measurement import MeasurementSettings, Note, build_leaf_row, measure_sample
from leafdx.photos.sheets.outlines import Box
from leafdx.photos.sheets.picture import LeafMasks
from leafdx.photos.sheets.scale import Scale
from leafdx.projects.project import Project
from leafdx.projects.sheets import store
from leafdx.projects.sheets.brush import Stroke, apply_strokes
from leafdx.projects.sheets.leaves import SheetLeaf
from leafdx.projects.sheets.mask_learning import load_mask_extractor
from leafdx.projects.sheets.store import Sheet, SheetMeasurement, SheetSettings
from leafdx.projects.uploads import Upload
from leafdx.runtime.errors import LeafdxError


def add_sheets(project: Project, uploads: Sequence[Upload], settings: SheetSettings) -> list[int]:
    """Measure and store each upload, and return the sheet IDs. A file sent again is measured again."""
    store.require_capacity(project, len(uploads))
    sheet_ids = []
    for upload in uploads:
        name, content = upload.name, upload.read_bytes()
        if (sheet := store.find_sheet(project, name, content)) and all(sheet.measurement.size):
            remeasure_sheet(project, sheet, settings, sheet.is_corrected)
            sheet_ids.append(sheet.id)
        else:
            measurement, leaves = _measure_sample(project, Sample(name, content), settings)
            sheet_ids.append(store.insert_sheet(project, name, content, measurement, leaves))
    return sheet_ids


def remeasure_sheet(project: Project, sheet: Sheet, settings: SheetSettings, keep_masks: bool) -> None:
    """Measure with ``settings``. Unless ``keep_masks``, the leaves and lesions are found again."""
    _require_picture(sheet)
    sample = Sample(sheet.name, store.get_file_store(project).get_path(sheet.sha256))
    measurement, leaves = _measure_sample(project, sample, settings)
    if not all(measurement.size):
        raise LeafdxError(f"{sheet.name}: {measurement.rows[0].note}")
    if keep_masks:
        leaves = store.load_leaves(project, sheet.id)
        measurement = _rebuild_rows(sheet.name, measurement, leaves)
    store.update_sheet(project, sheet, measurement, leaves, keep_masks)


def correct_sheet(
    project: Project, sheet: Sheet, strokes: Sequence[Stroke], box: Sequence[int] | None
) -> None:
    """Apply ``strokes`` within ``box``. Without any, the masks are confirmed, and so are learned from."""
    bounds = resolve_box(sheet, box)
    leaves, measurement = store.load_leaves(project, sheet.id), sheet.measurement
    if strokes:
        leaves = apply_strokes(leaves, strokes, bounds)
        measurement = _rebuild_rows(sheet.name, measurement, leaves)
    store.update_sheet(project, sheet, measurement, leaves, is_corrected=True)


def resolve_box(sheet: Sheet, box: Sequence[int] | None) -> Box:
    """Return ``box`` if it lies within the picture, or the whole picture for None."""
    _require_picture(sheet)
    width, height = sheet.measurement.size
    left, top, right, bottom = box or (0, 0, width, height)
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise LeafdxError(f"box={box} is invalid; expected x0, y0, x1, y1 within {width} x {height} pixels.")
    return left, top, right, bottom


def _require_picture(sheet: Sheet) -> None:
    if not all(sheet.measurement.size):
        raise LeafdxError(f"{sheet.name} could not be read. {sheet.measurement.rows[0].note}")


def _measure_sample(
    project: Project, sample: Sample, settings: SheetSettings
) -> tuple[SheetMeasurement, list[SheetLeaf]]:
    model_digest, extractor = load_mask_extractor(project)
    observed: list[tuple[SheetMeasurement, list[SheetLeaf]]] = []

    def observe_sheet(
        _: Sample, photo: Image.Image, scale: Scale, rows: list[LeafMeasurement], leaf_masks: list[LeafMasks]
    ) -> None:
        leaves = [
            SheetLeaf(masks, row.status, row.note.removesuffix(scale.description).strip())
            for masks, row in zip(leaf_masks, rows, strict=False)  # a sheet without leaves has one row
        ]
        observed.append((SheetMeasurement(settings, model_digest, rows, photo.size, scale), leaves))

    rows = measure_sample(MeasurementSettings(**asdict(settings), extractor=extractor), observe_sheet, sample)
    return observed[0] if observed else (SheetMeasurement(settings, model_digest, rows), [])


def _rebuild_rows(name: str, measurement: SheetMeasurement, leaves: list[SheetLeaf]) -> SheetMeasurement:
    scale, rows = measurement.scale, []
    scale_note = scale.description if scale.pixel_area_cm2 is None else ""
    for number, leaf in enumerate(leaves, 1):
        row = build_leaf_row(name, number, leaf.masks, scale, measurement.settings.grades, measurement.size)
        is_cropped = Note.CROPPED in row.note and not (
            Note.CROPPED in leaf.note or Note.FILLED_FRAME in leaf.note
        )
        notes = leaf.note, Note.CROPPED if is_cropped else "", scale_note
        rows.append(replace(row, status=leaf.status, note=" ".join(filter(None, notes))))
    return replace(
        measurement, rows=rows or [LeafMeasurement(name, status="not_a_leaf", note=str(Note.NO_LEAF))]
    )
