// The home page's files, and their diagnosis in batches. It continues while another page is shown.

/** @import {ModelInfo, Problem, Upload, UploadPlan, UploadResult} from "../types.js" */
/** @import {Entry} from "./entry-store.js" */
import { buildFormData, requestJson, requireUserFacingError } from "../api.js";
import { splitIntoBatches } from "../files.js";
import { deleteEntries, loadEntries, saveEntries } from "./entry-store.js";

/** The value of `crop` for a crop that the model does not know. */
export const OTHER_CROP = "(other)";
const CROP_STORAGE_KEY = "leafdx.crop";

/** Dispatches "change" when an entry changes, and "finish" when the last pending one has been sent. */
export class DiagnosisQueue extends EventTarget {
  /** @type {Entry[]} */
  entries = [];
  /** A crop of the model, `OTHER_CROP`, or "" if it is not known. */
  crop = "";
  isPersistent = true;
  #controller = new AbortController();

  /** @param {ModelInfo} model */
  constructor(model) {
    super();
    this.model = model;
  }

  /** Loads the stored crop and entries, and resumes their diagnosis. */
  async restore() {
    await this.#useStorage(async () => {
      const crop = localStorage.getItem(CROP_STORAGE_KEY) ?? "";
      const { crops } = this.model;
      if (crops.length > 1 && [...crops, OTHER_CROP].includes(crop)) this.crop = crop;
      this.entries = await loadEntries();
    });
    this.#restart();
  }

  /** @param {string} crop */
  setCrop(crop) {
    this.crop = crop;
    this.#useStorage(() => localStorage.setItem(CROP_STORAGE_KEY, crop));
    this.#restart();
  }

  /** The form fields that state the crop. */
  get cropFields() {
    return this.crop === OTHER_CROP ? { crop: null, other_crop: true } : { crop: this.crop || null };
  }

  /**
   * A file that is added again replaces its entry.
   * @param {Upload[]} uploads
   * @param {UploadPlan} plan
   * @param {string | null} quantity
   */
  addFiles(uploads, plan, quantity) {
    const skippedByPath = Map.groupBy(plan.skipped, ({ input }) => input);
    const firstOrder = (this.entries.at(-1)?.order ?? 0) + 1;
    /** @type {Entry[]} */
    const added = [...uploads.filter(({ path }) => skippedByPath.has(path)), ...plan.files].map(
      ({ file, path }, index) => {
        const problems = skippedByPath.get(path) ?? [];
        const id = `${path} ${file.size} ${file.lastModified}`;
        const state = problems.length ? "skipped" : "pending";
        return {
          id,
          order: firstOrder + index,
          path,
          file,
          quantity,
          state,
          settingsKey: "",
          results: [],
          problems,
        };
      },
    );
    const addedIds = new Set(added.map(({ id }) => id));
    this.entries = [...this.entries.filter(({ id }) => !addedIds.has(id)), ...added];
    this.#useStorage(() => saveEntries(added));
    this.#restart();
  }

  /** @param {...Entry["state"]} states */
  listEntries(...states) {
    return this.entries.filter(({ state }) => states.includes(state));
  }

  stop() {
    this.#changeState(this.listEntries("pending"), "stopped");
  }

  retry() {
    this.#changeState(this.listEntries("failed", "stopped"), "pending");
  }

  clear() {
    this.entries = [];
    this.#useStorage(deleteEntries);
    this.#restart();
  }

  /**
   * @param {Entry[]} entries
   * @param {Entry["state"]} state
   */
  #changeState(entries, state) {
    for (const entry of entries) Object.assign(entry, { state, problems: [] });
    this.#useStorage(() => saveEntries(entries));
    this.#restart();
  }

  /** Cancels the running request, discards the results of other settings, and diagnoses what is pending. */
  async #restart() {
    this.#controller.abort();
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    const settingsKey = `${this.model.fingerprint} ${this.crop}`;
    for (const entry of this.listEntries("done")) {
      if (entry.settingsKey !== settingsKey)
        Object.assign(entry, { state: "pending", results: [], problems: [] });
    }
    const pending = this.listEntries("pending");
    this.dispatchEvent(new Event("change"));
    for (const entries of Map.groupBy(pending, ({ quantity }) => quantity).values()) {
      for (const batch of splitIntoBatches(entries, this.model.kind)) {
        await this.#diagnoseBatch(batch, settingsKey, signal);
        if (signal.aborted) return;
        this.dispatchEvent(new Event("change"));
      }
    }
    if (pending.length) this.dispatchEvent(new Event("finish"));
  }

  /**
   * A failure is not stored, so that a reload retries it.
   * @param {Entry[]} batch
   * @param {string} settingsKey
   * @param {AbortSignal} signal
   */
  async #diagnoseBatch(batch, settingsKey, signal) {
    const body = buildFormData(batch, { ...this.cropFields, quantity: batch[0].quantity, previews: true });
    try {
      /** @type {{results: UploadResult[], notes: Problem[]}} */
      const { results, notes } = await requestJson("POST", "/api/diagnose", body, { signal });
      if (signal.aborted) return;
      const resultsByFile = Map.groupBy(results, ({ file }) => file);
      for (const [index, entry] of batch.entries()) {
        const problems = notes.filter(({ input }) => input === entry.path);
        Object.assign(entry, {
          state: "done",
          settingsKey,
          results: resultsByFile.get(index) ?? [],
          problems,
        });
      }
      this.#useStorage(() => saveEntries(batch));
    } catch (error) {
      if (signal.aborted) return;
      const reason = requireUserFacingError(error).message;
      for (const entry of batch)
        Object.assign(entry, { state: "failed", problems: [{ input: entry.path, reason }] });
    }
  }

  /**
   * If storage is full or blocked, the entries remain in memory.
   * @param {() => unknown} accessStorage
   */
  async #useStorage(accessStorage) {
    try {
      await accessStorage();
    } catch {
      this.isPersistent = false;
      this.dispatchEvent(new Event("change"));
    }
  }
}
