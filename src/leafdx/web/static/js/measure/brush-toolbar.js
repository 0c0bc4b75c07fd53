// The mask editor's tools.

import { formatMessage } from "../../shared/messages.js";
import { createButton, h } from "../dom.js";

/** @import {MaskLabel} from "./sheet-api.js" */

const TOOLS = /** @type {const} */ (["lesion", "leaf", "background", "pan"]);
const ZOOM_STEP = 1.6;

/** @param {{undoStroke: () => void, zoomView: (factor: number) => void, showMask: (isShown: boolean) => void}} actions */
export function createBrushToolbar({ undoStroke, zoomView, showMask }) {
  const toolInputs = TOOLS.map((value, index) =>
    h("input", { type: "radio", name: "tool", value, checked: index === 0 }),
  );
  const tools = toolInputs.map((input) =>
    h("label.button.tool", { "data-tool": input.value }, input, formatMessage(`measure.tool.${input.value}`)),
  );
  const sizeInput = h("input", { type: "range", min: 3, max: 120, value: 24 });
  const maskInput = h("input", {
    type: "checkbox",
    checked: true,
    onchange: ({ target }) => showMask(target.checked),
  });
  const clipInput = h("input", { type: "checkbox", checked: true });
  const undoButton = createButton("", undoStroke, formatMessage("measure.undo"));
  /** @type {(symbol: string, key: string, factor: number) => HTMLElement} */
  const createZoomButton = (symbol, key, factor) =>
    h(
      "button.button",
      { type: "button", "aria-label": formatMessage(key), onclick: () => zoomView(factor) },
      symbol,
    );
  const element = h(
    "div.row.brush-toolbar",
    h("div.row.tools", { role: "radiogroup", "aria-label": formatMessage("measure.tools") }, tools),
    h("label.row.small", formatMessage("measure.brush_size"), sizeInput),
    h("label.row.small", clipInput, formatMessage("measure.only_on_leaves")),
    h("label.row.small", maskInput, formatMessage("measure.show_mask")),
    h(
      "div.row",
      createZoomButton("−", "measure.zoom_out", 1 / ZOOM_STEP),
      createZoomButton("+", "measure.zoom_in", ZOOM_STEP),
      undoButton,
    ),
  );
  return {
    element,
    undoButton,
    isOnlyOnLeaves: () => clipInput.checked,
    getTool: () => /** @type {MaskLabel | "pan"} */ (toolInputs.find((input) => input.checked)?.value),
    /** Returns the diameter in CSS pixels, so that zooming in gives a finer brush. */
    getBrushSize: () => sizeInput.valueAsNumber,
  };
}
