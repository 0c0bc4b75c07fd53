// Message catalogues. An area is a directory with one JSON file for each language. Each key starts with the
// area's name. A message is a template with {placeholders}, or an object of templates by plural category.

import { language, locale, SOURCE_LANGUAGE } from "./language.js";

/** @typedef {string | Partial<Record<Intl.LDMLPluralRule, string>> & {other: string}} Message */
/** @typedef {string | number | Date | string[]} MessageValue */

/** @type {Map<string, Message>} */
const messages = new Map();
const pluralRules = new Intl.PluralRules(locale);

/**
 * Returns an empty catalogue if the request for a translation fails, so that the English text is shown.
 * @param {string | URL} directoryUrl
 * @param {string} catalogueLanguage
 * @returns {Promise<Record<string, any>>}
 */
export async function fetchCatalogue(directoryUrl, catalogueLanguage) {
  try {
    const response = await fetch(`${directoryUrl}/${catalogueLanguage}.json`);
    if (!response.ok) throw new Error(`${response.url} returned status ${response.status}.`);
    return await response.json();
  } catch (error) {
    if (catalogueLanguage === SOURCE_LANGUAGE) throw error;
    return {};
  }
}

/**
 * Loads the areas' catalogues and sets the document's `lang`. Await it before formatting any message.
 * @param {...(string | URL)} directoryUrls
 */
export async function loadMessages(...directoryUrls) {
  const areaUrls = [new URL("messages/language", import.meta.url), ...directoryUrls];
  const requests = [...new Set([SOURCE_LANGUAGE, language])].flatMap((catalogueLanguage) =>
    areaUrls.map((url) => fetchCatalogue(url, catalogueLanguage)),
  );
  for (const catalogue of await Promise.all(requests)) {
    for (const [key, message] of Object.entries(catalogue)) messages.set(key, message);
  }
  document.documentElement.lang = language;
}

/**
 * @param {number} value
 * @param {Intl.NumberFormatOptions} [options]
 */
export const formatNumber = (value, options) => value.toLocaleString(locale, options);

/** @param {number} fraction From 0 to 1. */
export const formatPercent = (fraction, maximumFractionDigits = 0) =>
  formatNumber(fraction, { style: "percent", maximumFractionDigits });

/**
 * @param {Date} date
 * @param {Intl.DateTimeFormatOptions} [options]
 */
export const formatDate = (date, options = { dateStyle: "medium", timeStyle: "short" }) =>
  date.toLocaleString(locale, options);

/**
 * @param {string[]} items
 * @param {Intl.ListFormatType} [type] "conjunction" joins with "and", and "disjunction" with "or".
 */
export const formatList = (items, type = "conjunction") =>
  new Intl.ListFormat(locale, { type }).format(items);

/** @param {string} key */
export const hasMessage = (key) => messages.has(key);

/** @param {MessageValue} value */
function formatValue(value) {
  if (typeof value === "number") return formatNumber(value);
  if (value instanceof Date) return formatDate(value);
  return Array.isArray(value) ? formatList(value) : value;
}

/**
 * Like `formatMessage`, but a value may be a DOM node. Returns the text and the nodes in order.
 * @param {string} key
 * @param {Record<string, MessageValue | Node>} values
 * @returns {(string | Node)[]}
 */
export function formatMessageParts(key, values) {
  const message = messages.get(key);
  if (message === undefined) throw new Error(`No loaded catalogue has the key "${key}".`);
  const template =
    typeof message === "string"
      ? message
      : (message[pluralRules.select(Number(values.count))] ?? message.other);
  return template.split(/\{(\w+)\}/).map((part, index) => {
    if (index % 2 === 0) return part;
    const value = values[part];
    if (value == null) throw new Error(`The message "${key}" needs a value for {${part}}.`);
    return value instanceof Node ? value : formatValue(value);
  });
}

/**
 * Returns the text of the message `key`. `values.count` selects the plural form.
 * @param {string} key
 * @param {Record<string, MessageValue>} [values]
 */
export const formatMessage = (key, values = {}) => formatMessageParts(key, values).join("");
