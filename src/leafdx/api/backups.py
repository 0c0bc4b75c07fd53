"""Saving a model over another without losing examples that only the previous file holds."""

import logging
import shutil
from collections import Counter
from itertools import count
from pathlib import Path

from leafdx.data.training_set import TrainingSet
from leafdx.runtime.atomic_files import PathLike, translate_write_errors
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import load_content, save_model
from leafdx.serialization.model_schema import ModelContent
from leafdx.training.trained_model import TrainedModel

logger = logging.getLogger(__name__)


def save_with_backup(model: ModelContent, output: PathLike) -> None:
    """Save ``model``; first copy the file at ``output`` if it holds examples that ``model`` lacks.

    The caller holds the writer lock of ``output``.
    """
    path = Path(output)
    if path.is_file() and path.stat().st_size and (loss := _describe_loss(path, model)):
        candidates = (path.with_name(f"{path.stem}.backup-{number}{path.suffix}") for number in count(1))
        backup_path = next(candidate for candidate in candidates if not candidate.exists())
        with translate_write_errors(backup_path):
            shutil.copy2(path, backup_path)
        logger.warning("The previous %s %s. It is kept as %s.", path, loss, backup_path)
    save_model(model, path)


def _describe_loss(path: Path, replacement: ModelContent) -> str:
    try:
        previous_model = load_content(path)
    except LeafdxError:
        return "cannot be opened by this release"
    if not isinstance(previous_model, TrainedModel):
        return ""
    if not isinstance(replacement, TrainedModel):
        return "holds classes, and the new model only masks"
    previous, current = previous_model.training_set, replacement.training_set
    # Digests depend on the method, so an example also counts as retained if its name and label are.
    lost_keys = _count_unmatched_examples(previous, current) - _count_unmatched_examples(current, previous)
    lost_counts = Counter(label for _, label in lost_keys.elements())
    listing = ", ".join(f"{lost_count} of {label}" for label, lost_count in lost_counts.most_common(10))
    return listing and f"holds examples that the new model lacks ({listing})"


def _count_unmatched_examples(examples: TrainingSet, others: TrainingSet) -> Counter[tuple[str, str]]:
    """Count, by name and label, the ``examples`` that have a digest which ``others`` lacks."""
    ignored_digests = {"", *others.digests}
    rows = zip(examples.names, examples.labels, examples.digests, strict=True)
    return Counter((name, label) for name, label, digest in rows if digest not in ignored_digests)
