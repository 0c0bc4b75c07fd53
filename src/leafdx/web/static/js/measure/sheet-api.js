// The types and URLs of the measuring API.

/**
 * @typedef {[number, number, number, number]} Box x0, y0, x1 and y1, in pixels of the upright original.
 * @typedef {"background" | "leaf" | "lesion"} MaskLabel
 * @typedef {{label: MaskLabel, radius: number, only_on_leaves: boolean, points: [number, number][]}} Stroke
 * @typedef {{dpi: number | null, reference_cm2: number | null, grades: number[]}} SheetSettings
 */

/**
 * @typedef {object} Leaf A sheet without leaves has one row, whose `leaf` is null.
 * @property {number | null} leaf
 * @property {string} status
 * @property {number} x0
 * @property {number} y0
 * @property {number} x1
 * @property {number} y1
 * @property {number} leaf_area_px
 * @property {number | null} leaf_area_cm2
 * @property {number | null} hole_area_cm2
 * @property {number | null} lesion_area_cm2
 * @property {number | null} affected_percent
 * @property {number | null} lesion_count
 * @property {number | null} grade
 * @property {string} note
 */

/**
 * @typedef {object} Sheet
 * @property {number} id
 * @property {string} name
 * @property {number} version
 * @property {boolean} is_corrected
 * @property {[number, number]} size
 * @property {SheetSettings} settings
 * @property {number | null} pixel_area_cm2
 * @property {string} scale_note
 * @property {Leaf[]} rows
 */

/**
 * @typedef {object} SheetSummary
 * @property {number} id
 * @property {string} name
 * @property {number} version
 * @property {boolean} is_corrected
 * @property {string} status
 * @property {number} leaf_count
 * @property {boolean} has_scale
 * @property {string | null} model_digest
 */

/**
 * @typedef {{kept: string, mask_count: number, builtin_error: number, taught_error: number}} MaskSummary
 * @typedef {{digest: string, summary: MaskSummary, is_stale: boolean}} LearnedMasks
 * @typedef {{sheets: SheetSummary[], learned_masks: LearnedMasks | null}} SheetList
 */

/**
 * @typedef {object} MeasureContext What the parts of the tab share.
 * @property {string} apiPath
 * @property {() => SheetSettings | null} readSettings Returns null, and says why, if a field is invalid.
 * @property {() => Promise<void>} refreshList
 */

/**
 * @param {string} apiPath
 * @param {Sheet} sheet
 * @param {"picture" | "overlay"} layer
 * @param {Box} box
 */
export function getImageUrl(apiPath, sheet, layer, box) {
  const query = new URLSearchParams(box.map((value) => ["box", String(value)]));
  if (layer === "overlay") query.append("version", String(sheet.version));
  return `${apiPath}/sheets/${sheet.id}/images/${layer}?${query}`;
}
