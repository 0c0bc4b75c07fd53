// The text and the icon that stand for a record on every screen.

import { formatDate, formatList, formatMessage, formatNumber, formatPercent } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";

/** @typedef {import("../dom.js").IconName} IconName */
/** @typedef {{tone: string, iconName: IconName, headline: string, caption: string}} Description */

/** @type {Record<string, IconName>} */
const STATUS_ICONS = { uncertain: "split", unknown: "question", not_a_leaf: "cross", error: "warning" };

/** @param {Label} label */
export const translateLabel = (label) => label.classes.map(translateStarterText).join(" + ");

/** @param {string} field */
export const formatFieldName = (field) => field || formatMessage("phone.no_field");

/**
 * Formats the time on the clock where the photo was taken.
 * @param {string} takenAt
 */
export const formatTime = (takenAt) => formatDate(new Date(takenAt.slice(0, 19)));

/** @param {number} value */
export const formatTraitValue = (value) => formatNumber(value, { maximumSignificantDigits: 4 });

/**
 * Never rounds to 0% or 100%.
 * @param {number} probability
 */
export function formatProbability(probability) {
  if (probability > 0.99) return `>${formatPercent(0.99)}`;
  return probability < 0.01 ? `<${formatPercent(0.01)}` : formatPercent(probability);
}

/**
 * @param {Label} label
 * @param {string} caption
 * @returns {Description}
 */
const describeAnswer = (label, caption) => ({
  tone: label.isHealthy ? "healthy" : "diseased",
  iconName: label.isHealthy ? "check" : "warning",
  headline: translateLabel(label),
  caption,
});

/**
 * Only a correction or the status "ok" has a class as its headline.
 * @param {Pick<PhotoRecord, "result" | "correction">} record
 * @returns {Description}
 */
export function describeRecord({ result, correction }) {
  if (correction) return describeAnswer(correction, formatMessage("phone.status.corrected"));
  if (!result) {
    return {
      tone: "pending",
      iconName: "circle",
      headline: formatMessage("phone.status.pending"),
      caption: "",
    };
  }
  const { status, bestMatch, confidence, alternatives } = result;
  if (status === "ok" && bestMatch) {
    return describeAnswer(
      bestMatch,
      formatMessage("phone.status.ok", { percent: formatProbability(confidence ?? 0) }),
    );
  }
  if (status === "ok") {
    const values = result.traits.map(({ name, value }) => `${name} ${formatTraitValue(value)}`);
    return { tone: "measured", iconName: "chart", headline: formatList(values), caption: "" };
  }
  const names = bestMatch ? [translateLabel(bestMatch), ...alternatives.map(translateStarterText)] : [];
  return {
    tone: status === "uncertain" ? "uncertain" : "unanswered",
    iconName: STATUS_ICONS[status],
    headline: formatMessage(`phone.status.${status}`),
    caption: status === "uncertain" ? formatList(names, "disjunction") : "",
  };
}
