// A paged grid of a project's items, with multiple selection.

/** @import {Item, Project} from "../types.js" */
import { formatMessage, formatNumber } from "../../shared/messages.js";
import { requestJson } from "../api.js";
import { createButton, h, setChildren, updateChildren } from "../dom.js";
import { formatAnnotation } from "./annotation-fields.js";
import { confirmItemDeletion, showItemsDialog } from "./item-dialogs.js";

const [INITIAL_TILE_COUNT, TILE_COUNT_INCREMENT] = [9, 60];

/**
 * @param {Project} project
 * @param {string} path Of the list, below the project's path.
 * @param {{query?: Record<string, string>, onEdit?: () => unknown}} [options] `onEdit` follows each dialog.
 */
export function createItemGrid(project, path, { query = {}, onEdit } = {}) {
  const [tiles, toolbar, selectionCount] = [
    h("ul.tiles"),
    h("div.row.switch"),
    h("span.selection-count", { role: "status" }),
  ];
  /** @type {Map<number, Item>} */
  const selection = new Map();
  /** @type {Item[]} */
  let items = [];
  let [limit, totalCount, isSelecting, anchorIndex, loadedKey] = [INITIAL_TILE_COUNT, 0, false, 0, ""];

  /** @returns {Promise<Item[]>} */
  const fetchItems = (count = Number.MAX_SAFE_INTEGER) =>
    requestJson(
      "GET",
      `${project.apiPath}${path}?${new URLSearchParams({ ...query, limit: String(count) })}`,
    );

  /**
   * Shift extends the selection from the previously clicked tile.
   * @param {number} index
   * @param {MouseEvent} event
   */
  function handleTileClick(index, event) {
    if (!isSelecting) return showItemsDialog(project, [items[index]]).then(onEdit);
    const isSelected = selection.has(items[index].id);
    const start = event.shiftKey ? anchorIndex : index;
    for (const item of items.slice(Math.min(start, index), Math.max(start, index) + 1)) {
      if (isSelected) selection.delete(item.id);
      else selection.set(item.id, item);
    }
    anchorIndex = index;
    renderSelection();
  }

  /** @param {boolean} isEnabled */
  function setSelecting(isEnabled) {
    isSelecting = isEnabled;
    selection.clear();
    renderSelection();
    toolbar.querySelector("button")?.focus({ preventScroll: true });
  }

  async function selectAll() {
    for (const item of await fetchItems()) selection.set(item.id, item);
    renderSelection();
  }

  /**
   * @param {string} label
   * @param {(project: Project, items: Item[]) => Promise<unknown>} showDialog
   */
  const createSelectionAction = (label, showDialog) =>
    createButton(
      "",
      async () => (await showDialog(project, [...selection.values()]).finally(onEdit)) && setSelecting(false),
      label,
    );
  const selectionActions = [
    createSelectionAction(formatMessage("app.selection.label"), showItemsDialog),
    createSelectionAction(formatMessage("app.action.delete"), confirmItemDeletion),
  ];

  function renderSelection() {
    for (const [index, tile] of tiles.querySelectorAll(".tile:has(img)").entries()) {
      tile.ariaPressed = isSelecting ? String(selection.has(items[index].id)) : null;
    }
    for (const button of selectionActions) button.disabled = !selection.size;
    setChildren(selectionCount, formatMessage("app.selection.count", { count: selection.size }));
    updateChildren(toolbar, isSelecting, () =>
      isSelecting
        ? [
            selectionCount,
            createButton("", selectAll, formatMessage("app.selection.all")),
            selectionActions,
            createButton(".ghost", () => setSelecting(false), formatMessage("app.action.cancel")),
          ]
        : createButton(".ghost", () => setSelecting(true), formatMessage("app.selection.start")),
    );
    toolbar.hidden = totalCount < 2 && !isSelecting;
  }

  async function showMore() {
    const previousCount = items.length;
    limit += TILE_COUNT_INCREMENT;
    await loadTiles();
    tiles.querySelectorAll("button")[previousCount]?.focus();
  }

  /**
   * @param {Item} item
   * @param {number} index
   */
  function createTile(item, index) {
    const attributes = {
      type: "button",
      "aria-label": item.name,
      title: `${item.name}\n${formatAnnotation(project, item)}`,
    };
    const tile = h(
      "button.tile",
      attributes,
      h("img", { src: project.getPreviewUrl(item.id), alt: "", loading: "lazy" }),
      item.class_ids.length > 1 && h("span.tile-badge", `+${item.class_ids.length - 1}`),
    );
    tile.addEventListener("click", (event) => handleTileClick(index, event));
    return h("li", tile);
  }

  async function loadTiles() {
    items = await fetchItems(limit);
    const hiddenCount = totalCount - items.length;
    const moreButton = h(
      "button.tile",
      { type: "button", "aria-label": formatMessage("app.action.show_more"), onclick: showMore },
      `+${formatNumber(hiddenCount)}`,
    );
    updateChildren(tiles, [items, hiddenCount], () => [
      items.map(createTile),
      hiddenCount > 0 && h("li", moreButton),
    ]);
    element.hidden = !items.length;
    renderSelection();
  }

  /** @param {number} itemCount */
  async function updateView(itemCount) {
    const key = `${project.state.revision} ${itemCount}`;
    totalCount = itemCount;
    if (key !== loadedKey) await loadTiles();
    loadedKey = key;
  }

  const element = h("div.stack-compact", { hidden: true }, tiles, toolbar);
  return { element, updateView, fetchItems };
}
