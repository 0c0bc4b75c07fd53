"""The feature extractor of every spectra method: a scan on the model's grid and in its quantity."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import batched
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from leafdx.data.features import (
    AttributionTarget,
    ExtractedSample,
    FeatureExtractor,
    Region,
    normalize_attribution,
    stack_features,
)
from leafdx.data.graph_region import GraphRegion
from leafdx.data.issues import Issue, IssueCode
from leafdx.data.labels import get_label_key
from leafdx.data.results import SpectrumEvidence
from leafdx.data.samples import Kind, Quantity, Sample, Spectrum
from leafdx.data.splits import encode_groups
from leafdx.data.training_set import TrainingSet
from leafdx.runtime.errors import LeafdxError, UnreadableInputError
from leafdx.spectra.conversion import ScanConverter
from leafdx.spectra.grids import get_coverage
from leafdx.spectra.identification import UNIDENTIFIED, InstrumentIdentifier
from leafdx.spectra.instruments import select_training_grid
from leafdx.spectra.outliers import MIN_STRATUM_SIZE, find_outliers
from leafdx.spectra.quantities import normalize_spectra
from leafdx.spectra.scan_nodes import add_scan_nodes
from leafdx.spectra.transfers import InstrumentTransfer, decode_transfers, encode_transfers
from leafdx.spectra.windows import create_band_windows, move_windows
from leafdx.tables.column_roles import get_column_role

if TYPE_CHECKING:
    from leafdx.graphs.builder import GraphBuilder

MIN_BAND_COUNT = 3


class SpectrumExtractor(FeatureExtractor):
    """Validates each scan, and converts it to the quantity and the grid of the training scans."""

    kind: ClassVar[Kind] = "spectra"
    batch_size = task_size = 1024
    is_parallel = False
    is_data_dependent = True
    stored_keys: ClassVar[Mapping[str, str]] = {
        "wavelengths": "wavelengths",
        "quantity": "quantity",
        "instruments": "instruments",
        "level": "median_mean",
        "spread": "median_std",
        "shapes": "class_shapes",
        "transfers": "transfer_records",
        "transfer_values": "transfer_values",
        "default_instrument": "default_instrument",
    }

    wavelengths: np.ndarray
    quantity: Quantity
    instruments: list[str]
    median_mean: float  # the median, over the training scans, of each scan's mean
    median_std: float
    class_shapes: np.ndarray  # each class's median scan, centred and of unit norm; (class_count, band_count)
    transfer_records: Sequence[dict[str, Any]] = ()  # with `transfer_values`, from `encode_transfers`
    transfer_values: np.ndarray = np.zeros(0)
    default_instrument: str = ""  # of scans that name no known one; "" identifies it by their grid or shape

    def fit(self, samples: Sequence[Sample]) -> Self:
        readable = [sample for sample in samples if not _get_validation_error(sample)]
        if not readable:
            cause = _get_validation_error(samples[0]) if samples else ""
            raise LeafdxError(f"There is no spectrum to learn from. {cause}")
        return self.fit_on_grid(readable, select_training_grid(readable))

    def fit_on_grid(self, samples: Sequence[Sample], wavelengths: np.ndarray) -> Self:
        """Fit to those of the spectra ``samples`` that cover ``wavelengths``."""
        self.wavelengths = wavelengths
        grids = {id(scan.wavelengths): scan.wavelengths for scan in map(get_spectrum, samples)}
        covering = {key for key, grid in grids.items() if get_coverage(grid, self.wavelengths).all()}
        readable = [sample for sample in samples if id(get_spectrum(sample).wavelengths) in covering]
        scans = list(map(get_spectrum, readable))
        self.quantity = Counter(scan.quantity for scan in scans).most_common(1)[0][0]
        self.instruments = sorted({scan.instrument for scan in scans} - {""})
        self.median_mean, self.median_std, self.class_shapes = 0.5, 0.0, np.zeros((1, len(self.wavelengths)))
        rows_by_label = defaultdict(list)
        for extracted in self._extract_batch(readable, rescale=False):
            for region in extracted.regions:
                rows_by_label[extracted.sample.label].append(region.features)
        if rows_by_label:
            rows = np.concatenate([*rows_by_label.values()], dtype=np.float64)
            self.median_mean = float(np.median(rows.mean(axis=1)))
            self.median_std = float(np.median(rows.std(axis=1)))
            subsets = (normalize_spectra(np.array(subset)) for subset in rows_by_label.values())
            self.class_shapes = normalize_spectra(np.array([np.median(subset, axis=0) for subset in subsets]))
        return self

    def extract_features(
        self, samples: Iterable[Sample], use_cache: bool = True
    ) -> Iterator[ExtractedSample]:
        for batch in batched(samples, self.batch_size):
            yield from self._extract_batch(batch)

    def screen_examples(
        self, extracted_samples: Sequence[ExtractedSample], previous: TrainingSet | None = None
    ) -> None:
        if not (valid := [each for each in extracted_samples if each.is_trainable]):
            return
        features, strata = stack_features(valid), [_get_stratum(each.sample) for each in valid]
        if previous is not None and previous.features is not None:
            # Earlier examples keep only their labels, so their species and instruments are unknown.
            features = np.concatenate([features, previous.features])
            sizes = Counter(strata)
            strata = [
                each if any(each[1:]) and sizes[each] >= MIN_STRATUM_SIZE else (each[0], "", "")
                for each in strata
            ]
            strata += [(get_label_key(label), "", "") for label in previous.labels]
        for outlier in find_outliers(features, self.wavelengths, encode_groups(map(repr, strata))):
            if outlier.row < len(valid):
                code = IssueCode.OUTLIER_SCAN if outlier.is_gross else IssueCode.SUSPECT_SCAN
                valid[outlier.row].issues += (Issue(code, (outlier.description,)),)

    def compute_class_statistics(self, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return each class's mean and standard deviation, shape (2, class_count, band_count)."""
        subsets = [features[labels == label] for label in range(labels.max() + 1)]
        return np.array([[rows.mean(axis=0) for rows in subsets], [rows.std(axis=0) for rows in subsets]])

    def compute_attribution(self, sample: Sample, target: AttributionTarget) -> SpectrumEvidence:
        """Measure how much of the margin is lost when each window moves toward the other classes' mean."""
        (extracted,) = self._extract_batch([sample])
        if not extracted.regions:
            raise UnreadableInputError(f"{sample.name} cannot be explained: this model cannot read it.")
        values, (means, stds) = extracted.regions[0].features, target.class_statistics
        centres, windows = create_band_windows(len(values))
        perturbed = move_windows(values, np.delete(means, target.class_index, axis=0).mean(axis=0), windows)
        losses = target.compute_margins(values[None]) - target.compute_margins(perturbed)
        bands = {name: (means[index], stds[index]) for index, name in enumerate(target.classes)}
        attribution = normalize_attribution(np.interp(range(len(values)), centres, losses))
        return SpectrumEvidence(self.wavelengths, values, self.quantity, bands, attribution)

    @property
    def converter(self) -> ScanConverter:
        return ScanConverter(
            self.wavelengths, self.quantity, self.median_mean, self.median_std, self.class_shapes
        )

    @property
    def transfers(self) -> list[InstrumentTransfer]:
        return decode_transfers(self.transfer_records, self.transfer_values)

    def create_identifier(self) -> InstrumentIdentifier:
        return InstrumentIdentifier(self.instruments, self.converter, self.transfers)

    def replace_transfers(
        self, transfers: Sequence[InstrumentTransfer], own_names: Iterable[str] = ()
    ) -> Self:
        """Return a copy with ``transfers``, whose own instrument is also known by ``own_names``."""
        extractor = copy(self)
        extractor.instruments = sorted({*self.instruments, *own_names})
        extractor.transfer_records, extractor.transfer_values = encode_transfers(transfers)
        return extractor

    def select_instrument(self, name: str) -> Self:
        """Return a copy that takes scans to be from ``name`` unless they name another known instrument."""
        identifier = self.create_identifier()
        if name and identifier.find_by_name(name) is None:
            known = ", ".join(filter(None, identifier.names)) or "none by name"
            raise LeafdxError(
                f"The model does not know the instrument {name!r}. It knows: {known}. "
                "Add one with `leafdx transfer`."
            )
        extractor = copy(self)
        extractor.default_instrument = name
        return extractor

    def get_metadata(self) -> dict[str, Any]:
        metadata = {
            "wavelengths": self.wavelengths.tolist(),
            "quantity": self.quantity,
            "instruments": self.instruments,
        }
        if transfers := self.transfers:
            metadata["transfers"] = [transfer.get_metadata() for transfer in transfers]
            if index := self.create_identifier().find_by_name(self.default_instrument):
                converter = transfers[index - 1].converter
                metadata |= {"wavelengths": converter.wavelengths.tolist(), "quantity": converter.quantity}
        return metadata

    def add_to_graph(self, graph: GraphBuilder) -> str:
        return self.add_region_to_graph(graph).views[0]

    def add_region_to_graph(self, graph: GraphBuilder) -> GraphRegion:
        return add_scan_nodes(graph, self.create_identifier(), self.default_instrument)

    def _extract_batch(self, samples: Sequence[Sample], *, rescale: bool = True) -> list[ExtractedSample]:
        """Process together the scans that share a grid, a quantity and an instrument."""
        extracted: dict[int, ExtractedSample] = {}
        rows_by_source = defaultdict(list)
        for row, sample in enumerate(samples):
            if isinstance(scan := sample.source, Spectrum) and len(scan.wavelengths) >= MIN_BAND_COUNT:
                rows_by_source[id(scan.wavelengths), scan.quantity, scan.instrument].append(row)
            else:
                extracted[row] = ExtractedSample.from_error(sample, _get_validation_error(sample))
        identifier = self.create_identifier()
        for rows in rows_by_source.values():
            subset = [samples[row] for row in rows]
            try:
                extracted.update(
                    zip(rows, self._extract_same_source(subset, identifier, rescale), strict=True)
                )
            except UnreadableInputError as error:
                extracted.update((row, ExtractedSample.from_error(samples[row], str(error))) for row in rows)
        return [extracted[row] for row in range(len(samples))]

    def _extract_same_source(
        self, samples: list[Sample], identifier: InstrumentIdentifier, rescale: bool
    ) -> list[ExtractedSample]:
        name, issues = get_spectrum(samples[0]).instrument, []
        is_known = not name or identifier.is_shared_name(name) or identifier.find_by_name(name) is not None
        if not is_known and any(identifier.names):
            issues.append(
                Issue(IssueCode.OTHER_INSTRUMENT, (name, ", ".join(filter(None, identifier.names))))
            )
        if not identifier.transfers:
            return _extract_scans(samples, identifier.own_converter, None, tuple(issues), rescale)
        instruments = identifier.identify_scans(list(map(get_spectrum, samples)), self.default_instrument)
        question = Issue(IssueCode.UNIDENTIFIED_INSTRUMENT, (", ".join(identifier.names),))
        extracted = [ExtractedSample(sample, (), (question,)) for sample in samples]
        for index in set(instruments.tolist()) - {UNIDENTIFIED}:
            rows = np.flatnonzero(instruments == index).tolist()
            transfer = identifier.transfers[index - 1] if index else None
            notes = [Issue(IssueCode.TRANSFERRED_SCAN, (transfer.instrument,))] if transfer else []
            subset, converter = [samples[row] for row in rows], identifier.converters[index]
            for row, each in zip(
                rows, _extract_scans(subset, converter, transfer, (*issues, *notes), rescale), strict=True
            ):
                extracted[row] = each
        return extracted


