"""Adding instruments to a model of spectra, from scans of the same samples on a known instrument."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from leafdx.data.labels import get_label_key
from leafdx.data.samples import Problem, Quantity, Sample, Spectrum
from leafdx.graphs.operators import EPSILON
from leafdx.runtime.errors import LeafdxError
from leafdx.spectra.extractor import MIN_BAND_COUNT, SpectrumExtractor, get_spectrum
from leafdx.spectra.grids import format_wavelength_range, get_coverage, is_same_grid, select_common_grid
from leafdx.spectra.quantities import OPPOSITE_QUANTITY, convert_quantity, normalize_spectra
from leafdx.spectra.transfer_map import ScanPrior, TransferMap
from leafdx.spectra.transfers import InstrumentTransfer
from leafdx.training.sample_collection import partition_valid_samples
from leafdx.training.trained_model import TrainedModel
from leafdx.training.transfer_errors import estimate_transfer_errors, replace_extractor

MIN_PAIR_COUNT = 3
RECOMMENDED_PAIR_COUNT = 10
MIN_COVERAGE = 0.25  # of the model's bands
_MAX_LEAVE_ONE_OUT_COUNT = 30  # more pairs are split into `_FOLD_COUNT` folds
_FOLD_COUNT = 10
_DISTANCE_LIMIT_FACTOR = 1.5  # over the largest held-out distance of a pair
_MISMATCH_FACTOR = 6.0  # over the median held-out residual or distance, at which a pair is excluded
_MAX_ADDED_ERROR = 0.7  # in standard deviations of a trait, above which a transfer gets a warning
_MIN_AGREEMENT = 0.7
_PAIRS_PER_EXCLUSION = 5
_MAX_EXCLUSION_COUNT = 5
_MAX_REFERENCE_NOVELTY = 1.5  # median novelty score of the pairs from the model's own instrument
_MIN_NOVELTY_RATIO = 1.5  # of another instrument's median novelty score over that one
type ScansById = Mapping[str, Sequence[Sample]]
logger = logging.getLogger(__name__)


def transfer_model(
    model: TrainedModel, scans: Mapping[str, ScansById], reference_name: str | None = None
) -> tuple[TrainedModel, list[Problem]]:
    """Return ``model`` with a transfer for each instrument of ``scans`` but the reference; and exclusions."""
    extractor = get_spectrum_extractor(model).select_instrument("")
    reference_name = _select_reference(model, scans, reference_name)
    if extractor.create_identifier().find_by_name(reference_name) is None:
        logger.info("Taking %s to be the model's own instrument.", reference_name)
        extractor = extractor.replace_transfers(extractor.transfers, [reference_name])
    references, problems = _average_replicates(
        extractor.select_instrument(reference_name), scans[reference_name]
    )
    own_keys = set(map(get_label_key, extractor.instruments))
    names = [name for name in scans if name != reference_name and get_label_key(name) not in own_keys]
    if not names:
        raise LeafdxError(f"The model learned from {' and '.join(scans)}, so there is no instrument to add.")
    transfers = {get_label_key(transfer.instrument): transfer for transfer in extractor.transfers}
    for name in names:
        transfers[get_label_key(name)] = _fit_transfer(model, name, scans[name], references, problems)
    return replace_extractor(model, extractor.replace_transfers(list(transfers.values()))), problems


def get_spectrum_extractor(model: TrainedModel) -> SpectrumExtractor:
    if not isinstance(extractor := model.pipeline.extractor, SpectrumExtractor):
        raise LeafdxError(f"The model is for {model.kind}, and instruments apply to a model for spectra.")
    return extractor


def select_instrument[M: TrainedModel](model: M, name: str | None) -> M:
    """Return ``model``, for which scans that name no known instrument are from ``name``; "" undoes that."""
    if name is None:
        return model
    return replace_extractor(model, get_spectrum_extractor(model).select_instrument(name))


def _select_reference(model: TrainedModel, scans: Mapping[str, ScansById], name: str | None) -> str:
    """Return the instrument of ``scans`` that the model knows: by name, or else by grid, or else by shape."""
    extractor, names = get_spectrum_extractor(model), list(scans)
    identifier = extractor.create_identifier()
    known = {index: each for each in names if (index := identifier.find_by_name(each)) is not None}
    if name is not None:
        if not (matches := [each for each in names if get_label_key(each) == get_label_key(name)]):
            raise LeafdxError(
                f"--reference {name!r} is not among the pairs' instruments: {', '.join(names)}."
            )
        if known and identifier.find_by_name(name) is None:
            raise LeafdxError(f"--reference is {name!r}, but the model knows {known[min(known)]}. Omit it.")
        return matches[0]
    if known:
        return known[min(known)]
    firsts = {each: _list_spectra(scans[each])[0] for each in names}
    candidates = [each for each in names if is_same_grid(firsts[each].wavelengths, extractor.wavelengths)]
    distances = {each: _measure_novelty(model, scans[each]) for each in candidates or names}
    best, *others = sorted(distances, key=distances.__getitem__)
    is_only_grid = len(candidates) == 1 and not extractor.instruments
    is_ambiguous = any(distances[each] < _MIN_NOVELTY_RATIO * distances[best] for each in others)
    if is_ambiguous or not (is_only_grid or distances[best] <= _MAX_REFERENCE_NOVELTY):
        own = " or ".join(extractor.instruments)
        raise LeafdxError(
            f"It is unclear which of {', '.join(names)} the model learned from"
            + (f", since it calls its instrument {own}" if own else "")
            + ". Name that one with --reference. The pairs must include an instrument that it knows."
        )
    return best


def _measure_novelty(model: TrainedModel, scans: ScansById) -> float:
    """Return the median novelty score of ``scans`` without a transfer; infinite if they are unreadable."""
    own = get_spectrum_extractor(model).select_instrument("").replace_transfers([])
    rows = list(_average_replicates(own, scans)[0].values())
    return (
        float(np.median(model.pipeline.predict_features(np.array(rows, np.float32))[1])) if rows else np.inf
    )


def _list_spectra(scans: ScansById) -> list[Spectrum]:
    return [get_spectrum(sample) for samples in scans.values() for sample in samples]


def _average_replicates(
    extractor: SpectrumExtractor, scans: ScansById
) -> tuple[dict[str, np.ndarray], list[Problem]]:
    """Return the mean features of each sample's valid scans, and the reason for excluding each other scan."""
    means, problems = {}, []
    for sample_id, replicates in scans.items():
        # A file's metadata may name an instrument's model, which several units share.
        samples = [replace(each, source=replace(get_spectrum(each), instrument="")) for each in replicates]
        valid, new_problems = partition_valid_samples(extractor.extract_features(samples))
        problems += new_problems
        if valid:
            means[sample_id] = np.mean([each.regions[0].features for each in valid], axis=0, dtype=np.float64)
    return means, problems


