// The service worker's installation and updates, and the header's statement of whether the app works offline.

import { formatMessage, formatPercent } from "../shared/messages.js";
import { createIcon, h, setChildren } from "./dom.js";
import { hideNotice, showNotice } from "./notices.js";

export const offlineStatus = h("span.offline-status");
let installErrorName = "";

/**
 * @param {"check" | "download" | "warning"} iconName
 * @param {string} text
 */
function showStatus(iconName, text) {
  offlineStatus.dataset.state = iconName;
  setChildren(offlineStatus, createIcon(iconName), text);
}

/** @param {number} fraction */
const showProgress = (fraction) =>
  showStatus("download", formatMessage("phone.offline.downloading", { percent: formatPercent(fraction) }));

/**
 * @param {string} text
 * @param {() => unknown} [retry]
 */
function showFailure(text, retry) {
  showStatus("warning", formatMessage("phone.offline.unavailable"));
  showNotice("offline", text, retry && { label: formatMessage("phone.retry"), run: retry });
}

/**
 * Resolves with whether `worker` has reached the state.
 * @param {ServiceWorker} worker
 * @param {ServiceWorkerState} state
 * @returns {Promise<boolean>}
 */
const waitForState = (worker, state) =>
  new Promise((resolve) => {
    const checkState = () => [state, "redundant"].includes(worker.state) && resolve(worker.state === state);
    worker.addEventListener("statechange", checkState);
    checkState();
  });

/** @param {ServiceWorker} worker */
const activateUpdate = (worker) => worker.postMessage("activate");

/**
 * A reload could lose the photo that the camera is taking, so an update waits for the user or the next start.
 * @param {ServiceWorkerRegistration} registration
 */
function watchUpdates(registration) {
  navigator.serviceWorker.addEventListener("controllerchange", () => location.reload());
  if (registration.waiting) activateUpdate(registration.waiting);
  async function offerUpdate() {
    const worker = registration.installing;
    if (!worker) return;
    if (await waitForState(worker, "installed")) {
      const action = { label: formatMessage("phone.update.use"), run: () => activateUpdate(worker) };
      showNotice("update", formatMessage("phone.update.ready"), action);
    } else showNotice("update", formatMessage("phone.update.failed"));
  }
  registration.addEventListener("updatefound", offerUpdate);
  offerUpdate();
  addEventListener("online", () => registration.update().catch(() => {}));
}

async function registerWorker() {
  const { href } = new URL("../service-worker.js", import.meta.url);
  // `register` queues behind the browser's own update check, which a weak network can stall for minutes.
  const stored = await navigator.serviceWorker.getRegistration();
  const registration =
    stored?.active?.scriptURL === href
      ? stored
      : await navigator.serviceWorker.register(href, { updateViaCache: "none" });
  if (registration.active) {
    registration.update().catch(() => {}); // it fails without a network
  } else {
    showProgress(0);
    const worker = registration.installing ?? registration.waiting;
    if (!worker || !(await waitForState(worker, "activated"))) throw new Error("The installation failed.");
  }
  return registration;
}

/**
 * Stores the app for use without a network. It resolves when that has succeeded or failed.
 * @param {() => unknown} retry What the user can run after a failure.
 */
export async function installApp(retry) {
  hideNotice("offline");
  if (!navigator.serviceWorker) {
    return showFailure(formatMessage(isSecureContext ? "phone.offline.blocked" : "phone.offline.insecure"));
  }
  navigator.serviceWorker.onmessage = ({ data }) => {
    installErrorName = data.errorName ?? installErrorName;
    if ("fraction" in data && offlineStatus.dataset.state === "download") showProgress(data.fraction);
  };
  try {
    installErrorName = "";
    watchUpdates(await registerWorker());
    showStatus("check", formatMessage("phone.offline.ready"));
  } catch (error) {
    const isBlocked = ["SecurityError", "NotSupportedError"].includes(/** @type {Error} */ (error).name);
    const failure = installErrorName === "QuotaExceededError" ? "storage_full" : "interrupted";
    showFailure(
      formatMessage(`phone.offline.${isBlocked ? "blocked" : failure}`),
      isBlocked ? undefined : retry,
    );
  }
}
