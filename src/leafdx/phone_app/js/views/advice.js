// A result's note, and its likeliest classes with their descriptions.

import { language, SOURCE_LANGUAGE } from "../../shared/language.js";
import { formatMessage } from "../../shared/messages.js";
import { translateNote, translateStarterText } from "../../shared/result-text.js";
import { h } from "../dom.js";
import { model } from "../model.js";
import { formatProbability } from "./text.js";

const DESCRIPTION_PARTS = ["symptoms", "look_alikes", "confirmation", "management"];

/**
 * An error's own text has no translation, so other languages get general advice.
 * @param {Issue} issue
 */
const translateIssue = (issue) =>
  issue.code === "unreadable" && language !== SOURCE_LANGUAGE
    ? formatMessage("phone.result.error_advice")
    : translateNote([issue], issue.text);

/**
 * The key signs are left to `createCandidateList`.
 * @param {Result} result
 */
export function createNote({ issues }) {
  const paragraphs = issues
    .filter(({ code }) => code !== "candidate_sign")
    .map((issue) => h("p", translateIssue(issue)));
  return paragraphs.length > 0 && h("div.stack.note", paragraphs);
}

/**
 * An unknown photo shows no probability, since that assumes a taught class.
 * @param {Candidate} candidate
 * @param {Result} result
 */
function createCandidate({ name, probability }, { status, issues }) {
  const sign = issues.find(({ code, values }) => code === "candidate_sign" && values[0] === name)?.values[1];
  const title = [
    h(
      "span",
      h("strong", translateStarterText(name)),
      sign && h("span.muted", formatMessage("phone.result.key_sign", { sign: translateStarterText(sign) })),
    ),
    status !== "unknown" && h("b", formatProbability(probability)),
  ];
  if (!Object.hasOwn(model.descriptions, name)) return h("div.card.candidate", title);
  const description = model.descriptions[name];
  const parts = DESCRIPTION_PARTS.filter((part) => description[part]).map((part) =>
    h(
      "div",
      h("h3", formatMessage(`phone.description.${part}`)),
      h("p", translateStarterText(description[part])),
    ),
  );
  return h("details.card", h("summary.candidate", title), h("div.stack", parts));
}

/** @param {Result} result */
export function createCandidateList(result) {
  if (!result.candidates.length || result.status === "not_a_leaf") return null;
  const heading = formatMessage(
    result.status === "unknown" ? "phone.result.nearest" : "phone.result.likeliest",
  );
  return [h("h2", heading), result.candidates.map((candidate) => createCandidate(candidate, result))];
}
