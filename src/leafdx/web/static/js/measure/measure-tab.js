// A project's Measure tab: the upload of sheets, their list, and the downloads.

import { formatMessage } from "../../shared/messages.js";
import { buildFormData, requestJson, saveResponse, sendRequest } from "../api.js";
import { createAsyncButton, createButton, createIcon, h, updateChildren } from "../dom.js";
import { createDropZone } from "../files.js";
import { createUploader, planUpload } from "../uploads/uploader.js";
import { createListActions } from "./batch-actions.js";
import { createLearningCard } from "./learning-card.js";
import { createSettingsForm } from "./settings-form.js";
import { createSheetCard } from "./sheet-card.js";

/** @import {Project, Upload} from "../types.js" */
/** @import {UploadJob} from "../uploads/uploader.js" */
/** @import {Sheet, SheetList} from "./sheet-api.js" */

const PAGE_SIZE = 50;
const DOWNLOAD_FORMATS = ["csv", "xlsx"];

/** @param {Project} project */
export function createMeasureTab({ apiPath }) {
  const path = `${apiPath}/sheets`;
  const [settingsForm, uploader] = [createSettingsForm(), createUploader("photos")];
  const context = { apiPath, readSettings: settingsForm.readSettings, refreshList };
  const learningCard = createLearningCard(context);
  const dropZone = createDropZone({
    kind: "photos",
    title: formatMessage("measure.drop_title"),
    hint: formatMessage("measure.drop_hint"),
    handleFiles,
  });
  const [totals, cardList] = [h("strong.grow", { role: "status" }), h("div.stack-compact")];
  const downloadButtons = DOWNLOAD_FORMATS.map((format) =>
    createAsyncButton(
      async () => saveResponse(await sendRequest("GET", `${path}.${format}`)),
      createIcon("download"),
      formatMessage(`measure.download.${format}`),
    ),
  );
  const moreButton = createButton("", showMoreSheets, formatMessage("measure.show_more"));
  /** @type {SheetList["sheets"]} */
  let listedSheets = [];
  const listActions = createListActions(context, () => listedSheets);
  const results = h(
    "section.stack-compact",
    { hidden: true },
    h("div.row.totals", totals, h("div.row", downloadButtons)),
    cardList,
    moreButton,
    listActions,
  );
  /** @type {Map<number, ReturnType<typeof createSheetCard>>} */
  const cards = new Map();
  let [shownCount, latestRequestId] = [PAGE_SIZE, 0];

  /** @param {Upload[]} uploads */
  async function handleFiles(uploads) {
    const settings = settingsForm.readSettings();
    if (!settings) return;
    /** @type {UploadJob["sendBatch"]} */
    const sendBatch = async (batch, signal) => {
      /** @type {Sheet[]} */
      const sheets = await requestJson("POST", path, buildFormData(batch, settings), { signal });
      await refreshList();
      if (uploads.length === 1) cards.get(sheets[0].id)?.element.toggleAttribute("open", true);
      return {};
    };
    await uploader.enqueueUpload({
      label: formatMessage("measure.measuring"),
      plan: await planUpload(uploads, "photos"),
      sendBatch,
    });
  }

  function showMoreSheets() {
    shownCount += PAGE_SIZE;
    return refreshList();
  }

  /** @param {SheetList} list */
  function renderList(list) {
    const { sheets } = list;
    const leafCount = sheets.reduce((sum, sheet) => sum + sheet.leaf_count, 0);
    const emptyCount = sheets.filter((sheet) => !sheet.leaf_count).length;
    const counts = [
      formatMessage("measure.file_count", { count: sheets.length }),
      formatMessage("measure.leaf_count", { count: leafCount }),
      ...(emptyCount ? [formatMessage("measure.empty_count", { count: emptyCount })] : []),
    ];
    updateChildren(totals, counts, () => counts.join(" · "));
    const shownSheets = sheets.slice(0, shownCount);
    const elements = shownSheets.map((sheet) => {
      const card = cards.get(sheet.id) ?? createSheetCard(context, sheet);
      cards.set(sheet.id, card);
      return card.updateView(sheet);
    });
    updateChildren(
      cardList,
      shownSheets.map(({ id }) => id),
      () => elements,
    );
    listedSheets = sheets;
    results.hidden = !sheets.length;
    listActions.hidden = sheets.length < 2;
    moreButton.hidden = sheets.length <= shownCount;
    dropZone.classList.toggle("compact", sheets.length > 0);
    learningCard.updateView(list);
  }

  async function refreshList() {
    const requestId = ++latestRequestId;
    /** @type {SheetList} */
    const list = await requestJson("GET", path);
    if (requestId !== latestRequestId) return;
    const newestSheet = cards.size ? null : list.sheets[0];
    renderList(list);
    if (newestSheet)
      settingsForm.suggestSettings((await requestJson("GET", `${path}/${newestSheet.id}`)).settings);
  }

  const element = h(
    "div.stack",
    settingsForm.element,
    dropZone,
    uploader.elements,
    results,
    learningCard.element,
  );
  return { element, updateView: refreshList };
}
