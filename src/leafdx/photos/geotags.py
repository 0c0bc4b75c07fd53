"""The position and capture time in a photo's EXIF data."""

import io
import re
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

from PIL import ExifTags, Image

from leafdx.data.positions import Position, create_position
from leafdx.data.samples import Sample
from leafdx.photos.decoding import DECODER_ERRORS, read_photo_bytes, select_formats
from leafdx.runtime.errors import UnreadableInputError

_GPS, _TAG = ExifTags.GPS, ExifTags.Base
_TIME_TAGS = (
    (_TAG.DateTimeOriginal, _TAG.OffsetTimeOriginal),
    (_TAG.DateTimeDigitized, _TAG.OffsetTimeDigitized),
)


def read_geotag(sample: Sample) -> tuple[Position | None, str]:
    """Return the position and the ISO 8601 capture time. Missing or malformed ones are None and ""."""
    position, taken_at = None, ""
    with suppress(UnreadableInputError, Image.DecompressionBombError, *DECODER_ERRORS):
        content = read_photo_bytes(sample)
        with closing(Image.open(io.BytesIO(content), formats=select_formats(content))) as photo:
            exif = photo.getexif()
            with suppress(*DECODER_ERRORS):
                position = _parse_position(exif.get_ifd(ExifTags.IFD.GPSInfo))
            taken_at = _parse_capture_time({**exif, **exif.get_ifd(ExifTags.IFD.Exif)})
    return position, taken_at


def _parse_position(tags: dict[int, Any]) -> Position | None:
    if _decode_text(tags.get(_GPS.GPSStatus, "")) == "V":  # "void": the receiver had no fix
        return None
    return create_position(
        _parse_angle(tags[_GPS.GPSLatitude], tags[_GPS.GPSLatitudeRef], {"N": 1, "S": -1}),
        _parse_angle(tags[_GPS.GPSLongitude], tags[_GPS.GPSLongitudeRef], {"E": 1, "W": -1}),
    )


def _parse_angle(value: Any, hemisphere: str | bytes, signs: dict[str, int]) -> float:
    """Convert degrees, minutes and seconds. Some cameras write 0/0 for unused minutes or seconds."""
    degrees, *fractions = map(float, value if isinstance(value, tuple) else (value,))
    fraction = sum(part / 60**power for power, part in enumerate(fractions, 1) if part > 0)
    return signs[_decode_text(hemisphere)[:1]] * (abs(degrees) + fraction)


def _parse_capture_time(tags: dict[int, Any]) -> str:
    for time_tag, offset_tag in _TIME_TAGS:
        numbers = re.findall(r"\d+", _decode_text(tags.get(time_tag, "")))
        offset = _decode_text(tags.get(offset_tag, ""))
        with suppress(ValueError):  # an unset clock is written as zeros or spaces
            taken_at = datetime.strptime(" ".join(numbers[:6]), "%Y %m %d %H %M %S").isoformat()
            return taken_at + (offset if re.fullmatch(r"[-+]\d\d:\d\d", offset) else "")
    return ""


def _decode_text(value: object) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ").upper()
