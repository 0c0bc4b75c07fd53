// The home page: diagnosis with the server's model, outside any project.

/** @import {ModelInfo, ProjectSummary} from "../types.js" */
import { formatMessage } from "../../shared/messages.js";
import { translateStarterText } from "../../shared/result-text.js";
import { requestJson } from "../api.js";
import { h, setChildren } from "../dom.js";
import { createAppDownload } from "../project/model-panel.js";
import { createNewProjectButton, createProjectList } from "../project/project-list.js";
import { createDiagnosisPanel } from "./diagnosis-panel.js";
import { DiagnosisQueue, OTHER_CROP } from "./diagnosis-queue.js";

/** @type {DiagnosisQueue | undefined} */
let sharedQueue;

/** @param {ModelInfo} model */
async function getOrCreateQueue(model) {
  if (sharedQueue?.model.fingerprint !== model.fingerprint) {
    sharedQueue = new DiagnosisQueue(model);
    await sharedQueue.restore();
  }
  return sharedQueue;
}

/**
 * @param {DiagnosisQueue} queue
 * @param {AbortSignal} signal
 */
function createModelInfoCard(queue, signal) {
  const { about, classes, class_crops: classCrops } = queue.model;
  const classList = h("ul.bullets");
  function listClasses() {
    const names = classes.filter((name) => ["", OTHER_CROP, classCrops[name]].includes(queue.crop));
    setChildren(
      classList,
      names.map((name) => h("li", translateStarterText(name))),
    );
  }
  queue.addEventListener("change", listClasses, { signal });
  listClasses();
  return h(
    "section.card.stack-compact",
    h("h2", about.title ? translateStarterText(about.title) : formatMessage("app.home.model_title")),
    h(
      "p.small.muted",
      classes.length > 0 && formatMessage("app.home.class_count", { count: classes.length }),
      " ",
      translateStarterText(about.description ?? ""),
    ),
    classes.length > 0 && h("details.small", h("summary", formatMessage("app.home.class_list")), classList),
    about.credits &&
      h(
        "details.small",
        h("summary", formatMessage("app.home.credits")),
        h("p.muted.pre-wrap", about.credits),
      ),
  );
}

/** @param {AbortSignal} signal */
export async function loadHomePage(signal) {
  /** @type {[ModelInfo, ProjectSummary[]]} */
  const [model, projects] = await Promise.all([
    requestJson("GET", "/api/model"),
    requestJson("GET", "/api/projects"),
  ]);
  const queue = await getOrCreateQueue(model);
  const heading = h(
    "header.stack-compact",
    h("h1", formatMessage(`app.home.title.${model.kind}`)),
    h("p.lead", formatMessage(`app.home.lead.${model.kind}`)),
  );
  const teachCard = h(
    "section.card.stack",
    h(
      "div.stack-compact",
      h("h2", formatMessage("app.home.teach_title")),
      h("p.small.muted", formatMessage("app.home.teach_text")),
    ),
    projects.length > 0 && createProjectList(projects.slice(0, 3)),
    createNewProjectButton(".primary"),
  );
  const sidebar = h(
    "aside.stack",
    teachCard,
    createModelInfoCard(queue, signal),
    model.kind === "photos" && h("section.card", createAppDownload("/api/app")),
  );
  return { element: h("div.stack", heading, h("div.columns", createDiagnosisPanel(queue, signal), sidebar)) };
}
