// The text and the mark of a result.

/** @import {IconName} from "../dom.js" */
/** @import {Outcome, Result, Status} from "../types.js" */
import { formatList, formatMessage, formatNumber, formatPercent } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { createIcon, h } from "../dom.js";

/** @typedef {keyof typeof MARK_ICONS} Mark A status, with `ok` divided by health if the model has a healthy class. */
/** @typedef {{headline: string, mark: Mark, statusText: string}} ResultDescription */

/** @satisfies {Record<string, IconName>} */
const MARK_ICONS = {
  healthy: "check",
  diseased: "alert",
  ok: "tag",
  uncertain: "split",
  unknown: "question",
  not_a_leaf: "cross",
  error: "warning",
};

/**
 * Returns a pill with the colour and the icon of `mark`.
 * @param {Mark} mark
 * @param {string} text
 */
export const createStatusPill = (mark, text) =>
  h("span.status", { "data-mark": mark }, createIcon(MARK_ICONS[mark]), text);

/**
 * @param {Outcome} outcome
 * @param {string[]} healthyClasses
 * @returns {Mark}
 */
export function getMark({ status, diagnosis }, healthyClasses) {
  if (status !== "ok" || !diagnosis || !healthyClasses.length) return status;
  return healthyClasses.includes(diagnosis) ? "healthy" : "diseased";
}

/**
 * Returns the name of the status of a result that has no diagnosis. Only a model of traits gives `ok` there.
 * @param {Status} status
 */
export const formatStatus = (status) =>
  formatMessage(status === "ok" ? "app.result.predicted" : `app.status.${status}`);

/** @param {Result} result */
export const isRefused = ({ status }) => status === "unknown" || status === "not_a_leaf";

/**
 * Returns the classes of `label`, which is one class of `result`, or several joined by "+".
 * @param {string} label
 * @param {Result} result
 */
export const splitLabel = (label, { probabilities }) =>
  Object.hasOwn(probabilities, label) ? [label] : label.split("+");

/**
 * @param {string} label
 * @param {Result} result
 */
export const formatLabel = (label, result) => splitLabel(label, result).map(translateStarterText).join(" + ");

/**
 * Never rounds to 0% or 100%.
 * @param {number} fraction
 */
export function formatProbability(fraction) {
  if (fraction > 0.99) return `>${formatPercent(0.99)}`;
  return fraction < 0.01 ? `<${formatPercent(0.01)}` : formatPercent(fraction);
}

/** @param {number} value */
export const formatTraitValue = (value) => formatNumber(value, { maximumSignificantDigits: 4 });

/**
 * Returns each predicted trait with its 90% interval.
 * @param {Result} result
 */
export function listPredictedTraits({ outputs = {} }) {
  return Object.entries(outputs).flatMap(([key, value]) => {
    const [low, high] = [outputs[`${key}_low`], outputs[`${key}_high`]];
    if (typeof value !== "number" || typeof low !== "number" || typeof high !== "number") return [];
    const [text, lowText, highText] = [value, low, high].map(formatTraitValue);
    return [{ name: key.replace("predicted_", ""), value: text, low: lowText, high: highText }];
  });
}

/**
 * Only a result with the status `ok` has a class as its headline.
 * @param {Result} result
 * @param {string[]} healthyClasses
 * @returns {ResultDescription}
 */
export function describeResult(result, healthyClasses) {
  const { status, diagnosis, best_match: bestMatch } = result;
  const [mark, statusText] = [getMark(result, healthyClasses), formatStatus(status)];
  if (diagnosis) {
    const probability = formatProbability(result.confidence ?? 1);
    return {
      headline: formatLabel(diagnosis, result),
      mark,
      statusText: formatMessage("app.result.confidence", { probability }),
    };
  }
  const traits = bestMatch || isRefused(result) ? [] : listPredictedTraits(result);
  if (traits.length)
    return { headline: traits.map(({ name, value }) => `${name} ${value}`).join(" · "), mark, statusText };
  const candidates = [...new Set([bestMatch ?? "", ...result.alternatives])].map((label) =>
    formatLabel(label, result),
  );
  const headline =
    status === "uncertain" && candidates.length === 2
      ? formatMessage("app.result.two_candidates", { candidates: formatList(candidates, "disjunction") })
      : formatMessage(`app.result.headline.${status}`);
  return { headline, mark, statusText };
}
