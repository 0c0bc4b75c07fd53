// The pages' language: the user's choice, or else the browser's first supported language.

/** Each language's name in that language. */
export const LANGUAGE_NAMES = { en: "English", es: "Español", pt: "Português", fr: "Français" };
export const SOURCE_LANGUAGE = "en";
const STORAGE_KEY = "leafdx.language";

/** @param {string} locale */
const getBaseLanguage = (locale) => locale.split("-")[0].toLowerCase();

/** Returns null if no language is stored, or if the browser blocks storage. */
function readStoredLanguage() {
  try {
    return localStorage.getItem(STORAGE_KEY);
  } catch {
    return null;
  }
}

export const language =
  [readStoredLanguage() ?? "", ...navigator.languages]
    .map(getBaseLanguage)
    .find((candidate) => Object.hasOwn(LANGUAGE_NAMES, candidate)) ?? SOURCE_LANGUAGE;

/** `language` with the browser's region, such as "pt-BR", which sets the format of numbers and dates. */
export const locale = navigator.languages.find((tag) => getBaseLanguage(tag) === language) ?? language;

/**
 * Stores the user's choice and reloads the page.
 * @param {string} newLanguage A key of `LANGUAGE_NAMES`.
 */
export function switchLanguage(newLanguage) {
  localStorage.setItem(STORAGE_KEY, newLanguage);
  location.reload();
}
