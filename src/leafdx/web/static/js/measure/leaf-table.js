// A sheet's rows, and the text on its scale.

import { formatMessage } from "../../shared/messages.js";
import { loadTranslations } from "../../shared/result-text.js";
import { createDataTable, formatDecimal } from "../data-table.js";
import { createButton, createIcon, h } from "../dom.js";

/** @import {Leaf, Sheet} from "./sheet-api.js" */

const CENTIMETRES_PER_INCH = 2.54;
/** Each column's field and number of decimals. */
const COLUMNS = /** @type {const} */ ([
  ["affected_percent", 2],
  ["lesion_count", 0],
  ["grade", 0],
  ["leaf_area_cm2", 2],
  ["lesion_area_cm2", 2],
  ["hole_area_cm2", 2],
  ["leaf_area_px", 0],
]);
const noteSentences = await loadTranslations(new URL("../../messages/leaf-notes", import.meta.url));

/**
 * Returns a row's note in the page's language, without the sentence on the scale.
 * @param {Sheet} sheet
 * @param {Leaf} row
 */
export function translateLeafNote(sheet, row) {
  let note = row.note.replace(sheet.scale_note, "").trim();
  for (const [english, translation] of noteSentences) note = note.replace(english, translation);
  return note;
}

/** @param {Sheet} sheet */
export function createScaleNotice({ pixel_area_cm2: pixelArea, settings: { reference_cm2: area } }) {
  if (pixelArea === null) {
    return h("p.notice.warning", formatMessage(area ? "measure.no_reference" : "measure.no_resolution"));
  }
  const dpi = Math.round(CENTIMETRES_PER_INCH / Math.sqrt(pixelArea));
  return h(
    "p.small.muted",
    area
      ? formatMessage("measure.reference_scale", { area, dpi })
      : formatMessage("measure.dpi_scale", { dpi }),
  );
}

/**
 * @param {Sheet} sheet
 * @param {Leaf[]} leaves
 * @param {(leaf: Leaf) => void} editLeaf
 */
export function createLeafTable(sheet, leaves, editLeaf) {
  const fields = COLUMNS.filter(([name]) => name !== "leaf_area_px" || sheet.pixel_area_cm2 === null).filter(
    ([name]) => leaves.some((leaf) => leaf[name] !== null),
  );
  const columns = [
    { heading: formatMessage("measure.column.leaf") },
    ...fields.map(([name]) => ({ heading: formatMessage(`measure.column.${name}`), isNumeric: true })),
  ];
  const rows = leaves.map((leaf) => {
    const button = createButton(".ghost", () => editLeaf(leaf), String(leaf.leaf), createIcon("edit"));
    button.ariaLabel = button.title = formatMessage("measure.correct_leaf", { leaf: String(leaf.leaf) });
    return [button, ...fields.map(([name, digits]) => formatDecimal(leaf[name], digits))];
  });
  const leavesByNote = Map.groupBy(leaves, (leaf) => translateLeafNote(sheet, leaf));
  leavesByNote.delete("");
  const notes = [...leavesByNote].map(([note, members]) =>
    h(
      "li",
      formatMessage("measure.leaf_note", {
        count: members.length,
        leaves: members.map(({ leaf }) => String(leaf)),
        note,
      }),
    ),
  );
  return h(
    "div.stack-compact",
    createDataTable(sheet.name, columns, rows),
    notes.length > 0 && h("ul.bullets.small", notes),
  );
}
