// Actions on many sheets. Each request names the version that was listed, so none overwrites a later change.

import { formatMessage } from "../../shared/messages.js";
import { requestJson } from "../api.js";
import { confirmDeletion } from "../dialogs.js";
import { createButton, createIcon, createProgressBar, h, setChildren } from "../dom.js";

/** @import {MeasureContext, SheetSettings, SheetSummary} from "./sheet-api.js" */

/**
 * Returns a row for buttons, which gives way to a progress bar while an action runs.
 * @param {MeasureContext} context
 */
export function createActionPanel({ apiPath, refreshList }) {
  const [buttonRow, progress] = [h("div.row"), h("div", { role: "status", hidden: true })];

  /**
   * @param {string} label
   * @param {() => Promise<unknown>} sendRequests
   */
  async function runAction(label, sendRequests) {
    setChildren(progress, createProgressBar(label));
    [buttonRow.hidden, progress.hidden] = [true, false];
    try {
      await sendRequests().finally(refreshList);
    } finally {
      [buttonRow.hidden, progress.hidden] = [false, true];
    }
  }

  /**
   * @param {SheetSummary[]} sheets
   * @param {SheetSettings} [settings] By default, each sheet's own.
   */
  function remeasureSheets(sheets, settings) {
    const label = formatMessage("measure.measuring");
    return runAction(label, async () => {
      for (const [index, { id, version }] of sheets.entries()) {
        setChildren(progress, createProgressBar(label, index, sheets.length));
        await requestJson("POST", `${apiPath}/sheets/${id}/measurement`, { version, settings });
      }
    });
  }
  return { elements: [progress, buttonRow], buttonRow, runAction, remeasureSheets };
}

/**
 * @param {MeasureContext} context
 * @param {() => SheetSummary[]} getSheets
 */
export function createListActions(context, getSheets) {
  const panel = createActionPanel(context);

  async function remeasureAll() {
    const settings = context.readSettings();
    const sheets = getSheets().filter(({ status }) => status !== "error");
    if (settings) await panel.remeasureSheets(sheets, settings);
  }

  async function deleteAll() {
    const sheets = getSheets();
    const [title, text] = [
      formatMessage("measure.delete_all_title", { count: sheets.length }),
      formatMessage("measure.delete_all_text"),
    ];
    if (!(await confirmDeletion(title, text, formatMessage("measure.delete"), () => true))) return;
    await panel.runAction(formatMessage("measure.deleting"), async () => {
      for (const { id, version } of sheets)
        await requestJson("DELETE", `${context.apiPath}/sheets/${id}?version=${version}`);
    });
  }
  setChildren(
    panel.buttonRow,
    createButton("", remeasureAll, formatMessage("measure.measure_all")),
    createButton(".ghost", deleteAll, createIcon("trash"), formatMessage("measure.delete_all")),
  );
  return h("div", panel.elements);
}
