// The options of a summary: its grouping, its time column and its healthy classes.

import { formatMessage } from "../../shared/messages.js";
import { createChoice, createField } from "../dialogs.js";
import { h, updateChildren } from "../dom.js";

/** @typedef {{name: string, examples: string[]}} GroupingColumn */

const DATE_ORDERS = ["dmy", "mdy", "ymd"];

/**
 * Returns the heading of a column. Those that leafdx derives are translated.
 * @param {string} name
 */
export function formatColumnName(name) {
  const level = name.match(/^folder_(\d)$/)?.[1];
  if (level) return formatMessage("summary.folder_level", { level });
  return ["folder", "table", "taken_at"].includes(name) ? formatMessage(`summary.derived.${name}`) : name;
}

/**
 * @param {string} name
 * @param {string} value
 * @param {boolean} checked
 * @param {string} title
 * @param {string} [hint]
 */
export function createCheckbox(name, value, checked, title, hint) {
  return createChoice(h("input", { type: "checkbox", name, value, checked }), title, hint);
}

/**
 * @param {string} name
 * @param {string} emptyKey The message of the first option, which has no value.
 * @param {[string, string][]} options Values and their titles.
 * @param {FormData} previous
 */
function createSelect(name, emptyKey, options, previous) {
  const createOption = (/** @type {string[]} */ [value, title]) =>
    h("option", { value, selected: previous.get(name) === value }, title);
  return h("select", { name }, [["", formatMessage(emptyKey)], ...options].map(createOption));
}

/**
 * @param {GroupingColumn[]} columns
 * @param {FormData} previous The choices to keep.
 */
function createColumnFields(columns, previous) {
  if (!columns.length) return h("p.small.muted", formatMessage("summary.no_columns"));
  const groupChoices = columns.map(({ name, examples }) =>
    createCheckbox(
      "by",
      name,
      previous.getAll("by").includes(name),
      formatColumnName(name),
      examples.join(", "),
    ),
  );
  /** @type {[string, string][]} */
  const options = columns.map(({ name, examples }) => [name, `${formatColumnName(name)} (${examples[0]})`]);
  /** @type {[string, string][]} */
  const orders = DATE_ORDERS.map((order) => [order, formatMessage(`summary.date_order.${order}`)]);
  return [
    h("fieldset", h("legend", formatMessage("summary.group_by")), h("div.choice-grid", groupChoices)),
    h(
      "div.field-grid",
      createField(formatMessage("summary.time"), createSelect("time", "summary.no_time", options, previous)),
      createField(
        formatMessage("summary.date_order_label"),
        createSelect("date_order", "summary.automatic", orders, previous),
      ),
      createField(
        formatMessage("summary.plant_column"),
        createSelect("plant_column", "summary.automatic", options, previous),
      ),
    ),
  ];
}

export function createOptionsForm() {
  const [columnFields, healthyFields] = [h("div.stack"), h("div", { hidden: true })];
  const element = h("form.stack", columnFields, healthyFields);

  /** @param {GroupingColumn[]} columns */
  const showColumns = (columns) =>
    updateChildren(columnFields, columns, () => createColumnFields(columns, new FormData(element)));

  /**
   * @param {string[]} classes
   * @param {string[]} healthyClasses
   */
  function showClasses(classes, healthyClasses) {
    const createChoice = (/** @type {string} */ name) =>
      createCheckbox("healthy_class", name, healthyClasses.includes(name), name);
    updateChildren(healthyFields, classes, () =>
      h(
        "details",
        { open: !healthyClasses.length },
        h("summary", formatMessage("summary.healthy_classes")),
        h("div.choice-grid", classes.map(createChoice)),
      ),
    );
    healthyFields.hidden = !classes.length;
  }

  /** Returns the API's fields. The time column is never a grouping column too. */
  function readOptions() {
    const values = new FormData(element);
    const getValues = (/** @type {string} */ name) => values.getAll(name).map(String).filter(Boolean);
    const time = getValues("time");
    const by = getValues("by").filter((name) => !time.includes(name));
    return {
      by,
      time,
      date_order: getValues("date_order"),
      plant_column: getValues("plant_column"),
      healthy_class: getValues("healthy_class"),
    };
  }
  return { element, showColumns, showClasses, readOptions };
}
