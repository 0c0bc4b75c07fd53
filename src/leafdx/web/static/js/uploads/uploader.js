// Batched uploads, with a progress bar, a list of excluded files, and a retry of those that were not sent.

/** @import {Kind, PlannedUpload, Problem, Upload, UploadPlan} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { requestJson, requireUserFacingError } from "../api.js";
import { createField, showToast } from "../dialogs.js";
import { createButton, createProgressBar, h, setChildren } from "../dom.js";
import { splitIntoBatches } from "../files.js";
import { createProblemList } from "./problems.js";

/**
 * @typedef {object} UploadJob
 * @property {string} label Of the progress bar.
 * @property {UploadPlan} plan
 * @property {(batch: PlannedUpload[], signal: AbortSignal) => Promise<{problems?: Problem[], notes?: Problem[]}>} sendBatch
 *   It must be idempotent, since a batch whose response was lost is sent again.
 * @property {(isComplete: boolean) => unknown} [onFinish] Called after the first attempt and after each retry.
 */

let activeUploadCount = 0;
addEventListener("beforeunload", (event) => activeUploadCount && event.preventDefault());

/**
 * Omits system files from `uploads`, and adds the label and plant of each other file.
 * @param {Upload[]} uploads
 * @param {Kind} kind
 * @param {{classes?: boolean, layout?: string, label?: string}} [options]
 * @returns {Promise<UploadPlan>}
 */
export async function planUpload(uploads, kind, options = {}) {
  /** @type {Omit<UploadPlan, "files"> & {files: {position: number}[]}} */
  const plan = await requestJson("POST", "/api/layout", {
    paths: uploads.map(({ path }) => path),
    kind,
    ...options,
  });
  return {
    ...plan,
    files: plan.files.map((plannedFile) => ({ ...uploads[plannedFile.position], ...plannedFile })),
  };
}

/**
 * Returns a control for the quantity of spectra, which is hidden for photos, and a getter of its value.
 * @param {Kind} kind
 */
export function createQuantityControl(kind) {
  const select = h(
    "select",
    ["", "reflectance", "absorbance"].map((value) =>
      h("option", { value }, formatMessage(`app.quantity.${value || "automatic"}`)),
    ),
  );
  const element = h(
    "details.small.muted",
    { hidden: kind === "photos" },
    h("summary", formatMessage("app.quantity.title")),
    createField(formatMessage("app.quantity.label"), select),
  );
  return { element, getQuantity: () => select.value || null };
}

/**
 * @param {string} title
 * @param {Problem[]} problems
 */
const createProblemSection = (title, problems) =>
  problems.length > 0 && [h("strong", title), createProblemList(problems)];

/**
 * Returns an upload queue, whose jobs run sequentially, with its status element.
 * @param {Kind} kind
 */
export function createUploader(kind) {
  const quantity = createQuantityControl(kind);
  const statusPanel = h("div.stack");
  /** @type {Promise<unknown>} */
  let lastJob = Promise.resolve();

  /** @param {UploadJob} job */
  async function runJob(job) {
    const { files, skipped } = job.plan;
    const [controller, progress] = [new AbortController(), h("div.grow")];
    const card = h(
      "div.card.row",
      progress,
      createButton(".ghost", () => controller.abort(), formatMessage("app.action.stop")),
    );
    /** @type {{excluded: Problem[], notes: Problem[], unsent: (Problem & {upload: PlannedUpload})[]}} */
    const report = { excluded: skipped, notes: [], unsent: [] };
    let sentCount = 0;
    statusPanel.prepend(card);
    for (const batch of splitIntoBatches(files, kind)) {
      setChildren(
        progress,
        createProgressBar(job.label, sentCount, files.length > batch.length ? files.length : null),
      );
      try {
        controller.signal.throwIfAborted();
        const { problems = [], notes = [] } = await job.sendBatch(batch, controller.signal);
        report.excluded = report.excluded.concat(problems);
        report.notes = report.notes.concat(notes);
      } catch (error) {
        const reason = controller.signal.aborted
          ? formatMessage("app.upload.stopped")
          : requireUserFacingError(error).message;
        report.unsent.push(...batch.map((upload) => ({ input: upload.path, reason, upload })));
      }
      sentCount += batch.length;
    }
    card.remove();
    showReport(job, report.excluded, report.notes, report.unsent);
    return !report.unsent.length;
  }

  /**
   * @param {UploadJob} job
   * @param {Problem[]} excluded
   * @param {Problem[]} notes
   * @param {(Problem & {upload: PlannedUpload})[]} unsent
   */
  function showReport(job, excluded, notes, unsent) {
    if (!excluded.length && !notes.length && !unsent.length) return;
    function retryUnsent() {
      notice.remove();
      showReport(job, [], notes, []);
      return enqueueUpload({
        ...job,
        plan: { files: unsent.map(({ upload }) => upload), skipped: excluded },
      });
    }
    const notice = h(
      "div.notice.warning.stack-compact",
      { role: "alert" },
      createProblemSection(formatMessage("app.upload.unsent", { count: unsent.length }), unsent),
      createProblemSection(formatMessage("app.upload.excluded"), excluded),
      createProblemSection(formatMessage("app.upload.notes"), notes),
    );
    notice.append(
      h(
        "div.row",
        unsent.length > 0 && createButton("", retryUnsent, formatMessage("app.action.retry")),
        createButton(".ghost", () => notice.remove(), formatMessage("app.action.dismiss")),
      ),
    );
    statusPanel.prepend(notice);
    notice.scrollIntoView({ block: "nearest" });
  }

  /** @param {UploadJob} job */
  async function enqueueUpload(job) {
    if (!job.plan.files.length && !job.plan.skipped.length)
      return showToast(formatMessage(`app.upload.empty.${kind}`), true);
    activeUploadCount += 1;
    const run = lastJob.then(() => runJob(job));
    lastJob = Promise.allSettled([run]).then(() => activeUploadCount--);
    const isComplete = await run;
    await job.onFinish?.(isComplete);
  }

  return { elements: [quantity.element, statusPanel], enqueueUpload, getQuantity: quantity.getQuantity };
}
