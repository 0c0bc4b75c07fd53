"""A demonstration on synthetic photos and simulated spectra."""

import logging
from dataclasses import dataclass
from pathlib import Path

from leafdx.api.diagnosis import diagnose
from leafdx.api.measurement import measure
from leafdx.api.output_validation import validate_output_directory
from leafdx.api.summarising import summarise
from leafdx.api.training import train
from leafdx.data.leaf_measurements import LeafMeasurement
from leafdx.data.results import Result
from leafdx.data.summary_tables import SummaryTable
from leafdx.photos.sheets.synthetic import write_synthetic_sheet
from leafdx.photos.synthetic import write_synthetic_photos
from leafdx.runtime.atomic_files import PathLike, write_atomically
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.simulated import write_simulated_tables
from leafdx.surveys.simulated_trial import write_trial_layout

_MARKER_NAME = "README.txt"
_MARKER_CONTENT = (
    b"Made by `leafdx demo`. The leaves are drawn and the scans are simulated: none of this is real data.\n"
)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Demo:
    photos: list[Result]
    spectra: list[Result]
    report: Path
    trial: SummaryTable
    trial_report: Path
    sheet: list[LeafMeasurement]


def demo(output: PathLike = "leafdx-demo") -> Demo:
    """Generate synthetic data, train a photo model and a spectrum model, and diagnose held-out samples.

    Parameters
    ----------
    output : path
        A new or empty directory, or that of an earlier demo.

    Returns
    -------
    Demo
        The results for ``photos`` and ``spectra``, and the path of the HTML ``report``; the summary of a
        fictitious ``trial``, and the path of its ``trial_report``; the leaves of a measured ``sheet``.
    """
    directory, marker, report = Path(output), Path(output, _MARKER_NAME), Path(output, "report.html")
    validate_output_directory(directory, "--output")
    is_previous_demo = marker.is_file() and marker.read_bytes() == _MARKER_CONTENT
    if directory.is_dir() and any(directory.iterdir()) and not is_previous_demo:
        raise LeafdxError(f"--output {directory} already holds other files; expected an empty directory.")
    with write_atomically(marker) as temporary:
        temporary.write_bytes(_MARKER_CONTENT)

    logger.info("Drawing sample leaves in %s, and training on five of each condition.", directory)
    training_photos = write_synthetic_photos(directory / "leaves", 5, seed=0)
    test_photos = write_synthetic_photos(directory / "unseen", 2, seed=1)
    photo_model = train(training_photos, output=directory / "leaves.leafdx")
    diagnose(test_photos, photo_model, output=report)

    logger.info("Diagnosing and summarising a fictitious trial.")
    trial_results, trial_report = directory / "trial-results.csv", directory / "trial.html"
    diagnose(write_trial_layout(test_photos, directory / "trial.csv"), photo_model, output=trial_results)
    trial = summarise(trial_results, "genotype", time="date", output=trial_report)

    logger.info("Drawing a scanned sheet, and measuring its leaves.")
    sheet = measure(write_synthetic_sheet(directory / "sheet.jpg"), explain=directory / "measured")

    logger.info("Simulating near-infrared scans, and training on them.")
    training_table, test_table = write_simulated_tables(directory / "scans")
    spectra_model = train(training_table, output=directory / "scans.leafdx")
    photos, spectra = diagnose(test_photos, photo_model), diagnose(test_table, spectra_model, per_plant=True)
    return Demo(photos, spectra, report, trial, trial_report, sheet)
