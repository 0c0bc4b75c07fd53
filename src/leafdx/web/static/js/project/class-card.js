// A card with a class's examples, notes and advice.

/** @import {Project, ProjectClass, Upload} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { createIcon, createIconButton, h, updateChildren } from "../dom.js";
import { createFilePicker, registerDropTarget } from "../files.js";
import { createStatusPill } from "../results/result-description.js";
import { showClassEditor } from "./class-editor.js";
import { createItemGrid } from "./item-grid.js";

/**
 * @param {Project} project
 * @param {ProjectClass} initialClass
 * @param {(uploads: Upload[], classIds: number[]) => unknown} addToClasses
 */
export function createClassCard(project, initialClass, addToClasses) {
  const { kind } = project.state;
  const [title, notesPanel] = [h("div.grow"), h("div.stack-compact.small")];
  const grid = createItemGrid(project, "/items", { query: { class_id: String(initialClass.id) } });
  let currentClass = initialClass;
  /** @param {Upload[]} uploads */
  const handleFiles = (uploads) => addToClasses(uploads, [initialClass.id]);
  const cameraPicker = createFilePicker("camera", kind, ".touch-only", handleFiles, createIcon("camera"));
  const filePicker = createFilePicker(
    "files",
    kind,
    "",
    handleFiles,
    createIcon("plus"),
    formatMessage("app.action.add"),
  );
  const editButton = createIconButton("edit", "", () => showClassEditor(project, currentClass));

  /** @param {ProjectClass} latestClass */
  function updateView(latestClass) {
    currentClass = latestClass;
    const { name, examples, healthy, notes, advice } = latestClass;
    const countText = formatMessage(examples ? `app.count.${kind}` : "app.class.empty", { count: examples });
    updateChildren(title, [name, countText, healthy], () => [
      h("h3", name),
      h(
        "p.row.small.muted",
        countText,
        healthy && createStatusPill("healthy", formatMessage("app.class.healthy_badge")),
      ),
    ]);
    updateChildren(notesPanel, [notes, advice], () =>
      Object.entries({ notes, advice }).map(
        ([field, text]) =>
          text && h("p.pre-wrap", h("strong", `${formatMessage(`app.field.${field}`)}: `), text),
      ),
    );
    element.ariaLabel = name;
    editButton.title = formatMessage("app.class.edit", { name });
    editButton.ariaLabel = editButton.title;
    filePicker[0].ariaLabel = formatMessage(`app.class.add.${kind}`, { name });
    cameraPicker[0].ariaLabel = formatMessage("app.class.camera", { name });
    return grid.updateView(examples);
  }

  const header = h("header.row.title", title, kind === "photos" && cameraPicker, filePicker, editButton);
  const element = registerDropTarget(
    h("section.card.stack.class-card", header, notesPanel, grid.element),
    handleFiles,
  );
  return { element, updateView };
}
