// The buttons that add photos, within reach of the thumb.

import { formatMessage } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { addPhotos } from "../diagnosis.js";
import { createButton, createIcon, h } from "../dom.js";
import { requestPosition } from "../position.js";
import { preferences } from "../preferences.js";
import { formatFieldName } from "./text.js";

/** @param {boolean} usesCamera */
function createFileInput(usesCamera) {
  const source = usesCamera ? { capture: "environment" } : { multiple: true };
  const input = /** @type {HTMLInputElement} */ (
    h("input", { type: "file", accept: "image/*", hidden: true, ...source })
  );
  input.addEventListener("change", async () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length > 1) location.hash = "results";
    const [id] = await addPhotos(files, usesCamera);
    if (files.length === 1 && id) location.hash = `result?id=${id}`;
  });
  return input;
}

export function createCaptureBar() {
  const galleryInput = createFileInput(false);
  const cameraInput = createFileInput(true);
  function openCamera() {
    cameraInput.click();
    if (preferences.savesPosition) requestPosition(); // a fix can take longer than the photo
  }
  const settingsLink = h("a", { href: "#start" });
  const element = h(
    "div.capture-bar",
    settingsLink,
    createButton("", () => galleryInput.click(), createIcon("folder"), formatMessage("phone.choose_photos")),
    createButton(".primary", openCamera, createIcon("camera"), formatMessage("phone.take_photo")),
    galleryInput,
    cameraInput,
  );

  /**
   * Away from the first screen, the bar repeats its settings: a forgotten crop would give wrong answers.
   * @param {string} routeName
   */
  function update(routeName) {
    const names = [formatFieldName(preferences.field), translateStarterText(preferences.crop)];
    settingsLink.textContent = formatMessage("phone.next_photo", {
      settings: names.filter(Boolean).join(" · "),
    });
    settingsLink.hidden = routeName === "start";
    element.hidden = ["fields", "export"].includes(routeName);
  }
  return { element, update };
}
