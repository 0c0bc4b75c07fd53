// The frame of every screen, and the routes.

import { formatMessage, loadMessages } from "../shared/messages.js";
import { enableDiagnosis } from "./diagnosis.js";
import { createIcon, h, setChildren } from "./dom.js";
import { noticeList, showNotice } from "./notices.js";
import { installApp, offlineStatus } from "./offline.js";
import { loadRecords, recordEvents } from "./records.js";
import { createCaptureBar } from "./views/capture-bar.js";
import { createExportView } from "./views/export.js";
import { createFieldsView } from "./views/fields.js";
import { createResultView } from "./views/result.js";
import { createResultsView } from "./views/results.js";
import { createStartView } from "./views/start.js";

/** @typedef {{element: HTMLElement, update?: () => void, dispose?: () => void}} View */

/** @type {Record<string, (parameters: URLSearchParams) => View>} */
const ROUTES = {
  start: createStartView,
  results: createResultsView,
  result: createResultView,
  fields: createFieldsView,
  export: createExportView,
};
/** @type {Record<string, import("./dom.js").IconName>} */
const TAB_ICONS = { start: "camera", results: "photos", fields: "chart", export: "download" };

await loadMessages(new URL("../messages/phone", import.meta.url));
await loadRecords();

const main = h("main", { tabindex: -1 });
const captureBar = createCaptureBar();
const tabs = Object.entries(TAB_ICONS).map(([name, iconName]) =>
  h("a", { href: `#${name}` }, createIcon(iconName), formatMessage(`phone.tab.${name}`)),
);
/** @type {View | undefined} */
let view;

function showRoute() {
  const [path, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(ROUTES, path) ? path : "start";
  view?.dispose?.();
  view = ROUTES[name](new URLSearchParams(query));
  setChildren(main, view.element);
  captureBar.update(name);
  const tabName = name === "result" ? "results" : name;
  for (const tab of tabs) tab.ariaCurrent = tab.getAttribute("href") === `#${tabName}` ? "page" : null;
  main.scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

async function prepareDiagnosis() {
  await installApp(prepareDiagnosis);
  await enableDiagnosis();
}

const brand = h("span.brand", h("img", { src: "icon.svg", alt: "" }), "leafdx");
setChildren(
  document.body,
  h("header", brand, offlineStatus),
  noticeList,
  main,
  captureBar.element,
  h("nav", tabs),
);
showRoute();
addEventListener("hashchange", showRoute);
addEventListener("unhandledrejection", ({ reason }) =>
  showNotice("error", formatMessage("phone.unexpected_error", { cause: String(reason) })),
);
recordEvents.addEventListener("change", () => view?.update?.());
document.addEventListener("visibilitychange", () => document.hidden || loadRecords());
await prepareDiagnosis();
