// The dialog in which the user names a photo's class.

import { formatMessage } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { getNameKey, normalizeName } from "../core/incidence.js";
import { isAllowedClass } from "../core/result.js";
import { h } from "../dom.js";
import { model } from "../model.js";
import { listRecords, saveRecord } from "../records.js";
import { MAX_NAME_LENGTH, showDialog } from "./controls.js";

/** Returns whether each of the model's classes, and each name in an earlier correction, is healthy. */
function listKnownClasses() {
  const corrections = listRecords().flatMap(({ correction }) => correction ?? []);
  return new Map([
    ...corrections.flatMap(({ classes, isHealthy }) =>
      classes.map((name) => /** @type {const} */ ([name, isHealthy])),
    ),
    ...model.classes.map((name) => /** @type {const} */ ([name, model.healthy_classes.includes(name)])),
  ]);
}

/**
 * Returns the names to offer: the present correction and the likeliest classes, then the rest of the crop's.
 * @param {PhotoRecord} record
 * @param {string[]} knownNames
 */
function listChoices({ correction, result, crop }, knownNames) {
  const likelyNames =
    result?.candidates.map(({ name }) => name).filter((name) => knownNames.includes(name)) ?? [];
  const addedNames = knownNames.filter((name) => !model.classes.includes(name));
  const cropNames = model.classes.filter((name) => isAllowedClass(model, crop, name));
  return [...new Set([...(correction?.classes ?? []), ...likelyNames, ...addedNames, ...cropNames])];
}

/** @param {PhotoRecord} record */
export async function showCorrectionDialog(record) {
  const knownClasses = listKnownClasses();
  const createInput = (/** @type {Record<string, string | number | boolean | undefined>} */ attributes) =>
    /** @type {HTMLInputElement} */ (h("input", attributes));
  const choices = listChoices(record, [...knownClasses.keys()]).map((value) =>
    createInput({ type: "checkbox", value, checked: record.correction?.classes.includes(value) }),
  );
  const nameInput = createInput({ maxlength: MAX_NAME_LENGTH, autocomplete: "off", autocapitalize: "none" });
  const healthyInput = createInput({ type: "checkbox" });
  const healthyChoice = h(
    "label.choice",
    { hidden: true },
    healthyInput,
    formatMessage("phone.correction.is_healthy"),
  );
  /** @param {HTMLInputElement | null} input A healthy class excludes every other one. */
  const clearConflicts = (input) => {
    const isHealthy = input ? knownClasses.get(input.value) : healthyInput.checked;
    for (const other of choices)
      other.checked &&= other === input || !(isHealthy || knownClasses.get(other.value));
  };
  for (const input of choices) input.addEventListener("change", () => input.checked && clearConflicts(input));
  healthyInput.addEventListener("change", () => clearConflicts(null));
  nameInput.addEventListener("input", () => {
    healthyChoice.hidden = !nameInput.value.trim();
    clearConflicts(null);
  });

  const content = [
    h("p.muted", formatMessage("phone.correction.advice")),
    choices.map((input) => h("label.choice", input, translateStarterText(input.value))),
    h("label.control", formatMessage("phone.correction.other"), nameInput),
    healthyChoice,
  ];
  if (!(await showDialog(formatMessage("phone.correction.title"), content, formatMessage("phone.save"))))
    return;

  const names = new Set(choices.filter((input) => input.checked).map((input) => input.value));
  const typedName = normalizeName(nameInput.value);
  const isTypedName = (/** @type {string} */ name) =>
    [name, translateStarterText(name)].map(getNameKey).includes(getNameKey(typedName));
  if (typedName) names.add([...knownClasses.keys()].find(isTypedName) ?? typedName);
  const classes = [...new Set([...model.classes, ...names])].filter((name) => names.has(name));
  const isHealthy = classes.every((name) => knownClasses.get(name) ?? healthyInput.checked);
  await saveRecord(record.id, { correction: classes.length ? { classes, isHealthy } : null });
}
