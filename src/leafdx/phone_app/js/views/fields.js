// The incidence in each field.

import { formatDate, formatMessage, formatNumber, formatPercent } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { getNameKey, groupByName, summariseRecords } from "../core/incidence.js";
import { createButton, createEmptyState, h, setChildren } from "../dom.js";
import { model } from "../model.js";
import { preferences, updatePreferences } from "../preferences.js";
import { groupRecordsByField, showFieldDialog } from "./controls.js";
import { formatFieldName, formatTraitValue } from "./text.js";

/** @typedef {ReturnType<typeof summariseRecords>} Summary */

/** @param {Summary} summary */
function createShareBar({ diseasedCount, unansweredCount, healthyCount }) {
  const counts = Object.entries({
    diseased: diseasedCount,
    unanswered: unansweredCount,
    healthy: healthyCount,
  });
  const segments = counts.map(([tone, count]) => {
    const segment = h(`span.${tone}`);
    segment.style.flexGrow = String(count);
    return count > 0 && segment;
  });
  const legend = counts.map(([tone, count]) =>
    h("li", h(`span.swatch.${tone}`), formatMessage(`phone.fields.${tone}`, { count })),
  );
  return [h("div.share-bar", { "aria-hidden": "true" }, segments), h("ul.legend", legend)];
}

/**
 * @param {string[]} headings
 * @param {string[][]} rows
 */
const createTable = (headings, rows) =>
  h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((heading) => h("th", heading)),
      ),
    ),
    h(
      "tbody",
      rows.map((cells) =>
        h(
          "tr",
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );

/**
 * Returns null for a single day.
 * @param {PhotoRecord[]} records
 */
function createDayTable(records) {
  const days = groupByName(records, ({ takenAt }) => takenAt.slice(0, 10)).sort(([a], [b]) =>
    b.localeCompare(a),
  );
  const rows = days.map(([day, dayRecords]) => {
    const { photoCount, unansweredCount, incidence } = summariseRecords(dayRecords);
    return [
      formatDate(new Date(`${day}T12:00`), { dateStyle: "medium" }),
      `${formatNumber(photoCount - unansweredCount)} / ${formatNumber(photoCount)}`,
      incidence === null ? "–" : formatPercent(incidence),
    ];
  });
  const headings = ["day", "answered", "incidence"].map((name) =>
    formatMessage(`phone.fields.column.${name}`),
  );
  return rows.length > 1 ? createTable(headings, rows) : null;
}

/**
 * @param {Summary} summary
 * @param {PhotoRecord[]} records
 */
function createIncidence(summary, records) {
  const { incidence, low, high, diseases, unansweredCount } = summary;
  const headline =
    incidence === null
      ? formatMessage("phone.fields.no_answer")
      : formatMessage("phone.fields.incidence", { percent: formatPercent(incidence) });
  const diseaseRows = diseases.map((each) => [
    translateStarterText(each.name),
    formatNumber(each.count),
    formatPercent(each.incidence),
  ]);
  const headings = ["disease", "photos", "incidence"].map((name) =>
    formatMessage(`phone.fields.column.${name}`),
  );
  const range = { count: unansweredCount, low: formatPercent(low), high: formatPercent(high) };
  return [
    h("p.figure", headline),
    createShareBar(summary),
    incidence !== null && unansweredCount > 0 && h("p", formatMessage("phone.fields.range", range)),
    diseases.length > 0 && createTable(headings, diseaseRows),
    createDayTable(records),
  ];
}

/** @param {[string, PhotoRecord[]]} group */
function createFieldCard([field, records]) {
  const summary = summariseRecords(records);
  const { incidence, severity, traitMeans } = summary;
  async function renameField() {
    const ids = records.map(({ id }) => id);
    const name = await showFieldDialog(formatMessage("phone.fields.rename"), field, ids);
    if (name !== null && getNameKey(preferences.field) === getNameKey(field))
      updatePreferences({ field: name });
  }
  return h(
    "section.card.stack",
    h("h2", formatFieldName(field)),
    (model.classes.length > 0 || incidence !== null) && createIncidence(summary, records),
    severity !== null &&
      h("p", formatMessage("phone.fields.severity", { percent: formatPercent(severity, 1) })),
    traitMeans.map(({ name, mean }) =>
      h("p", formatMessage("phone.fields.trait", { name, mean: formatTraitValue(mean) })),
    ),
    h(
      "div.button-row",
      createButton("", renameField, formatMessage("phone.fields.rename")),
      h(
        "a.button",
        { href: `#results?${new URLSearchParams({ field })}` },
        formatMessage("phone.fields.show_photos"),
      ),
    ),
  );
}

export function createFieldsView() {
  const element = h("div.stack");
  function update() {
    const cards = groupRecordsByField().map(createFieldCard);
    if (!cards.length) {
      setChildren(
        element,
        createEmptyState("chart", formatMessage("phone.empty.title"), formatMessage("phone.empty.fields")),
      );
      return;
    }
    setChildren(
      element,
      h("h1", formatMessage("phone.fields.title")),
      model.classes.length > 0 &&
        !model.healthy_classes.length &&
        h("p.note", formatMessage("phone.fields.no_healthy_class")),
      cards,
      h("p.muted", formatMessage("phone.fields.definition")),
    );
  }
  update();
  return { element, update };
}
