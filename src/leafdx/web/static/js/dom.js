// Element construction. Strings always become text nodes, so user input is never parsed as markup.

/** @import {Attributes, Child, ElementOf} from "./types.js" */
import { formatMessage } from "../shared/messages.js";

/** @typedef {keyof typeof ICON_PATHS} IconName */
const ICON_PATHS = {
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM12 16.5a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7z",
  chart: "M5 20v-8M12 20V5M19 20V9",
  check: "m5 12.5 4.5 4.5L19 7.5",
  circle: "M12 20a8 8 0 1 0 0-16 8 8 0 0 0 0 16z",
  cross: "M6 6l12 12M18 6 6 18",
  down: "m6 9 6 6 6-6",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  folder: "M3 6h6l2 2.5h10V19H3z",
  photos: "M20 4C9 4 4.5 8.5 5.5 15c.3 2 1.5 3.2 3.5 3.5C15.5 19.5 20 15 20 4zM4 20 14 10",
  plus: "M12 5v14M5 12h14",
  question: "M8.5 8.5a3.5 3.5 0 1 1 5.5 2.9c-1.2.8-2 1.4-2 3.1M12 19v.1",
  spectra: "M3 18c4 0 3-12 6-12s2 9 5 9 2-5 4-5 2 3 3 3",
  alert: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18zM12 7.5v5.5M12 16.5v.1",
  split: "M12 20v-7L6 5m6 8 6-8",
  tag: "M4 4h8l8 8-8 8-8-8zM8.5 8.5v.1",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  warning: "M12 3.5 2.5 20h19zM12 10v4M12 17v.1",
};

/** @type {WeakMap<Element, string>} */
const renderKeys = new WeakMap();

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  return setChildren(element, children);
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
const flattenChild = (child) => (Array.isArray(child) ? child.flatMap(flattenChild) : child ? [child] : []);

/**
 * Replaces an element's children, unless they are the same nodes, which then keep the focus.
 * @template {Element} T
 * @param {T} element
 * @param {...Child} children
 */
export function setChildren(element, ...children) {
  const nodes = flattenChild(children);
  const isSame =
    nodes.length === element.childNodes.length && nodes.every((node, i) => node === element.childNodes[i]);
  if (!isSame) element.replaceChildren(...nodes);
  return element;
}

/**
 * Hyperscript: creates an element from "tag.class.class", optional attributes (`on*` are listeners) and children.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Attributes | Child} [first]
 * @param {...Child} children
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (first?.constructor === Object) initializeElement(element, /** @type {Attributes} */ (first), children);
  else setChildren(element, /** @type {Child} */ (first), children);
  return /** @type {ElementOf<Selector>} */ (element);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function createSvgElement(tag, attributes, ...children) {
  return initializeElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {IconName} name */
export function createIcon(name) {
  const path = createSvgElement("path", { d: ICON_PATHS[name] });
  return createSvgElement("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, path);
}

/**
 * @param {string} classSelector Such as ".primary", or "".
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {...Child} children
 * @returns {HTMLButtonElement}
 */
export function createButton(classSelector, onclick, ...children) {
  return h(`button.button${classSelector}`, { type: "button", onclick }, children);
}

/**
 * Returns a button that is marked busy, and ignores clicks, until `runAction` settles.
 * @param {() => Promise<unknown>} runAction
 * @param {...Child} children
 */
export function createAsyncButton(runAction, ...children) {
  const element = createButton("", handleClick, children);
  async function handleClick() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await runAction();
    } finally {
      element.ariaBusy = null;
    }
  }
  return element;
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => unknown} onclick
 */
export function createIconButton(name, label, onclick) {
  return h(
    "button.button.ghost",
    { type: "button", "aria-label": label, title: label, onclick },
    createIcon(name),
  );
}

/**
 * @param {IconName} iconName
 * @param {string} title
 * @param {string} text
 * @param {...Child} actions
 */
export function createEmptyState(iconName, title, text, ...actions) {
  return h("div.card.empty", createIcon(iconName), h("h2", title), h("p", text), actions);
}

/**
 * @param {string} label
 * @param {number} [completedCount]
 * @param {number | null} [totalCount] Without it, the bar is indeterminate.
 */
export function createProgressBar(label, completedCount = 0, totalCount = null) {
  const text =
    totalCount && totalCount > 1
      ? formatMessage("app.progress", { label, done: completedCount, total: totalCount })
      : `${label}…`;
  const bar = h("progress", {
    "aria-label": label,
    value: totalCount ? completedCount : null,
    max: totalCount,
  });
  return h("div.stack-compact", h("span.small.muted", text), bar);
}

/**
 * Returns an error notice with a button that calls `retry`.
 * @param {string} message
 * @param {() => unknown} retry
 */
export function createRetryNotice(message, retry) {
  const button = createButton("", retry, formatMessage("app.action.retry"));
  return h("div.notice.error.row", { role: "alert" }, h("span.grow", message), button);
}

/**
 * Calls `setChildren` only if the JSON of `key` has changed, so that polling preserves the focus.
 * @template {Element} T
 * @param {T} element
 * @param {unknown} key
 * @param {() => Child} createChildren
 */
export function updateChildren(element, key, createChildren) {
  const text = JSON.stringify([key]);
  if (renderKeys.get(element) !== text) setChildren(element, createChildren());
  renderKeys.set(element, text);
  return element;
}
