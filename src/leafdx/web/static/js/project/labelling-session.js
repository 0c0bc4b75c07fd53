// One person's progress through the labelling queue. The server leases them items that no one else gets.

/** @import {Annotation, Project, QueuedItem} from "../types.js" */
import { generateKey, requestJson, requireUserFacingError } from "../api.js";
import { showToast } from "../dialogs.js";
import { buildAnnotationRequest, EMPTY_ANNOTATION } from "./annotation-fields.js";

const LEASE_SIZE = 3; // the displayed item, and two that are preloaded

/** Only the user's own actions replace the current item, so a label never reaches an item that was not shown. */
export class LabellingSession {
  /** @type {QueuedItem[]} The current item, then the next ones. */
  items = [];
  /** @type {{item: QueuedItem, annotation: Annotation, isSaved: boolean}[]} The labels to undo, oldest first. */
  history = [];
  /** The ID of the current item if someone else has labelled, deleted or leased it. */
  lostItemId = 0;
  /** Whether the last lease was empty because other people hold all the items. */
  isExhausted = false;
  #clientKey = generateKey();
  #skippedIds = new Set(/** @type {number[]} */ ([]));
  /** @type {Promise<unknown>} */
  #lastRequest = Promise.resolve();
  #isActive = false;

  /**
   * @param {Project} project
   * @param {() => void} onChange
   */
  constructor(project, onChange) {
    this.project = project;
    this.onChange = onChange;
  }

  /** Renews the lease, and fills it up. */
  renewLease() {
    this.#isActive = true;
    return this.#enqueue(async () => {
      if (!this.#isActive) return;
      const held = [...this.#listUnsavedIds(), ...this.items.map(({ id }) => id)].slice(0, 10);
      const count = Math.min(LEASE_SIZE + this.#listUnsavedIds().length, 10);
      /** @type {QueuedItem[]} */
      const leased = await this.#requestLease({ count, held, skipped: [...this.#skippedIds] });
      if (!this.#isActive) return;
      const [current] = this.items;
      const excludedIds = [current?.id, ...this.#listUnsavedIds()];
      const upcoming = leased.filter(({ id }) => !excludedIds.includes(id));
      const { model, learning } = this.project.state;
      const isAwaitingRanking = !current && model && learning.running && !upcoming[0]?.status;
      const renewed = leased.find(({ id }) => id === current?.id);
      this.lostItemId = current && !renewed && held.includes(current.id) ? current.id : 0;
      this.isExhausted = !leased.length && !held.length && this.project.state.unlabelled > 0;
      this.items = current ? [renewed ?? current, ...upcoming] : isAwaitingRanking ? [] : upcoming;
      this.onChange();
    });
  }

  releaseLease() {
    [this.#isActive, this.items] = [false, []];
    this.onChange();
    this.#requestLease({ count: 0 }).catch(requireUserFacingError); // it otherwise expires
  }

  /**
   * Shows the next item at once, and saves the label in the background.
   * @param {QueuedItem} item The item that the user saw.
   * @param {Annotation} annotation
   */
  labelItem(item, annotation) {
    if (item.id !== this.items[0]?.id) return;
    const entry = { item, annotation, isSaved: false };
    this.history.push(entry);
    this.#showItems(this.items.slice(1));
    this.#enqueue(async () => {
      try {
        await this.#saveAnnotation(item, annotation);
      } catch (error) {
        this.history = this.history.filter((each) => each !== entry);
        showToast(`${item.name}: ${requireUserFacingError(error).message}`, true);
      }
      entry.isSaved = true;
    }).then(this.project.refresh);
  }

  /** Moves the current item to the end of the queue. */
  skipItem() {
    const [{ id }, ...upcoming] = this.items;
    this.#skippedIds.delete(id);
    this.#skippedIds.add(id);
    this.#showItems(upcoming);
    return this.renewLease();
  }

  /** Advances if the current item is gone. Call it after the user has labelled or deleted items in a dialog. */
  async discardLostItem() {
    await this.renewLease();
    if (this.items[0]?.id === this.lostItemId) await this.skipItem();
  }

  /** Removes the newest label, and shows its item again. */
  async undoLabel() {
    await this.#enqueue(async () => {
      const entry = this.history.findLast(({ isSaved }) => isSaved);
      if (!entry) return;
      const { item, annotation } = entry;
      this.history = this.history.filter((each) => each !== entry);
      await this.#saveAnnotation({ ...item, ...annotation }, EMPTY_ANNOTATION).finally(this.onChange);
      this.#showItems([item, ...this.items.filter(({ id }) => id !== item.id)]);
    });
    await this.project.refresh();
  }

  #listUnsavedIds() {
    return this.history.filter(({ isSaved }) => !isSaved).map(({ item }) => item.id);
  }

  /** @param {QueuedItem[]} items */
  #showItems(items) {
    this.items = items;
    this.onChange();
  }

  /** @param {{count: number, held?: number[], skipped?: number[]}} body */
  #requestLease(body) {
    return requestJson(
      "POST",
      `${this.project.apiPath}/queue/lease`,
      { client: this.#clientKey, ...body },
      { keepalive: !body.count },
    );
  }

  /**
   * @param {QueuedItem} item
   * @param {Annotation} annotation
   */
  #saveAnnotation(item, annotation) {
    return requestJson("PATCH", `${this.project.apiPath}/items`, buildAnnotationRequest([item], annotation), {
      keepalive: true,
    });
  }

  /**
   * Requests run in order, so that a lease reflects every earlier label.
   * @param {() => Promise<void>} sendRequest
   */
  #enqueue(sendRequest) {
    const request = this.#lastRequest.then(sendRequest);
    this.#lastRequest = Promise.allSettled([request]);
    return request;
  }
}
