// From chosen files to stored results. A photo is stored before it is diagnosed, so that closing the app
// loses nothing: the next start diagnoses the records that have no result.

import { formatMessage } from "../shared/messages.js";
import { erasePosition, readGeotag } from "./core/jpeg.js";
import { createErrorResult } from "./core/result.js";
import { computeCrc32 } from "./core/zip.js";
import { diagnosePhoto, loadModel, model } from "./model.js";
import { hideNotice, showNotice } from "./notices.js";
import { requestPosition } from "./position.js";
import { preferences } from "./preferences.js";
import { checkStorage, listRecords, readAttachment, saveRecord } from "./records.js";

const MAX_FILE_MEGABYTES = 60;
const MAX_ATTEMPT_COUNT = 3; // so that a photo that crashes the browser does not do so at every start
const MAX_RECENT_AGE_MS = 5 * 60_000; // an older photo was not taken at the phone's present position
let lastCreationTime = 0;
let isEnabled = false;
let isRunning = false;

/** @param {Date} date */
function formatLocalTime(date) {
  const offsetMinutes = -date.getTimezoneOffset();
  const localTime = new Date(date.getTime() + 60_000 * offsetMinutes).toISOString().slice(0, 19);
  const offset = new Date(60_000 * Math.abs(offsetMinutes)).toISOString().slice(11, 16);
  return `${localTime}${offsetMinutes < 0 ? "-" : "+"}${offset}`;
}

/**
 * Returns the new record's id.
 * @param {File} file
 * @param {typeof preferences} settings
 * @param {boolean} isFromCamera
 */
async function storePhoto(file, { field, crop, savesPosition }, isFromCamera) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (!savesPosition) erasePosition(bytes);
  const geotag = readGeotag(bytes);
  const takenAt = geotag.takenAt ?? formatLocalTime(new Date(file.lastModified || Date.now()));
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  lastCreationTime = Math.max(Date.now(), lastCreationTime + 1);
  /** @type {PhotoRecord} */
  const record = {
    id,
    name: file.name,
    size: bytes.length,
    checksum: computeCrc32(bytes),
    createdAt: lastCreationTime,
    takenAt,
    field,
    crop,
    position: geotag.position,
    attemptCount: 0,
    result: null,
    correction: null,
  };
  await saveRecord(id, record, { photos: new Blob([bytes], { type: file.type }) });
  const isRecent = isFromCamera || Math.abs(Date.now() - Date.parse(takenAt)) < MAX_RECENT_AGE_MS;
  if (savesPosition && !geotag.position && isRecent) {
    requestPosition().then((position) => position && saveRecord(id, { position }));
  }
  return id;
}

/**
 * Stores `files` with the present preferences, and starts their diagnosis. Returns the new records' ids.
 * @param {File[]} files
 * @param {boolean} isFromCamera
 */
export async function addPhotos(files, isFromCamera) {
  const settings = { ...preferences };
  const ids = [];
  const refusedNames = [];
  for (const file of files) {
    const isAllowed = file.size <= MAX_FILE_MEGABYTES * 1e6;
    const id = isAllowed && (await storePhoto(file, settings, isFromCamera).catch(() => null));
    if (id) ids.push(id);
    else refusedNames.push(file.name);
  }
  if (refusedNames.length) {
    showNotice(
      "files",
      formatMessage("phone.files_refused", { names: refusedNames, limit: MAX_FILE_MEGABYTES }),
    );
  }
  checkStorage();
  diagnosePendingRecords();
  return ids;
}

/** @param {PhotoRecord} record */
async function diagnoseRecord({ id, crop, attemptCount }) {
  const saveError = (/** @type {string} */ message) =>
    saveRecord(id, { result: createErrorResult(model, message) });
  if (attemptCount >= MAX_ATTEMPT_COUNT)
    return saveError("The browser stopped on this photo. Save a smaller copy.");
  await saveRecord(id, { attemptCount: attemptCount + 1 });
  try {
    const photo = await readAttachment("photos", id);
    const { result, thumbnail, evidence } = await diagnosePhoto(photo ?? new Blob(), crop);
    await saveRecord(id, { result }, { thumbnails: thumbnail, evidence });
  } catch (error) {
    await saveError(`The diagnosis failed (${/** @type {Error} */ (error).message}).`);
  }
}

/** Loads the model, then diagnoses each record that has no result, oldest first. */
export async function diagnosePendingRecords() {
  if (!isEnabled || isRunning) return;
  isRunning = true;
  hideNotice("model");
  try {
    for (;;) {
      await loadModel();
      const record = listRecords().find(({ result }) => !result);
      if (!record) break;
      await diagnoseRecord(record);
    }
  } catch (error) {
    const text = formatMessage("phone.model_failed", { cause: /** @type {Error} */ (error).message });
    showNotice("model", text, { label: formatMessage("phone.retry"), run: diagnosePendingRecords });
  } finally {
    isRunning = false;
  }
}

/** Call it once the service worker holds the model, so that the model is not downloaded twice. */
export function enableDiagnosis() {
  isEnabled = true;
  return diagnosePendingRecords();
}
