"""Making a model of spectra accept a further instrument."""

from leafdx.api.backups import save_with_backup
from leafdx.api.model import Model
from leafdx.api.model_files import load
from leafdx.api.output_validation import MODEL_OUTPUT, reserve_output
from leafdx.api.training import TrainingOutcome
from leafdx.data.samples import Quantity, warn_excluded_inputs
from leafdx.inputs.in_memory import Inputs, normalize_inputs
from leafdx.inputs.paired_scans import read_paired_scans
from leafdx.runtime.atomic_files import PathLike
from leafdx.training.transfer import get_spectrum_extractor, transfer_model


def transfer(
    model: PathLike | Model,
    pairs: Inputs,
    *,
    output: PathLike | None = None,
    reference: str | None = None,
    quantity: Quantity | None = None,
) -> Model:
    """Return a model that also accepts the other instruments of ``pairs``.

    Its answers for its own instrument do not change. ``info()["transfers"]`` holds the expected errors.

    Parameters
    ----------
    model : path or Model
        A model for spectra, of classes, traits or both.
    pairs : path, DataFrame, Sample or iterable of these
        Scans of the same samples on a known instrument and on each new one. Tables match them by the columns
        ``sample`` and ``instrument``. Files of one scan are matched by name, with a directory for each
        instrument. They need no labels.
    output : path, optional
        Where to save the model.
    reference : str, optional
        The instrument of ``pairs`` that the model knows. By default it is found by its name, grid or shape.
    quantity : {"reflectance", "absorbance"}, optional
        For spectra whose files do not state it.
    """
    return run_transfer(model, pairs, output=output, reference=reference, quantity=quantity).model


def run_transfer(
    model: PathLike | Model,
    pairs: Inputs,
    *,
    output: PathLike | None = None,
    reference: str | None = None,
    quantity: Quantity | None = None,
) -> TrainingOutcome:
    """As `transfer`, and also count the excluded scans."""
    items = normalize_inputs(pairs, "pairs")
    with reserve_output(output, MODEL_OUTPUT, items):
        model = load(model)
        get_spectrum_extractor(model)  # a model for photos is refused before the pairs are read
        scans, problems = read_paired_scans(items, quantity)
        warn_excluded_inputs(problems)
        transferred, scan_problems = transfer_model(model, scans, reference)
        warn_excluded_inputs(scan_problems)
        if output is not None:
            save_with_backup(transferred, output)
    return TrainingOutcome(Model.from_trained(transferred), len(problems) + len(scan_problems))
