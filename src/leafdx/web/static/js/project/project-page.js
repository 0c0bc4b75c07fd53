// A project's page: its title, its tabs and the polling of its state.

/** @import {Project, ProjectState, TabView} from "../types.js" */
import { formatMessage, formatNumber } from "../../shared/messages.js";
import { requestJson, requireUserFacingError } from "../api.js";
import { confirmDeletion, createField, createNameInput, showFormDialog } from "../dialogs.js";
import { createIconButton, h, setChildren, updateChildren } from "../dom.js";
import { createMeasureTab } from "../measure/measure-tab.js";
import { createSummaryTab } from "../summary/summary-tab.js";
import { createDiagnoseTab } from "./diagnose-tab.js";
import { createLabelTab } from "./label-tab.js";
import { createModelPanel, updateModelStatus } from "./model-panel.js";
import { getProjectApiPath, getProjectHash } from "./project-list.js";
import { createTeachTab } from "./teach-tab.js";

/**
 * @typedef {object} Tab
 * @property {string} titleKey
 * @property {(project: Project) => TabView} createView
 * @property {(state: ProjectState) => number} [getCount]
 * @property {(state: ProjectState) => boolean} [isAvailable]
 */

/** @type {Record<string, Tab>} */
const TABS = {
  teach: { titleKey: "app.tab.teach", createView: createTeachTab, getCount: (state) => state.examples },
  diagnose: {
    titleKey: "app.tab.diagnose",
    createView: createDiagnoseTab,
    getCount: (state) => state.results,
  },
  label: { titleKey: "app.tab.label", createView: createLabelTab, getCount: (state) => state.unlabelled },
  measure: {
    titleKey: "measure.tab",
    createView: createMeasureTab,
    isAvailable: (state) => state.kind === "photos",
  },
  summary: { titleKey: "summary.tab", createView: createSummaryTab },
};
const [ACTIVE_POLL_INTERVAL_MS, IDLE_POLL_INTERVAL_MS] = [400, 4000];

/** @param {Project} project */
function showRenameDialog(project) {
  let expectedName = project.state.name;
  return showFormDialog({
    title: formatMessage("app.project.rename"),
    body: createField(formatMessage("app.field.name"), createNameInput(expectedName)),
    submitLabel: formatMessage("app.action.save"),
    async onSubmit(values) {
      try {
        await project.sendChange("PATCH", `?${new URLSearchParams({ expected_name: expectedName })}`, values);
      } finally {
        expectedName = project.state.name;
      }
    },
  });
}

/** @param {Project} project */
async function deleteProject({ state, apiPath }) {
  const [title, text] = [
    formatMessage("app.project.delete_title", { name: state.name }),
    formatMessage(`app.project.delete_text.${state.kind}`),
  ];
  if (
    await confirmDeletion(title, text, formatMessage("app.project.delete"), () =>
      requestJson("DELETE", apiPath),
    )
  ) {
    location.hash = "#/projects";
  }
}

/**
 * @param {string} id
 * @param {string} initialTab
 * @param {AbortSignal} signal Aborts when the user leaves the project.
 */
export async function loadProjectPage(id, initialTab, signal) {
  const apiPath = getProjectApiPath(id);
  /** @type {Project} */
  const project = {
    apiPath,
    state: await requestJson("GET", apiPath),
    getTabHash: (tab) => getProjectHash(id, tab),
    getPreviewUrl: (itemId, size = "small") => `${apiPath}/items/${itemId}/preview?size=${size}`,
    refresh: pollState,
    sendChange: (method, path, body, requestSignal) =>
      requestJson(method, apiPath + path, body, { signal: requestSignal }).finally(pollState),
  };
  const [title, modelStatus, content, panel] = [
    h("h1.grow"),
    h("div", { role: "status" }),
    h("div"),
    createModelPanel(project),
  ];
  const errorNotice = h("p.notice.error", { role: "alert", hidden: true });
  const tabs = Object.entries(TABS)
    .filter(([, tab]) => tab.isAvailable?.(project.state) ?? true)
    .map(([name, tab]) => {
      const counter = h("span.count");
      return {
        ...tab,
        name,
        counter,
        link: h("a", { href: project.getTabHash(name) }, formatMessage(tab.titleKey), counter),
      };
    });
  /** @type {Record<string, TabView>} */
  const views = {};
  /** @type {TabView | undefined} */
  let currentView;
  let [timer, latestRequestId] = [0, 0];

  /** @param {number} delay In milliseconds. */
  function schedulePoll(delay) {
    clearTimeout(timer);
    timer = setTimeout(pollState, delay);
  }

  function renderPage() {
    const { state } = project;
    document.title = `${state.name} · leafdx`;
    updateChildren(title, state.name, () => state.name);
    updateModelStatus(modelStatus, state, panel.element);
    for (const { counter, getCount } of tabs) {
      const count = getCount?.(state) ?? 0;
      setChildren(counter, formatNumber(count)).hidden = !count;
    }
    panel.updateView(state);
    schedulePoll(
      state.learning.running || state.report.running ? ACTIVE_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS,
    );
    return currentView?.updateView(state);
  }

  async function pollState() {
    if (signal.aborted) return;
    const requestId = ++latestRequestId;
    try {
      const state = await requestJson("GET", apiPath);
      if (requestId !== latestRequestId || signal.aborted) return;
      project.state = state;
      errorNotice.hidden = true;
      await renderPage();
    } catch (error) {
      setChildren(errorNotice, requireUserFacingError(error).message).hidden = false;
      schedulePoll(IDLE_POLL_INTERVAL_MS);
    }
  }

  /** @param {string} name */
  function showTab(name) {
    const selected = tabs.find((tab) => tab.name === name) ?? tabs[0];
    for (const tab of tabs) tab.link.ariaCurrent = tab === selected ? "page" : null;
    currentView?.deactivate?.();
    views[selected.name] ??= selected.createView(project);
    currentView = views[selected.name];
    setChildren(content, currentView.element);
    renderPage();
  }

  if (!signal.aborted) showTab(initialTab);
  signal.addEventListener("abort", () => currentView?.deactivate?.());
  addEventListener("pagehide", () => currentView?.deactivate?.(), { signal });
  const titleRow = h(
    "div.row.title",
    title,
    createIconButton("edit", formatMessage("app.project.rename"), () => showRenameDialog(project)),
    createIconButton("trash", formatMessage("app.project.delete"), () => deleteProject(project)),
  );
  const navigation = h(
    "nav.tabs",
    { "aria-label": formatMessage("app.project.navigation") },
    tabs.map(({ link }) => link),
  );
  const element = h(
    "div.stack",
    h("header", titleRow, modelStatus),
    errorNotice,
    h("div.columns", h("div.stack", navigation, content), panel.element),
  );
  return { element, showTab };
}
