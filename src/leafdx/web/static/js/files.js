// File input by drag and drop, file pickers and the camera.

/** @import {Child, Kind, Upload} from "./types.js" */
import { formatMessage } from "../shared/messages.js";
import { UserFacingError } from "./api.js";
import { createButton, createIcon, h } from "./dom.js";

/** @typedef {(uploads: Upload[]) => unknown} FileHandler */

// Photo batches are small, for frequent progress updates. A directory's spectra share a batch, because an
// instrument may export one scan as several files.
const BATCH_LIMITS = { photos: { files: 8, bytes: 12e6 }, spectra: { files: 300, bytes: 50e6 } };
const PHOTO_TYPES = { files: "image/*,.heic,.heif,.zip", camera: "image/*", folder: null };

/** @type {WeakMap<EventTarget, FileHandler>} */
const dropHandlers = new WeakMap();

// Otherwise a preview dragged within the page would be uploaded as a new photo.
addEventListener("dragstart", (event) => event.target instanceof HTMLImageElement && event.preventDefault());
addEventListener("dragover", (event) => {
  event.preventDefault();
  highlightDropTarget(findDropTarget(event));
});
addEventListener("dragleave", (event) => event.relatedTarget || highlightDropTarget(null));
addEventListener("drop", async (event) => {
  event.preventDefault();
  highlightDropTarget(null);
  const target = findDropTarget(event);
  if (target && event.dataTransfer?.types.includes("Files")) {
    await dropHandlers.get(target)?.(await readDroppedFiles(event.dataTransfer));
  }
});

/**
 * Falls back to the page's drop zone if the event has no registered target.
 * @param {DragEvent} event
 */
function findDropTarget(event) {
  if (document.querySelector("dialog")) return null;
  const target = event.composedPath().find((node) => dropHandlers.has(node));
  return target instanceof Element ? target : document.querySelector(".dropzone:not([hidden])");
}

/** @param {Element | null} target */
function highlightDropTarget(target) {
  for (const element of document.querySelectorAll(".dragging"))
    element.classList.toggle("dragging", element === target);
  target?.classList.add("dragging");
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Upload[]>}
 */
async function readEntry(entry) {
  if (entry.isFile) {
    const fileEntry = /** @type {FileSystemFileEntry} */ (entry);
    return [{ file: await new Promise(fileEntry.file.bind(entry)), path: entry.fullPath.slice(1) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const uploadLists = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise(reader.readEntries.bind(reader));
    if (!entries.length) return uploadLists.flat(2);
    uploadLists.push(await Promise.all(entries.map(readEntry)));
  }
}

/** @param {File} file */
const createUpload = (file) => ({ file, path: file.webkitRelativePath || file.name });

/** @param {DataTransfer} transfer */
async function readDroppedFiles(transfer) {
  const uploadLists = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? readEntry(entry) : file ? [createUpload(file)] : [];
  });
  const uploads = await Promise.all(uploadLists).catch((error) => {
    throw new UserFacingError(formatMessage("app.files.unreadable", { reason: error.message }));
  });
  return uploads.flat();
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {FileHandler} handleFiles
 */
export function registerDropTarget(element, handleFiles) {
  dropHandlers.set(element, handleFiles);
  return element;
}

/**
 * Returns a button and its file input.
 * @param {"files" | "folder" | "camera"} source
 * @param {Kind} kind
 * @param {string} classSelector
 * @param {FileHandler} handleFiles
 * @param {...Child} label
 */
export function createFilePicker(source, kind, classSelector, handleFiles, ...label) {
  const input = h("input", {
    type: "file",
    hidden: true,
    multiple: source !== "camera",
    webkitdirectory: source === "folder",
    capture: source === "camera" && "environment",
    accept: kind === "photos" && PHOTO_TYPES[source],
  });
  input.addEventListener("change", () => {
    const uploads = [...(input.files ?? [])].map(createUpload);
    input.value = "";
    if (uploads.length) handleFiles(uploads);
  });
  return [createButton(classSelector, () => input.click(), label), input];
}

/** @param {{kind: Kind, title: string, hint: string, handleFiles: FileHandler, hasCamera?: boolean}} options */
export function createDropZone({ kind, title, hint, handleFiles, hasCamera = kind === "photos" }) {
  const buttons = h(
    "div.row",
    hasCamera &&
      createFilePicker(
        "camera",
        kind,
        ".primary.touch-only",
        handleFiles,
        createIcon("camera"),
        formatMessage("app.files.camera"),
      ),
    createFilePicker(
      "files",
      kind,
      hasCamera ? ".main-with-mouse" : ".primary",
      handleFiles,
      formatMessage(`app.files.choose.${kind}`),
    ),
    createFilePicker(
      "folder",
      kind,
      hasCamera ? ".mouse-only" : "",
      handleFiles,
      createIcon("folder"),
      formatMessage("app.files.folder"),
    ),
  );
  const dropZone = h(
    "div.dropzone",
    createIcon("upload"),
    h("strong.mouse-only", title),
    h("p.small.muted", hint),
    buttons,
  );
  return registerDropTarget(dropZone, handleFiles);
}

/** @param {Upload} upload */
const getDirectory = ({ path }) => path.slice(0, path.lastIndexOf("/") + 1);

/**
 * @template {Upload} T
 * @param {Iterable<T>} uploads
 * @param {Kind} kind
 * @returns {Generator<T[], undefined>}
 */
export function* splitIntoBatches(uploads, kind) {
  /** @type {T[]} */
  let batch = [];
  let byteCount = 0;
  for (const upload of uploads) {
    const isFull =
      batch.length === BATCH_LIMITS[kind].files || byteCount + upload.file.size > BATCH_LIMITS[kind].bytes;
    if (batch.length && (isFull || (kind === "spectra" && getDirectory(upload) !== getDirectory(batch[0])))) {
      yield batch;
      [batch, byteCount] = [[], 0];
    }
    batch.push(upload);
    byteCount += upload.file.size;
  }
  if (batch.length) yield batch;
}
