// The first screen: the field, the crop and the position of the next photos.

import { createLanguageSwitch } from "../../shared/language-switch.js";
import { formatDate, formatMessage } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { normalizeName } from "../core/incidence.js";
import { h } from "../dom.js";
import { model } from "../model.js";
import { requestPosition } from "../position.js";
import { preferences, updatePreferences } from "../preferences.js";
import { createFieldInput, createSelect } from "./controls.js";

function createCropSelect() {
  /** @type {[string, string][]} */
  const options = Object.keys(model.crops).map((crop) => [crop, translateStarterText(crop)]);
  if (options.length < 2) return null;
  options.sort((left, right) => left[1].localeCompare(right[1]));
  options.unshift(["", formatMessage("phone.any_crop")]);
  return createSelect(formatMessage("phone.crop"), options, preferences.crop, (crop) =>
    updatePreferences({ crop }),
  );
}

function createPositionCheckbox() {
  const input = /** @type {HTMLInputElement} */ (
    h("input", { type: "checkbox", checked: preferences.savesPosition })
  );
  input.addEventListener("change", async () => {
    updatePreferences({ savesPosition: input.checked });
    if (input.checked) await requestPosition();
    input.checked = preferences.savesPosition;
  });
  return h("label.choice", input, formatMessage("phone.position.save"));
}

function createModelDetails() {
  const date = formatDate(new Date(`${model.exported_on}T12:00`), { dateStyle: "long" });
  return h(
    "details.card",
    h("summary", formatMessage("phone.about.title")),
    h(
      "div.stack",
      h("p", formatMessage("phone.about.privacy")),
      h("p", formatMessage("phone.about.install")),
      h("h3", model.title ? translateStarterText(model.title) : formatMessage("phone.about.model")),
      h("p", formatMessage("phone.about.version", { id: model.id, date })),
      model.description && h("p", translateStarterText(model.description)),
      h(
        "ul.bullets",
        model.classes.map((name) => h("li", translateStarterText(name))),
      ),
      model.credits && h("p.muted", model.credits),
    ),
  );
}

export function createStartView() {
  const field = createFieldInput(preferences.field);
  field.input.addEventListener("input", () => updatePreferences({ field: normalizeName(field.input.value) }));
  field.input.addEventListener("change", () => field.input.blur()); // closes the keyboard
  const element = h(
    "div.stack",
    h("h1", formatMessage("phone.start.title")),
    h("p", formatMessage("phone.start.advice")),
    field.element,
    createCropSelect(),
    createPositionCheckbox(),
    createModelDetails(),
    createLanguageSwitch(),
  );
  return { element };
}
