// The status, accuracy and downloads of a project's model.

/** @import {JobState, Kind, ModelState, Project, ProjectState} from "../types.js" */
import { formatMessage, formatNumber } from "../../shared/messages.js";
import { saveResponse, sendRequest } from "../api.js";
import { createAsyncButton, createButton, createIcon, createProgressBar, h, updateChildren } from "../dom.js";
import { formatTraitValue } from "../results/result-description.js";
import { createProblemList } from "../uploads/problems.js";

/**
 * The training job also ranks unlabelled items, which does not change the model.
 * @param {ProjectState} state
 */
const isTraining = ({ learning, model, revision }) => learning.running && model?.revision !== revision;

/** @param {number} accuracy */
const formatAccuracy = (accuracy) =>
  formatNumber(accuracy + 1e-9, { style: "percent", roundingMode: "floor" });

/**
 * @param {ProjectState} state
 * @returns {string[]} A class selector and a text.
 */
function describeModelStatus(state) {
  const { learning, model, task } = state;
  if (isTraining(state)) return [".learning", `${formatMessage("app.model.learning")}…`];
  if (learning.problem)
    return [".failed", formatMessage(model ? "app.model.status.attention" : "app.model.status.failed")];
  if (!model) return ["", formatMessage(`app.model.status.empty.${task}`)];
  const count = task === "traits" ? Object.keys(model.traits).length : model.classes.length;
  if (model.accuracy == null) return [".ready", formatMessage(`app.model.status.ready.${task}`, { count })];
  return [
    ".ready",
    formatMessage("app.model.status.tested", { count, accuracy: formatAccuracy(model.accuracy) }),
  ];
}

/**
 * Renders a one-line status that focuses `panel`, which is below the fold on a phone.
 * @param {HTMLElement} element
 * @param {ProjectState} state
 * @param {HTMLElement} panel
 */
export function updateModelStatus(element, state, panel) {
  const [classSelector, text] = describeModelStatus(state);
  updateChildren(element, text, () =>
    h(`button.model-status${classSelector}`, { type: "button", onclick: () => panel.focus() }, text),
  );
}

/** @param {ProjectState} state */
function createChecklist({ task, classes, traits }) {
  const [targets, requiredCount] = task === "traits" ? [traits, 1] : [classes, 2];
  const steps = {
    [`app.model.step.name.${task}`]: targets.length >= requiredCount,
    [`app.model.step.add.${task}`]: targets.filter(({ examples }) => examples).length >= requiredCount,
    "app.model.step.learn": false,
  };
  return h(
    "ul.steps.small",
    Object.entries(steps).map(([key, isDone]) =>
      h(isDone ? "li.done" : "li", createIcon(isDone ? "check" : "circle"), formatMessage(key)),
    ),
  );
}

/** @param {ModelState} model */
function createScores({ accuracy, accuracy_interval: interval, traits }) {
  const traitScores = Object.entries(traits).map(
    ([name, { rmse, r2 }]) =>
      rmse != null &&
      h(
        "div.stack-compact",
        h("p.figure", `±${formatTraitValue(Number(rmse.toPrecision(2)))}`),
        h(
          "p.small.muted",
          formatMessage("app.model.trait_error", {
            name,
            r2: formatNumber(r2 ?? 0, { maximumFractionDigits: 2 }),
          }),
        ),
      ),
  );
  if (accuracy == null)
    return traitScores.some(Boolean) ? traitScores : h("p.small.muted", formatMessage("app.model.untested"));
  const [low, high] = (interval ?? [0, 1]).map(formatAccuracy);
  const caption = formatMessage(interval ? "app.model.accuracy_with_interval" : "app.model.accuracy", {
    low,
    high,
  });
  return h("div.stack-compact", h("p.figure", formatAccuracy(accuracy)), h("p.small.muted", caption));
}

/**
 * @param {string} title
 * @param {string[]} lines
 */
const createList = (title, lines) =>
  lines.length > 0 &&
  h(
    "section.stack-compact",
    h("h4", title),
    h(
      "ul.bullets.small",
      lines.map((line) => h("li", line)),
    ),
  );

