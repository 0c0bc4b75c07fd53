"""The HTML report of a model."""

from typing import Any

from leafdx.api.model import Model
from leafdx.api.output_validation import OutputKind, reserve_output
from leafdx.reports.model_report import TITLE, write_model_report
from leafdx.runtime.atomic_files import PathLike

MODEL_REPORT_OUTPUT = OutputKind("a result of `leafdx info`", (".html",), html_title=TITLE)


def report_model(model: Model, output: PathLike) -> dict[str, Any]:
    """Write the page of ``model`` to ``output``, and return its `Model.info`."""
    with reserve_output(output, MODEL_REPORT_OUTPUT):
        metadata = model.info()
        write_model_report(model, metadata, output)
    return metadata
