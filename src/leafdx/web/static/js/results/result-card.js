// A collapsible card with one result and its evidence.

/** @import {Child, Explanation, Kind, Result} from "../types.js" */
/** @import {ResultDescription} from "./result-description.js" */
import { formatMessage, formatPercent } from "../../shared/messages.js";
import { translateNote } from "../../shared/result-text.js";
import { requireUserFacingError } from "../api.js";
import { createIcon, createProgressBar, createRetryNotice, h, setChildren } from "../dom.js";
import { createNearestExamples, createPhotoEvidence, removeClassEvidence } from "./evidence.js";
import {
  createStatusPill,
  formatLabel,
  formatProbability,
  isRefused,
  listPredictedTraits,
} from "./result-description.js";
import { createSpectrumChart } from "./spectrum-chart.js";

/**
 * @param {string} name
 * @param {string} text
 * @param {number} fraction
 */
export function createMeter(name, text, fraction) {
  const barFill = h("span");
  barFill.style.width = `${fraction * 100}%`;
  return h("span.meter", h("span", name), h("strong", text), h("span.bar", barFill));
}

/**
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
export const createResultSection = (title, rows) =>
  rows.length > 0 && h("section.stack-compact", h("h4", title), rows);

/**
 * Returns the pairs of a class and its probability, in descending order.
 * @param {Result} result
 * @param {(name: string) => boolean} isAllowed
 */
export const rankClasses = ({ probabilities }, isAllowed) =>
  Object.entries(probabilities)
    .filter(([name]) => isAllowed(name))
    .sort((a, b) => b[1] - a[1]);

/**
 * @param {Result} result
 * @param {(name: string) => boolean} [isAllowed] False for the classes of excluded crops.
 */
export function createProbabilityList(result, isAllowed = () => true) {
  const meters = (isRefused(result) ? [] : rankClasses(result, isAllowed))
    .filter(
      ([name, value], i) => i < 2 || result.alternatives.includes(name) || value >= (i < 3 ? 0.01 : 0.5),
    )
    .map(([name, value]) => createMeter(formatLabel(name, result), formatProbability(value), value));
  return createResultSection(formatMessage("app.result.probabilities"), meters);
}

/** @param {Result} result */
function createMeasurements(result) {
  const fraction = (result.affected_percent ?? 0) / 100;
  const severity =
    result.affected_percent != null &&
    createMeter(formatMessage("app.result.lesion_area"), formatPercent(fraction, 1), fraction);
  const traits = listPredictedTraits(result).map(({ name, value, low, high }) =>
    h(
      "p",
      h("strong", `${name} ${value} `),
      h("span.small.muted", formatMessage("app.result.interval", { low, high })),
    ),
  );
  return [
    createResultSection(formatMessage("app.result.traits"), traits),
    severity && createResultSection(formatMessage("app.result.severity"), [h("div.severity", severity)]),
  ];
}

/**
 * @typedef {object} ResultCardOptions
 * @property {Result} result
 * @property {Kind} kind
 * @property {ResultDescription} description
 * @property {string | null} [previewUrl]
 * @property {() => Promise<Explanation>} [fetchExplanation] Called when the card first opens, and on a retry.
 * @property {Child} [sections] Shown between the note and the measurements.
 * @property {Child} [footer]
 */

/** @param {ResultCardOptions} options */
export function createResultCard({
  result,
  kind,
  description,
  previewUrl,
  fetchExplanation,
  sections,
  footer,
}) {
  const isReadable = result.status !== "error";
  const hasEvidence = isReadable && fetchExplanation !== undefined;
  const [heading, evidencePanel, nearestExamples] = [
    h("span.headline"),
    h("div"),
    h("section.stack-compact"),
  ];
  const note = result.note && h("p.notice", translateNote(result.issues ?? [], result.note));
  const cover =
    isReadable && previewUrl
      ? h("img.cover", { src: previewUrl, alt: "", loading: "lazy" })
      : h("span.cover", createIcon(isReadable ? kind : "warning"));
  const element = h(
    "details.card.result-card",
    { "data-status": result.status, "data-mark": description.mark },
    h("summary", cover, h("span.grow", heading, h("span.filename", result.input)), createIcon("down")),
    h(
      hasEvidence ? `div.result-body.${kind}` : "div.result-body",
      hasEvidence && evidencePanel,
      h("div.stack", note, sections, createMeasurements(result), nearestExamples),
      footer,
    ),
  );

  /**
   * @param {ResultDescription} description
   * @param {Child} [badges]
   */
  function updateHeading({ headline, mark, statusText }, badges) {
    setChildren(heading, h("strong", headline), createStatusPill(mark, statusText), badges);
  }

  async function loadEvidence() {
    if (!hasEvidence) return;
    setChildren(
      evidencePanel,
      h("div.placeholder", createProgressBar(formatMessage("app.evidence.loading"))),
    );
    try {
      const explanation = await fetchExplanation();
      const shown = isRefused(result) ? removeClassEvidence(explanation) : explanation;
      setChildren(
        evidencePanel,
        shown.spectrum ? createSpectrumChart(shown.spectrum) : createPhotoEvidence(shown, result),
      );
      setChildren(nearestExamples, createNearestExamples(shown.look_alikes));
    } catch (error) {
      setChildren(evidencePanel, createRetryNotice(requireUserFacingError(error).message, loadEvidence));
    }
  }

  element.addEventListener("toggle", loadEvidence, { once: true });
  updateHeading(description);
  return { element, updateHeading };
}
