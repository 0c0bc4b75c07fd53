"""Running a paper's experiments on the user's data."""

from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from leafdx.api.output_validation import validate_output_directory
from leafdx.data.samples import Dataset, Problem, warn_excluded_inputs
from leafdx.inputs.datasets import load_dataset
from leafdx.runtime.atomic_files import PathLike, lock_path
from leafdx.runtime.errors import LeafdxError, require_extra

PAPER_INPUT_KINDS = {"siamese": "photos", "nir": "spectra", "lstm": "photos"}
_RESULT_PATTERNS = ("index.html", "summary.csv", "table[2-5]*.csv", "figure[4s]*.csv")


@dataclass(frozen=True)
class Reproduction:
    page: Path
    problems: list[Problem]


def reproduce(
    paper: str,
    data: PathLike | Dataset,
    output: PathLike,
    *,
    seed: int = 0,
    full: bool = False,
    **dataset_options: Any,
) -> Reproduction:
    """Run a paper's experiments, and write its tables and figures. This needs the "torch" extra.

    Parameters
    ----------
    paper : {"siamese", "nir", "lstm"}
    data : path or Dataset
        Labelled spectra for "nir", otherwise labelled photos.
    output : path
        The output directory. An interrupted run resumes from it.
    seed : int
    full : bool
        Run the paper's full grid. Otherwise the grid is reduced, and the page states how.
    **dataset_options
        ``label_column``, ``group_by``, ``layout``, ``crop``, ``quantity`` and ``average``, as for `train`.

    Returns
    -------
    Reproduction
        The path of the HTML ``page``, and the excluded inputs as ``problems``.
    """
    if (kind := PAPER_INPUT_KINDS.get(paper)) is None:
        raise LeafdxError(f"There is no paper {paper!r}. Choose from: {', '.join(PAPER_INPUT_KINDS)}.")
    directory = Path(output)
    _validate_output(directory, data)
    require_extra("torchvision" if kind == "photos" else "torch", "torch", f"`leafdx reproduce {paper}`")
    if kind == "spectra":
        dataset_options["average"] = (
            False  # the experiment averages the scans itself, and reports their count
        )
    dataset = load_dataset(data, **dataset_options)
    if dataset.kind != kind:
        others = " or ".join(name for name, each in PAPER_INPUT_KINDS.items() if each == dataset.kind)
        raise LeafdxError(
            f"{paper} needs {kind}; these are {dataset.kind}. Give {kind}, or reproduce {others}."
        )
    dataset = replace(dataset, problems=list(dataset.problems))  # the experiment appends to them
    run_experiment = resolve_name(f"leafdx.experiments.{paper}.experiment:reproduce_{paper}")
    try:
        with lock_path(directory / "index.html", wait=False):
            return Reproduction(run_experiment(dataset, directory, seed=seed, full=full), dataset.problems)
    finally:
        warn_excluded_inputs(dataset.problems)


def _validate_output(directory: Path, data: PathLike | Dataset) -> None:
    """Raise if writing to ``directory`` could modify ``data`` or overwrite an unrelated file."""
    validate_output_directory(directory, "--output")
    source = None if isinstance(data, Dataset) else Path(data).resolve()
    if source and directory.resolve().is_relative_to(source):
        raise LeafdxError(f"--output {directory} is inside the data, and would be read as a class.")
    is_resuming = (directory / "trials").is_dir()
    for path in (path for pattern in _RESULT_PATTERNS for path in directory.glob(pattern)):
        if not is_resuming or path.resolve() == source:
            raise LeafdxError(f"The results could overwrite {path}. Choose another --output directory.")
