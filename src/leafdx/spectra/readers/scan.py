"""The type that every reader yields."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from leafdx.data.samples import Quantity, Spectrum
from leafdx.runtime.errors import UnreadableInputError
from leafdx.spectra.readers.axis import AxisUnit, WavelengthAxis

NON_WAVELENGTH_AXIS_MESSAGE = (
    "The file's axis is not wavelength or wavenumber: it may hold a chromatogram, or a Raman or a mass "
    "spectrum. Use a near-infrared scan, saved in nm or 1/cm."
)


class NoSpectraError(UnreadableInputError):
    """The file is valid but holds no spectra: it may be prose or a list of photos."""


@dataclass(frozen=True, slots=True, eq=False)
class Scan(Spectrum):
    """A spectrum as read from a file, before percent conversion and validation."""

    is_scaled: bool = False  # the file states the scale, so the values are not in percent
    columns: dict[str, str] = field(default_factory=dict)
    error: str = ""  # why this spectrum is unusable
    is_finite: bool = False  # every value is known to be finite


@lru_cache(maxsize=256)
def parse_quantity(text: str) -> Quantity:
    """Return the quantity that a heading or a unit names, if it names exactly one."""
    text = text.casefold()
    absorbance = re.search(r"absorb|(?<![a-z])abs(?![a-z])|log\w* ?\(? ?1 ?/ ?r", text)
    reflectance = re.search(r"r[eé]fle[cktx]|rifletta|(?<![a-z])refl(?![a-z])|% ?r(?![a-z])", text)
    if bool(absorbance) == bool(reflectance) or "transmi" in text:
        return "not stated"
    return "absorbance" if absorbance else "reflectance"


def convert_to_fraction(transmittance: np.ndarray, *, has_percent_sign: bool = False) -> np.ndarray:
    """Return ``transmittance``, which files give in percent or as a fraction, as a fraction.

    ``has_percent_sign`` refers to the heading; cells with a percent sign are already fractions.
    """
    is_percent = (transmittance > 1.5).any() if has_percent_sign else np.mean(transmittance > 2) > 0.5
    return transmittance / 100 if is_percent else transmittance


def create_scan(
    positions: np.ndarray,
    unit: AxisUnit | None,
    values: np.ndarray,
    quantity: Quantity,
    instrument: str = "",
    *,
    is_scaled: bool = False,
    notes: tuple[str, ...] = (),
    **columns: str,
) -> Scan:
    """Create a scan from arrays of shape (band_count,). ``instrument`` and non-empty ``columns`` are kept."""
    if len(positions) != len(values):
        raise ValueError(f"{len(values)} values for {len(positions)} wavelengths")
    axis = WavelengthAxis(positions, unit)
    instrument = " ".join(instrument.split())
    columns = {name: text for name, text in {**columns, "instrument": instrument}.items() if text}
    return Scan(axis.wavelengths, axis.sort_values(values), quantity, instrument, notes, is_scaled, columns)
