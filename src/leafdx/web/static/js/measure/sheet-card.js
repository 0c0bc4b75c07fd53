// One sheet: a headline that opens onto its numbered leaves, its table and its actions.

import { formatMessage } from "../../shared/messages.js";
import { requestJson, requireUserFacingError, saveResponse, sendRequest } from "../api.js";
import { confirmDeletion, showToast } from "../dialogs.js";
import {
  createAsyncButton,
  createButton,
  createIcon,
  createProgressBar,
  h,
  setChildren,
  updateChildren,
} from "../dom.js";
import { createLeafTable, createScaleNotice, translateLeafNote } from "./leaf-table.js";
import { showMaskEditor } from "./mask-editor.js";
import { getImageUrl } from "./sheet-api.js";

/** @import {Box, Leaf, MeasureContext, Sheet, SheetSummary} from "./sheet-api.js" */

const LEAF_MARGIN = 0.25; // of a leaf's width and height, around it in the editor
const [MIN_STRIP_ASPECT, STAGGER_COUNT] = [4, 4];

/**
 * @param {Sheet} sheet
 * @param {Leaf} leaf
 * @returns {Box}
 */
function getEditorBox({ size: [width, height] }, { x0, y0, x1, y1 }) {
  const [xMargin, yMargin] = [x1 - x0, y1 - y0].map((length) => Math.ceil(LEAF_MARGIN * length));
  return [
    Math.max(x0 - xMargin, 0),
    Math.max(y0 - yMargin, 0),
    Math.min(x1 + xMargin, width),
    Math.min(y1 + yMargin, height),
  ];
}

/**
 * Returns the leaf's centre. The numbers of strips are staggered along them, so that they do not overlap.
 * @param {Leaf} leaf
 * @param {number} index
 */
function getNumberPosition({ x0, y0, x1, y1 }, index) {
  const [width, height] = [x1 - x0, y1 - y0];
  const fraction = ((index % STAGGER_COUNT) + 0.5) / STAGGER_COUNT;
  return [
    x0 + width * (width > MIN_STRIP_ASPECT * height ? fraction : 0.5),
    y0 + height * (height > MIN_STRIP_ASPECT * width ? fraction : 0.5),
  ];
}

/**
 * @param {string} apiPath
 * @param {Sheet} sheet
 * @param {Leaf[]} leaves
 * @param {(leaf: Leaf) => void} editLeaf
 */
