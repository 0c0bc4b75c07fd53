// The home page's crop selector, drop zone, progress and results.

/** @import {Kind, Upload} from "../types.js" */
/** @import {DiagnosisQueue} from "./diagnosis-queue.js" */
import { formatMessage } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { requireUserFacingError } from "../api.js";
import { announceMessage, createField, showToast } from "../dialogs.js";
import {
  createButton,
  createProgressBar,
  createRetryNotice,
  h,
  setChildren,
  updateChildren,
} from "../dom.js";
import { createDiagnosisDropZone } from "../results/result-browser.js";
import { createStatusPill } from "../results/result-description.js";
import { createProblemList } from "../uploads/problems.js";
import { createQuantityControl, planUpload } from "../uploads/uploader.js";
import { OTHER_CROP } from "./diagnosis-queue.js";
import { createHomeResults } from "./home-results.js";

/** @param {Kind} kind */
function createStatusGuide(kind) {
  const entries = /** @type {const} */ (["ok", "uncertain", "unknown"]).map((status) =>
    h(
      "li.stack-compact",
      h("span", createStatusPill(status, formatMessage(`app.status.${status}`))),
      h(
        "span.small.muted",
        formatMessage(status === "uncertain" ? `app.guide.uncertain.${kind}` : `app.guide.${status}`),
      ),
    ),
  );
  return h("ul.guide", { "aria-label": formatMessage("app.guide.label") }, entries);
}

/** @param {DiagnosisQueue} queue */
function createCropField(queue) {
  const crops = queue.model.crops
    .map((crop) => [crop, translateStarterText(crop)])
    .sort((a, b) => a[1].localeCompare(b[1]));
  const options = [
    ["", formatMessage("app.crop.not_sure")],
    ...crops,
    [OTHER_CROP, formatMessage("app.crop.other")],
  ];
  const select = h(
    "select",
    options.map(([value, text]) => h("option", { value, selected: value === queue.crop }, text)),
  );
  select.addEventListener("change", () => queue.setCrop(select.value));
  return (
    crops.length > 1 && createField(formatMessage("app.crop.label"), select, formatMessage("app.crop.hint"))
  );
}

/** @param {DiagnosisQueue} queue */
function createQueueNotices(queue) {
  const unsentCount = queue.listEntries("failed", "stopped").length;
  const warnings = queue
    .listEntries("done")
    .flatMap(({ results, problems }) => (results.length ? problems : []));
  return [
    unsentCount > 0 &&
      createRetryNotice(formatMessage("app.home.unsent", { count: unsentCount }), () => queue.retry()),
    warnings.length > 0 &&
      h(
        "div.notice.warning.stack-compact",
        h("strong", formatMessage("app.upload.notes")),
        createProblemList(warnings),
      ),
    !queue.isPersistent && h("p.notice.warning", formatMessage("app.home.storage_unavailable")),
  ];
}

/**
 * @param {DiagnosisQueue} queue
 * @param {AbortSignal} signal Aborts when the user leaves the page.
 */
export function createDiagnosisPanel(queue, signal) {
  const { kind } = queue.model;
  const [quantity, guide, results] = [
    createQuantityControl(kind),
    createStatusGuide(kind),
    createHomeResults(queue),
  ];
  const dropZone = createDiagnosisDropZone(kind, handleFiles);
  const [progress, notices, planError] = [h("div.grow"), h("div.stack"), h("div.stack")];
  const progressCard = h(
    "div.card.row",
    progress,
    createButton(".ghost", () => queue.stop(), formatMessage("app.action.stop")),
  );

  /** @param {Upload[]} uploads */
  async function handleFiles(uploads) {
    setChildren(planError);
    try {
      const plan = await planUpload(uploads, kind);
      if (plan.files.length || plan.skipped.length) queue.addFiles(uploads, plan, quantity.getQuantity());
      else showToast(formatMessage(`app.upload.empty.${kind}`), true);
    } catch (error) {
      setChildren(
        planError,
        createRetryNotice(requireUserFacingError(error).message, () => handleFiles(uploads)),
      );
    }
  }

  function updateView() {
    const [totalCount, pendingCount] = [queue.entries.length, queue.listEntries("pending").length];
    setChildren(
      progress,
      createProgressBar(
        formatMessage("app.results.diagnosing"),
        totalCount - pendingCount,
        totalCount > 1 ? totalCount : null,
      ),
    );
    const noticeElements = createQueueNotices(queue);
    updateChildren(
      notices,
      noticeElements.map((element) => (element ? element.textContent : "")),
      () => noticeElements,
    );
    progressCard.hidden = !pendingCount;
    guide.hidden = totalCount > 0;
    dropZone.classList.toggle("compact", totalCount > 0);
    return results.refresh();
  }

  async function revealNewestResult() {
    await results.revealResults();
    const cards = results.element.querySelectorAll(":scope > div > details");
    for (const [index, card] of cards.entries()) card.toggleAttribute("open", index === 0);
    announceMessage(cards[0]?.querySelector(".headline")?.textContent ?? "");
  }

  queue.addEventListener("change", updateView, { signal });
  queue.addEventListener("finish", revealNewestResult, { signal });
  updateView();
  return h(
    "div.stack",
    createCropField(queue),
    dropZone,
    quantity.element,
    planError,
    progressCard,
    notices,
    guide,
    results.element,
  );
}
