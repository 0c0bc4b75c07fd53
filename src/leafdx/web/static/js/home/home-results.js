// The home page's list of results, in which every added file has a row.

/** @import {Explanation, Result, UploadResult} from "../types.js" */
/** @import {DiagnosisQueue} from "./diagnosis-queue.js" */
/** @import {Entry} from "./entry-store.js" */
import { formatMessage } from "../../shared/messages.js";
import { buildFormData, requestJson, translateServerMessage } from "../api.js";
import { confirmDeletion } from "../dialogs.js";
import { h } from "../dom.js";
import { createNewProjectButton } from "../project/project-list.js";
import { filterResults } from "../results/outcome-filter.js";
import { createResultBrowser, downloadResultTable, mayHavePlant } from "../results/result-browser.js";
import { createProbabilityList, createResultCard } from "../results/result-card.js";
import { describeResult } from "../results/result-description.js";
import { createClassDescriptions } from "./class-descriptions.js";

const EMPTY_RESULT = {
  diagnosis: null,
  best_match: null,
  confidence: null,
  alternatives: [],
  affected_percent: null,
  probabilities: {},
  group: null,
  columns: {},
};

/**
 * Returns the entry's results or, if it has none, one error result with the reason.
 * @param {Entry} entry
 * @returns {UploadResult[]}
 */
function listEntryResults({ results, problems, path }) {
  if (results.length) return results;
  const note =
    problems.map(({ reason, code }) => translateServerMessage(reason, code)).join(" ") ||
    formatMessage("app.home.not_diagnosed");
  return [{ ...EMPTY_RESULT, input: path, status: "error", note, file: 0, position: 0, preview: null }];
}

/** @param {DiagnosisQueue} queue */
export function createHomeResults(queue) {
  const { kind, descriptions, class_crops: classCrops, healthy_classes: healthyClasses } = queue.model;
  /** @type {WeakMap<Result, HTMLDetailsElement>} */
  const cards = new WeakMap();
  /** @param {string} name */
  const isClassAllowed = (name) => !queue.crop || classCrops[name] === queue.crop;

  /**
   * @param {Entry} entry
   * @param {UploadResult} result
   */
  function createCard(entry, result) {
    async function fetchExplanation() {
      const fields = { position: result.position, crop: queue.cropFields.crop, quantity: entry.quantity };
      /** @type {Explanation} */
      const explanation = await requestJson("POST", "/api/explain", buildFormData([entry], fields));
      return {
        ...explanation,
        look_alikes: explanation.look_alikes.filter(({ label }) => isClassAllowed(label)),
      };
    }
    const sections = Object.keys(descriptions).length
      ? createClassDescriptions(result, descriptions, isClassAllowed)
      : createProbabilityList(result, isClassAllowed);
    const footer =
      ["uncertain", "unknown"].includes(result.status) &&
      h(
        "footer.row.spread",
        h("span.small.muted.grow", formatMessage("app.home.teach_hint")),
        createNewProjectButton("", formatMessage("app.home.teach_title")),
      );
    const description = describeResult(result, healthyClasses);
    const { element } = createResultCard({
      result,
      kind,
      description,
      previewUrl: result.preview,
      fetchExplanation,
      sections,
      footer,
    });
    cards.set(result, element);
    return element;
  }

  /** Returns the results of `entries`, oldest first, with the crop as a column. */
  function listExportedResults(entries = queue.entries) {
    const cropColumn = queue.crop && { crop: queue.crop };
    return entries
      .flatMap(listEntryResults)
      .map(
        (result) =>
          /** @type {Result} */ ({ ...result, preview: null, columns: { ...result.columns, ...cropColumn } }),
      );
  }

  return createResultBrowser({
    kind,
    isClassAllowed,
    getHealthyClasses: () => healthyClasses,
    async loadPage(filter, limit) {
      const entries = queue.entries.filter(({ state }) => state !== "pending");
      const entryByResult = new Map(
        entries.flatMap((entry) => listEntryResults(entry).map((result) => [result, entry])),
      );
      const results = [...entryByResult.keys()].reverse();
      const { matches, ...totals } = filterResults(results, filter, limit);
      const pageCards = matches.map(
        (result) => cards.get(result) ?? createCard(/** @type {Entry} */ (entryByResult.get(result)), result),
      );
      return { cards: pageCards, ...totals, hasPlants: results.some(mayHavePlant) };
    },
    loadPlants: () =>
      requestJson("POST", "/api/plants", {
        results: listExportedResults(queue.listEntries("pending", "done", "failed", "stopped")),
        crop: queue.cropFields.crop,
      }),
    downloadResults: (format) => downloadResultTable(listExportedResults(), format),
    clearResults: () =>
      confirmDeletion(
        formatMessage("app.results.clear_title"),
        formatMessage("app.home.clear_text"),
        formatMessage("app.results.clear"),
        () => queue.clear(),
      ),
  });
}
