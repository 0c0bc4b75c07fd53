// Stores every file of one release, and answers the page's requests from that copy.

const serviceWorker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { scope } = serviceWorker.registration;
const CACHE_PREFIX = `leafdx ${scope} `;
const CACHE_NAME = CACHE_PREFIX + RELEASE.id;
const DOWNLOAD_CONCURRENCY = 4;

/**
 * The digest in the key lets a new release, or a retry, reuse the files that are already stored.
 * @param {string} path
 */
const getCacheKey = (path) => `${scope}${path}?sha256=${encodeURIComponent(RELEASE.files[path])}`;

/**
 * Stores a file and returns it. A file of another release fails the integrity check. Pages are exempt from
 * it, since some hosts insert markup into them.
 * @param {string} path
 */
async function storeFile(path) {
  const integrity = path.endsWith(".html") ? "" : `sha256-${RELEASE.files[path]}`;
  const source =
    (await caches.match(getCacheKey(path))) ?? (await fetch(scope + path, { cache: "no-store", integrity }));
  if (!source.ok) throw new Error(`${path} returned status ${source.status}.`);
  // A worker takes its policy from this header, and ignores the page's.
  const headers = { "Content-Type": source.headers.get("Content-Type") ?? "" };
  const response = new Response(await source.blob(), {
    headers: { ...headers, "Content-Security-Policy": RELEASE.policy },
  });
  await (await caches.open(CACHE_NAME)).put(getCacheKey(path), response.clone());
  return response;
}

/** @param {string} path */
const readFile = async (path) =>
  (await caches.match(getCacheKey(path), { cacheName: CACHE_NAME })) ?? storeFile(path);

/** @param {{fraction: number} | {errorName: string}} message */
async function notifyPages(message) {
  for (const client of await serviceWorker.clients.matchAll({ includeUncontrolled: true })) {
    if (client.url.startsWith(scope)) client.postMessage(message);
  }
}

async function storeRelease() {
  const paths = Object.keys(RELEASE.files);
  const chunkCount = paths.filter((path) => path.endsWith(".bin")).length;
  const remainingPaths = paths.values();
  let storedChunkCount = 0;
  async function storeRemainingFiles() {
    for (const path of remainingPaths) {
      await readFile(path);
      if (path.endsWith(".bin")) await notifyPages({ fraction: ++storedChunkCount / chunkCount });
    }
  }
  try {
    await Promise.all(Array.from({ length: DOWNLOAD_CONCURRENCY }, storeRemainingFiles));
  } catch (error) {
    await notifyPages({ errorName: /** @type {Error} */ (error).name });
    throw error;
  }
}

async function deleteOtherReleases() {
  for (const name of await caches.keys()) {
    if (name.startsWith(CACHE_PREFIX) && name !== CACHE_NAME) await caches.delete(name);
  }
}

serviceWorker.addEventListener("install", (event) => event.waitUntil(storeRelease()));
serviceWorker.addEventListener("activate", (event) =>
  event.waitUntil(deleteOtherReleases().then(() => serviceWorker.clients.claim())),
);
serviceWorker.addEventListener("message", () => serviceWorker.skipWaiting());
serviceWorker.addEventListener("fetch", (event) => {
  const url = event.request.url.split(/[?#]/)[0];
  const path = url.slice(scope.length) || "index.html";
  if (url.startsWith(scope) && Object.hasOwn(RELEASE.files, path)) {
    event.respondWith(readFile(path).catch(() => fetch(event.request)));
  }
});
