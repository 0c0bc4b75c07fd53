// Controls that several screens use.

import { formatMessage } from "../../shared/messages.js";
import { groupByName, normalizeName } from "../core/incidence.js";
import { createButton, h } from "../dom.js";
import { listRecords, saveRecord } from "../records.js";

export const MAX_NAME_LENGTH = 120;

/** Returns each field's name with its records. The field with the latest photo comes first. */
export const groupRecordsByField = () =>
  groupByName(listRecords(), ({ field }) => field).sort(
    ([, left], [, right]) => right[right.length - 1].createdAt - left[left.length - 1].createdAt,
  );

/**
 * Returns a text input that suggests the known fields, and the label that holds it.
 * @param {string} value
 */
export function createFieldInput(value) {
  const attributes = { value, list: "field-names", maxlength: MAX_NAME_LENGTH, autocomplete: "off" };
  const input = /** @type {HTMLInputElement} */ (h("input", { ...attributes, enterkeyhint: "done" }));
  const options = groupRecordsByField().map(([name]) => name && h("option", { value: name }));
  const element = h(
    "label.control",
    formatMessage("phone.field"),
    input,
    h("datalist", { id: "field-names" }, options),
  );
  return { element, input };
}

/**
 * Returns a labelled `select`.
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} selectedValue
 * @param {(value: string) => void} onChange
 */
export function createSelect(label, options, selectedValue, onChange) {
  const optionElements = options.map(([value, text]) =>
    h("option", { value, selected: value === selectedValue }, text),
  );
  const select = /** @type {HTMLSelectElement} */ (h("select", { "aria-label": label }, optionElements));
  select.addEventListener("change", () => onChange(select.value));
  return h("label.control", label, select);
}

/**
 * Shows a form at the bottom of the screen, and resolves with whether the user submitted it.
 * @param {string} title
 * @param {import("../../../web/static/js/types.js").Child[]} content
 * @param {string} submitLabel
 * @returns {Promise<boolean>}
 */
export function showDialog(title, content, submitLabel, submitSelector = ".primary") {
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-label": title }));
  const cancelButton = createButton("", () => dialog.close(), formatMessage("phone.cancel"));
  const submitButton = h(`button.button${submitSelector}`, { value: "submit" }, submitLabel);
  const heading = h("h2", { tabindex: -1, autofocus: true }, title); // a focused input would open the keyboard
  const body = h("div.stack.dialog-content", content);
  dialog.append(
    h("form", { method: "dialog" }, heading, body, h("div.button-row", cancelButton, submitButton)),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "submit");
    });
  });
}

/**
 * Asks for a field's name, and moves the records `ids` to that field. Returns the name, or null if cancelled.
 * @param {string} title
 * @param {string} presentName
 * @param {string[]} ids
 */
export async function showFieldDialog(title, presentName, ids) {
  const { element, input } = createFieldInput(presentName);
  if (!(await showDialog(title, [element], formatMessage("phone.save")))) return null;
  const field = normalizeName(input.value);
  await Promise.all(ids.map((id) => saveRecord(id, { field })));
  return field;
}

/** @param {number} count */
export const confirmDeletion = (count) =>
  showDialog(
    formatMessage("phone.delete.title", { count }),
    [h("p", formatMessage("phone.delete.warning"))],
    formatMessage("phone.delete"),
    ".danger",
  );
