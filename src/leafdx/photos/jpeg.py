"""Repair of a JPEG file that lacks only its end-of-image marker."""

import io
import re
import zlib

from PIL import Image

END_OF_IMAGE = b"\xff\xd9"
# A progressive scan header that ends at coefficient 63 with full precision. The group is the component id.
_FINAL_SCAN_HEADER = re.compile(rb"\xff\xda\x00\x08\x01(.).[\x01-\x3f]\x3f[\x00\x10]", re.DOTALL)
_PADDINGS = (b"\x00" * 16, b"\xa5" * 16)


def restore_end_marker(content: bytes) -> bytes | None:
    """Return ``content`` with an end-of-image marker, or None if image data is missing too.

    Given the marker, libjpeg fills missing blocks with grey and reports no error. The data is complete
    only if the pixels do not depend on the bytes that follow it, so two paddings are decoded and compared.
    """
    content = content.removesuffix(b"\xff")
    with Image.open(io.BytesIO(content), formats=["JPEG"]) as header:
        is_progressive = "progressive" in header.info
        if is_progressive and len(set(_FINAL_SCAN_HEADER.findall(content))) < len(header.getbands()):
            return None
    checksums = set()
    for padding in _PADDINGS:
        # libjpeg returns no row of a progressive file before it reads the marker.
        padded = content + padding + (END_OF_IMAGE if is_progressive else b"")
        try:
            with Image.open(io.BytesIO(padded), formats=["JPEG"]) as photo:
                checksums.add(zlib.crc32(photo.tobytes()))
        except OSError:
            return None
    return content + END_OF_IMAGE if len(checksums) == 1 else None
