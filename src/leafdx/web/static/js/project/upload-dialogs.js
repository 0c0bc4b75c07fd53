// The questions about an upload: its directory layout, and which table columns to learn.

/** @import {Kind, Upload} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { UserFacingError } from "../api.js";
import { createChoice, createField, createRadioGroup, showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { planUpload } from "../uploads/uploader.js";

/**
 * Returns a plan in which directories name the classes, or undefined if the user cancels.
 * @param {Upload[]} uploads
 * @param {Kind} kind
 */
export async function planClassUpload(uploads, kind) {
  const plan = await planUpload(uploads, kind, { classes: true });
  if (!plan.question) return plan;
  const options = Object.entries(plan.question).map(([layout, names]) => [
    layout,
    formatMessage(`app.layout.option.${layout}`),
    formatMessage("app.layout.result", { names: names.join(", ") }),
  ]);
  const values = await showFormDialog({
    title: formatMessage("app.layout.title"),
    body: [
      h("p.muted", formatMessage("app.layout.text")),
      createRadioGroup(formatMessage("app.layout.legend"), "layout", options),
    ],
    submitLabel: formatMessage("app.action.add"),
  });
  return values ? planUpload(uploads, kind, { classes: true, layout: values.layout }) : undefined;
}

/**
 * @param {string[]} columns
 * @returns {Promise<string | undefined>}
 */
export function askLabelColumn(columns) {
  // No default selection: an ID column would create a class for every row.
  const select = h(
    "select",
    { required: true },
    h("option", { value: "" }, formatMessage("app.label_column.placeholder")),
    columns.map((name) => h("option", { value: name }, name)),
  );
  return showFormDialog({
    title: formatMessage("app.label_column.title"),
    body: [
      h("p.muted", formatMessage("app.label_column.text")),
      createField(formatMessage("app.label_column.field"), select),
    ],
    submitLabel: formatMessage("app.label_column.submit"),
    onSubmit: () => select.value,
  });
}

/**
 * @param {string[]} columns
 * @returns {Promise<string[] | undefined>}
 */
export function askTraitColumns(columns) {
  const inputs = columns.map(() => h("input", { type: "checkbox" }));
  return showFormDialog({
    title: formatMessage("app.trait_columns.title"),
    body: [
      h("p.muted", formatMessage("app.trait_columns.text")),
      h(
        "div.choices",
        columns.map((name, index) => createChoice(inputs[index], name)),
      ),
    ],
    submitLabel: formatMessage("app.trait_columns.submit"),
    onSubmit() {
      const selected = columns.filter((_, index) => inputs[index].checked);
      if (!selected.length) throw new UserFacingError(formatMessage("app.trait_columns.none"));
      return selected;
    },
  });
}
