// A ZIP writer without compression. It only concatenates blobs, so photos are not read into memory.

/** @typedef {{path: string, content: Blob, checksum: number}} ZipEntry */

const VERSION = 20;
const UTF8_FLAG = 1 << 11;
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 ? 0xedb88320 : 0);
  return value;
});

/** @param {Uint8Array} bytes */
export function computeCrc32(bytes) {
  let checksum = -1;
  for (let i = 0; i < bytes.length; i++) checksum = CRC_TABLE[(checksum ^ bytes[i]) & 255] ^ (checksum >>> 8);
  return ~checksum >>> 0;
}

/** @param {number[]} values */
const encode16 = (...values) => values.flatMap((value) => [value & 255, (value >>> 8) & 255]);
/** @param {number[]} values */
const encode32 = (...values) => values.flatMap((value) => encode16(value, value >>> 16));

/**
 * @param {string} path
 * @param {string} text
 * @returns {ZipEntry}
 */
export function createTextEntry(path, text) {
  const bytes = new TextEncoder().encode(text);
  return { path, content: new Blob([bytes]), checksum: computeCrc32(bytes) };
}

/** @param {ZipEntry[]} entries Fewer than 65,536, and less than 4 GB in all. */
export function createZip(entries, date = new Date()) {
  const time = (date.getHours() << 11) | (date.getMinutes() << 5);
  const day = ((date.getFullYear() - 1980) << 9) | ((date.getMonth() + 1) << 5) | date.getDate();
  const members = [];
  const directoryEntries = [];
  let offset = 0;
  for (const { path, content, checksum } of entries) {
    const name = new TextEncoder().encode(path);
    const fields = [
      ...encode16(VERSION, UTF8_FLAG, 0, time, day),
      ...encode32(checksum, content.size, content.size),
      ...encode16(name.length, 0),
    ];
    const header = Uint8Array.of(...encode32(0x04034b50), ...fields, ...name);
    const location = [...encode16(0, 0, 0), ...encode32(0, offset)];
    members.push(header, content);
    directoryEntries.push(
      Uint8Array.of(...encode32(0x02014b50), ...encode16(VERSION), ...fields, ...location, ...name),
    );
    offset += header.length + content.size;
  }
  const directory = new Blob(directoryEntries);
  const counts = encode16(0, 0, entries.length, entries.length);
  const end = Uint8Array.of(...encode32(0x06054b50), ...counts, ...encode32(directory.size, offset), 0, 0);
  return new Blob([...members, directory, end], { type: "application/zip" });
}
