// Dialogs, form fields and toasts.

/** @import {Child} from "./types.js" */
import { formatMessage } from "../shared/messages.js";
import { requireUserFacingError, UserFacingError } from "./api.js";
import { createButton, h, setChildren } from "./dom.js";

const toastContainer = /** @type {HTMLElement} */ (document.getElementById("toasts"));

export const clearToasts = () => setChildren(toastContainer);

/** @param {string} message */
export function showToast(message, isError = false) {
  /** @type {HTMLElement} */
  const toast = h(isError ? "p.toast.error" : "p.toast", { onclick: () => toast.remove() }, message);
  setChildren(toastContainer, toast);
  setTimeout(() => toast.remove(), isError ? 12_000 : 3500);
}

/**
 * Announces `message` to screen readers only.
 * @param {string} message
 */
export function announceMessage(message) {
  setChildren(toastContainer, h("p.visually-hidden", message));
}

// Display any UserFacingError that an event handler does not catch.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof UserFacingError)) return;
  event.preventDefault();
  showToast(event.reason.message, true);
});

/**
 * @typedef {object} FormDialogOptions
 * @property {string} title
 * @property {Child} body
 * @property {string} submitLabel
 * @property {boolean} [isDestructive]
 * @property {(values: Record<string, string>) => unknown} [onSubmit] A UserFacingError keeps the form open.
 * @property {() => unknown} [onDelete] Adds a Delete button, which closes the dialog first.
 */

/**
 * Shows a modal form. Resolves to the return value of `onSubmit`, or to undefined on cancellation.
 * @param {FormDialogOptions} options
 * @returns {Promise<any>}
 */
export function showFormDialog({
  title,
  body,
  submitLabel,
  isDestructive,
  onSubmit = (values) => values,
  onDelete,
}) {
  const { promise, resolve } = Promise.withResolvers();
  const errorNotice = h("p.notice.error.pre-wrap", { role: "alert", hidden: true });
  const submitButton = h(isDestructive ? "button.button.danger" : "button.button.primary", submitLabel);
  const cancelButton = createButton("", () => dialog.close(), formatMessage("app.action.cancel"));
  cancelButton.autofocus = Boolean(isDestructive);

  /** @param {SubmitEvent} event */
  async function handleSubmit(event) {
    event.preventDefault();
    submitButton.disabled = true;
    try {
      const values = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
      resolve((await onSubmit(values)) ?? true);
      dialog.close();
    } catch (error) {
      setChildren(errorNotice, requireUserFacingError(error).message).hidden = false;
    } finally {
      submitButton.disabled = false;
    }
  }

  function handleDelete() {
    dialog.close();
    return onDelete?.();
  }

  function handleClose() {
    dialog.remove();
    resolve(undefined);
  }

  const deleteButton =
    onDelete && h("span.grow", createButton(".ghost", handleDelete, formatMessage("app.action.delete")));
  const actions = h("div.row.actions", deleteButton, cancelButton, submitButton);
  const form = h("form.stack", { onsubmit: handleSubmit }, h("h2", title), body, errorNotice, actions);
  const dialog = h("dialog", { "aria-label": title, onclose: handleClose }, form);
  document.body.append(dialog);
  dialog.showModal();
  return promise;
}

/**
 * Confirms an irreversible action. Resolves to a truthy value if it was performed.
 * @param {string} title
 * @param {string} text
 * @param {string} submitLabel
 * @param {() => unknown} onSubmit
 */
export function confirmDeletion(title, text, submitLabel, onSubmit) {
  return showFormDialog({ title, body: h("p", text), submitLabel, isDestructive: true, onSubmit });
}

/**
 * @param {string} label
 * @param {Child} control
 * @param {Child} [hint]
 */
export function createField(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("span.small.muted", hint));
}

export function createNameInput(value = "", placeholder = "") {
  return h("input", {
    type: "text",
    name: "name",
    required: true,
    maxlength: 120,
    autocomplete: "off",
    value,
    placeholder,
  });
}

/**
 * Returns a label around a radio button or a checkbox.
 * @param {HTMLInputElement} input
 * @param {string} title
 * @param {string} [hint]
 */
export function createChoice(input, title, hint) {
  return h("label.choice", input, h("span", h("strong", title), hint && h("span.small.muted", hint)));
}

/**
 * @param {string} legend
 * @param {string} name
 * @param {string[][]} options Each is a value, a title and a hint.
 * @param {string} [selectedValue]
 */
export function createRadioGroup(legend, name, options, selectedValue) {
  const choices = options.map(([value, title, hint]) =>
    createChoice(
      h("input", { type: "radio", name, value, required: true, checked: value === selectedValue }),
      title,
      hint,
    ),
  );
  return h("fieldset.stack-compact", h("legend", legend), choices);
}
