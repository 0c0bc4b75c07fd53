// Uploads items to a project. Classes are addressed by ID, so that a rename cannot split an upload.

/** @import {PlannedUpload, Project, Upload, UploadPlan} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { buildFormData, generateKey } from "../api.js";
import { showToast } from "../dialogs.js";
import { createUploader, planUpload } from "../uploads/uploader.js";
import { formatAnnotation, showAnnotationDialog } from "./annotation-fields.js";
import { askLabelColumn, askTraitColumns, planClassUpload } from "./upload-dialogs.js";

/** @typedef {{upload: string, unlabelled?: boolean, label_column?: string}} UploadFields */

/**
 * Returns the name of the one directory that holds all `uploads`, or "".
 * @param {Upload[]} uploads
 */
function getRootName(uploads) {
  const roots = new Set(uploads.map(({ path }) => (path.includes("/") ? path.split("/")[0] : "")));
  return roots.size === 1 ? [...roots][0] : "";
}

/** @param {Project} project */
export function createItemUploader(project) {
  const { kind, task } = project.state;
  const uploader = createUploader(kind);

  /**
   * @param {UploadPlan} plan
   * @param {UploadFields} fields
   * @param {(files: PlannedUpload[], columns: string[]) => unknown} [onUnlabelled] Called if no item had a label.
   */
  function sendFiles(plan, fields, onUnlabelled) {
    const totals = { added: 0, known: 0, unlabelled: 0 };
    /** @type {PlannedUpload[]} */
    const unlabelledFiles = [];
    const columns = new Set(/** @type {string[]} */ ([]));
    return uploader.enqueueUpload({
      label: formatMessage("app.upload.adding"),
      plan,
      async sendBatch(batch, signal) {
        const fileFields = {
          class_ids: batch.map((file) => file.classIds?.join("+") ?? ""),
          plants: batch.map((file) => file.plant ?? ""),
        };
        const body = buildFormData(batch, { ...fileFields, ...fields, quantity: uploader.getQuantity() });
        const summary = await project.sendChange("POST", "/items", body, signal);
        for (const key of /** @type {const} */ (["added", "known", "unlabelled"]))
          totals[key] += summary[key];
        if (summary.unlabelled) unlabelledFiles.push(...batch);
        for (const column of summary.columns) columns.add(column);
        return summary;
      },
      onFinish(isComplete) {
        const { added, known, unlabelled } = totals;
        const sentences = [
          formatMessage(`app.upload.added.${kind}`, { count: added }),
          known && formatMessage(`app.upload.known.${kind}`, { count: known }),
          unlabelled && !fields.unlabelled && formatMessage("app.upload.unlabelled", { count: unlabelled }),
        ];
        if (added || known) showToast(sentences.filter(Boolean).join(" "));
        if (isComplete && unlabelled && unlabelled === added + known)
          return onUnlabelled?.(unlabelledFiles, [...columns]);
      },
    });
  }

  /**
   * @param {Upload[]} uploads
   * @param {number[]} classIds
   */
  async function addToClasses(uploads, classIds, upload = generateKey()) {
    const plan = await planUpload(uploads, kind, {
      label: formatAnnotation(project, { class_ids: classIds, values: {} }),
    });
    await sendFiles({ ...plan, files: plan.files.map((file) => ({ ...file, classIds })) }, { upload });
  }

  /**
   * @param {Upload[]} uploads
   * @param {string} upload The upload's key.
   */
  async function addToSelectedClasses(uploads, upload) {
    const annotation = await showAnnotationDialog(project, {
      title: formatMessage("app.upload.which_class", { count: uploads.length }),
      suggestedName: getRootName(uploads),
      submitLabel: formatMessage("app.action.add"),
      onSubmit: (selected) => selected,
    });
    if (annotation) await addToClasses(uploads, annotation.class_ids, upload);
  }

  /**
   * Class directories and tables supply their own labels. For other files, a dialog asks for the class.
   * @param {Upload[]} uploads
   */
  async function addClassExamples(uploads) {
    const [plan, upload] = [await planClassUpload(uploads, kind), generateKey()];
    if (!plan) return;
    const labels = [...new Set(plan.files.flatMap(({ label }) => label ?? []))];
    // A phone app's archive has its own labels, and its other photos are of any class.
    const hasArchive = uploads.some(({ path }) => path.toLowerCase().endsWith(".zip"));
    if (kind === "photos" && plan.files.length && !labels.length && !hasArchive)
      return addToSelectedClasses(uploads, upload);
    const idLists = await project.sendChange("POST", "/labels", { labels, upload });
    const files = plan.files.map((file) => ({
      ...file,
      classIds: idLists[labels.indexOf(file.label ?? "")],
    }));
    await sendFiles({ ...plan, files }, { upload }, async (unlabelledFiles, columns) => {
      if (hasArchive) return;
      if (!columns.length) return addToSelectedClasses(uploads, upload);
      const column = await askLabelColumn(columns);
      if (column) await sendFiles({ files: unlabelledFiles, skipped: [] }, { upload, label_column: column });
    });
  }

  /**
   * A table supplies values in the columns named as traits. If it has none, a dialog asks for them.
   * @param {Upload[]} uploads
   */
  async function addTraitExamples(uploads) {
    const upload = generateKey();
    await sendFiles(await planUpload(uploads, kind), { upload }, async (files, columns) => {
      const names = columns.length ? await askTraitColumns(columns) : undefined;
      if (!names) return;
      for (const name of names) await project.sendChange("POST", "/traits", { name });
      await sendFiles({ files, skipped: [] }, { upload });
    });
  }

  /** @param {Upload[]} uploads */
  const addUnlabelled = async (uploads) =>
    sendFiles(await planUpload(uploads, kind), { upload: generateKey(), unlabelled: true });
  return {
    elements: uploader.elements,
    addToClasses,
    addExamples: task === "traits" ? addTraitExamples : addClassExamples,
    addUnlabelled,
  };
}
