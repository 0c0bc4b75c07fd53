// Creation of classes or traits, and upload of their examples.

/** @import {Project, ProjectState, TabView, Trait, Upload} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { confirmDeletion, createNameInput } from "../dialogs.js";
import { createIcon, createIconButton, h, setChildren, updateChildren } from "../dom.js";
import { createDropZone } from "../files.js";
import { createClassCard } from "./class-card.js";
import { createItemGrid } from "./item-grid.js";
import { createItemUploader } from "./item-uploader.js";
import { createUploadHistory } from "./upload-history.js";

/**
 * @param {Project} project
 * @param {(uploads: Upload[], classIds: number[]) => unknown} addToClasses
 * @returns {TabView}
 */
function createClassList(project, addToClasses) {
  const element = h("div.stack");
  const healthyHint = h("p.notice.small", formatMessage("app.teach.no_healthy_class"));
  /** @type {Map<number, ReturnType<typeof createClassCard>>} */
  let cards = new Map();

  /** @param {ProjectState} state */
  function updateView({ classes }) {
    cards = new Map(
      classes.map((each) => [each.id, cards.get(each.id) ?? createClassCard(project, each, addToClasses)]),
    );
    const needsHint = classes.length > 1 && !classes.some(({ healthy }) => healthy);
    setChildren(
      element,
      needsHint && healthyHint,
      [...cards.values()].map((card) => card.element),
    );
    return Promise.all(classes.map((each) => cards.get(each.id)?.updateView(each)));
  }
  return { element, updateView };
}

/**
 * @param {Project} project
 * @returns {TabView}
 */
function createTraitList(project) {
  const [rows, grid] = [h("ul.stack-compact"), createItemGrid(project, "/examples")];
  const element = h("section.card.stack", rows, grid.element);

  /** @param {Trait} trait */
  function createRow({ id, name, examples }) {
    const title = formatMessage("app.trait.delete_title", { name });
    const deleteTrait = () =>
      confirmDeletion(
        title,
        formatMessage("app.trait.delete_text", { count: examples }),
        formatMessage("app.action.delete"),
        () => project.sendChange("DELETE", `/traits/${id}`),
      );
    return h(
      "li.row.title",
      h(
        "div.grow",
        h("h3", name),
        h("p.small.muted", formatMessage("app.trait.value_count", { count: examples })),
      ),
      createIconButton("trash", title, deleteTrait),
    );
  }

  /** @param {ProjectState} state */
  function updateView({ traits, examples }) {
    element.hidden = !traits.length;
    updateChildren(rows, traits, () => traits.map(createRow));
    return grid.updateView(examples);
  }
  return { element, updateView };
}

/**
 * @param {Project} project
 * @returns {TabView}
 */
export function createTeachTab(project) {
  const { kind, task } = project.state;
  const [itemUploader, history] = [createItemUploader(project), createUploadHistory(project)];
  const [title, hint] = [
    formatMessage(`app.teach.${task}.drop_title.${kind}`),
    formatMessage(`app.teach.${task}.drop_hint.${kind}`),
  ];
  const dropZone = createDropZone({
    kind,
    title,
    hint,
    hasCamera: false,
    handleFiles: itemUploader.addExamples,
  });
  const list =
    task === "traits" ? createTraitList(project) : createClassList(project, itemUploader.addToClasses);
  const nameInput = createNameInput();
  nameInput.className = "grow";
  nameInput.ariaLabel = formatMessage(`app.teach.${task}.name`);

  /** @param {SubmitEvent} event */
  async function handleSubmit(event) {
    event.preventDefault();
    const name = nameInput.value;
    nameInput.value = "";
    await project.sendChange("POST", `/${task}`, { name });
  }

  /** @param {ProjectState} state */
  function updateView(state) {
    const isEmpty = !state[task].length;
    dropZone.classList.toggle("compact", !isEmpty);
    nameInput.placeholder = formatMessage(
      `app.teach.${task}.${isEmpty ? "first_placeholder" : "next_placeholder"}`,
    );
    return Promise.all([list.updateView(state), history.updateView(state)]);
  }

  const form = h(
    "form.row",
    { onsubmit: handleSubmit },
    nameInput,
    h("button.button", createIcon("plus"), formatMessage(`app.teach.${task}.add`)),
  );
  return {
    element: h("div.stack", dropZone, itemUploader.elements, list.element, form, history.element),
    updateView,
  };
}
