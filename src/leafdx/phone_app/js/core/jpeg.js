// The size, time and position in a JPEG file's header.

const APP1 = 0xe1;
const START_OF_SCAN = 0xda;
const FRAME_MARKERS = [0xc0, 0xc1, 0xc2];
const TAGS = { exifDirectory: 0x8769, gpsDirectory: 0x8825, time: 0x9003, timeOffset: 0x9011 };
const GPS_TAGS = { latitude: 2, longitude: 4 }; // the tag before each holds its hemisphere
const TYPE_SIZES = [0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8];
const textDecoder = new TextDecoder("latin1");

/** @param {Uint8Array} bytes */
const createView = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/**
 * Yields each segment before the image data, as a view of `bytes`. Other formats have none.
 * @param {Uint8Array} bytes
 */
function* iterateSegments(bytes) {
  if (bytes[0] !== 0xff || bytes[1] !== 0xd8) return;
  for (let offset = 2; bytes[offset] === 0xff && bytes[offset + 1] !== START_OF_SCAN;) {
    const end = offset + 2 + (bytes[offset + 2] << 8) + bytes[offset + 3];
    yield { marker: bytes[offset + 1], content: bytes.subarray(offset + 4, end) };
    offset = end;
  }
}

/**
 * Returns the size before any rotation, or null if `bytes` is no JPEG file.
 * @param {Uint8Array} bytes
 */
export function readJpegSize(bytes) {
  for (const { marker, content } of iterateSegments(bytes)) {
    if (FRAME_MARKERS.includes(marker) && content.length >= 5) {
      return { width: createView(content).getUint16(3), height: createView(content).getUint16(1) };
    }
  }
  return null;
}

/**
 * Returns the values of an EXIF directory by tag, as views of `tiff`. Truncated entries are omitted.
 * @param {Uint8Array} tiff
 * @param {Uint8Array | undefined} pointer The four bytes that hold the directory's offset.
 */
function readDirectory(tiff, pointer) {
  /** @type {Map<number, Uint8Array>} */
  const values = new Map();
  const view = createView(tiff);
  const isLittleEndian = tiff[0] === 0x49;
  const start = pointer?.length === 4 ? createView(pointer).getUint32(0, isLittleEndian) : tiff.length;
  if (start + 2 > tiff.length) return values;
  const end = Math.min(start + 2 + 12 * view.getUint16(start, isLittleEndian), tiff.length);
  for (let entry = start + 2; entry + 12 <= end; entry += 12) {
    const typeSize = TYPE_SIZES[view.getUint16(entry + 2, isLittleEndian)] ?? 4;
    const size = typeSize * view.getUint32(entry + 4, isLittleEndian);
    const offset = size > 4 ? view.getUint32(entry + 8, isLittleEndian) : entry + 8;
    values.set(view.getUint16(entry, isLittleEndian), tiff.subarray(offset, offset + size));
  }
  return values;
}

/**
 * @param {Uint8Array} bytes
 * @param {string} prefix
 */
const findApp1Segments = (bytes, prefix) =>
  [...iterateSegments(bytes)]
    .filter(
      ({ marker, content }) =>
        marker === APP1 && textDecoder.decode(content.subarray(0, 20)).startsWith(prefix),
    )
    .map(({ content }) => content);

/** @param {Uint8Array} bytes */
function readExif(bytes) {
  const tiff = findApp1Segments(bytes, "Exif")[0]?.subarray(6) ?? new Uint8Array();
  const root = readDirectory(tiff, tiff.subarray(4, 8));
  return {
    isLittleEndian: tiff[0] === 0x49,
    exif: readDirectory(tiff, root.get(TAGS.exifDirectory)),
    gps: readDirectory(tiff, root.get(TAGS.gpsDirectory)),
  };
}

/**
 * Returns the position and the ISO 8601 time of a photo. Each is null if it is missing or invalid.
 * @param {Uint8Array} bytes
 */
export function readGeotag(bytes) {
  const { isLittleEndian, exif, gps } = readExif(bytes);
  const [latitude, longitude] = Object.values(GPS_TAGS).map((tag) => {
    const rationals = gps.get(tag);
    if (rationals?.length !== 24) return Number.NaN;
    const readInteger = (/** @type {number} */ i) => createView(rationals).getUint32(4 * i, isLittleEndian);
    const degrees = [0, 1, 2].reduce(
      (sum, i) => sum + (readInteger(2 * i) / readInteger(2 * i + 1) || 0) / 60 ** i,
      0,
    );
    return /^[SW]/.test(textDecoder.decode(gps.get(tag - 1))) ? -degrees : degrees;
  });
  const isValid = Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 && (latitude || longitude);
  const [, date, time] =
    /^(\d{4}:\d\d:\d\d) (\d\d:\d\d:\d\d)/.exec(textDecoder.decode(exif.get(TAGS.time))) ?? [];
  const offset = /^[-+]\d\d:\d\d/.exec(textDecoder.decode(exif.get(TAGS.timeOffset)))?.[0] ?? "";
  const takenAt = `${date?.replaceAll(":", "-")}T${time}${offset}`;
  return {
    position: isValid ? { latitude, longitude } : null,
    takenAt: date && Date.parse(takenAt) > 0 ? takenAt : null,
  };
}

/**
 * Overwrites, in place, the GPS values in EXIF and each XMP packet that has any. The pixels do not change.
 * @param {Uint8Array} bytes
 */
export function erasePosition(bytes) {
  for (const value of readExif(bytes).gps.values()) value.fill(0);
  for (const packet of findApp1Segments(bytes, "http://ns.adobe.com")) {
    if (/latitude/i.test(textDecoder.decode(packet))) packet.fill(0);
  }
}
