// IndexedDB. Its name includes the app's path, so that two apps on one host keep separate results.

export const STORE_NAMES = /** @type {const} */ (["records", "photos", "thumbnails", "evidence"]);
/** @typedef {(typeof STORE_NAMES)[number]} StoreName */
/** @typedef {Record<StoreName, IDBObjectStore>} Stores */

/** @type {Promise<IDBDatabase> | undefined} */
let connection;

/** @returns {Promise<IDBDatabase>} */
function openDatabase() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(`leafdx ${new URL(".", location.href).pathname}`, 1);
    request.onupgradeneeded = () => {
      for (const name of STORE_NAMES) request.result.createObjectStore(name);
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Runs one transaction, and resolves with the result of the request that `run` returns once it is on disk.
 * @param {IDBTransactionMode} mode
 * @param {(stores: Stores) => IDBRequest | void} run
 * @returns {Promise<any>}
 */
export async function runTransaction(mode, run) {
  try {
    connection ??= openDatabase();
    const transaction = (await connection).transaction(STORE_NAMES, mode, { durability: "strict" });
    const stores = Object.fromEntries(STORE_NAMES.map((name) => [name, transaction.objectStore(name)]));
    const request = run(/** @type {Stores} */ (stores));
    return await new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request?.result);
      transaction.onabort = () => reject(transaction.error);
    });
  } catch (error) {
    connection = undefined; // the browser may have closed it while the app was in the background
    throw error;
  }
}
