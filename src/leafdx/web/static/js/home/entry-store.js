// The home page's files and results in IndexedDB, so that they survive a reload. The server stores neither.

/** @import {Problem, UploadResult} from "../types.js" */

/**
 * One added file.
 * @typedef {object} Entry
 * @property {string} id Equal for two drops of one file.
 * @property {number} order
 * @property {string} path
 * @property {File} file
 * @property {string | null} quantity
 * @property {"pending" | "done" | "failed" | "stopped" | "skipped"} state
 * @property {string} settingsKey The model and the crop that gave `results`.
 * @property {UploadResult[]} results
 * @property {Problem[]} problems Its warnings, or why it has no results.
 */

const STORE_NAME = "entries";
/** @type {Promise<IDBDatabase> | undefined} */
let database;

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function waitForRequest(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** @param {IDBTransactionMode} mode */
async function openStore(mode) {
  if (!database) {
    const request = indexedDB.open("leafdx-home");
    request.onupgradeneeded = () => request.result.createObjectStore(STORE_NAME, { keyPath: "id" });
    database = waitForRequest(request);
  }
  return (await database).transaction(STORE_NAME, mode).objectStore(STORE_NAME);
}

/**
 * Resolves when the transaction commits. It rejects if storage is full or blocked.
 * @param {(store: IDBObjectStore) => unknown} writeRecords
 */
async function modifyStore(writeRecords) {
  const store = await openStore("readwrite");
  writeRecords(store);
  await new Promise((resolve, reject) => {
    store.transaction.oncomplete = resolve;
    store.transaction.onabort = () => reject(store.transaction.error);
  });
}

/** @returns {Promise<Entry[]>} In order of addition. */
export async function loadEntries() {
  const entries = await waitForRequest((await openStore("readonly")).getAll());
  return entries.sort((a, b) => a.order - b.order);
}

/** @param {Entry[]} entries */
export const saveEntries = (entries) => modifyStore((store) => entries.map((entry) => store.put(entry)));

export const deleteEntries = () => modifyStore((store) => store.clear());
