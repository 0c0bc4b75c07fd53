// The banners at the top of every screen. Each key has at most one.

import { formatMessage } from "../shared/messages.js";
import { createButton, createIcon, h } from "./dom.js";

export const noticeList = h("div.notices", { role: "status" });
/** @type {Map<string, HTMLElement>} */
const notices = new Map();

/** @param {string} key */
export function hideNotice(key) {
  notices.get(key)?.remove();
  notices.delete(key);
}

/**
 * @param {string} key
 * @param {string} text
 * @param {{label: string, run: () => unknown}} [action] By default, the button closes the notice.
 */
export function showNotice(key, text, action) {
  hideNotice(key);
  const { label, run } = action ?? { label: formatMessage("phone.close"), run: () => hideNotice(key) };
  const notice = h("div.notice", createIcon("warning"), h("p", text), createButton("", run, label));
  notices.set(key, notice);
  noticeList.append(notice);
}