/**
 * @param {ModelState} model
 * @param {Kind} kind
 */
function createModelSummary(model, kind) {
  const { examples, confusions, advice, left_out: exclusions } = model;
  return [
    createScores(model),
    h("p.small.muted", formatMessage(`app.model.examples.${kind}`, { count: examples })),
    createList(
      formatMessage("app.model.confusions"),
      confusions
        .slice(0, 3)
        .map(([actual, predicted, count]) =>
          formatMessage("app.model.confusion", { actual, predicted, count }),
        ),
    ),
    createList(
      formatMessage("app.model.advice"),
      model.advice_codes
        .slice(0, 5)
        .map(([code, values], index) => (code ? formatMessage(`app.advice.${code}`, values) : advice[index])),
    ),
    exclusions.length > 0 &&
      h(
        "details.small.notice.warning",
        h("summary", formatMessage(`app.model.excluded.${kind}`, { count: exclusions.length })),
        createProblemList(exclusions),
      ),
  ];
}

/**
 * @param {HTMLElement} element
 * @param {JobState} job
 * @param {string} label
 */
function updateJobStatus(element, job, label) {
  updateChildren(element, job, () =>
    job.running
      ? createProgressBar(label, job.done, job.total)
      : job.problem && h("p.notice.error", { role: "alert" }, job.problem),
  );
}

/**
 * @param {string} path
 * @param {string} label
 * @param {string} hint
 */
function createDownload(path, label, hint) {
  const button = createAsyncButton(
    async () => saveResponse(await sendRequest("GET", path)),
    createIcon("download"),
    label,
  );
  return h("div.stack-compact", button, h("p.small.muted", hint));
}

/** @param {string} path */
export const createAppDownload = (path) =>
  createDownload(path, formatMessage("app.phone.download"), formatMessage("app.phone.hint"));

/** @param {Project} project */
export function createModelPanel({ apiPath, state: { kind, task }, sendChange }) {
  const [trainingStatus, summaryPanel, reportStatus] = [h("div.stack"), h("div.stack"), h("div.stack")];
  const startReportButton = createButton(
    "",
    () => sendChange("POST", "/report"),
    createIcon("chart"),
    formatMessage("app.model.start_report"),
  );
  const reportLink = h(
    "a.button.primary",
    { href: `${apiPath}/report`, target: "_blank" },
    createIcon("chart"),
    formatMessage("app.model.open_report"),
  );
  const actions = h(
    "div.stack",
    h("div.stack-compact", startReportButton, reportStatus, reportLink),
    kind === "photos" && task === "classes" && createAppDownload(`${apiPath}/app`),
    createDownload(
      `${apiPath}/model?examples=false`,
      formatMessage("app.model.download"),
      formatMessage(`app.model.download_hint.${kind}`),
    ),
    createDownload(
      `${apiPath}/model`,
      formatMessage("app.model.download_examples"),
      formatMessage(`app.model.download_examples_hint.${kind}`),
    ),
  );

  /** @param {ProjectState} state */
  function updateView(state) {
    const { model } = state;
    updateJobStatus(
      trainingStatus,
      { ...state.learning, running: isTraining(state) },
      formatMessage("app.model.learning"),
    );
    updateJobStatus(reportStatus, state.report, formatMessage("app.model.testing"));
    updateChildren(summaryPanel, [model, state.classes, state.traits], () =>
      model ? createModelSummary(model, kind) : createChecklist(state),
    );
    const hadFocus = document.activeElement === startReportButton;
    actions.hidden = !model;
    startReportButton.hidden = state.report_ready;
    reportLink.hidden = !state.report_ready;
    if (hadFocus && state.report_ready) reportLink.focus();
  }
  const element = h(
    "aside.card.stack.model-panel",
    { tabindex: -1 },
    h("h2", formatMessage("app.model.title")),
    trainingStatus,
    summaryPanel,
    actions,
  );
  return { element, updateView };
}
