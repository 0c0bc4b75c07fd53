"""Classifies a file's columns or blocks by heading: processed spectra, raw signals and references."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from leafdx.spectra.readers.scan import Scan, convert_to_fraction, parse_quantity
from leafdx.tables.column_roles import GROUP_COLUMNS, LABEL_COLUMNS, fold_text

Role = Literal["processed", "raw", "dark", "white", "unknown"]

_MAX_PERCENT = 150  # a median above this is in detector counts
# All patterns match lower-case text without diacritics.
_TRANSMITTANCE = re.compile(r"tran?smi|% ?t(?![a-z])|(?<![a-z])t ?[(\[]?%|透[射过過]|пропуск")
_COUNTS = re.compile(
    r"(?<![a-z])(counts|cts|cps|adu|adc|dn|cuentas|contagens|conteggi|coups|(ir)?radian[cz]\w*)(?![a-z])"
    r"|intensi[td]|强度|強度|интенсивн"
)
_PROCESSED = re.compile(r"(?<![a-z])processed|%|反射|吸光")
_DARK = r"dark|black|dunkel\w*|noir|obscur\w*|o?scur\w*|escuro|buio|donker|暗\w*|темнов\w*"
_WHITE = (
    r"ref|refer[ae]n\w*|riferimento|white|weiss\w*|blanc[oa]?|branco|bianco|spectralon|background|"
    r"参[考比照]\w*|白板"
)
_SAMPLE = r"sample|target|raw|scope|probe|echantillon|muestra|amostra|campione|monster|样品"
_IGNORED_TEXT = re.compile(
    r"\[.*?\]|\(.*?\)|\b(spe[ck]tr\w*|espectro|signal|scan|current|data|counts|intensity|panel|d[eiu])\b"
)


def apply_stated_scale(scan: Scan, heading: str) -> Scan:
    """Mark ``scan`` as scaled if ``heading`` names transmittance or counts, which are not reflectance."""
    measurement = _detect_measurement(heading)
    if measurement is None or scan.is_scaled:
        return scan
    values = scan.values
    if measurement == "transmittance":
        values = convert_to_fraction(values, has_percent_sign="%" in heading)
    return replace(scan, values=values, quantity="not stated", is_scaled=True)


def select_columns(column_scans: Iterable[Scan]) -> list[Scan]:
    """Return the leaf spectra among the columns of a transposed table. Labelled columns are all kept."""
    scans, headings = [], []
    for scan in column_scans:
        headings.append(_get_heading_cells(scan.columns))
        text = " ".join(headings[-1])
        if scan.quantity == "not stated" and parse_quantity(text) != "not stated":
            scan = replace(scan, quantity=parse_quantity(text), is_scaled=False)
        scans.append(apply_stated_scale(scan, text))
    if any(key.casefold() in LABEL_COLUMNS for scan in scans[:1] for key in scan.columns):
        return scans
    return select_spectra(scans, headings)


def is_signal_column(columns: dict[str, str]) -> bool:
    """Whether a transposed table's column is headed as a dark, reference or raw signal."""
    return _classify_heading(_get_heading_cells(columns)) in ("dark", "white", "raw")


def _get_heading_cells(columns: dict[str, str]) -> list[str]:
    """Return the descriptive cells of a transposed table's column, other than its label and group."""
    return [text for key, text in columns.items() if key.casefold() not in (*LABEL_COLUMNS, *GROUP_COLUMNS)]


def select_spectra(scans: list[Scan], headings: Sequence[Sequence[str]]) -> list[Scan]:
    """Drop the dark, reference and raw signals that were saved with a processed spectrum.

    ``headings`` holds each scan's name, followed by its unit. If there is no processed spectrum,
    reflectance is computed from the raw signals.
    """
    if len(scans) < 2:
        return scans
    roles = [_classify_heading(heading) for heading in headings]
    has_reference = "dark" in roles or "white" in roles
    if "processed" in roles:
        return [
            scan
            for scan, role in zip(scans, roles, strict=True)
            if role == "processed" or (role == "unknown" and not (has_reference and _is_in_counts(scan)))
        ]
    dark, white = ([s for s, r in zip(scans, roles, strict=True) if r == role] for role in ("dark", "white"))
    targets = [scan for scan, role in zip(scans, roles, strict=True) if role in ("raw", "unknown")]
    if not targets or len(white) != 1 or len(dark) > 1 or not _is_in_counts(white[0]):
        return scans
    if processed := [s for s, r in zip(scans, roles, strict=True) if r == "unknown" and not _is_in_counts(s)]:
        return processed
    if not all(np.array_equal(scan.wavelengths, white[0].wavelengths) for scan in scans):
        return targets
    offset = dark[0].values if dark else 0
    with np.errstate(all="ignore"):
        ratios = [(scan.values - offset) / (white[0].values - offset) for scan in targets]
    pairs = zip(targets, ratios, strict=True)
    return [replace(scan, values=ratio, quantity="reflectance", is_scaled=True) for scan, ratio in pairs]


def _classify_heading(heading: Sequence[str]) -> Role:
    for name in map(fold_text, heading):
        words = re.findall(r"[^\W\d_]+", _IGNORED_TEXT.sub(" ", name.replace("_", " ")))
        if words and all(re.fullmatch(f"{_DARK}|{_WHITE}", word) for word in words):
            return "dark" if any(re.fullmatch(_DARK, word) for word in words) else "white"
    text = fold_text(" ".join(heading))
    measurement = _detect_measurement(text)
    if measurement == "transmittance" or parse_quantity(text) != "not stated" or _PROCESSED.search(text):
        return "processed"
    return "raw" if measurement == "counts" or re.fullmatch(_SAMPLE, text.strip()) else "unknown"


@lru_cache(maxsize=256)
def _detect_measurement(heading: str) -> Literal["transmittance", "counts"] | None:
    text = fold_text(heading)
    if parse_quantity(text) != "not stated":
        return None
    if _TRANSMITTANCE.search(text):
        return "transmittance"
    return "counts" if _COUNTS.search(text) and "%" not in text else None


def _is_in_counts(scan: Scan) -> bool:
    return bool(np.mean(scan.values > _MAX_PERCENT) > 0.5)
