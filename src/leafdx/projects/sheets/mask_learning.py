"""The masks that a project learns from its corrected sheets."""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from leafdx.api.mask_training import fit_mask_model
from leafdx.data.mask_summary import MaskSummary
from leafdx.data.samples import Sample
from leafdx.photos.backbone_extractor import BackboneExtractor
from leafdx.projects.errors import NotReadyError, ProjectError
from leafdx.projects.project import Project
from leafdx.projects.sheets import store
from leafdx.projects.sheets.leaves import compose_labels
from leafdx.serialization.model_archive import load_content, serialize_model

MAX_TRAINING_SHEET_COUNT = 20  # the newest corrected ones; their labels are in memory at full resolution


class LearnedMasks(NamedTuple):
    digest: str  # of the model file
    summary: MaskSummary
    is_stale: bool  # whether the corrected sheets have changed since


def get_learned_masks(project: Project) -> LearnedMasks | None:
    if not (rows := project.database.execute("SELECT sha256, summary, sheet_versions FROM mask_model")):
        return None
    digest, summary, sheet_versions = rows[0]
    return LearnedMasks(
        digest, json.loads(summary), json.loads(sheet_versions) != _list_training_versions(project)
    )


def learn_masks(project: Project) -> None:
    """Learn from the corrected sheets, and replace the project's earlier masks."""
    file_store, pairs, resolutions = store.get_file_store(project), [], []
    if not (versions := _list_training_versions(project)):
        raise ProjectError("no_corrected_sheet")
    for sheet_id, _ in versions:
        sheet = store.get_sheet(project, sheet_id)
        labels = compose_labels(store.load_leaves(project, sheet_id), (0, 0, *sheet.measurement.size))
        pairs.append((Sample(sheet.name, file_store.get_path(sheet.sha256)), labels))
        resolutions.append(sheet.measurement.settings.dpi)
    model = fit_mask_model(pairs, dpi=resolutions[0] if all(resolutions) else None)
    content, summary = serialize_model(model.extractor), model.info()["masks"]
    with project.database.lock:
        previous = get_learned_masks(project)
        digest = file_store.store_file(content)
        statement = "INSERT OR REPLACE INTO mask_model VALUES (1, ?, ?, ?)"
        project.database.execute(statement, digest, json.dumps(summary), json.dumps(versions))
        if previous and previous.digest != digest:
            file_store.delete_file(previous.digest)


def delete_learned_masks(project: Project) -> None:
    with project.database.lock:
        if learned := get_learned_masks(project):
            project.database.execute("DELETE FROM mask_model")
            store.get_file_store(project).delete_file(learned.digest)


def read_mask_model(project: Project) -> bytes:
    with project.database.lock:
        if not (learned := get_learned_masks(project)):
            raise NotReadyError("no_learned_masks")
        return store.get_file_store(project).get_path(learned.digest).read_bytes()


def load_mask_extractor(project: Project) -> tuple[str | None, BackboneExtractor | None]:
    """Return the digest and the extractor of the learned masks. Both are None for the built-in masks."""
    with project.database.lock:
        if not (learned := get_learned_masks(project)):
            return None, None
        return learned.digest, _load_extractor(store.get_file_store(project).get_path(learned.digest))


@lru_cache(maxsize=2)  # the path names the content
def _load_extractor(path: Path) -> BackboneExtractor:
    extractor = load_content(path)
    assert isinstance(extractor, BackboneExtractor)
    return extractor


def _list_training_versions(project: Project) -> list[list[int]]:
    query = "SELECT id, version FROM sheets WHERE is_corrected ORDER BY id DESC LIMIT ?"
    return list(map(list, project.database.execute(query, MAX_TRAINING_SHEET_COUNT)))
