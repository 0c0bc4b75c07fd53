// A table that scrolls within the page, with its header and first column in view.

import { formatMessage, formatNumber } from "../shared/messages.js";
import { h } from "./dom.js";

/** @typedef {{heading: string, isNumeric?: boolean}} Column */

/**
 * Returns a dash for a missing value.
 * @param {string | number | null | undefined} value
 */
export function formatDecimal(value, fractionDigits = 0) {
  if (typeof value !== "number") return value ?? "–";
  return formatNumber(value, {
    minimumFractionDigits: fractionDigits,
    maximumFractionDigits: fractionDigits,
  });
}

/**
 * @param {string} label
 * @param {Column[]} columns
 * @param {(string | Node)[][]} rows
 */
export function createDataTable(label, columns, rows) {
  /** @param {number} index */
  const getClass = (index) => (columns[index].isNumeric ? "numeric" : null);
  const header = columns.map(({ heading }, index) =>
    h("th", { scope: "col", class: getClass(index) }, heading),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell, index) => h("td", { class: getClass(index) }, cell)),
    ),
  );
  const table = h("table", h("thead", h("tr", header)), h("tbody", body));
  const scroller = h("div.data-table", { role: "region", "aria-label": label, tabindex: 0 }, table);
  const hint = h("p.small.muted", { hidden: true }, formatMessage("summary.scroll_hint"));
  new ResizeObserver(() => {
    hint.hidden = scroller.scrollWidth <= scroller.clientWidth;
  }).observe(scroller);
  return h("div.stack-compact", hint, scroller);
}
