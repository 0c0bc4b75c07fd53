// The settings that apply to the next photo.

import { model } from "./model.js";

const STORAGE_KEY = `leafdx.preferences ${new URL(".", location.href).pathname}`;

export const preferences = { field: "", crop: "", savesPosition: false };
try {
  Object.assign(preferences, JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}"));
} catch {
  // Storage is blocked, which `loadRecords` reports.
}
if (!Object.hasOwn(model.crops, preferences.crop)) preferences.crop = ""; // a new model may lack it

/** @param {Partial<typeof preferences>} changes */
export function updatePreferences(changes) {
  Object.assign(preferences, changes);
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(preferences));
  } catch {
    // The change then lasts until the app closes.
  }
}
