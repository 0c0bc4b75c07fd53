// The archive that `leafdx teach` and the web app import. `leafdx.inputs.phone_archive` reads it.

import { createRow, formatCsv, formatGeoJson, getPhotoPath } from "./tables.js";
import { createTextEntry, createZip } from "./zip.js";

const MAX_PART_BYTES = 250e6; // the web app accepts requests of 300 MB
const MAX_PART_PHOTO_COUNT = 5000;

/**
 * Splits `records` into the parts that each become one archive.
 * @param {PhotoRecord[]} records
 */
export function splitIntoParts(records) {
  /** @type {PhotoRecord[][]} */
  const parts = [];
  let size = Number.POSITIVE_INFINITY;
  for (const record of records) {
    if (size + record.size > MAX_PART_BYTES || parts.at(-1)?.length === MAX_PART_PHOTO_COUNT) {
      parts.push([]);
      size = 0;
    }
    parts.at(-1)?.push(record);
    size += record.size;
  }
  return parts;
}

/**
 * @param {PhotoRecord[]} records
 * @param {Blob[]} photos One for each record.
 */
export function createArchive(records, photos) {
  return createZip([
    createTextEntry("leafdx-phone.json", JSON.stringify({ format: 1, rows: records.map(createRow) })),
    createTextEntry("results.csv", formatCsv(records)),
    createTextEntry("results.geojson", formatGeoJson(records)),
    ...records.map((record, i) => ({
      path: getPhotoPath(record),
      content: photos[i],
      checksum: record.checksum,
    })),
  ]);
}
