// A stored photo, with a switch to its evidence overlay.

import { formatMessage } from "../../shared/messages.js";
import { drawOverlay } from "../core/overlay.js";
import { h } from "../dom.js";
import { computeAttribution, model } from "../model.js";
import { readAttachment, saveRecord } from "../records.js";
import { translateLabel } from "./text.js";

const MIN_CANVAS_SIZE = 480;
const MAX_CANVAS_SIZE = 1024;

/**
 * @param {HTMLImageElement} image
 * @param {Float32Array} attribution
 * @param {Uint8Array} [lesionMask]
 */
function renderOverlay(image, attribution, lesionMask) {
  const sides = [image.naturalWidth, image.naturalHeight];
  const scale = Math.min(Math.max(...sides, MIN_CANVAS_SIZE), MAX_CANVAS_SIZE) / Math.max(...sides);
  const [width, height] = sides.map((side) => Math.max(1, Math.round(side * scale)));
  const canvas = /** @type {HTMLCanvasElement} */ (h("canvas", { width, height, role: "img" }));
  const context = /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.drawImage(image, 0, 0, width, height);
  const pixels = context.getImageData(0, 0, width, height);
  drawOverlay(pixels, attribution, lesionMask);
  context.putImageData(pixels, 0, 0);
  return canvas;
}

/**
 * Adds the overlay's switch to `figure`. Evidence that the diagnosis did not give is computed on demand.
 * @param {HTMLElement} figure
 * @param {HTMLImageElement} image
 * @param {string} id
 * @param {Result} result
 */
async function addOverlaySwitch(figure, image, id, { status, bestMatch, modelId }) {
  const evidence = (await readAttachment("evidence", id)) ?? {};
  if (!bestMatch || !(evidence.attribution || (evidence.isDeferred && modelId === model.id))) return;
  const name = translateLabel(bestMatch);
  const caption = h("figcaption.muted");
  /** @type {Promise<HTMLCanvasElement> | undefined} */
  let overlay;

  const createOverlay = async () => {
    if (!evidence.attribution) {
      const photo = /** @type {Blob} */ (await readAttachment("photos", id));
      evidence.attribution = await computeAttribution(photo, bestMatch.classes[0]);
      await saveRecord(id, {}, { evidence });
    }
    await image.decode();
    return Object.assign(renderOverlay(image, evidence.attribution, evidence.lesionMask), {
      ariaLabel: name,
    });
  };

  /** @param {boolean} showsOverlay */
  async function selectPicture(showsOverlay) {
    buttons[0].ariaPressed = String(!showsOverlay);
    buttons[1].ariaPressed = String(showsOverlay);
    caption.textContent = showsOverlay ? formatMessage("phone.evidence.computing") : "";
    if (showsOverlay) overlay ??= createOverlay();
    const picture = (showsOverlay && (await overlay)) || image;
    if (buttons[1].ariaPressed !== String(showsOverlay)) return; // the user has switched again
    if (figure.firstElementChild !== picture) figure.firstElementChild?.replaceWith(picture);
    if (showsOverlay) caption.textContent = formatMessage("phone.evidence.legend", { name });
  }

  const buttons = [formatMessage("phone.evidence.photo"), formatMessage("phone.evidence.overlay")].map(
    (label, index) =>
      h("button.button", { type: "button", onclick: () => selectPicture(index === 1) }, label),
  );
  figure.append(h("div.button-row", buttons), caption);
  // The overlay of a rejected best match could be mistaken for a diagnosis.
  await selectPicture(Boolean(evidence.attribution) && ["ok", "uncertain"].includes(status));
}

/** @param {PhotoRecord} record */
export function createEvidenceFigure({ id, name, result }) {
  const image = /** @type {HTMLImageElement} */ (h("img", { alt: name }));
  const element = h("figure.stack.photo", image);
  image.addEventListener("error", () => element.remove());
  readAttachment("photos", id).then((photo) => {
    if (photo) image.src = URL.createObjectURL(photo);
    return photo && result && addOverlaySwitch(element, image, id, result);
  });
  return { element, dispose: () => URL.revokeObjectURL(image.src) };
}
