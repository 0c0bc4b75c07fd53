// The dialogs that edit, merge and delete a class.

/** @import {ClassFields, Project, ProjectClass} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { requireUserFacingError, UserFacingError } from "../api.js";
import { confirmDeletion, createChoice, createField, createNameInput, showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";

const FIELD_NAMES = /** @type {const} */ (["name", "notes", "advice", "healthy"]);

/**
 * @param {Project} project
 * @param {ProjectClass} projectClass
 */
function confirmClassDeletion(project, { id, name, examples }) {
  const text = formatMessage(examples ? "app.class.delete_text_with_examples" : "app.class.delete_text", {
    count: examples,
  });
  return confirmDeletion(
    formatMessage("app.class.delete_title", { name }),
    text,
    formatMessage("app.class.delete"),
    () => project.sendChange("DELETE", `/classes/${id}`),
  );
}

/**
 * @param {Project} project
 * @param {ProjectClass} projectClass
 */
export function showClassEditor(project, projectClass) {
  const path = `/classes/${projectClass.id}`;
  const healthyInput = h("input", { type: "checkbox", checked: projectClass.healthy });
  /** @type {ClassFields} */
  let expected = projectClass;

  /**
   * Sends only the fields that the user changed, each with the value that it replaces.
   * @param {Partial<ClassFields>} values
   */
  function saveChanges(values) {
    const names = FIELD_NAMES.filter((name) => name in values && values[name] !== projectClass[name]);
    // Without this, a healthy class would lose its role together with a name such as "healthy".
    if (names.includes("name") && values.healthy) names.push("healthy");
    const selectFields = (/** @type {Partial<ClassFields>} */ source) =>
      Object.fromEntries(names.map((name) => [name, source[name]]));
    return project.sendChange("PATCH", path, { ...selectFields(values), expected: selectFields(expected) });
  }

  /** @param {Record<string, string>} texts */
  async function handleSubmit({ name, notes, advice }) {
    try {
      await saveChanges({ name, notes, advice, healthy: healthyInput.checked });
    } catch (caught) {
      const error = requireUserFacingError(caught);
      if (error.code === "edit_conflict") throw describeConflict();
      if (error.code !== "class_name_taken" || !(await offerMerge(error.values, { notes, advice })))
        throw error;
    }
  }

  /** Returns an error that quotes the other person's values, which the next save then replaces. */
  function describeConflict() {
    const latest = project.state.classes.find(({ id }) => id === projectClass.id) ?? expected;
    const changes = FIELD_NAMES.filter((name) => name !== "healthy" && latest[name] !== expected[name]).map(
      (name) => `${formatMessage(`app.field.${name}`)}: ${latest[name]}`,
    );
    expected = latest;
    return new UserFacingError([formatMessage("app.class.conflict"), ...changes].join("\n"));
  }

  /**
   * @param {UserFacingError["values"]} target The name and the ID of the existing class.
   * @param {Partial<ClassFields>} texts
   */
  function offerMerge(target, texts) {
    const names = { source: projectClass.name, target: target.name };
    return confirmDeletion(
      formatMessage("app.class.merge_title", names),
      formatMessage("app.class.merge_text", names),
      formatMessage("app.class.merge"),
      async () => {
        await saveChanges(texts);
        await project.sendChange("POST", `${path}/merge`, { into: target.class_id });
      },
    );
  }

  const textFields = /** @type {const} */ (["notes", "advice"]).map((name) =>
    createField(
      formatMessage(`app.field.${name}`),
      h("textarea", { name, rows: 3, maxlength: 10_000 }, projectClass[name]),
      formatMessage(`app.class.hint.${name}`),
    ),
  );
  return showFormDialog({
    title: formatMessage("app.class.editor_title"),
    body: [
      createField(formatMessage("app.field.name"), createNameInput(projectClass.name)),
      createChoice(healthyInput, formatMessage("app.class.healthy"), formatMessage("app.class.hint.healthy")),
      textFields,
    ],
    submitLabel: formatMessage("app.action.save"),
    onDelete: () => confirmClassDeletion(project, projectClass),
    onSubmit: handleSubmit,
  });
}
