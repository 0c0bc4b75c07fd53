// The view of one photo or spectrum, and the dialogs that label or delete items.

/** @import {Item, Project} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { requestJson, requireUserFacingError, UserFacingError } from "../api.js";
import { confirmDeletion } from "../dialogs.js";
import { createRetryNotice, h, setChildren } from "../dom.js";
import { createSpectrumChart } from "../results/spectrum-chart.js";
import { buildAnnotationRequest, isAnnotated, showAnnotationDialog } from "./annotation-fields.js";

/**
 * Returns the photo, or the scan with axes and class bands. `loaded` resolves once it can be painted.
 * @param {Project} project
 * @param {Item} item
 */
export function createItemView(project, item) {
  const element = h("div.item-view");
  /** @type {PromiseWithResolvers<void>} */
  const { promise: loaded, resolve } = Promise.withResolvers();

  async function loadContent() {
    if (project.state.kind === "spectra")
      return createSpectrumChart(await requestJson("GET", `${project.apiPath}/items/${item.id}/spectrum`));
    const image = h("img.large-preview", { src: project.getPreviewUrl(item.id, "large"), alt: item.name });
    await image
      .decode()
      .catch(() => Promise.reject(new UserFacingError(formatMessage("app.item.preview_failed"))));
    return image;
  }

  async function renderContent() {
    try {
      setChildren(element, await loadContent());
      resolve();
    } catch (error) {
      setChildren(element, createRetryNotice(requireUserFacingError(error).message, renderContent));
    }
  }
  renderContent();
  return { element, loaded };
}

/**
 * Deletes exactly `items`. If all were unlabelled, those that are labelled meanwhile are kept.
 * @param {Project} project
 * @param {Item[]} items
 */
export function confirmItemDeletion(project, items) {
  const { kind } = project.state;
  const body = { ids: items.map(({ id }) => id), unlabelled_only: !items.some(isAnnotated) };
  const text =
    items.length === 1
      ? formatMessage("app.item.delete_one", { name: items[0].name })
      : formatMessage("app.item.delete_many");
  const title = formatMessage(`app.item.delete_title.${kind}`, { count: items.length });
  return confirmDeletion(title, text, formatMessage("app.action.delete"), () =>
    project.sendChange("POST", "/items/delete", body),
  );
}

/**
 * @param {Project} project
 * @param {Item[]} items
 */
export function showItemsDialog(project, items) {
  const item = items.length === 1 ? items[0] : undefined;
  return showAnnotationDialog(project, {
    title:
      item?.name.split("/").at(-1) ??
      formatMessage(`app.count.${project.state.kind}`, { count: items.length }),
    header: item && createItemView(project, item).element,
    initial: item,
    submitLabel: formatMessage("app.action.save"),
    onDelete: () => confirmItemDeletion(project, items),
    onSubmit: (annotation) =>
      project.sendChange("PATCH", "/items", buildAnnotationRequest(items, annotation)),
  });
}
