// The mask's overlay with the unsaved strokes drawn on it. The server applies them at full resolution.

import { h } from "../dom.js";

/** @import {Box, Stroke} from "./sheet-api.js" */

// As in the server's overlay, in which healthy tissue is transparent.
const [BACKGROUND_COLOUR, LESION_COLOUR] = ["rgb(0 30 70)", "rgb(255 0 255)"];

const createContext = () => /** @type {CanvasRenderingContext2D} */ (h("canvas").getContext("2d"));

/**
 * Returns a copy of `overlay` without its lesions, which are its only pixels with much red.
 * @param {HTMLImageElement} overlay
 */
function extractBackground(overlay) {
  const [context, { naturalWidth: width, naturalHeight: height }] = [createContext(), overlay];
  Object.assign(context.canvas, { width, height });
  context.drawImage(overlay, 0, 0);
  const pixels = context.getImageData(0, 0, width, height);
  for (let index = 0; index < pixels.data.length; index += 4) {
    if (pixels.data[index] > 127) pixels.data[index + 3] = 0;
  }
  context.putImageData(pixels, 0, 0);
  return context.canvas;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Stroke} stroke
 * @param {string | null} colour Null erases.
 */
function drawLine(context, { radius, points }, colour) {
  context.globalCompositeOperation = colour ? "source-over" : "destination-out";
  Object.assign(context, {
    strokeStyle: colour ?? "black",
    lineWidth: 2 * radius,
    lineCap: "round",
    lineJoin: "round",
  });
  context.beginPath();
  context.moveTo(points[0][0] + 0.01, points[0][1]); // a line of no length would not be drawn
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
}

/**
 * The background is a layer above the tissue, so that it hides what a stroke paints outside the leaves.
 * @param {Box} box
 */
export function createMaskCanvas([left, top, right, bottom]) {
  const layers = [createContext(), createContext()];
  const [tissueLayer, backgroundLayer] = layers;
  /** @type {(HTMLImageElement | HTMLCanvasElement)[]} */
  let savedImages = [];

  /** @param {Stroke} stroke */
  function drawStroke(stroke) {
    if (stroke.label === "background") return drawLine(backgroundLayer, stroke, BACKGROUND_COLOUR);
    drawLine(tissueLayer, stroke, stroke.label === "lesion" ? LESION_COLOUR : null);
    if (!stroke.only_on_leaves) drawLine(backgroundLayer, stroke, null);
  }

  /**
   * @param {HTMLImageElement} overlay
   * @param {Stroke[]} strokes
   */
  function drawMask(overlay, strokes) {
    const { naturalWidth: width, naturalHeight: height } = overlay;
    if (savedImages[0] !== overlay) savedImages = [overlay, extractBackground(overlay)];
    for (const [index, context] of layers.entries()) {
      Object.assign(context.canvas, { width, height }); // also resets the context
      context.drawImage(savedImages[index], 0, 0);
      context.scale(width / (right - left), height / (bottom - top));
      context.translate(-left, -top);
    }
    strokes.forEach(drawStroke);
  }
  return { element: h("div.overlay", tissueLayer.canvas, backgroundLayer.canvas), drawMask, drawStroke };
}
