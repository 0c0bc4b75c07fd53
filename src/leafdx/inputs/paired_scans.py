"""Reading of scans of the same samples on several instruments."""

from collections import defaultdict
from pathlib import Path

from leafdx.data.labels import canonicalize_labels, get_label_key
from leafdx.data.samples import Problem, Quantity, Sample, Spectrum, get_file_name
from leafdx.inputs.columns import get_column_value
from leafdx.inputs.discovery import iter_samples, require_existing_input
from leafdx.inputs.in_memory import Inputs, normalize_inputs
from leafdx.runtime.errors import LeafdxError
from leafdx.tables.column_roles import GROUP_COLUMNS

MAX_PAIRED_SCAN_COUNT = 5000
MAX_INSTRUMENT_COUNT = 20
type PairedScans = dict[str, dict[str, list[Sample]]]  # by instrument, then by sample id


def read_paired_scans(pairs: Inputs, quantity: Quantity | None = None) -> tuple[PairedScans, list[Problem]]:
    """Return the readable scans of ``pairs``, and the reason for excluding each other one.

    A scan's instrument is its column or its file's metadata. If those do not tell the scans apart, it is the
    name of its table, or the directory of a file that holds one scan.
    """
    items = normalize_inputs(pairs, "pairs")
    require_existing_input(items)
    samples, problems = [], []
    for count, sample in enumerate(iter_samples(items, kind="spectra", quantity=quantity), 1):
        if count > MAX_PAIRED_SCAN_COUNT:
            raise LeafdxError(
                f"The pairs hold over {MAX_PAIRED_SCAN_COUNT:,} scans. Pass only the samples that were "
                "scanned on both instruments; 10 to 30 are enough."
            )
        if not isinstance(sample.source, Spectrum):
            problems.append(Problem(sample.name, sample.error or "It is not a spectrum."))
        elif not _get_sample_id(sample):
            problems.append(
                Problem(sample.name, "It has no value in a column 'sample', which matches the pairs.")
            )
        else:
            samples.append(sample)
    if not samples:
        cause = f" {problems[0].input}: {problems[0].reason}" if problems else ""
        raise LeafdxError(f"None of the paired scans can be used.{cause}")
    scans: PairedScans = defaultdict(dict)
    for sample, instrument in zip(samples, _name_instruments(samples), strict=True):
        if instrument:
            scans[instrument].setdefault(_get_sample_id(sample), []).append(sample)
        else:
            problems.append(Problem(sample.name, "It has no value in the column 'instrument'."))
    if not 2 <= len(scans) <= MAX_INSTRUMENT_COUNT:
        raise LeafdxError(
            f"The pairs are from {len(scans)} instrument{'s' * (len(scans) != 1)} "
            f"({', '.join(list(scans)[:5])}); "
            f"expected 2 to {MAX_INSTRUMENT_COUNT}. Name each scan's in a column 'instrument', or pass a "
            "table or a directory for each instrument."
        )
    return dict(scans), problems


def _get_sample_id(sample: Sample) -> str:
    """Return the key of a row's identifying columns or, for a file of one scan without any, of its name."""
    cells = [get_column_value(sample.columns, name) or "" for name in GROUP_COLUMNS]
    sample_id = get_column_value(sample.columns, "sample", "id") or "/".join(filter(None, cells))
    return get_label_key(sample_id or (Path(sample.name).stem if _is_only_scan(sample) else ""))


def _is_only_scan(sample: Sample) -> bool:
    return get_file_name(sample.name) == sample.name


def _name_instruments(samples: list[Sample]) -> list[str]:
    """Return each scan's instrument, or "" if one table names that of some rows only."""
    stated_names = [each.source.instrument if isinstance(each.source, Spectrum) else "" for each in samples]
    paths = (Path(get_file_name(sample.name)).absolute() for sample in samples)
    locations = [
        path.parent if _is_only_scan(sample) else path.with_suffix("")
        for sample, path in zip(samples, paths, strict=True)
    ]
    if len(set(locations)) == 1 and any(stated_names):
        return canonicalize_labels(stated_names)
    names = [location.name for location in locations]
    if len(set(names)) < len(set(locations)):  # such as lab/scans.csv and field/scans.csv
        names = [location.parent.name for location in locations]
    if len(set(map(get_label_key, stated_names))) > 1:
        names = [stated or name for stated, name in zip(stated_names, names, strict=True)]
    return canonicalize_labels(names)
