"""Opening, describing and exporting models."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from leafdx.api.backups import save_with_backup
from leafdx.api.mask_model import MaskModel
from leafdx.api.model import Model
from leafdx.api.output_validation import EXPORT_OUTPUT, reserve_output, validate_output_directory
from leafdx.runtime.atomic_files import PathLike, lock_path, write_atomically
from leafdx.runtime.errors import LeafdxError
from leafdx.serialization.model_archive import load_content
from leafdx.training.trained_model import TrainedModel


def load(path: PathLike | Model | None = None, *, cache: bool = True) -> Model:
    """Open a model file.

    Parameters
    ----------
    path : path or Model, optional
        By default, the starter model. A `Model` is returned as it is.
    cache : bool
        Read and fill the cache of photo features.
    """
    if isinstance(path, Model):
        return path
    source = (files("leafdx") / "shipped" / "starter.leafdx").read_bytes() if path is None else path
    content = load_content(source, cache)
    return Model.from_trained(content) if isinstance(content, TrainedModel) else MaskModel(content)


def info(model: PathLike | Model | None = None, *, output: PathLike | None = None) -> dict[str, Any]:
    """Return `Model.info` of a model or a model file; by default, of the starter model.

    With ``output``, an .html file, also write a report with charts.
    """
    if output is None:
        return load(model).info()
    from leafdx.api.model_report import report_model

    return report_model(load(model), output)


def export(
    model: PathLike | Model | None,
    output: PathLike | None = None,
    *,
    app: PathLike | None = None,
    instrument: str | None = None,
) -> Model:
    """Write a model without its examples, and return that copy.

    Parameters
    ----------
    model : path, Model or None
        None is the starter model.
    output : path, optional
        A .onnx file, which needs only ONNX Runtime, or a .leafdx file.
    app : path, optional
        Instead of ``output``, the directory of an offline phone app for a photo model. It must be new, empty
        or an earlier such export. The first export needs npm and a network.
    instrument : str, optional
        After `transfer`, the instrument whose scans the export takes. By default, each scan's shape tells.
    """
    if app is not None and output is None:
        return _export_app(model, Path(app))
    if app is not None or output is None:
        raise LeafdxError("Give exactly one of --output FILE (.onnx or .leafdx) and --app DIR.")
    with reserve_output(output, EXPORT_OUTPUT, [model]) as suffix:
        exported = load(model).select_instrument(instrument).remove_examples()
        if suffix == ".leafdx":
            save_with_backup(exported, output)
        else:
            from leafdx.serialization.onnx_export import export_model_graph

            with write_atomically(output) as temporary:
                temporary.write_bytes(export_model_graph(exported))
    return exported


def _export_app(model: PathLike | Model | None, directory: Path) -> Model:
    from leafdx.serialization import app_export

    validate_output_directory(directory, "--app")
    exported = load(model).remove_examples()
    app_export.validate_app_directory(directory)
    files = app_export.build_app_files(exported)
    with lock_path(directory / app_export.SERVICE_WORKER_PATH, wait=False):
        app_export.write_app_files(files, directory)
    return exported
