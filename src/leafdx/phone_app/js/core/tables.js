// The CSV and GeoJSON exports. Their leading columns are those of `leafdx diagnose`.

import { formatLabel } from "./result.js";

const FORMULA_PREFIX = /^[=+\-@\t\r]/;
const PLAIN_NUMBER = /^[-+]?\d+(\.\d+)?$/;
const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel decodes UTF-8 as the system's legacy code page

/**
 * Returns the photo's path in an archive. The id makes it unique, since cameras reuse file names.
 * @param {PhotoRecord} record
 */
export const getPhotoPath = ({ id, name }) =>
  `photos/${id}-${[...name.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_")].slice(-50).join("")}`;

/**
 * A photo that awaits its diagnosis has the status "error", so that it counts as unanswered.
 * @param {PhotoRecord} record
 * @returns {Record<string, string | string[] | number | null>}
 */
export function createRow(record) {
  const { result, position, correction } = record;
  const bestMatch = result?.bestMatch ? formatLabel(result.bestMatch) : null;
  const traitCells = (result?.traits ?? []).flatMap(({ name, value, low, high }) => [
    [`predicted_${name}`, value],
    [`predicted_${name}_low`, low],
    [`predicted_${name}_high`, high],
  ]);
  return {
    input: record.name,
    status: result?.status ?? "error",
    diagnosis: result?.status === "ok" ? bestMatch : null,
    best_match: bestMatch,
    confidence: result?.confidence ?? null,
    alternatives: result?.alternatives ?? [],
    affected_percent: result?.affectedPercent ?? null,
    note: result?.issues.map(({ text }) => text).join(" ") ?? "The photo has not been diagnosed yet.",
    ...Object.fromEntries(traitCells),
    your_label: correction && formatLabel(correction),
    field: record.field,
    crop: record.crop,
    latitude: position?.latitude ?? null,
    longitude: position?.longitude ?? null,
    taken_at: record.takenAt,
    model: result?.modelId ?? null,
    photo: getPhotoPath(record),
  };
}

/**
 * Text that a spreadsheet would evaluate gets a leading apostrophe, which leafdx's readers remove.
 * @param {string | string[] | number | null} cell
 */
function formatCsvCell(cell) {
  if (cell === null || typeof cell === "number") return String(cell ?? "");
  const text = Array.isArray(cell) ? cell.join("; ") : cell;
  const escaped = FORMULA_PREFIX.test(text) && !PLAIN_NUMBER.test(text) ? `'${text}` : text;
  // Where the list separator is a semicolon, Excel starts a new cell after one, even within these quotes.
  const guarded = escaped.replace(/;(?=[\s"]*[=+\-@])/g, ";'");
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

/** @param {PhotoRecord[]} records At least one. */
export function formatCsv(records) {
  const rows = records.map(createRow);
  const header = [...new Set(rows.flatMap(Object.keys))];
  const lines = [header, ...rows.map((row) => header.map((name) => row[name] ?? null))].map((cells) =>
    cells.map(formatCsvCell),
  );
  return BYTE_ORDER_MARK + lines.map((cells) => `${cells.join(",")}\r\n`).join("");
}

/**
 * A photo without a position has a null geometry, as RFC 7946 allows.
 * @param {PhotoRecord[]} records
 */
export function formatGeoJson(records) {
  const features = records.map(createRow).map((properties) => {
    const coordinates = [properties.longitude, properties.latitude];
    const geometry = coordinates.includes(null) ? null : { type: "Point", coordinates };
    return JSON.stringify({ type: "Feature", geometry, properties });
  });
  return `{"type": "FeatureCollection", "features": [\n${features.join(",\n")}\n]}\n`;
}
