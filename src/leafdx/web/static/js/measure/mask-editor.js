// A full-screen dialog for correcting a region of a sheet's mask with a brush.

import { formatMessage } from "../../shared/messages.js";
import { requestJson, requireUserFacingError, UserFacingError } from "../api.js";
import { confirmDeletion } from "../dialogs.js";
import { createAsyncButton, createButton, h, setChildren } from "../dom.js";
import { createBrushToolbar } from "./brush-toolbar.js";
import { createMaskCanvas } from "./mask-canvas.js";
import { getImageUrl } from "./sheet-api.js";
import { createViewport } from "./viewport.js";

/** @import {Box, MaskLabel, MeasureContext, Sheet, Stroke} from "./sheet-api.js" */

// The API's limits for one correction.
const [MAX_POINT_COUNT, MIN_RADIUS, MAX_RADIUS] = [20_000, 0.5, 1000];

/** @param {string} url */
async function loadImage(url) {
  const image = Object.assign(new Image(), { src: url, alt: "" });
  await image.decode().catch(() => {
    throw new UserFacingError(formatMessage("measure.image_error"));
  });
  return image;
}

/**
 * @param {MeasureContext} context
 * @param {Sheet} initialSheet
 * @param {Box} box
 * @param {string} title
 */
export async function showMaskEditor({ apiPath, refreshList }, initialSheet, box, title) {
  let sheet = initialSheet;
  const path = `${apiPath}/sheets/${sheet.id}`;
  const loadOverlay = () => loadImage(getImageUrl(apiPath, sheet, "overlay", box));
  let [picture, overlay] = await Promise.all([
    loadImage(getImageUrl(apiPath, sheet, "picture", box)),
    loadOverlay(),
  ]);
  if (document.querySelector("dialog")) return; // a second click while the images were loading
  /** @type {Stroke[]} */
  const strokes = [];
  // Saving no stroke confirms every leaf, so it needs a view of them all.
  const isWholeSheet = box.join() === [0, 0, ...sheet.size].join();
  const canvas = createMaskCanvas(box);
  const [content, cursor] = [h("div.editor-content", picture, canvas.element), h("div.brush-cursor")];
  const stage = h("div.editor-stage", content, cursor);
  const notice = h("p.notice.error.small", { role: "alert", hidden: true });
  const saveButton = createAsyncButton(saveStrokes);
  saveButton.classList.add("primary");
  /** @param {string} message */
  const showError = (message) => Object.assign(setChildren(notice, message), { hidden: false });

  function updateView() {
    canvas.drawMask(overlay, strokes);
    toolbar.undoButton.disabled = !strokes.length;
    setChildren(
      saveButton,
      formatMessage(isWholeSheet && !strokes.length ? "measure.confirm" : "measure.save"),
    );
    saveButton.disabled = !(isWholeSheet || strokes.length);
  }

  function undoStroke() {
    if (!saveButton.ariaBusy) strokes.pop();
    updateView();
  }

  function hasPointCapacity() {
    const hasCapacity = strokes.reduce((count, { points }) => count + points.length, 0) < MAX_POINT_COUNT;
    if (!hasCapacity) showError(formatMessage("measure.stroke_limit"));
    return hasCapacity;
  }

  const { zoomView } = createViewport(stage, content, [box[2] - box[0], box[3] - box[1]], {
    canDraw: () => toolbar.getTool() !== "pan" && !saveButton.ariaBusy && hasPointCapacity(),
    beginStroke({ x, y }, scale) {
      const radius = Math.min(Math.max(toolbar.getBrushSize() / 2 / scale, MIN_RADIUS), MAX_RADIUS);
      strokes.push({
        label: /** @type {MaskLabel} */ (toolbar.getTool()),
        radius,
        only_on_leaves: toolbar.isOnlyOnLeaves(),
        points: [[box[0] + x, box[1] + y]],
      });
      updateView();
    },
    extendStroke({ x, y }) {
      const stroke = strokes.at(-1);
      if (!stroke || !hasPointCapacity()) return;
      const [lastX, lastY] = stroke.points[stroke.points.length - 1];
      if (Math.hypot(box[0] + x - lastX, box[1] + y - lastY) < stroke.radius / 4) return;
      stroke.points.push([box[0] + x, box[1] + y]);
      canvas.drawStroke({ ...stroke, points: stroke.points.slice(-2) });
    },
    cancelStroke: undoStroke,
  });
  const toolbar = createBrushToolbar({
    undoStroke,
    zoomView,
    showMask: (isShown) => canvas.element.toggleAttribute("hidden", !isShown),
  });
  stage.addEventListener("pointermove", ({ clientX, clientY }) => {
    const size = toolbar.getTool() === "pan" ? 0 : toolbar.getBrushSize();
    Object.assign(cursor.style, { left: `${clientX}px`, top: `${clientY}px`, width: `${size}px` });
  });

  /** After a conflict, the strokes are kept and shown over the other person's mask. */
  async function saveStrokes() {
    try {
      await requestJson("POST", `${path}/corrections`, { version: sheet.version, strokes, box });
      dialog.close();
      await refreshList();
    } catch (error) {
      const { code, message } = requireUserFacingError(error);
      showError(message);
      if (code !== "sheet_conflict") return;
      sheet = await requestJson("GET", path);
      overlay = await loadOverlay();
      updateView();
      showError(formatMessage("measure.conflict"));
    }
  }

  async function closeEditor() {
    const [question, text, label] = [
      "measure.close_title",
      "measure.close_text",
      "measure.close_discard",
    ].map((key) => formatMessage(key));
    if (!strokes.length || (await confirmDeletion(question, text, label, () => true))) dialog.close();
  }

  const header = h(
    "header.row",
    h("h2.grow", title),
    createButton("", closeEditor, formatMessage("measure.cancel")),
    saveButton,
  );
  const hint = h(
    "p.small.muted",
    h("span.mouse-only", formatMessage("measure.mouse_hint")),
    h("span.touch-only", formatMessage("measure.touch_hint")),
  );
  const dialog = h(
    "dialog.mask-editor",
    { "aria-label": title },
    header,
    notice,
    stage,
    toolbar.element,
    hint,
  );
  const listeners = new AbortController();
  addEventListener("beforeunload", (event) => strokes.length && event.preventDefault(), {
    signal: listeners.signal,
  });
  addEventListener(
    "keydown",
    (event) => {
      if (document.querySelectorAll("dialog").length > 1) return;
      const isUndo = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
      if (!isUndo && event.key !== "Escape") return;
      event.preventDefault();
      (isUndo ? undoStroke : closeEditor)();
    },
    { signal: listeners.signal },
  );
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault(); // a phone's back gesture
    closeEditor();
  });
  dialog.addEventListener("close", () => {
    listeners.abort();
    dialog.remove();
  });
  updateView();
  document.body.append(dialog);
  dialog.showModal();
}