def _extract_scans(
    samples: list[Sample],
    converter: ScanConverter,
    transfer: InstrumentTransfer | None,
    shared_issues: tuple[Issue, ...],
    rescale: bool,
) -> list[ExtractedSample]:
    """Extract scans of one grid, quantity and instrument."""
    scans = cast(list[Spectrum], [sample.source for sample in samples])
    values, fault_codes, missing_wavelengths = converter.convert_scans(scans, rescale=rescale)
    features = (transfer.map_scans(values) if transfer else values).astype(np.float32)
    regions = [Region(row, shared_issues) for row in features]
    if transfer:
        for region in regions:
            region.trait_margins = transfer.trait_margins
    for region, scan in zip(regions, scans, strict=True):
        if scan.notes:
            region.issues = (
                *(Issue(IssueCode.READER_WARNING, (note,)) for note in scan.notes),
                *region.issues,
            )
    for row in np.flatnonzero(fault_codes).tolist():
        regions[row].issues = (
            Issue(IssueCode(fault_codes[row]), (converter.quantity,)),
            *regions[row].issues,
        )
    extracted = [ExtractedSample(sample, (region,)) for sample, region in zip(samples, regions, strict=True)]
    for row in np.flatnonzero(~np.isnan(missing_wavelengths)).tolist():
        issue = Issue(IssueCode.MISSING_VALUE, (float(missing_wavelengths[row]),))
        extracted[row] = ExtractedSample(samples[row], (), (issue,))
    return extracted


def _get_stratum(sample: Sample) -> tuple[str, str, str]:
    """Return the label, the species and the instrument, each of which may set a scan apart."""
    species = (cell for heading, cell in sample.columns.items() if get_column_role(heading) == "species")
    return (
        get_label_key(sample.label or ""),
        get_label_key(next(species, "")),
        get_spectrum(sample).instrument,
    )


def get_spectrum(sample: Sample) -> Spectrum:
    return cast(Spectrum, sample.source)


def _get_validation_error(sample: Sample) -> str:
    """Return why ``sample`` is not a spectrum, or ""."""
    if sample.source is None:
        return sample.error or "The sample has no source."
    if not isinstance(sample.source, Spectrum):
        return "This is a photo, but the model was trained on spectra. Use a model trained on photos."
    if len(sample.source.wavelengths) < MIN_BAND_COUNT:
        return f"The scan has fewer than {MIN_BAND_COUNT} wavelengths. Export the whole spectrum."
    return ""
