// The labelling queue: one item at a time, the most informative first.

/** @import {Project, ProjectState, TabView} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { createButton, h, setChildren, updateChildren } from "../dom.js";
import { createDropZone } from "../files.js";
import { formatAnnotation } from "./annotation-fields.js";
import { confirmItemDeletion } from "./item-dialogs.js";
import { createItemGrid } from "./item-grid.js";
import { createItemUploader } from "./item-uploader.js";
import { createLabelCard } from "./label-card.js";
import { LabellingSession } from "./labelling-session.js";
import { createUploadHistory } from "./upload-history.js";

/**
 * @param {Project} project
 * @returns {TabView}
 */
export function createLabelTab(project) {
  const { kind } = project.state;
  const session = new LabellingSession(project, renderSession);
  const onEdit = () => session.discardLostItem();
  const [itemUploader, history] = [createItemUploader(project), createUploadHistory(project)];
  const [card, grid] = [createLabelCard(project, session), createItemGrid(project, "/items", { onEdit })];
  const [title, undoNotice] = [h("h2"), h("div.notice.success.row", { role: "status", hidden: true })];
  const undoText = h("span.grow");
  undoNotice.append(
    undoText,
    createButton("", () => session.undoLabel(), formatMessage("app.label.undo")),
  );

  function renderSession() {
    const entry = session.history.at(-1);
    const text =
      entry &&
      formatMessage("app.label.saved", {
        name: entry.item.name,
        label: formatAnnotation(project, entry.annotation),
      });
    updateChildren(undoText, text, () => text);
    undoNotice.hidden = !entry;
    card.updateView();
  }

  /** @param {KeyboardEvent} event */
  function handleKey(event) {
    const isEditing = event.target instanceof Element && event.target.closest("input, select, textarea");
    if (isEditing || document.querySelector("dialog") || event.repeat || event.altKey) return;
    const hasModifier = event.ctrlKey || event.metaKey;
    // On an AZERTY keyboard, the digit keys give other characters without Shift.
    const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
    if (hasModifier && event.key === "z") session.undoLabel();
    else if (!hasModifier && digit) card.selectClass(Number(digit) - 1);
  }

  /** @param {ProjectState} state */
  function updateView(state) {
    addEventListener("keydown", handleKey);
    dropZone.classList.toggle("compact", state.unlabelled > 0);
    for (const section of [header, card.element, gridSection]) section.hidden = !state.unlabelled;
    setChildren(title, formatMessage(`app.label.title.${kind}`, { count: state.unlabelled }));
    if (!state.unlabelled) session.items = [];
    return Promise.all([session.renewLease(), grid.updateView(state.unlabelled), history.updateView(state)]);
  }

  function deactivate() {
    removeEventListener("keydown", handleKey);
    session.releaseLease();
  }

  const deleteAll = async () => confirmItemDeletion(project, await grid.fetchItems()).then(onEdit);
  const header = h(
    "div.row.spread",
    title,
    createButton(".ghost", deleteAll, formatMessage("app.label.delete_all")),
  );
  const gridSection = h("div.stack-compact", h("h4", formatMessage("app.label.all")), grid.element);
  const [dropTitle, hint] = [
    formatMessage(`app.label.drop_title.${kind}`),
    formatMessage("app.label.drop_hint"),
  ];
  const dropZone = createDropZone({
    kind,
    title: dropTitle,
    hint,
    hasCamera: false,
    handleFiles: itemUploader.addUnlabelled,
  });
  const element = h(
    "div.stack",
    header,
    card.element,
    undoNotice,
    dropZone,
    itemUploader.elements,
    gridSection,
    history.element,
  );
  return { element, updateView, deactivate };
}
