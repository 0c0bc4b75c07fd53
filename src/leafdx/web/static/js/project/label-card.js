// The card that shows the current item of the labelling queue, with a button and a key for each class.

/** @import {Annotation, Project, QueuedItem} from "../types.js" */
/** @import {LabellingSession} from "./labelling-session.js" */
import { formatMessage } from "../../shared/messages.js";
import {
  createButton,
  createIcon,
  createIconButton,
  createProgressBar,
  h,
  setChildren,
  updateChildren,
} from "../dom.js";
import { createTraitFields, showAnnotationDialog } from "./annotation-fields.js";
import { confirmItemDeletion, createItemView } from "./item-dialogs.js";

// Shorter than a person's reaction time: an earlier key press or click was meant for the previous item.
const MIN_DISPLAY_TIME_MS = 150;
const SHORTCUT_COUNT = 9;

/**
 * @param {Project} project
 * @param {LabellingSession} session
 */
export function createLabelCard(project, session) {
  const { task } = project.state;
  const [viewPanel, heading, controls] = [h("div"), h("div.row.title"), h("div")];
  const reason = h("p.small.muted"); // last, so that its length does not move the buttons
  const element = h(
    "section.card.label-card",
    { tabindex: -1, "aria-label": formatMessage("app.label.card") },
    viewPanel,
    h("div.stack", heading, controls, reason),
  );
  /** @type {Map<number, ReturnType<typeof createItemView>>} */
  let views = new Map();
  /** @type {QueuedItem | undefined} */
  let displayedItem;

  /** @param {boolean} isReady */
  function setReady(isReady) {
    controls.ariaDisabled = isReady ? null : "true";
  }

  /** @param {Annotation} annotation */
  function labelDisplayedItem(annotation) {
    if (!displayedItem || controls.ariaDisabled) return;
    session.labelItem(displayedItem, annotation);
  }

  /** @param {number} index Of the class. */
  function selectClass(index) {
    const id = Number(controls.querySelectorAll("button")[index]?.dataset.classId);
    if (id) labelDisplayedItem({ class_ids: [id], values: {} });
  }

  /** @param {QueuedItem} item */
  function createClassControls(item) {
    const classButtons = project.state.classes.map(({ id, name }, index) => {
      const shortcut =
        index < SHORTCUT_COUNT && h("kbd.mouse-only", { "aria-hidden": "true" }, `${index + 1}`);
      const button = createButton("", (event) => event.detail < 2 && selectClass(index), shortcut, name);
      button.dataset.classId = String(id);
      return button;
    });
    const showDialog = (/** @type {{isMultiple?: boolean, isNew?: boolean}} */ options) =>
      showAnnotationDialog(project, {
        ...options,
        title: formatMessage("app.label.prompt.classes"),
        submitLabel: formatMessage("app.label.submit"),
        onSubmit: (annotation) => session.labelItem(item, annotation),
      });
    return h(
      "div.row",
      classButtons,
      createButton(
        ".ghost",
        () => showDialog({ isNew: true }),
        createIcon("plus"),
        formatMessage("app.label.new_class"),
      ),
      createButton(".ghost", () => showDialog({ isMultiple: true }), formatMessage("app.label.several")),
    );
  }

  function createTraitControls() {
    const fields = createTraitFields(project);
    /** @param {SubmitEvent} event */
    async function handleSubmit(event) {
      event.preventDefault();
      labelDisplayedItem(await fields.readAnnotation());
    }
    return h(
      "form.stack",
      { onsubmit: handleSubmit },
      fields.element,
      h("div", h("button.button.primary", formatMessage("app.action.save"))),
    );
  }

  /** @param {QueuedItem} item */
  function createHeading(item) {
    const deleteItem = async () => (await confirmItemDeletion(project, [item])) && session.discardLostItem();
    return [
      h("div.grow", h("h3", formatMessage(`app.label.prompt.${task}`)), h("span.filename", item.name)),
      createButton(".ghost", () => session.skipItem(), formatMessage("app.label.skip")),
      createIconButton("trash", formatMessage("app.label.delete", { name: item.name }), deleteItem),
    ];
  }

  /**
   * Accepts a label once the item has been on screen for `MIN_DISPLAY_TIME_MS`.
   * @param {QueuedItem} item
   */
  async function displayItem(item) {
    const view = views.get(item.id);
    setReady(false);
    setChildren(viewPanel, view?.element);
    await view?.loaded;
    setTimeout(() => setReady(displayedItem?.id === item.id || !controls.ariaDisabled), MIN_DISPLAY_TIME_MS);
  }

  function updateView() {
    const { classes, traits } = project.state;
    const [item] = session.items;
    const hadFocus = element.contains(document.activeElement);
    views = new Map(
      session.items.map((each) => [each.id, views.get(each.id) ?? createItemView(project, each)]),
    );
    if (item && item.id !== displayedItem?.id) displayItem(item);
    displayedItem = item;
    if (!item) {
      setChildren(
        viewPanel,
        session.isExhausted
          ? h("p.muted", formatMessage("app.label.all_leased"))
          : createProgressBar(formatMessage("app.label.ranking")),
      );
    }
    const isLost = item?.id === session.lostItemId;
    const names = [...classes, ...traits].map(({ id, name }) => [id, name]);
    setChildren(
      reason,
      item?.status &&
        task === "classes" &&
        formatMessage(`app.label.reason.${item.status}`, { candidates: item.candidates }),
    );
    updateChildren(heading, item, () => item && createHeading(item));
    updateChildren(controls, [item?.id, isLost, names], () => {
      if (isLost) return h("p.notice.warning", { role: "alert" }, formatMessage("app.label.lost"));
      return item && (task === "traits" ? createTraitControls() : createClassControls(item));
    });
    if (hadFocus && !element.contains(document.activeElement))
      (controls.querySelector("input") ?? element).focus({ preventScroll: true });
  }

  return { element, updateView, selectClass };
}
