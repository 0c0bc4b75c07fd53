// Learning masks from the corrected sheets, and applying them to the others.

import { formatMessage, formatNumber } from "../../shared/messages.js";
import { requestJson, saveResponse, sendRequest } from "../api.js";
import { createButton, createIcon, h, updateChildren } from "../dom.js";
import { createActionPanel } from "./batch-actions.js";

/** @import {LearnedMasks, MeasureContext, SheetList} from "./sheet-api.js" */

/** @param {LearnedMasks} learned */
function describeOutcome({ summary }) {
  const [taught, builtin] = [summary.taught_error, summary.builtin_error].map((error) =>
    formatNumber(error, { maximumFractionDigits: 2 }),
  );
  const key = summary.kept === "taught" ? "measure.taught_kept" : "measure.builtin_kept";
  return `${formatMessage(key)} ${formatMessage("measure.mask_errors", { count: summary.mask_count, taught, builtin })}`;
}

/** @param {MeasureContext} context */
export function createLearningCard(context) {
  const [description, panel] = [h("div"), createActionPanel(context)];
  const element = h(
    "section.card.stack-compact",
    { hidden: true },
    h("h2", formatMessage("measure.learning_title")),
    description,
    panel.elements,
  );
  const modelPath = `${context.apiPath}/mask-model`;
  const learnMasks = () =>
    panel.runAction(formatMessage("measure.learning"), () => requestJson("POST", modelPath));

  /** @param {SheetList} list */
  function updateView({ sheets, learned_masks: learned }) {
    const correctedCount = sheets.filter((sheet) => sheet.is_corrected).length;
    const outdatedSheets = sheets.filter(
      (sheet) =>
        !sheet.is_corrected && sheet.status !== "error" && sheet.model_digest !== (learned?.digest ?? null),
    );
    element.hidden = !learned && sheets.every((sheet) => sheet.status === "error");
    updateChildren(description, learned, () =>
      learned
        ? h("p.small", describeOutcome(learned))
        : h("p.small.muted", formatMessage("measure.learning_hint")),
    );
    updateChildren(panel.buttonRow, [learned, correctedCount, outdatedSheets], () => [
      correctedCount > 0 &&
        (!learned || learned.is_stale) &&
        createButton(".primary", learnMasks, formatMessage("measure.learn", { count: correctedCount })),
      outdatedSheets.length > 0 &&
        createButton(
          "",
          () => panel.remeasureSheets(outdatedSheets),
          formatMessage("measure.apply", { count: outdatedSheets.length }),
        ),
      learned && [
        createButton(
          "",
          async () => saveResponse(await sendRequest("GET", modelPath)),
          createIcon("download"),
          formatMessage("measure.download_model"),
        ),
        createButton(
          ".ghost",
          () => requestJson("DELETE", modelPath).finally(context.refreshList),
          formatMessage("measure.use_builtin"),
        ),
      ],
    ]);
  }
  return { element, updateView };
}
