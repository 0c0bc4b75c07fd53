// One photo's result, with its evidence, its likeliest classes and the user's correction.

import { formatMessage, formatNumber, formatPercent } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { diagnosePendingRecords } from "../diagnosis.js";
import { createButton, createIcon, h, setChildren } from "../dom.js";
import { deleteRecords, getRecord, isUnsaved, saveRecord } from "../records.js";
import { createCandidateList, createNote } from "./advice.js";
import { confirmDeletion, showFieldDialog } from "./controls.js";
import { showCorrectionDialog } from "./correction.js";
import { createEvidenceFigure } from "./evidence.js";
import { describeRecord, formatFieldName, formatTime, formatTraitValue } from "./text.js";

/** @param {PhotoRecord} record */
function createVerdict({ id, result, correction }) {
  const { tone, iconName, headline, caption } = describeRecord({ result, correction });
  const original = describeRecord({ result, correction: null });
  const percent = result?.affectedPercent;
  return [
    h(
      `section.verdict.${tone}`,
      h("h1", createIcon(iconName), headline),
      caption && tone !== "uncertain" && h("p", caption),
      percent != null &&
        h("p", formatMessage("phone.result.area", { percent: formatPercent(percent / 100, 1) })),
      result?.traits.map(({ name, ...values }) => {
        const [value, low, high] = [values.value, values.low, values.high].map(formatTraitValue);
        return h("p", formatMessage("phone.result.trait", { name, value, low, high }));
      }),
    ),
    result && isUnsaved(id) && h("p.unsaved", formatMessage("phone.storage.unsaved")),
    correction && result && h("p", formatMessage("phone.result.model_answer", { answer: original.headline })),
    result && createNote(result),
  ];
}

/** @param {PhotoRecord} record */
function createCorrectionButtons(record) {
  const { id, result, correction } = record;
  if (!result || (!result.bestMatch && result.traits.length)) return null;
  const retryDiagnosis = () => saveRecord(id, { result: null, attemptCount: 0 }).then(diagnosePendingRecords);
  const confirmAnswer = () => saveRecord(id, { correction: result.bestMatch });
  const label = formatMessage(
    result.status === "ok" || correction ? "phone.result.correct" : "phone.result.label",
  );
  return h(
    "div.button-row",
    result.status === "error" && createButton("", retryDiagnosis, formatMessage("phone.retry")),
    result.status === "ok" &&
      !correction &&
      createButton("", confirmAnswer, createIcon("check"), formatMessage("phone.result.confirm")),
    createButton("", () => showCorrectionDialog(record), createIcon("edit"), label),
  );
}

/** @param {PhotoRecord} record */
function createDetails({ id, name, field, crop, takenAt, position }) {
  const changeField = () => showFieldDialog(formatMessage("phone.result.change_field"), field, [id]);
  async function deletePhoto() {
    if (await confirmDeletion(1)) await deleteRecords([id]);
  }
  const degrees = Object.values(position ?? {}).map((value) =>
    formatNumber(value, { maximumFractionDigits: 5 }),
  );
  const rows = [
    [formatMessage("phone.field"), formatFieldName(field)],
    [formatMessage("phone.crop"), translateStarterText(crop)],
    [formatMessage("phone.result.time"), formatTime(takenAt)],
    [formatMessage("phone.result.position"), degrees.join(" / ")],
    [formatMessage("phone.result.file"), name],
  ];
  return [
    h(
      "dl.card",
      rows.filter(([, value]) => value).map(([term, value]) => [h("dt", term), h("dd", value)]),
    ),
    h(
      "div.button-row",
      createButton("", changeField, formatMessage("phone.result.change_field")),
      createButton(".danger", deletePhoto, createIcon("trash"), formatMessage("phone.delete")),
    ),
  ];
}

/** @param {URLSearchParams} parameters */
export function createResultView(parameters) {
  const id = parameters.get("id") ?? "";
  const [header, middle, footer] = [
    h("div.stack", { "aria-live": "polite" }),
    h("div.stack"),
    h("div.stack"),
  ];
  /** @type {ReturnType<typeof createEvidenceFigure> | undefined} */
  let figure;
  let shownResult = "";
  let shownState = "";

  function update() {
    const record = getRecord(id);
    if (!record) return location.replace("#results");
    const state = JSON.stringify([record, isUnsaved(id)]);
    if (state === shownState) return; // so that another photo's diagnosis does not interrupt a tap
    shownState = state;
    if (JSON.stringify(record.result) !== shownResult) {
      shownResult = JSON.stringify(record.result);
      figure?.dispose();
      figure = createEvidenceFigure(record);
      const parts = [figure.element, record.result && createCandidateList(record.result)];
      setChildren(middle, record.result?.status === "uncertain" ? parts.reverse() : parts);
    }
    setChildren(header, createVerdict(record), createCorrectionButtons(record));
    setChildren(footer, createDetails(record));
  }

  update();
  return { element: h("div.stack", header, middle, footer), update, dispose: () => figure?.dispose() };
}
