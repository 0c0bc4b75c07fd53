// Diagnosis with a project's model, and the list of its saved results.

/** @import {Outcome, OutcomeCount, Project, ProjectState, SavedResult, TabView, Upload} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { buildFormData, generateKey, requestJson, saveResponse, sendRequest } from "../api.js";
import { announceMessage, confirmDeletion } from "../dialogs.js";
import { createAsyncButton, createEmptyState, h, setChildren } from "../dom.js";
import { createDiagnosisDropZone, createResultBrowser, mayHavePlant } from "../results/result-browser.js";
import { createUploader, planUpload } from "../uploads/uploader.js";
import { createSavedResultCard, listHealthyClasses } from "./saved-result-card.js";

/**
 * @param {Project} project
 * @returns {TabView}
 */
export function createDiagnoseTab(project) {
  const {
    apiPath,
    state: { kind, task },
  } = project;
  const [uploader, dropZone] = [createUploader(kind), createDiagnosisDropZone(kind, handleFiles)];
  const teachLink = h(
    "a.button.primary",
    { href: project.getTabHash("teach") },
    formatMessage("app.diagnose.add_examples"),
  );
  const noModelNotice = createEmptyState(
    "tag",
    formatMessage("app.diagnose.no_model_title"),
    formatMessage(`app.diagnose.no_model_text.${task}`),
    teachLink,
  );
  const staleText = h("span.grow");
  const staleNotice = h(
    "div.notice.row",
    staleText,
    createAsyncButton(refreshStaleResults, formatMessage("app.diagnose.refresh")),
  );
  /** @type {Map<number, ReturnType<typeof createSavedResultCard>>} */
  const cards = new Map();
  let loadedKey = "";
  const browser = createResultBrowser({
    kind,
    hasReport: true,
    loadPage,
    getHealthyClasses: () => listHealthyClasses(project.state),
    loadPlants: () => requestJson("GET", `${apiPath}/results/plants`),
    downloadResults: async (format) => saveResponse(await sendRequest("GET", `${apiPath}/results.${format}`)),
    clearResults: () =>
      confirmDeletion(
        formatMessage("app.results.clear_title"),
        formatMessage("app.diagnose.clear_text"),
        formatMessage("app.results.clear"),
        () => project.sendChange("DELETE", "/results"),
      ),
  });

  /** @param {SavedResult} record */
  function getOrCreateCard(record) {
    const previous = cards.get(record.id);
    const card =
      previous?.resultJson === JSON.stringify(record.result)
        ? previous
        : createSavedResultCard(project, record);
    card.element.open = previous?.element.open ?? false;
    card.updateView(record);
    cards.set(record.id, card);
    return card.element;
  }

  /**
   * @param {Outcome | null} filter
   * @param {number} limit
   */
  async function loadPage(filter, limit) {
    const query = new URLSearchParams({ limit: String(limit) });
    if (filter) query.set("status", filter.status);
    if (filter?.diagnosis) query.set("diagnosis", filter.diagnosis);
    /** @type {[SavedResult[], OutcomeCount[]]} */
    const [records, counts] = await Promise.all([
      requestJson("GET", `${apiPath}/results?${query}`),
      requestJson("GET", `${apiPath}/results/counts`),
    ]);
    const hasPlants = records.some(({ result }) => mayHavePlant(result));
    return { cards: records.map(getOrCreateCard), counts, totalCount: project.state.results, hasPlants };
  }

  async function refreshStaleResults() {
    while ((await project.sendChange("POST", "/results/renew")).remaining);
  }

  /** @param {Upload[]} uploads */
  async function handleFiles(uploads) {
    const upload = generateKey();
    let [newestId, resultCount] = [0, 0];
    await uploader.enqueueUpload({
      label: formatMessage("app.results.diagnosing"),
      plan: await planUpload(uploads, kind),
      async sendBatch(batch, signal) {
        /** @type {SavedResult[]} */
        const records = await project.sendChange(
          "POST",
          "/results",
          buildFormData(batch, { upload, quantity: uploader.getQuantity() }),
          signal,
        );
        [newestId, resultCount] = [records.at(-1)?.id ?? newestId, resultCount + records.length];
        if (records.length) return { notes: records[0].notes };
        return {
          problems: batch.map(({ path }) => ({ input: path, reason: formatMessage(`app.error.no_${kind}`) })),
        };
      },
      async onFinish() {
        if (!resultCount) return;
        await browser.revealResults();
        for (const [id, card] of cards) card.element.open = id === newestId;
        announceMessage(formatMessage("app.results.count", { count: resultCount }));
      },
    });
  }

  /** @param {ProjectState} state */
  async function updateView(state) {
    noModelNotice.hidden = Boolean(state.model);
    dropZone.hidden = !state.model;
    dropZone.classList.toggle("compact", state.results > 0);
    staleNotice.hidden = !state.stale;
    setChildren(staleText, formatMessage("app.diagnose.stale", { count: state.stale }));
    const key = JSON.stringify([
      state.results,
      state.newest_result,
      state.revision,
      state.stale,
      state.classes,
    ]);
    if (key !== loadedKey) await browser.refresh();
    loadedKey = key;
  }

  return {
    element: h("div.stack", noModelNotice, dropZone, uploader.elements, staleNotice, browser.element),
    updateView,
  };
}
