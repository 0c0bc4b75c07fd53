// The list of results that the home page and a project share: counts, filters, plants and downloads.

/** @import {Kind, Outcome, OutcomeCount, Result} from "../types.js" */
/** @import {FileHandler} from "../files.js" */
import { formatMessage } from "../../shared/messages.js";
import { saveResponse, sendRequest } from "../api.js";
import {
  createAsyncButton,
  createButton,
  createIcon,
  createIconButton,
  h,
  setChildren,
  updateChildren,
} from "../dom.js";
import { createDropZone } from "../files.js";
import { createOutcomeButtons, filterResults, isSameOutcome } from "./outcome-filter.js";
import { createProbabilityList, createResultCard } from "./result-card.js";
import { describeResult } from "./result-description.js";

const PAGE_SIZE = 30;
const FORMAT_LABELS = { csv: "CSV", xlsx: "Excel" };

/** @typedef {{cards: HTMLElement[], counts: OutcomeCount[], totalCount: number, hasPlants: boolean}} ResultPage */
/**
 * @typedef {object} ResultSource
 * @property {Kind} kind
 * @property {() => string[]} getHealthyClasses
 * @property {(filter: Outcome | null, limit: number) => Promise<ResultPage>} loadPage
 * @property {() => Promise<Result[]>} loadPlants
 * @property {(format: string) => Promise<unknown>} downloadResults
 * @property {() => unknown} clearResults
 * @property {boolean} [hasReport] Whether `downloadResults` accepts "html".
 * @property {(name: string) => boolean} [isClassAllowed]
 */

/**
 * @param {Kind} kind
 * @param {FileHandler} handleFiles
 */
export function createDiagnosisDropZone(kind, handleFiles) {
  const [title, hint] = [
    formatMessage(`app.results.drop_title.${kind}`),
    formatMessage(`app.results.drop_hint.${kind}`),
  ];
  return createDropZone({ kind, title, hint, handleFiles });
}

/**
 * @param {Result[]} results
 * @param {string} format
 */
export async function downloadResultTable(results, format) {
  await saveResponse(await sendRequest("POST", `/api/results.${format}`, { results }));
}

/**
 * Whether the result came from a table with a plant column, or from a directory.
 * @param {Result} result
 */
export const mayHavePlant = ({ group, input }) =>
  group !== null || (input.includes("/") && !input.includes(".zip/"));

/** @param {ResultSource} source */
export function createResultBrowser(source) {
  const [title, outcomeButtons, list] = [h("h2"), h("div.row.outcomes", { role: "group" }), h("div.stack")];
  outcomeButtons.ariaLabel = formatMessage("app.results.filter");
  /** @type {Outcome | null} */
  let filter = null;
  let [limit, isPerPlant, latestRequestId] = [PAGE_SIZE, false, 0];

  /** @param {string} format */
  async function downloadList(format) {
    if (!isPerPlant || format === "html") return source.downloadResults(format);
    return downloadResultTable(await source.loadPlants(), format);
  }

  /** @returns {Promise<ResultPage>} */
  async function loadPlantPage() {
    const { matches, ...totals } = filterResults(await source.loadPlants(), filter, limit);
    const cards = matches.map((result) => {
      const description = describeResult(result, source.getHealthyClasses());
      return createResultCard({
        result,
        kind: source.kind,
        description,
        sections: createProbabilityList(result, source.isClassAllowed),
      }).element;
    });
    return { cards, ...totals, hasPlants: true };
  }

  /**
   * @param {Outcome | null} newFilter
   * @param {boolean} [showPlants]
   */
  async function selectView(newFilter, showPlants = isPerPlant) {
    const focusedIndex = [...outcomeButtons.children].indexOf(document.activeElement ?? title);
    [filter, limit, isPerPlant] = [newFilter, PAGE_SIZE, showPlants];
    await refresh();
    outcomeButtons.querySelectorAll("button")[focusedIndex]?.focus();
  }

  function showMore() {
    limit += PAGE_SIZE;
    return refresh();
  }

  /** @returns {Promise<void>} */
  async function refresh() {
    const requestId = ++latestRequestId;
    const { cards, counts, totalCount, hasPlants } = await (isPerPlant
      ? loadPlantPage()
      : source.loadPage(filter, limit));
    if (requestId !== latestRequestId) return;
    const selected = counts.find((outcome) => filter && isSameOutcome(outcome, filter));
    if ((filter && !selected) || (isPerPlant && !totalCount))
      return selectView(null, isPerPlant && totalCount > 0);
    const healthyClasses = source.getHealthyClasses();
    setChildren(
      title,
      formatMessage(isPerPlant ? "app.results.plant_count" : "app.results.count", { count: totalCount }),
    );
    updateChildren(outcomeButtons, [counts, filter, healthyClasses], () =>
      createOutcomeButtons(counts, filter, healthyClasses, selectView),
    );
    setChildren(list, cards);
    for (const [i, button] of viewButtons.entries()) button.ariaPressed = String(Boolean(i) === isPerPlant);
    element.hidden = !totalCount;
    outcomeButtons.hidden = totalCount < 2;
    viewSwitch.hidden = !hasPlants;
    showMoreButton.hidden = cards.length >= (selected?.count ?? totalCount);
  }

  /** Shows the unfiltered results, and scrolls to them unless they start in the upper half of the viewport. */
  async function revealResults() {
    await selectView(null, false);
    if (element.getBoundingClientRect().top > innerHeight / 2) element.scrollIntoView();
  }

  const formatLabels = source.hasReport
    ? { ...FORMAT_LABELS, html: formatMessage("app.results.report") }
    : FORMAT_LABELS;
  const downloadButtons = Object.entries(formatLabels).map(([format, label]) => {
    const button = createAsyncButton(() => downloadList(format), createIcon("download"), label);
    button.ariaLabel = formatMessage("app.results.download", { format: label });
    return button;
  });
  const viewButtons = [`app.results.view.${source.kind}`, "app.results.view.plants"].map((key, i) =>
    createButton("", () => selectView(null, Boolean(i)), formatMessage(key)),
  );
  const viewSwitch = h("div.row.switch", viewButtons);
  const showMoreButton = createButton("", showMore, formatMessage("app.action.show_more"));
  const clearButton = createIconButton("trash", formatMessage("app.results.clear"), source.clearResults);
  const header = h("div.row.spread", h("div.row", title, clearButton), h("div.row", downloadButtons));
  const element = h(
    "section.stack",
    { hidden: true },
    header,
    viewSwitch,
    outcomeButtons,
    list,
    showMoreButton,
  );
  return { element, refresh, revealResults };
}
