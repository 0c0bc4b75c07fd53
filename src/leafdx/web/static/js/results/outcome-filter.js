// Counts of results by status and class, as buttons that filter the list.

/** @import {Outcome, OutcomeCount, Result} from "../types.js" */
import { formatNumber } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { h } from "../dom.js";
import { createStatusPill, formatStatus, getMark, splitLabel } from "./result-description.js";

const MARK_ORDER = ["diseased", "ok", "uncertain", "unknown", "not_a_leaf", "error", "healthy"];

/**
 * A leaf with two diseases has two outcomes.
 * @param {Result} result
 * @returns {Outcome[]}
 */
const listOutcomes = (result) =>
  (result.diagnosis ? splitLabel(result.diagnosis, result) : [null]).map((diagnosis) => ({
    status: result.status,
    diagnosis,
  }));

/**
 * @param {Outcome} first
 * @param {Outcome} second
 */
export const isSameOutcome = (first, second) =>
  first.status === second.status && first.diagnosis === second.diagnosis;

/**
 * Counts all `results`, and selects the first `limit` that match `filter`.
 * @template {Result} T
 * @param {T[]} results
 * @param {Outcome | null} filter
 * @param {number} limit
 */
export function filterResults(results, filter, limit) {
  const groups = Map.groupBy(
    results.flatMap(listOutcomes),
    ({ status, diagnosis }) => `${status} ${diagnosis}`,
  );
  const counts = [...groups.values()].map((group) => ({ ...group[0], count: group.length }));
  const matches = filter
    ? results.filter((result) => listOutcomes(result).some((outcome) => isSameOutcome(outcome, filter)))
    : results;
  return { counts, totalCount: results.length, matches: matches.slice(0, limit) };
}

/**
 * Returns a toggle button for each outcome, with diseases first.
 * @param {OutcomeCount[]} counts
 * @param {Outcome | null} filter
 * @param {string[]} healthyClasses
 * @param {(filter: Outcome | null) => unknown} setFilter
 */
export function createOutcomeButtons(counts, filter, healthyClasses, setFilter) {
  return counts
    .map((outcome) => ({ outcome, mark: getMark(outcome, healthyClasses) }))
    .sort(
      (a, b) => MARK_ORDER.indexOf(a.mark) - MARK_ORDER.indexOf(b.mark) || b.outcome.count - a.outcome.count,
    )
    .map(({ outcome, mark }) => {
      const isSelected = filter !== null && isSameOutcome(outcome, filter);
      const name = outcome.diagnosis ? translateStarterText(outcome.diagnosis) : formatStatus(outcome.status);
      const attributes = {
        type: "button",
        "aria-pressed": String(isSelected),
        onclick: () => setFilter(isSelected ? null : outcome),
      };
      return h(
        "button.outcome",
        attributes,
        createStatusPill(mark, `${name} · ${formatNumber(outcome.count)}`),
      );
    });
}
