// The list of results, newest first, of all fields or of one.

import { formatMessage } from "../../shared/messages.js";
import { getNameKey } from "../core/incidence.js";
import { createButton, createEmptyState, createIcon, h, setChildren } from "../dom.js";
import { isUnsaved, listRecords, readAttachment } from "../records.js";
import { describeRecord, formatFieldName, formatTime } from "./text.js";

const PAGE_SIZE = 30;

/** @param {PhotoRecord} record */
function createRow(record) {
  const { tone, iconName, headline, caption } = describeRecord(record);
  const image = /** @type {HTMLImageElement} */ (h("img", { alt: "" }));
  image.addEventListener("load", () => URL.revokeObjectURL(image.src));
  if (record.result) {
    readAttachment("thumbnails", record.id).then((blob) => {
      if (blob) image.src = URL.createObjectURL(blob);
    });
  }
  const text = h(
    "span.row-text",
    h("strong", createIcon(iconName), headline),
    caption && h("span", caption),
    h("span.muted", `${formatFieldName(record.field)} · ${formatTime(record.takenAt)}`),
    isUnsaved(record.id) && record.result && h("span.unsaved", formatMessage("phone.storage.unsaved")),
  );
  return h("li", h(`a.result-row.${tone}`, { href: `#result?id=${record.id}` }, image, text));
}

/** @param {URLSearchParams} parameters */
export function createResultsView(parameters) {
  const field = parameters.get("field");
  const [heading, progress, list, footer] = [h("h1"), h("p.progress"), h("ul.result-list"), h("div.stack")];
  let rowLimit = PAGE_SIZE;
  /** @type {Map<string, {key: string, row: HTMLElement}>} */
  const rows = new Map();

  /** @param {PhotoRecord} record */
  function getRow(record) {
    const key = JSON.stringify([
      record.result,
      record.correction,
      record.field,
      record.result && isUnsaved(record.id),
    ]);
    if (rows.get(record.id)?.key !== key) rows.set(record.id, { key, row: createRow(record) });
    return /** @type {HTMLElement} */ (rows.get(record.id)?.row);
  }

  function showMoreRows() {
    rowLimit += PAGE_SIZE;
    update();
  }

  function update() {
    const records = listRecords().filter(
      (record) => field === null || getNameKey(record.field) === getNameKey(field),
    );
    const countText = formatMessage("phone.photo_count", { count: records.length });
    const pendingCount = records.filter(({ result }) => !result).length;
    setChildren(heading, field === null ? countText : `${formatFieldName(field)} · ${countText}`);
    setChildren(
      progress,
      pendingCount > 0 && formatMessage("phone.results.pending", { count: pendingCount }),
    );
    // Unchanged rows stay attached, so that an update does not interrupt a tap.
    const visibleRows = records.slice(-rowLimit).reverse().map(getRow);
    for (const row of [...list.children])
      if (!visibleRows.includes(/** @type {HTMLElement} */ (row))) row.remove();
    for (const [index, row] of visibleRows.entries()) {
      if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    }
    heading.hidden = !records.length;
    setChildren(
      footer,
      !records.length &&
        createEmptyState("photos", formatMessage("phone.empty.title"), formatMessage("phone.empty.results")),
      records.length > rowLimit && createButton("", showMoreRows, formatMessage("phone.results.more")),
    );
  }

  update();
  return { element: h("div.stack", heading, progress, list, footer), update };
}
