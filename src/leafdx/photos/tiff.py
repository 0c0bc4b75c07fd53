"""RGB TIFF files with more than 8 bits a sample, which Pillow truncates (16 bits) or rejects (floats).

Pillow parses the tags and decompresses each strip or tile. This module interprets the resulting bytes.
"""

import io
from itertools import product

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from leafdx.photos.bit_depth import scale_to_8_bits

_Tag = ExifTags.Base
_PHOTOMETRIC_RGB = 2
_UNCOMPRESSED = 1
_DTYPE_KINDS = {1: "u", 2: "i", 3: "f"}  # by SampleFormat
_ALPHA_MODES = {1: "RGBa", 2: "RGBA"}  # by ExtraSamples; any other extra channel is dropped
_HORIZONTAL_PREDICTOR, _FLOAT_PREDICTOR = 2, 3


class HighDepthTiff:
    """The first image of a TIFF file. The constructor reads the tags only."""

    def __init__(self, content: bytes) -> None:
        self._content = memoryview(content)
        self.tags = TiffImagePlugin.ImageFileDirectory_v2(content[: 16 if content[2] == 43 else 8])
        stream = io.BytesIO(content)
        stream.seek(self.tags.next)
        self.tags.load(stream)
        self.size = self.tags[_Tag.ImageWidth], self.tags[_Tag.ImageLength]
        self._bit_count = self.tags.get(_Tag.BitsPerSample, (1,))[0]
        self._channel_count = self.tags.get(_Tag.SamplesPerPixel, 1)

    def is_supported(self) -> bool:
        """Return False for the layouts that are left to Pillow."""
        is_rgb = self.tags.get(_Tag.PhotometricInterpretation) == _PHOTOMETRIC_RGB
        return is_rgb and 3 <= self._channel_count <= 8 and self._bit_count in (10, 12, 14, 16, 32, 64)

    def decode_image(self) -> Image.Image:
        """Return the 8-bit image, with its ICC profile in ``info``. Orientation is not applied."""
        mode = "RGB"
        if self._channel_count > 3:
            mode = _ALPHA_MODES.get(self.tags.get(_Tag.ExtraSamples, (2,))[0], "RGB")
        image = scale_to_8_bits(self._read_samples()[..., : len(mode)], mode)
        image = image.convert("RGBA") if mode == "RGBa" else image
        image.info["icc_profile"] = self.tags.get(_Tag.InterColorProfile)
        return image

    def _read_samples(self) -> np.ndarray:
        tags, (width, height) = self.tags, self.size
        is_tiled = _Tag.TileOffsets in tags
        segment_width = tags[_Tag.TileWidth] if is_tiled else width
        segment_height = tags[_Tag.TileLength] if is_tiled else tags.get(_Tag.RowsPerStrip, height)
        segment_depth = 1 if tags.get(_Tag.PlanarConfiguration) == 2 else self._channel_count
        origins = product(
            range(0, self._channel_count, segment_depth),
            range(0, height, segment_height),
            range(0, width, segment_width),
        )
        offsets = tags[_Tag.TileOffsets if is_tiled else _Tag.StripOffsets]
        byte_counts = tags[_Tag.TileByteCounts if is_tiled else _Tag.StripByteCounts]
        kind = _DTYPE_KINDS[tags.get(_Tag.SampleFormat, (1,))[0]]
        dtype = np.dtype(f"{kind}{max(2, self._bit_count // 8)}")
        samples = np.empty((height, width, self._channel_count), dtype)
        for (channel, top, left), offset, byte_count in zip(origins, offsets, byte_counts, strict=True):
            shape = (segment_height if is_tiled else min(segment_height, height - top), segment_width)
            compressed = self._content[offset : offset + byte_count]
            segment = self._decode_segment(compressed, (*shape, segment_depth), dtype)
            target = samples[top : top + shape[0], left : left + shape[1], channel : channel + segment_depth]
            target[:] = segment[: height - top, : width - left]
        return samples

    def _decode_segment(self, compressed: memoryview, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        row_count, width, depth = shape
        rows = self._decompress_rows(compressed, row_count, -(-width * depth * self._bit_count // 8))
        if self._bit_count < 16:  # packed, most significant bit first
            bits = np.unpackbits(rows, axis=1, count=width * depth * self._bit_count).reshape(*shape, -1)
            return bits @ (1 << np.arange(self._bit_count, dtype=np.uint16)[::-1])
        predictor = self.tags.get(_Tag.Predictor)
        if predictor == _FLOAT_PREDICTOR:  # differenced byte planes, most significant first
            planes = rows.reshape(row_count, -1, depth).cumsum(axis=1, dtype=np.uint8)
            interleaved = planes.reshape(row_count, dtype.itemsize, -1).transpose(0, 2, 1).copy()
            return interleaved.view(dtype.newbyteorder(">")).reshape(shape)
        unsigned = np.dtype(f"u{dtype.itemsize}")
        words = rows.view(unsigned.newbyteorder("<" if self.tags.prefix == b"II" else ">")).reshape(shape)
        if predictor == _HORIZONTAL_PREDICTOR:
            words = words.cumsum(axis=1, dtype=unsigned)
        return words.astype(unsigned, copy=False).view(dtype)

    def _decompress_rows(self, compressed: memoryview, row_count: int, row_byte_count: int) -> np.ndarray:
        """Wrap ``compressed`` as an 8-bit greyscale TIFF, so that Pillow's codecs return its raw bytes."""
        compression = self.tags.get(_Tag.Compression, _UNCOMPRESSED)
        if compression == _UNCOMPRESSED:
            return np.frombuffer(compressed, np.uint8, row_count * row_byte_count).reshape(row_count, -1)
        wrapper = TiffImagePlugin.ImageFileDirectory_v2()
        wrapper.update(
            {
                _Tag.ImageWidth: row_byte_count,
                _Tag.ImageLength: row_count,
                _Tag.BitsPerSample: 8,
                _Tag.Compression: compression,
                _Tag.PhotometricInterpretation: 1,
                _Tag.StripOffsets: 0,  # `save` adds the length of the directory
                _Tag.RowsPerStrip: row_count,
                _Tag.StripByteCounts: len(compressed),
            }
        )
        stream = io.BytesIO()
        wrapper.save(stream)
        stream.write(compressed)
        with Image.open(stream, formats=["TIFF"]) as image:
            return np.asarray(image)


def open_high_depth_tiff(content: bytes) -> HighDepthTiff | None:
    """Return None if ``content`` is not a TIFF file that needs this module."""
    if not content.startswith((b"II*\0", b"MM\0*", b"II+\0")):
        return None
    tiff = HighDepthTiff(content)
    return tiff if tiff.is_supported() else None