def _fit_transfer(
    model: TrainedModel,
    name: str,
    scans: ScansById,
    references: Mapping[str, np.ndarray],
    problems: list[Problem],
) -> InstrumentTransfer:
    """Fit one instrument's transfer, and append its excluded scans to ``problems``."""
    wavelengths = get_spectrum_extractor(model).wavelengths
    spectra = _list_spectra(scans)
    native_wavelengths = select_common_grid([scan.wavelengths for scan in spectra])
    bands = _find_covered_bands(name, native_wavelengths, wavelengths)
    samples = [replace(sample, label=None) for replicates in scans.values() for sample in replicates]
    source_extractor = SpectrumExtractor().fit_on_grid(samples, wavelengths[bands])
    sources, source_problems = _average_replicates(source_extractor, scans)
    problems += source_problems
    ids = sorted(sources.keys() & references.keys())
    _validate_pair_count(name, len(ids), problems)
    if unpaired := sorted(sources.keys() - references.keys()):
        logger.warning(
            "%d samples of %s, such as %r, have no reference scan.", len(unpaired), name, unpaired[0]
        )
    reference_rows, source_rows = (np.array([rows[each] for each in ids]) for rows in (references, sources))
    target_quantity = _select_quantity(reference_rows[:, bands], source_rows, source_extractor.quantity)
    if target_quantity:
        source_rows = convert_quantity(source_rows, target_quantity)
    examples, first_band = model.training_set.features, int(bands[0])
    prior = None if examples is None else ScanPrior.fit(examples)
    min_pair_count = len(ids) - min(len(ids) // _PAIRS_PER_EXCLUSION, _MAX_EXCLUSION_COUNT)
    while True:
        residuals, distances = _cross_validate(prior, reference_rows, source_rows, first_band)
        norms = np.linalg.norm(residuals, axis=1) + EPSILON
        ratios = np.maximum(norms / np.median(norms), distances / np.median(distances))
        if ratios.max() < _MISMATCH_FACTOR or len(ids) <= min_pair_count:
            break
        row = int(ratios.argmax())
        reason = (
            "It disagrees with its pair far more than the others do. Check both scans and their sample ids."
        )
        problems.append(Problem(scans[ids.pop(row)][0].name, reason))
        reference_rows, source_rows = (np.delete(rows, row, axis=0) for rows in (reference_rows, source_rows))
    mapping = TransferMap.fit(prior or ScanPrior.fit(reference_rows), reference_rows, source_rows, first_band)
    transfer = InstrumentTransfer(
        name,
        sorted(
            {
                scan.instrument
                for scan in spectra
                if get_label_key(scan.instrument) not in ("", get_label_key(name))
            }
        ),
        native_wavelengths,
        source_extractor.converter,
        target_quantity,
        replace(mapping, max_distance=_DISTANCE_LIMIT_FACTOR * float(distances.max())),
        residuals,
    )
    transfer = estimate_transfer_errors(model, transfer, reference_rows)
    _warn_poor_transfer(model, transfer)
    return transfer


def _warn_poor_transfer(model: TrainedModel, transfer: InstrumentTransfer) -> None:
    errors, head = transfer.expected_errors, model.pipeline.trait_head
    stds = zip(head.task.names, head.task.stds, strict=True) if head else ()
    targets = [name for name, std in stds if errors["traits"][name]["added_rmse"] > _MAX_ADDED_ERROR * std]
    if targets := targets + ["the classes"] * (errors.get("agreement", 1) < _MIN_AGREEMENT):
        logger.warning(
            "The transfer from %s is poor for %s. Check that each pair is of one sample, or add pairs.",
            *(transfer.instrument, ", ".join(targets)),
        )


def _find_covered_bands(name: str, measured: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """Return the indices of the model's ``wavelengths`` within the range of ``measured``."""
    bands = np.flatnonzero(get_coverage(measured, wavelengths))
    ranges = f"{name} covers {format_wavelength_range(measured)}, "
    ranges += f"and the model {format_wavelength_range(wavelengths)}"
    if len(bands) < max(MIN_BAND_COUNT, MIN_COVERAGE * len(wavelengths)):
        raise LeafdxError(
            f"{ranges}: a transfer needs at least {MIN_COVERAGE:.0%} of the model's bands. "
            "Train a model on this instrument's scans."
        )
    if len(bands) < 0.98 * len(wavelengths):
        logger.warning("%s. The other bands are estimated, and the expected error includes that.", ranges)
    return bands


def _validate_pair_count(name: str, pair_count: int, problems: Sequence[Problem]) -> None:
    if pair_count < MIN_PAIR_COUNT:
        cause = f" {problems[0].input}: {problems[0].reason}" if problems else ""
        raise LeafdxError(
            f"{name} shares {pair_count} usable samples with the reference instrument; expected at least "
            f"{MIN_PAIR_COUNT}. Give both scans of a sample the same 'sample' value, or the same "
            f"file name.{cause}"
        )
    if pair_count < RECOMMENDED_PAIR_COUNT:
        logger.warning(
            "%s has %d pairs, and %d or more work better.", name, pair_count, RECOMMENDED_PAIR_COUNT
        )


def _select_quantity(references: np.ndarray, sources: np.ndarray, quantity: Quantity) -> Quantity | None:
    """Return the quantity to which ``sources`` must be converted if they are inverted, and otherwise None."""

    def compute_correlation(rows: np.ndarray) -> float:
        return float((normalize_spectra(rows) * normalize_spectra(references)).sum())

    if compute_correlation(sources) >= 0:
        return None
    if quantity in OPPOSITE_QUANTITY:
        return OPPOSITE_QUANTITY[quantity]
    return max(OPPOSITE_QUANTITY, key=lambda target: compute_correlation(convert_quantity(sources, target)))


def _cross_validate(
    prior: ScanPrior | None, references: np.ndarray, sources: np.ndarray, first_band: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each held-out pair's residual (n, band_count) and distance (n,)."""
    residuals, distances = np.empty_like(references), np.empty(len(references))
    folds = np.arange(len(references))
    folds = folds if len(folds) <= _MAX_LEAVE_ONE_OUT_COUNT else folds % _FOLD_COUNT
    for is_test in (folds == fold for fold in np.unique(folds)):
        train = references[~is_test]
        mapping = TransferMap.fit(prior or ScanPrior.fit(train), train, sources[~is_test], first_band)
        residuals[is_test] = mapping(sources[is_test]) - references[is_test]
        distances[is_test] = mapping.compute_distances(sources[is_test])
    return residuals, distances
