"""The scale of a picture, from its stored resolution or from a reference square."""

import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass

from PIL import ExifTags, Image

_PLACEHOLDER_DPI = (72, 96)
_MIN_DPI = 50
_EXPOSURE_TAGS = {
    ExifTags.Base[name] for name in ("ExposureTime", "FNumber", "FocalLength", "ISOSpeedRatings")
}
_SCANNER_FILE_SOURCES = (1, 2, b"\x01", b"\x02")
_SCANNER_NAME = re.compile(
    r"scan|\blide\b|pixma|imagerunner|\bmf[cp]?\b|\bm[fgpx]\d|epson|brother|xerox|kyocera|lexmark|fujitsu"
    r"|\bpfu\b|plustek|microtek|mustek|avision|bizhub|\bhp\b|hewlett",
    re.IGNORECASE,
)
_REMEDY = "give --dpi or --reference-cm2."


@dataclass(frozen=True)
class Scale:
    pixel_area_cm2: float | None
    description: str  # the source of the scale, or why there is none

    @classmethod
    def from_dpi(cls, dpi: float) -> Scale:
        return cls((2.54 / dpi) ** 2, f"Scale: {dpi:.0f} dpi.")


def read_stored_scale(content: bytes) -> Scale:
    """Return the scale that a scanner stored in the file ``content``."""
    with suppress(OSError, ValueError, TypeError, LookupError, ArithmeticError, SyntaxError):
        image = Image.open(io.BytesIO(content))
        dpi = math.sqrt(math.prod(map(float, image.info["dpi"])))
        if round(dpi) in _PLACEHOLDER_DPI:
            return Scale(None, f"No scale: the stored {dpi:.0f} dpi is a placeholder; {_REMEDY}")
        if _is_camera_photo(image.getexif()):
            return Scale(None, f"No scale: a camera's stored resolution is not one; {_REMEDY}")
        if _MIN_DPI <= dpi < math.inf:
            return Scale.from_dpi(round(dpi, 1))  # PNG and BMP store whole pixels per metre
    return Scale(None, f"No scale: the file stores no resolution; {_REMEDY}")


def compute_reference_scale(square_areas: list[int], reference_cm2: float) -> Scale:
    """Return the scale at which the squares, of ``square_areas`` pixels, each cover ``reference_cm2``."""
    if not square_areas:
        return Scale(None, "No scale: no reference square was found. It must be solid and touch nothing.")
    if max(square_areas) > 1.1 * min(square_areas):
        return Scale(None, f"No scale: any of {len(square_areas)} unequal squares could be the reference.")
    pixel_area = reference_cm2 * len(square_areas) / sum(square_areas)
    return Scale(pixel_area, f"Scale: a reference square of {reference_cm2:g} cm².")


def _is_camera_photo(exif: Image.Exif) -> bool:
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    if tags.get(ExifTags.Base.FileSource) in _SCANNER_FILE_SOURCES:
        return False
    device = " ".join(str(tags.get(tag, "")) for tag in (ExifTags.Base.Make, ExifTags.Base.Model))
    return bool(_EXPOSURE_TAGS & tags.keys() or (device.strip("\0 ") and not _SCANNER_NAME.search(device)))
