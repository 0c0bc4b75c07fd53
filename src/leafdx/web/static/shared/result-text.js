// Translations of the text whose English source is outside the catalogues: result notes, keyed by issue code,
// and the starter model's class names, descriptions and advice, keyed by their English text.

import { language, SOURCE_LANGUAGE } from "./language.js";
import { fetchCatalogue, formatList, formatNumber } from "./messages.js";

/** @typedef {{code: string, values: (string | number)[]}} Issue */

// The value of these issues is class names joined by " or ".
const CANDIDATE_LIST_CODES = ["ambiguous_photo", "ambiguous_scan", "unclear_canopy"];

/**
 * Loads an area that has no English catalogue. In English, the map is empty.
 * @param {URL} directoryUrl
 */
export async function loadTranslations(directoryUrl) {
  const catalogue = language === SOURCE_LANGUAGE ? {} : await fetchCatalogue(directoryUrl, language);
  return /** @type {Map<string, string>} */ (new Map(Object.entries(catalogue)));
}

const [noteTemplates, starterTexts] = await Promise.all(
  ["notes", "starter"].map((area) => loadTranslations(new URL(`messages/${area}`, import.meta.url))),
);

/**
 * Translates a class name, crop name or description of the starter model. Other text is returned unchanged.
 * @param {string} text
 */
export const translateStarterText = (text) => starterTexts.get(text) ?? text;

/**
 * @param {string | number} value
 * @param {string} code
 */
function translateIssueValue(value, code) {
  if (typeof value === "number") return formatNumber(value);
  if (!CANDIDATE_LIST_CODES.includes(code)) return translateStarterText(value);
  return formatList(value.split(" or ").map(translateStarterText), "disjunction");
}

/**
 * Returns a result's note in the page's language, or `englishNote` if an issue has no translation.
 * @param {Issue[]} issues
 * @param {string} englishNote
 */
export function translateNote(issues, englishNote) {
  const sentences = issues.map(({ code, values }) =>
    noteTemplates.get(code)?.replace(/\{(\d+)\}/g, (_, index) => translateIssueValue(values[index], code)),
  );
  return sentences.length && !sentences.includes(undefined) ? sentences.join(" ") : englishNote;
}
