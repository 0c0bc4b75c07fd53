// The stored photos and their records. What cannot be written stays in memory, so that it can be exported.

import { formatMessage } from "../shared/messages.js";
import { runTransaction, STORE_NAMES } from "./database.js";
import { hideNotice, showNotice } from "./notices.js";

/** @typedef {{photos?: Blob, thumbnails?: Blob, evidence?: Evidence}} Attachments */

const LOW_STORAGE_BYTES = 50e6;
/** @type {Map<string, PhotoRecord>} */
const records = new Map();
/** @type {Map<string, {changes: Partial<PhotoRecord>, attachments: Attachments}>} */
const unsavedWrites = new Map();

/** Dispatches "change", at most once a frame. */
export const recordEvents = new EventTarget();
let frameId = 0;

function dispatchChange() {
  cancelAnimationFrame(frameId);
  frameId = requestAnimationFrame(() => recordEvents.dispatchEvent(new Event("change")));
}

/** Returns the records, oldest first. */
export const listRecords = () =>
  [...records.values()].sort((left, right) => left.createdAt - right.createdAt);
/** @param {string} id */
export const getRecord = (id) => records.get(id);
/** @param {string} id */
export const isUnsaved = (id) => unsavedWrites.has(id);

/** @param {unknown} error */
function showStorageError(error) {
  const isFull = /** @type {Error | null} */ (error)?.name === "QuotaExceededError";
  showNotice("storage", formatMessage(isFull ? "phone.storage.full" : "phone.storage.failed"));
}

/** Reads the records again, since another tab may have changed them. */
export async function loadRecords() {
  try {
    /** @type {PhotoRecord[]} */
    const stored = await runTransaction("readonly", (stores) => stores.records.getAll());
    const previous = JSON.stringify(listRecords());
    for (const id of [...records.keys()].filter((id) => !isUnsaved(id))) records.delete(id);
    for (const record of stored.filter(({ id }) => !isUnsaved(id))) records.set(record.id, record);
    if (JSON.stringify(listRecords()) !== previous) dispatchChange();
  } catch (error) {
    showStorageError(error);
  }
}

/**
 * Merges the unsaved changes of a record into the stored one, in one transaction.
 * @param {string} id
 */
async function flushRecord(id) {
  const write = unsavedWrites.get(id);
  if (!write) return;
  try {
    await runTransaction("readwrite", (stores) => {
      const request = stores.records.get(id);
      request.onsuccess = () => {
        if (!request.result && !write.attachments.photos) return; // another tab has deleted it
        stores.records.put({ ...request.result, ...write.changes }, id);
        for (const [name, value] of Object.entries(write.attachments)) {
          if (value) stores[/** @type {keyof Attachments} */ (name)].put(value, id);
        }
      };
    });
    if (unsavedWrites.get(id) === write) unsavedWrites.delete(id);
  } catch (error) {
    showStorageError(error);
  }
}

/**
 * Changes a record or, given a photo and every field, adds it.
 * @param {string} id
 * @param {Partial<PhotoRecord>} changes
 * @param {Attachments} attachments
 */
export async function saveRecord(id, changes, attachments = {}) {
  if (!records.has(id) && !attachments.photos) return;
  const earlier = unsavedWrites.get(id);
  unsavedWrites.set(id, {
    changes: { ...earlier?.changes, ...changes },
    attachments: { ...earlier?.attachments, ...attachments },
  });
  records.set(id, /** @type {PhotoRecord} */ ({ ...records.get(id), ...changes }));
  await flushRecord(id);
  dispatchChange();
}

/**
 * @template {keyof Attachments} Name
 * @param {Name} name
 * @param {string} id
 * @returns {Promise<Attachments[Name]>}
 */
export const readAttachment = async (name, id) =>
  unsavedWrites.get(id)?.attachments[name] ?? runTransaction("readonly", (stores) => stores[name].get(id));

/**
 * Deletes records with their photos, then uses the freed space for those that are not saved.
 * @param {string[]} ids
 */
export async function deleteRecords(ids) {
  await runTransaction("readwrite", (stores) => {
    for (const id of ids) for (const name of STORE_NAMES) stores[name].delete(id);
  });
  for (const id of ids) {
    records.delete(id);
    unsavedWrites.delete(id);
  }
  hideNotice("storage");
  for (const id of [...unsavedWrites.keys()]) await flushRecord(id);
  dispatchChange();
}

/** Asks the browser never to evict the data, and warns before the storage is full. */
export async function checkStorage() {
  navigator.storage?.persist?.();
  const { quota = Number.POSITIVE_INFINITY, usage = 0 } = (await navigator.storage?.estimate?.()) ?? {};
  if (quota - usage < LOW_STORAGE_BYTES && !unsavedWrites.size) {
    showNotice("storage", formatMessage("phone.storage.low"));
  }
}

addEventListener("beforeunload", (event) => unsavedWrites.size && event.preventDefault());
