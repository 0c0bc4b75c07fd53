// The scale and the grades of the next measurements.

import { formatMessage } from "../../shared/messages.js";
import { createField } from "../dialogs.js";
import { h } from "../dom.js";

/** @import {SheetSettings} from "./sheet-api.js" */

const SCALE_SOURCES = ["stored", "dpi", "reference"];
const DEFAULT_GRADES = [1, 5, 10, 15];

/** @param {Record<string, string | number | boolean>} attributes */
const createNumberInput = (attributes) =>
  h("input", { type: "number", step: "any", min: 0.001, ...attributes });

export function createSettingsForm() {
  const options = SCALE_SOURCES.map((value) =>
    h("option", { value }, formatMessage(`measure.scale.${value}`)),
  );
  const sourceSelect = h("select", { onchange: showScaleField }, options);
  const dpiInput = createNumberInput({ required: true, max: 1e6 });
  const referenceInput = createNumberInput({ required: true, max: 1e6 });
  const dpiField = createField(formatMessage("measure.dpi"), dpiInput);
  const referenceField = createField(
    formatMessage("measure.reference"),
    referenceInput,
    formatMessage("measure.reference_hint"),
  );
  const gradeInputs = DEFAULT_GRADES.map((value, index) =>
    createNumberInput({
      value,
      max: 100,
      required: index === 0,
      "aria-label": formatMessage("measure.grade_start", { grade: index + 1 }),
    }),
  );
  const gradeSection = h(
    "details.small",
    h("summary", formatMessage("measure.grades")),
    h("p.muted", formatMessage("measure.grades_hint")),
    h("div.row.grade-inputs", gradeInputs),
  );
  const element = h(
    "form.card.stack-compact",
    h(
      "div.field-grid",
      createField(formatMessage("measure.scale_label"), sourceSelect),
      dpiField,
      referenceField,
    ),
    gradeSection,
  );
  element.addEventListener("submit", (event) => event.preventDefault());
  let isEdited = false;
  element.addEventListener("input", () => {
    isEdited = true;
    gradeInputs[0].setCustomValidity("");
  });

  function showScaleField() {
    dpiField.hidden = dpiInput.disabled = sourceSelect.value !== "dpi";
    referenceField.hidden = referenceInput.disabled = sourceSelect.value !== "reference";
  }

  /** @returns {SheetSettings | null} */
  function readSettings() {
    const grades = gradeInputs.filter((input) => input.value).map((input) => input.valueAsNumber);
    const isAscending = grades.every((grade, index) => index === 0 || grade > grades[index - 1]);
    gradeInputs[0].setCustomValidity(isAscending ? "" : formatMessage("measure.grades_order"));
    gradeSection.open ||= gradeInputs.some((input) => !input.validity.valid);
    if (!element.reportValidity()) return null;
    const [dpi, area] = [dpiInput, referenceInput].map((input) =>
      input.disabled ? null : input.valueAsNumber,
    );
    return { dpi, reference_cm2: area, grades };
  }

  /**
   * Fills the form, unless the user has changed it.
   * @param {SheetSettings} settings
   */
  function suggestSettings({ dpi, reference_cm2: area, grades }) {
    if (isEdited) return;
    sourceSelect.value = dpi ? "dpi" : area ? "reference" : "stored";
    dpiInput.value = String(dpi ?? "");
    referenceInput.value = String(area ?? "");
    for (const [index, input] of gradeInputs.entries()) input.value = String(grades[index] ?? "");
    showScaleField();
  }

  showScaleField();
  return { element, readSettings, suggestSettings };
}