function createSheetFigure(apiPath, sheet, leaves, editLeaf) {
  const [width, height] = sheet.size;
  const images = /** @type {const} */ (["picture", "overlay"]).map((layer) =>
    h("img", {
      class: layer,
      alt: "",
      width,
      height,
      src: getImageUrl(apiPath, sheet, layer, [0, 0, width, height]),
    }),
  );
  // The table has the same buttons for the keyboard.
  const numbers = leaves.map((leaf, index) => {
    const number = h("span.leaf-number", { onclick: () => editLeaf(leaf) }, String(leaf.leaf));
    const [x, y] = getNumberPosition(leaf, index);
    Object.assign(number.style, { left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` });
    return number;
  });
  const picture = h("div.sheet-picture", images, numbers);
  picture.style.setProperty("--aspect", String(width / height));
  return h("figure.stack-compact", picture, h("figcaption.small.muted", formatMessage("measure.legend")));
}

/**
 * @param {MeasureContext} context
 * @param {Sheet} sheet
 */
function createSheetActions({ apiPath, readSettings, refreshList }, sheet) {
  const { name, version } = sheet;
  const path = `${apiPath}/sheets/${sheet.id}`;
  /** @type {(method: string, suffix: string, body?: object) => Promise<unknown>} */
  const sendChange = (method, suffix, body) => requestJson(method, path + suffix, body).finally(refreshList);

  async function remeasureSheet() {
    const settings = readSettings();
    if (!settings) return;
    await sendChange("POST", "/measurement", { version, settings });
    showToast(formatMessage("measure.measured_again", { name }));
  }
  const discardCorrections = () =>
    confirmDeletion(
      formatMessage("measure.discard_title", { name }),
      formatMessage("measure.discard_text"),
      formatMessage("measure.discard"),
      () => sendChange("POST", "/measurement", { version, discard_corrections: true }),
    );
  const deleteSheet = () =>
    confirmDeletion(
      formatMessage("measure.delete_title", { name }),
      formatMessage("measure.delete_text"),
      formatMessage("measure.delete"),
      () => sendChange("DELETE", `?version=${version}`),
    );
  const downloadMask = async () => saveResponse(await sendRequest("GET", `${path}/mask`));
  return [
    sheet.size[0] > 0 && [
      createAsyncButton(remeasureSheet, formatMessage("measure.measure_again")),
      createAsyncButton(downloadMask, createIcon("download"), formatMessage("measure.download_mask")),
    ],
    sheet.is_corrected && createButton(".ghost", discardCorrections, formatMessage("measure.discard")),
    createButton(".ghost", deleteSheet, createIcon("trash"), formatMessage("measure.delete")),
  ];
}

/**
 * @param {MeasureContext} context
 * @param {Sheet} sheet
 */
function createSheetBody(context, sheet) {
  const leaves = sheet.rows.filter((row) => row.leaf !== null);
  const note = !leaves.length && h("p", translateLeafNote(sheet, sheet.rows[0]));
  if (!sheet.size[0]) return [note, h("footer.row", createSheetActions(context, sheet))];
  /** @param {Leaf} leaf */
  const editLeaf = (leaf) =>
    showMaskEditor(
      context,
      sheet,
      getEditorBox(sheet, leaf),
      formatMessage("measure.correct_leaf", { leaf: String(leaf.leaf) }),
    );
  const label = formatMessage("measure.correct_sheet");
  const editButton = createButton(
    ".primary",
    () => showMaskEditor(context, sheet, [0, 0, ...sheet.size], label),
    createIcon("edit"),
    label,
  );
  return [
    createSheetFigure(context.apiPath, sheet, leaves, editLeaf),
    note || [createScaleNotice(sheet), createLeafTable(sheet, leaves, editLeaf)],
    h("footer.row", editButton, createSheetActions(context, sheet)),
  ];
}

/** @param {SheetSummary} summary */
function createHeadline({ name, status, leaf_count: count, is_corrected: isCorrected, has_scale: hasScale }) {
  /** @type {(mark: string, key: string) => HTMLElement} */
  const createBadge = (mark, key) => h("span.status", { "data-mark": mark }, formatMessage(key));
  const title = formatMessage(
    status === "error" ? "measure.unreadable" : count ? "measure.leaf_count" : "measure.no_leaf",
    { count },
  );
  return [
    h(
      "span.grow",
      h(
        "span.headline",
        h("strong", title),
        isCorrected && createBadge("unknown", "measure.corrected"),
        status === "uncertain" && createBadge("uncertain", "measure.uncertain"),
        count > 0 && !hasScale && createBadge("uncertain", "measure.no_scale"),
      ),
      h("span.filename", name),
    ),
    createIcon("down"),
  ];
}

/**
 * The rows and pictures are requested when the card is opened, and again when the sheet's version changes.
 * @param {MeasureContext} context
 * @param {SheetSummary} initialSummary
 */
export function createSheetCard(context, initialSummary) {
  const [headline, body] = [h("summary"), h("div.result-body")];
  const element = h("details.card.result-card.sheet-card", { ontoggle: loadBody }, headline, body);
  let summary = initialSummary;
  let requestedVersion = -1;

  async function loadBody() {
    if (!element.open || requestedVersion === summary.version) return;
    const version = summary.version;
    requestedVersion = version;
    if (!body.hasChildNodes()) setChildren(body, createProgressBar(formatMessage("measure.loading")));
    try {
      const sheet = await requestJson("GET", `${context.apiPath}/sheets/${summary.id}`);
      if (requestedVersion === version) setChildren(body, createSheetBody(context, sheet));
    } catch (error) {
      requestedVersion = -1; // the next poll tries again
      setChildren(body, h("p.notice.error", { role: "alert" }, requireUserFacingError(error).message));
    }
  }

  /** @param {SheetSummary} latestSummary */
  function updateView(latestSummary) {
    summary = latestSummary;
    updateChildren(headline, summary, () => createHeadline(summary));
    loadBody();
    return element;
  }
  return { element, updateView };
}
