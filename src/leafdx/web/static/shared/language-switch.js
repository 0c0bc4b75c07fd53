// The language selector, with the statement that the translations are model-made.

import { LANGUAGE_NAMES, language, SOURCE_LANGUAGE, switchLanguage } from "./language.js";
import { formatMessage } from "./messages.js";

/** Returns a `div.language-switch` that holds a `select` and, in a translated page, a `small` notice. */
export function createLanguageSwitch() {
  const select = document.createElement("select");
  select.ariaLabel = formatMessage("language.label");
  for (const [code, name] of Object.entries(LANGUAGE_NAMES)) {
    select.append(Object.assign(new Option(name, code, false, code === language), { lang: code }));
  }
  select.addEventListener("change", () => switchLanguage(select.value));
  const notice = document.createElement("small");
  notice.textContent = formatMessage("language.translation_notice");
  notice.hidden = language === SOURCE_LANGUAGE;
  const element = document.createElement("div");
  element.className = "language-switch";
  element.append(select, notice);
  return element;
}
