"""The output files of `evaluate` and `check`. Only the HTML format imports matplotlib."""

import json
from collections.abc import Iterable
from pathlib import Path

from leafdx.data_checks.findings import CheckResult
from leafdx.evaluation.scores import Evaluation
from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.tables.writers import write_rows


def write_findings(findings: Evaluation | CheckResult, path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Write ``findings`` in the format of the suffix of ``path``. HTML shows paths relative to ``inputs``."""
    match Path(path).suffix.lower(), findings:
        case ".json", _:
            text = json.dumps(findings.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
            with write_atomically(path) as temporary_path:
                temporary_path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
        case ".html", Evaluation() as evaluation:
            from leafdx.reports.evaluation import write_evaluation_report

            write_evaluation_report(evaluation, path, inputs)
        case ".html", CheckResult() as check:
            from leafdx.reports.data_checks import write_check_report

            write_check_report(check, path, inputs)
        case _:
            header, rows = findings.to_table()
            write_rows(header, rows, path)
