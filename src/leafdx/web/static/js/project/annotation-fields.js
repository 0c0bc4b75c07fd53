// Form fields for an item's classes or measured values, and the requests that save them.

/** @import {Annotation, Child, Project} from "../types.js" */
/** @import {FormDialogOptions} from "../dialogs.js" */
import { formatMessage } from "../../shared/messages.js";
import { UserFacingError } from "../api.js";
import { createChoice, createField, createNameInput, showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { formatTraitValue } from "../results/result-description.js";

/** @typedef {{element: HTMLElement, readAnnotation: () => Promise<Annotation>}} AnnotationFields */
/** @typedef {{initial?: Annotation, suggestedName?: string, isMultiple?: boolean, isNew?: boolean}} FieldOptions */

/** @type {Annotation} */
export const EMPTY_ANNOTATION = { class_ids: [], values: {} };

/** @param {Annotation} annotation */
export const isAnnotated = ({ class_ids: classIds, values }) =>
  classIds.length + Object.keys(values).length > 0;

/**
 * Returns the body that gives `items` an annotation, and that fails if one is no longer as it was displayed.
 * @param {(Annotation & {id: number})[]} items
 * @param {Annotation} annotation
 */
export function buildAnnotationRequest(items, { class_ids, values }) {
  return {
    class_ids,
    values,
    items: items.map((item) => ({
      id: item.id,
      expected: { class_ids: item.class_ids, values: item.values },
    })),
  };
}

/**
 * Returns the current names of the annotation's classes, or its traits with their values.
 * @param {Project} project
 * @param {Annotation} annotation
 */
export function formatAnnotation({ state }, { class_ids: classIds, values }) {
  const names = state.classes.filter(({ id }) => classIds.includes(id)).map(({ name }) => name);
  const traits = state.traits
    .filter(({ id }) => id in values)
    .map(({ id, name }) => `${name} ${formatTraitValue(values[id])}`);
  return names.join(" + ") || traits.join(" · ");
}

/**
 * No class is preselected, except those of `initial` or the one named `suggestedName`.
 * @param {Project} project
 * @param {FieldOptions} options
 * @returns {AnnotationFields}
 */
function createClassFields(project, { initial = EMPTY_ANNOTATION, suggestedName = "", isMultiple, isNew }) {
  const { classes } = project.state;
  const suggested = classes.find(({ name }) => name.toLowerCase() === suggestedName.toLowerCase());
  const selectedIds = suggested ? [suggested.id] : initial.class_ids;
  const multipleToggle = h("input", { type: "checkbox", checked: isMultiple || selectedIds.length > 1 });
  const type = multipleToggle.checked ? "checkbox" : "radio";
  const classInputs = classes.map(({ id }) =>
    h("input", { type, name: "class", checked: selectedIds.includes(id) }),
  );
  const newClassInput = h("input", {
    type,
    name: "class",
    checked: isNew || !classes.length || (Boolean(suggestedName) && !suggested),
  });
  const nameInput = createNameInput(suggested ? "" : suggestedName);
  const nameField = createField(formatMessage("app.annotation.new_class_name"), nameInput);

  function updateInputs() {
    for (const input of [...classInputs, newClassInput])
      input.type = multipleToggle.checked ? "checkbox" : "radio";
    for (const [index, input] of classInputs.entries()) {
      input.disabled = multipleToggle.checked && classes[index].healthy;
      input.checked &&= !input.disabled;
    }
    nameInput.disabled = !newClassInput.checked;
    nameField.hidden = nameInput.disabled;
  }

  async function readAnnotation() {
    const classIds = classes.filter((_, index) => classInputs[index].checked).map(({ id }) => id);
    if (newClassInput.checked)
      classIds.push(...(await project.sendChange("POST", "/labels", { labels: [nameInput.value] }))[0]);
    if (!classIds.length) throw new UserFacingError(formatMessage("app.annotation.no_class"));
    return { class_ids: classIds, values: {} };
  }

  const choices = h(
    "div.choices",
    classes.map(({ name }, index) => createChoice(classInputs[index], name)),
    createChoice(newClassInput, formatMessage("app.annotation.new_class")),
  );
  const element = h(
    "div.stack",
    { onchange: updateInputs },
    h("fieldset", { hidden: !classes.length }, h("legend", formatMessage("app.annotation.class")), choices),
    nameField,
    h(
      "label.row.small",
      { hidden: !classes.length },
      multipleToggle,
      formatMessage("app.annotation.several"),
    ),
  );
  updateInputs();
  return { element, readAnnotation };
}

/**
 * @param {Project} project
 * @param {FieldOptions} [options]
 * @returns {AnnotationFields}
 */
export function createTraitFields({ state: { traits } }, { initial = EMPTY_ANNOTATION } = {}) {
  const inputs = traits.map(({ id }) =>
    h("input", { type: "text", inputmode: "decimal", autocomplete: "off", value: initial.values[id] }),
  );
  async function readAnnotation() {
    const texts = inputs.map(({ value }) => value.trim().replace(",", "."));
    const entries = traits.flatMap(({ id }, index) => (texts[index] ? [[id, Number(texts[index])]] : []));
    if (!entries.length || !entries.flat().every(Number.isFinite))
      throw new UserFacingError(formatMessage("app.annotation.no_value"));
    return { class_ids: [], values: Object.fromEntries(entries) };
  }
  const fields = traits.map(({ name }, index) => createField(name, inputs[index]));
  return {
    element: h(
      "div.stack",
      traits.length ? fields : h("p.notice", formatMessage("app.annotation.no_traits")),
    ),
    readAnnotation,
  };
}

/**
 * Asks for the classes or, in a project of traits, the measured values.
 * @param {Project} project
 * @param {FieldOptions & Omit<FormDialogOptions, "body" | "onSubmit"> & {header?: Child, onSubmit: (annotation: Annotation) => unknown}} options
 */
export function showAnnotationDialog(project, { header, onSubmit, ...options }) {
  const fields = (project.state.task === "traits" ? createTraitFields : createClassFields)(project, options);
  return showFormDialog({
    ...options,
    body: [header, fields.element],
    onSubmit: async () => onSubmit(await fields.readAnnotation()),
  });
}
